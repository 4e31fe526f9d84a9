"""A table from a DataFrame, or from arrays and tensors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subtype_shift.auditing.reading.columns import Columns, Header, Kind, by_position, check_size
from subtype_shift.auditing.reading.numbers import parse_numbers
from subtype_shift.data.delimited import folded, tidy
from subtype_shift.errors import SubtypeShiftError

# Other spellings of the arrays' names, for NPZ files.
SYNONYMS = {
    "labels": "label", "splits": "split", "subtypes": "subtype", "class_names": "classes",
    "logit": "logits", "prob": "probs", "probabilities": "probs",
}  # fmt: skip


def from_frame(frame: pd.DataFrame) -> Columns:
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    header = Header.read(list(frame.columns))
    check_size(len(frame), len(header.places))
    kept = np.flatnonzero(
        frame.iloc[:, [*header.text.values(), *header.places]].notna().any(axis=1)
    )

    def where(row: int) -> str:
        return by_position(int(kept[row]))

    narrow = {str(dtype) for dtype in frame.dtypes.take(header.places)} <= {"float32", "float16"}
    numbers = np.empty((len(header.places), len(kept)), np.float32 if narrow else np.float64)
    for target, place in zip(numbers, header.places, strict=True):
        column = frame.iloc[kept, place]
        if pd.api.types.is_numeric_dtype(column):
            target[:] = column.to_numpy(numbers.dtype, na_value=np.nan)
        else:
            target[:] = parse_numbers([[cell] for cell in column], [column.name], where)[:, 0]
    text = {name: frame.iloc[kept, place].array for name, place in header.text.items()}
    return header.columns(numbers.T, text, where)


def from_arrays(given: Mapping[str, Any]) -> Columns:
    """One array for each column; or `logits` or `probs`, with a column for each of `classes`."""
    arrays = {SYNONYMS.get(folded(k), folded(k)): as_array(v) for k, v in given.items()}
    matrices = [name for name in ("logits", "probs") if name in arrays]
    if len(matrices) == 2:
        raise SubtypeShiftError("There are both logits and probs. Keep one; logits allow more.")
    features, classes = arrays.pop("features", None), arrays.pop("classes", None)
    if not matrices:
        named = {
            name: as_array(v)
            for name, v in given.items()
            if folded(name) not in ("features", "classes")
        }
        named = {SYNONYMS.get(folded(name), name): values for name, values in named.items()}
        Header.read(list(named))
        _check_shapes(named, len(np.atleast_1d(arrays["label"])))
        columns = from_frame(pd.DataFrame(named))
        return (
            columns
            if features is None
            else replace(columns, features=_features(features, len(columns.values)))
        )

    kind: Kind = "logit" if matrices == ["logits"] else "prob"
    values = _matrix(matrices[0], arrays.pop(matrices[0]))
    names = [
        tidy(name) for name in (range(values.shape[1]) if classes is None else np.ravel(classes))
    ]
    if len(names) != values.shape[1]:
        raise SubtypeShiftError(
            f"{matrices[0]} has {values.shape[1]} columns, but there are {len(names)} classes."
        )
    header = Header.read([*arrays, *(f"{kind}_{name}" for name in names)])
    scores = {name: list(arrays.values())[place] for name, place in header.numeric["score"].items()}
    text = {name: arrays[name] for name in header.text}
    _check_shapes(text | scores, len(values))
    scores = {
        name: _features(score[:, None], len(values), f"score_{name}")[:, 0]
        for name, score in scores.items()
    }
    if classes is not None and text["label"].dtype.kind in "iuf":
        text["label"] = _named(text["label"], names, np.ravel(classes))
    checked = None if features is None else _features(features, len(values))
    return Columns(kind, names, values, text, by_position, checked, scores, header.ignored)


def as_array(values: Any) -> np.ndarray:  # noqa: ANN401 (any framework's tensor)
    if hasattr(values, "detach"):  # PyTorch's, on any device and in any precision
        values = values.detach().cpu()
        values = (
            values.float() if values.is_floating_point() and values.element_size() < 4 else values
        )
    try:
        array = np.asarray(values)
    except ValueError:
        raise SubtypeShiftError("The rows of an array differ in length.") from None
    return np.char.decode(array) if array.dtype.kind == "S" else array


def _named(labels: np.ndarray, names: list[str], classes: np.ndarray) -> np.ndarray:
    """Numbers index `classes`, unless the classes are numbers and every label is one of them."""
    numbers = pd.to_numeric(pd.Series(classes), errors="coerce").to_numpy(float)
    as_names, as_positions = (np.isin(labels, known) for known in (numbers, range(len(names))))
    if as_names.all() and as_positions.all() and (numbers[labels.astype(int)] != labels).any():
        raise SubtypeShiftError(
            "The labels could be class names or positions in classes. Give them as text to mean "
            "names, or leave classes out to mean positions."
        )
    if as_names.sum() >= as_positions.sum():
        return labels
    if not as_positions.all():
        row = int(as_positions.argmin())
        raise SubtypeShiftError(
            f"{by_position(row)} has the label {labels[row]}, but there are {len(names)} classes."
        )
    return np.array(names, object)[labels.astype(int)]


def _matrix(name: str, values: np.ndarray) -> np.ndarray:
    if values.ndim != 2 or values.dtype.kind not in "fiub":
        raise SubtypeShiftError(
            f"{name} must be numbers with a row for each example, but it is {values.dtype} of "
            f"shape {values.shape}."
        )
    check_size(*values.shape)
    return values if values.dtype in (np.float32, np.float64) else values.astype(np.float32)


def _features(values: np.ndarray, rows: int, name: str = "features") -> np.ndarray:
    _check_shapes({name: np.empty(len(values := _matrix(name, values)), bool)}, rows)
    if not (finite := np.isfinite(values).all(axis=1)).all():
        raise SubtypeShiftError(f"{by_position(int(finite.argmin()))} of {name} is not finite.")
    return values


def _check_shapes(arrays: Mapping[str, np.ndarray], rows: int) -> None:
    for name, values in arrays.items():
        if values.shape != (rows,):
            raise SubtypeShiftError(
                f"There are {rows:,} rows, but {name} has shape {values.shape}."
            )
