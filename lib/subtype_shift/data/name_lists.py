"""Lists of subtypes or images, as users type them."""

import re
from pathlib import Path

from subtype_shift.data.delimited import folded, records, text_file, tidy
from subtype_shift.errors import SubtypeShiftError

LARGEST_FILE = 100_000_000  # bytes


def name_key(name: object) -> str:
    """Return the form in which names are compared: lower case, with underscores for spaces."""
    return "_".join(folded(name).split())


def read_names(path: Path) -> list[str]:
    """Read a name from each line. Skip `# comments`, and the note that may follow a tab."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise SubtypeShiftError(f"A list of names may have {LARGEST_FILE:,} bytes at most.")
        with text_file(path) as file:
            cells = [next(filter(str.strip, row)) for _, row in records(file, "\t")]
    except OSError as error:
        raise SubtypeShiftError(f"Cannot read {path}: {error.strerror}.") from None
    except SubtypeShiftError as error:
        raise SubtypeShiftError(f"{path}: {error}") from None
    names = (tidy(tidy(cell).strip(",;")) for cell in cells)  # spreadsheets add empty columns
    return [name for name in names if name and not re.match(r"#+(\s|$)", name)]
