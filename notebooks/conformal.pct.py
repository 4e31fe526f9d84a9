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
# # Does conformal prediction keep its coverage on unseen subtypes?
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. On unseen subtypes it is
# [overconfident](rq1_calibration.ipynb), and this page asks whether conformal prediction protects
# against that. **This page is our extension**: the [paper](https://arxiv.org/abs/2608.00928) that
# this book reproduces has no conformal experiment.
#
# **Conformal prediction** answers with a *set* of labels. Its **coverage** is how often the set
# holds the true label. We use *split* conformal prediction, the form that is fitted on validation
# images. For any error rate $\alpha$ that you choose, it guarantees at least the **target
# coverage** $1 - \alpha$, however badly the model is calibrated (Angelopoulos and Bates 2021).
#
# The guarantee has one condition: test images must come from the same distribution as those
# validation images. Images of unseen subtypes do not. Coverage could still survive, if the sets
# grew enough on them. Do they?

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
alpha = 0.1  # the error rate at which each supertype is shown; 0.1 asks for 90% coverage
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import math

import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.conformal import (
    calibration_scores,
    estimate_coverage,
    outcomes_at,
    threshold,
)
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, finish, line_with_band
from subtype_shift.report.text import escape, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, answers_of, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = study.runs_to_show()
banner(runs, needs="seen_val")

# %% [markdown]
# ## Building a prediction set: a worked example
#
# A label's score is $-\log p$, where $p$ is its probability, so an unlikely label scores high. Sort
# the scores of the true labels on $m$ validation images, lowest first. The score of a new image's
# true label is equally likely to take any of the $m + 1$ ranks among them. Round
# $(m + 1)(1 - \alpha)$ up, and take the score of that rank as the **threshold**. The set is every
# label that scores no higher, so it holds the true label with a probability of at least
# $1 - \alpha$.
#
# Here are seven made-up validation images and one new image, with a target coverage of 75%.

# %%
# | code-fold: show
true_label_scores = -np.log([0.95, 0.9, 0.8, 0.7, 0.5, 0.2, 0.05])
place = math.ceil((len(true_label_scores) + 1) * 0.75)
cut = np.sort(true_label_scores)[place - 1]
assert cut == threshold(true_label_scores, alpha=0.25)

new_image = {"fish": 0.6, "tree": 0.3, "people": 0.1}
kept = [name for name, p in new_image.items() if -np.log(p) <= cut]
say(
    f"The threshold is the score of rank {place}, which keeps labels of probability "
    f"{np.exp(-cut):.1f} or more. The new image's set is: {', '.join(kept)}."
)

# %% [markdown]
# ## Coverage and set size on seen and unseen subtypes
#
# For the real models, the threshold comes from the validation images of seen subtypes (`seen_val`).
# We sample equally many of each supertype, because our test metrics weight the supertypes equally.
# The [95% intervals](intervals.ipynb) below ignore the uncertainty of the threshold itself.

# %%
# | code-fold: show
alphas = sorted({0.01, 0.02, 0.05, 0.1, 0.2, 0.3, study.alpha})


def coverage_of(run: Run) -> pd.DataFrame:
    val_scores = calibration_scores(run.predictions("seen_val"))
    thresholds = {1 - each: threshold(val_scores, each) for each in alphas}
    return estimate_coverage(run.seen, run.unseen, thresholds, study.resamples_for(run))


coverages = collect(runs, coverage_of)

# %%
# | label: coverage
# | fig-alt: "For each model and benchmark, coverage against target coverage on seen and unseen
# |   subtypes, beside the diagonal. The table that follows has the values."
shown = over_repeats(coverages.query("metric == 'coverage'"))  # the mean of the splits
grid = sns.FacetGrid(
    shown.assign(panel=shown["model"] + "\n" + shown["benchmark"]),
    col="panel",
    col_wrap=2,
    hue="split",
    hue_kws={"marker": MARKERS},
    height=2.2,
)
grid.map_dataframe(line_with_band, x="target", y="value")
grid.set(ylim=(0, 1.02)).set_axis_labels("Target coverage (%)", "Coverage (%)")
diagonal(grid, "the guarantee")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# The bands are 95% intervals, and the dotted line is the guarantee. It holds on average over
# validation and test sets, so even the seen curve can dip a little below it. In the
# [shipped runs](../site/introduction.qmd#the-benchmarks) the seen curve lies almost on top of that
# line, and the unseen curve falls far below.
#
# The table's set sizes show why: the sets grow too little on unseen subtypes. At low targets they
# can even shrink, because a set is empty when no label is likely enough. The largest possible set
# has 20 labels on CIFAR-100, and 17 on Tiny-ImageNet.

# %%
caption = "Coverage in percent, and the mean number of labels in a set, with 95% intervals."
table(coverages, caption, columns=["metric", "split"], points=True, digits={"size": 1})

# %% [markdown]
# ## Coverage of each supertype
#
# Even on seen subtypes, the guarantee is about the average image. It says nothing about any one
# class.


# %%
# | label: coverage-by-supertype
# | fig-alt: "For each model and benchmark, a strip of points for the coverage of each supertype, on
# |   seen and on unseen subtypes. The table that follows has the values."
def sets_of(run: Run) -> pd.DataFrame:
    cut = threshold(calibration_scores(run.predictions("seen_val")), study.alpha)
    return pd.concat(outcomes_at(split, cut) for split in (run.seen, run.unseen))


one_split = study.runs_to_show(one_split=True)
answers = answers_of(one_split).join(collect(one_split, sets_of)[["coverage", "size"]])
# RUN lists the columns that identify a run: its benchmark, model and seeds.
groups = answers.groupby([*RUN, "supertype", "split"], sort=False, as_index=False)
by_supertype = groups[["coverage", "size"]].mean()
by_supertype["supertype"] = by_supertype["supertype"].map(readable)
grid = sns.catplot(
    by_supertype.assign(panel=by_supertype["model"] + "\n" + by_supertype["benchmark"]),
    x="coverage",
    y="split",
    hue="split",
    jitter=False,
    alpha=0.5,
    col="panel",
    col_wrap=2,
    height=1.6,
)
grid.tick_params(labelbottom=True)
grid.refline(x=1 - study.alpha, linestyle=":", label="target")
grid.set(xlim=(0, 1.02)).set_axis_labels("Coverage of a supertype (%)", "")
finish(grid, by_supertype["benchmark"], percent="x")

# %% [markdown]
# Each point is one supertype of the first split, at the target coverage that `alpha` sets: 90%
# unless you change it. In the shipped runs, coverage on seen subtypes scatters around the target. On
# unseen subtypes, some supertypes are covered almost as well, and others less than half as often.

# %%
supertypes = by_supertype.melt([*RUN, "supertype", "split"], var_name="metric")
caption = "Each supertype's coverage in percent, and its mean set size."
table(supertypes, caption, columns=["metric", "split"], points=True, collapsed=True)

# %% [markdown]
# ## Answer: does coverage hold on unseen subtypes?

# %%
target, lines, broken = 1 - study.alpha, [], 0
worst = by_model(supertypes.query("metric == 'coverage' and split == 'unseen'"), "supertype")
overall = by_model(coverages.query("target == @target"), "metric", "split")
for (title, found), (_, each) in zip(overall, worst, strict=True):
    broken += found["high"]["coverage", "unseen"] < target
    sizes = [number(found["value"]["size", split], 1) for split in ("seen", "unseen")]
    lines.append(
        f"- {title}: coverage is {points(found['value']['coverage', 'seen'])}% on seen subtypes "
        f"and {points(found['value']['coverage', 'unseen'])}% on unseen ones. The mean set size "
        f"goes from {sizes[0]} labels to {sizes[1]}. On the first split, unseen coverage "
        f"is lowest for *{escape(each['value'].idxmin())}*, at {points(each['value'].min())}%."
    )
say(
    f"**{'No' if broken else 'No failure is shown'}.** In {broken} of {len(lines)} cases, the "
    f"whole 95% interval of unseen coverage lies below the target of {100 * target:g}%.",
    "\n".join(lines),
)
