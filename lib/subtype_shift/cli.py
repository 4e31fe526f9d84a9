"""The `subtype-shift` command's options."""

import argparse
import io
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from subtype_shift import __version__, commands
from subtype_shift.analysis.calibration import BINS
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.manifest import MANIFEST_FILE
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.study import Study


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _slurm_option(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(" -").replace("_", "-"), value


def _points(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of points")
    return value


def _parser() -> argparse.ArgumentParser:
    data, store, study, how = (argparse.ArgumentParser(add_help=False) for _ in range(4))
    data.add_argument(
        "--data", type=Path, help="the dataset's folder or archive (default: download)"
    )
    data.add_argument(
        "--leave-out", type=Path, metavar="FILE", help="a list of classes and images to do without"
    )
    data.add_argument(
        "--hierarchy", type=Path, metavar="FILE", help="the supertype of each of your class folders"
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
    machine = how.add_argument_group("how to run").add_argument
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
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, action: object, summary: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        command = verbs.add_parser(name, help=summary, description=summary, parents=parents)
        command.set_defaults(action=action)
        return command

    audit = add("audit", commands.audit_command, "Audit any model, from a table of its outputs.")
    audit.add_argument(
        "table", type=Path, metavar="FILE",
        help="CSV, TSV, Parquet or NPZ: split, label, and logit_<class> or prob_<class>",
    )  # fmt: skip
    audit.add_argument("--report", type=Path, metavar="FILE.html", help="write a page with figures")
    audit.add_argument("--json", action="store_true", help="print every number, as fractions")
    audit.add_argument("--tables", type=Path, metavar="DIR", help="write CSV, Markdown and LaTeX")
    audit.add_argument("--bins", type=_positive, default=BINS, metavar="N", help="default: 15")
    audit.add_argument(
        "--max-calibration-gap", type=_points, metavar="POINTS",
        help="exit with status 3 if ECE rises by more percentage points than this",
    )  # fmt: skip

    summary = "Write a run's predictions as a table that `audit` reads."
    export = add("export", commands.export_command, summary, study, data, store)
    export.add_argument("run", nargs="?", type=Path, help="its folder, in place of -f and -p")
    export.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv, .parquet or .npz"
    )

    summary = "Compare ways to shrink the gap without unseen data, and recommend one."
    remedies = add("remedies", commands.remedies_command, summary, study, data, store)
    remedies.add_argument("--json", action="store_true", help="every metric, with intervals")

    split = add("split", commands.split_command, "Write a benchmark's seeded four-way split.", data)
    split.add_argument("benchmark", help=", ".join(BENCHMARKS))
    split.add_argument("--out", type=Path, default=Path(MANIFEST_FILE), metavar="FILE")
    split.add_argument("--seed", dest="split_seed", help="default: 0")
    split.add_argument("--seen-per-supertype", metavar="N", help="or half, uneven or official")
    split.add_argument("--images-per-subtype", metavar="N", help="a cap on the training pool")
    split.add_argument("--rank", help="inat25's supertypes: order (default) or family")
    split.add_argument("--val-fraction", metavar="SHARE", help="default: 0.1")

    add(
        "train",
        commands.train_command,
        "Train a study's models, or resume them.",
        study,
        how,
        data,
        store,
    )

    summary = "Run the corruption experiment (RQ2) on a study's trained models, or resume it."
    add("corrupt", commands.corrupt_command, summary, study, how, data, store)

    runs = add(
        "runs", commands.runs_command, "List the shipped runs and yours, with their gaps.", store
    )
    runs.add_argument("--json", action="store_true", help="every metric, as fractions")
    runs.add_argument("--intervals", action="store_true", help="add 95%% intervals")

    summary = (
        "Execute the notebooks and build the site. With -f or -p, first train what is lacking."
    )
    reproduce = add("reproduce", commands.reproduce_command, summary, study, how, data, store)
    reproduce.add_argument("--out", type=Path, required=True, metavar="DIR")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may be beyond its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        return arguments.action(arguments) or 0
    except (SubtypeShiftError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        return 130
