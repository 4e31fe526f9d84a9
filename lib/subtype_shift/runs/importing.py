"""Storing the predictions of a model that was trained elsewhere as a run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from subtype_shift import files
from subtype_shift.predictions import Predictions
from subtype_shift.runs.record import FEATURES_FILE, RECORD_FILE, RunRecord
from subtype_shift.runs.run import Run
from subtype_shift.runs.store import exclusive, imported_folder


def import_run(
    store: Path,
    record: RunRecord,
    splits: Mapping[str, Predictions],
    features: Mapping[str, np.ndarray],
) -> Run:
    """Write a run. `features` has each split's, and "train_labels"."""
    folder = imported_folder(store, record.split, record.spec)
    with exclusive(folder):
        (folder / FEATURES_FILE).unlink(missing_ok=True)  # an interrupted import may have left it
        for name, predictions in splits.items():
            predictions.save(folder / f"{name}.npz")
        if features:
            files.write_arrays(folder / FEATURES_FILE, features)
        files.write_json(folder / RECORD_FILE, record.model_dump())
    return Run.open(folder)
