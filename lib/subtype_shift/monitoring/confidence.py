"""Mean confidence as a function of temperature, kept as sums so that a log is read only once."""

import numpy as np

from subtype_shift.predictions import BLOCK_CELLS

# Confidence is measured at these multiples of the reference temperature, and interpolated between.
LOG2_FACTORS = np.array([-2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6])
_FINE = np.linspace(LOG2_FACTORS[0], LOG2_FACTORS[-1], 801)


def softmax_by_class(logits: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    """Probabilities of shape (classes, rows), in which layout NumPy sums over classes fastest."""
    terms = np.exp(_below_top(logits, temperature))
    return terms / terms.sum(axis=0)


def confidence_curves(logits: np.ndarray, temperature: float) -> np.ndarray:
    """Each row's confidence at each multiple of `temperature`, with shape (multiples, rows)."""
    blocks = []
    for block in np.array_split(logits, min(len(logits), 1 + logits.size // BLOCK_CELLS)):
        shifted = _below_top(block, temperature).clip(-1e30).astype(np.float32)  # for speed
        blocks.append([1 / np.exp(shifted * 2.0**-k).sum(axis=0) for k in LOG2_FACTORS.tolist()])
    return np.hstack(blocks, dtype=np.float64)


def _below_top(logits: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    by_class = np.array(logits.T, np.float64, order="C")
    by_class -= by_class.max(axis=0)
    by_class /= temperature
    return by_class


def smoothed(curves: np.ndarray) -> np.ndarray:
    """Interpolate means of `confidence_curves`, which lie along the last axis."""
    from scipy.interpolate import PchipInterpolator

    return PchipInterpolator(LOG2_FACTORS, curves, axis=-1)(_FINE)


def factor_for(smooth: np.ndarray, confidence: float) -> float:
    """The multiple of the temperature at which a `smoothed` curve is `confidence`, or as near to it
    as a multiple from 1/4 to 64 can come."""
    return float(2 ** np.interp(-confidence, -smooth, _FINE))


def confidence_at(smooth: np.ndarray, factor: float) -> float:
    """The inverse of `factor_for`."""
    return float(np.interp(np.log2(factor), _FINE, smooth))
