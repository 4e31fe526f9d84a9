"""Running a list of jobs. One that fails never stops the rest."""

import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from subtype_shift.data.cache import check_room
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import plan
from subtype_shift.jobs.job import Job, Outcome
from subtype_shift.jobs.preparation import fetch
from subtype_shift.runs import benchmark_of


class Executor(NamedTuple):
    kind: Literal["inline", "local", "slurm"] = "inline"
    at_once: int | None = None
    slurm_options: Mapping[str, str] = {}


def launch(jobs: Sequence[Job], executor: Executor) -> None:
    """Raises one error at the end, with every job that failed."""
    failed: dict[str, list[str]] = {}
    for number, (job, fault) in enumerate(_outcomes(jobs, executor), 1):
        if fault:
            failed.setdefault(fault, []).append(job.title)
        if executor.kind != "inline" or (len(jobs) > 1 and not fault):
            state = "failed" if fault else "finished"
            print(f"[{number}/{len(jobs)}] {job.title}: {state}", file=sys.stderr)
    count = sum(map(len, failed.values()))
    if len(failed) == 1 and count == len(jobs):
        raise SubtypeShiftError(*failed)
    if failed:
        causes = [f"- {'; '.join(titles)}\n  {fault}" for fault, titles in failed.items()]
        raise SubtypeShiftError("\n".join([f"{count} of {len(jobs)} jobs failed.", *causes]))


def _outcomes(jobs: Sequence[Job], executor: Executor) -> Iterator[Outcome]:
    """Missing data and a lack of disk are found before anything starts."""
    faults = {job.key: fault for job, fault in fetch(jobs)} if executor.kind == "slurm" else {}
    surveys = plan.survey([job for job in jobs if benchmark_of(job.study.benchmark).from_files])
    faults |= {key: found.fault for key, found in surveys.items() if found.fault}
    if ready := [job for job in jobs if job.key not in faults]:
        check_room(plan.cache_need(surveys), ready[0].machine.cache(ready[0].study.store))
        for fault in dict.fromkeys(faults.values()):
            print(f"Going on without some jobs. {fault}", file=sys.stderr)
    yield from (Outcome(job, faults[job.key]) for job in jobs if job.key in faults)
    if not ready or executor.kind == "inline":
        yield from map(_inline, ready)
    elif executor.kind == "local":
        from subtype_shift.jobs.local import run_locally

        yield from run_locally(ready, ready[0].study.store / "jobs", executor.at_once)
    else:
        from subtype_shift.jobs.slurm import run_on_slurm

        folder = ready[0].study.store / "jobs"
        yield from run_on_slurm(ready, folder, executor.at_once, executor.slurm_options)


def _inline(job: Job) -> Outcome:
    try:
        return Outcome(job, job())
    except Exception as error:  # even a fault of ours should not cost the jobs after it
        traceback.print_exc()
        return Outcome(job, f"{type(error).__name__}: {error}")
