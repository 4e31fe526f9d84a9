"""A table from CSV or TSV, read a block at a time."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import batched, chain, islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from subtype_shift.auditing.reading.columns import (
    PREFIXED,
    TEXT_COLUMNS,
    Columns,
    Header,
    check_size,
)
from subtype_shift.auditing.reading.numbers import parse_numbers
from subtype_shift.data.delimited import DELIMITERS, folded, records, text_file, tidy
from subtype_shift.errors import SubtypeShiftError

TITLE_ROWS, BLOCK_CELLS = 50, 200_000
Record = tuple[int, list[str]]


def read_text(path: Path) -> Columns:
    with text_file(path) as file:
        delimiter, skipped = _find_header(file)
        rows = islice(records(file, delimiter), skipped, None)
        names, first = next(rows)[1], list(islice(rows, 200))
        if not first:
            raise SubtypeShiftError("There are no rows under the header.")
        if all(len(cells) == len(names) + 1 and cells[-1].strip() for _, cells in first):
            names = ["", *names]  # R writes its index column without a name
        header = Header.read(names)
        row_bytes = np.mean([len(delimiter.join(cells)) + 1 for _, cells in first])
        row_bytes *= len("xx".encode(file.encoding)) - len("x".encode(file.encoding))
        # An estimate, so it is given room to be wrong. The count below is exact.
        check_size(int(0.8 * path.stat().st_size / row_bytes), len(header.places))
        return _read_rows(header, names, _whole(chain(first, rows), names))


def _find_header(file: TextIO) -> tuple[str, int]:
    """The delimiter and the row, among the first few, that give the most of our column names."""
    found = {}
    for delimiter in DELIMITERS:
        with suppress(SubtypeShiftError):  # under the wrong delimiter, a field can run on
            for place, (_, cells) in enumerate(islice(records(file, delimiter), TITLE_ROWS)):
                named = sum(folded(cell) in TEXT_COLUMNS for cell in cells)
                prefixed = sum(bool(PREFIXED.fullmatch(tidy(cell))) for cell in cells)
                found[delimiter, place] = named, prefixed, -place, len(cells)
    if not found:
        raise SubtypeShiftError("It is empty, or is not a table.")
    return max(found, key=found.__getitem__)


def _whole(rows: Iterator[Record], names: list[str]) -> Iterator[Record]:
    """Empty cells at the end of a line do no harm. Any other difference in length is a fault."""
    width = max(place for place, name in enumerate(names) if name.strip()) + 1
    for line, cells in rows:
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            raise SubtypeShiftError(
                f"Line {line} has {len(cells)} fields, but the header has {width}. A name or a "
                "number that contains the separator must be in quotes."
            )
        yield line, cells


def _read_rows(header: Header, names: list[str], rows: Iterator[Record]) -> Columns:
    numeric, blocks, lines = itemgetter(*header.places), [], list[int]()
    text: dict[str, list[str]] = {name: [] for name in header.text}
    for block in batched(rows, max(1, BLOCK_CELLS // len(names))):
        here = [line for line, _ in block]
        check_size(len(lines) + len(here), len(header.places))
        cells = [numeric(cells) for _, cells in block]
        blocks.append(parse_numbers(cells, numeric(names), _by_line(here)))
        lines += here
        for name, place in header.text.items():
            text[name] += [sys.intern(cells[place]) for _, cells in block]
    columns = {name: np.array(values, object) for name, values in text.items()}
    return header.columns(np.concatenate(blocks), columns, _by_line(lines))


def _by_line(lines: list[int]) -> Callable[[int], str]:
    return lambda row: f"Line {lines[row]}"
