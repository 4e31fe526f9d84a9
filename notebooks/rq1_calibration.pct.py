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
# # RQ1: does confidence follow accuracy on unseen subtypes?
#
# Mistakes on [unseen subtypes](../docs/glossary.md#seen-and-unseen) would be tolerable if
# [confidence](../docs/glossary.md#confidence) fell with accuracy. The paper reports that it hardly
# moves: on CIFAR-100, accuracy falls by 35 to 40 percentage points, and confidence by only 7 to 12.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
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
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import (
    MARKERS,
    THEME,
    diagonal,
    dots_with_intervals,
    finish,
    line_with_band,
)
from subtype_shift.report.text import escape, number, points, readable, span
from subtype_shift.scorecard import beside_paper, claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, answers_of, collect, collect_splits

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = study.runs_to_show()  # the trained models, on this benchmark and any other that has them
one_split = study.runs_to_show(one_split=True)  # for the figures of single bins and subtypes
own = [run for run in runs if run.source == runs[0].source]
banner(runs)

# %% [markdown]
# ## Expected calibration error: a worked example
#
# Here are six made-up answers, sorted by confidence into five bins. Every
# [supertype](../docs/glossary.md#supertype) counts equally in all that we report, so a fish gets
# half the weight of a tree.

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
# [ECE](../docs/glossary.md#ece) (Naeini et al. 2015) sums weight × (confidence − correct) within
# each bin, and adds up the absolute values. So too much and too little confidence can cancel within
# a bin, but never between bins.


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
# The same function works on the real models' answers. The library agrees with it, and adds the
# [gaps](../docs/glossary.md#gap) and their [intervals](../docs/glossary.md#interval).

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


# %% [markdown]
# ## Figure 2: seen against unseen


# %%
# | label: figure-2
# | fig-alt: "For each model and benchmark, dots with intervals for accuracy, confidence and ECE, on
# |   seen and on unseen subtypes. Table 1 has the values."
def with_panel(rows: pd.DataFrame) -> pd.DataFrame:
    names = rows["model"] + "\n" + rows["benchmark"].str.replace(" (extension)", "")
    return rows.assign(panel=pd.Categorical(names, names.unique()))


shown = with_panel(over_repeats(ours.query("split != 'gap'")))  # the mean of the splits
looks, height = {"marker": MARKERS, "offset": [-0.12, 0.12]}, 1 + 0.42 * shown["panel"].nunique()
grid = sns.FacetGrid(
    shown, col="metric", hue="split", hue_kws=looks, height=height, aspect=2.1 / height
)
grid.map_dataframe(dots_with_intervals, y="panel")
on_seen = shown.query("split == 'seen'").merge(reported, on=["benchmark", "model", "metric"])
for metric, rows in on_seen.groupby("metric"):
    moved = rows["value_x"] + (1 if metric == "ece" else -1) * rows["value_y"]
    meaning = "unseen, at the paper's gap"
    grid.axes_dict[metric].plot(moved, rows["panel"].cat.codes + 0.35, "k^", ms=5, label=meaning)
grid.set(xlim=(0, 1), xticks=[0, 0.5, 1]).set_axis_labels("Points", "")
grid.tick_params(axis="y", gridOn=True, grid_color="gainsboro")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# From circle to square is our gap, and a triangle marks where the square would be with the paper's.
# In the [shipped runs](../docs/glossary.md#shipped-run), accuracy moves a long way and confidence a
# short way, and the difference reappears as ECE. The paper's subtypes and training recipe differ
# from ours, so exact agreement would be luck.

# %% [markdown]
# ## Figure 6: reliability diagrams

# %%
# | label: figure-6
# | fig-alt: "For each model and benchmark, accuracy against confidence on seen and on unseen
# |   subtypes, beside the diagonal of perfect calibration. The table that follows has the values."
curves = collect_splits(one_split, lambda split: reliability(split, study.bins, study.resamples))
shown = with_panel(curves[curves["share"] >= 0.005])
grid = sns.FacetGrid(
    shown, col="panel", col_wrap=3, hue="split", hue_kws={"marker": MARKERS}, height=2
)
grid.map_dataframe(line_with_band, x="confidence", y="accuracy")
grid.set(xlim=(0, 1.02), ylim=(0, 1.02)).set_axis_labels("Confidence (%)", "Accuracy (%)")
diagonal(grid, "perfect calibration")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# Each point is a bin with at least 0.5% of the first [split](../docs/glossary.md#split)'s images,
# in a 95% band. An [overconfident](../docs/glossary.md#overconfidence) model lies below the
# diagonal. In the shipped runs the unseen curve does so over most of its length, so the error does
# not come from a few bad bins.

# %%
caption = (
    "Figure 6's numbers, in percent. Bins count from 0. Share is the bin's share of the images; "
    "Low and High bound its accuracy's 95% interval."
)
table(curves, caption, points=True, collapsed=True)

# %% [markdown]
# ## Accuracy and confidence of each subtype

# %%
# | label: accuracy-by-subtype
# | fig-alt: "For each model, a scatter of subtypes, accuracy against mean confidence,
# |   beside the diagonal. The table that follows has the values."
groups = answers_of(one_split).groupby([*RUN, "split", "subtype"], sort=False, as_index=False)
by_subtype = groups.agg(confidence=("confidence", "mean"), accuracy=("correct", "mean"))
grid = sns.relplot(
    by_subtype[by_subtype["benchmark"] == own[0].source],
    x="confidence",
    y="accuracy",
    hue="split",
    style="split",
    markers=MARKERS[:2],
    col="model",
    col_wrap=2,
    height=2.4,
)
grid.set(xlim=(0, 1.02), ylim=(-0.02, 1.02)).set_axis_labels("Mean confidence (%)", "Accuracy (%)")
diagonal(grid, "perfect calibration")
finish(grid, [own[0].source], percent="xy")

# %% [markdown]
# Each point is one subtype of the first split. In the shipped runs, unseen subtypes spread over
# almost the whole range of accuracy, but even those that are nearly always mistaken get a mean
# confidence above 50%.

# %%
subtypes = by_subtype.melt([*RUN, "split", "subtype"], var_name="metric")
subtypes["subtype"] = subtypes["subtype"].map(readable)
caption = "Each subtype's numbers, in percent."
table(subtypes, caption, columns=["model", "metric"], points=True, collapsed=True)

# %% [markdown]
# ## Table 8: is the gap an artefact of the bins?
#
# We also try bins of equal mass, the worst bin's error (MCE), and two proper scoring rules that
# need no bins: NLL and the Brier score (Gneiting and Raftery 2007; Brier 1950). In the shipped
# runs, equal-mass bins hardly change the gap, and every measure is worse on unseen subtypes.

# %%
measures = ["ece", "ece_equal_mass", "mce", "nll", "brier"]
table_8 = estimates.query("metric in @measures and split == 'gap'").drop(columns="split")
caption = (
    "Table 8. Each measure's rise on unseen subtypes, with 95% intervals. ECE and MCE are in "
    "percentage points."
)
table(table_8, caption, columns="metric", points=True)

# %%
floors = collect_splits(
    runs, lambda split: {"value": ece_floor(split.confidence, split.weights, study.bins)}
)
say(
    "Samples are finite, so even a perfectly calibrated model with the same confidences would "
    f"have an ECE of {span(over_repeats(floors)['value'])} points."
)

# %% [markdown]
# ## Table 9: can confidence still pick out the errors?
#
# Overconfidence would matter less if the wrong answers were still the least confident, since we
# could decline to give them. [Failure AUROC](../docs/glossary.md#failure-auroc) measures that, and
# so does AURC, the area under the risk-coverage curve (Jaeger et al. 2023).

# %%
table_9 = estimates.query("metric in ['auroc', 'aurc']")
caption = (
    "Table 9. Confidence as a detector of errors, with 95% intervals. The gap is the fall in "
    "AUROC, and the rise in AURC."
)
table(table_9, caption, columns="split")

# %%
# | label: risk-coverage
# | fig-alt: "For each model, the error rate among the answered images as more are
# |   answered, on seen and unseen subtypes. Table 9 has the areas."
risks = collect_splits(own, risk_coverage_curve)
grid = sns.relplot(
    risks,
    kind="line",
    x="coverage",
    y="risk",
    hue="split",
    style="split",
    errorbar=None,  # each line is the mean of the splits
    col="model",
    col_wrap=2,
    height=2.2,
)
grid.set_axis_labels("Images answered (%)", "Error rate (%)")
finish(grid, risks["benchmark"], percent="xy")

# %% [markdown]
# The curves answer the most confident images first. In the shipped runs, the error rate on seen
# subtypes falls almost to zero as we answer fewer. On unseen ones it stays far higher, however many
# we decline. AURC also rises with the number of errors, and
# [a second look](second_look.ipynb#aurc-mostly-counts-errors) separates the two effects.

# %%
caption = (
    "Every measure on seen and unseen subtypes, with excess AURC (Geifman et al. 2019) and AUGRC "
    "(Traub et al. 2024)."
)
table(estimates, caption, columns="split", points=True, collapsed=True)

# %% [markdown]
# ## Our values beside the paper's ranges
#
# In the shipped runs, every value is in the paper's range, except that AlexNet's failure AUROC
# falls slightly less.

# %%
quantities = ["unseen_accuracy", "unseen_confidence", "seen_ece", "unseen_ece"]
quantities += ["binning_difference", "auroc_gap", "aurc_ratio"]
ranges = beside_paper(own, quantities, study.bins)
caption = "The paper's ranges, and our values. The first five rows are in percentage points."
table(ranges, caption, columns="model", points=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
means = over_repeats(ours.query("split == 'gap'")).pivot(
    index=["benchmark", "model"], columns="metric"
)
gap, least = means["value"], means["low"]
lagging = (least["accuracy"] > 0) & (least["ece"] > 0) & (gap["confidence"] < gap["accuracy"])
if lagging.all():
    verdict = "No"
elif lagging.any():
    verdict = "Not in every case"
else:
    verdict = "These runs do not show confidence lagging behind accuracy"
here = gap.loc[own[0].source]
say(
    f"**{verdict}.** On {escape(own[0].source)}, the accuracy gap is {span(here['accuracy'])} points, "
    f"the confidence gap {span(here['confidence'])}, and the calibration gap {span(here['ece'])}. "
    f"In {lagging.sum()} of the {len(lagging)} cases on this page, accuracy clearly falls, confidence "
    "falls by less, and ECE clearly rises."
)
