"""Does confidence match accuracy? Binned errors, and two scores that need no bins."""

import numpy as np
from numpy.typing import ArrayLike

from subtype_shift.analysis import BINS
from subtype_shift.analysis.weighting import dot, group_sums, shares
from subtype_shift.predictions import Predictions, by_blocks


def equal_width_bins(confidence: np.ndarray, bins: int) -> np.ndarray:
    """Bin numbers for the intervals (lo, hi]."""
    guess = np.floor(confidence * bins)
    guess -= confidence <= guess / bins  # the edge itself, so no rounding misleads
    return guess.clip(0, bins - 1, out=guess).astype(np.intp)


def equal_mass_bins(confidence: np.ndarray, share: np.ndarray, bins: int) -> np.ndarray:
    """Bin numbers with edges at weighted quantiles. Tied confidences share a bin."""
    levels, level = np.unique(confidence, return_inverse=True)
    mass = group_sums(level, share, len(levels))
    below = mass.cumsum(axis=-1) - mass
    # The nudge keeps a sum that should land on an edge from falling just short of it.
    return np.minimum((below * bins + 1e-9).astype(np.intp), bins - 1)[..., level]


def _binned(
    confidence: ArrayLike, correct: ArrayLike, weights: ArrayLike | None, bins: int, by_mass: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each image's bin and share, and each bin's share-weighted excess of confidence."""
    confidence = np.asarray(confidence, np.float64)
    share = shares(weights, len(confidence))
    bin_of = (
        equal_mass_bins(confidence, share, bins) if by_mass else equal_width_bins(confidence, bins)
    )
    return bin_of, share, group_sums(bin_of, (confidence - np.asarray(correct)) * share, bins)


def ece(
    confidence: ArrayLike,
    correct: ArrayLike,
    weights: ArrayLike | None = None,
    bins: int = BINS,
    equal_mass: bool = False,
) -> np.ndarray:
    """Expected calibration error: the mean of |confidence - accuracy| over confidence bins, each
    weighted by its share of the examples. The bins have equal widths, or with `equal_mass`, equal
    shares."""
    *_, excess = _binned(confidence, correct, weights, bins, equal_mass)
    return np.abs(excess).sum(axis=-1)


def mce(
    confidence: ArrayLike, correct: ArrayLike, weights: ArrayLike | None = None, bins: int = BINS
) -> np.ndarray:
    """Maximum calibration error: the largest |confidence - accuracy| of an occupied bin."""
    bin_of, share, excess = _binned(confidence, correct, weights, bins, by_mass=False)
    mass = group_sums(bin_of, share, bins)
    return (np.abs(excess) / np.where(mass > 0, mass, 1)).max(axis=-1)


def ece_floor(confidence: np.ndarray, weights: np.ndarray | None = None, bins: int = BINS) -> float:
    """The mean ECE of a perfectly calibrated model with these confidences, by simulation."""
    generator = np.random.default_rng(0)
    outcomes = (generator.random(len(confidence)) < confidence for _ in range(200))
    return float(np.mean([ece(confidence, correct, weights, bins) for correct in outcomes]))


def log_losses(predictions: Predictions) -> np.ndarray:
    own = predictions.logits[np.arange(len(predictions)), predictions.labels]
    below_top = np.subtract(predictions.top_logit, own, dtype=np.float64)
    return below_top - predictions.top_log_probability


def brier_losses(predictions: Predictions) -> np.ndarray:
    """Squared error summed over classes, from 0 to 2."""
    losses = np.empty(len(predictions))

    def work(rows: slice) -> None:
        errors = predictions.log_probabilities_of(rows)
        np.exp(errors, out=errors)
        errors[np.arange(len(errors)), predictions.labels[rows]] -= 1
        losses[rows] = dot(errors, errors)

    by_blocks(work, predictions.logits.shape)
    return losses
