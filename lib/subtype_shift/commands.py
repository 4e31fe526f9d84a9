"""What each command does. torch is imported only by those that run a network."""

import argparse
import json
import sys
from collections.abc import Sequence

from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.manifest import MANIFEST_FILE, SPLITS
from subtype_shift.datasets import Dataset
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.launching.jobs import Job, jobs_of
from subtype_shift.launching.launcher import Executor, launch
from subtype_shift.launching.plan import check_same_data, dry_run
from subtype_shift.locations import SHIPPED_RESULTS, runs_folder
from subtype_shift.machine import Machine
from subtype_shift.parameters import read_parameter_file
from subtype_shift.report.listing import as_text, describe, reading_order, sweep_summary
from subtype_shift.runs import Run, list_runs
from subtype_shift.study import PLACES, Study

GAP_TOO_LARGE = 3  # the exit status; 1 is an error and 2 a wrong option


def split_command(arguments: argparse.Namespace) -> None:
    study = Study.from_values(_given(arguments, tuple(Study.model_fields)))
    manifest = Dataset(study).manifest
    path = arguments.out / MANIFEST_FILE if arguments.out.is_dir() else arguments.out
    manifest.save(path)
    counts = ", ".join(f"{len(manifest.rows(split)):,} {split}" for split in SPLITS)
    print(
        f"{BENCHMARKS[study.benchmark].title}: {len(manifest.supertypes)} supertypes, "
        f"{len(manifest.seen_subtypes):,} seen and {len(manifest.unseen_subtypes):,} unseen "
        f"subtypes; {counts}.\nWrote {path}"
    )


def train_command(arguments: argparse.Namespace) -> None:
    if jobs := _launch(study_of(arguments), arguments, train=True, sweep=False):
        runs = [run for job in jobs for run in job.study.finished()]
        print(as_text([describe(run) for run in runs]), *(run.folder for run in runs), sep="\n")


def corrupt_command(arguments: argparse.Namespace) -> None:
    for job in _launch(study_of(arguments), arguments, train=False, sweep=True):
        for run, sweep in job.study.sweeps().items():
            print(sweep_summary(run, sweep))


def runs_command(arguments: argparse.Namespace) -> None:
    if arguments.runs_dir and not arguments.runs_dir.is_dir():
        raise SubtypeShiftError(f"{arguments.runs_dir} is not a folder. Check --runs-dir.")
    runs = list_runs([SHIPPED_RESULTS, runs_folder(arguments.runs_dir)])
    runs = sorted((run for run in runs if not run.auxiliary), key=reading_order)
    descriptions = [describe(run, RESAMPLES if arguments.intervals else 0) for run in runs]
    print(json.dumps(descriptions, indent=2) if arguments.json else as_text(descriptions))


def reproduce_command(arguments: argparse.Namespace) -> None:
    from subtype_shift.report import site

    study = study_of(arguments)
    site.check_can_build(arguments.out)  # before hours of training, not after
    may_train = bool(arguments.file or arguments.parameter)
    if _launch(study, arguments, train=may_train, sweep=True):
        print(f"The site is at {site.build(study, arguments.out)}")


def audit_command(arguments: argparse.Namespace) -> int:
    from subtype_shift.auditing.audit import audit

    table, limit = arguments.table.resolve(), arguments.max_calibration_gap
    if arguments.report and (arguments.report.is_dir() or arguments.report.resolve() == table):
        raise SubtypeShiftError(f"--report needs a file of its own, not {arguments.report}.")
    result = audit(arguments.table, bins=arguments.bins)
    if arguments.tables:
        if table in (arguments.tables.resolve() / f"{name}.csv" for name in result.tables):
            raise SubtypeShiftError(f"--tables would overwrite {table}. Choose another folder.")
        result.save_tables(arguments.tables)
    if arguments.report:
        result.save_report(arguments.report)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if arguments.json else result)
    gap = 100 * (result.gaps["calibration"] or 0)
    if limit is not None and gap > limit:
        print(
            f"The calibration gap is {gap:.2f} points, above the limit of {limit:g}.",
            file=sys.stderr,
        )
        return GAP_TOO_LARGE
    return 0


def remedies_command(arguments: argparse.Namespace) -> None:
    from subtype_shift.remedies.comparison import Comparison
    from subtype_shift.report import remedy_listing

    rows = remedy_listing.describe(comparison := Comparison(study_of(arguments)))
    text = (
        json.dumps(rows, indent=2) if arguments.json else remedy_listing.as_text(comparison, rows)
    )
    print(text)


def export_command(arguments: argparse.Namespace) -> None:
    from subtype_shift.auditing.export import run_table, write_table

    if arguments.run and (arguments.file or arguments.parameter):
        raise SubtypeShiftError("Name the run by its folder or by its parameters, not both.")
    runs = [Run.open(arguments.run.resolve())] if arguments.run else study_of(arguments).runs()
    if len(runs) > 1:
        options = " or ".join(f"-p models {run.record.spec.model}" for run in runs)
        raise SubtypeShiftError(f"A table holds one run. Choose it with {options}.")
    write_table(table := run_table(runs[0]), arguments.out)
    print(f"Wrote {len(table):,} rows of {runs[0].title} on {runs[0].source} to {arguments.out}")


def _launch(study: Study, arguments: argparse.Namespace, train: bool, sweep: bool) -> list[Job]:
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
    if arguments.dry_run:
        print(dry_run(jobs, remaining))
        return []
    launch(remaining, Executor(arguments.executor, arguments.jobs, dict(arguments.slurm)))
    return jobs


def _given(arguments: argparse.Namespace, names: Sequence[str]) -> dict[str, object]:
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def study_of(arguments: argparse.Namespace) -> Study:
    values: dict[str, object] = {}
    for path in arguments.file:
        values |= read_parameter_file(path)
    values |= dict(arguments.parameter) | _given(arguments, PLACES)
    return Study.from_values(values)
