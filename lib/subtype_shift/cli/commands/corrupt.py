"""Run the corruption experiment (RQ2) on a study's trained models, or resume it."""

import argparse

from subtype_shift.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_launch(parser)


def run(arguments: argparse.Namespace) -> None:
    from subtype_shift.cli.launching import launch_jobs
    from subtype_shift.cli.listing import sweep_summary

    for job in launch_jobs(options.study_of(arguments), arguments, train=False, sweep=True):
        for run, sweep in job.study.sweeps().items():
            print(sweep_summary(run, sweep))
