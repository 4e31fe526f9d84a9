"""Writing to the files that a user names."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import FORMULA_STARTS

TABLES = (".csv", ".tsv", ".parquet")
OTHER_ENDINGS = {*TABLES, ".npz", ".feather", ".xlsx", ".jsonl", ".gz", ".json", ".html", ".yml"}
STORED = r'\{\s*"format_version": \d+,\s*'
# Each option's extensions, and how `_start` of its earlier output begins.
OUTPUTS = {
    "--report": ((".html",), r"\s*<!DOCTYPE html>.*<footer><p>Made by subtype-shift "),
    "--calibrator": ((".json",), STORED + r'"kind": "(?!Monitor")'),
    "--latex": ((".tex",), r"% Needs \\usepackage"),
    "monitor fit --out": ((".json",), STORED + r'"kind": "Monitor"'),
    "split --out": ((".json",), STORED + r'"spec": .*"seen_subtypes"'),
    "--calibrated": (TABLES, r'"batch"(."id")?(."prob_([^"]|"")*")+(\n|$)'),
    "--to-label": (TABLES, r"(?!)"),  # it may hold a person's labels by now, so is never replaced
    "apply --out": (TABLES, r'("(id|path)".)*"prediction"."confidence"."defer"."prob_'),
    "predict --out": (TABLES, r'"path"."logit_'),
    "folds --out": (TABLES, r'"fold"."row"."split"(?!.*"(logit|prob)_)'),
    "export --out": ((*TABLES, ".npz"), r'"split"."label"..*"(logit|prob)_'),
}
OUR_PARQUET = {b"written_by": b"subtype-shift"}
FORMULA = f"^[{re.escape(''.join(FORMULA_STARTS))}]"
NEGATIVE_NUMBER = r"(?i)^-[\d.,]+(e[-+]?\d+)?$"


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Let each of the `OUTPUTS` replace only what the same option wrote."""
    sources = [Path(path).expanduser() for path in inputs if path]
    taken = [path.resolve() for path in sources]
    for option, path in outputs.items():
        if path is None:
            continue
        endings, ours = OUTPUTS[option]
        if path.resolve() in taken or (path.exists() and not path.is_file()):
            raise SubtypeShiftError(f"{option} needs a file of its own, not {path}.")
        taken.append(path.resolve())
        suffix = path.suffix.lower()
        if suffix not in endings and (".csv" in endings or suffix in OTHER_ENDINGS):
            raise SubtypeShiftError(f"{option} {path} should end in {' or '.join(endings)}.")
        for parent in filter(Path.is_file, path.parents):
            raise SubtypeShiftError(f"{parent} is a file, where a folder is needed.")
        if path.exists() and path.stat().st_size:
            # With the same header as an input, it may be one more log, taken for the output.
            start = _start(path)
            if not re.match(ours, start, re.DOTALL) or start in map(_start, sources):
                raise SubtypeShiftError(
                    f"{option} would replace {path}, which does not look like an earlier output "
                    "of that option. Name another file, or delete this one first."
                )


def _start(path: Path) -> str:
    """A table's header as we write it in CSV, or the first megabytes of any other file.

    Our CSV header is quoted and our Parquet is marked, so neither starts as a user's log does.
    """
    with suppress(*files.DECODING_ERRORS):
        if (suffix := path.suffix.lower()) == ".parquet":
            schema = pq.read_schema(path)
            marked = OUR_PARQUET.items() <= (schema.metadata or {}).items()
            names = ('"' + name.replace('"', '""') + '"' for name in schema.names)
            return ",".join(names) if marked else ""
        if suffix == ".npz":
            with np.load(path, allow_pickle=False) as arrays:
                return ",".join(f'"{name}"' for name in arrays)
        if path.is_file():  # reading would empty a pipe
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.readline(2**24) if suffix in TABLES else file.read(2**24)
    return ""


def write_blocks(
    blocks: Iterable[pd.DataFrame | pa.Table], path: Path | None, verbatim: bool = False
) -> None:
    """Write consecutive blocks of one table, in the format that the path's extension names.

    Without a path, print CSV. Text that a spreadsheet would run as a formula gains an apostrophe
    in CSV and TSV, unless it is data for a program and must stay `verbatim`.
    """
    first = next(tables := _with_one_schema(blocks))
    tables = chain([first], tables)
    suffix = path.suffix.lower() if path else ".csv"
    texts = (
        _csv(table if verbatim else _inert(table), "\t" if suffix == ".tsv" else ",", not number)
        for number, table in enumerate(tables)
    )
    if path is None:
        sys.stdout.writelines(text.decode() for text in texts)
        return
    with files.atomic(path) as scratch, scratch.open("wb") as file:
        if suffix == ".parquet":
            schema = first.schema.with_metadata((first.schema.metadata or {}) | OUR_PARQUET)
            with pq.ParquetWriter(file, schema) as writer:
                for table in tables:
                    writer.write_table(table)
        elif suffix == ".npz":
            whole = pa.concat_tables(tables)
            arrays = {name: whole[name].to_numpy() for name in whole.column_names}
            plain = {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}
            np.savez_compressed(file, allow_pickle=False, **plain)
        else:
            file.writelines(texts)


def _with_one_schema(blocks: Iterable[pd.DataFrame | pa.Table]) -> Iterator[pa.Table]:
    schema = None
    for block in blocks:
        if isinstance(block, pd.DataFrame):
            frame = block if schema is None else block.reindex(columns=schema.names)
            block = pa.Table.from_pandas(frame, schema, preserve_index=False)
        schema = block.schema
        yield pa.table(block)


def _inert(table: pa.Table) -> pa.Table:
    def safe(cells: pa.Array) -> pa.Array:
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            return cells
        text = cells.cast(pa.string())
        guarded = pc.replace_substring_regex(text, FORMULA, r"'\0", max_replacements=1)
        return pc.if_else(pc.match_substring_regex(text, NEGATIVE_NUMBER), text, guarded)

    return pa.table(list(map(safe, table.columns)), safe(pa.array(table.column_names)).to_pylist())


def _csv(table: pa.Table, separator: str, header: bool) -> bytes:
    """Arrow quotes either all text or none, so it is asked to only if some cell needs it."""
    for quoting in ("none", "needed"):
        options = pa.csv.WriteOptions(
            include_header=header, delimiter=separator, quoting_style=quoting
        )
        with suppress(pa.ArrowInvalid):
            pa.csv.write_csv(table, sink := pa.BufferOutputStream(), options)
            return bytes(sink.getvalue())
    raise SubtypeShiftError("CSV cannot hold a column of lists or bytes. Write a .parquet file.")
