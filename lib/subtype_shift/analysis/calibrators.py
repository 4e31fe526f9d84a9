"""Temperature and vector scaling (Guo et al. 2017), fitted by weighted NLL."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import BLOCK_CELLS, Predictions

TEMPERATURE_BOUNDS = (0.01, 100.0)
SCALE_BOUNDS, BIAS_BOUNDS = (0.01, 100.0), (-50.0, 50.0)
WARM_START_ROWS = 20_000
UNCHANGED = "The logits are left as they are (T = 1)."


@dataclass(frozen=True, eq=False)
class Saveable:
    """A calibrator whose fields are saved as a small JSON file."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON."""
        content = {f.name: np.asarray(getattr(self, f.name)).tolist() for f in fields(self)}
        files.write_json(Path(path), {"kind": type(self).__name__, **content})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote."""
        with files.reading(Path(path), "Fit the calibrator and save it again."):
            content = files.read_json(Path(path))
            if (kind := content.pop("kind")) != cls.__name__:
                raise SubtypeShiftError(f"it holds a {kind}, so read it with {kind}.load.")
            for field in fields(cls):
                if field.type in (np.ndarray, float):
                    content[field.name] = np.array(content[field.name], np.float64)[()]
                    if not np.isfinite(content[field.name]).all():
                        raise ValueError(f"{field.name} is not finite")
            return cls(**content)


def checked_logits(logits: ArrayLike) -> np.ndarray:
    """Convert a user's array to float64, and refuse what cannot be logits."""
    values = np.asarray(logits, np.float64)
    if values.ndim != 2 or values.shape[1] < 2:
        raise SubtypeShiftError(
            f"The logits have shape {values.shape}, not (rows, classes). Give one row as [row], "
            "and a binary model's one logit z as the two columns -z / 2 and z / 2."
        )
    if not np.isfinite(values.max(axis=-1)).all():
        raise SubtypeShiftError("A row has a logit that is NaN or +inf, or has no finite logit.")
    if values.size and values.min() >= 0 and np.allclose(values.sum(axis=-1), 1, atol=1e-3):
        raise SubtypeShiftError("These are probabilities, not logits. Pass np.log of them.")
    return values


@dataclass(frozen=True)
class Temperature(Saveable):
    """Divides the logits by `value`. If the fit found no optimum, `value` is 1 and `caveat` says
    why. Otherwise `caveat` is empty."""

    value: float
    caveat: str = ""

    def __post_init__(self) -> None:
        if not self.value > 0:
            raise SubtypeShiftError(f"A temperature must be above 0, not {self.value}.")

    def __call__(self, predictions: Predictions) -> Predictions:
        if self.value == 1:
            return predictions
        return replace(predictions, logits=np.divide(predictions.logits, self.value, dtype=float))

    def apply(self, logits: ArrayLike) -> np.ndarray:
        """Turn raw logits, of shape (rows, classes), into calibrated probabilities."""
        return softmax(checked_logits(logits) / self.value, axis=-1)

    @classmethod
    def fit(cls, predictions: Predictions) -> Self:
        """Return the `Temperature` with the least weighted NLL on validation `Predictions`."""
        logits, labels, weights = predictions.logits, predictions.labels, _weights(predictions)
        if reason := _why_no_optimum(predictions, weights > 0):
            return cls(1.0, f"{reason}. {UNCHANGED}")
        start, problem = 1.0, (logits, predictions.top_logit, labels, weights)
        if (stride := len(labels) // WARM_START_ROWS) > 4:
            start, _ = _newton([values[::stride] for values in problem], start)
        inverse, converged = _newton(list(problem), start)
        for bound, side in zip(TEMPERATURE_BOUNDS, ("lower", "upper"), strict=True):
            if inverse == 1 / bound:
                reason = f"The NLL is still falling at the temperature's {side} bound, {bound:g}"
                return cls(1.0, f"{reason}. {UNCHANGED}")
        return cls(1 / inverse) if converged else cls(1.0, f"It did not converge. {UNCHANGED}")


def _why_no_optimum(predictions: Predictions, usable: np.ndarray) -> str:
    """Empty if some row gives a wrong class a higher logit than its label's."""
    own = predictions.logits[np.arange(len(predictions)), predictions.labels]
    if (own < predictions.top_logit)[usable].any():
        return ""
    if (predictions.logits == predictions.top_logit[:, None]).all():
        return "The logits of each row are all equal, so no temperature changes them"
    if predictions.correct.all():
        return "The split has no error, so a lower temperature would always fit it better"
    return "The split's only errors are ties or labels of probability 0, which no temperature mends"


def _weights(predictions: Predictions) -> np.ndarray:
    """No scaling helps a label of probability zero, so such rows get no weight."""
    own = predictions.logits[np.arange(len(predictions)), predictions.labels]
    return predictions.weights * np.isfinite(own)


def _newton(problem: list[np.ndarray], inverse: float) -> tuple[float, bool]:
    """The NLL is convex in 1 / T, so the sign of its slope brackets the optimum. A Newton step
    that leaves the bracket, or shrinks too slowly, gives way to an untried bound or bisection."""
    low, high = 1 / TEMPERATURE_BOUNDS[1], 1 / TEMPERATURE_BOUNDS[0]
    untried, last_step = {low, high}, math.inf
    for _ in range(100):
        slope, curvature = _derivatives(inverse, *problem)
        untried.discard(inverse)
        low, high = (low, inverse) if slope > 0 else (inverse, high)
        step = -slope / curvature if curvature > 0 else np.inf
        if high - low < 1e-9 * inverse:
            return inverse, True
        if abs(step) < 1e-5 * inverse:  # the error after it is of the order of its square
            return min(max(inverse + step, low), high), True
        proposal, end = inverse + step, low if slope > 0 else high
        if not low < proposal < high or abs(step) > 0.75 * last_step:
            proposal = end if end in untried else math.sqrt(low * high)
        inverse, last_step = proposal, abs(proposal - inverse)
    return inverse, False


def _derivatives(
    inverse: float, logits: np.ndarray, top: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Of the NLL by 1 / T: the softmax's mean logit minus the label's, and its variance."""
    slope = curvature = 0.0
    block, ones = max(1, BLOCK_CELLS // logits.shape[1]), np.ones(logits.shape[1])
    for start in range(0, len(logits), block):
        rows = slice(start, start + block)
        shifted = logits[rows].astype(np.float64)
        shifted -= top[rows, None]
        np.maximum(shifted, -1e100, out=shifted)  # 0 * -inf would be NaN
        terms = np.exp(inverse * shifted)
        total = terms @ ones
        first = np.multiply(terms, shifted, out=terms) @ ones / total
        second = np.multiply(terms, shifted, out=terms) @ ones / total
        slope += float(weights[rows] @ (first - shifted[np.arange(len(shifted)), labels[rows]]))
        curvature += float(weights[rows] @ (second - first**2))
    return slope, curvature


@dataclass(frozen=True, eq=False)
class VectorScaling(Saveable):
    """A positive scale and a bias for each of `classes`. It can change the predicted class."""

    scale: np.ndarray
    bias: np.ndarray
    caveat: str = ""
    classes: Sequence[str] = ()

    def __call__(self, predictions: Predictions) -> Predictions:
        return replace(predictions, logits=predictions.logits * self.scale + self.bias)

    def apply(self, logits: ArrayLike, classes: Sequence[str]) -> np.ndarray:
        """Turn raw logits into calibrated probabilities. `classes` names their columns, since an
        audit puts the classes in alphabetical order, which may not be the model's."""
        values, names = checked_logits(logits), [str(name) for name in classes]
        if sorted(names) != sorted(self.classes) or len(names) != values.shape[-1]:
            raise SubtypeShiftError(f"It needs a column for each of {', '.join(self.classes)}.")
        order = [self.classes.index(name) for name in names]
        return softmax(values * self.scale[order] + self.bias[order], axis=-1)

    @classmethod
    def fit(cls, predictions: Predictions, max_steps: int = 2000) -> Self:
        """Return the `VectorScaling` with the least weighted NLL. If a scale or a bias reaches
        the limit of its range, the result leaves the logits as they are, and `caveat` says why."""
        from scipy.optimize import minimize  # slow to import, and a large audit does not need it

        weights, temperature = _weights(predictions), Temperature.fit(predictions)
        usable, classes = weights > 0, len(predictions.classes)
        unchanged, names = (np.ones(classes), np.zeros(classes)), list(predictions.classes)
        if temperature.caveat:
            return cls(*unchanged, temperature.caveat, names)
        logits, weights = predictions.logits[usable].astype(np.float64), weights[usable]
        own = np.arange(len(logits)), predictions.labels[usable]
        finite = np.nan_to_num(logits, neginf=0)

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            log_p = log_softmax(logits * parameters[:classes] + parameters[classes:], axis=1)
            errors = np.exp(log_p)
            errors[own] -= 1
            return -weights @ log_p[own], np.hstack([weights @ (errors * finite), weights @ errors])

        bounds = np.repeat([SCALE_BOUNDS, BIAS_BOUNDS], classes, axis=0)
        start = np.repeat([1 / temperature.value, 0], classes)
        options = {"maxiter": max_steps, "ftol": 1e-13, "gtol": 1e-8}
        found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options)
        if np.isclose(found.x[:, None], bounds).any():
            return cls(*unchanged, f"A scale or a bias reached its bound. {UNCHANGED}", names)
        caveat = ""
        if np.abs(found.jac).max() > 1e-4:
            caveat = f"The fit did not converge in {found.nit} steps."
        elif _has_separable_class(logits * found.x[:classes] + found.x[classes:], own[1]):
            caveat = "A class is told apart without error, so the NLL has no finite optimum."
        return cls(found.x[:classes], found.x[classes:], caveat, names)


def _has_separable_class(logits: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the fit stopped only because its gradient faded: a class is absent, or its logit
    alone separates it, or every answer is right."""
    own = labels[:, None] == np.arange(logits.shape[1])
    lowest, highest = np.where(own, logits, np.inf).min(0), np.where(own, -np.inf, logits).max(0)
    return bool((lowest > highest).any() or (logits.argmax(axis=1) == labels).all())
