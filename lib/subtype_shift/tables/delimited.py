"""Reading rows of cells as people save them: tables of predictions, and hierarchy files."""

import bz2
import csv
import gzip
import io
import lzma
import math
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, TextIO

import charset_normalizer

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]  # in order of preference
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MOST_WORKBOOK_BYTES = 200_000_000
END_MARK = "\uffff"  # not a character, so no text contains it
Record = tuple[int, list[str]]  # the number of a row's first line, and its cells
Reading = Callable[[], Iterator[Record]]  # each call starts from the top, and skips empty rows


@contextmanager
def naming_errors(source: object) -> Iterator[None]:
    """Turn any failure to read a user's file into an error that starts with its name."""
    try:
        yield
    except SubtypeShiftError as error:
        cause = str(error)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        cause = f"It cannot be read: {error.strerror}."
    except (*files.DECODING_ERRORS, lzma.LZMAError, SyntaxError) as error:  # XML's is a SyntaxError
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
    """One of `ENCODINGS`, judged by the first megabyte that is not plain ASCII, of the first 64."""
    with _open_bytes(path) as file:
        blocks = (file.read(2**20) for _ in range(64))
        sample = next((block for block in blocks if not block.isascii()), b"")
        while not sample[-1:].isascii() and (rest := file.read(4)):  # finish the last character
            sample += rest
    # Names and numbers are not prose, so every encoding that fits is kept, however odd it reads.
    fits = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
    return min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")


@contextmanager
def text_file(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Decompressed and decoded, without a byte-order mark."""
    encoding = (encoding or encoding_of(path)).replace("utf_8", "utf_8_sig")
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise SubtypeShiftError(
            "It is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”."
        ) from None


def readings(path: Path) -> dict[str, Reading]:
    """The ways to read a file as rows: one for each delimiter, or for each sheet of a workbook."""
    if not is_workbook(path):
        encoding = encoding_of(path)
        return {each: partial(_text_records, path, encoding, each) for each in DELIMITERS}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
            raise SubtypeShiftError(
                f"It is too large: a workbook may unpack to {MOST_WORKBOOK_BYTES // 10**6} MB. "
                "Save it as CSV."
            )
    with _workbook(path) as book:
        return {sheet.title: partial(_sheet_records, path, sheet.title) for sheet in book}


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _workbook(path: Path) -> closing[Any]:
    import openpyxl  # slow to import, and seldom needed

    return closing(openpyxl.load_workbook(path, read_only=True, data_only=True))


def _sheet_records(path: Path, title: str) -> Iterator[Record]:
    with _workbook(path) as book:
        sheet, width = book[title], 0
        sheet.reset_dimensions()  # some programs state them wrongly, which would lose rows
        for line, values in enumerate(sheet.values, 1):
            cells = ["" if value is None else str(value) for value in values]
            if any(map(str.strip, cells)):
                width = max(width, len(cells))
                yield line, cells + [""] * (width - len(cells))


def _text_records(path: Path, encoding: str, delimiter: str) -> Iterator[Record]:
    with text_file(path, encoding) as file:
        yield from records(file, delimiter)


def records(file: TextIO, delimiter: str) -> Iterator[Record]:
    """From the top, each row that is not empty."""
    file.seek(0)
    # A quote that is never closed would swallow the rest silently, and the mark with it.
    reader = csv.reader(chain(file, [END_MARK]), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [END_MARK]:
                return
            if cells and cells[-1].endswith(END_MARK):
                raise csv.Error("the file ends inside it")
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SubtypeShiftError(f"Line {line} cannot be read ({error}). Is a quote open?") from None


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
