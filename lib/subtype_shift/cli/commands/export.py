"""Write a run's predictions as a table that `audit` reads."""

import argparse
from pathlib import Path

from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_study(parser)
    options.add_data(parser)
    options.add_store(parser)
    parser.add_argument("run", nargs="?", type=Path, help="its folder, in place of -f and -p")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv, .parquet or .npz"
    )
    parser.add_argument(
        "--features", action="store_true", help="add the penultimate features, and the train rows"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.run and (arguments.file or arguments.parameter):
        raise SubtypeShiftError("Name the run by its folder or by its parameters, not both.")
    study = None if arguments.run else options.study_of(arguments)
    from subtype_shift.auditing.export import only_run, run_table
    from subtype_shift.runs import Run
    from subtype_shift.study import Study
    from subtype_shift.study.fields import PLACES
    from subtype_shift.tables.writing import check_outputs, write_blocks

    check_outputs({"export --out": arguments.out}, [arguments.hierarchy, arguments.leave_out])
    found = only_run(study) if study else Run.open(arguments.run.resolve())
    features = None
    if arguments.features:
        split = found.record.split
        named = {"benchmark": split.benchmark, "dataset": split.dataset, "runs_dir": found.store}
        study = study or Study.from_values(named | options.given(arguments, PLACES))
        features = study.features(found)
    write_blocks([table := run_table(found, features)], arguments.out)
    print(f"Wrote {len(table):,} rows of {found.title} on {found.source} to {arguments.out}")
