"""Starting a study's jobs as a command's options say."""

import argparse
import sys

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs.executor import Executor, launch
from subtype_shift.jobs.job import Job, jobs_of
from subtype_shift.jobs.plan import check_same_data, dry_run
from subtype_shift.jobs.preparation import check_own_code
from subtype_shift.study import Study
from subtype_shift.training.machine import Machine


def launch_jobs(study: Study, arguments: argparse.Namespace, train: bool, sweep: bool) -> list[Job]:
    """Do what is left of the study's jobs, and return them all. A dry run returns none."""
    if arguments.slurm and arguments.executor != "slurm":
        raise SubtypeShiftError("--slurm needs --executor slurm.")
    if arguments.jobs and arguments.executor == "inline":
        raise SubtypeShiftError("--jobs needs --executor local or --executor slurm.")
    for member in [] if train else study.members:
        member.runs()  # one error gives the command for each that is missing
    cache_dir = arguments.cache_dir and arguments.cache_dir.expanduser().resolve()
    machine = Machine(arguments.device, arguments.micro_batch, arguments.compile, cache_dir)
    jobs = jobs_of(study, machine, train, sweep)
    check_same_data(jobs)
    shipped_counts = sweep or bool(study.grid)  # `train` of one study makes a shipped run again
    remaining = [left for job in jobs if (left := job.remaining(shipped_counts))]
    check_own_code(remaining)
    if arguments.dry_run:
        print(dry_run(jobs, remaining))
        return []
    to_train = {job.key for job in remaining if job.train}
    for job in jobs:
        if job.train and job.key not in to_train and (run := job.run) and not run.shipped:
            print(f"{job.title}: already trained, so reusing {run.folder}", file=sys.stderr)
    launch(remaining, Executor(arguments.executor, arguments.jobs, dict(arguments.slurm)))
    return jobs
