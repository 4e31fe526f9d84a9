"""The verdict: what happened on these subtypes, and whether to expect it of new ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from subtype_shift.analysis import BINS
from subtype_shift.analysis.pooling import subtype_numbers
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.auditing import evidence
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions

Finding = Literal["silent_overconfidence", "worse_calibration", "none", "too_little_data"]
Scope = Literal["new_subtypes", "these_subtypes"]

FEWEST_ROWS = 20  # effective rows in each test split
SMALLEST_RISE = 0.01  # a million rows can establish a rise that is too small to matter
TOLERANCE = 0.05  # the most miscalibration that counts as trustworthy
FEWEST_DEGREES_OF_FREEDOM = 4
MOST_SINGLE_SUBTYPE_WEIGHT = 0.1
MOST_SUBTYPES_PER_CLASS = 100  # how far `more_subtypes_needed` looks


@dataclass(frozen=True, eq=False)
class Verdict:
    """Judges two test splits. A split without subtype names has its labels as its `subtypes`."""

    seen: Predictions
    unseen: Predictions
    bins: int = BINS
    resamples: int = RESAMPLES

    @cached_property
    def these(self) -> pd.DataFrame:
        """Estimates and margins for more rows of the same subtypes."""
        return evidence.for_these_subtypes(self.seen, self.unseen, self.bins)

    @cached_property
    def new(self) -> pd.DataFrame | None:
        """The same for new subtypes, or None if the rows cannot show how subtypes differ."""
        if not _degrees_of_freedom(*self._unseen_design):
            return None
        return evidence.for_new_subtypes(
            self.seen, self.unseen, self.these, self.bins, self.resamples
        )

    @cached_property
    def corrected_gap(self) -> float:
        return evidence.corrected_calibration_gap(self.seen, self.unseen, self.bins)

    @cached_property
    def finding(self) -> Finding | None:
        """What the rows show of these subtypes. None if seen accuracy is at chance."""
        if round(min(map(evidence.effective_rows, (self.seen, self.unseen)))) < FEWEST_ROWS:
            return "too_little_data"
        return None if evidence.at_chance(self.seen) else self._judge(self.these)

    @property
    def withheld(self) -> bool:
        return self.finding in (None, "too_little_data")

    @cached_property
    def trusted(self) -> bool | None:
        """Whether confidence can be trusted on these unseen subtypes. None if the rows cannot tell.

        The finding "none" is not enough: a model can be equally miscalibrated on both splits.
        """
        if self.withheld:
            return None
        excess, margin = self.these.T["overconfidence", "unseen"]
        least = max(abs(excess) - margin, evidence.clear_ece(self.unseen, self.bins))
        if self.finding != "none" or least > TOLERANCE:
            return False
        most = max(abs(excess) + margin, self.these["value"]["ece", "unseen"])
        return True if most <= TOLERANCE else None

    @cached_property
    def scope(self) -> Scope:
        """Whether the finding still holds after allowing for which subtypes were sampled."""
        if self.withheld or self.new is None:
            return "these_subtypes"
        enough = round(_degrees_of_freedom(*self._unseen_design)) >= FEWEST_DEGREES_OF_FREEDOM
        holds = enough and self._judge(self.new) == self.finding
        return "new_subtypes" if holds else "these_subtypes"

    def _judge(self, estimates: pd.DataFrame) -> Finding:
        value, margin = estimates["value"].to_dict(), estimates["margin"].to_dict()
        value["ece", "gap"] = self.corrected_gap
        clear = {key: value[key] > max(margin[key], SMALLEST_RISE) for key in value}
        more_overconfident = clear["overconfidence", "gap"] and clear["overconfidence", "unseen"]
        if more_overconfident and clear["accuracy", "gap"]:
            return "silent_overconfidence"
        return "worse_calibration" if more_overconfident or clear["ece", "gap"] else "none"

    def exceeds(self, limit: float) -> bool:
        """Whether the corrected calibration gap is above `limit`, and too large to be noise."""
        if self.withheld:
            raise SubtypeShiftError(
                "The limit on the calibration gap cannot be checked, since there is no verdict."
            )
        low = self.corrected_gap - self.these["margin"]["ece", "gap"]
        return bool(self.corrected_gap > limit and low > min(limit, 0))

    @cached_property
    def more_subtypes_needed(self) -> int | None:
        """About how many more unseen subtypes would give the finding the scope "new_subtypes", if
        they were like these. None if there is no verdict, or if no practical number would."""
        if self.withheld:
            return None
        if self.scope == "new_subtypes":
            return 0
        shares, counts = self._unseen_design
        for per_class in range(2, MOST_SUBTYPES_PER_CLASS + 1):
            enlarged = np.maximum(counts, per_class)
            added = round((enlarged - counts).sum())
            enough = round(_degrees_of_freedom(shares, enlarged)) >= FEWEST_DEGREES_OF_FREEDOM
            if added and enough and self._would_hold_with(enlarged):
                return int(added)
        return None

    def _would_hold_with(self, enlarged: np.ndarray) -> bool:
        if self.new is None:  # how subtypes differ is unknown, so only the minimum can be given
            return True
        shares, counts = self._unseen_design
        shrinkage = _relative_margin(shares, enlarged) / _relative_margin(shares, counts)
        margins = self.new["margin"].unstack()
        margins["unseen"] *= shrinkage
        margins["gap"] = np.hypot(margins["seen"], margins["unseen"])
        projected = self.new.copy()
        projected["margin"] = margins.stack()
        return self._judge(projected) == self.finding

    @cached_property
    def _unseen_design(self) -> tuple[np.ndarray, np.ndarray]:
        """Each class's share of the weight, and its effective number of unseen subtypes. That is
        below their count if a few of them hold most of the rows."""
        subtype_of, class_of = subtype_numbers(self.unseen)
        weights = pd.Series(np.bincount(subtype_of, self.unseen.weights))
        shares = weights.groupby(class_of).sum().to_numpy()
        return shares, shares**2 / (weights**2).groupby(class_of).sum().to_numpy()


def _degrees_of_freedom(shares: np.ndarray, counts: np.ndarray) -> float:
    """Satterthwaite's degrees of freedom for the variance between subtypes. With classes of equal
    weight and size, it is subtypes minus classes. It is 0 if too many classes have one subtype."""
    several = counts >= 1.5
    if shares[~several].sum() > MOST_SINGLE_SUBTYPE_WEIGHT + 1e-9:
        return 0
    variances = (shares**2 / counts)[several]
    return float(variances.sum() ** 2 / (variances**2 / (counts[several] - 1)).sum())


def _relative_margin(shares: np.ndarray, counts: np.ndarray) -> float:
    """The margin of a mean over subtypes, in standard deviations between subtypes."""
    return float(stdtrit((counts - 1).sum(), 0.975) * np.sqrt((shares**2 / counts).sum()))
