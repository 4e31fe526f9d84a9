"""A job is the work on one run. Doing one twice is harmless, so that is also how it resumes."""

import time
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, Self

from subtype_shift import files
from subtype_shift.errors import DamagedFileError, SubtypeShiftError, TooFewSubtypesError
from subtype_shift.runs import Run
from subtype_shift.runs.commands import settings_of
from subtype_shift.runs.store import is_whole
from subtype_shift.study import Study
from subtype_shift.study.controls import scored, swept, with_controls
from subtype_shift.study.own_methods import scores_lacking
from subtype_shift.training.identity import fault_of
from subtype_shift.training.machine import Machine

if TYPE_CHECKING:
    import submitit
    from submitit.helpers import DelayedSubmission

SETTLING_SECONDS = 5  # for a result to show on a network file system


@dataclass(frozen=True)
class Job:
    study: Study  # of one model, one seed and one split
    train: bool
    sweep: bool
    detect: bool
    machine: Machine

    @property
    def key(self) -> str:
        """The same for the same run."""
        return files.digest([self.study.split.model_dump(), self.study.specs[0].model_dump()])[:12]

    @property
    def title(self) -> str:
        """What tells it from the others, as the options of `subtype-shift train`."""
        settings = settings_of(self.study.split, self.study.specs[0])
        settings.pop("dataset", None)
        for side in ("seen", "unseen"):
            if subtypes := getattr(self.study.split, side):
                settings[side] = f"({len(subtypes):,} named)"
                settings.pop("seen_per_supertype", None)
        names = settings.pop("benchmark"), settings.pop("models")
        return " ".join(
            [*map(str, names), *(f"{name}={value}" for name, value in settings.items())]
        )

    @property
    def run(self) -> Run | None:
        try:
            return next(iter(self.study.finished()), None)
        except DamagedFileError:
            return None  # training repairs it

    def remaining(self, shipped_counts: bool) -> Self | None:
        """What is left to do. A shipped run has no checkpoint to make anything more from."""
        run = self.run
        sweep = self.sweep and not (run and run.has_sweep(self.study.sweep))
        detect = self.detect and not (run and run.has_detectors)
        more = sweep or detect or (run and scores_lacking(run, self.study.scores))
        left = self
        if self.train and run:
            usable = not run.shipped and is_whole(run.folder) and not fault_of(run)
            trained = usable or (run.shipped and shipped_counts and not more)
            left = replace(self, train=not trained)
        return left if left.train or more or not run else None

    def __call__(self) -> str | None:
        """Returns what went wrong, if it is something that the user can put right."""
        from subtype_shift.jobs import work  # loads torch

        try:
            if self.train:
                work.train(self.study, self.machine)
            (run,) = self.study.runs()
            if scores_lacking(run, self.study.scores):
                self.study.predictions(run, "seen_val", self.machine)
            if self.sweep:
                self.study.sweeps(self.machine)
            if self.detect:
                work.detect(self.study, self.machine)
        except TooFewSubtypesError as error:  # the remedies use as many folds as there are
            return None if self.study.controls else str(error)
        except (SubtypeShiftError, OSError) as error:
            return str(error)
        return None

    def checkpoint(self) -> "DelayedSubmission":
        """submitit's hook for a job that is pre-empted or out of time: queue it again as it is."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def jobs_of(study: Study, machine: Machine, train: bool, sweep: bool) -> list[Job]:
    """One for each distinct run of the study, its grid and their controls."""
    jobs: dict[str, Job] = {}
    for member in study.members:
        needs_sweep = swept(member) if sweep else []
        needs_scores = scored(member) if train else []
        for variant in with_controls(member) if train else needs_sweep:
            extras = variant in needs_sweep, variant in needs_scores
            scores = member.scores if train and (variant == member or extras[1]) else ()
            for repeat, model in product(variant.repeats, variant.models):
                job = Job(repeat.varied(models=[model], scores=scores), train, *extras, machine)
                if job.study.specs[0].protocol == "imported":  # there is nothing to compute
                    job = replace(job, train=False, sweep=False, detect=False)
                same = jobs.get(job.key, job)
                jobs[job.key] = replace(
                    same if same.study.scores else job,
                    sweep=same.sweep or job.sweep,
                    detect=same.detect or job.detect,
                )
    return list(jobs.values())


class Outcome(NamedTuple):
    job: Job
    fault: str | None


def outcome(job: Job, ended: "submitit.Job") -> Outcome:
    """Of a process that is no longer running. submitit's own `result` would wait for ever on one
    that was killed."""
    from submitit.core.utils import UncompletedJobError

    log = f"Its log is {ended.paths.stdout}"
    give_up = time.monotonic() + SETTLING_SECONDS
    while not ended.paths.result_pickle.exists() and time.monotonic() < give_up:
        time.sleep(0.5)
    if not ended.paths.result_pickle.exists():
        return Outcome(job, f"It was killed or cancelled. Run the same command to resume. {log}")
    try:
        return Outcome(job, ended.results()[0])
    except UncompletedJobError as error:
        cause = str(error).partition("\n----------------------\nYou can check")[0].strip()
        return Outcome(job, f"{cause.splitlines()[-1]} {log}")
