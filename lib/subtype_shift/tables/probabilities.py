"""From probabilities, perhaps rounded, to logits."""

import numpy as np

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.cells import Where

SLACK = 0.005  # in a probability or a row's sum; half precision is off by nearly this


def rounding_unit(values: np.ndarray) -> float:
    """0.001 if every value has three decimals at most, and so on. Zero if they are not rounded."""
    sample = values[:: max(1, values.size // 1_000_000)].astype(np.float64)
    for unit in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6):
        if np.abs(sample - (sample / unit).round() * unit).max() < 6e-8:  # float32's own error
            return unit
    return 0


def as_logits(values: np.ndarray, classes: list[str], where: Where) -> tuple[np.ndarray, float]:
    """The probabilities' logarithms, and the smallest step in which the table writes them."""
    if (outside := (values < -SLACK) | (values > 1 + SLACK)).any():
        row, column = np.unravel_index(outside.argmax(), outside.shape)
        raise SubtypeShiftError(
            f"{where(int(row))} has {values[row, column]:g} in the column "
            f"{'prob_' + classes[column]!r}, which is not a probability. If these are logits, name "
            "the columns logit_<class>."
        )
    values = values.clip(0, 1)
    unit, zero = rounding_unit(values), values == 0
    zeros, lacking = zero.sum(axis=1), 1 - values.sum(axis=1, dtype=np.float64)
    most_lost = min(unit / 2 * len(classes), 0.5)
    wrong = (lacking > max(SLACK, most_lost) + 1e-9) | (
        -lacking > np.maximum(SLACK, unit / 2 * (len(classes) - zeros)) + 1e-9
    )
    if wrong.any():
        row = wrong.argmax()
        raise SubtypeShiftError(
            f"{where(int(row))} has probabilities that sum to {1 - lacking[row]:.4g}, not 1. "
            "Every class needs a column, with the output of a softmax."
        )
    with np.errstate(divide="ignore"):
        logits = np.log(values, dtype=np.float64)
    return logits, unit or min(float(values[~zero].min()), 1e-6)


def with_zeros_filled(logits: np.ndarray, step: float) -> np.ndarray:
    """Among log-probabilities that were written in steps of `step`, a zero means "too small to
    write down". The zeros of a row share what its sum lacks, or else a tenth of a step, so every
    loss is finite and no confidence moves. A row's result depends on no other row."""
    if not step or not (zero := logits == -np.inf).any():
        return logits
    with np.errstate(over="ignore"):
        lacking = (1 - np.exp(logits, dtype=np.float64).sum(axis=1)).round(6)
    least, most = max(step / 10 / logits.shape[1], 1e-300), step / 2 + 1e-300
    fill = np.clip(lacking / zero.sum(axis=1).clip(1), least, most)
    return np.where(zero, np.log(fill)[:, None], logits)
