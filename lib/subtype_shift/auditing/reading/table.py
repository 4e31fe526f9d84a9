"""Reading a whole table, from whatever holds it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from subtype_shift.auditing.reading.checking import Checked, check
from subtype_shift.auditing.reading.from_files import read_file
from subtype_shift.auditing.reading.from_memory import from_arrays, from_frame
from subtype_shift.errors import SubtypeShiftError

File = str | os.PathLike[str]
Source = File | pd.DataFrame | Sequence[File] | Mapping[str, Any]


def read_table(table: Source, classes: Sequence[str] | None = None) -> Checked:
    if isinstance(table, pd.DataFrame):
        return check(from_frame(table))
    if isinstance(table, Mapping):
        return check(from_arrays({**table} if classes is None else {**table, "classes": classes}))
    if not isinstance(table, str | os.PathLike):
        raise SubtypeShiftError(
            f"A table is a DataFrame or a path, not {type(table).__name__}. Pass arrays by name: "
            "audit(logits=..., labels=..., split=...)."
        )
    try:
        return check(read_file(Path(table).expanduser()))
    except SubtypeShiftError as error:
        raise SubtypeShiftError(f"{table}: {error}") from None


def source_paths(table: Source) -> list[Path]:
    """The files that `table` names."""
    parts = table.values() if isinstance(table, Mapping) else table
    parts = [table] if isinstance(table, str | os.PathLike | pd.DataFrame) else parts
    return [Path(part).expanduser() for part in parts if isinstance(part, str | os.PathLike)]
