"""Apply a saved calibrator to a log of outputs, and say which answers to defer to a person."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calibrator", type=Path, help="the file that --calibrator wrote")
    parser.add_argument("log", type=Path, help="a table with logit_<class> or prob_<class>")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .tsv or .parquet (default: print CSV)"
    )
    parser.add_argument("--classes", metavar="NAMES", help="as for audit")


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.remedies.choosing import load_calibrator
    from subtype_shift.tables import class_names
    from subtype_shift.tables.writing import check_outputs, write_blocks

    check_outputs({"apply --out": arguments.out}, [arguments.calibrator, arguments.log])
    calibrator, counts = load_calibrator(arguments.calibrator), Counter[str]()

    def counted() -> Iterator[Any]:
        for block in calibrator.decisions(arguments.log, class_names(arguments.classes)):
            counts.update(rows=len(block), deferred=int(block["defer"].sum()))
            yield block

    write_blocks(counted(), arguments.out)
    hint = "" if calibrator.class_names else " For a threshold, audit with --max-error."
    print(f"{counts['deferred']:,} of {counts['rows']:,} answers deferred.{hint}", file=sys.stderr)
