"""Does a score put images in a useful order? Ties are shared evenly, whatever the row order."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from subtype_shift.analysis.weighting import dot, group_sums, mean, shares


def descending(score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The rows from the highest score to the lowest, and whether each differs from the one before.

    NumPy sorts integers four times as fast as it finds their order. So each score becomes an
    integer that sorts as it does, with the row's number in place of its last bits. Scores that
    differ only in those bits are then put in order among themselves.
    """
    score = np.asarray(score, np.float64)
    keys = (0.0 - score).view(np.int64)  # unlike -score, this has only one kind of zero
    scratch, last_bits = keys >> 63, (1 << len(keys).bit_length()) - 1
    scratch &= np.iinfo(np.int64).max
    keys ^= scratch  # a negative float's bits count the other way
    keys &= ~last_bits
    keys |= np.arange(len(keys))
    keys.sort()
    first_bits = np.bitwise_or(keys, last_bits, out=scratch)
    order = np.bitwise_and(keys, last_bits, out=keys)
    distinct = np.r_[True, first_bits[1:] != first_bits[:-1]]
    close = np.flatnonzero(~(distinct & np.r_[distinct[1:], True]))
    rows = order[close]
    order[close] = rows = rows[np.argsort(-score[rows], kind="stable")]
    distinct[close[1:]] = score[rows[1:]] != score[rows[:-1]]
    return order, distinct


def _mass_by_level(
    score: ArrayLike, positive: ArrayLike, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """The mass of positives and of negatives at each distinct score, highest score first."""
    order, distinct = descending(score)
    mass = shares(weights, len(order)).take(order, axis=-1)
    positives = mass * np.asarray(positive, bool).take(order)
    mass -= positives
    if distinct.all():
        return positives, mass
    level = distinct.cumsum() - 1
    return group_sums(level, positives, level[-1] + 1), group_sums(level, mass, level[-1] + 1)


def auroc(score: ArrayLike, positive: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """The chance that a positive outscores a negative. NaN (undefined) without both kinds."""
    positives, negatives = _mass_by_level(score, positive, weights)
    wins = dot(negatives, positives.cumsum(axis=-1)) - dot(negatives, positives) / 2
    with np.errstate(invalid="ignore"):
        return wins / (positives.sum(axis=-1) * negatives.sum(axis=-1))


def risk_coverage(
    score: ArrayLike, correct: ArrayLike, weights: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """At each threshold, the share of images answered and the error rate among them."""
    right, wrong = _mass_by_level(score, correct, weights)
    coverage = (right + wrong).cumsum(axis=-1)
    return coverage, wrong.cumsum(axis=-1) / coverage


def aurc(score: ArrayLike, correct: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """The area under the risk-coverage curve. Lower is better.

    Examples are answered from the highest `score` down. Coverage is the share answered, and risk is
    the error rate among those. The integral is exact.
    """
    # Among tied scores, errors accrue at a steady rate. So the risk at coverage c is
    # rate + (errors - rate * start) / c, where `errors` and `start` are the totals before them.
    right, wrong = _mass_by_level(score, correct, weights)
    mass = right + wrong
    end = mass.cumsum(axis=-1)
    start, errors = end - mass, wrong.cumsum(axis=-1) - wrong
    rate = np.divide(wrong, mass, out=np.zeros_like(mass), where=mass > 0)
    growth = np.divide(end, start, out=np.ones_like(mass), where=start > 0)
    return (wrong + (errors - rate * start) * np.log(growth)).sum(axis=-1)


def best_aurc(correct: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """The AURC of a perfect ranking at this accuracy. Excess AURC is what lies above it."""
    accuracy = mean(correct, weights)
    return 1 - accuracy + xlogy(accuracy, accuracy)


def augrc(score: ArrayLike, correct: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """Like AURC, but with accepted errors as a share of all images, not of those answered."""
    right, wrong = _mass_by_level(score, correct, weights)
    return ((right + wrong) * (wrong.cumsum(axis=-1) - wrong / 2)).sum(axis=-1)
