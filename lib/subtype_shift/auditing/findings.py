"""The paper's analyses, applied to a checked table. Each is computed when it is first needed."""

from dataclasses import dataclass, replace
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
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import TEST_SPLITS, Outputs, Predictions
from subtype_shift.remedies.choosing import Recommendation, recommend
from subtype_shift.remedies.deferral import Rule
from subtype_shift.remedies.stand_ins import forecast
from subtype_shift.tables import Checked

MOST_VECTOR_LOGITS, MOST_FEATURES = 250_000, 8192
ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
NEEDS_REFERENCE = (
    "A table of folds, and no other, needs the deployed model's seen_val rows as --reference "
    "(reference= in Python)."
)


@dataclass(eq=False)
class Findings:
    """The numbers of one audit, as fractions. `source` names the table on the report."""

    table: Checked
    source: str
    bins: int
    weights: str
    unseen_share: float
    max_error: float | None = None
    deployed: Predictions | None = None  # with folds, the deployed model's seen_val rows

    def __post_init__(self) -> None:
        table, self._why_no_mahalanobis = with_mahalanobis(self.table)
        balanced = self.weights == "balanced"
        self.table = replace(table if balanced else table.with_seen_mix(), features={})
        self.seen, self.unseen = (self.table.splits[name] for name in TEST_SPLITS)
        self.val, self.folds = self.table.splits.get("seen_val"), self.table.folds
        self.verdict = Verdict(self.seen, self.unseen, self.bins)
        if self.max_error and self.val is None:
            raise SubtypeShiftError("A threshold needs seen_val rows, to fit its calibrator on.")
        if (val := self.deployed) is not None:
            if not self.folds:
                raise SubtypeShiftError(NEEDS_REFERENCE)
            self.table.check_same_classes(val)
            self.deployed = val.with_class_mix(None) if balanced else val.with_own_mix()

    @cached_property
    def skipped(self) -> dict[str, str]:
        """The analyses that the table cannot support, and why."""
        reasons = {"mahalanobis": self._why_no_mahalanobis} if self._why_no_mahalanobis else {}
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
    def forecast(self) -> pd.DataFrame:
        return forecast(self.folds, self.bins)

    @cached_property
    def recommendation(self) -> Recommendation | None:
        if self.val is None:
            return None
        models = self.folds or [Outputs(self.val, self.seen, self.unseen)]
        return recommend(models, self.unseen_share, self.bins, reference=self.deployed)

    @cached_property
    def rule(self) -> Rule | None:
        if self.max_error is None or self.recommendation is None:
            return None
        return self.recommendation.rule(self.max_error)

    @property
    def left_out(self) -> list[str]:
        """The classes that have no unseen rows to be judged on."""
        return [
            self.seen.classes[c]
            for c in np.setdiff1d(range(len(self.seen.classes)), self.unseen.labels)
        ]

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
        return wide(table[table["metric"] == "ece"], "calibrator", "split")

    @cached_property
    def novelty(self) -> pd.DataFrame:
        """A row for each novelty score, and a column for each metric of `estimate_detection`."""
        table = wide(estimate_detection(self.seen, self.unseen, resamples=0), "score", "metric")
        return table.drop(index="energy") if self.table.kind == "prob" else table

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """A row for each target coverage, and a column for each (metric, split)."""
        assert self.val is not None
        val = self.val.select(np.isin(self.val.labels, self.seen.labels))
        scores = conformal.calibration_scores(val)
        thresholds = {1 - alpha: conformal.threshold(scores, alpha) for alpha in ALPHAS}
        table = conformal.estimate_coverage(self.seen, self.unseen, thresholds, resamples=0)
        return wide(table, "target", ["metric", "split"])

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


def wide(table: pd.DataFrame, rows: str, columns: str | list[str]) -> pd.DataFrame:
    """Pivot a long table's values, keeping the order of its rows."""
    return table.pivot(index=rows, columns=columns, values="value").loc[table[rows].unique()]


def with_mahalanobis(table: Checked) -> tuple[Checked, str]:
    """Add that novelty score, from the table's features. If it cannot be fitted, say why."""
    features = table.features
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
