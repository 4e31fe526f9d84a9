"""Audit any model, from a table of its outputs."""

import argparse
import json
import math
import sys
from pathlib import Path

from subtype_shift.analysis.calibration import BINS
from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError

GAP_TOO_LARGE = 3  # the exit status; 1 is an error and 2 a wrong option


def _points(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of points")
    return value


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, metavar="FILE",
        help="CSV, TSV, Parquet or NPZ: split, label, and logit_<class> or prob_<class>",
    )  # fmt: skip
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write a page with figures"
    )
    parser.add_argument("--json", action="store_true", help="print every number, as fractions")
    parser.add_argument("--tables", type=Path, metavar="DIR", help="write CSV, Markdown, LaTeX")
    parser.add_argument(
        "--bins", type=options.positive, default=BINS, metavar="N", help="default: 15"
    )
    parser.add_argument(
        "--max-calibration-gap", type=_points, metavar="POINTS",
        help="exit with status 3 if ECE rises by more percentage points than this",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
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
