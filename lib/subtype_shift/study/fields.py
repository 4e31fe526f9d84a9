"""The specs that a study's parameters give, and the checks that they fit together."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.catalog import Request
from subtype_shift.data.decoding import STORED_SIZES
from subtype_shift.data.folds import FOLDS
from subtype_shift.data.leaving_out import read_leave_out
from subtype_shift.data.sources.own_folders import identify
from subtype_shift.data.subtype_lists import with_subtypes
from subtype_shift.data.sweeps import SweepSpec
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.locations import runs_folder
from subtype_shift.runs import benchmark_of
from subtype_shift.runs.model_names import (
    BUILT_IN,
    PRETRAINED,
    Model,
    check_model,
)
from subtype_shift.runs.recipes import TUNABLE, imported_spec, run_spec
from subtype_shift.runs.store import imported_names
from subtype_shift.specs import RunSpec, SplitSpec
from subtype_shift.study.declared import LIST_OF, PLACES, DeclaredFields
from subtype_shift.study.own_split import SPLIT_PARAMETERS
from subtype_shift.training.user_code import check_import_path, source_digest


class StudyFields(DeclaredFields):
    """The parameters in docs/parameters.md, and the specs that they give."""

    def varied(self, **changes: object) -> Self:
        """Return a copy with some parameters changed. Setting `seed` drops any list of `seeds`."""
        kept = self.model_dump()
        # A user's images are read once: a variant inherits their digest, unless it has others.
        same_images = not changes.keys() & {"benchmark", "data", "hierarchy", "leave_out"}
        kept["dataset"] = self.dataset_id if same_images else None
        replaced = [pair for pair in LIST_OF.items() if changes.keys() & pair]
        if changes.get("manifest"):
            replaced.append((*SPLIT_PARAMETERS, "split_seeds"))  # type: ignore[arg-type]
        elif any(changes.get(name, kept[name]) != kept[name] for name in SPLIT_PARAMETERS):
            kept["manifest"] = None
        for names in replaced:
            kept = {name: value for name, value in kept.items() if name not in names}
        return self.from_values(kept | changes)

    @property
    def members(self) -> list[Self]:
        """A list of studies: this one, then a variant for each entry of its `grid` parameter."""
        return [self._member(entry) for entry in ({}, *self.grid)]

    def _member(self, entry: Mapping[str, Any]) -> Self:
        """Another benchmark does not inherit the settings that it could not take."""
        benchmark = self._benchmark_in(entry)
        dropped = [] if benchmark == self.benchmark else ["hierarchy", "rank", "seen", "unseen"]
        if not benchmark_of(benchmark).from_files:
            dropped += ["image_size", "images_per_subtype", "leave_out"]
        usual = {name: type(self).model_fields[name].default for name in dropped}
        return self.varied(**usual | dict(entry), grid=())

    def _benchmark_in(self, entry: Mapping[str, Any]) -> str:
        return str(entry.get("benchmark", self.benchmark)).strip().lower()

    @property
    def repeats(self) -> list[Self]:
        """A list of studies, one for each combination of split seed and training seed."""
        if not (self.seeds or self.split_seeds):
            return [self]
        return [
            self.varied(split_seed=split_seed, seed=seed)
            for split_seed in self.split_seeds or [self.split_seed]
            for seed in self.seeds or [self.seed]
        ]

    @cached_property
    def dataset_id(self) -> str | None:
        """What keeps runs on one folder of images from being taken for those on another."""
        if self.benchmark != "folders" or self.dataset:
            return self.dataset
        leave_out = read_leave_out(self.leave_out)
        return identify(
            Request(SplitSpec(benchmark="folders"), self.data, leave_out, self.hierarchy)
        )

    @property
    def size(self) -> int:
        return self.image_size or benchmark_of(self.benchmark).image_size

    @property
    def store(self) -> Path:
        return runs_folder(self.runs_dir)

    @property
    def split(self) -> SplitSpec:
        """The spec of the study's split; of its first, if it has several."""
        usual, seen = benchmark_of(self.benchmark), self.seen_per_supertype
        drawn = SplitSpec(
            benchmark=self.benchmark,
            seed=self.split_seed,
            seen_per_supertype=usual.seen if seen is None else seen,
            val_fraction=self.val_fraction,
            unseen_per_supertype=self.unseen_per_supertype,
            train_per_supertype=self.train_per_supertype,
            images_per_subtype=self.images_per_subtype or usual.cap,
            dataset=self.dataset_id,
            rank=None if self.rank == "order" else self.rank,
        )
        return with_subtypes(drawn, self.seen or None, self.unseen or None)

    @property
    def specs(self) -> list[RunSpec]:
        """A spec for each model, at the study's first seed."""
        seeding = {"seed": self.seed, "stand_in_fold": self.stand_in_fold}
        changes = self.model_dump(include=set(TUNABLE), exclude_none=True)
        specs = []
        for name in self.models:
            if self._is_imported(name):
                spec = imported_spec(name, changes)
            elif Model.named(name).pretrained:
                size = {"backbone_size": self.backbone_size} if self.backbone_size else {}
                spec = run_spec(name, self.size, self.backbone_training, changes | size)
            else:
                spec = run_spec(name, self.size, self.protocol, changes)
            specs.append(spec.model_copy(update=seeding | {"sources": _sources(spec)}))
        return specs

    @property
    def sweep(self) -> SweepSpec:
        return SweepSpec(self.corruption_images, self.corruption_seed)

    def _is_imported(self, model: str) -> bool:
        """On a benchmark that is not ours, every model can only come from `import`."""
        if self.benchmark not in BENCHMARKS:
            return True
        return model not in BUILT_IN and model.lower() in imported_names(self.store, self.benchmark)

    @field_validator("backbone", "opinion_backbone")
    @classmethod
    def _pretrained(cls, name: str) -> str:
        if not Model.named(name).pretrained:
            raise ValueError(
                f"It should name pretrained weights: timm's with their tag, as {PRETRAINED[0]} "
                "does, a Hugging Face repository or a folder."
            )
        return name

    @field_validator("image_size")
    @classmethod
    def _size_with_corruptions(cls, size: int | None) -> int | None:
        if size is not None and size not in STORED_SIZES:
            raise ValueError("Choose 32, 64 or 224, the sizes that the corruptions are defined at.")
        return size

    @field_validator(*PLACES)
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        self._check_benchmark_exists()
        self._check_benchmark()
        self._check_training()
        for number, entry in enumerate(self.grid, 1):
            try:
                if entry.keys() & {"grid", "runs_dir"}:
                    raise SubtypeShiftError("It cannot set grid or runs_dir.")
                self._member(entry)
            except SubtypeShiftError as error:
                raise ValueError(f"In entry {number} of grid: {error}") from None
        return self

    def _check_benchmark_exists(self) -> None:
        if self.benchmark not in BENCHMARKS and not imported_names(self.store, self.benchmark):
            known = [*BENCHMARKS, *sorted(imported_names(self.store))]
            raise ValueError(unknown("benchmark", self.benchmark, known))

    def _check_benchmark(self) -> None:
        name = self.benchmark
        if self.rank != "order" and name != "inat25":
            raise ValueError(f"rank is for inat25, not {name}.")
        if not benchmark_of(name).from_files and (self.images_per_subtype or self.size > 32):
            raise ValueError(
                f"image_size and images_per_subtype are for image folders, not {name}."
            )
        in_grid = [benchmark_of(self._benchmark_in(entry)) for entry in ({}, *self.grid)]
        if self.leave_out and not any(benchmark.from_files for benchmark in in_grid):
            raise ValueError(
                f"leave_out is for datasets of image files, not {name}. To use only some of its "
                "subtypes, name them in seen and unseen."
            )
        counted = self.unseen_per_supertype or self.seen_per_supertype not in (None, "official")
        if (self.seen or self.unseen) and counted:
            raise ValueError(
                "seen and unseen name the subtypes, so they cannot go with seen_per_supertype or "
                "unseen_per_supertype."
            )
        if (self.hierarchy or self.dataset) and name != "folders":
            raise ValueError(
                "hierarchy and dataset are for your own images: set benchmark: folders."
            )

    def _check_training(self) -> None:
        trained = [Model.named(name) for name in self.models if not self._is_imported(name)]
        for name in [*self.models, self.cheap_model, self.backbone, self.opinion_backbone]:
            if not self._is_imported(name):
                if Model.named(name).library == "user":
                    check_import_path(name)
                check_model(Model.named(name), lambda: imported_names(self.store, self.benchmark))
        pretrained = any(model.pretrained for model in trained)
        if trained and (self.stand_in_fold or 0) >= FOLDS:
            raise ValueError(f"stand_in_fold should be less than {FOLDS}.")
        if self.subtype_loss and (pretrained or self.protocol != "direct"):
            raise ValueError("subtype_loss is for direct training from scratch.")
        if self.loss and self.label_smoothing:
            raise ValueError("label_smoothing is for our cross-entropy, so it cannot go with loss.")
        if self.augmentation and pretrained and self.backbone_training == "frozen":
            raise ValueError(
                "A frozen backbone sees each image once, so it takes no augmentation. "
                "Set backbone_training to fine_tuned."
            )


def _sources(spec: RunSpec) -> tuple[tuple[str, str], ...] | None:
    """A digest of each piece of the user's code, or folder of weights, that decides the run."""
    if spec.protocol == "imported":
        return None
    model, recipe = Model.named(spec.model), spec.recipe
    paths = [model.name if model.library == "user" else None, recipe.loss, recipe.augmentation]
    digests = [(path, source_digest(path)) for path in paths if path]
    if model.library == "folder":
        digests.append((model.name, model.folder_digest()))
    return tuple(digests) or None
