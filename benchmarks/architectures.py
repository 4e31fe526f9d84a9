"""Take real photographs from folders to the site, with every architecture under both protocols.

The task is a toy: to tell which photograph a crop is from. It shows that a model learns, and that
nothing on the way is broken, but it says nothing about the paper.
"""

import argparse
import json
import sys
from pathlib import Path

from measuring import show
from photographs import miniature
from subtype_shift import cli
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.scorecard.paper import ARCHITECTURES
from subtype_shift.study import Study
from subtype_shift.study.parameters import read_parameter_file

SUPERTYPES = 3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photographs", type=Path, help="a folder of at least 12 photographs")
parser.add_argument("out", type=Path, help="a folder for the data, the runs and the site")
options = parser.parse_args()
parameters = options.out / "study.yml"
if not parameters.exists():
    settings = miniature(options.photographs, options.out.resolve(), SUPERTYPES, images=20)
    settings |= {"models": list(ARCHITECTURES), "controls": ["two_stage"]}
    settings |= {"epochs": 4, "batch_size": 12}
    settings |= {"corruption_images": SUPERTYPES, "resamples": 100}
    parameters.write_text(json.dumps(settings, default=str))
if cli.main(["reproduce", "-f", str(parameters), "--out", str(options.out / "site")]):
    sys.exit(1)

study, rows = Study.from_values(read_parameter_file(parameters)), []
for direct, staged in zip(study.runs(), study.varied(protocol="two_stage").runs(), strict=True):
    losses = (f"{direct.record.history[epoch]['train_loss']:.2f}" for epoch in (0, -1))
    accuracies = (f"{split_metrics(run.seen)['accuracy']:.0%}" for run in (direct, staged))
    rows.append((direct.title, " → ".join(losses), *accuracies))
print(f"Guessing gives {1 / SUPERTYPES:.0%}.")
show(rows, "Model", "Training loss", "Seen accuracy, direct", "Two-stage")
