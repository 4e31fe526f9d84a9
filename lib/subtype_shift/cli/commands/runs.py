"""List the shipped runs and yours, with their gaps."""

import argparse
import json

from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import SHIPPED_RESULTS, runs_folder


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument("--json", action="store_true", help="every metric, as fractions")
    parser.add_argument("--intervals", action="store_true", help="add 95%% intervals")


def run(arguments: argparse.Namespace) -> None:
    if arguments.runs_dir and not arguments.runs_dir.is_dir():
        raise SubtypeShiftError(f"{arguments.runs_dir} is not a folder. Check --runs-dir.")
    from subtype_shift.analysis.resampling import RESAMPLES
    from subtype_shift.cli.listing import as_text, describe, reading_order
    from subtype_shift.runs.run import list_runs

    runs = list_runs([SHIPPED_RESULTS, runs_folder(arguments.runs_dir)])
    runs = sorted((run for run in runs if not run.auxiliary), key=reading_order)
    descriptions = [describe(run, RESAMPLES if arguments.intervals else 0) for run in runs]
    print(json.dumps(descriptions, indent=2) if arguments.json else as_text(descriptions))
