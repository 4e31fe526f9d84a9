"""Run the corruption experiment (RQ2) on a study's trained models, or resume it."""

import argparse

from subtype_shift.cli import options
from subtype_shift.cli.listing import sweep_summary
from subtype_shift.cli.studies import launch_jobs, study_of


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_launch(parser)


def run(arguments: argparse.Namespace) -> None:
    for job in launch_jobs(study_of(arguments), arguments, train=False, sweep=True):
        for run, sweep in job.study.sweeps().items():
            print(sweep_summary(run, sweep))
