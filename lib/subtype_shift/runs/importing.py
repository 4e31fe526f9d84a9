"""Storing the predictions of a model that was trained elsewhere as a run."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.runs.record import FEATURES_FILE, RECORD_FILE, RunRecord
from subtype_shift.runs.run import Run, list_runs
from subtype_shift.runs.store import exclusive, folder_name, imported_folder


class NewRun(NamedTuple):
    record: RunRecord
    splits: Mapping[str, Predictions]
    features: Mapping[str, np.ndarray]  # each split's, and "train_labels"


def import_runs(store: Path, runs: Sequence[NewRun], replace: bool) -> list[Run]:
    """Store one run, or all the folds of one in order, whole or not at all.

    Everything is written aside, and then renamed into place. Folds are found by counting from 0,
    so the old fold 0 leaves first and the new one arrives last: a kill between two renames leaves
    no set of folds, rather than part of one.
    """
    folders = [imported_folder(store, run.record.split, run.record.spec) for run in runs]
    aside = folders[0].with_name(f".{folders[0].name}")
    with exclusive(aside), ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, aside, ignore_errors=True)
        earlier = _earlier(folders[0].parent, runs[0].record)
        if earlier and not earlier[0].spec.stand_in_fold and not replace:
            raise SubtypeShiftError(
                f"{earlier[0].folder} already holds this run. Give another --seed or --model, or "
                "overwrite it with --replace."
            )
        new, old = aside / "new", aside / "old"
        for part in (new, old):
            shutil.rmtree(part, ignore_errors=True)  # a killed import's
            part.mkdir()
        for run, folder in zip(runs, folders, strict=True):
            _write(run, new / folder.name)
        taken = dict.fromkeys([*(run.folder for run in earlier), *filter(Path.exists, folders)])
        moves = [(folder, old / folder.name) for folder in taken]
        moves += [(new / folder.name, folder) for folder in reversed(folders)]
        with ExitStack() as undo:
            for source, target in moves:
                undo.callback(source.rename(target).rename, source)
            undo.pop_all()
    return [Run.open(folder) for folder in folders]


def _earlier(parent: Path, record: RunRecord) -> list[Run]:
    """What an import replaces, in the order of its folds. There may be more than it brings."""

    def identity(each: RunRecord) -> object:
        whole = each.spec.stand_in_fold is None
        return each.split, each.spec.model_copy(update={"stand_in_fold": None}), whole

    named = list_runs([parent], f"{folder_name(record.spec.model)}-*")
    same = [run for run in named if identity(run.record) == identity(record)]
    return sorted(same, key=lambda run: run.spec.stand_in_fold or 0)


def _write(run: NewRun, folder: Path) -> None:
    for name, predictions in run.splits.items():
        predictions.save(folder / f"{name}.npz")
    if run.features:
        files.write_arrays(folder / FEATURES_FILE, run.features)
    files.write_json(folder / RECORD_FILE, run.record.model_dump())
