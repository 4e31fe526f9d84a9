"""ResNet-9's two recipes on CIFAR-100, each trained in full on one core. It takes five minutes.

Core-seconds are the process's CPU time over every epoch, with validation and checkpoints. Loading
the images and the final predictions cost both recipes the same, and are only in the whole run's.
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import torch

from measuring import isolated, show
from subtype_shift.analysis.gaps import gaps, split_metrics
from subtype_shift.jobs import work
from subtype_shift.study import Study
from subtype_shift.training import loop, protocols
from subtype_shift.training.machine import Machine

FAST, USUAL = "resnet9_fast", "resnet9"


def measure(study: Study) -> tuple[float, float, list[float]]:
    """Core-seconds of training and of the whole run; then seen-val accuracy and the three gaps."""
    torch.set_num_threads(1)
    training = []

    def timed_fit(*arguments: object) -> loop.History:
        started = time.process_time()
        history = loop.fit(*arguments)
        training.append(time.process_time() - started)
        return history

    started = time.process_time()
    with patch.object(protocols, "fit", timed_fit):
        (run,) = work.train(study, Machine("cpu"))
    whole = time.process_time() - started
    found = gaps(split_metrics(run.seen), split_metrics(run.unseen))
    accuracy = split_metrics(run.predictions("seen_val"))["accuracy"]
    return sum(training), whole, [accuracy, found["accuracy"], found["confidence"], found["ece"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="CIFAR-100's folder; by default it is downloaded")
    parser.add_argument("--runs-dir", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    if options.runs_dir and options.runs_dir.exists():
        parser.error(f"{options.runs_dir} exists, and a run in it would not be trained again.")
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(data=options.data, runs_dir=options.runs_dir or Path(scratch))
        results = {name: isolated(measure, study.varied(models=[name])) for name in (FAST, USUAL)}
    rows = []
    for name, (training, whole, scores) in results.items():
        costs = f"{training:.0f}", f"{training / results[USUAL][0]:.2f}", f"{whole:.0f}"
        rows.append((name, *costs, *(f"{100 * score:.1f}" for score in scores)))
    show(
        rows,
        *("Model", "Core-seconds", "× SGD's", "Whole run's core-seconds", "Seen-val accuracy"),
        *("Accuracy gap", "Confidence gap", "Calibration gap"),
    )
