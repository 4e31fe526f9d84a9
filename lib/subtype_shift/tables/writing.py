"""Writing tables to the files that a user names."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import inert

SEPARATORS = {".csv": ",", ".tsv": "\t"}
NEGATIVE_NUMBER = re.compile(r"-[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Refuse an output that is a folder, an input or another output. The keys are the options."""
    taken = [path.expanduser().resolve() for path in inputs]
    for option, path in outputs.items():
        if path and (path.is_dir() or path.resolve() in taken):
            raise SubtypeShiftError(f"{option} needs a file of its own, not {path}.")
        taken += [path.resolve()] if path else []


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Keep every heading and text cell from being run as a formula."""

    def safe(cell: object) -> str:
        return str(cell) if NEGATIVE_NUMBER.fullmatch(str(cell)) else inert(str(cell))

    text = [name for name in table.columns if not pd.api.types.is_numeric_dtype(table[name])]
    cells = {name: table[name].map(safe, na_action="ignore").astype("string") for name in text}
    return table.assign(**cells).rename(columns=safe)


def write_blocks(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    """Write consecutive blocks of one table, in the format that the path's extension names."""
    if (suffix := path.suffix.lower()) not in (*SEPARATORS, ".parquet"):
        raise SubtypeShiftError(f"{path} should end in .csv, .tsv or .parquet.")
    frames = iter(blocks) if suffix == ".parquet" else map(spreadsheet_safe, blocks)
    first = next(frames)
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    with files.atomic(path) as scratch:
        if suffix == ".parquet":
            writer = pq.ParquetWriter(scratch, schema)
        else:
            options = pa.csv.WriteOptions(delimiter=SEPARATORS[suffix])
            writer = pa.csv.CSVWriter(scratch, schema, write_options=options)
        with writer:
            for frame in chain([first], frames):
                writer.write_table(
                    pa.Table.from_pandas(frame.reindex(columns=schema.names), schema)
                )
