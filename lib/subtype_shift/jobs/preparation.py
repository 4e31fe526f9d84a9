"""What is checked and fetched before any job starts."""

from collections.abc import Iterator, Sequence

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs.job import Job
from subtype_shift.runs import benchmark_of
from subtype_shift.runs.model_names import Model
from subtype_shift.study.dataset import Dataset, located
from subtype_shift.study.own_methods import check_own_methods


def check_own_code(jobs: Sequence[Job]) -> None:
    """Try the user's networks, losses, augmentations, calibrators and scores on random numbers."""
    for methods in dict.fromkeys((job.study.calibrators, job.study.scores) for job in jobs):
        check_own_methods(*methods)
    specs = (job.study.specs[0] for job in jobs if job.train)
    for spec in {(s.sources, s.recipe): s for s in specs if s.sources}.values():
        from subtype_shift.training.pipeline import try_out  # loads torch

        try_out(spec)


def fetch(jobs: Sequence[Job]) -> Iterator[tuple[Job, str]]:
    """Download datasets and weights here, for nodes that are offline. Yields the jobs that fail."""
    from subtype_shift.training.models import network_for  # loads torch

    faults: dict[object, str] = {}
    for job in jobs:
        study, (spec,) = located(job.study), job.study.specs
        if (needs := (study.benchmark, study.data, spec.model)) not in faults:
            faults[needs] = ""
            try:
                if benchmark_of(study.benchmark).downloads and not study.data:
                    Dataset(study)
                if Model.named(spec.model).pretrained and spec.protocol != "imported":
                    network_for(spec, 2, download=True)
            except (SubtypeShiftError, OSError) as error:
                faults[needs] = str(error)
        if faults[needs]:
            yield job, faults[needs]
