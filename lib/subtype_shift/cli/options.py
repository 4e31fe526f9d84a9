"""The options that several commands share, and the study that they describe."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from subtype_shift.errors import SubtypeShiftError

if TYPE_CHECKING:
    from subtype_shift.runs import Run
    from subtype_shift.study import Study


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _slurm_option(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(" -").replace("_", "-"), value


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, help="the dataset's folder or archive (default: download)"
    )
    parser.add_argument(
        "--leave-out", type=Path, metavar="FILE", help="a list of classes and images to do without"
    )
    parser.add_argument(
        "--hierarchy", type=Path, metavar="FILE", help="the supertype of each of your class folders"
    )


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs-dir", type=Path, help="the folder for your runs (default: runs/)")


def add_study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        *("-f", "--file"), type=Path, action="append", default=[], metavar="PARAMS",
        help="a YAML parameter file, as for papermill",
    )  # fmt: skip
    parser.add_argument(
        *("-p", "--parameter"), nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="such as -p models resnet18 or -p epochs 5; docs/parameters.md lists them all",
    )  # fmt: skip


def add_machine(parser: argparse.ArgumentParser) -> None:
    machine = parser.add_argument_group("how to run").add_argument
    machine("--dry-run", action="store_true", help="list the jobs, missing data and GPU-hours")
    machine("--device", default="auto", help="auto, cpu, mps, cuda or cuda:N")
    machine(
        "--executor", choices=["inline", "local", "slurm"], default="inline",
        help="in this process (default), a process to each GPU, or a Slurm array",
    )  # fmt: skip
    machine("--jobs", type=positive, metavar="N", help="the most jobs to run at once")
    machine(
        "--slurm", type=_slurm_option, action="append", default=[], metavar="NAME=VALUE",
        help="an option of sbatch, such as partition=gpu",
    )  # fmt: skip
    machine("--micro-batch", type=positive, metavar="N", help="images in a pass; the batch stays")
    machine(
        "--compile", action=argparse.BooleanOptionalAction, help="default: large models on CUDA"
    )
    machine(
        "--cache-dir", type=Path, metavar="DIR", help="for decoded images (default: runs/cache)"
    )


def add_launch(parser: argparse.ArgumentParser) -> None:
    """Everything that a command needs to start a study's jobs."""
    for add in (add_study, add_machine, add_data, add_store):
        add(parser)


def add_run(parser: argparse.ArgumentParser) -> None:
    """Everything that `named_run` reads."""
    for add in (add_study, add_data, add_store):
        add(parser)
    parser.add_argument("run", nargs="?", type=Path, help="its folder, in place of -f and -p")


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, object]:
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def parameters_of(arguments: argparse.Namespace) -> dict[str, object]:
    from subtype_shift.study.fields import LIST_OF, PLACES
    from subtype_shift.study.parameters import read_parameter_file

    values: dict[str, object] = {}
    for path in arguments.file:
        values |= read_parameter_file(path)
    for one, many in LIST_OF.items():  # -p overrides a file's seeds, whichever way it gives them
        if dict(arguments.parameter).keys() & {one, many}:
            values = {name: value for name, value in values.items() if name not in (one, many)}
    return values | dict(arguments.parameter) | given(arguments, PLACES)


def study_of(arguments: argparse.Namespace) -> "Study":
    from subtype_shift.study import Study

    return Study.from_values(parameters_of(arguments))


def named_run(arguments: argparse.Namespace) -> tuple["Run", "Study"]:
    """The one run that a folder or the parameters name, and a study that can find its data."""
    if arguments.run and (arguments.file or arguments.parameter):
        raise SubtypeShiftError("Name the run by its folder or by its parameters, not both.")
    study = None if arguments.run else study_of(arguments)
    from subtype_shift.auditing.export import only_run
    from subtype_shift.runs import Run
    from subtype_shift.study import Study
    from subtype_shift.study.fields import PLACES

    if study:
        return only_run(study), study
    run = Run.open(arguments.run.resolve())
    split = run.record.split
    named = {"benchmark": split.benchmark, "dataset": split.dataset, "runs_dir": run.store}
    return run, Study.from_values(named | given(arguments, PLACES))
