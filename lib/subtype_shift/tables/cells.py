"""From one column's cells to numbers or names, as people and spreadsheets write them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import tidy

MANY_NAMES = 5000
Cells = Any  # an array, a Series or a sequence
Where = Callable[[int], str]  # names a row for a message, such as "Line 9"


def as_numbers(cells: Cells, name: str, where: Where) -> np.ndarray:
    """Floats, from numbers or from text with decimal points or decimal commas."""
    if isinstance(cells, pd.Series) and pd.api.types.is_numeric_dtype(cells):
        cells = cells.to_numpy(na_value=np.nan) if cells.hasnans else cells.to_numpy()
    narrow = str(getattr(cells, "dtype", "")) in ("float32", "float16")
    with suppress(ValueError, TypeError):
        return np.asarray(cells, np.float32 if narrow else np.float64)
    numbers = np.empty(len(cells))
    for row, cell in enumerate(cells):
        text = str(cell).replace(",", ".").replace("−", "-").strip()
        try:
            numbers[row] = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            fault = f"has {str(cell)[:40]!r}, which is not a number," if text else "is empty"
            raise SubtypeShiftError(f"{where(row)} {fault} in the column {name!r}.") from None
    return numbers


def holds_lists(cells: Cells) -> bool:
    first = next(iter(cells), "")
    return first.lstrip().startswith("[") if isinstance(first, str) else np.ndim(first) > 0


def as_matrix(cells: Cells, name: str, where: Where) -> np.ndarray:
    """A row of floats for each cell: a number, a list, or text such as `[0.2, 0.8]`."""
    if not holds_lists(cells):
        return as_numbers(cells, name, where)[:, None]
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiub":
        if cells.ndim != 2:
            raise SubtypeShiftError(
                f"{name} must have a row for each example, but its shape is {cells.shape}."
            )
        return as_numbers(cells, name, where)
    rows = [
        cell.strip("[] ").replace(",", " ").split() if isinstance(cell, str) else np.ravel(cell)
        for cell in cells
    ]
    width = len(rows[0])
    for row, values in enumerate(rows):
        if len(values) != width:
            raise SubtypeShiftError(
                f"The lists in {name!r} differ in length. {where(row)} has {len(values)} values, "
                f"and the first has {width}."
            )
    numbers = as_numbers(np.concatenate(rows), name, lambda place: where(place // width))
    return numbers.reshape(len(rows), width)


def as_names(cells: Cells, name: str) -> pd.Categorical:
    """Tidy text. A missing value stays missing, and an empty cell is the empty name."""
    if holds_lists(cells) and not isinstance(next(iter(cells)), str):
        raise SubtypeShiftError(f"{name} must have one value for each example, not a list.")
    codes, values = pd.factorize(np.array(cells, object) if isinstance(cells, tuple) else cells)
    if len(values) > MANY_NAMES and (times := _as_times(values)) is not None:
        return pd.Categorical.from_codes(codes, times)
    texts = [
        tidy(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()
    ]
    merged, names = pd.factorize(np.array(texts, object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(names, dtype=object))


def _as_times(values: Cells) -> pd.Index | None:
    """A log's timestamps need no tidying, which would take longer than the rest of the reading."""
    if not isinstance(values, pd.DatetimeIndex) and pd.api.types.infer_dtype(values) != "string":
        return None
    text = pc.cast(pa.array(values), pa.string())
    if not pc.all(pc.match_substring_regex(text, r"^\d{4}-[\d:.+TZ -]*[\dZ]$")).as_py():
        return None
    return pd.Index(text.to_numpy(zero_copy_only=False), dtype=object)


def is_blank(names: pd.Categorical) -> np.ndarray:
    return np.append(names.categories == "", True)[names.codes]


def some(names: Sequence[str], most: int = 8) -> str:
    """The first few names, for a message."""
    return ", ".join([*names[:most], "…"] if len(names) > most else names)
