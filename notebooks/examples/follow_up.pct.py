# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     notebook_metadata_filter: kernelspec,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A follow-up study with your own loss, calibrator and novelty score
#
# Does a loss of your own shrink the [calibration gap](../../docs/glossary.md#gap)? This notebook goes
# from your code to a LaTeX table in about a minute, without changing the `subtype_shift` library.

# %% [markdown]
# The loss here is focal loss, and you also bring a network, a calibrator and a
# [novelty score](../../docs/glossary.md#novelty-score). The benchmark, `glyphs`, is synthetic and needs
# no download: ten letters are the classes, and their typefaces are the
# [subtypes](../../docs/glossary.md#subtype). [Extending](../../docs/extending.md) is the reference for each step.
#
# The notebook keeps its files in `folder`, at the top of a checkout, where git ignores the default name.
# If you rename or add a function below, give its name here. The tables take their labels from these names.

# %% tags=["parameters"]
# Parameters. "mine:focal" is the function `focal` in the file mine.py, which is written below.
network = "mine:network"  # your network (needs training)
loss = "mine:focal"  # your loss, which is compared with cross-entropy (needs training)
calibrator = "methods:unit_length"  # your calibrator
score = "methods:nearest"  # your novelty score
benchmark = "glyphs"  # the dataset (needs training)
epochs = 6  # passes through the training images (needs training)
seeds = [0, 1, 2]  # a run for each, with each loss (needs training)
folder = "follow-up"  # keeps your code, the trained models, the figure and the table

# %%
import os
import subprocess
from pathlib import Path

import pandas as pd
import seaborn as sns
import yaml

from subtype_shift.analysis.detection import estimate_detection
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import points
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
start = globals().get("start", Path.cwd())  # so that this cell can be run again
if start.match("notebooks/examples"):  # in a checkout, work in its top folder
    start = start.parents[1]
(start / folder).mkdir(parents=True, exist_ok=True)
os.chdir(start / folder)

# %% [markdown]
# ## Write the network and the loss
#
# They go in a plain Python file. A network is any callable that takes the number of classes and
# returns a module from images to logits. A loss takes logits and labels. Focal loss is
# cross-entropy, multiplied by $(1 - p)^2$ where $p$ is the true class's probability, so that
# answers which are already right count less.

# %%
# %%writefile mine.py
import torch
import torch.nn.functional as F
from torch import nn


def network(classes: int) -> nn.Module:
    layers = []
    shapes = [(3, 16, 2), (16, 32, 2), (32, 48, 2), (48, 48, 1)]
    for inputs, outputs, stride in shapes:
        layers += [
            nn.Conv2d(inputs, outputs, 3, stride, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
        ]
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, classes)]
    return nn.Sequential(*layers)


def focal(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    cross_entropy = F.cross_entropy(logits, labels, reduction="none")
    return ((1 - torch.exp(-cross_entropy)) ** 2 * cross_entropy).mean()


# %% [markdown]
# ## Write the calibrator and the novelty score
#
# For each, write a function that fits it and returns a function that applies it. This calibrator
# scales every row of logits to unit length, and then fits a
# [temperature](../../docs/glossary.md#temperature-scaling). This score is the distance from an
# image's features (the input of the network's last layer) to the nearest training image's.
#
# They go in a second file, because editing `mine.py` means training again.

# %%
# %%writefile methods.py
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.predictions import Predictions


def unit_length(val: Predictions) -> Callable[[Predictions], Predictions]:
    def rescaled(split: Predictions) -> Predictions:
        lengths = np.linalg.norm(split.logits, axis=1, keepdims=True)
        return replace(split, logits=split.logits / lengths)

    temperature = Temperature.fit(rescaled(val))
    return lambda split: temperature(rescaled(split))


def nearest(features: np.ndarray, labels: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    tree = KDTree(features)
    return lambda rows: tree.query(rows)[0]


# %% [markdown]
# ## Train each loss
#
# The parameter `grid` adds a second [study](../../docs/glossary.md#study) that differs only in its loss,
# and `subtype-shift train` trains both. A [run](../../docs/glossary.md#run) is trained again only if its
# code or settings change. On a Slurm cluster, add `--executor slurm` to the command.

# %%
parameters = {
    "benchmark": benchmark,
    "models": network,
    "epochs": epochs,
    "batch_size": 64,
    "learning_rate": 0.01,
    "seeds": seeds,
    "calibrators": calibrator,
    "scores": score,
    "runs_dir": "runs",
    "grid": [{"loss": loss}],
}
Path("study.yml").write_text(yaml.safe_dump(parameters))
command = "subtype-shift train -f study.yml"
training = subprocess.run(command.split(), capture_output=True, text=True)
if training.returncode:
    raise RuntimeError(training.stderr)

baseline, with_your_loss = Study.from_values(parameters).members
studies = {"cross-entropy": baseline, loss: with_your_loss}
banner(baseline.runs())

# %% [markdown]
# ## Measure the gaps
#
# `collect` calls a function on each run, and stacks the results in one DataFrame, with a `value` for
# each `seed`, `metric` and `split` ("seen", "unseen" or "gap"). `table` averages the seeds.
# `resamples=0` skips the bootstrap intervals.


# %% tags=["nbval-ignore-output"]
def measured(run: Run) -> pd.DataFrame:
    return estimate_metrics(run.seen, run.unseen, resamples=0)


gaps = pd.concat(
    collect(study.runs(), measured).assign(loss=name) for name, study in studies.items()
)
same_in_every_row = ["benchmark", "model"]
table(
    gaps.drop(columns=same_in_every_row).sort_values("metric", kind="stable"),
    "Results with each loss, in percentage points.",
    columns="split",
    points=True,  # shows 0.5 as 50.0
)

# %%
accuracy = gaps.query("metric == 'accuracy' and split == 'seen'")["value"]
learnt = accuracy > 0.5
say(
    f"{learnt.sum()} of the {len(learnt)} runs get most images of seen subtypes right.",
    "" if learnt.all() else "**The gaps of the others mean little.** Raise `epochs`.",
)

# %% tags=["nbval-ignore-output"]
# | fig-alt: "Three panels, for the accuracy, confidence and calibration gaps, with a dot for each
# |   seed of each loss. The table above has the means."
grid = sns.catplot(
    gaps.query("split == 'gap'"),
    x="loss",
    y="value",
    hue="loss",
    col="metric",
    kind="swarm",
    height=3,
    aspect=0.8,
)
grid.set_axis_labels("", "Gap (percentage points)")
finish(grid, gaps["benchmark"], percent="y")  # adds the "Computed on" note
grid.savefig("gaps.pdf")

# %% [markdown]
# Each dot is one seed, and the [ECE](../../docs/glossary.md#ece) panel shows the calibration gap. A
# difference between the losses means something only if it is larger than the spread between the seeds
# of one loss.
#
# ## Compare your calibrator with the built-in ones
#
# Vector scaling fits a scale and a bias for each class's logit.

# %% tags=["nbval-ignore-output"]
from subtype_shift.analysis.calibrators import Temperature, VectorScaling

fits = {
    "none": lambda validation: Temperature(1.0),
    "temperature": Temperature.fit,
    "vector": VectorScaling.fit,
    **baseline.own_calibrators(),  # yours
}


def recalibrated(run: Run) -> pd.DataFrame:
    fitted = {name: fit(run.predictions("seen_val")) for name, fit in fits.items()}
    return estimate_recalibration(fitted, run.seen, run.unseen, resamples=0)


recalibration = collect(baseline.runs(), recalibrated).query("metric == 'ece'")
table(
    recalibration.drop(columns=[*same_in_every_row, "metric"]),
    "ECE of the cross-entropy networks, in percentage points.",
    columns="split",
    points=True,
)


# %% [markdown]
# Every calibrator is fitted on seen subtypes. Where a network is underconfident on those, a calibrator
# raises its confidence, which lowers ECE on seen subtypes and raises it on unseen ones.
#
# ## Compare your novelty score with the built-in ones
#
# [The built-in scores](../rq3b_detection.ipynb) are the maximum softmax probability (MSP), energy and
# Mahalanobis distance. The table has each one's [novelty AUROC](../../docs/glossary.md#novelty-auroc), and
# the percentage of unseen images that it flags at a threshold that flags 5% of seen ones.


# %% tags=["nbval-ignore-output"]
def detected(run: Run) -> pd.DataFrame:
    seen = baseline.predictions(run, "test_seen")  # adds your score
    unseen = baseline.predictions(run, "test_unseen")
    return estimate_detection(seen, unseen, resamples=0)


detection = collect(baseline.runs(), detected)
detection = detection.query("metric in ['novelty_auroc', 'tpr']")
table(
    detection.drop(columns=same_in_every_row),
    "How well each score flags unseen subtypes.",
    columns="metric",
    points=True,
)

# %% [markdown]
# ## Write the table
#
# `to_latex` and `to_csv` write a file, as in pandas. The LaTeX's first line names the packages that it needs.

# %% tags=["nbval-ignore-output"]
for_the_paper = gaps.query("split == 'gap'").drop(columns=[*same_in_every_row, "split"])
names = {"accuracy": "Accuracy gap", "confidence": "Confidence gap", "ece": "Calibration gap"}
for_the_paper["metric"] = for_the_paper["metric"].map(names)
result = table(for_the_paper, columns="metric", points=True)
result.to_latex("gaps.tex")
result.to_csv("gaps.csv")
say(
    f"`gaps.tex`, `gaps.csv`, `gaps.pdf` and the trained models are kept in `{folder}/`.",
    f"```latex\n{result.to_latex()}```",
)

# %% [markdown]
# A smaller gap need not mean a better model. A loss that lowers confidence everywhere lowers ECE on unseen
# subtypes and can raise it on seen ones, until the gap turns negative. So report ECE on both.
#
# To ask the same of real images, set `benchmark` to `"cifar100"` and train for longer. To get every chapter
# of this site for the cross-entropy study, run `subtype-shift reproduce -f study.yml --out my-site` in
# that folder.

# %% [markdown]
# ## Answer

# %% tags=["answer", "nbval-ignore-output"]
ece = gaps.query("metric == 'ece'").groupby(["split", "loss"])["value"]
mean = ece.mean().map(points)  # as text, in percentage points
shrinks = ece.max()["gap", loss] < ece.min()["gap", "cross-entropy"]
say(
    f"**{'Yes: every' if shrinks else 'No: not every'} run with `{loss}` has a smaller calibration "
    "gap than all the cross-entropy runs.** "
    f"The mean gap is {mean['gap', loss]} points, against {mean['gap', 'cross-entropy']}. "
    f"On seen subtypes, its ECE is {mean['seen', loss]} points, against "
    f"{mean['seen', 'cross-entropy']}."
)
