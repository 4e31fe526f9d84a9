"""Store a table of a model's outputs as a run, for the chapters to read."""

import argparse

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="TABLE",
        help="what `audit` reads. With a fold column, it holds the outputs of "
        "cross-validation models.",
    )  # fmt: skip
    parser.add_argument("--benchmark", required=True, metavar="NAME", help="ours, or any other")
    parser.add_argument("--model", required=True, metavar="NAME")
    parser.add_argument("--seed", metavar="N", help="default: 0")
    parser.add_argument("--split-seed", metavar="N", help="default: 0")
    parser.add_argument("--classes", metavar="NAMES", help="as for `audit`")
    parser.add_argument("--replace", action="store_true", help="overwrite an earlier import")
    options.add_study(parser)
    options.add_data(parser)
    options.add_store(parser)


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.cli.importing import import_table

    import_table(arguments)
