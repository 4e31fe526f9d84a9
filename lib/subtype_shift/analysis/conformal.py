"""Split conformal prediction sets. A label's score is minus the log of its probability."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.analysis.calibration import log_losses
from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import mean
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions, by_blocks


def threshold(scores: ArrayLike, alpha: float) -> float:
    """Return the conformal threshold for prediction sets that miss a share `alpha` of true labels.

    `scores` is `-log(probability)` of the true label of m validation examples. The threshold is
    the score of rank ceil((m + 1)(1 - alpha)) from the lowest, or infinity if that exceeds m.
    """
    if not 0 < alpha < 1:
        raise SubtypeShiftError(f"alpha is {alpha}, but must lie between 0 and 1. Try 0.1.")
    ordered = np.sort(np.asarray(scores, np.float64))
    # In floats, 10 * (1 - 0.7) is just above 3, and would round up to 4.
    rank = math.ceil((len(ordered) + 1) * (1 - Fraction(alpha).limit_denominator(10**9)))
    return float(ordered[rank - 1]) if rank <= len(ordered) else math.inf


def calibration_scores(val: Predictions) -> np.ndarray:
    """The true labels' scores in the largest seeded sample whose class mix follows `val.weights`.

    Conformal coverage is promised only for test rows drawn from the same mix as these.
    """
    quotas = np.rint(np.bincount(val.labels, val.weights) / val.weights.max())
    shuffled = pd.Series(val.labels).sample(frac=1, random_state=0)
    sampled = shuffled[shuffled.groupby(shuffled).cumcount() < quotas[shuffled]]
    return log_losses(val)[sampled.index]


def outcomes_at(test: Predictions, cut: float) -> pd.DataFrame:
    """Evaluate conformal sets on the `Predictions` `test`, at the `cut` that `threshold` gave.

    A set has every label whose `-log(probability)` is at most `cut`. Each example gets a row, with
    `coverage` (whether its set has the true label) and the set's `size`.
    """
    return pd.DataFrame({name: values[0] for name, values in _outcomes(test, [cut]).items()})


def _outcomes(test: Predictions, cuts: Sequence[float]) -> dict[str, np.ndarray]:
    """The columns of `outcomes_at`, each with shape (cuts, images), reading the logits once."""
    sizes = np.empty((len(cuts), len(test)), np.intp)

    def work(rows: slice) -> None:
        log_probabilities = test.log_probabilities_of(rows)
        for cut, size in zip(cuts, sizes, strict=True):
            size[rows] = (log_probabilities >= -cut).sum(axis=1, dtype=np.int32)

    by_blocks(work, test.logits.shape)
    return {"coverage": log_losses(test) <= np.array(cuts)[:, None], "size": sizes}


def estimate_coverage(
    seen: Predictions,
    unseen: Predictions,
    thresholds: Mapping[float, float],
    resamples: int = RESAMPLES,
    name: str = "target",
) -> pd.DataFrame:
    """Estimate the `coverage` and mean `size` of the sets that each threshold gives.

    Returns:
        The keys of `thresholds` in the column `name`, then `metric`, `split`, `value`, `low` and
        `high`. The intervals hold each threshold fixed.
    """
    cuts = list(thresholds.values())
    found = {"seen": _outcomes(seen, cuts), "unseen": _outcomes(unseen, cuts)}
    per_example = {
        (key, metric, side): found[side][metric][place]
        for place, key in enumerate(thresholds)
        for metric in ("coverage", "size")
        for side in found
    }

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[tuple, np.ndarray]:
        weights = {"seen": on_seen, "unseen": on_unseen}
        return {key: mean(values, weights[key[2]]) for key, values in per_example.items()}

    table = with_intervals(
        statistics, seen, unseen, resamples=resamples, names=[name, "metric", "split"]
    )
    most = np.where(table.index.get_level_values("metric") == "size", len(seen.classes), 1)
    return table.clip(lower=0).clip(upper=most, axis=0).reset_index()
