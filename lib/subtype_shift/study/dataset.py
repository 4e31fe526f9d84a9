"""Finding a study's dataset."""

import sys
from pathlib import Path
from typing import Self

from subtype_shift import files
from subtype_shift.data.cache import Cache
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.leaving_out import read_leave_out
from subtype_shift.data.splits import make_split
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs import Run, benchmark_of
from subtype_shift.specs import SplitSpec
from subtype_shift.study.fields import StudyFields
from subtype_shift.study.own_split import read_split_file
from subtype_shift.training.machine import Machine

DATASET_FILE = "dataset.json"
REMEMBERED = ("data", "hierarchy", "leave_out")


def located(study: StudyFields) -> StudyFields:
    """Fill in a study that has no `data` with the paths last used for its benchmark."""
    note = study.store / study.benchmark / DATASET_FILE
    if study.data or not note.exists():
        return study
    with files.reading(note, "Name the dataset with --data."):
        places = {name: Path(place) for name, place in files.read_json(note).items()}
    if not benchmark_of(study.benchmark).from_files:
        places.pop("leave_out", None)
    usable = {k: place for k, place in places.items() if place.exists() and not getattr(study, k)}
    return study.varied(**usable, dataset=study.dataset_id)


def remember(study: StudyFields) -> None:
    """Record the dataset's paths in the store, so that --data is needed only once."""
    if study.data:
        places = study.model_dump(mode="json", include=set(REMEMBERED), exclude_none=True)
        if study.benchmark != "folders":  # or later runs would be regrouped too
            places.pop("hierarchy", None)
        files.write_json(study.store / study.benchmark / DATASET_FILE, places)


class Dataset:
    """A study's catalog and split. Making one does not fill the image cache."""

    def __init__(self, study: StudyFields, split: SplitSpec | None = None) -> None:
        self.study, self.leave_out = study, read_leave_out(study.leave_out)
        request = Request(split or study.split, study.data, self.leave_out, study.hierarchy)
        self.catalog = benchmark_of(study.benchmark).catalog(request)
        if study.grouping:
            self.catalog = self.catalog.regrouped(study.grouping)
        if study.leave_out:
            print(f"{study.leave_out}: {self.leave_out.summary()}", file=sys.stderr)
        if request.spec.dataset and study.benchmark != "folders" and not study.grouping:
            raise SubtypeShiftError("These subtypes were regrouped. Give the file as --hierarchy.")
        self.manifest = make_split(self.catalog, request.spec)
        if study.manifest and read_split_file(study.manifest).digest != self.manifest.digest:
            self.manifest.check_same_as(study.manifest)

    @classmethod
    def of_run(cls, run: Run, study: StudyFields) -> Self:
        """The dataset that a run was trained on, found by the study's paths if it has any."""
        split, size = run.record.split, run.spec.recipe.size
        values = {"benchmark": split.benchmark, "dataset": split.dataset, "image_size": size}
        same = [member for member in study.members if member.benchmark == split.benchmark]
        paths = same[0].model_dump(include=set(REMEMBERED)) if same else {}
        found = located(StudyFields.from_values(values | paths | {"runs_dir": study.store}))
        dataset = cls(found, split)
        remember(found)
        return dataset

    def cache(self, machine: Machine) -> Cache:
        root = machine.cache(self.study.store)
        return Cache(self.catalog, self.manifest.table["source"], self.study.size, root)

    def decoded(self, machine: Machine) -> Catalog:
        """The catalog with its pixels. Image files are decoded now, if they have not been."""
        if self.catalog.pixels is not None:
            return self.catalog
        return self.cache(machine).decoded(self.leave_out)
