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
# # RQ1: does confidence follow accuracy on unseen subtypes?
#
# A classifier learns a class such as *fish*, which we call a **supertype**, from some of its
# **subtypes**, such as trout and flatfish. On an unseen subtype, such as shark, it will make more
# mistakes. That would be tolerable if it also became less confident. Whether it does is the first
# research question (RQ1) of the [paper](https://arxiv.org/abs/2608.00928) that this book
# reproduces. The paper reports that confidence hardly moves: on CIFAR-100, accuracy falls by 35 to
# 40 percentage points, and confidence by only 7 to 12. Tables and figures carry [the paper's
# numbering](../site/map.qmd).

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
bins = 15  # how many confidence bins ECE and the reliability diagrams use
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.breakdowns import reliability, risk_coverage_curve
from subtype_shift.analysis.calibration import ece, ece_floor
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import (
    MARKERS,
    THEME,
    diagonal,
    dots_with_intervals,
    finish,
    line_with_band,
)
from subtype_shift.report.text import number, points, readable
from subtype_shift.scorecard import beside_paper, claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, answers_of, collect, collect_splits

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = study.runs_to_show()  # the trained models, on this benchmark and any other that has them
one_split = study.runs_to_show(one_split=True)  # for the figures of single bins and subtypes
banner(runs)

# %% [markdown]
# ## Expected calibration error: a worked example
#
# A model's **answer** is the class that it finds most probable, and its **confidence** is that
# probability. A model is **calibrated** if, of the answers that it gives with 90% confidence, 90%
# are right. To measure that, sort the answers into bins by confidence, and compare confidence with
# accuracy in each bin. Here are six made-up answers in five bins, each 0.2 wide. There are twice as
# many fish as trees, so a fish gets half the weight of a tree: every supertype counts equally in
# all that we report.

# %%
# | code-fold: show
toy = pd.DataFrame(
    {
        "supertype": ["fish", "fish", "fish", "fish", "tree", "tree"],
        "confidence": [0.95, 0.90, 0.85, 0.55, 1.00, 0.50],
        "correct": [1, 0, 1, 0, 0, 1],
    }
)
toy["weight"] = 0.5 / toy.groupby("supertype")["correct"].transform("size")  # half for each
toy["bin"] = np.ceil(toy["confidence"] * 5).astype(int)
table(toy, "Six made-up answers.")

# %% [markdown]
# The **expected calibration error** (ECE; Naeini et al. 2015) sums weight × (confidence − correct)
# within each bin, and then adds up the absolute values of those sums. So too much and too little
# confidence can cancel within a bin, but never between bins.


# %%
# | code-fold: show
def bin_sums(rows: pd.DataFrame) -> pd.Series:
    excess = rows["weight"] * (rows["confidence"] - rows["correct"])
    return excess.groupby(rows["bin"]).sum()


def ece_by_hand(rows: pd.DataFrame) -> float:
    return bin_sums(rows).abs().sum()


assert np.isclose(ece_by_hand(toy), ece(toy["confidence"], toy["correct"], toy["weight"], bins=5))
sums, total = bin_sums(toy), ece_by_hand(toy)
say(
    f"Bin 3 sums to {number(sums[3], 5)}, and bin 5 to {number(sums[5], 4)}. Their absolute values "
    f"add up to {number(total, 5)}, an ECE of {points(total)} percentage points."
)

# %% [markdown]
# ## Table 1: the three gaps
#
# Now we apply the same function to the real models' answers on their test images, with 15 bins (the
# `bins` parameter). The library computes the same number, and adds a [95%
# interval](intervals.ipynb) that allows for the luck of which subtypes were drawn. The shipped
# CIFAR-100 values are means over ten splits.
#
# A **gap** is the change from seen to unseen subtypes: the *fall* in accuracy, the *fall* in
# confidence, or the *rise* in ECE, which we call the **calibration gap**.

# %%
# | code-fold: show
answers = answers_of(runs)  # a row for each run and test image
answers["bin"] = np.ceil(answers["confidence"] * study.bins)
# RUN lists the columns that name a run: its benchmark, model and seeds.
by_hand = answers.groupby([*RUN, "split"], sort=False).apply(ece_by_hand)

metrics = ["accuracy", "confidence", "ece", "ece_equal_mass", "mce", "nll", "brier"]
metrics += ["auroc", "aurc", "excess_aurc", "augrc"]
estimates = collect(  # measures each run, and stacks the results
    runs,
    lambda run: estimate_metrics(
        run.seen, run.unseen, metrics, study.bins, study.resamples_for(run)
    ),
)
assert np.allclose(
    by_hand, estimates.query("metric == 'ece' and split != 'gap'")["value"], atol=1e-3
)

# %%
prefix = "two_stage_" if study.protocol == "two_stage" else ""
gaps = {"accuracy": "accuracy_gap", "confidence": "confidence_gap", "ece": "calibration_gap"}
metric_of = {prefix + gap: metric for metric, gap in gaps.items()}
comparable = collect([run for run in runs if run.comparable], lambda run: {})
reported = claims(*metric_of).dropna(subset="value")
reported = comparable[["benchmark", "model"]].drop_duplicates().merge(reported)
reported["metric"] = reported["quantity"].map(metric_of)
reported = reported[["benchmark", "model", "metric", "value"]].assign(split="the paper's gap")
ours = estimates.query("metric in ['accuracy', 'confidence', 'ece']")
table_1 = pd.concat([ours, reported])
caption = (
    "Table 1. Our accuracy, confidence and ECE, in percentage points with 95% intervals, and the "
    "paper's gap where it has one."
)
table(table_1, caption, columns="split", points=True)


# %%
# | label: figure-2
# | fig-alt: "For each model and benchmark, dots with intervals for accuracy, confidence and ECE, on
# |   seen and on unseen subtypes. Table 1 has the values."
def with_panel(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(panel=rows["model"] + "\n" + rows["benchmark"])


shown = over_repeats(ours.query("split != 'gap'"))  # the mean of the splits
shown = shown.assign(metric=pd.Categorical(shown["metric"], ["accuracy", "confidence", "ece"]))
looks = {"marker": MARKERS, "offset": [-0.12, 0.12]}
grid = sns.FacetGrid(
    with_panel(shown), col="panel", col_wrap=2, hue="split", hue_kws=looks, height=1.9
)
grid.map_dataframe(dots_with_intervals, y="metric")
on_seen = shown.query("split == 'seen'").merge(reported, on=["benchmark", "model", "metric"])
for panel, rows in with_panel(on_seen).groupby("panel"):
    direction = np.array([-1, -1, 1])  # a gap is a fall in accuracy or confidence, a rise in ECE
    moved = rows["value_x"] + direction * rows["value_y"]
    label = "unseen, if our gap were the paper's"
    grid.axes_dict[panel].plot(moved, np.arange(3) + 0.35, "k^", ms=5, label=label)
grid.set(xlim=(0, 1)).set_axis_labels("Percentage points", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# **Figure 2** draws Table 1, with the 95% intervals as lines. The distance from the circle to the
# square in each row is our gap. A triangle marks where the square would be if our gap were the
# paper's. In the [shipped runs](../site/introduction.qmd#the-benchmarks), accuracy moves a long way
# and confidence a short way, and the difference reappears as ECE. The paper's choice of subtypes
# and its training recipe differ from ours, so exact agreement with its gaps would be luck.
#
# On a finite sample, even a perfectly calibrated model has some ECE. To measure that floor, we
# simulate such a model with the same confidences and number of images. In the shipped runs, the
# floor is a small part of the unseen ECE.

# %%
ece_floors = collect_splits(
    runs, lambda split: {"value": ece_floor(split.confidence, split.weights, study.bins)}
)
caption = "The ECE that a perfectly calibrated model would score, in percentage points."
table(ece_floors, caption, columns="split", points=True)

# %% [markdown]
# ## Figure 6: reliability diagrams
#
# A **reliability diagram** plots each bin's accuracy against its mean confidence. ECE is the
# weighted average distance between the two. We draw the first split. For the shipped runs, the
# Tiny-ImageNet panels are [the paper's five architectures](training.ipynb), at 224 px.

# %%
# | label: figure-6
# | fig-alt: "For each model and benchmark, accuracy against confidence on seen and on unseen
# |   subtypes, beside the diagonal of perfect calibration. The table that follows has the values."
curves = collect_splits(one_split, lambda split: reliability(split, study.bins, study.resamples))
shown = with_panel(curves[curves["share"] >= 0.005])
grid = sns.FacetGrid(
    shown, col="panel", col_wrap=2, hue="split", hue_kws={"marker": MARKERS}, height=2.4
)
grid.map_dataframe(line_with_band, x="confidence", y="accuracy")
grid.set(xlim=(0, 1.02), ylim=(0, 1.02)).set_axis_labels("Confidence (%)", "Accuracy (%)")
grid.tick_params(labelbottom=True)
diagonal(grid, "perfect calibration")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# **Figure 6** has a point for each bin that holds at least 0.5% of the images. The bands are 95%
# intervals. A calibrated model follows the diagonal, and an **overconfident** one lies below it. In
# the shipped runs, the unseen curve lies well below the diagonal over most of its length, so the
# error does not come from a few bad bins.

# %%
caption = (
    "Figure 6's numbers, in percent. Bins count from 0. Share is the bin's share of the images; "
    "Low and High bound its accuracy's 95% interval."
)
table(curves, caption, points=True, collapsed=True)

# %% [markdown]
# ## Accuracy and confidence of each subtype
#
# An average over subtypes can hide large differences between them, so we also plot each by itself.

# %%
# | label: accuracy-by-subtype
# | fig-alt: "For each model and benchmark, a scatter of subtypes, accuracy against mean confidence,
# |   beside the diagonal. The table that follows has the values."
groups = answers_of(one_split).groupby([*RUN, "split", "subtype"], sort=False, as_index=False)
by_subtype = groups.agg(confidence=("confidence", "mean"), accuracy=("correct", "mean"))
grid = sns.relplot(
    with_panel(by_subtype),
    x="confidence",
    y="accuracy",
    hue="split",
    style="split",
    markers=MARKERS[:2],
    col="panel",
    col_wrap=2,
    height=2.4,
)
grid.set(xlim=(0, 1.02), ylim=(-0.02, 1.02)).set_axis_labels("Mean confidence (%)", "Accuracy (%)")
diagonal(grid, "perfect calibration")
finish(grid, by_subtype["benchmark"], percent="xy")

# %% [markdown]
# Each point is one subtype of the first split. In the shipped runs, the unseen subtypes spread over almost the whole
# range of accuracy, while their confidence varies much less. The easiest are recognised as well as
# seen ones, and get the highest confidence. But even those that are nearly always mistaken get a
# mean confidence above 50%.

# %%
subtypes = by_subtype.melt([*RUN, "split", "subtype"], var_name="metric")
subtypes["subtype"] = subtypes["subtype"].map(readable)
caption = "Each subtype's numbers, in percent."
table(subtypes, caption, columns=["model", "metric"], points=True, collapsed=True)

# %% [markdown]
# ## Table 8: is the gap an artefact of the bins?
#
# Bins are arbitrary. So we also try **equal-mass bins**, which hold equal shares of the images, and
# the **maximum calibration error** (MCE), which is the error of the worst ordinary bin. Two more
# measures need no bins. Both are **proper scoring rules**: the true probabilities score best on
# average (Gneiting and Raftery 2007). The **negative log-likelihood** (NLL) is the mean of −log
# *p*, where *p* is the probability given to the true class. The **Brier score** (Brier 1950) is the
# squared error of all the probabilities. Lower is better for each.
#
# In the shipped runs the gap is no artefact: equal-mass bins hardly change it, and every measure is
# worse on unseen subtypes.

# %%
table_8 = estimates.query("metric in ['ece', 'ece_equal_mass', 'mce', 'nll', 'brier']")
caption = (
    "Table 8. The gap under other measures, with 95% intervals. ECE and MCE are in percentage "
    "points."
)
table(table_8, caption, columns="split", points=True)

# %% [markdown]
# ## Table 9: can confidence still pick out the errors?
#
# Overconfidence would matter less if the wrong answers were still the *least* confident ones: we
# could decline to answer those, and keep the rest. A **risk-coverage curve** shows the error rate
# (the risk) when we answer only the most confident share of the images (the coverage).

# %%
# | label: risk-coverage
# | fig-alt: "For each model and benchmark, the error rate among the answered images as more are
# |   answered, on seen and unseen subtypes. Table 9 has the areas."
risks = collect_splits(runs, risk_coverage_curve)
grid = sns.relplot(
    with_panel(risks),
    kind="line",
    x="coverage",
    y="risk",
    hue="split",
    style="split",
    errorbar=None,  # each line is the mean of the splits
    col="panel",
    col_wrap=2,
    height=2.2,
)
grid.set_axis_labels("Answered, most confident first (%)", "Error rate (%)")
finish(grid, risks["benchmark"], percent="xy")

# %% [markdown]
# In the shipped runs, the error rate on seen subtypes falls almost to zero as we answer fewer
# images. On unseen subtypes, it stays far higher, however many we decline.
#
# **Failure AUROC** (area under the ROC curve) is the chance that a right answer is more confident
# than a wrong one, so 0.5 is guessing and 1 is perfect. **AURC** is the area under the
# risk-coverage curve (Jaeger et al. 2023). More errors raise it, even if confidence ranks them
# perfectly. So we add **excess AURC**, which subtracts the AURC of a perfect ranking (Geifman et
# al. 2019). **AUGRC** is the area under the *generalised* curve, which counts the errors as a share
# of all images, answered or not (Traub et al. 2024).
#
# In Table 9, the gap is the fall in failure AUROC, and the rise in each of the other three. In the
# shipped runs, all four are worse on unseen subtypes.

# %%
table_9 = estimates.query("metric in ['auroc', 'aurc', 'excess_aurc', 'augrc']")
caption = (
    "Table 9. Confidence as a detector of errors, with 95% intervals. Higher is better for AUROC,"
    " lower for the rest."
)
table(table_9, caption, columns="split")

# %% [markdown]
# ## Our values beside the paper's ranges
#
# [Our copy of the paper](../site/discussion.qmd#limitations-of-this-reproduction) lacks every table
# but Table 6, which has the gaps quoted above. So here we use the ranges in its text. [Its five
# benchmarks](../site/introduction.qmd#the-benchmarks) are CIFAR-100, three from ImageNet (IN-25,
# Living-17 and Nonliving-26) and one from iNaturalist. The *effect of binning* is how much the
# calibration gap changes with equal-mass bins.
#
# In the shipped runs, every CIFAR-100 value is in the paper's range, except that AlexNet's failure
# AUROC falls slightly less. On Tiny-ImageNet it falls less for four of the five models, and
# ViT-B/16, the least accurate, is also just outside three other ranges.

# %%
quantities = ["unseen_accuracy", "unseen_confidence", "seen_ece", "unseen_ece"]
quantities += ["binning_difference", "auroc_gap", "aurc_ratio"]
ranges = beside_paper(runs, quantities, study.bins)
caption = "The paper's ranges, and our values. The first five rows are in percentage points."
table(ranges, caption, columns="model", points=True)

# %% [markdown]
# ## Answer: does confidence follow accuracy?

# %%
lines, lagging = [], 0
for title, gap in by_model(estimates.query("split == 'gap'"), "metric"):
    accuracy, confidence, calibration = gap["value"][["accuracy", "confidence", "ece"]]
    if gap["low"][["accuracy", "ece"]].min() > 0 and confidence < accuracy:
        lagging += 1
    lines.append(
        f"- {title}: the accuracy gap is {points(accuracy)} points, the confidence gap "
        f"{points(confidence)} and the calibration gap {points(calibration)}. The gap in failure "
        f"AUROC is {number(gap['value']['auroc'])}."
    )
if lagging == len(lines):
    verdict = "No"
elif lagging:
    verdict = "Not in every case"
else:
    verdict = "These runs do not show confidence lagging behind accuracy"
say(
    f"**{verdict}.** "
    f"In {lagging} of {len(lines)} cases, accuracy falls, confidence falls by less, and ECE rises, "
    "with 95% intervals that exclude zero for accuracy and ECE. The paper calls this **silent "
    "overconfidence**.",
    "\n".join(lines),
)
