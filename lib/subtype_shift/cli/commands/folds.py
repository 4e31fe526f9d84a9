"""Assign your training rows to folds, each of which holds out some subtypes."""

import argparse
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
    from subtype_shift.data.folds import RowFolds
    from subtype_shift.tables.delimited import naming_errors
    from subtype_shift.tables.row_labels import in_folds, read_labels
    from subtype_shift.tables.writing import check_outputs, write_blocks

    check_outputs({"folds --out": arguments.out}, [path := arguments.labels])
    with naming_errors(path):
        rows = read_labels(path)
        columns = rows["label"], rows["subtype"], rows.get("group")
        splits = list(RowFolds(*columns, arguments.folds, arguments.seed).splits())
    write_blocks(in_folds(path, splits), arguments.out, verbatim=True)
    if arguments.out:
        print(f"Wrote {len(splits)} folds of {len(rows):,} rows to {arguments.out}")
