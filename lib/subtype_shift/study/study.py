"""A study: the runs that a set of parameters names."""

from collections.abc import Callable
from dataclasses import replace

from subtype_shift import files
from subtype_shift.data.sweeps import Sweep
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import Predictions
from subtype_shift.runs import Run
from subtype_shift.runs.commands import command_line
from subtype_shift.runs.store import find_run, imported_names
from subtype_shift.specs import RunSpec
from subtype_shift.study import own_methods
from subtype_shift.study.fields import PLACES, StudyFields
from subtype_shift.study.own_split import read_split_file

__all__ = ["PLACES", "Study"]


class Study(StudyFields):
    """Settings that name some runs. Its fields are the parameters in docs/parameters.md."""

    def _lookup(self) -> list[tuple["Study", RunSpec, Run | None]]:
        digest = read_split_file(self.manifest).digest if self.manifest else None
        return [
            (repeat, spec, find_run(self.store, repeat.split, spec, digest))
            for repeat in self.repeats
            for spec in repeat.specs
        ]

    def missing(self) -> list[RunSpec]:
        return [spec for _, spec, run in self._lookup() if not run]

    def finished(self) -> list[Run]:
        """Those of the study's runs that exist."""
        return [run for _, _, run in self._lookup() if run]

    def runs(self) -> list[Run]:
        """A finished run for each split seed, seed and model, in that order. This never trains."""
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
            opening = "No imported run has these settings. Import one with:"
            if spec.model not in imported:
                opening = f"{unknown('model', spec.model, sorted(imported))} Or import it with:"
        if absent := [name for name, digest in spec.sources or () if not digest]:
            opening = f"{absent[0]} was not found from this working directory. {opening}"
        return "\n  ".join([opening, *(each.command("train", spec) for each, spec in missing)])

    def command(self, verb: str, spec: RunSpec) -> str:
        """The `subtype-shift` command that does `verb` for one of this study's runs."""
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

    def unswept(self) -> list[Run]:
        """The finished runs that lack the study's corruption sweep."""
        return [run for run in self.finished() if not run.has_sweep(self.sweep)]

    def sweeps(self) -> dict[Run, Sweep]:
        """Each run's corruption sweep, made first from its checkpoint if there is none yet."""
        if self.unswept():
            from subtype_shift.jobs.work import sweep  # loads torch

            for repeat in self.repeats:
                sweep(repeat)
        return {run: run.sweep(self.sweep) for run in self.runs()}

    def own_calibrators(self) -> dict[str, Callable[[Predictions], own_methods.Calibrate]]:
        """By import path, each of `calibrators`: `fit(val)` gives a function that calibrates."""
        return {path: own_methods.checked_calibrator(path) for path in self.calibrators}

    def predictions(self, run: Run, split: str) -> Predictions:
        """A split of a run, with each of `scores` added under its import path.

        A score is fitted on the run's training features, and stored until its code changes.
        """
        found = run.predictions(split)
        stored = {path: own_methods.score_file(run, path) for path in self.scores}
        if lacking := [path for path, file in stored.items() if not file.exists()]:
            raise SubtypeShiftError(f"{lacking[0]} has not been computed for {run.title}.")
        scores = dict(found.scores)
        for path, file in stored.items():
            with files.reading(file, "Delete it."):
                scores[path] = files.read_arrays(file)[split]
        return replace(found, scores=scores) if stored else found
