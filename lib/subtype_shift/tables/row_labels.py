"""The table that `subtype-shift folds` divides. It is read a block at a time, and never changed."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.columns import MOST_ROWS
from subtype_shift.tables.delimited import Rows, folded
from subtype_shift.tables.from_text import CHUNK_BYTES, read_cells

NEEDED, KEYS = {"label", "subtype"}, {"label", "subtype", "group"}
TOO_LARGE = f"It is too large: the limit is {MOST_ROWS:,} rows."


def read_labels(path: Path) -> pd.DataFrame:
    """Read the columns `label`, `subtype` and perhaps `group`, which becomes a number."""
    parts = []
    for block in _blocks(path):
        keys = {name: block[name].dictionary_encode() for name in NEEDED}
        if "group" in block.column_names:  # millions of names would take more memory than hashes
            names = ("" if name is None else folded(name) for name in block["group"].to_pylist())
            keys["group"] = pa.array([hash(name) if name else None for name in names], pa.int64())
        parts.append(pa.table(keys))
    if not parts:
        raise SubtypeShiftError("There are no rows.")
    return pa.concat_tables(parts).to_pandas()


def in_folds(path: Path, splits: list[pd.Categorical]) -> Iterator[pa.Table]:
    """Read the file again for each fold, and put `fold`, `row` and `split` before its columns."""
    for fold, split in enumerate(splits):
        start = 0
        for block in _blocks(path):
            own = pa.array(split[start : (start := start + len(block))]).cast(pa.string())
            whole = block.add_column(1, "split", own).add_column(
                0, "fold", pa.repeat(fold, len(own))
            )
            yield whole.filter(own.is_valid())


def _blocks(path: Path) -> Iterator[pa.Table]:
    """Every column, after `row`. As in pandas, an empty row such as `,,` takes up a number."""
    start, is_parquet = 0, path.suffix.lower() == ".parquet"
    for block in _parquet_blocks(path) if is_parquet else read_cells(path, NEEDED):
        named = block.rename_columns(_checked_names(block.column_names))
        named = named.replace_schema_metadata(block.schema.metadata)
        rows = np.arange(start, start := start + len(block))
        if start > MOST_ROWS:
            raise SubtypeShiftError(TOO_LARGE)
        numbered = named.add_column(0, "row", pa.array(rows))
        yield numbered if is_parquet else Rows(rows, numbered).filled(first_column=1).cells


def _parquet_blocks(path: Path) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        about, start = file.metadata, 0
        if about.num_rows > MOST_ROWS:
            raise SubtypeShiftError(TOO_LARGE)
        size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        saved = file.schema_arrow.pandas_metadata or {}
        # pandas needs its record of types, such as nullable integers. An index becomes a column.
        typed = [column for column in saved.get("columns", ()) if column["name"] is not None]
        metadata = {"pandas": json.dumps({"columns": typed, "index_columns": []})}
        # pandas saves an evenly spaced index as its ends, and any other index as a column.
        ranges = [i for i in saved.get("index_columns", ()) if isinstance(i, dict) and i["name"]]
        for batch in file.iter_batches(min(2**16, 1 + CHUNK_BYTES * about.num_rows // (size + 1))):
            block = pa.table(batch).replace_schema_metadata(metadata)
            rows = np.arange(start, start := start + len(block))
            for index in (each for each in ranges if each["name"] not in block.column_names):
                block = block.append_column(index["name"], [index["start"] + index["step"] * rows])
            yield block


def _checked_names(given: list[str]) -> list[str]:
    names = pd.Index([folded(name) if folded(name) in KEYS else name for name in given])
    if not set(names) >= NEEDED:
        raise SubtypeShiftError("It needs the columns label and subtype, and rows under them.")
    for name in filter(None, names[names.duplicated()]):
        raise SubtypeShiftError(f"There are two columns named {name!r}. Keep one.")
    for name in sorted({"fold", "row", "split"} & set(map(folded, names))):
        raise SubtypeShiftError(
            f"It already has a column {name!r}. Keep only the rows that a model may be trained "
            "on, and remove or rename that column."
        )
    return list(names)
