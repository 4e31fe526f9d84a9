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
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A follow-up study with your own loss, calibrator and novelty score
#
# A classifier becomes overconfident on **unseen subtypes**: kinds of a known class that were not
# among the **seen** ones in training. The **calibration gap** is the rise in expected calibration
# error (ECE) from seen to unseen subtypes. ECE is the mean distance between accuracy and
# **confidence** (the predicted class's probability), over bins of confidence.
#
# Suppose that you are writing the next paper on this. Your question: does **focal loss**, which is
# known to make networks less confident, shrink the calibration gap? You also have three things of
# your own to try: a network, a **calibrator**, which adjusts a trained model's confidence, and a
# **novelty score**, which should be high on inputs of unseen subtypes. This notebook goes from that
# code to a LaTeX table, without changing the `subtype_shift` library.
#
# It uses `glyphs`, a **synthetic** benchmark that needs no download: ten letters are the classes,
# and each letter's typefaces are its subtypes. The notebook runs in about a minute, and says
# nothing about the benchmarks of [the paper that this project
# reproduces](../../site/introduction.qmd). [The guide to extending the
# library](../../docs/extending.md) is the reference for each step.

# %%
import os
import re
import subprocess
import tempfile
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
# To keep the files and the trained models, delete these two lines.
folder = tempfile.TemporaryDirectory()
os.chdir(folder.name)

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
# scales every row of logits to unit length, and then divides it by a **temperature**: one number,
# fitted on `seen_val`, the validation images of seen subtypes. This score is the distance from an
# image's **features** (the input of the network's last layer) to the nearest training image's.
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
# ## Train three seeds of each loss
#
# A **study** is a set of [parameters](../../docs/parameters.md) that says what to train, and a
# **run** is one trained model. Here each loss gets three runs, with different random seeds. A
# parameter names your code by its import path: `mine:network` is `network` in `mine.py`. The
# parameter `grid` adds a second study that differs only in its loss. `subtype-shift train` trains
# both studies. Their runs are marked *scaled down*, because they train for fewer epochs than the
# default. On a Slurm cluster, add `--executor slurm` to the command.

# %%
parameters = {
    "benchmark": "glyphs",
    "models": "mine:network",
    "epochs": 6,
    "batch_size": 64,
    "learning_rate": 0.01,
    "seeds": [0, 1, 2],
    "calibrators": "methods:unit_length",
    "scores": "methods:nearest",
    "runs_dir": "runs",
    "grid": [{"loss": "mine:focal"}],
}
Path("study.yml").write_text(yaml.safe_dump(parameters))
command = "subtype-shift train -f study.yml"
training = subprocess.run(command.split(), capture_output=True, text=True)
assert training.returncode == 0, training.stderr

baseline, with_focal = Study.from_values(parameters).members  # the two studies
studies = {"cross-entropy": baseline, "focal": with_focal}
banner(baseline.runs())  # says where the results come from

# %% [markdown]
# ## Measure the gaps
#
# A gap is the fall in accuracy or confidence, or the rise in ECE, from seen to unseen subtypes.
# `collect` calls a function on each run, and stacks the results in one DataFrame, with a `value` for
# each `seed`, `metric` and `split` ("seen", "unseen" or "gap"). `table` averages the seeds.
# `resamples=0` skips the bootstrap intervals.


# %% tags=["nbval-ignore-output"]
def measured(run: Run) -> pd.DataFrame:
    return estimate_metrics(run.seen, run.unseen, resamples=0)


gaps = pd.concat(
    collect(study.runs(), measured).assign(loss=loss) for loss, study in studies.items()
)

# Check that every seed is there, and has learnt far more than chance.
seeds = gaps.groupby(["loss", "metric", "split"])["seed"].nunique()
assert seeds.eq(len(parameters["seeds"])).all()
accuracy = gaps.query("metric == 'accuracy' and split == 'seen'")["value"]
chance = 1 / len(baseline.runs()[0].seen.classes)
assert accuracy.min() > 5 * chance

same_in_every_row = ["benchmark", "model"]
table(
    gaps.drop(columns=same_in_every_row).sort_values("metric", kind="stable"),
    "Results with each loss, in percentage points.",
    columns="split",
    points=True,  # shows 0.5 as 50.0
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
# Each dot is one seed, and the ECE panel shows the calibration gap. Focal loss shrinks that gap,
# and changes the other two little. A difference between the losses means something only if it is
# larger than the spread between the seeds of one loss.
#
# ## Compare your calibrator with the built-in ones
#
# The table compares yours with no calibration, a temperature alone, and **vector scaling**, which
# fits a scale and a bias for each class's logit.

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
assert "methods:unit_length" in set(recalibration["calibrator"])
table(
    recalibration.drop(columns=[*same_in_every_row, "metric"]),
    "ECE of the cross-entropy networks, in percentage points.",
    columns="split",
    points=True,
)


# %% [markdown]
# On glyphs, your calibrator does about as well as a temperature alone. All three calibrators are
# fitted on seen subtypes, where these networks are underconfident. So they raise confidence, which
# lowers ECE on seen subtypes and raises it on unseen ones.
#
# ## Compare your novelty score with the built-in ones
#
# [The built-in scores](../rq3b_detection.ipynb) call an image novel when its maximum softmax
# probability (**MSP**) is low, when all its logits are low (**energy**), or when its features are
# far from every class's mean (**Mahalanobis** distance). **Novelty AUROC** is the chance that a
# score ranks an unseen image above a seen one, so 0.5 is no better than guessing. **TPR at 5% FPR**
# (true and false positive rate) is the percentage of unseen images that are flagged, at a threshold
# that flags 5% of seen ones.


# %% tags=["nbval-ignore-output"]
def detected(run: Run) -> pd.DataFrame:
    seen = baseline.predictions(run, "test_seen")  # adds your score
    unseen = baseline.predictions(run, "test_unseen")
    return estimate_detection(seen, unseen, resamples=0)


detection = collect(baseline.runs(), detected)
detection = detection.query("metric in ['novelty_auroc', 'tpr']")
assert "methods:nearest" in set(detection["score"])
table(
    detection.drop(columns=same_in_every_row),
    "How well each score flags unseen subtypes.",
    columns="metric",
    points=True,
)

# %% [markdown]
# On glyphs, your score has a higher AUROC than the Mahalanobis distance, and a lower one than MSP.
# At 5% FPR, every score misses most of the unseen images.
#
# ## Write the LaTeX table
#
# `table(...).to_latex()` gives a `tabular` for the booktabs package.

# %% tags=["nbval-ignore-output"]
for_the_paper = gaps.query("split == 'gap'").drop(columns=["model", "split"])
names = {"accuracy": "Accuracy gap", "confidence": "Confidence gap", "ece": "Calibration gap"}
for_the_paper["metric"] = for_the_paper["metric"].map(names)
latex = table(for_the_paper, columns="metric", points=True).to_latex()
latex = re.sub(" +", " ", latex)  # drops the padding
Path("gaps.tex").write_text(latex)
assert r"\toprule" in latex and "focal" in latex
say(f"```latex\n{latex}```")  # shows Markdown

# %% [markdown]
# ## Answer

# %% tags=["nbval-ignore-output"]
ece = gaps.query("metric == 'ece'").groupby(["split", "loss"])["value"]
mean = ece.mean().map(points)  # as text, in percentage points
shrinks = ece.max()["gap", "focal"] < ece.min()["gap", "cross-entropy"]
if shrinks:
    verdict = "Yes: every focal run has a smaller calibration gap"
else:
    verdict = "No: not every focal run has a smaller calibration gap"
say(
    f"**{verdict}** than all the cross-entropy runs. "
    f"The mean gap is {mean['gap', 'focal']} points with focal loss, "
    f"and {mean['gap', 'cross-entropy']} with cross-entropy. "
    f"On seen subtypes, ECE is {mean['seen', 'focal']} points with focal "
    f"loss, and {mean['seen', 'cross-entropy']} with cross-entropy."
)

# %% [markdown]
# A smaller gap need not mean a better model. On glyphs, focal loss lowers confidence everywhere. That
# lowers ECE on unseen subtypes, but raises it on seen ones, where the network is underconfident.
# The gap even turns negative. So report ECE on both seen and unseen subtypes.
#
# To ask the same of real images, change `benchmark` to `cifar100` and train for longer. To get
# every chapter of this site for the cross-entropy study, keep the notebook's files (see its first
# cell) and run `subtype-shift reproduce -f study.yml --out my-site`.
