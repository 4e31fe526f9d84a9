"""The parameters of a study: how they are read from text and checked, and the specs they give."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from subtype_shift import files
from subtype_shift.analysis import BINS
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.catalog import Request
from subtype_shift.data.decoding import STORED_SIZES
from subtype_shift.data.hierarchy import read_grouping
from subtype_shift.data.leaving_out import read_leave_out
from subtype_shift.data.sources.own_folders import identify
from subtype_shift.data.subtype_lists import subtype_names, with_subtypes
from subtype_shift.data.sweeps import SWEEP_IMAGES, SweepSpec
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.locations import runs_folder
from subtype_shift.runs import benchmark_of
from subtype_shift.runs.model_names import (
    BUILT_IN,
    DINOV2,
    PRETRAINED,
    Model,
    check_model,
    tidy_model,
)
from subtype_shift.runs.recipes import TUNABLE, imported_spec, run_spec
from subtype_shift.runs.store import imported_names
from subtype_shift.specs import FOLDS, Frozen, RunSpec, SeenCount, SplitSpec
from subtype_shift.study.own_split import SPLIT_PARAMETERS, read_split_file
from subtype_shift.training.user_code import check_import_path, source_digest

# Paths, which keep their case and never name a run.
PLACES = ("data", "hierarchy", "leave_out", "manifest", "runs_dir")
LISTS = ("models", "controls", "seeds", "split_seeds", "calibrators", "scores")
LIST_OF = {"seed": "seeds", "split_seed": "split_seeds"}
Control = Literal[
    "two_stage", "pretrained", "repeats", "uneven", "k_sweep", "forecast", "remedies",
    "second_opinion",
]  # fmt: skip
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class StudyFields(Frozen):
    """The parameters in docs/parameters.md, and the specs that they give."""

    benchmark: str = "cifar100"
    models: tuple[str, ...] = Field(default=("alexnet", "resnet18"), min_length=1)
    protocol: Literal["direct", "two_stage"] = "direct"
    dataset: str | None = Field(default=None, pattern="^[0-9a-f]{10}$")
    split_seeds: tuple[Seed, ...] = ()
    split_seed: Seed = 0
    seen: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    seen_per_supertype: SeenCount | None = None
    unseen_per_supertype: int | None = Field(default=None, ge=1)
    train_per_supertype: int | None = Field(default=None, ge=2)
    images_per_subtype: int | None = Field(default=None, ge=2)
    rank: Literal["order", "family"] = "order"
    val_fraction: float = Field(default=0.1, gt=0, lt=1)
    seeds: tuple[Seed, ...] = ()
    seed: Seed = 0
    image_size: int | None = None
    epochs: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=2)
    learning_rate: float | None = Field(default=None, gt=0)
    weight_decay: float | None = Field(default=None, ge=0)
    label_smoothing: float | None = Field(default=None, gt=0, lt=1)
    subtype_loss: float | None = Field(default=None, gt=0)
    loss: str | None = None
    augmentation: str | None = None
    mixing: str | None = None
    backbone_size: int | None = Field(default=None, ge=14, le=1024)
    backbone_training: Literal["frozen", "fine_tuned"] = "frozen"
    stand_in_fold: int | None = Field(default=None, ge=0)
    corruption_images: int = Field(default=SWEEP_IMAGES, ge=1, le=1_000_000)
    corruption_seed: Seed = 0
    controls: tuple[Control, ...] = ()
    cheap_model: str = "resnet9"
    backbone: str = PRETRAINED[0]
    opinion_backbone: str = DINOV2
    grid: tuple[dict[str, Any], ...] = ()
    calibrators: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    alpha: float = Field(default=0.1, gt=0, lt=1)
    unseen_share: float = Field(default=0.5, ge=0, le=1)
    bins: int = Field(default=BINS, ge=1, le=1000)
    resamples: int = Field(default=1000, ge=20, le=100_000)
    data: Path | None = None
    hierarchy: Path | None = None
    leave_out: Path | None = None
    manifest: Path | None = None
    runs_dir: Path | None = None

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Check a dict of parameters, as from a file or a command line, and make the study."""
        for name in values:
            if name not in cls.model_fields:
                raise SubtypeShiftError(unknown("parameter", name, cls.model_fields))
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            advice = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise SubtypeShiftError(advice) from None
            name = str(fault["loc"][0])
            value = values.get(name, fault["input"])
            raise SubtypeShiftError(f"Bad parameter {name} = {value!r}. {advice}") from None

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
        """What keeps runs on one folder of images, or under one grouping of the subtypes, from
        being taken for those on another."""
        if self.benchmark != "folders" and self.hierarchy:
            return files.digest(self.grouping)[:10] if self.grouping else None
        if self.benchmark != "folders" or self.dataset:
            return self.dataset
        leave_out = read_leave_out(self.leave_out)
        return identify(
            Request(SplitSpec(benchmark="folders"), self.data, leave_out, self.hierarchy)
        )

    @cached_property
    def grouping(self) -> dict[str, str]:
        """Each subtype's supertype, if `hierarchy` changes those of a benchmark."""
        usual = benchmark_of(self.benchmark).supertype_of
        found = read_grouping(self.hierarchy, usual) if usual and self.hierarchy else usual
        return {} if found == usual else dict(found)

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

    @model_validator(mode="before")
    @classmethod
    def _with_implied_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A list of seeds sets the single seed to its first, and a manifest sets the split."""
        implied: dict[str, tuple[str, object]] = {}
        if path := _none_if_blank(values.get("manifest")):
            if as_list(values.get("split_seeds")):
                raise ValueError("A manifest is one split, so it cannot go with split_seeds.")
            stated = read_split_file(Path(path).expanduser()).parameters
            implied = {name: ("manifest", value) for name, value in stated.items()}
        for one, many in LIST_OF.items():
            if seeds := as_list(values.get(many)):
                implied[one] = many, _words(seeds[0], many)[0]
        for name, (origin, value) in implied.items():
            default = cls.model_fields[name].default
            if _as_text(values.get(name)) not in map(_as_text, (None, default, value)):
                raise ValueError(f"{name} = {values[name]!r} disagrees with {origin}. Drop one.")
        return values | {name: value for name, (_, value) in implied.items()}

    @field_validator("*", mode="before")
    @classmethod
    def _from_text(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool):  # pydantic would take `epochs: yes` for 1
            raise ValueError("No parameter is true or false.")
        name, value = info.field_name, _none_if_blank(value)
        if name in LISTS:
            items = [word for item in as_list(value) for word in _words(item, name)]
            return tuple(dict.fromkeys(_tidy(item, name) for item in items))
        if name in ("seen", "unseen"):
            names = value if isinstance(value, str | Path) else as_list(value)
            return subtype_names(names) if names and names != "[]" else ()
        if name == "grid":
            return value or ()
        if isinstance(value, str) or (name == "benchmark" and isinstance(value, int)):
            return _tidy(str(value), name)
        return value

    @field_validator("seen_per_supertype", mode="wrap")
    @classmethod
    def _count_or_rule(cls, value: object, validate: Callable[[object], SeenCount]) -> SeenCount:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                "It should be a whole number, 'half', 'uneven', 'all' or 'official'."
            ) from None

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
        if self.seen_per_supertype == "all" and (self.unseen_per_supertype or name != "folders"):
            raise ValueError(
                "seen_per_supertype: all is for benchmark: folders, without unseen_per_supertype."
            )
        regroups = benchmark_of(name).supertype_of
        if (self.hierarchy or self.dataset) and name != "folders" and not regroups:
            raise ValueError(
                "hierarchy and dataset are for your own images (set benchmark: folders), or to "
                "regroup the subtypes of cifar100 or glyphs."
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
        if self.mixing and self.subtype_loss:
            raise ValueError("A mixed image has no subtype, so mixing cannot go with subtype_loss.")
        if (self.augmentation or self.mixing) and pretrained and self.backbone_training == "frozen":
            raise ValueError(
                "A frozen backbone sees each image once, so it takes no augmentation or mixing. "
                "Set backbone_training to fine_tuned."
            )


def _sources(spec: RunSpec) -> tuple[tuple[str, str], ...] | None:
    """A digest of each piece of the user's code, or folder of weights, that decides the run."""
    if spec.protocol == "imported":
        return None
    model, recipe = Model.named(spec.model), spec.recipe
    paths = [model.name if model.library == "user" else None, *recipe.own_code]
    digests = [(path, source_digest(path)) for path in paths if path]
    if model.library == "folder":
        digests.append((model.name, model.folder_digest()))
    return tuple(digests) or None


def as_list(value: object) -> list[str]:
    """The items of a list, or of text such as `a,b`, `[a, b]` or `["a", "b"]`."""
    if isinstance(value := _none_if_blank(value), str):
        text = value.strip()
        try:
            value = yaml.load(text, yaml.BaseLoader) if text.startswith("[") else text.split(",")
        except yaml.YAMLError:
            raise ValueError(f'Write the list {text!r} as a,b or as ["a", "b"].') from None
    if value is None:
        return []
    items = value if isinstance(value, list | tuple | range) else [value]
    return [text for item in items if (text := str(item).strip())]


def _words(item: str, field: str | None) -> list[str]:
    """Spaces separate items too, but a folder or an imported model may have them in its name."""
    ours = all(word in BUILT_IN for word in item.lower().split())
    return item.split() if field != "models" or ours else [item]


def _tidy(text: str, field: str | None) -> str:
    """Letter case matters only in paths and import paths."""
    if field in ("models", "cheap_model", "backbone", "opinion_backbone"):
        return tidy_model(text)
    if field in ("loss", "augmentation", "mixing", "calibrators", "scores"):
        return check_import_path(text.strip())
    return text if field in PLACES else text.strip().lower()


def _none_if_blank(value: Any) -> Any:  # noqa: ANN401 (whatever was typed)
    blank = isinstance(value, str) and value.strip().lower() in ("", "none", "null", "~")
    return None if blank else value


def _as_text(value: object) -> list[str]:
    return sorted(item.lower() for item in as_list(value))
