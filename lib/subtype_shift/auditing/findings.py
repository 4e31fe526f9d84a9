"""The paper's analyses, applied to a checked table. Each is computed when it is first needed."""

from functools import cached_property

import numpy as np
import pandas as pd

from subtype_shift.analysis import conformal
from subtype_shift.analysis.breakdowns import by_group
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.detection import detection
from subtype_shift.analysis.gaps import compare
from subtype_shift.analysis.recalibration import Calibrators, transfer, with_oracle
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.auditing.reading.checking import Checked
from subtype_shift.predictions import Predictions

RESAMPLED_ROWS, FEWEST_RESAMPLES = 100_000_000, 100
MOST_VECTOR_LOGITS = 250_000
ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


class Findings:
    """It has what figures ask of a run: a `title`, a `source` and `predictions`."""

    title = "The model"

    def __init__(self, table: Checked, source: str, bins: int) -> None:
        self.table, self.source, self.bins = table, source, bins
        self.seen, self.unseen = table.splits["test_seen"], table.splits["test_unseen"]
        self.val = table.splits.get("seen_val")
        # An interval's width comes from a standard deviation, for which a hundred are enough.
        affordable = RESAMPLED_ROWS // (len(self.seen) + len(self.unseen))
        self.resamples = int(np.clip(affordable, FEWEST_RESAMPLES, RESAMPLES))

    def predictions(self, split: str) -> Predictions:
        return self.table.splits[split]

    @cached_property
    def skipped(self) -> dict[str, str]:
        """What the table cannot support, and why."""
        reasons = dict(self.table.skipped)
        if self.table.kind == "prob":
            reasons["energy"] = "it needs logits, and probabilities have lost their offset"
        if self.val is None:
            reasons |= dict.fromkeys(("recalibration", "conformal"), "it needs seen_val rows")
        elif self.val.logits.size > MOST_VECTOR_LOGITS:
            reasons["vector_scaling"] = f"it is slow beyond {MOST_VECTOR_LOGITS:,} seen_val logits"
        if self.val is not None and not np.isin(self.val.labels, self.seen.labels).any():
            reasons["conformal"] = "it needs seen_val rows of the tested supertypes"
        if not self.table.subtype_names:
            reasons["subtypes"] = (
                "it needs a subtype column; without one the intervals also leave out the luck of "
                "which subtypes were drawn, and are too narrow"
            )
        return reasons

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return compare(self.seen, self.unseen, self.bins, self.resamples, headline_only=True)

    @cached_property
    def temperature(self) -> Temperature | None:
        return None if self.val is None else Temperature.fit(self.val)

    @cached_property
    def calibrators(self) -> Calibrators:
        if self.val is None or self.temperature is None:
            return {}
        fitted: Calibrators = {"none": Temperature(1.0), "temperature": self.temperature}
        if "vector_scaling" not in self.skipped:
            fitted["vector"] = VectorScaling.fit(self.val)
        return with_oracle(fitted, self.unseen)

    @cached_property
    def recalibration(self) -> pd.Series:
        """As `transfer` names them. One calibrator at a time, so that one copy is in memory."""
        each = ({name: calibrator} for name, calibrator in self.calibrators.items())
        return pd.concat(
            transfer(one, self.seen, self.unseen, self.bins, 0)["value"] for one in each
        )

    @cached_property
    def novelty(self) -> pd.Series:
        """As `detection` names them."""
        values = detection(self.seen, self.unseen, resamples=0)["value"]
        return values[[name.rpartition(" ")[0] not in self.skipped for name in values.index]]

    @property
    def score_names(self) -> list[str]:
        return list(dict.fromkeys(name.rpartition(" ")[0] for name in self.novelty.index))

    @cached_property
    def coverage(self) -> pd.DataFrame:
        assert self.val is not None
        val = self.val.select(np.isin(self.val.labels, self.seen.labels))
        return conformal.coverage_by_alpha(val, self.seen, self.unseen, ALPHAS, 0)

    @cached_property
    def supertypes(self) -> pd.DataFrame:
        """The most overconfident on unseen subtypes first."""
        table = by_group(self.unseen, self.unseen.labels)
        table.insert(0, "seen_accuracy", by_group(self.seen, self.seen.labels)["accuracy"])
        return _worst_first(table.rename(index=dict(enumerate(self.seen.classes))))

    @cached_property
    def subtypes(self) -> pd.DataFrame:
        """The unseen ones, the most overconfident first."""
        classes, names = self.seen.classes, self.table.subtype_names
        table = by_group(self.unseen, self.unseen.subtypes * len(classes) + self.unseen.labels)
        table.insert(0, "supertype", [classes[pair % len(classes)] for pair in table.index])
        return _worst_first(table.rename(index=lambda pair: names[pair // len(classes)]))


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(overconfidence=table["confidence"] - table["accuracy"])
    return table.sort_values(
        "overconfidence", ascending=False, kind="stable", key=lambda v: v.round(9)
    )
