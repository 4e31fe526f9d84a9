"""Train a study's models, or resume them."""

import argparse

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_launch(parser)


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.cli.launching import launch_jobs
    from subtype_shift.cli.listing import as_text, describe

    if jobs := launch_jobs(options.study_of(arguments), arguments, train=True, sweep=False):
        runs = [run for job in jobs for run in job.study.finished()]
        print(as_text([describe(run) for run in runs]), *(run.folder for run in runs), sep="\n")
