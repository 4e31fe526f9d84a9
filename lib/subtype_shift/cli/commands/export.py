"""Write a run's predictions as a table that `audit` reads."""

import argparse
from pathlib import Path

from subtype_shift.cli import options
from subtype_shift.cli.studies import study_of
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.run import Run


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_study(parser)
    options.add_data(parser)
    options.add_store(parser)
    parser.add_argument("run", nargs="?", type=Path, help="its folder, in place of -f and -p")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv, .parquet or .npz"
    )


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.auditing.export import run_table, write_table

    if arguments.run and (arguments.file or arguments.parameter):
        raise SubtypeShiftError("Name the run by its folder or by its parameters, not both.")
    runs = [Run.open(arguments.run.resolve())] if arguments.run else study_of(arguments).runs()
    if len(runs) > 1:
        options = " or ".join(f"-p models {run.record.spec.model}" for run in runs)
        raise SubtypeShiftError(f"A table holds one run. Choose it with {options}.")
    write_table(table := run_table(runs[0]), arguments.out)
    print(f"Wrote {len(table):,} rows of {runs[0].title} on {runs[0].source} to {arguments.out}")
