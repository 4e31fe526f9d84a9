"""Checking rows of model outputs, whether they are a whole table or a chunk of one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables import mistakes
from subtype_shift.tables.columns import Columns, Kind
from subtype_shift.tables.labels import class_numbers, with_both_classes
from subtype_shift.tables.probabilities import as_logits


@dataclass(frozen=True, eq=False)
class CheckedRows:
    """`logits` has a column for each of `classes`, in the table's order. `labels` are column
    numbers, or -1 for a row without one. `kind` is "prob" if the logits have lost their offset."""

    kind: Kind
    classes: list[str]
    logits: np.ndarray
    labels: np.ndarray
    columns: Columns  # for the text columns, the features, the scores and `where`
    one_column: bool  # the table has only the first class's column, as a binary model may give


def check_rows(columns: Columns, representative: bool = True) -> CheckedRows:
    """Mistakes that show only as a pattern over many rows are looked for if `representative`."""
    _check_finite(columns)
    if representative:
        mistakes.refuse_mistaken_columns(columns)
    if one_column := len(columns.classes) == 1:
        columns = with_both_classes(columns)
    labels, classes = class_numbers(columns)
    if representative:
        with np.errstate(invalid="ignore"):  # a logit may be -inf
            mistakes.refuse_derived_columns(columns, labels)
    if columns.kind == "prob":
        logits = as_logits(columns.values, columns.classes, columns.where)
        return CheckedRows("prob", classes, logits, labels, columns, one_column)
    log_softmax = abs(logsumexp(mistakes.sample_of(columns.values), axis=1)).max() < 1e-3
    kind: Kind = "prob" if log_softmax else "logit"
    return CheckedRows(kind, classes, columns.values, labels, columns, one_column)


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
