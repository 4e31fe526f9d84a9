"""Checking rows of model outputs, whether they are a whole table or a chunk of one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.tables import mistakes
from subtype_shift.tables.columns import Columns, Kind
from subtype_shift.tables.delimited import folded
from subtype_shift.tables.labels import class_numbers, given_answers, with_both_classes
from subtype_shift.tables.probabilities import as_logits, rounding_unit, with_zeros_filled


@dataclass(frozen=True, eq=False)
class CheckedRows:
    """`logits` has a column for each of `classes`, in the table's order. `labels` are column
    numbers, or -1 for a row without one. `kind` is "prob" if the logits have lost their offset."""

    kind: Kind
    classes: list[str]
    logits: np.ndarray
    labels: np.ndarray
    answers: np.ndarray | None  # column numbers, if the table has a column of predictions
    columns: Columns  # for the text columns, the features, the scores and `where`
    one_column: bool  # the table has only the first class's column, as a binary model may give
    step: float  # by which zero probabilities were filled; 0 if they were not

    @property
    def rounding(self) -> float:
        """The unit to which the probabilities are rounded, or 0."""
        values = self.columns.values
        return rounding_unit(mistakes.sample_of(values)) if self.columns.kind == "prob" else 0

    @property
    def scores(self) -> dict[str, np.ndarray]:
        """The table's own novelty scores, under names that leave ours free."""
        given = self.columns.scores.items()
        return {f"given {k}" if k in ("msp", "energy") else k: v for k, v in given}

    @property
    def model_order(self) -> list[int]:
        """The columns as the model has them. A binary model's positive class goes second."""
        if given := self.columns.given_classes:
            return [self.columns.classes.index(name) for name in given]
        first = self.classes[0].lower()
        positive = first in ("1", "true") or (self.one_column and first not in ("0", "false"))
        return [1, 0] if positive and len(self.classes) == 2 else list(range(len(self.classes)))

    def in_order(self, classes: Sequence[str]) -> Self:
        """Rearrange the logits, labels and answers to follow `classes`."""
        if self.classes == list(classes):
            return self
        place = {form(name): n for form in (folded, str) for n, name in enumerate(self.classes)}
        order = [place[name if name in self.classes else folded(name)] for name in classes]
        numbers = np.append(np.argsort(order), -1)
        return replace(
            self,
            classes=list(classes),
            logits=self.logits[:, order],
            labels=numbers[self.labels],
            answers=None if self.answers is None else numbers[self.answers],
        )

    def unlabelled(self) -> Predictions:
        """The rows as `Predictions` whose labels and subtypes are all 0, for a calibrator."""
        zeros = np.zeros(len(self.logits), np.intp)
        parts = self.logits, zeros, zeros, self.classes, self.scores
        return Predictions(*parts, answers=self.answers, zero_step=self.step)


def check_rows(
    columns: Columns, representative: bool = True, step: float | None = None
) -> CheckedRows:
    """Mistakes that show only as a pattern over many rows are looked for if `representative`.
    Zero probabilities are filled by `step`, which by default is that of these rows."""
    _check_finite(columns)
    if representative:
        mistakes.refuse_mistaken_columns(columns)
    if one_column := len(columns.classes) == 1:
        columns = with_both_classes(columns)
    labels, classes = class_numbers(columns)
    if representative:
        with np.errstate(invalid="ignore"):  # a logit may be -inf
            mistakes.refuse_derived_columns(columns, labels)
    answers, columns = given_answers(columns)
    if columns.kind == "prob":
        logits, own_step = as_logits(columns.values, columns.classes, columns.where)
    else:
        logits, own_step = columns.values, 0
    kind = "prob" if columns.kind == "prob" else kind_of(logits)
    logits = with_zeros_filled(logits, step := own_step if step is None else step)
    return CheckedRows(kind, classes, logits, labels, answers, columns, one_column, step)


def kind_of(logits: np.ndarray) -> Kind:
    """Logits that are log-probabilities tell no more than probabilities do."""
    return "prob" if abs(logsumexp(mistakes.sample_of(logits), axis=1)).max() < 1e-3 else "logit"


def _check_finite(columns: Columns) -> None:
    """A logit may be -inf, which is a probability of zero, so long as its row has a finite one."""
    values, where = columns.values, columns.where
    if not values.size:
        raise SubtypeShiftError("There are no rows.")
    if (bad := ~(values <= 1e30)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        fault = "NaN" if np.isnan(values[row, column]) else f"{values[row, column]:g}"
        name = f"{columns.kind}_{columns.classes[column]}".removesuffix("_")
        raise SubtypeShiftError(f"{where(int(row))} has {fault} in the column {name!r}.")
    if (hopeless := (values == -np.inf).all(axis=1)).any():
        raise SubtypeShiftError(f"{where(int(hopeless.argmax()))} has no finite {columns.kind}.")
    others = {f"score_{name}": score for name, score in columns.scores.items()}
    if columns.feature_names == [""]:
        others["features"] = np.asarray(columns.features)
    elif columns.features is not None:
        names = (f"feature_{name}" for name in columns.feature_names)
        others |= dict(zip(names, columns.features.T, strict=True))
    for name, numbers in others.items():
        if not (finite := np.isfinite(numbers)).all():
            first = where(int(np.argwhere(~finite)[0, 0]))
            raise SubtypeShiftError(f"{first} has no finite number in the column {name!r}.")
