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
    fit.add_argument("--folds", type=Path, metavar="TABLE", help="optional: the folds' outputs")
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
    add("--to-label", nargs=2, metavar=("N", "FILE"), help="write N rows for a person to label")
    add("--labels", type=Path, metavar="FILE", help="that file, with its label column filled in")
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
    named = arguments.file or arguments.parameter
    if (folds and reference) if named else not reference:
        raise SubtypeShiftError(
            "Give --reference and perhaps --folds, or name a study with -f or -p to supply them."
        )
    classes = class_names(arguments.classes)
    reference = reference or _reference_of(study)
    monitor = Monitor.fit(folds or (_folds_of(study) if named else None), reference, classes)
    monitor.save(arguments.out)
    print(f"{describe(monitor)}\nWrote {arguments.out}")
    return 0


def _reference_of(study: "Study") -> "Predictions":
    run = study.runs()[-1]
    print(f"The reference is the seen_val of {run.title} on {run.source}.")
    return run.predictions("seen_val")


def _folds_of(study: "Study") -> "list[Outputs] | None":
    from subtype_shift.remedies.trainings import outputs

    if not (folds := study.folds() or study.varied(models=[study.cheap_model]).folds()):
        own = study.varied(models=study.models[-1:])
        more = f"-p cheap_model {shlex.quote(own.models[0])} -p controls forecast"
        if own.specs[0].protocol == "imported":
            more = " # TABLE has the folds' outputs, and a fold column"
        print(
            "The study has no cross-validation runs, which make estimates surer. If a "
            "supertype has two seen subtypes, make them with:\n  "
            f"{own.command('train', own.specs[0])} {more}"
        )
        return None
    print(f"The folds are those of {folds[0].title}.")
    return [outputs([fold]) for fold in folds]


def _check(arguments: argparse.Namespace) -> int:
    from subtype_shift import files
    from subtype_shift.monitoring.gate import gate
    from subtype_shift.monitoring.logs import Batching
    from subtype_shift.monitoring.monitor import Monitor, calibrated_blocks, rows_to_label
    from subtype_shift.monitoring.page import as_html, as_text
    from subtype_shift.tables.writing import check_outputs, write_blocks

    count, sheet = arguments.to_label or ("0", None)
    if not count.isdecimal():
        raise SubtypeShiftError("--to-label takes a number and a file, as in 100 to_label.csv.")
    outputs = {"--calibrated": arguments.calibrated, "--report": arguments.report}
    outputs["--to-label"] = sheet = sheet and Path(sheet)
    check_outputs(outputs, [arguments.monitor, labels := arguments.labels, *arguments.log])
    monitor, log = Monitor.load(arguments.monitor), arguments.log
    batching = Batching(arguments.by, arguments.time, arguments.time_format)
    batches = monitor.check(log, *batching, labels)
    if sheet:
        rows = rows_to_label(monitor, batches, log, batching, int(count), labels)
        write_blocks([rows], sheet)
        print(
            f"Wrote {len(rows):,} rows to {sheet}. Fill in its label column, and run this check "
            f"again with --labels {shlex.quote(str(sheet))} in place of --to-label.",
            file=sys.stderr,
        )
    if arguments.calibrated:
        write_blocks(calibrated_blocks(monitor, batches, log, batching), arguments.calibrated)
    words = ["subtype-shift", "monitor", "check", arguments.monitor, *log]
    for name, value in batching._asdict().items():
        words += [f"--{name.replace('_', '-')}", value] if value else []
    command = shlex.join(map(str, words))
    if arguments.report:
        files.write_text(arguments.report, as_html(monitor, batches, log, batching, command))
    if arguments.json:
        print(batches.to_json(orient="records", indent=2))
    else:
        print(as_text(monitor, batches, command))
    if arguments.min_accuracy is None:
        return 0
    status, reasons = gate(batches, arguments.min_accuracy)
    print(*reasons, sep="\n", file=sys.stderr)
    return status
