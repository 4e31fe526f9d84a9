"""Write a run's predictions as a table that `audit` reads."""

import argparse
from pathlib import Path

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv, .parquet or .npz"
    )
    parser.add_argument(
        "--features", action="store_true", help="add the penultimate features, and the train rows"
    )


def run(arguments: argparse.Namespace) -> None:
    found, study = options.named_run(arguments)
    from subtype_shift.auditing.export import run_table
    from subtype_shift.tables.writing import check_outputs, write_blocks

    check_outputs({"export --out": arguments.out}, [arguments.hierarchy, arguments.leave_out])
    features = study.features(found) if arguments.features else None
    write_blocks([table := run_table(found, features)], arguments.out)
    print(f"Wrote {len(table):,} rows of {found.title} on {found.source} to {arguments.out}")
