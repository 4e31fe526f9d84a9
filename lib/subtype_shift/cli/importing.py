"""The work of `subtype-shift import`: from a table to one run, or to a run for each fold."""

import argparse
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np

from subtype_shift.auditing.findings import with_mahalanobis
from subtype_shift.cli import options
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, Predictions
from subtype_shift.runs.importing import NewRun, import_runs
from subtype_shift.runs.record import ImportNote, RunRecord
from subtype_shift.study.fields import StudyFields
from subtype_shift.tables import class_names, read_table, table_argument


class _ToImport(StudyFields):
    """The parameters that will find the run, once it is stored."""

    def _is_imported(self, model: str) -> bool:
        return True

    def _check_benchmark_exists(self) -> None:
        pass


def import_table(arguments: argparse.Namespace) -> None:
    study = _study(arguments)
    classes = None if arguments.classes is None else class_names(arguments.classes)
    table = read_table(table_argument(arguments.files), classes, keep=["fold"], features=True)
    table = with_mahalanobis(table)[0]
    parts: dict[str | None, dict[str, Predictions]] = (
        {  # sorted as numbers, if they are numbers
            name: dict(zip(SPLITS[1:], table.folds[table.fold_names.index(name)], strict=True))
            for name in sorted(table.fold_names, key=lambda name: (len(name), name))
        }
        or {None: table.splits}
    )
    note = ImportNote(
        benchmark=arguments.benchmark.strip(),
        model=arguments.model.strip(),
        probabilities=table.kind != "logit",
    )
    names = np.array(table.subtype_names or table.splits["test_seen"].classes)
    runs = []
    for number, (fold, splits) in enumerate(parts.items()):
        named = {k: replace(split, subtypes=names[split.subtypes]) for k, split in splits.items()}
        rows = {
            k: slice(None) if fold is None else table.kept[k]["fold"] == fold
            for k in table.features
        }
        features = {split: table.features[split][rows[split]] for split in rows}
        if "train" in rows:
            features["train_labels"] = table.train_labels[rows["train"]]
        (spec,) = study.varied(stand_in_fold=None if fold is None else number).specs
        record = RunRecord(split=study.split, spec=spec, imported=note)
        runs.append(NewRun(record, named, features))
    for fold, stored in zip(parts, import_runs(study.store, runs, arguments.replace), strict=True):
        part = "" if fold is None else f", fold {fold},"
        print(f"Imported {stored.title}{part} on {note.benchmark} to {stored.folder}")
    for remark in table.notes:
        print(remark, file=sys.stderr)


def _study(arguments: argparse.Namespace) -> StudyFields:
    model = arguments.model.strip()
    given = options.given(arguments, ["benchmark", "seed", "split_seed"])
    values = options.parameters_of(arguments) | given | {"models": model}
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
            trainable = StudyFields.from_values(values).specs[0].protocol != "imported"
        if trainable:
            raise SubtypeShiftError(
                f"On {study.benchmark}, {model!r} names a model that `train` makes. "
                "Choose another --model, such as my-model."
            )
    return study
