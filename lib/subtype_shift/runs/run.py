"""The run store: STORE/BENCHMARK/splitSEED-DIGEST/MODEL-DIGEST/. Reading it needs no torch."""

import math
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from subtype_shift import files
from subtype_shift.data.benchmarks import BENCHMARKS, usual_split
from subtype_shift.data.folds import stand_in_split
from subtype_shift.data.manifest import MANIFEST_FILE, SPLITS, Manifest
from subtype_shift.data.sweeps import Sweep, SweepSpec
from subtype_shift.errors import DamagedFileError, SubtypeShiftError
from subtype_shift.locations import SHIPPED_RESULTS, runs_folder
from subtype_shift.predictions import Predictions
from subtype_shift.runs.recipes import TUNABLE, usual_recipe
from subtype_shift.specs import Frozen, RunSpec, SplitSpec

RECORD_FILE, EXAMPLES_FILE, CHECKPOINT_FILE = "run.json", "examples.npz", "checkpoint.safetensors"
DETECTORS_FILE = "detectors.npz"
RESTORE_SHIPPED = "Restore it with `git restore results`, or install subtype-shift again."
MODEL_TITLES = {
    "alexnet": "AlexNet",
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "vit_b_16": "ViT-B/16",
    "convnext_tiny": "ConvNeXt-T",
    "resnet9": "ResNet-9",
    "small_cnn": "Small CNN",
    "resnet18.a1_in1k": "Pretrained ResNet-18",
    "resnet50.a1_in1k": "Pretrained ResNet-50",
}


class RunRecord(Frozen):
    """The content of run.json. It is written last, so it marks a finished run."""

    split: SplitSpec
    manifest_digest: str
    spec: RunSpec
    parameter_count: int
    commit: str | None
    hardware: str
    precision: str
    micro_batch: int | None = None  # images in a pass, if gradients were accumulated
    versions: dict[str, str]
    selected_epoch: int
    input_size: int | None = None  # what the selected model enlarges images to
    history: list[dict[str, float]]
    first_stage: list[dict[str, float]] = Field(default_factory=list)  # two_stage's subtype epochs
    dispersion: list[float]  # of each supertype's training features


@dataclass(frozen=True, eq=False)
class Run:
    """A finished training run. `seen` and `unseen` are its test splits' `Predictions`."""

    folder: Path
    record: RunRecord
    _loaded: dict[str, Predictions] = field(default_factory=dict, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self.folder == other.folder

    def __hash__(self) -> int:
        return hash(self.folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        rebuild = "Run its `subtype-shift train` command again, or delete its folder."
        with files.reading(folder / RECORD_FILE, RESTORE_SHIPPED if _shipped(folder) else rebuild):
            return cls(folder, RunRecord(**files.read_json(folder / RECORD_FILE)))

    @property
    def title(self) -> str:
        return MODEL_TITLES.get(self.record.spec.model, self.record.spec.model)

    @property
    def source(self) -> str:
        """The benchmark's title, marked if the run cannot count as a reproduction."""
        split = self.record.split
        marks = {
            "by family": split.rank == "family",
            "uneven split": split.seen_per_supertype == "uneven",
            "scaled down": self.scaled_down,
        }
        return ", ".join([BENCHMARKS[split.benchmark].title, *(m for m in marks if marks[m])])

    @property
    def shipped(self) -> bool:
        return _shipped(self.folder)

    @property
    def synthetic(self) -> bool:
        return BENCHMARKS[self.record.split.benchmark].synthetic

    @property
    def auxiliary(self) -> bool:
        """Whether its "unseen" subtypes are seen ones, held out to stand in for them."""
        return self.record.spec.stand_in_fold is not None

    @property
    def shortened(self) -> bool:
        spec = self.record.spec
        return spec.recipe.epochs < usual_recipe(spec.model, spec.recipe.size).epochs

    @property
    def scaled_down(self) -> bool:
        split, benchmark = self.record.split, BENCHMARKS[self.record.split.benchmark]
        fewer_images = (split.images_per_subtype or math.inf) < (benchmark.cap or math.inf)
        smaller = self.record.spec.recipe.size < benchmark.image_size
        budget = split.train_per_supertype is not None
        return self.shortened or fewer_images or smaller or budget or self._lacks_subtypes

    @cached_property
    def _lacks_subtypes(self) -> bool:
        """Whether over 1% of a whole benchmark's subtypes were left out."""
        split, expected = self.record.split, BENCHMARKS[self.record.split.benchmark].subtypes
        if not expected or self.auxiliary or _unusual(split).keys() - {"seed", "val_fraction"}:
            return False
        return len({*self.seen.subtypes, *self.unseen.subtypes}) < 0.99 * expected

    @property
    def plain(self) -> bool:
        """Whether it was trained on all its seen subtypes, with plain cross-entropy."""
        recipe = self.record.spec.recipe
        return not (self.auxiliary or recipe.label_smoothing or recipe.subtype_loss)

    @property
    def comparable(self) -> bool:
        """Whether it is a real, plain, full-length run on a split of the usual shape."""
        shape = _unusual(self.record.split).keys() - {"seed", "val_fraction", "dataset"}
        return self.plain and not (self.synthetic or self.scaled_down or shape)

    def command(self, verb: str) -> str:
        """The `subtype-shift` command that does `verb` for a run with these settings."""
        store = None if self.shipped else self.folder.parents[2]
        return command_line(verb, self.record.split, self.record.spec, store)

    @property
    def repair(self) -> str:
        """What to do about a damaged file of this run."""
        return RESTORE_SHIPPED if self.shipped else f"Rebuild it with: {self.command('train')}"

    @cached_property
    def manifest(self) -> Manifest:
        whole = Manifest.load(self.folder.parent / MANIFEST_FILE, self.repair)
        return split_for(whole, self.record.spec)

    def predictions(self, split: str) -> Predictions:
        """Of "train", "seen_val", "test_seen" or "test_unseen"."""
        if split not in self._loaded:
            self._loaded[split] = Predictions.load(self.folder / f"{split}.npz", self.repair)
        return self._loaded[split]

    @property
    def seen(self) -> Predictions:
        return self.predictions("test_seen")

    @property
    def unseen(self) -> Predictions:
        return self.predictions("test_unseen")

    @property
    def has_detectors(self) -> bool:
        return (self.folder / DETECTORS_FILE).exists()

    def with_detectors(self, split: str) -> Predictions:
        """A split's predictions, with the remedies' further novelty scores if the run has them."""
        found, path = self.predictions(split), self.folder / DETECTORS_FILE
        if not self.has_detectors:
            return found
        with files.reading(
            path, RESTORE_SHIPPED if self.shipped else "Delete it, and train again."
        ):
            stored = {tuple(key.split(".")): v for key, v in files.read_arrays(path).items()}
            more = {name: values for (owner, name), values in stored.items() if owner == split}
            return replace(found, scores={**found.scores, **more})

    def has_sweep(self, spec: SweepSpec) -> bool:
        return (self.folder / spec.file_name).exists()

    def sweep(self, spec: SweepSpec) -> Sweep:
        redo = "Delete it, and run `subtype-shift corrupt` for this run again."
        return Sweep.load(self.folder / spec.file_name, RESTORE_SHIPPED if self.shipped else redo)

    def thumbnails(self) -> dict[tuple[str, int], np.ndarray]:
        """The pixels of the run's example images, by split and row."""
        with files.reading(self.folder / EXAMPLES_FILE, self.repair):
            saved = files.read_arrays(self.folder / EXAMPLES_FILE)
            keys = zip(saved["split"].tolist(), saved["row"].tolist(), strict=True)
            return dict(zip(keys, saved["pixels"], strict=True))


def _shipped(folder: Path) -> bool:
    return folder.is_relative_to(SHIPPED_RESULTS)


def is_whole(folder: Path) -> bool:
    """Whether a run in the user's store is finished, with every file readable."""
    try:
        run = Run.open(folder)
        _ = run.manifest, run.thumbnails()
        for split in SPLITS:
            run.predictions(split)
    except DamagedFileError:
        return False
    return (folder / CHECKPOINT_FILE).exists()


def _unusual(split: SplitSpec) -> dict[str, object]:
    usual = usual_split(split.benchmark).model_dump()
    return {name: value for name, value in split.model_dump().items() if value != usual[name]}


def split_for(manifest: Manifest, spec: RunSpec) -> Manifest:
    """What a run trains and is tested on: the manifest itself, unless the run is auxiliary."""
    return manifest if spec.stand_in_fold is None else stand_in_split(manifest, spec.stand_in_fold)


def run_folder(store: Path, manifest: Manifest, spec: RunSpec) -> Path:
    """Any change to the settings or the data gives another folder."""
    name = (
        f"{spec.model}-{files.digest([manifest.digest, spec.model_dump(exclude_none=True)])[:10]}"
    )
    split = f"split{manifest.spec.seed}-{manifest.digest[:10]}"
    return store / manifest.spec.benchmark / split / name


def list_runs(stores: Iterable[Path], pattern: str = "*/*/*") -> list[Run]:
    return [
        Run.open(record.parent)
        for store in dict.fromkeys(stores)
        for record in sorted(store.glob(f"{pattern}/{RECORD_FILE}"))
    ]


def find_run(store: Path, split: SplitSpec, spec: RunSpec) -> Run | None:
    """The user's run with exactly these settings, or else the shipped one."""
    for place in (store, SHIPPED_RESULTS):
        candidates = list_runs([place], f"{split.benchmark}/split{split.seed}-*/{spec.model}-*")
        found = [run for run in candidates if (run.record.split, run.record.spec) == (split, spec)]
        if len(found) > 1:
            raise SubtypeShiftError(
                f"{found[0].folder} and {found[1].folder} have the same settings, but were trained "
                "on different copies of the dataset. Move one of them away."
            )
        if found:
            return found[0]
    return None


def settings_of(split: SplitSpec, spec: RunSpec) -> dict[str, object]:
    """The parameters that ask for a run: its benchmark, its model and whatever is not usual."""
    changed = {"benchmark": split.benchmark, **_unusual(split)} | spec.model_dump(
        include={"protocol", "seed", "stand_in_fold"}, exclude_defaults=True
    )
    if split.seed:
        changed |= {"split_seed": split.seed, "seed": spec.seed}
    if spec.protocol == "frozen":  # it follows from the model
        del changed["protocol"]
    if spec.recipe.size != BENCHMARKS[split.benchmark].image_size:
        changed["image_size"] = spec.recipe.size
    usual = usual_recipe(spec.model, spec.recipe.size).model_dump()
    recipe = spec.recipe.model_dump()
    changed |= {name: recipe[name] for name in TUNABLE if recipe[name] != usual[name]}
    return changed | {"models": spec.model}


def command_line(
    verb: str, split: SplitSpec, spec: RunSpec, store: Path | None, options: Iterable[str] = ()
) -> str:
    words = ["subtype-shift", verb]
    for name, value in settings_of(split, spec).items():
        words += ["-p", name, str(value)]
    if store and store != runs_folder():
        words += ["--runs-dir", str(store)]
    return shlex.join([*words, *options])
