"""Execute the notebooks and build the site. With -f or -p, first train what is lacking."""

import argparse
from pathlib import Path

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_launch(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--no-pdf", dest="pdf", action="store_false",
        help="leave the PDF out unless it is up to date, which saves most of a rebuild's time",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.cli.launching import launch_jobs
    from subtype_shift.site import building as site

    study = options.study_of(arguments)
    site.check_can_build(arguments.out)  # before hours of training, not after
    may_train = bool(arguments.file or arguments.parameter)
    if launch_jobs(study, arguments, train=may_train, sweep=True):
        cache_dir = arguments.cache_dir and arguments.cache_dir.expanduser()
        print(f"The site is at {site.build(study, arguments.out, cache_dir, arguments.pdf)}")
