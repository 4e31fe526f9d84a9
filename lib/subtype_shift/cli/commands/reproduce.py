"""Execute the notebooks and build the site. With -f or -p, first train what is lacking."""

import argparse
from pathlib import Path

from subtype_shift.cli import options
from subtype_shift.cli.studies import launch_jobs, study_of


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_launch(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.report import site

    study = study_of(arguments)
    site.check_can_build(arguments.out)  # before hours of training, not after
    may_train = bool(arguments.file or arguments.parameter)
    if launch_jobs(study, arguments, train=may_train, sweep=True):
        print(f"The site is at {site.build(study, arguments.out)}")
