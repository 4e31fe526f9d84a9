"""Estimate a deployed model's accuracy from its unlabelled outputs."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError

if TYPE_CHECKING:
    from subtype_shift.predictions import Outputs, Predictions
    from subtype_shift.study import Study


def _accuracy(text: str) -> float:
    """A fraction, or a percentage if it is above 1 or ends in a percent sign."""
    value = float(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not an accuracy, such as 0.8 or 80%")
    return value / 100 if value > 1 or text.endswith("%") else value


def add_options(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, dest="step")
    fit = steps.add_parser("fit", help="make a monitor from tables, or from a study's runs")
    fit.add_argument("--folds", type=Path, metavar="TABLE", help="the folds' labelled outputs")
    fit.add_argument(
        "--reference", type=Path, metavar="TABLE", help="the deployed model's seen_val outputs"
    )
    fit.add_argument("--classes", metavar="NAMES", help="the classes in order, as for audit")
    fit.add_argument("--out", type=Path, required=True, metavar="FILE.json")
    options.add_study(fit)
    options.add_data(fit)
    options.add_store(fit)

    check = steps.add_parser("check", help="estimate the accuracy of each batch of a log")
    add = check.add_argument
    add("monitor", type=Path, metavar="FILE.json", help="what `monitor fit` wrote")
    add("log", type=Path, nargs="+", metavar="LOG", help="with logit_<class> or prob_<class>")
    add("--by", metavar="COLUMN", help="a column that names batches, or hour, day, week or month")
    add("--time", metavar="COLUMN", help="of times (default: time, timestamp, datetime or date)")
    add("--time-format", metavar="FORMAT", help="for ambiguous times, such as %%d/%%m/%%Y")
    add("--json", action="store_true", help="print a list of batches, with fractions")
    add(
        "--min-accuracy", type=_accuracy, metavar="ACCURACY",
        help="such as 0.8 or 80%%: exit with 3 if a batch is below it, and 4 if it may be",
    )  # fmt: skip
    add("--calibrated", type=Path, metavar="OUT", help="write probabilities: .csv, .tsv, .parquet")
    add("--report", type=Path, metavar="FILE.html", help="write a page with a figure")


def run(arguments: argparse.Namespace) -> int:
    return _fit(arguments) if arguments.step == "fit" else _check(arguments)


def _fit(arguments: argparse.Namespace) -> int:
    study = options.study_of(arguments).repeats[0]
    from subtype_shift.monitoring.monitor import Monitor
    from subtype_shift.monitoring.page import describe
    from subtype_shift.tables import class_names
    from subtype_shift.tables.writing import check_outputs

    folds, reference = arguments.folds, arguments.reference
    check_outputs({"monitor fit --out": arguments.out}, [folds, reference, *arguments.file])
    if bool(folds and reference) == bool(arguments.file or arguments.parameter):
        raise SubtypeShiftError(
            "Give both --folds and --reference, or name a study with -f or -p to supply the rest."
        )
    classes = class_names(arguments.classes)
    reference = reference or _reference_of(study)
    monitor = Monitor.fit(folds or _folds_of(study), reference, classes)
    monitor.save(arguments.out)
    print(f"{describe(monitor)}\nWrote {arguments.out}")
    return 0


def _reference_of(study: "Study") -> "Predictions":
    run = study.runs()[-1]
    print(f"The reference is the seen_val of {run.title} on {run.source}.")
    return run.predictions("seen_val")


def _folds_of(study: "Study") -> "list[Outputs]":
    from subtype_shift.remedies.trainings import outputs

    if not (folds := study.folds() or study.varied(models=[study.cheap_model]).folds()):
        own = study.varied(models=study.models[-1:])
        more = f"-p cheap_model {shlex.quote(own.models[0])} -p controls forecast"
        if own.specs[0].protocol == "imported":
            more = " # TABLE has the folds' outputs, and a fold column"
        raise SubtypeShiftError(
            "The study has no cross-validation runs, which need a supertype with two seen "
            f"subtypes. Make them with:\n  {own.command('train', own.specs[0])} {more}"
        )
    print(f"The folds are those of {folds[0].title}.")
    return [outputs([fold]) for fold in folds]


def _check(arguments: argparse.Namespace) -> int:
    from subtype_shift import files
    from subtype_shift.monitoring.gate import gate
    from subtype_shift.monitoring.logs import Batching
    from subtype_shift.monitoring.monitor import Monitor, calibrated_blocks
    from subtype_shift.monitoring.page import as_html, as_text
    from subtype_shift.tables.writing import check_outputs, write_blocks

    outputs = {"--calibrated": arguments.calibrated, "--report": arguments.report}
    check_outputs(outputs, [arguments.monitor, *arguments.log])
    monitor, log = Monitor.load(arguments.monitor), arguments.log
    batching = Batching(arguments.by, arguments.time, arguments.time_format)
    batches = monitor.check(log, *batching)
    if arguments.calibrated:
        write_blocks(calibrated_blocks(monitor, batches, log, batching), arguments.calibrated)
    if arguments.report:
        files.write_text(arguments.report, as_html(monitor, batches, log, batching))
    print(
        batches.to_json(orient="records", indent=2) if arguments.json else as_text(monitor, batches)
    )
    if arguments.min_accuracy is None:
        return 0
    status, reasons = gate(batches, arguments.min_accuracy)
    print(*reasons, sep="\n", file=sys.stderr)
    return status
