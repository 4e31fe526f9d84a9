"""The tables of cross-validation over subtypes: a user's labels, and the folds' outputs."""

from itertools import islice
from pathlib import Path

import pandas as pd

from subtype_shift.auditing.reading import Checked
from subtype_shift.auditing.reading.columns import MOST_ROWS
from subtype_shift.auditing.reading.from_text import TITLE_ROWS, whole_rows
from subtype_shift.data.delimited import folded, naming_errors, readings, tidy
from subtype_shift.data.manifest import SPLITS
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.report.text import listed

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


def check_same_classes(fold: Predictions, reference: Predictions) -> None:
    if odd := {*map(folded, fold.classes)} ^ {*map(folded, reference.classes)}:
        raise SubtypeShiftError(
            f"The folds and the reference have different classes: {listed(sorted(odd), 6)}."
        )


def folds_of(table: Checked) -> list[Outputs]:
    """List each fold's outputs. The list is empty unless the table is of cross-validation."""
    for fold, splits in table.folds.items():
        for name in sorted({*SPLITS[1:]} - {*splits}):
            raise SubtypeShiftError(f"Fold {fold} has no {name} rows. Every fold needs all three.")
        if not set(splits["test_unseen"].labels) <= set(splits["test_seen"].labels):
            raise SubtypeShiftError(
                f"In fold {fold}, a class has test_unseen rows but no test_seen rows. Every class "
                "must stay in training: `subtype-shift folds` makes such folds."
            )
    return [Outputs(*(splits[name] for name in SPLITS[1:])) for splits in table.folds.values()]
