"""A table from a DataFrame, or from arrays and tensors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.columns import UNNAMED, Columns, Header, Request, by_position
from subtype_shift.tables.delimited import folded, tidy


def from_frame(frame: pd.DataFrame, request: Request) -> Columns:
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    header = Header(list(frame.columns), request)
    if frame.empty:
        raise SubtypeShiftError("There are no rows.")
    return header.columns(lambda place: frame.iloc[:, place], by_position(0), len(frame))


def from_arrays(given: Mapping[str, Any], request: Request) -> Columns:
    """An array for each column; `logits`, `probs` and `features` may be matrices."""
    arrays = dict(given)
    for key in [key for key in arrays if folded(key) in ("classes", "class_names")]:
        classes = [tidy(name) for name in as_array(arrays.pop(key)).ravel()]
        if request.classes not in (None, classes):
            raise SubtypeShiftError(f"It has its own array {key!r}, so do not give other classes.")
        request = replace(request, classes=classes)
    header, values = Header(list(arrays), request), list(arrays.values())
    used = [*header.numeric_places, *header.text.values()]
    matrices = [place for place in used if folded(header.names[place]) in UNNAMED]
    found = {place: as_array(values[place]) for place in used if place not in matrices}
    rows = next((len(array) for array in found.values() if array.ndim), None)
    found = {place: as_array(values[place], rows) for place in matrices} | found
    rows = len(np.atleast_1d(found[used[0]]))
    for place, array in found.items():
        if (array.shape[:1] if place in matrices else array.shape) != (rows,):
            name = next((k for k, p in header.text.items() if p == place), header.names[place])
            raise SubtypeShiftError(f"There are {rows:,} rows, but {name} has shape {array.shape}.")
    if not rows:
        raise SubtypeShiftError("There are no rows.")
    return header.columns(found.__getitem__, by_position(0), rows)


def as_array(values: Any, rows: int | None = None) -> np.ndarray:  # noqa: ANN401 (any framework)
    """From an array or a tensor, or a list of batches. A list of `rows` items is a list of rows."""
    if hasattr(values, "detach"):  # PyTorch's, on any device and in any precision
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
    try:
        if isinstance(values, list | tuple) and values and hasattr(values[0], "shape"):
            items = [as_array(item) for item in values] if hasattr(values[0], "detach") else values
            batches = items[0].ndim > 1 or (items[0].ndim == 1 and len(items) != rows)
            values = np.concatenate(items) if batches else items
        array = np.asarray(values)
    except ValueError:
        raise SubtypeShiftError("The rows of an array differ in length.") from None
    return np.char.decode(array) if array.dtype.kind == "S" else array
