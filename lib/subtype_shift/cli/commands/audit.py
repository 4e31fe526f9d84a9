"""Audit any model, from a table of its outputs; or a run, or a study's folds."""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import Any

from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError

SETTINGS = ("bins", "weights", "unseen_share", "max_error", "reference")
GAP_TOO_LARGE = 3  # the exit status; 1 is an error and 2 a wrong option


def _points(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of points")
    return value


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE",
        help="a table with split, label, and logit_<class> or prob_<class>; or one for each "
        "split, as SPLIT=FILE; or a run's folder. Or name a study with -f or -p",
    )  # fmt: skip
    options.add_study(parser)
    options.add_data(parser)
    options.add_store(parser)
    parser.add_argument(
        "--classes", metavar="NAMES",
        help="the classes in the model's order: a comma-separated list, or a file with a name on "
        "each line",
    )  # fmt: skip
    parser.add_argument(
        "--weights", choices=("seen", "balanced"),
        help="weigh classes as they occur in test_seen (the default), or equally (a trained run's)",
    )  # fmt: skip
    parser.add_argument(
        "--unseen-share", type=float, metavar="SHARE",
        help="the share of inputs, from 0 to 1, that you expect from unseen subtypes, for which a "
        "calibrator is recommended (default: 0.5)",
    )  # fmt: skip
    parser.add_argument(
        "--max-error", type=float, metavar="SHARE",
        help="the share of kept answers that may be wrong, such as 0.1: the calibrator gains a "
        "threshold, below which `apply` defers an answer to a person",
    )  # fmt: skip
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write a page with figures"
    )
    parser.add_argument("--json", action="store_true", help="print every number, as fractions")
    parser.add_argument("--tables", type=Path, metavar="DIR", help="write CSV, Markdown, LaTeX")
    parser.add_argument(
        "--calibrator", type=Path, metavar="FILE.json", help="save the recommended calibrator"
    )
    parser.add_argument(
        "--reference", type=Path, metavar="TABLE",
        help="with a table of folds: the deployed model's seen_val rows, for the calibrator",
    )  # fmt: skip
    parser.add_argument("--bins", type=int, metavar="N", help="of ECE (default: 15)")
    parser.add_argument(
        "--max-calibration-gap", type=_points, metavar="POINTS",
        help="exit with status 3 if ECE, corrected for sample size, clearly rises, and by more "
        "percentage points than this",
    )  # fmt: skip


def _subject(arguments: argparse.Namespace) -> tuple[Any, list[Path]]:
    """The table, run or study to audit, and the files that name it."""
    from subtype_shift.tables import source_paths, table_argument

    words = arguments.files
    if bool(words) == bool(arguments.file or arguments.parameter):
        raise SubtypeShiftError("Give either a table or a run's folder, or a study with -f or -p.")
    if not words:
        return options.study_of(arguments), arguments.file
    if len(words) == 1 and Path(words[0]).is_dir():
        from subtype_shift.runs.record import RECORD_FILE
        from subtype_shift.runs.run import Run

        if Path(words[0], RECORD_FILE).exists():
            return Run.open(Path(words[0]).resolve()), []
    return (table := table_argument(words)), source_paths(table)


def run(arguments: argparse.Namespace) -> int:
    from subtype_shift.auditing.audit import audit
    from subtype_shift.tables import class_names
    from subtype_shift.tables.writing import check_outputs

    (subject, inputs), limit = _subject(arguments), arguments.max_calibration_gap
    outputs = {"--report": arguments.report, "--calibrator": arguments.calibrator}
    check_outputs(outputs, [*inputs, arguments.reference])
    settings: dict[str, Any] = options.given(arguments, SETTINGS)
    result = audit(subject, classes=class_names(arguments.classes), **settings)
    if arguments.calibrator:
        result.calibrator().save(arguments.calibrator)
    if arguments.tables:
        result.save_tables(arguments.tables)
    if arguments.report:
        result.save_report(arguments.report)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if arguments.json else result)
    if limit is None:
        return 0
    verdict = result.findings.verdict
    gap = f"The calibration gap, corrected for sample size, is {100 * verdict.corrected_gap:.2f}"
    if verdict.exceeds(limit / 100):
        print(f"{gap} points, above the limit of {limit:g}.", file=sys.stderr)
        return GAP_TOO_LARGE
    if verdict.corrected_gap > limit / 100:
        print(f"{gap} points, but with so few rows that may be noise. It passes.", file=sys.stderr)
    return 0
