"""Estimate a deployed model's accuracy from its unlabelled outputs."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from subtype_shift.cli import options
from subtype_shift.cli.studies import study_of
from subtype_shift.errors import SubtypeShiftError

if TYPE_CHECKING:
    from subtype_shift.predictions import Predictions
    from subtype_shift.remedies.stand_ins import Outputs
    from subtype_shift.study import Study

ACCURACY_TOO_LOW = 3  # the exit status; 1 is an error and 2 a wrong option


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
    add("--time", metavar="COLUMN", help="of ISO 8601 times (default: time, timestamp or date)")
    add("--json", action="store_true", help="print a list of batches, with fractions")
    add(
        "--min-accuracy", type=_accuracy, metavar="ACCURACY",
        help="exit with status 3 if a batch's estimate is below this, such as 0.8 or 80%%",
    )  # fmt: skip
    add("--calibrated", type=Path, metavar="OUT", help="write probabilities: .csv, .tsv, .parquet")
    add("--report", type=Path, metavar="FILE.html", help="write a page with a figure")


def run(arguments: argparse.Namespace) -> int:
    return _fit(arguments) if arguments.step == "fit" else _check(arguments)


def _fit(arguments: argparse.Namespace) -> int:
    study = study_of(arguments).repeats[0]
    from subtype_shift.monitoring.monitor import Monitor
    from subtype_shift.monitoring.page import describe
    from subtype_shift.tables import class_names
    from subtype_shift.tables.writing import check_outputs

    folds, reference = arguments.folds, arguments.reference
    check_outputs({"--out": arguments.out}, [*filter(None, [folds, reference]), *arguments.file])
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
    from subtype_shift.remedies.trainings import find_folds, folds_command, outputs

    if not (folds := find_folds(study)):
        raise SubtypeShiftError(
            "The study has no cross-validation runs, which need a supertype with two seen "
            f"subtypes. Make them with:\n  {folds_command(study)}"
        )
    print(f"The folds are those of {folds[0][0].title}.")
    return [outputs(fold) for fold in folds]


def _check(arguments: argparse.Namespace) -> int:
    from subtype_shift import files
    from subtype_shift.monitoring.monitor import Monitor, calibrated_blocks
    from subtype_shift.report.text import listed, printable
    from subtype_shift.tables.writing import check_outputs, write_blocks

    outputs = {"--calibrated": arguments.calibrated, "--report": arguments.report}
    check_outputs(outputs, [arguments.monitor, *arguments.log])
    monitor, log = Monitor.load(arguments.monitor), (arguments.log, arguments.by, arguments.time)
    batches = monitor.check(*log)
    if arguments.calibrated:
        write_blocks(calibrated_blocks(monitor, batches, *log), arguments.calibrated)
    if arguments.report:
        from subtype_shift.monitoring.page import as_html

        files.write_text(arguments.report, as_html(monitor, batches, *log))
    if arguments.json:
        print(batches.to_json(orient="records", indent=2))
    else:
        from subtype_shift.monitoring.page import as_text

        print(as_text(monitor, batches))
    limit = arguments.min_accuracy or 0
    if low := list(batches["batch"][batches["accuracy"] < limit]):
        names = printable(listed(low, 6))
        print(f"The estimated accuracy is below {100 * limit:g}% in: {names}.", file=sys.stderr)
        return ACCURACY_TOO_LOW
    return 0
