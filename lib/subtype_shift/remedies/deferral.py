"""The confidence below which an answer should go to a person."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from subtype_shift.analysis.pooling import subtype_numbers
from subtype_shift.predictions import Predictions

STEPS = 500  # thresholds tried
ASSURANCE = 0.75  # the margin is a one-sided bound at this level


class Rule(NamedTuple):
    """Answers with a confidence below `threshold` are deferred. A share `kept` is expected to
    remain, of which a share `error` is wrong. If no threshold meets `max_error`, it is None, and
    `kept` and `error` are of the one that comes nearest."""

    max_error: float
    threshold: float | None
    kept: float
    error: float


def choose_rule(seen: Predictions, unseen: Predictions, share: float, max_error: float) -> Rule:
    """Find the lowest threshold that meets `max_error` on calibrated rows, with a margin.

    The margin counts each unseen subtype as one draw, and each seen row as one. So it grows when
    subtypes are few or unlike each other. One wrong row is added, as in conformal risk control, so
    that a handful of right answers proves nothing.
    """
    confidence = np.concatenate([seen.confidence, unseen.confidence])
    wrong = ~np.concatenate([seen.correct, unseen.correct])
    weights = np.concatenate([(1 - share) * seen.weights, share * unseen.weights])
    levels = np.unique(np.quantile(confidence, np.arange(STEPS) / STEPS, method="lower"))
    step = levels.searchsorted(confidence, "right") - 1
    group = np.concatenate([np.zeros(len(seen), int), 1 + subtype_numbers(unseen)[0]])

    def kept_sums(values: np.ndarray) -> np.ndarray:
        """A row for the seen rows and one for each unseen subtype; a column for each threshold."""
        sums = np.bincount(group * len(levels) + step, values, (group.max() + 1) * len(levels))
        return sums.reshape(-1, len(levels))[:, ::-1].cumsum(axis=1)[:, ::-1]

    mass, errors = kept_sums(weights), kept_sums(weights * wrong)
    excess, sizes = (errors - max_error * mass)[1:], mass[1:, :1]
    freedom = max(len(sizes) - 1, 1)
    spread = excess - (sizes * excess.sum(axis=0) / sizes.sum() if share and len(sizes) > 1 else 0)
    variance = len(sizes) / freedom * (spread**2).sum(axis=0)
    variance += kept_sums((weights * (wrong - max_error)) ** 2)[0]
    margin = stdtrit(freedom, ASSURANCE) * np.sqrt(variance) + weights @ weights
    kept, errors = mass.sum(axis=0), errors.sum(axis=0)
    bound = (errors + margin) / kept.clip(1e-300)
    best = int((bound <= max_error).argmax() if bound.min() <= max_error else bound.argmin())
    # Between two observed values, so that rounding cannot move tied rows across it.
    threshold = (levels[best] + confidence[step < best].max()) / 2 if best else 0
    found = float(threshold) if bound[best] <= max_error else None
    return Rule(max_error, found, float(kept[best]), float(errors[best] / kept[best]))
