"""The work of `subtype-shift import`: from a table to one run, or to a run for each fold."""

import argparse
import itertools
import shutil
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.importing import import_run
from subtype_shift.runs.record import ImportNote, RunRecord
from subtype_shift.runs.store import find_run
from subtype_shift.specs import SPLITS
from subtype_shift.study.fields import StudyFields
from subtype_shift.tables import class_names, read_table, table_argument


class _ToImport(StudyFields):
    """The parameters that will find the run, once it is stored."""

    def _is_imported(self, model: str) -> bool:
        return True

    def _check_benchmark_exists(self) -> None:
        pass


def import_table(arguments: argparse.Namespace, values: dict[str, object]) -> None:
    study = _study(values, arguments.model.strip())
    classes = None if arguments.classes is None else class_names(arguments.classes)
    table = read_table(table_argument(arguments.files), classes, keep=["fold"], features=True)
    # Sorted as numbers, if they are numbers. None stands for a table without folds.
    folds: list[str | None] = [*sorted(table.folds, key=lambda name: (len(name), name))] or [None]
    for name, splits in table.folds.items():
        if lacking := [split for split in SPLITS[1:] if split not in splits]:
            raise SubtypeShiftError(f"Fold {name} has no rows of {lacking[0]}.")
    _make_room(study, bool(table.folds), arguments.replace)
    note = ImportNote(
        benchmark=arguments.benchmark.strip(),
        model=arguments.model.strip(),
        probabilities=table.kind != "logit",
    )
    names = np.array(table.subtype_names or table.splits["test_seen"].classes)
    for number, fold in enumerate(folds):
        splits = table.splits if fold is None else table.folds[fold]
        splits = {k: replace(split, subtypes=names[split.subtypes]) for k, split in splits.items()}
        rows = {
            k: slice(None) if fold is None else table.kept[k]["fold"] == fold
            for k in table.features
        }
        features = {split: table.features[split][rows[split]] for split in rows}
        if "train" in rows:
            features["train_labels"] = table.train_labels[rows["train"]]
        (spec,) = study.varied(stand_in_fold=None if fold is None else number).specs
        record = RunRecord(split=study.split, spec=spec, imported=note)
        stored = import_run(study.store, record, splits, features)
        part = "" if fold is None else f", fold {fold},"
        print(f"Imported {stored.title}{part} on {note.benchmark} to {stored.folder}")
    for remark in table.notes:
        print(remark, file=sys.stderr)


def _study(values: dict[str, object], model: str) -> StudyFields:
    study = _ToImport.from_values(values)
    if [name.lower() for name in study.models] != [model.lower()]:
        raise SubtypeShiftError(f"-p models would read {model!r} as a list or a path. Rename it.")
    if len(study.repeats) > 1 or study.stand_in_fold is not None:
        raise SubtypeShiftError(
            "A table has one seed and one split. Its folds go in a fold column."
        )
    if study.benchmark in BENCHMARKS:
        trainable = False
        with suppress(SubtypeShiftError):
            usual = StudyFields.from_values(values)
            trainable = usual.specs[0].protocol != "imported"
        if trainable:
            raise SubtypeShiftError(
                f"On {study.benchmark}, {model!r} names a model that `train` makes. "
                "Choose another --model, such as my-model."
            )
    return study


def _make_room(study: StudyFields, folds: bool, may_replace: bool) -> None:
    """An earlier import may have had more folds than this one, so all of them are removed.
    A shipped run of the same name stays, and the user's is found first."""
    for fold in itertools.count() if folds else [None]:
        (spec,) = study.varied(stand_in_fold=fold).specs
        earlier = find_run(study.store, study.split, spec)
        if not earlier or earlier.store != study.store:
            return
        if not may_replace:
            raise SubtypeShiftError(
                f"{earlier.folder} already holds this run. Give another --seed or --model, or "
                "overwrite it with --replace."
            )
        shutil.rmtree(earlier.folder)
