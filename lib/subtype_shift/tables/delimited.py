"""Reading rows of cells as people save them: in tables, hierarchy files and lists."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import batched, chain, dropwhile, islice, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MOST_WORKBOOK_BYTES, LONGEST_QUOTE = 200_000_000, 2_000_000
FEWEST_LINES = 64  # in a block, since Arrow's cost for each column outweighs a few wide rows
END_MARK = "\uffff"  # not a character, so no text contains it
LINE_END = r"\r\n|\r|\n"
Record = tuple[int, list[str]]  # the number of a row's first line, and its cells


class Rows(NamedTuple):
    """Rows with equally many cells, and the number of each row's first line."""

    lines: np.ndarray
    cells: pa.Table

    def filled(self, first_column: int = 0) -> "Rows":
        """Those that have more than spaces in some cell."""
        blank = np.ones(len(self.lines), bool)
        for place in range(first_column, self.cells.num_columns):
            blank &= np.asarray(pc.binary_length(pc.utf8_trim_whitespace(self.cells[place]))) == 0
            if not blank.any():
                return self
        return self.where(~blank)

    def where(self, kept: np.ndarray) -> "Rows":
        return Rows(self.lines[kept], self.cells.filter(kept))


@contextmanager
def naming_errors(source: object) -> Iterator[None]:
    """Turn any failure to read a user's file into an error that starts with its name."""
    try:
        yield
    except SubtypeShiftError as error:
        cause = str(error)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        cause = f"It cannot be read: {error.strerror}."
    except (*files.DECODING_ERRORS, SyntaxError) as error:  # XML's is a SyntaxError
        cause = f"It is damaged or incomplete ({str(error)[:120]})."
    else:
        return
    raise SubtypeShiftError(f"{source}: {cause}") from None


def _only_member(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise SubtypeShiftError(f"It holds {len(names)} files, not one. Unpack it first.")
        return archive.open(names[0])


DECOMPRESSORS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def _open_bytes(path: Path) -> IO[bytes]:
    return DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb")


def encoding_of(path: Path) -> str:
    with _open_bytes(path) as file:
        mark = file.read(2)
    return "utf_16" if mark in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf_8_sig"


def text_blocks(path: Path, size: int, first_line: int = 1) -> Iterator[str]:
    """Whole lines, decompressed and decoded. A block that is not UTF-8 is Windows-1252."""
    encoding = encoding_of(path)
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding, "surrogateescape", newline="") as file:
            for _ in range(first_line - 1):
                file.readline()
            while text := "".join([file.read(size), *islice(file, FEWEST_LINES)]):
                try:
                    text.isascii() or text.encode()
                except UnicodeError:
                    text = text.encode(errors="surrogateescape").decode("cp1252")
                yield text
    except UnicodeError:
        raise SubtypeShiftError(
            "It is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”."
        ) from None


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def readings(path: Path) -> list[str]:
    """The ways to read a file as rows: each delimiter, or each sheet of a workbook."""
    if not is_workbook(path):
        return list(DELIMITERS)
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
            raise SubtypeShiftError(
                f"It is too large: a workbook may unpack to {MOST_WORKBOOK_BYTES // 10**6} MB. "
                "Save it as CSV."
            )
    with _workbook(path) as book:
        return [sheet.title for sheet in book]


def records(path: Path, reading: str) -> Iterator[Record]:
    """Each row that is not empty, whatever its length."""
    if is_workbook(path):
        found = _sheet_records(path, reading)
    else:
        found = chain.from_iterable(map(_in_order, row_blocks(path, reading, size=2**16)))
    return ((line, cells) for line, cells in found if any(map(str.strip, cells)))


def typed_cells(text: str) -> list[str]:
    """The cells of text with commas or line ends between them."""
    groups, _, unfinished = _split(text, ",", 1, 1)
    if unfinished:
        raise SubtypeShiftError(f"A quote is never closed in {text[:60]!r}.")
    return [cell for _, cells in _in_order(groups) for cell in cells]


def _in_order(groups: list[Rows]) -> list[Record]:
    found: list[Record] = []
    for lines, cells in groups:
        rows = zip(*cells.to_pydict().values(), strict=True)
        found += zip(lines.tolist(), map(list, rows), strict=True)
    return sorted(found)


def row_blocks(
    path: Path, reading: str, size: int, line: int = 1, width: int = 1
) -> Iterator[list[Rows]]:
    """The rows from `line` on, grouped by length within blocks of about `size` characters.
    It is quickest for those that have `width` cells."""
    if is_workbook(path):
        later = dropwhile(lambda record: record[0] < line, _sheet_records(path, reading))
        for block in batched(later, 1 + size // (20 * width)):
            lines, cells = zip(*block, strict=True)
            columns = zip_longest(*cells, fillvalue="")
            yield [Rows(np.array(lines), pa.table({str(n): c for n, c in enumerate(columns)}))]
        return
    unfinished = ""
    for text in text_blocks(path, size, line):
        groups, line, unfinished = _split(unfinished + text, reading, line, width)
        yield groups
        if len(unfinished) > LONGEST_QUOTE:
            break
    if unfinished:
        raise SubtypeShiftError(f"Line {line} starts a cell that does not end. Is a quote open?")


def _workbook(path: Path) -> closing[Any]:
    import openpyxl  # slow to import, and seldom needed

    return closing(openpyxl.load_workbook(path, read_only=True, data_only=True))


def _sheet_records(path: Path, title: str) -> Iterator[Record]:
    with _workbook(path) as book:
        sheet, width = book[title], 1
        sheet.reset_dimensions()  # some programs state them wrongly, which would lose rows
        for line, values in enumerate(sheet.values, 1):
            cells = ["" if value is None else str(value) for value in values]
            width = max(width, len(cells))
            yield line, cells + [""] * (width - len(cells))


def _split(text: str, delimiter: str, line: int, width: int) -> tuple[list[Rows], int, str]:
    """The rows of text that starts on `line`; the next line; and a last row in open quotes."""
    if (quoted := '"' in text) and " " in text and ' "' in text:  # Arrow would keep such quotes
        cell = rf'(?<![^\r\n{delimiter}]) *+("(?:[^"]++|"")*+"?)'
        text = re.sub(cell, r"\1", text)
    # Arrow accepts a quote that is never closed. This ending has too many cells, so Arrow hands
    # it back: alone, or as the rest of a row whose quote it closes.
    ending = END_MARK + '"' + delimiter * width
    text += "" if text.endswith(("\r", "\n")) else "\n"
    table, misfits = _parse([text, ending], delimiter, width)
    unfinished = misfits.pop().text.removesuffix(ending)
    count, by_width = len(table) + len(misfits), defaultdict(list)
    for row in misfits:
        by_width[row.actual_columns].append(row)
    groups = [(np.delete(np.arange(count), [row.number - 1 for row in misfits]), table)]
    for length, rows in by_width.items():
        table, _ = _parse([row.text + "\n" for row in rows], delimiter, length)
        groups.append((np.array([row.number - 1 for row in rows]), table))
    heights = np.ones(count, int)
    for places, table in groups if quoted else ():
        for column in table.columns:
            if _has_line_end(column):
                heights[places] += np.asarray(pc.count_substring_regex(column, LINE_END))
    lines = np.cumsum(np.append(line, heights))
    found = [Rows(lines[places], table) for places, table in groups]
    if any(len(rows.filled().lines) < len(rows.lines) for rows in found):
        # Arrow makes a row of a blank line. As in pandas, `,,` is one and a blank line is not.
        written = np.array([bool(each.strip(" ")) for each in re.split(LINE_END, text)])
        found = [rows.where(written[rows.lines - line]) for rows in found]
    return found, int(lines[-1]), unfinished


def _has_line_end(column: pa.ChunkedArray) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _parse(
    texts: list[str], delimiter: str, width: int
) -> tuple[pa.Table, list[pa.csv.InvalidRow]]:
    """The rows that have `width` cells, and the others."""
    misfits, data = [], pa.array(texts, pa.large_string()).buffers()[2]
    types = {str(place): pa.string() for place in range(width)}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    table = pa.csv.read_csv(
        data,
        pa.csv.ReadOptions(use_threads=False, block_size=data.size + 1, column_names=list(types)),
        pa.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(column_types=types, check_utf8=False),
    )
    return table, misfits


def tidy(cell: object) -> str:
    """Without stray spaces or the apostrophe that `inert` adds, and with accents composed."""
    text = unicodedata.normalize("NFC", str(cell)).strip(" \0\t\r\n\u00a0\u200b\ufeff")
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def folded(cell: object) -> str:
    """For comparing names whatever their case."""
    return tidy(cell).casefold()


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
