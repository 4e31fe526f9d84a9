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
# # RQ1: does confidence follow accuracy? {#sec-rq1}
#
# A model that meets a new kind of fish will make more mistakes. That would be tolerable if it also
# became less sure of itself. The paper [@paper] reports that it hardly does: on CIFAR-100, accuracy
# falls by 35 to 40 points and confidence by 7 to 12. It also reports that confidence becomes a worse
# guide to *which* answers are wrong.

# %% tags=["parameters"]
# | code-summary: Parameters
# Every notebook takes the same ones. docs/parameters.md explains them.
benchmark = "cifar100"
models = ["alexnet", "resnet18"]
protocol = "direct"
dataset = None
split_seed = 0
seen_per_supertype = None
unseen_per_supertype = None
train_per_supertype = None
images_per_subtype = None
rank = "order"
val_fraction = 0.1
seed = 0
image_size = None
epochs = None
batch_size = None
learning_rate = None
weight_decay = None
label_smoothing = None
subtype_loss = None
stand_in_fold = None
corruption_images = 2000
corruption_seed = 0
controls = []
cheap_model = "resnet9"
backbone = "resnet18.a1_in1k"
grid = []
alpha = 0.1
unseen_share = 0.5
bins = 15
resamples = 1000
data = None
hierarchy = None
leave_out = None
runs_dir = None

# %%
import numpy as np
import pandas as pd

from subtype_shift.analysis.breakdowns import by_subtype, reliability
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.gaps import compare
from subtype_shift.report import gap_figures, gap_tables
from subtype_shift.report.display import banner, folded, points, say, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.report.style import SIDES
from subtype_shift.scorecard import evidence
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## Six answers, by hand
#
# A model is calibrated if, of the answers that it gives with 90% confidence, 90% are right. To
# measure that, sort the answers into bins by confidence and compare the two in each bin. Here are
# six made-up answers, in five bins. There are twice as many fish as trees, so a fish gets half the
# weight of a tree: every supertype counts equally in all that we report.

# %%
# | code-fold: show
toy = pd.DataFrame(
    {
        "supertype": ["fish", "fish", "fish", "fish", "tree", "tree"],
        "confidence": [0.95, 0.90, 0.85, 0.55, 1.00, 0.50],
        "correct": [1, 0, 1, 0, 0, 1],
    }
)
toy["weight"] = 1 / toy.groupby("supertype")["correct"].transform("size") / 2
toy["bin"] = np.ceil(toy["confidence"] * 5).astype(int)
table(toy)

# %% [markdown]
# The **expected calibration error** (ECE) adds up, bin by bin, the weighted difference between
# confidence and accuracy [@naeini2015]. Errors cancel within a bin, and never between bins.

# %%
# | code-fold: show
excess = toy["weight"] * (toy["confidence"] - toy["correct"])
by_hand = excess.groupby(toy["bin"]).sum().abs().sum()

assert np.isclose(by_hand, ece(toy["confidence"], toy["correct"], toy["weight"], bins=5))
say(f"The ECE is {points(by_hand)} points, by hand and from the library.")

# %% [markdown]
# ## The three gaps
#
# Now the same for real models, on each test split. The gaps are signed so that the paper's effect
# makes all three positive: the *fall* in accuracy, the *fall* in confidence and the *rise* in ECE.
# Brackets are 95% intervals, which allow for the luck of which subtypes were drawn (@sec-intervals).

# %%
# | label: tbl-1
# | tbl-cap: "Accuracy, confidence and ECE, in percentage points (the paper's Table 1)."
results = {run: compare(run.seen, run.unseen, study.bins, study.resamples) for run in runs}
table(gap_tables.metric_table(results, "accuracy", "confidence", "ece"))

# %%
# | label: fig-2
# | fig-cap: "Seen against unseen subtypes, with 95% intervals (the paper's Figure 2)."
# | fig-alt: "Three bar charts, of accuracy, confidence and ECE, each with a seen and an unseen bar for every model. The table above has the values."
gap_figures.figure_2(results)

# %% [markdown]
# ECE is never zero on a finite sample, even for a perfect model. How much of ours is that floor?

# %%
say(*(gap_tables.floor_note(run, study.bins) for run in runs))

# %% [markdown]
# ## Where the errors are
#
# A reliability diagram shows each bin before the sum. A calibrated model follows the diagonal, and
# an overconfident one lies below it.

# %%
# | label: fig-6
# | fig-cap: "Reliability diagrams with 95% bands, over the share of images in each bin (the paper's Figure 6). The curves leave out bins with under 0.5% of the images."
# | fig-alt: "For each model, accuracy against confidence on seen and unseen subtypes, beside the diagonal of perfect calibration, with a histogram of confidence below. The table that follows has the values."
curves = {
    run: {side: reliability(run.predictions(side), study.bins, study.resamples) for side in SIDES}
    for run in runs
}
gap_figures.figure_6(curves, study.bins)

# %%
folded(gap_tables.stacked(curves))

# %% [markdown]
# An average can hide a mixture, so here is every subtype by itself.

# %%
# | label: fig-subtypes
# | fig-cap: "Each subtype's accuracy against its mean confidence."
# | fig-alt: "For each model, a scatter of subtypes, with circles for seen and squares for unseen ones, beside the diagonal. The table that follows has the values."
subtypes = {run: {side: by_subtype(run.predictions(side)) for side in SIDES} for run in runs}
gap_figures.subtype_figure(subtypes)

# %%
folded(gap_tables.stacked(subtypes))

# %% [markdown]
# ## Is it the bins?
#
# Bins are arbitrary. So we redraw them to hold equal mass, look at the worst bin (MCE), and then
# drop bins altogether for two proper scores [@gneiting2007]: the negative log-likelihood (NLL) and
# the Brier score [@brier1950].

# %%
# | label: tbl-8
# | tbl-cap: "The gap under other measures (the paper's Table 8). ECE and MCE are in percentage points."
table(gap_tables.metric_table(results, "ece", "ece_equal_mass", "mce", "nll", "brier"))

# %% [markdown]
# ## Can confidence still pick out the errors?
#
# Overconfidence alone could be lived with, if the wrong answers were still the *least* confident
# ones: abstain on those, and keep the rest. **Failure AUROC** is the chance that a right answer is
# more confident than a wrong one. **AURC** is the mean error rate over every possible point of
# abstention [@jaeger2023]. It rises with the error rate even when the ranking is as good as ever, so
# we add the excess over a perfect ranking [@geifman2019], and AUGRC [@traub2024].

# %%
# | label: tbl-9
# | tbl-cap: "Confidence as a detector of errors (the paper's Table 9). Higher is better for AUROC, and lower for the rest."
table(gap_tables.metric_table(results, "auroc", "aurc", "excess_aurc", "augrc"))

# %%
# | label: fig-risk
# | fig-cap: "Risk against coverage. AURC is the area under a curve."
# | fig-alt: "For each model, the error rate among the answered images as more are answered, on seen and unseen subtypes. The table above has the areas."
gap_figures.risk_coverage_figure(runs)

# %% [markdown]
# ## Beside the paper
#
# The paper prints its CIFAR-100 gaps in its Table 6. Its choice of subtypes and its recipe differ
# from ours, so exact agreement would be luck.

# %%
# | label: tbl-rq1-paper
# | tbl-cap: "Our gaps and the paper's, in percentage points."
table(gap_tables.gaps_beside_paper(results))

# %% [markdown]
# For the rest, our copy of the paper gives only ranges over its benchmarks.

# %%
# | label: tbl-rq1-ranges
# | tbl-cap: "The paper's ranges, and our values."
ours = {run.title: evidence.calibration(run, study.bins) for run in runs}
ranged = ["unseen_accuracy", "unseen_confidence", "seen_ece", "unseen_ece", "binning_difference"]
table(evidence.beside_paper(ours, [*ranged, "auroc_gap", "aurc_ratio"]))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
# | fig-alt: "Reliability diagrams of each model on another benchmark, for seen and unseen subtypes. The table above has their ECEs."
for other in others:
    found = {r: compare(r.seen, r.unseen, study.bins, study.resamples) for r in other.runs()}
    diagrams = {
        run: {
            side: reliability(run.predictions(side), study.bins, study.resamples) for side in SIDES
        }
        for run in found
    }
    section(
        other,
        table(gap_tables.metric_table(found, "accuracy", "confidence", "ece", "nll", "auroc")),
        gap_figures.figure_6(diagrams, study.bins),
        say(*(gap_tables.finding(run, result) for run, result in found.items())),
    )

# %% [markdown]
# ## Answer

# %%
say(
    back_home(study, others),
    *(f"{gap_tables.finding(r, t)} {gap_tables.ranking_finding(t)}" for r, t in results.items()),
)
