"""Assign your training rows to folds, each of which holds out some subtypes."""

import argparse
import sys
from pathlib import Path

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "labels", type=Path, metavar="LABELS",
        help="CSV, TSV, xlsx or Parquet, with the columns label, subtype and perhaps group",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .tsv or .parquet (default: print CSV)"
    )
    parser.add_argument(
        "--folds",
        type=options.positive,
        metavar="N",
        help="default: 3, or 2 if a class has two subtypes",
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.data.folds import assign_folds
    from subtype_shift.tables.delimited import naming_errors
    from subtype_shift.tables.row_labels import read_labels
    from subtype_shift.tables.writing import check_outputs, spreadsheet_safe, write_blocks

    check_outputs({"--out": arguments.out}, [arguments.labels])
    rows = read_labels(arguments.labels)
    with naming_errors(arguments.labels):
        columns = rows["label"], rows["subtype"], rows.get("group")
        table = assign_folds(*columns, arguments.folds, arguments.seed).join(rows, on="row")
    if arguments.out:
        write_blocks([table], arguments.out)
        print(f"Wrote {table['fold'].nunique()} folds of {len(rows):,} rows to {arguments.out}")
    else:
        spreadsheet_safe(table).to_csv(sys.stdout, index=False, lineterminator="\n")
