"""The parameters of a study: their names, their types, and how they are read from text.

This module loads no pandas, so that the command line can refuse a bad parameter at once.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from subtype_shift.analysis import BINS
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.runs.model_names import BUILT_IN, DINOV2, PRETRAINED, tidy_model
from subtype_shift.specs import Frozen, SeenCount
from subtype_shift.training.user_code import check_import_path

# Paths, which keep their case and never name a run.
PLACES = ("data", "hierarchy", "leave_out", "manifest", "runs_dir")
LISTS = ("models", "controls", "seeds", "split_seeds", "calibrators", "scores")
LIST_OF = {"seed": "seeds", "split_seed": "split_seeds"}
Control = Literal[
    "two_stage", "pretrained", "repeats", "uneven", "k_sweep", "forecast", "remedies",
    "second_opinion",
]  # fmt: skip
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class DeclaredFields(Frozen):
    """Each parameter in docs/parameters.md by itself. `StudyFields` checks them together."""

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
    backbone_size: int | None = Field(default=None, ge=14, le=1024)
    backbone_training: Literal["frozen", "fine_tuned"] = "frozen"
    stand_in_fold: int | None = Field(default=None, ge=0)
    corruption_images: int = Field(default=2000, ge=1, le=1_000_000)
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

    @model_validator(mode="before")
    @classmethod
    def _with_implied_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A list of seeds sets the single seed to its first, and a manifest sets the split."""
        implied: dict[str, tuple[str, object]] = {}
        if path := _none_if_blank(values.get("manifest")):
            from subtype_shift.study.own_split import read_split_file  # loads pandas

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
            from subtype_shift.data.subtype_lists import subtype_names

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
                "It should be a whole number, 'half', 'uneven' or 'official'."
            ) from None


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
    if field in ("loss", "augmentation", "calibrators", "scores"):
        return check_import_path(text.strip())
    return text if field in PLACES else text.strip().lower()


def _none_if_blank(value: Any) -> Any:  # noqa: ANN401 (whatever was typed)
    blank = isinstance(value, str) and value.strip().lower() in ("", "none", "null", "~")
    return None if blank else value


def _as_text(value: object) -> list[str]:
    return sorted(item.lower() for item in as_list(value))
