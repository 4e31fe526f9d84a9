"""A study: the parameters that every notebook and command shares."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.catalog import Request
from subtype_shift.data.decoding import STORED_SIZES
from subtype_shift.data.folds import FOLDS
from subtype_shift.data.leaving_out import read_leave_out
from subtype_shift.data.sources.own_folders import identify
from subtype_shift.data.sweeps import SWEEP_IMAGES, Sweep, SweepSpec
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.locations import runs_folder
from subtype_shift.runs.recipes import PRETRAINED, TUNABLE, check_model, is_pretrained, usual_recipe
from subtype_shift.runs.run import Run, command_line, find_run
from subtype_shift.specs import Frozen, RunSpec, SeenCount, SplitSpec

# Paths, which keep their case and never name a run.
PLACES = ("data", "hierarchy", "leave_out", "runs_dir")
Control = Literal["two_stage", "pretrained", "repeats", "uneven", "k_sweep", "forecast", "remedies"]


class Study(Frozen):
    """Settings that name some runs. Its fields are the parameters in docs/parameters.md."""

    benchmark: str = "cifar100"
    models: tuple[str, ...] = Field(default=("alexnet", "resnet18"), min_length=1)
    protocol: Literal["direct", "two_stage"] = "direct"
    dataset: str | None = Field(default=None, pattern="^[0-9a-f]{10}$")
    split_seed: int = Field(default=0, ge=0, lt=2**32)
    seen_per_supertype: SeenCount | None = None
    unseen_per_supertype: int | None = Field(default=None, ge=1)
    train_per_supertype: int | None = Field(default=None, ge=2)
    images_per_subtype: int | None = Field(default=None, ge=2)
    rank: Literal["order", "family"] = "order"
    val_fraction: float = Field(default=0.1, gt=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    image_size: int | None = None
    epochs: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=2)
    learning_rate: float | None = Field(default=None, gt=0)
    weight_decay: float | None = Field(default=None, ge=0)
    label_smoothing: float | None = Field(default=None, gt=0, lt=1)
    subtype_loss: float | None = Field(default=None, gt=0)
    stand_in_fold: int | None = Field(default=None, ge=0, lt=FOLDS)
    corruption_images: int = Field(default=SWEEP_IMAGES, ge=1, le=1_000_000)
    corruption_seed: int = Field(default=0, ge=0, lt=2**32)
    controls: tuple[Control, ...] = ()
    cheap_model: str = "resnet9"
    backbone: str = PRETRAINED[0]
    grid: tuple[dict[str, Any], ...] = ()
    alpha: float = Field(default=0.1, gt=0, lt=1)
    unseen_share: float = Field(default=0.5, ge=0, le=1)
    bins: int = Field(default=15, ge=1, le=1000)
    resamples: int = Field(default=1000, ge=20, le=100_000)
    data: Path | None = None
    hierarchy: Path | None = None
    leave_out: Path | None = None
    runs_dir: Path | None = None

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Validate parameters from a file, a command line or papermill."""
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
            raise SubtypeShiftError(f"Bad parameter {name} = {values[name]!r}. {advice}") from None

    def varied(self, **changes: object) -> Self:
        """The study with some parameters changed."""
        # A user's images are read once: a variant inherits their digest, unless it has others.
        same_images = not changes.keys() & {"benchmark", "data", "hierarchy", "leave_out"}
        return self.from_values(
            self.model_dump() | {"dataset": self.dataset_id if same_images else None} | changes
        )

    @cached_property
    def dataset_id(self) -> str | None:
        """What keeps runs on one folder of images from being taken for those on another."""
        if self.benchmark != "folders" or self.dataset:
            return self.dataset
        leave_out = read_leave_out(self.leave_out)
        return identify(
            Request(SplitSpec(benchmark="folders"), self.data, leave_out, self.hierarchy)
        )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool):  # pydantic would take `epochs: yes` for 1
            raise ValueError("No parameter is true or false.")
        if isinstance(value, str) and value.strip().lower() in ("", "none", "null", "~"):
            value = None
        if info.field_name in ("models", "controls"):
            if isinstance(value, str):
                value = value.strip("[] ").replace(",", " ").split()
            if value is None or isinstance(value, list | tuple):
                return tuple(dict.fromkeys(str(name).strip().lower() for name in value or ()))
        if info.field_name == "grid":
            return value or ()
        if isinstance(value, str) and info.field_name not in PLACES:
            return value.strip().lower()
        return value

    @field_validator("benchmark")
    @classmethod
    def _known_benchmark(cls, name: str) -> str:
        if name not in BENCHMARKS:
            raise ValueError(unknown("benchmark", name, BENCHMARKS))
        return name

    @field_validator("models")
    @classmethod
    def _known_models(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(check_model, names))

    @field_validator("seen_per_supertype", mode="wrap")
    @classmethod
    def _count_or_rule(cls, value: object, validate: Callable[[object], SeenCount]) -> SeenCount:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                "It should be a whole number, 'half', 'uneven' or 'official'."
            ) from None

    @field_validator("cheap_model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        return check_model(name)

    @field_validator("backbone")
    @classmethod
    def _known_backbone(cls, name: str) -> str:
        if not is_pretrained(name):
            raise ValueError(
                f"It should name timm weights with their tag, as {PRETRAINED[0]} does."
            )
        return check_model(name)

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
    def _suits_the_benchmark(self) -> Self:
        if self.rank != "order" and self.benchmark != "inat25":
            raise ValueError(f"rank is for inat25, not {self.benchmark}.")
        if not BENCHMARKS[self.benchmark].from_files and (
            self.images_per_subtype or self.size > 32
        ):
            raise ValueError(
                f"image_size and images_per_subtype are for image folders, not {self.benchmark}."
            )
        if (self.hierarchy or self.dataset) and self.benchmark != "folders":
            raise ValueError(
                "hierarchy and dataset are for your own images: set benchmark: folders."
            )
        if self.subtype_loss and any(spec.protocol != "direct" for spec in self.specs):
            raise ValueError("subtype_loss is for direct training from scratch.")
        for number, entry in enumerate(self.grid, 1):
            try:
                if entry.keys() & {"grid", "runs_dir"}:
                    raise SubtypeShiftError("It cannot set grid or runs_dir.")
                self._member(entry)
            except SubtypeShiftError as error:
                raise ValueError(f"In entry {number} of grid: {error}") from None
        return self

    @property
    def members(self) -> list[Self]:
        """The study alone, and then as each entry of its grid changes it."""
        return [self._member(entry) for entry in ({}, *self.grid)]

    def _member(self, entry: Mapping[str, Any]) -> Self:
        """Another benchmark does not inherit the settings that it could not take."""
        describe_images = ("hierarchy", "rank", "image_size", "images_per_subtype")
        benchmark = BENCHMARKS.get(str(entry.get("benchmark", self.benchmark)).strip().lower())
        foreign = benchmark is not BENCHMARKS[self.benchmark]
        dropped = describe_images if benchmark and not benchmark.from_files else describe_images[:2]
        usual = {name: type(self).model_fields[name].default for name in dropped if foreign}
        return self.varied(**usual | dict(entry), grid=())

    @property
    def size(self) -> int:
        return self.image_size or BENCHMARKS[self.benchmark].image_size

    @property
    def store(self) -> Path:
        return runs_folder(self.runs_dir)

    @property
    def split(self) -> SplitSpec:
        usual, seen = BENCHMARKS[self.benchmark], self.seen_per_supertype
        return SplitSpec(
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

    @property
    def specs(self) -> list[RunSpec]:
        changes = self.model_dump(include=set(TUNABLE), exclude_none=True)
        return [
            RunSpec(
                model=model,
                recipe=usual_recipe(model, self.size).model_copy(update=changes),
                protocol="frozen" if is_pretrained(model) else self.protocol,
                seed=self.seed,
                stand_in_fold=self.stand_in_fold,
            )
            for model in self.models
        ]

    @property
    def sweep(self) -> SweepSpec:
        return SweepSpec(self.corruption_images, self.corruption_seed)

    def missing(self) -> list[RunSpec]:
        return [spec for spec in self.specs if not find_run(self.store, self.split, spec)]

    def finished(self) -> list[Run]:
        """Those of the study's runs that exist."""
        return [run for spec in self.specs if (run := find_run(self.store, self.split, spec))]

    def unswept(self) -> list[Run]:
        """The finished runs that lack the study's corruption sweep."""
        return [run for run in self.finished() if not run.has_sweep(self.sweep)]

    def sweeps(self) -> dict[Run, Sweep]:
        """Each run's corruption sweep, made first from its checkpoint if there is none yet."""
        if self.unswept():
            from subtype_shift.jobs.work import sweep  # loads torch

            sweep(self)
        return {run: run.sweep(self.sweep) for run in self.runs()}

    def command(self, verb: str, spec: RunSpec) -> str:
        """The `subtype-shift` command that does `verb` for one of this study's runs."""
        options = ["--data", str(self.data)] if self.data else []
        options += ["--hierarchy", str(self.hierarchy)] if self.hierarchy else []
        options += ["--leave-out", str(self.leave_out)] if self.leave_out else []
        if verb == "corrupt":
            sweep = {"corruption_images", "corruption_seed"}
            for name, value in self.model_dump(include=sweep, exclude_defaults=True).items():
                options += ["-p", name, str(value)]
        return command_line(verb, self.split, spec, self.store, options)

    def runs(self) -> list[Run]:
        """A finished run for each model. This never trains."""
        runs = self.finished()
        if len(runs) < len(self.models):
            commands = [self.command("train", spec) for spec in self.missing()]
            raise SubtypeShiftError(
                "\n  ".join(["No run has these settings yet. Train with:", *commands])
            )
        if len({run.record.manifest_digest for run in runs}) > 1:
            raise SubtypeShiftError(
                "These runs were trained on different copies of the dataset: "
                f"{', '.join(str(run.folder) for run in runs)}. Train them all on one copy."
            )
        return runs
