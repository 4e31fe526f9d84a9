"""Lists of classes, subtypes or images, as users type them."""

import os
import re
from pathlib import Path

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import (
    folded,
    naming_errors,
    records,
    text_blocks,
    tidy,
    typed_cells,
)

MOST_CHARACTERS = 100_000_000


def name_key(name: object) -> str:
    """Return the form in which names are compared: lower case, with underscores for spaces."""
    return "_".join(folded(name).split())


def typed_names(given: str | Path) -> list[str]:
    """Read names with commas between them, or the file that `given` names."""
    text = os.path.expanduser(given)  # noqa: PTH111 (Path's methods raise on a long list of names)
    named_as_file = isinstance(given, Path) or text.lower().endswith((".txt", ".csv", ".tsv"))
    if named_as_file or os.path.isfile(text):  # noqa: PTH113
        return read_names(Path(text))
    unbracketed = re.sub(r"^\[(.*)\]$", r"\1", str(given).strip(), flags=re.DOTALL)
    return list(map(tidy, typed_cells(unbracketed)))


def read_names(path: Path) -> list[str]:
    """Read a name from each line. Skip `# comments`, and the note that may follow a tab."""
    with naming_errors(path):
        if len(next(text_blocks(path, MOST_CHARACTERS), "")) > MOST_CHARACTERS:
            raise SubtypeShiftError(f"A list may have {MOST_CHARACTERS:,} characters at most.")
        cells = [next(filter(str.strip, row)) for _, row in records(path, "\t")]
    names = (tidy(tidy(cell).strip(",;")) for cell in cells)  # spreadsheets add empty columns
    return [name for name in names if name and not re.match(r"#+(\s|$)", name)]
