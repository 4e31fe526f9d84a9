"""A study: the runs that a set of parameters names."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import count, takewhile
from typing import TYPE_CHECKING

import numpy as np

from subtype_shift import files
from subtype_shift.analysis.repeats import ENOUGH_SPLITS
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.folds import fold_of_subtypes
from subtype_shift.data.sweeps import Sweep
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import SPLITS, Predictions
from subtype_shift.runs import Run, benchmark_of
from subtype_shift.runs.commands import command_line
from subtype_shift.runs.model_names import Model
from subtype_shift.runs.record import CHECKPOINT_FILE, FEATURES_FILE
from subtype_shift.runs.run import split_for
from subtype_shift.runs.store import find_run, imported_names
from subtype_shift.specs import RunSpec
from subtype_shift.study import controls, own_methods
from subtype_shift.study.dataset import Dataset, located
from subtype_shift.study.fields import StudyFields
from subtype_shift.study.own_split import read_split_file
from subtype_shift.training.identity import usable_runs
from subtype_shift.training.machine import ANY_MACHINE, Machine

if TYPE_CHECKING:
    from subtype_shift.training.torch_dataset import SplitDataset, Transform


class Study(StudyFields):
    """The runs that a set of parameters describes, such as `Study(models=["resnet18"])`.

    Its keyword arguments are the parameters in docs/parameters.md. Where a method takes `machine`,
    it is a `subtype_shift.training.machine.Machine`, such as `Machine(device="cpu")`.
    """

    def _lookup(self) -> list[tuple["Study", RunSpec, Run | None]]:
        digest = read_split_file(self.manifest).digest if self.manifest else None
        return [
            (repeat, spec, find_run(self.store, repeat.split, spec, digest, usable_runs))
            for repeat in self.repeats
            for spec in repeat.specs
        ]

    def missing(self) -> list[RunSpec]:
        return [spec for _, spec, run in self._lookup() if not run]

    def finished(self) -> list[Run]:
        """Return the study's finished runs, and skip any that are not trained yet."""
        return [run for _, _, run in self._lookup() if run]

    def runs(self) -> list[Run]:
        """Return a `Run` for each split seed, training seed and model, in that order.

        This never trains. If a run is missing, the error gives the command that makes it.
        """
        found = self._lookup()
        if missing := [(repeat, spec) for repeat, spec, run in found if not run]:
            raise SubtypeShiftError(self._how_to_make(missing))
        runs = [run for _, _, run in found if run]
        trained = [run.record for run in runs if not run.imported]
        if len({r.manifest_digest for r in trained}) > len({r.split for r in trained}):
            raise SubtypeShiftError(
                "These runs were trained on different copies of the dataset: "
                f"{', '.join(str(run.folder) for run in runs)}. Train them all on one copy."
            )
        return runs

    def _how_to_make(self, missing: list[tuple["Study", RunSpec]]) -> str:
        spec, imported = missing[0][1], imported_names(self.store, self.benchmark)
        opening = "No run has these settings yet. Train with:"
        if spec.protocol == "imported":
            opening = (
                "No imported run has these settings. If you imported it with --seed, give the same "
                "value as -p seed. Or import one with:"
            )
            if spec.model not in imported:
                opening = f"{unknown('model', spec.model, sorted(imported))} Or import it with:"
        if absent := [name for name, digest in spec.sources or () if not digest]:
            opening = f"{absent[0]} was not found from this working directory. {opening}"
        return "\n  ".join([opening, *(each.command("train", spec) for each, spec in missing)])

    def command(self, verb: str, spec: RunSpec) -> str:
        """Return the command line for the run whose settings are `spec`, as in `Run.spec`.
        `verb` is a subcommand of `subtype-shift`, such as "train"."""
        options = ["--data", str(self.data)] if self.data else []
        options += ["--hierarchy", str(self.hierarchy)] if self.hierarchy else []
        options += ["--leave-out", str(self.leave_out)] if self.leave_out else []
        options += ["-p", "manifest", str(self.manifest)] if self.manifest else []
        if self.split_seeds:
            options += ["-p", "split_seeds", ",".join(map(str, self.split_seeds))]
        if verb == "corrupt":
            sweep = {"corruption_images", "corruption_seed"}
            for name, value in self.model_dump(include=sweep, exclude_defaults=True).items():
                options += ["-p", name, str(value)]
        return command_line(verb, self.split, spec, self.store, options)

    def on_each_benchmark(self) -> list["Study"]:
        """List this study, and then one of its finished models on each other benchmark."""
        from subtype_shift.study import other_benchmarks

        return other_benchmarks.with_other_benchmarks(self)

    def runs_to_show(self, one_split: bool = False) -> list[Run]:
        """List the runs that a chapter shows: the study's own, and those on other benchmarks.
        `one_split` keeps each benchmark's first split, for a figure of single subtypes or bins."""
        from subtype_shift.study import other_benchmarks

        runs = other_benchmarks.runs_to_show(self)
        first = {run.source: run.record.split.seed for run in reversed(runs)}
        return [run for run in runs if not one_split or run.record.split.seed == first[run.source]]

    def resamples_for(self, run: Run) -> int:
        """Return `resamples`, or 0 if `runs_to_show` has the run's model on so many splits that
        their spread gives the interval."""
        return 0 if self._splits_shown[run.source, run.title] >= ENOUGH_SPLITS else self.resamples

    @cached_property
    def _splits_shown(self) -> Counter[tuple[str, str]]:
        splits = {(run.source, run.title, run.record.split.seed) for run in self.runs_to_show()}
        return Counter((source, title) for source, title, _ in splits)

    @property
    def credit(self) -> str | None:
        """The attribution to print under the benchmark's images, or None if they may not be
        shown."""
        return benchmark_of(self.benchmark).credit

    def control(self, name: str) -> list["Study"]:
        """List the variants of this study that a control experiment compares.

        `name` is a value of the `controls` parameter, or "longer" (four times the epochs),
        "remedy_base" (the model that remedies are tried on), "forecast_bases" (that model on three
        splits) or "opinion" (the second opinion's backbone).
        """
        if name not in controls.VARIANTS:
            raise SubtypeShiftError(unknown("control", name, controls.VARIANTS))
        return controls.VARIANTS[name](self)

    def control_runs(self, name: str) -> list[Run]:
        """List the finished runs of `control(name)`. For "uneven" they are the study's own runs,
        if its supertypes already differ in their number of seen subtypes."""
        if name == "uneven":
            return controls.runs_of_uneven_diversity(self)
        return controls.finished(self.control(name))

    def pairs(self, name: str) -> list[tuple[Run, Run]]:
        """Pair each finished run of the control "two_stage" or "pretrained" with the plain run
        that answered the same images. The plain run comes first."""
        if name not in controls.PAIRS:
            raise SubtypeShiftError(unknown("paired control", name, controls.PAIRS))
        return controls.PAIRS[name](self)

    def folds(self) -> list[Run]:
        """List the cross-validation runs of the study's last model, or none if any is missing."""
        own = self.varied(models=self.models[-1:], seed=self.seed, split_seed=self.split_seed)
        run = next(iter(own.finished()), None)
        if not run or run.auxiliary:  # a fold's test set must not be fitted on
            return []
        found = (own.varied(stand_in_fold=number).finished() for number in count())
        if run.imported:  # it has no manifest, so its folds are those that were imported
            return [runs[0] for runs in takewhile(bool, found)]
        folds = [next(found) for _ in set(fold_of_subtypes(run.manifest).values())]
        return [runs[0] for runs in folds] if all(folds) else []

    def to_train(self, control: str | None = None, sweep: bool = False) -> str:
        """Give, as Markdown, the commands that would train what the study or one of its controls
        lacks, with `sweep` its corruption sweeps too. It is empty if nothing is lacking."""
        variants = self.control(control) if control else self.repeats
        missing = [(each, spec) for each in variants for spec in each.missing()]
        if any(spec.protocol == "imported" for _, spec in missing):
            return "**This experiment needs images to train on**, and this benchmark was imported."
        commands = [each.command("train", spec) for each, spec in missing]
        if sweep:
            unswept = (each for each in variants if each.missing() or each.unswept())
            commands += [each.command("corrupt", each.specs[0]) for each in unswept]
        lines = ["**Not run yet.** These commands fill it in:\n", "```", *commands, "```"]
        return "\n".join(lines) if commands else ""

    def unswept(self) -> list[Run]:
        """The finished runs that lack the study's corruption sweep."""
        return [run for run in self.finished() if not run.has_sweep(self.sweep)]

    def sweeps(self, machine: Machine = ANY_MACHINE) -> dict[Run, Sweep]:
        """Return each run's corruption sweep: its results under every image corruption and
        severity. A missing sweep is first computed from the run's checkpoint."""
        for run in self.unswept():
            catalog = self.images_for(run, "A new corruption sweep", machine)
            from subtype_shift.training.corruption_sweep import add_sweep  # loads torch

            add_sweep(run, self.sweep, catalog, machine)
        return {run: run.sweep(self.sweep) for run in self.runs()}

    def images_for(self, run: Run, purpose: str, machine: Machine) -> Catalog:
        self.require_checkpoint(run, purpose)
        return Dataset.of_run(run, self).decoded(machine)

    def require_checkpoint(self, run: Run, purpose: str) -> None:
        run.require_images(purpose)
        # A stored record is never reason enough to import code: the study must name it too.
        model = Model.named(run.spec.model)
        named = {name for study in self.members for name in (*study.models, study.cheap_model)}
        if model.library == "user" and model.name not in named:
            raise SubtypeShiftError(
                f"{purpose} would run the code of {model.name}. To allow that, name the run by its "
                f"parameters, with -p models {model.name}"
            )
        if not (run.folder / CHECKPOINT_FILE).exists():
            command = self.command("train", run.spec) if run.record.split == self.split else None
            raise SubtypeShiftError(
                f"{purpose} needs {run.title}'s checkpoint, and "
                f"{'shipped runs have none' if run.shipped else 'it is missing'}. "
                f"Train it with: {command or run.command('train')}"
            )

    def features(self, run: Run, machine: Machine = ANY_MACHINE) -> dict[str, np.ndarray]:
        """A run's penultimate features by split, and its training labels as "train_labels"."""
        if run.imported:
            with files.reading(run.folder / FEATURES_FILE, _import_features(run)):
                return files.read_arrays(run.folder / FEATURES_FILE)
        catalog = self.images_for(run, "Computing features", machine)
        from subtype_shift.training.pipeline import run_features  # loads torch

        return run_features(run, catalog, machine)

    def torch_dataset(self, split: str, transform: "Transform | None" = None) -> "SplitDataset":
        """One of the four splits as a torch Dataset of (image, label), with images from 0 to 1."""
        from subtype_shift.training.torch_dataset import SplitDataset

        if split not in SPLITS:
            raise SubtypeShiftError(unknown("split", split, SPLITS))
        dataset = Dataset(located(self))
        manifest = split_for(dataset.manifest, self.specs[0])
        return SplitDataset(manifest, dataset.decoded(ANY_MACHINE), split, transform)

    def own_calibrators(self) -> dict[str, Callable[[Predictions], own_methods.Calibrate]]:
        """Load your own calibrators, which the `calibrators` parameter lists by import path.

        The result maps each path to a function that takes validation `Predictions`, and returns
        the fitted calibrator.
        """
        return {path: own_methods.checked_calibrator(path) for path in self.calibrators}

    def predictions(self, run: Run, split: str, machine: Machine = ANY_MACHINE) -> Predictions:
        """Return a run's `Predictions` on one split, with your own novelty scores added.

        The `scores` parameter lists them by import path, which is also their key in the result's
        `scores`. One that is fitted on training features is stored until its code changes.
        """
        if lacking := own_methods.scores_lacking(run, self.scores):
            if "train" not in (features := self.features(run, machine)):
                raise SubtypeShiftError(f"Scores are fitted on train. {_import_features(run)}")
            for path in lacking:
                scores = own_methods.compute_score(path, features)
                files.write_arrays(own_methods.score_file(run, path), scores)
        found, own = run.predictions(split), {}
        for path in self.scores:
            if own_methods.is_of_outputs(path):
                own[path] = own_methods.score_outputs(path, run.predictions("seen_val"), found)
                continue
            with files.reading(file := own_methods.score_file(run, path), "Delete it."):
                own[path] = files.read_arrays(file)[split]
        return replace(found, scores={**found.scores, **own}) if own else found


def _import_features(run: Run) -> str:
    return (
        f"Import {run.title} again, from a table with feature_<name> columns and rows of train: "
        f"{run.command('train')} --replace"
    )
