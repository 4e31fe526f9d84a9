"""A table from CSV, TSV, a workbook or JSON Lines, a chunk of rows at a time."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.cells import Cells, Where
from subtype_shift.tables.columns import PREFIXED, UNNAMED, Columns, Header, Request
from subtype_shift.tables.delimited import (
    LINE_END,
    Record,
    Rows,
    encoding_of,
    folded,
    is_workbook,
    readings,
    records,
    row_blocks,
    text_blocks,
    tidy,
)

TITLE_ROWS, SAMPLE_CELLS, CHUNK_BYTES = 50, 20_000, 2**22
EMPTY = pa.array([], pa.string())


def read_delimited(path: Path, request: Request) -> Iterator[Columns]:
    reading, names, line, first = _find_header(path, request.text)
    header, estimate = Header(names, request), 0
    numbers = set(header.numeric_places)
    loose = any(re.search("[, ]", cell) for p, cell in enumerate(first[0][1]) if p in numbers)
    if not is_workbook(path):
        sample = "".join(reading.join(cells) + "\n" for _, cells in first).encode(encoding_of(path))
        # The estimate is given room to be wrong, since it can refuse the file.
        estimate = int(0.8 * path.stat().st_size * len(first) / len(sample))
    for block in row_blocks(path, reading, CHUNK_BYTES, line, len(first[0][1])):
        if rows := _aligned(block, len(names)):
            cells = partial(_cells, rows.cells, numbers, loose)
            yield header.columns(cells, _by_line(rows.lines), estimate, typed=False)


def read_cells(path: Path, wanted: Collection[str]) -> Iterator[pa.Table]:
    """Blocks of every column as unchanged text, with empty rows such as `,,` in their places."""
    reading, names, line, first = _find_header(path, wanted)
    for block in row_blocks(path, reading, CHUNK_BYTES, line, len(first[0][1])):
        lines = np.sort(np.concatenate([rows.lines for rows in block]))
        rows = _aligned(block, len(names)) or Rows(lines[:0], pa.table([EMPTY] * len(names), names))
        places = pa.array(rows.lines.searchsorted(lines), mask=~np.isin(lines, rows.lines))
        yield pa.table([column.take(places).fill_null("") for column in rows.cells], names)


def _find_header(path: Path, wanted: Collection[str]) -> tuple[str, list[str], int, list[Record]]:
    """The delimiter or sheet that shows most of our column names; the header; the line after it;
    and the first rows."""
    found, fault = {}, SubtypeShiftError("It is empty, or is not a table.")
    for reading in readings(path):
        try:
            for place, (_, cells) in enumerate(islice(records(path, reading), TITLE_ROWS)):
                words = [cell for cell in cells if cell.strip("0123456789.,-e")]
                named = sum(folded(cell) in wanted for cell in words)
                numeric = sum(
                    bool(PREFIXED.fullmatch(tidy(c))) or folded(c) in UNNAMED for c in words
                )
                found[reading, place] = bool(numeric) + named, numeric, -place, len(cells)
        except SubtypeShiftError as error:  # under the wrong delimiter, a field can run on
            fault = error
    if not found:
        raise fault
    reading, place = best = max(found, key=found.__getitem__)
    for (other, _), score in found.items():
        if is_workbook(path) and other != reading and score[1] and score[:2] == found[best][:2]:
            raise SubtypeShiftError(
                f"The sheets {reading!r} and {other!r} both hold a table. Save each as a file."
            )
    line, names = next(rows := islice(records(path, reading), place, None))
    first = list(islice(rows, 1 + min(200, SAMPLE_CELLS // len(names))))
    if not first:
        raise SubtypeShiftError("There are no rows under the header.")
    if all(len(cells) == len(names) + 1 and cells[-1].strip() for _, cells in first):
        names = ["", *names]  # R writes its index column without a name
    line += 1 if is_workbook(path) else len(re.split(LINE_END, reading.join(names)))
    while not names[-1].strip():
        names.pop()
    return reading, names, line, first


def _aligned(block: list[Rows], width: int) -> Rows | None:
    """The rows that are not empty, in order. Only empty cells may follow the header's `width`."""
    groups = [rows for rows in map(Rows.filled, block) if len(rows.lines)]
    wrong = [rows if rows.cells.num_columns < width else rows.filled(width) for rows in groups]
    if faults := [(rows.lines[0], rows.cells.num_columns) for rows in wrong if len(rows.lines)]:
        line, length = min(faults)
        raise SubtypeShiftError(
            f"Line {line} has {length} fields, but the header has {width}. A name or a "
            "number that contains the separator must be in quotes."
        )
    if not groups:
        return None
    lines = np.concatenate([rows.lines for rows in groups])
    table = pa.concat_tables(rows.cells.select(range(width)) for rows in groups)
    return Rows(np.sort(lines), table.take(lines.argsort()) if len(groups) > 1 else table)


def _cells(table: pa.Table, numbers: Collection[int], loose: bool, place: int) -> Cells:
    """`loose` numbers have decimal commas or spaces around them. Those that Arrow cannot convert
    stay text, for `as_numbers` to read or to refuse."""
    column = table[place]
    if place in numbers:
        plain = (
            pc.replace_substring(pc.ascii_trim_whitespace(column), ",", ".") if loose else column
        )
        with suppress(pa.ArrowInvalid):
            return plain.cast(pa.float64()).to_numpy()
    return column.to_pandas()


def _by_line(lines: np.ndarray) -> Where:
    return lambda row: f"Line {lines[row]}"


def read_json_lines(path: Path, request: Request) -> Iterator[Columns]:
    start = 1
    for text in text_blocks(path, CHUNK_BYTES):
        texts = (data := text.encode()).splitlines()
        lines = start + np.flatnonzero([bool(each.strip()) for each in texts])
        if len(lines):
            table = _json_table(data, texts[lines[0] - start])
            if table is not None and len(table) == len(lines):
                names = table.column_names
                cells: Callable[[int], Cells] = partial(arrow_cells, table, names)
            else:
                rows = [_json_row(texts[n - start], n) for n in lines.tolist()]
                frame = pd.DataFrame(rows, dtype=object)
                names, cells = list(frame), [frame[name] for name in frame].__getitem__
            yield Header(names, request).columns(cells, _by_line(lines), 0)
        start += len(texts)


def _json_table(text: bytes, first_line: bytes) -> pa.Table | None:
    """Arrow is several times quicker than `json`, but needs one type for each key, and turns text
    that looks like a day into a time unless it is told that the key holds text."""
    with suppress(ValueError, AttributeError):
        keys = [key for key, value in json.loads(first_line).items() if isinstance(value, str)]
        data = pa.scalar(text, pa.large_binary()).as_buffer()
        table = pa.json.read_json(
            data,
            pa.json.ReadOptions(use_threads=False, block_size=data.size + 1),
            pa.json.ParseOptions(pa.schema(dict.fromkeys(keys, pa.string()))),
        )
        if not any(map(pa.types.is_timestamp, table.schema.types)):
            return table
    return None


def _json_row(text: bytes, line: int) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(row := json.loads(text), dict):
            return row
    raise SubtypeShiftError(
        "It is not JSON Lines, which has one object on each line. "
        f"Line {line} is {text.decode()[:40]!r}."
    )


def arrow_cells(batch: pa.RecordBatch | pa.Table, names: list[str], place: int) -> Cells:
    """The column `names[place]`. Lists of equal length become a matrix."""
    column = batch[names[place]]
    if pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False)
    lists = getattr(column.type, "value_field", None) and not column.null_count
    if lists and len(pc.list_value_length(column).unique()) == 1:
        return pc.list_flatten(column).to_numpy(zero_copy_only=False).reshape(len(column), -1)
    return column.to_pandas(integer_object_nulls=True)
