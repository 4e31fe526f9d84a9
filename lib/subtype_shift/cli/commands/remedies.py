"""Compare ways to shrink the gap without unseen data, and recommend one."""

import argparse
import json

from subtype_shift.cli import options
from subtype_shift.cli.studies import study_of


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_study(parser)
    options.add_data(parser)
    options.add_store(parser)
    parser.add_argument("--json", action="store_true", help="every metric, with intervals")


def run(arguments: argparse.Namespace) -> None:
    study = study_of(arguments)
    from subtype_shift.cli import remedy_listing
    from subtype_shift.remedies.comparison import Comparison

    rows = remedy_listing.describe(comparison := Comparison(study))
    text = (
        json.dumps(rows, indent=2) if arguments.json else remedy_listing.as_text(comparison, rows)
    )
    print(text)
