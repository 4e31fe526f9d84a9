"""The remedies over several splits and seeds, as one table."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd

from subtype_shift.analysis.repeats import ESTIMATE, over_repeats
from subtype_shift.analysis.resampling import MOST_RESAMPLES
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.remedies.methods import BACKBONE, ORACLE, SECOND_OPINION, Method
from subtype_shift.study import Study, controls
from subtype_shift.study.shipped import read_result
from subtype_shift.study.tidy import collect

PUBLISHED = "leaderboard"
# Each heading of the table, with its metric, its split, and its decimals if it is not in points.
COLUMNS = {
    "ECE, seen": ("ece", "seen", None),
    "ECE, unseen": ("ece", "unseen", None),
    "Δ worse ECE": ("worse_ece_change", "both", None),
    "Failure AUROC": ("failure_auroc", "unseen", 3),
    "Δ AUROC": ("failure_auroc_change", "unseen", 3),
    "Acc.": ("accuracy", "unseen", None),
    "Δ acc.": ("accuracy_change", "unseen", None),
    "Cost": ("training_cost", "both", 1),
}


class Leaderboard:
    """Every remedy on each of a study's splits and seeds, beside temperature scaling.

    A study that names no model or split gets the published ones: `resnet9_fast` on CIFAR-100's
    splits 3, 4 and 5. Its own `calibrators` and `scores` are further rows, and so is its own way of
    training, such as a `loss`, and that of each entry of its `grid`.

    Args:
        study: its parameters.
        one_model: compare the calibrators of the study's own run as it is, in place of all that.
    """

    def __init__(self, study: Study, one_model: bool = False) -> None:
        self.study, bases = study, controls.plain_bases(study)
        if one_model:
            self.comparisons = [Comparison(study)]
        elif any(base.missing() for base in bases):  # then the study's own run is the baseline
            self.comparisons = list(map(Comparison, study.repeats))
        else:
            self.comparisons = [Comparison(b, controls.own_trainings(study, b)) for b in bases]
        self.runs = [comparison.run for comparison in self.comparisons]
        self.methods = {m.name: m for each in self.comparisons for m in each.methods}

    @cached_property
    def _measured(self) -> pd.DataFrame:
        several = len({run.record.split.seed for run in self.runs}) > 1
        resamples = 0 if several else min(self.study.resamples, MOST_RESAMPLES)
        found = {each.run: _with_published(each, resamples) for each in self.comparisons}
        return collect(found, found.__getitem__)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """`Comparison.estimates` for each run, of the methods that every run has. With several
        splits there are no intervals here, and `over_repeats` makes a t interval over them."""
        runs = self._measured.groupby("method")["repeat"].transform("nunique")
        return self._measured[runs == len(self.runs)].reset_index(drop=True)

    @property
    def lacking(self) -> dict[str, str]:
        """Why each other method, by name, has no result."""
        present, reasons = self._measured.groupby("repeat", sort=False)["method"], defaultdict(list)
        for comparison, (_, names) in zip(self.comparisons, present, strict=True):
            for name in self.methods.keys() - set(names):
                reasons[name].append(str(comparison.lacking(self.methods[name])))
        return {n: "\n".join(dict.fromkeys(reasons[n])) for n in self.methods if n in reasons}

    @cached_property
    def means(self) -> pd.DataFrame:
        """The mean over the runs of each `method`, `metric` and `split`, with a 95% interval."""
        return over_repeats(self.estimates)[["method", "metric", "split", *ESTIMATE]]

    @cached_property
    def recommended(self) -> Method:
        """The calibrator that `recommend` chooses for the most runs, from seen subtypes alone."""
        votes = self.means.query("metric == 'recommended'").set_index("method")["value"]
        return self.methods[str(votes.idxmax())]

    @property
    def caption(self) -> str:
        """Plain text, which says what `ranking` was measured on."""
        run, repeats = self.runs[0], "; ".join(self.estimates["repeat"].unique())
        splits = len({each.record.split.seed for each in self.runs})
        return (
            f"{run.title} on {run.source} ({repeats}), with classes weighted "
            f"{'as they occur' if run.imported else 'equally'}. ECE and accuracy are in percentage "
            "points. AUROC and accuracy are on unseen subtypes, and cost is that of training. Δ is "
            "the paired difference from temperature scaling (T), with a 95% interval over "
            f"{'the splits' if splits > 1 else 'the test subtypes'}. The oracle uses unseen labels."
        )

    @property
    def ranking(self) -> pd.DataFrame:
        """The leaderboard, for `table(..., columns="metric", points=True)`. It is sorted by the
        worse of seen and unseen ECE, with the oracle last. Only the differences keep intervals."""

        def by_method(metric: str, split: str) -> pd.DataFrame:
            means = self.means
            return means[(means["metric"] == metric) & (means["split"] == split)].set_index(
                "method"
            )

        worse = by_method("worse_ece", "both")["value"].drop(ORACLE.name).fillna(np.inf)
        order, parts = [*worse.sort_values(kind="stable").index, ORACLE.name], []
        for heading, (metric, split, digits) in COLUMNS.items():
            part = by_method(metric, split).reindex(order).assign(metric=heading, digits=digits)
            if not metric.endswith("_change"):
                part[["low", "high"]] = np.nan
            parts.append(part.assign(place=range(len(order))).astype({"digits": float}))
        ranked = pd.concat(parts).sort_values("place", kind="stable").reset_index()
        ranked["remedy"] = [self.methods[name].title for name in ranked["method"]]
        return ranked.dropna(subset="value")[["remedy", "metric", *ESTIMATE, "digits"]]


def _with_published(comparison: Comparison, resamples: int) -> pd.DataFrame:
    """Measure what has runs. The other runs of the published leaderboard are too large to ship, so
    it keeps their metrics and differences, which hold for the same split, seed and settings."""
    own, study = comparison.estimates(resamples, choice=True), comparison.study
    published = {base.split: base for base in controls.leaderboard_bases(Study())}
    usual = published.get(comparison.run.record.split)
    if not usual or usual.specs != [comparison.run.spec] or usual.bins != study.bins:
        return own
    settings = {"unseen_share", "opinion_backbone", "backbone_size"}
    same = study.model_dump(include=settings) == usual.model_dump(include=settings)
    stored = read_result(PUBLISHED, "estimates").query(f"split_seed == {usual.split_seed}")
    stored = stored.drop(columns="split_seed").astype({"value": float})
    names = [m.name for m in comparison.methods if comparison.lacking(m) and (same or _is_fixed(m))]
    is_vote = stored["metric"] == "recommended"
    if same and not study.calibrators and comparison.lacking(SECOND_OPINION):
        own = pd.concat([own.query("metric != 'recommended'"), stored[is_vote]])  # it had all runs
    return pd.concat([own, stored[~is_vote & stored["method"].isin(names)]])


def _is_fixed(method: Method) -> bool:
    """Whether neither `unseen_share` nor the backbone changes it."""
    return method.training != BACKBONE and not method.uses_folds
