"""Reading the labelled tables that a monitor is fitted on."""

from collections.abc import Sequence

import numpy as np

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.logs import in_order, rounding_of
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.tables import CheckedRows, Source, read_chunks, read_table
from subtype_shift.tables.columns import check_size
from subtype_shift.tables.delimited import tidy
from subtype_shift.tables.folds import folds_of
from subtype_shift.tables.sources import split_name


def read_folds(folds: Source | Sequence[Outputs], classes: Sequence[str] | None) -> list[Outputs]:
    if isinstance(folds, list | tuple) and folds and isinstance(folds[0], Outputs):
        return list(folds)
    if found := folds_of(read_table(folds, classes, keep=["fold"])):  # type: ignore[arg-type]
        return found
    raise SubtypeShiftError(
        "The folds' table needs the columns fold and subtype, and each fold's test_unseen must "
        "hold subtypes that the other folds train on. `subtype-shift folds` and cross_predict "
        "make such folds."
    )


def read_reference(
    reference: Source | Predictions, classes: Sequence[str] | None
) -> tuple[Predictions, float]:
    """Read the reference, and the unit to which its probabilities are rounded, if they are.

    The classes keep the table's order, which an array of logits is later taken to share.
    """
    if isinstance(reference, Predictions):
        return reference, 0
    logits, labels, units = [], [], []
    names = [] if classes is None else [tidy(name) for name in classes]
    for chunk in read_chunks(reference, classes, keep=["split", "fold"]):
        text, used = chunk.columns.text, np.ones(len(chunk.labels), bool)
        if "fold" in text and len(text["fold"].categories) > 1:
            raise SubtypeShiftError(
                "The reference has several folds. It must hold the deployed model's own outputs. "
                "If it does, remove the column fold."
            )
        if "split" in text:
            is_val = [split_name(name) == "seen_val" for name in text["split"].categories]
            used = np.array([*is_val, False])[text["split"].codes]
        if (unlabelled := used & (chunk.labels < 0)).any():
            row = chunk.columns.where(int(unlabelled.argmax()))
            raise SubtypeShiftError(f"{row} of the reference has no label.")
        names = names or _in_model_order(chunk)
        if sorted(map(str.casefold, chunk.classes)) != sorted(map(str.casefold, names)):
            raise SubtypeShiftError("The reference's files have different classes.")
        ordered, numbers = in_order(chunk, names)
        logits.append(ordered[used])
        labels.append(numbers[used])
        units.append(rounding_of(chunk))
        check_size(sum(map(len, labels)), len(names))
    if not len(joined := np.concatenate(labels)):
        raise SubtypeShiftError("The reference has a column split, but no seen_val rows.")
    return Predictions(np.concatenate(logits), joined, joined, names), min(units)


def _in_model_order(chunk: CheckedRows) -> list[str]:
    """A binary model's positive class goes second, since a log's plain `prob` is the second's."""
    first = chunk.classes[0].lower()
    positive_first = first in ("1", "true") or (chunk.one_column and first not in ("0", "false"))
    return chunk.classes[::-1] if positive_first and len(chunk.classes) == 2 else chunk.classes
