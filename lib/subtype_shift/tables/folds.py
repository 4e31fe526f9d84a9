"""A table of cross-validation over subtypes: the folds' outputs."""

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.tables.cells import some
from subtype_shift.tables.checking import Checked
from subtype_shift.tables.delimited import folded


def check_same_classes(fold: Predictions, reference: Predictions) -> None:
    if odd := {*map(folded, fold.classes)} ^ {*map(folded, reference.classes)}:
        raise SubtypeShiftError(
            f"The folds and the reference have different classes: {some(sorted(odd), 6)}."
        )


def folds_of(table: Checked) -> list[Outputs]:
    """List each fold's outputs. The list is empty unless the table is of cross-validation."""
    return table.folds
