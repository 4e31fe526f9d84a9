"""The paper's analyses, applied to a checked table. Each is computed when it is first needed."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from subtype_shift.analysis import conformal
from subtype_shift.analysis.breakdowns import by_group
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.detection import estimate_detection
from subtype_shift.analysis.gaps import ALL_METRICS, estimate_metrics, within_ranges
from subtype_shift.analysis.novelty import Mahalanobis
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.auditing.verdict import Scope, Verdict
from subtype_shift.tables import Checked

MOST_VECTOR_LOGITS, MOST_FEATURES = 250_000, 8192
ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


class Findings:
    """The numbers of one audit, as fractions. `source` names the table on the report."""

    def __init__(self, table: Checked, source: str, bins: int, weights: str) -> None:
        table, self._without_mahalanobis = _with_mahalanobis(table)
        self.table, self.source, self.bins, self.weights = table, source, bins, weights
        splits = table.splits if weights == "balanced" else table.with_seen_mix().splits
        self.seen, self.unseen = splits["test_seen"], splits["test_unseen"]
        self.val = splits.get("seen_val")
        self.verdict = Verdict(self.seen, self.unseen, bins)
        self.cross_validated = None
        if folds := table.folds:
            from subtype_shift.remedies.cross_validated import CrossValidated  # slow to import

            mix, has_logits = splits["seen_val"].class_mix, table.kind == "logit"
            self.cross_validated = CrossValidated(folds, mix, has_logits, bins)

    @cached_property
    def skipped(self) -> dict[str, str]:
        """The analyses that the table cannot support, and why."""
        reasons = {"mahalanobis": self._without_mahalanobis} if self._without_mahalanobis else {}
        if self.table.kind == "prob":
            reasons["energy"] = (
                "it needs logits, which probabilities and their logarithms do not give"
            )
        if self.val is None:
            reasons |= dict.fromkeys(("recalibration", "conformal"), "it needs seen_val rows")
        elif self.val.logits.size > MOST_VECTOR_LOGITS:
            reasons["vector_scaling"] = f"it is slow beyond {MOST_VECTOR_LOGITS:,} seen_val logits"
        if self.val is not None and not np.isin(self.val.labels, self.seen.labels).any():
            reasons["conformal"] = "it needs seen_val rows of the tested classes"
        if not self.table.subtype_names:
            reasons["subtypes"] = "it needs a subtype column"
        return reasons

    @property
    def notes(self) -> list[str]:
        """What was assumed or left out in reading the table and in fitting to it."""
        notes = list(self.table.notes)
        if self.val is not None and len(absent := np.setdiff1d(self.seen.labels, self.val.labels)):
            notes.append(
                f"seen_val has no rows for {len(absent)} of the tested classes, such as "
                f"{self.seen.classes[absent[0]]}, so calibrators and conformal sets are fitted "
                "without them."
            )
        return notes

    @property
    def interval_scope(self) -> Scope:
        return "these_subtypes" if self.verdict.new is None else "new_subtypes"

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`value`, `low` and `high` by (metric, split). Only the verdict's have intervals."""
        judged = self.verdict.these if self.verdict.new is None else self.verdict.new
        names = (*ALL_METRICS, "overconfidence")
        table = estimate_metrics(self.seen, self.unseen, names, self.bins, resamples=0)
        value = table.set_index(["metric", "split"])["value"]
        margin = judged["margin"].reindex(value.index)
        ends = {"low": value - margin, "high": value + margin}
        return within_ranges(pd.DataFrame({"value": value, **ends}))

    @cached_property
    def temperature(self) -> Temperature | None:
        return None if self.val is None else Temperature.fit(self.val)

    @cached_property
    def calibrators(self) -> dict[str, Temperature | VectorScaling]:
        if self.val is None or self.temperature is None:
            return {}
        fitted: dict[str, Temperature | VectorScaling] = {
            "none": Temperature(1.0),
            "temperature": self.temperature,
        }
        if "vector_scaling" not in self.skipped:
            fitted["vector"] = VectorScaling.fit(self.val)
        return fitted | {"oracle": Temperature.fit(self.unseen)}

    @cached_property
    def recalibration(self) -> pd.DataFrame:
        """ECE, with a row for each calibrator and the columns `seen`, `unseen` and `gap`."""
        table = estimate_recalibration(self.calibrators, self.seen, self.unseen, self.bins, 0)
        ece = table[table["metric"] == "ece"]
        wide = ece.pivot(index="calibrator", columns="split", values="value")
        return wide.loc[list(self.calibrators)]

    @cached_property
    def novelty(self) -> pd.DataFrame:
        """A row for each novelty score, and a column for each metric of `estimate_detection`."""
        table = estimate_detection(self.seen, self.unseen, resamples=0)
        wide = table.pivot(index="score", columns="metric", values="value")
        wide = wide.loc[table["score"].unique()]
        return wide.drop(index="energy") if self.table.kind == "prob" else wide

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """A row for each target coverage, and a column for each (metric, split)."""
        assert self.val is not None
        val = self.val.select(np.isin(self.val.labels, self.seen.labels))
        scores = conformal.calibration_scores(val)
        thresholds = {1 - alpha: conformal.threshold(scores, alpha) for alpha in ALPHAS}
        table = conformal.estimate_coverage(self.seen, self.unseen, thresholds, resamples=0)
        return table.pivot(index="target", columns=["metric", "split"], values="value")[::-1]

    @cached_property
    def supertypes(self) -> pd.DataFrame:
        """Each class's results on unseen subtypes, the most overconfident first."""
        table = by_group(self.unseen, self.unseen.labels)
        table.insert(0, "seen_accuracy", by_group(self.seen, self.seen.labels)["accuracy"])
        return _worst_first(table.rename(index=dict(enumerate(self.seen.classes))))

    @cached_property
    def subtypes(self) -> pd.DataFrame:
        """Each unseen subtype's results, the most overconfident first."""
        classes, names = self.seen.classes, self.table.subtype_names
        table = by_group(self.unseen, self.unseen.subtypes * len(classes) + self.unseen.labels)
        table.insert(0, "supertype", [classes[pair % len(classes)] for pair in table.index])
        return _worst_first(table.rename(index=lambda pair: names[pair // len(classes)]))


def _with_mahalanobis(table: Checked) -> tuple[Checked, str]:
    """Replace the table's features by that novelty score. If it cannot be fitted, say why."""
    features, table = table.features, replace(table, features={})
    if "mahalanobis" in table.splits["test_seen"].scores:
        return table, ""
    if not features:
        return table, "it needs feature_<name> columns"
    if len(table.folds) > 1:
        return table, "the folds' models do not share their features"
    if (source := next(iter(features))) not in ("train", "seen_val"):
        return table, "it needs train or seen_val rows to be fitted on"
    labels = table.train_labels if source == "train" else table.val.labels
    if features[source].shape[1] > min(MOST_FEATURES, len(labels) - len(set(labels))):
        return table, (
            f"it needs more {source} rows than features, and {MOST_FEATURES:,} features at most"
        )
    distance = Mahalanobis.fit(features[source], labels).score
    splits = {
        name: replace(split, scores={**split.scores, "mahalanobis": distance(features[name])})
        for name, split in table.splits.items()
    }
    notes = [f"Mahalanobis is fitted on the {source} rows.", *table.notes]
    return replace(table, splits=splits, notes=notes), ""


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(overconfidence=table["confidence"] - table["accuracy"])
    return table.sort_values(
        "overconfidence", ascending=False, kind="stable", key=lambda v: v.round(9)
    )
