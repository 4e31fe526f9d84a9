"""A finished run, and reading its files. This needs no torch, and imports no user's code."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
import pandas as pd

from subtype_shift import files
from subtype_shift.data.benchmarks import BENCHMARKS, Benchmark
from subtype_shift.data.folds import held_out_split
from subtype_shift.data.manifest import MANIFEST_FILE, Manifest
from subtype_shift.data.sweeps import Sweep, SweepSpec
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.predictions import Predictions
from subtype_shift.runs.commands import command_line, unusual_settings
from subtype_shift.runs.model_names import Model
from subtype_shift.runs.recipes import usual_recipe
from subtype_shift.runs.record import DETECTORS_FILE, EXAMPLES_FILE, RECORD_FILE, RunRecord
from subtype_shift.specs import Recipe, RunSpec

RESTORE_SHIPPED = "Restore it with `git restore results`, or install subtype-shift again."
# Releases up to 0.2.0 trained every head like this, and did not record it. Never change it.
UNRECORDED_HEAD = Recipe(
    optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=20, crop_padding=0, flip=False
)
UNRECORDED_STEPS = 32  # the fewest in a head's epoch, from 0.2.0 on


@dataclass(frozen=True)
class Run:
    """One trained or imported model. `seen` and `unseen` are its test splits' `Predictions`."""

    folder: Path
    record: RunRecord = field(compare=False)
    _loaded: dict[str, Predictions] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def open(cls, folder: Path) -> Self:
        rebuild = "Run its `subtype-shift train` command again, or delete its folder."
        with files.reading(folder / RECORD_FILE, RESTORE_SHIPPED if _shipped(folder) else rebuild):
            return cls(folder, RunRecord(**files.read_json(folder / RECORD_FILE)))

    @cached_property
    def spec(self) -> RunSpec:
        """Its training settings. For a run of an older release, unrecorded ones are filled in."""
        spec, recipe = self.record.spec, self.record.spec.recipe
        if spec.protocol == "two_stage" and not spec.head:
            head = UNRECORDED_HEAD.model_copy(update=self._unrecorded_steps(UNRECORDED_HEAD))
            return spec.model_copy(update={"head": head})
        if spec.protocol == "frozen" and not recipe.backbone_size:
            known = self._unrecorded_steps(recipe) | {"backbone_size": self.record.input_size}
            return spec.model_copy(update={"recipe": recipe.model_copy(update=known)})
        return spec

    def _unrecorded_steps(self, head: Recipe) -> dict[str, int | None]:
        """0.1.0 never repeated a training set. That differs from 0.2.0 only on a small one."""
        if self.record.versions.get("subtype-shift") == "0.1.0" and not self.shipped:
            train = Manifest.load(self.folder.parent / MANIFEST_FILE).rows("train")
            if len(train) < UNRECORDED_STEPS * head.batch_size:
                return {"fewest_steps": None}
        return {"fewest_steps": UNRECORDED_STEPS}

    @property
    def imported(self) -> bool:
        """Whether it came from `subtype-shift import`, and so has only predictions and features."""
        return self.record.imported is not None

    @property
    def has_images(self) -> bool:
        """Whether its images can be shown or corrupted. False if imported."""
        return not self.imported

    @property
    def title(self) -> str:
        if self.record.imported:
            return self.record.imported.model
        title = Model.named(self.record.spec.model).title
        return f"{title}, fine-tuned" if self.record.spec.protocol == "fine_tuned" else title

    @property
    def source(self) -> str:
        """The benchmark's title, followed by a note such as "scaled down" or "own split" if the
        run cannot count as a reproduction of the paper."""
        split, size = self.record.split, self.record.spec.recipe.size
        marks = {
            f"{size} px": split.benchmark == "tiny-imagenet" and size == 224,
            "by family": split.rank == "family",
            "uneven split": split.seen_per_supertype == "uneven",
            "own split": bool(split.seen or split.unseen),
            "regrouped": bool(split.dataset) and split.benchmark != "folders",
            "scaled down": self.scaled_down,
            "imported": self.imported,
        }
        return ", ".join([benchmark_of(self).title, *(m for m in marks if marks[m])])

    @property
    def store(self) -> Path:
        return self.folder.parents[2]

    @property
    def shipped(self) -> bool:
        return _shipped(self.folder)

    @property
    def synthetic(self) -> bool:
        return benchmark_of(self).synthetic

    @property
    def auxiliary(self) -> bool:
        """Whether it is a cross-validation run, whose "unseen" subtypes are held-out seen ones."""
        return self.record.spec.stand_in_fold is not None

    @property
    def shortened(self) -> bool:
        spec = self.record.spec
        usual = usual_recipe(spec.model, spec.recipe.size, spec.protocol)
        return not self.imported and spec.recipe.epochs < usual.epochs

    @property
    def scaled_down(self) -> bool:
        if self.imported:
            return False
        split, benchmark = self.record.split, benchmark_of(self)
        fewer_images = (split.images_per_subtype or math.inf) < (benchmark.cap or math.inf)
        smaller = self.record.spec.recipe.size < benchmark.image_size
        budget = split.train_per_supertype is not None
        return self.shortened or fewer_images or smaller or budget or self._lacks_subtypes

    @cached_property
    def _lacks_subtypes(self) -> bool:
        """Whether over 1% of a whole benchmark's subtypes were left out."""
        split, expected = self.record.split, benchmark_of(self).subtypes
        reshaped = unusual_settings(split).keys() - {"seed", "val_fraction"}
        if not expected or self.auxiliary or reshaped:
            return False
        return len({*self.seen.subtypes, *self.unseen.subtypes}) < 0.99 * expected

    @property
    def plain(self) -> bool:
        """Whether it was trained on all its seen subtypes, with plain cross-entropy."""
        recipe = self.record.spec.recipe
        changes = recipe.label_smoothing, recipe.subtype_loss, *recipe.own_code
        return not (self.auxiliary or any(changes))

    @property
    def comparable(self) -> bool:
        """Whether it is `plain`, uses the benchmark's default split settings at any seed, and is
        not imported, synthetic or scaled down."""
        shape = unusual_settings(self.record.split).keys() - {"seed", "val_fraction"}
        if self.record.split.benchmark == "folders":
            shape.discard("dataset")
        return self.plain and not (self.imported or self.synthetic or self.scaled_down or shape)

    def command(self, verb: str) -> str:
        """Return this run's command line for the subcommand `verb`, such as "train"."""
        store = None if self.shipped else self.store
        return command_line(verb, self.record.split, self.spec, store)

    @property
    def repair(self) -> str:
        """What to do about a damaged file of this run."""
        return RESTORE_SHIPPED if self.shipped else f"Rebuild it with: {self.command('train')}"

    @cached_property
    def manifest(self) -> Manifest:
        self.require_images("Listing a split's images")
        whole = Manifest.load(self.folder.parent / MANIFEST_FILE, self.repair)
        return split_for(whole, self.record.spec)

    def require_images(self, purpose: str) -> None:
        if not self.has_images:
            raise SubtypeShiftError(
                f"{purpose} needs images, and {self.title} was imported as a table of predictions."
            )

    @property
    def seen_subtype_counts(self) -> pd.Series:
        """How many seen subtypes each class has, by class name."""
        if self.has_images:
            return self.manifest.seen_subtype_counts
        splits = map(self.predictions, filter(self.has_split, ("seen_val", "test_seen")))
        subtypes = pd.concat(pd.Series(split.subtypes, split.labels) for split in splits)
        counts = subtypes.groupby(level=0).nunique().reindex(range(len(self.seen.classes)))
        names = pd.Index(self.seen.classes, name="supertype")
        return counts.fillna(0).astype(int).set_axis(names).rename("subtype")

    def has_split(self, split: str) -> bool:
        """Whether it has predictions on `split`. Imported runs, and most of those that come with
        the project, have none on "train"."""
        return (self.folder / f"{split}.npz").exists()

    def predictions(self, split: str) -> Predictions:
        """Load its `Predictions` on "train", "seen_val", "test_seen" or "test_unseen"."""
        if self.imported and split in ("train", "seen_val") and not self.has_split(split):
            raise SubtypeShiftError(f"{self.title} was imported without outputs on {split} rows.")
        lacks_unseen = split == "test_unseen" and not self.imported and not self.has_split(split)
        if lacks_unseen and split not in self.manifest.splits:
            raise SubtypeShiftError(
                f"{self.title} was trained on every subtype, so it has no unseen one to be tested "
                "on. Train it with -p controls forecast, and audit the study for a forecast."
            )
        if split not in self._loaded:
            self._loaded[split] = Predictions.load(self.folder / f"{split}.npz", self.repair)
        return self._loaded[split]

    @cached_property
    def seen(self) -> Predictions:
        """A user's class with no unseen subtype gets no weight: it would confound the gaps."""
        seen = self.predictions("test_seen")
        if self.record.split.benchmark != "folders" or not self.has_split("test_unseen"):
            return seen
        return seen.with_class_mix(np.bincount(self.unseen.labels, minlength=len(seen.classes)) > 0)

    @property
    def unseen(self) -> Predictions:
        return self.predictions("test_unseen")

    @property
    def has_detectors(self) -> bool:
        return (self.folder / DETECTORS_FILE).exists()

    def with_detectors(self, split: str) -> Predictions:
        """Like `predictions`, with the further novelty scores that the remedies use, such as the
        nearest-neighbour distance, if the run has them."""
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
        self.require_images("Showing examples")
        with files.reading(self.folder / EXAMPLES_FILE, self.repair):
            saved = files.read_arrays(self.folder / EXAMPLES_FILE)
            keys = zip(saved["split"].tolist(), saved["row"].tolist(), strict=True)
            return dict(zip(keys, saved["pixels"], strict=True))


def _shipped(folder: Path) -> bool:
    return folder.is_relative_to(SHIPPED_RESULTS)


def benchmark_of(subject: Run | str) -> Benchmark:
    """The facts about a run's benchmark, or a named one. Any name may have been imported."""
    name = title = subject if isinstance(subject, str) else subject.record.split.benchmark
    if isinstance(subject, Run) and subject.record.imported:
        title = subject.record.imported.benchmark

    def no_images(_: object) -> NoReturn:
        raise SubtypeShiftError(f"{title} was imported as predictions, so it has no images.")

    return BENCHMARKS.get(name) or Benchmark(title, no_images, "own", 2, 0, seen="official")


def split_for(manifest: Manifest, spec: RunSpec) -> Manifest:
    """What a run trains and is tested on: the manifest itself, unless the run is auxiliary."""
    return manifest if spec.stand_in_fold is None else held_out_split(manifest, spec.stand_in_fold)


def list_runs(stores: Iterable[Path], pattern: str = "*/*/*") -> list[Run]:
    return [
        Run.open(record.parent)
        for store in dict.fromkeys(stores)
        for record in sorted(store.glob(f"{pattern}/{RECORD_FILE}"))
    ]
