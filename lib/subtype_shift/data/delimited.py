"""Reading delimited text as people save it: tables of predictions, and hierarchy files."""

import csv
import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from subtype_shift.errors import SubtypeShiftError

DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    """UTF-8, or whichever Unicode encoding its byte-order mark names."""
    try:
        with path.open("rb") as start:
            encoding = json.detect_encoding(start.read(4))
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise SubtypeShiftError(
            "It is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”."
        ) from None


def records(file: TextIO, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """From the top, each row that is not empty, with the number of the line that it starts on."""
    file.seek(0)
    reader, line = csv.reader(file, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SubtypeShiftError(f"Line {line} cannot be read ({error}). Is a quote open?") from None


def tidy(cell: object) -> str:
    """Without stray spaces, `inert`'s apostrophe, or a difference in how accents are stored."""
    text = unicodedata.normalize("NFC", str(cell)).strip(" \t\r\n\u00a0\u200b\ufeff")
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def folded(cell: object) -> str:
    """For comparing names whatever their case."""
    return tidy(cell).casefold()


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
