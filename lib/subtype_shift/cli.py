"""The `subtype-shift` command. torch is imported only by the commands that run a network."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from subtype_shift import __version__
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.manifest import MANIFEST_FILE, SPLITS
from subtype_shift.datasets import Dataset
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.launching.jobs import Job, jobs_of
from subtype_shift.launching.launcher import Executor, launch
from subtype_shift.launching.plan import dry_run
from subtype_shift.locations import SHIPPED_RESULTS, runs_folder
from subtype_shift.machine import Machine
from subtype_shift.parameters import read_parameter_file
from subtype_shift.report.listing import as_text, describe, reading_order, sweep_summary
from subtype_shift.runs import list_runs
from subtype_shift.study import PLACES, Study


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
    if jobs := _launch(_study(arguments), arguments, train=True, sweep=False):
        runs = [run for job in jobs for run in job.study.runs()]
        print(as_text([describe(run) for run in runs]), *(run.folder for run in runs), sep="\n")


def corrupt_command(arguments: argparse.Namespace) -> None:
    for job in _launch(_study(arguments), arguments, train=False, sweep=True):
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

    study = _study(arguments)
    site.check_can_build(arguments.out)  # before hours of training, not after
    may_train = bool(arguments.file or arguments.parameter)
    if _launch(study, arguments, train=may_train, sweep=True):
        print(f"The site is at {site.build(study, arguments.out)}")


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
    shipped_counts = sweep or bool(study.grid)  # `train` of one study makes a shipped run again
    remaining = [left for job in jobs if (left := job.remaining(shipped_counts))]
    if arguments.dry_run:
        print(dry_run(jobs, remaining))
        return []
    launch(remaining, Executor(arguments.executor, arguments.jobs, dict(arguments.slurm)))
    return jobs


def _given(arguments: argparse.Namespace, names: Sequence[str]) -> dict[str, object]:
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _slurm_option(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(" -").replace("_", "-"), value


def _study(arguments: argparse.Namespace) -> Study:
    values: dict[str, object] = {}
    for path in arguments.file:
        values |= read_parameter_file(path)
    values |= dict(arguments.parameter) | _given(arguments, PLACES)
    return Study.from_values(values)


def _parser() -> argparse.ArgumentParser:
    data, store, study = (argparse.ArgumentParser(add_help=False) for _ in range(3))
    data.add_argument(
        "--data", type=Path, help="the dataset's folder or archive (default: download)"
    )
    data.add_argument(
        "--leave-out", type=Path, metavar="FILE", help="a list of classes and images to do without"
    )
    store.add_argument("--runs-dir", type=Path, help="the folder for your runs (default: runs/)")
    study.add_argument(
        *("-f", "--file"), type=Path, action="append", default=[], metavar="PARAMS",
        help="a YAML parameter file, as for papermill",
    )  # fmt: skip
    study.add_argument(
        *("-p", "--parameter"), nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help=f"set one of: {', '.join(Study.model_fields)}",
    )  # fmt: skip
    machine = study.add_argument_group("how to run").add_argument
    machine("--dry-run", action="store_true", help="list the jobs, missing data and GPU-hours")
    machine("--device", default="auto", help="auto, cpu, mps, cuda or cuda:N")
    machine(
        "--executor", choices=["inline", "local", "slurm"], default="inline",
        help="in this process (default), a process to each GPU, or a Slurm array",
    )  # fmt: skip
    machine("--jobs", type=_positive, metavar="N", help="the most jobs to run at once")
    machine(
        "--slurm", type=_slurm_option, action="append", default=[], metavar="NAME=VALUE",
        help="an option of sbatch, such as partition=gpu",
    )  # fmt: skip
    machine("--micro-batch", type=_positive, metavar="N", help="images in a pass; the batch stays")
    machine(
        "--compile", action=argparse.BooleanOptionalAction, help="default: large models on CUDA"
    )
    machine(
        "--cache-dir", type=Path, metavar="DIR", help="for decoded images (default: runs/cache)"
    )

    parser = argparse.ArgumentParser(
        prog="subtype-shift",
        description="Calibration under unseen subtype shift (arXiv:2608.00928).",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, action: object, summary: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, parents=parents)
        command.set_defaults(action=action)
        return command

    split = add("split", split_command, "Write a benchmark's seeded four-way split.", data)
    split.add_argument("benchmark", help=", ".join(BENCHMARKS))
    split.add_argument("--out", type=Path, default=Path(MANIFEST_FILE), metavar="FILE")
    split.add_argument("--seed", dest="split_seed", help="default: 0")
    split.add_argument("--seen-per-supertype", metavar="N", help="or half, uneven or official")
    split.add_argument("--images-per-subtype", metavar="N", help="a cap on the training pool")
    split.add_argument("--rank", help="inat25's supertypes: order (default) or family")
    split.add_argument("--val-fraction", metavar="SHARE", help="default: 0.1")

    add("train", train_command, "Train a study's models, or resume them.", study, data, store)

    summary = "Run the corruption experiment (RQ2) on a study's trained models, or resume it."
    add("corrupt", corrupt_command, summary, study, data, store)

    runs = add("runs", runs_command, "List the shipped runs and yours, with their gaps.", store)
    runs.add_argument("--json", action="store_true", help="every metric, as fractions")
    runs.add_argument("--intervals", action="store_true", help="add 95%% intervals")

    summary = (
        "Execute the notebooks and build the site. With -f or -p, first train what is lacking."
    )
    reproduce = add("reproduce", reproduce_command, summary, study, data, store)
    reproduce.add_argument("--out", type=Path, required=True, metavar="DIR")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
    except (SubtypeShiftError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        return 130
    return 0
