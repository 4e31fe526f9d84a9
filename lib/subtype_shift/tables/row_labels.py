"""The table that `subtype-shift folds` divides: each row's label and subtype."""

from itertools import islice
from pathlib import Path

import pandas as pd

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.columns import MOST_ROWS
from subtype_shift.tables.delimited import folded, naming_errors, readings, tidy
from subtype_shift.tables.from_text import TITLE_ROWS, whole_rows

NEEDED = {"label", "subtype"}


def read_labels(path: Path) -> pd.DataFrame:
    """Read a table with the columns `label`, `subtype` and perhaps `group`, among any others."""
    with naming_errors(path):
        table = pd.read_parquet(path) if path.suffix.lower() == ".parquet" else _read_text(path)
        table.columns = [folded(n) if folded(n) in {*NEEDED, "group"} else n for n in table]
        if not set(table) >= NEEDED or table.empty:
            raise SubtypeShiftError("It needs the columns label and subtype, and rows under them.")
        for name in table.columns[table.columns.duplicated()][:1]:
            raise SubtypeShiftError(f"There are two columns named {name!r}. Keep one.")
        for name in sorted({"fold", "row", "split"} & set(map(folded, table))):
            raise SubtypeShiftError(
                f"It already has a column {name!r}. Keep only the rows that a model may be trained "
                "on, and remove or rename that column."
            )
        if len(table) > MOST_ROWS:
            raise SubtypeShiftError(f"It is too large: the limit is {MOST_ROWS:,} rows.")
        return table.reset_index(drop=True)


def _read_text(path: Path) -> pd.DataFrame:
    for read in readings(path).values():
        rows = read()
        for _, names in islice(rows, TITLE_ROWS):
            if set(map(folded, names)) >= NEEDED:
                named = {place: tidy(name) for place, name in enumerate(names) if tidy(name)}
                body = islice(whole_rows(rows, names), MOST_ROWS + 1)
                cells = [[tidy(row[place]) for place in named] for _, row in body]
                return pd.DataFrame(cells, columns=list(named.values()))
    return pd.DataFrame()
