"""What every calibrator does, and the two of Guo et al. (2017): temperature and vector scaling."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import BLOCK_CELLS, Outputs, Predictions
from subtype_shift.tables import (
    Checked,
    CheckedRows,
    Source,
    read_chunks,
    read_folds,
    read_outputs,
    read_reference,
)
from subtype_shift.tables.delimited import folded
from subtype_shift.tables.mistakes import refuse_probabilities

UNSEEN_SHARE, FORMAT_VERSION = 0.5, 2
TEMPERATURE_BOUNDS = (0.01, 100.0)
SCALE_BOUNDS, BIAS_BOUNDS = (0.01, 100.0), (-50.0, 50.0)
WARM_START_ROWS, MOST_VECTOR_STEPS = 20_000, 2000
UNCHANGED = "The logits are left as they are (T = 1)."
OPTIONAL = {"zero_step", "threshold", "class_names"}  # version 1 has none of them
KEPT, NUMBERS = ("id", "path"), ({"f"}, {"i"}, {"u"})
REFIT = "Fit the calibrator and save it again."


@dataclass(frozen=True, eq=False)
class Calibrator:
    """What every calibrator does. Calling one on `Predictions` returns them calibrated.

    `zero_step` is that of the probabilities that it was fitted on, so that it gives a probability
    of zero the same small value in whatever batch that comes. `decide` defers the answers whose
    confidence is below `threshold`, which was chosen for a model with the classes `class_names`.
    """

    zero_step: float = field(default=0, kw_only=True, repr=False)
    threshold: float = field(default=0, kw_only=True, repr=False)
    class_names: Sequence[str] = field(default=(), kw_only=True, repr=False, hash=False)
    needs_folds: ClassVar[bool] = False
    needs_features: ClassVar[bool] = False

    @classmethod
    def fit(
        cls,
        predictions: Predictions | Source | Checked | ArrayLike,
        labels: ArrayLike | None = None,
        *,
        folds: Sequence[Outputs] | Source | Checked | None = None,
        unseen_share: float = UNSEEN_SHARE,
        corrected: bool = True,
        classes: Sequence[str] | None = None,
    ) -> Self:
        """Fit it for one model. `Temperature` and `VectorScaling` do not use the folds.

        Args:
            predictions: the model's outputs on validation rows of seen subtypes: an array of
                logits, a table or `Predictions`. An array's or a table's rows count equally.
            labels: for an array, each row's true class, as a position or a name in `classes`.
            folds: cross-validation over subtypes: a fold table, or each fold's `Outputs`.
            unseen_share: the share of inputs that you expect to be of unseen subtypes.
            corrected: whether to multiply that share by the √(m/n) correction. Turn it off if the
                model was trained on as few subtypes as a fold's.
            classes: the classes' names, in the order of the model's outputs.
        """
        check_share(unseen_share)
        if cls.needs_folds and folds is None:
            raise SubtypeShiftError(
                f"A {cls.__name__} is fitted on cross-validation over subtypes, for one model: "
                f"call {cls.__name__}.fit(that model's seen_val, folds=...)."
            )
        source: Any = _array_or_table(predictions, classes)
        if labels is not None:
            is_table = isinstance(source, Mapping | pd.DataFrame)
            source = {**(source if is_table else {"logits": source}), "label": labels}
        elif hasattr(source, "__array__") and not isinstance(source, pd.DataFrame):
            raise SubtypeShiftError(f"An array needs labels: {cls.__name__}.fit(logits, labels).")
        tables = [read_reference(source, classes, features=cls.needs_features)]
        if cls.needs_folds and folds is not None:
            tables.append(read_folds(folds, classes, features=cls.needs_features))
            tables[1].check_same_classes(tables[0].val)
        fitted = cls._fit(tables[0], tables[-1], unseen_share, corrected)
        return replace(fitted, zero_step=tables[0].val.zero_step)

    @classmethod
    def _fit(cls, reference: Checked, table: Checked, share: float, corrected: bool, /) -> Self:
        raise NotImplementedError

    def __call__(self, predictions: Predictions, /) -> Predictions:
        raise NotImplementedError

    def apply(
        self, logits: Predictions | Source | ArrayLike, classes: Sequence[str] | None = None
    ) -> np.ndarray:
        """Return calibrated probabilities, with a row for each input and a column for each class.

        Args:
            logits: an array of logits, a table of outputs, or `Predictions`. It needs no labels.
            classes: the classes' names, in the order of the model's outputs. By default an
                array's are in the order that they were fitted in.
        """
        first = logits[0] if isinstance(logits, list | tuple) and logits else None
        if getattr(logits, "ndim", 0) == 1 or isinstance(first, Real):
            raise SubtypeShiftError(
                "A vector could be one row, or a binary model's logits. Give one row as [row], and "
                "a binary model's logits z as the column z[:, None]."
            )
        if not isinstance(logits, Predictions):
            source = _array_or_table(logits, self._known(classes))
            if isinstance(source, np.ndarray) and not len(source):
                return source.astype(float)
            logits = self._predictions_of(read_outputs(source, classes, step=self.zero_step))
        return np.exp(self(logits).log_probabilities)

    def decide(self, log: Source | ArrayLike, classes: Sequence[str] | None = None) -> pd.DataFrame:
        """Return each input's `prediction`, its calibrated `confidence`, whether to `defer` it to a
        person, and the `prob_<class>` columns, after any `id` and `path`. See `apply`."""
        table = pd.concat(self.decisions(log, classes), ignore_index=True)
        return table.set_axis(log.index) if isinstance(log, pd.DataFrame) else table

    def decisions(
        self, log: Source | ArrayLike, classes: Sequence[str] | None = None
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of `decide` in blocks, for a log of any length."""
        source: Any = _array_or_table(log, self._known(classes))
        if hasattr(source, "shape") and not isinstance(source, pd.DataFrame):
            source = {"logits": source}
        classes = (self.class_names or None) if classes is None else classes
        chunks = read_chunks(source, classes, keep=KEPT, step=self.zero_step, labels=False)
        for number, rows in enumerate(chunks):
            if rows.columns.kind == "logit" and not number:
                refuse_probabilities(rows.columns.values, "The logits")
            rows = rows.in_order([rows.classes[place] for place in rows.model_order])
            if self.class_names:
                places_in(self.class_names, rows.classes)
            found, text = self(self._predictions_of(rows)), rows.columns.text
            columns = {name: np.asarray(text[name], object) for name in KEPT if name in text}
            columns["prediction"] = np.array(rows.classes, object)[found.predicted]
            columns |= {"confidence": found.confidence, "defer": found.confidence < self.threshold}
            names = [f"prob_{name}" for name in rows.classes]
            probabilities = pd.DataFrame(np.exp(found.log_probabilities), columns=names)
            yield pd.DataFrame(columns).join(probabilities)

    def _known(self, classes: Sequence[str] | None) -> Sequence[str]:
        return getattr(self, "classes", self.class_names) if classes is None else classes

    def _predictions_of(self, rows: CheckedRows) -> Predictions:
        return rows.unlabelled()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, for `load_calibrator`."""
        content = asdict(
            self, dict_factory=lambda pairs: {k: np.asarray(v).tolist() for k, v in pairs}
        )
        content = {k: v for k, v in content.items() if v or k not in OPTIONAL}
        version = FORMAT_VERSION if self.needs_folds or content.keys() & OPTIONAL else 1
        heading = {"format_version": version, "kind": type(self).__name__}
        files.write_json(Path(path), heading | content)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Like `load_calibrator`, but refuse a file of another kind."""
        with files.reading(Path(path), REFIT):
            return cls._from_json(files.read_json(Path(path), FORMAT_VERSION))

    @classmethod
    def _from_json(cls, content: dict[str, Any]) -> Self:
        if (kind := content.pop("kind")) != cls.__name__:
            raise SubtypeShiftError(f"it holds a {kind}, so read it with load_calibrator.")
        if not 0 <= content.get("threshold", 0) <= 1:
            raise SubtypeShiftError("its threshold must be a confidence, from 0 to 1.")
        return cls(**with_numbers(cls, content))


def with_numbers(kind: type, content: dict[str, Any]) -> dict[str, Any]:
    """Turn the JSON of a dataclass's numeric fields into finite floats and arrays."""
    names = [f.name for f in fields(kind) if f.type in (np.ndarray, float) and f.name in content]
    numbers = {name: np.array(content[name], np.float64)[()] for name in names}
    for name in names:
        if not np.isfinite(numbers[name]).all():
            raise ValueError(f"{name} is not finite")
    return content | numbers


def check_share(unseen_share: float) -> None:
    if not 0 <= unseen_share <= 1:
        raise SubtypeShiftError(f"The unseen share is {unseen_share}, but must be from 0 to 1.")


def _array_or_table[T](outputs: T, classes: Sequence[str] | None) -> T | np.ndarray:
    """A DataFrame of numbers, none named as a table's outputs are, is an array of logits. If its
    columns are named after the classes, those names count."""
    if not isinstance(outputs, pd.DataFrame) or {t.kind for t in outputs.dtypes} not in NUMBERS:
        return outputs
    if any(re.search(r"(?i)prob|logit(?!\d+$)", str(name)) for name in outputs):
        return outputs
    is_named = classes is not None and set(map(str, classes)) & set(outputs.columns)
    return outputs.add_prefix("logit_") if is_named else outputs.to_numpy()


def places_in(fitted: Sequence[str], given: Sequence[str]) -> list[int]:
    """Find each given class among the fitted ones. An array's numbered columns stay in order."""
    for spelling in (str, folded):
        own, theirs = list(map(spelling, fitted)), list(map(spelling, given))
        if sorted(own) == sorted(theirs):
            return [own.index(name) for name in theirs]
    if list(given) != [str(place) for place in range(len(fitted))]:
        raise SubtypeShiftError(f"It needs a column for each of {', '.join(fitted)}.")
    return list(range(len(fitted)))


@dataclass(frozen=True)
class Temperature(Calibrator):
    """Divides the logits by `value`, which `fit` chooses for the least NLL. If there is no optimum,
    `value` is 1 and `caveat` says why. Otherwise `caveat` is empty."""

    value: float
    caveat: str = ""

    def __post_init__(self) -> None:
        if not self.value > 0:
            raise SubtypeShiftError(f"A temperature must be above 0, not {self.value}.")

    def __call__(self, predictions: Predictions) -> Predictions:
        if self.value == 1:
            return predictions
        return replace(predictions, logits=np.divide(predictions.logits, self.value, dtype=float))

    @classmethod
    def _fit(cls, reference: Checked, *_: object) -> Self:
        predictions = reference.val
        logits, labels, weights = predictions.logits, predictions.labels, _weights(predictions)
        if reason := _why_no_optimum(predictions, weights > 0):
            return cls(1.0, f"{reason}. {UNCHANGED}")
        start, problem = 1.0, (logits, predictions.top_logit, labels, weights)
        if (stride := len(labels) // WARM_START_ROWS) > 4:
            start = _newton([values[::stride] for values in problem], start)[0]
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
    if (predictions.top_class == predictions.labels).all():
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
class VectorScaling(Calibrator):
    """A positive scale and a bias for each of `classes`. It can change the top class. If the fit
    reaches the limit of their range, it leaves the logits as they are, and `caveat` says why."""

    scale: np.ndarray
    bias: np.ndarray
    caveat: str = ""
    classes: Sequence[str] = ()

    def __call__(self, predictions: Predictions) -> Predictions:
        order = places_in(self.classes or predictions.classes, predictions.classes)
        logits = predictions.logits * self.scale[order] + self.bias[order]
        return replace(predictions, logits=logits)

    @classmethod
    def _fit(cls, reference: Checked, *_: object) -> Self:
        from scipy.optimize import minimize  # slow to import, and a large audit does not need it

        predictions = reference.val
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
        options = {"maxiter": MOST_VECTOR_STEPS, "ftol": 1e-13, "gtol": 1e-8}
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
