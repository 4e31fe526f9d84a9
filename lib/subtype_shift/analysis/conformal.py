"""Split conformal prediction sets. A label's score is minus the log of its probability."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.analysis.calibration import log_losses
from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import mean
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions


def threshold(scores: ArrayLike, alpha: float) -> float:
    """The score of rank ceil((m + 1)(1 - alpha)) among m, or infinity if there are too few."""
    if not 0 < alpha < 1:
        raise SubtypeShiftError(f"alpha is {alpha}, but must lie between 0 and 1. Try 0.1.")
    ordered = np.sort(np.asarray(scores, np.float64))
    # In floats, 10 * (1 - 0.7) is just above 3, and would round up to 4.
    rank = math.ceil((len(ordered) + 1) * (1 - Fraction(alpha).limit_denominator(10**9)))
    return float(ordered[rank - 1]) if rank <= len(ordered) else math.inf


def calibration_scores(val: Predictions) -> np.ndarray:
    """The true labels' scores in a seeded, class-balanced sample, to match balanced test splits."""
    shuffled = pd.Series(val.labels).sample(frac=1, random_state=0)
    return log_losses(val)[shuffled.groupby(shuffled).head(shuffled.value_counts().min()).index]


def outcomes(val: Predictions, test: Predictions, alpha: float) -> pd.DataFrame:
    return outcomes_at(test, threshold(calibration_scores(val), alpha))


def outcomes_at(test: Predictions, cut: float) -> pd.DataFrame:
    """For each test image, `coverage` (is the truth in its set?) and the set's `size`."""
    sets = -test.log_probabilities <= cut
    return pd.DataFrame({"coverage": sets[np.arange(len(test)), test.labels], "size": sets.sum(1)})


def coverage_by_alpha(
    val: Predictions,
    seen: Predictions,
    unseen: Predictions,
    alphas: Iterable[float],
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    """Estimates by (split, measure, alpha). The intervals hold the threshold fixed."""
    splits = {"test_seen": seen, "test_unseen": unseen}
    per_image = {
        (name, measure, alpha): values.to_numpy()
        for alpha in alphas
        for name, split in splits.items()
        for measure, values in outcomes(val, split, alpha).items()
    }

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[tuple, np.ndarray]:
        weights = dict(zip(splits, (on_seen, on_unseen), strict=True))
        return {key: mean(values, weights[key[0]]) for key, values in per_image.items()}

    table = with_intervals(statistics, seen, unseen, resamples)
    table = table.rename_axis(["split", "measure", "alpha"]).sort_index()
    most = np.where(table.index.get_level_values("measure") == "size", len(seen.classes), 1)
    return table.clip(lower=0).clip(upper=most, axis=0)


def coverage_by_supertype(val: Predictions, test: Predictions, alpha: float) -> pd.DataFrame:
    supertypes = np.array(test.classes)[test.labels]
    return outcomes(val, test, alpha).groupby(supertypes).mean().rename_axis("supertype")
