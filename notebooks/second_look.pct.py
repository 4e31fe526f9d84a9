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
# # A second look {#sec-second-look}
#
# Reproducing a paper means checking its reasoning as well as its numbers. We found six places where
# the paper's argument is looser than its wording. For each, we test whether that matters in
# practice.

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

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.predictions import Predictions
from subtype_shift.report import second_look as report
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.elsewhere import elsewhere, introduction, section
from subtype_shift.study.controls import pretraining_pairs, runs_of_uneven_diversity
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## Temperature can reorder confidences
#
# The paper argues that a temperature cannot change failure AUROC or AURC, because it preserves
# order. It does preserve the order of the *classes* within an image. With three or more classes, it
# need not preserve the order of *images*. Two are enough to show it.

# %%
# | code-fold: show
toy = Predictions(np.array([[2, 0, 0], [1, 0, -10]]), np.zeros(2), np.zeros(2), ["a", "b", "c"])
cold, warm = toy.confidence, Temperature(3)(toy).confidence

assert cold[0] > cold[1] and warm[0] < warm[1]
say(f"At T = 1, {cold[0]:.3f} > {cold[1]:.3f}. At T = 3, {warm[0]:.3f} < {warm[1]:.3f}.")

# %%
# | label: tbl-reordering
# | tbl-cap: "The unseen split's ranking under three temperatures. The oracle is fitted on unseen labels."
table(report.reordering(runs))

# %%
say(*(report.reordering_finding(run) for run in runs))

# %% [markdown]
# ## AURC mostly counts errors
#
# The paper cites a manyfold rise in AURC as a sign that confidence ranks worse. But AURC also rises
# when errors simply become more common. To separate the two, we reweight the *seen* split until it
# is wrong as often as the unseen one. That leaves its ranking, and so its AUROC, untouched.

# %%
# | label: tbl-aurc
# | tbl-cap: "From seen to unseen in two steps: first the error rate, then the ranking."
table(report.aurc_table(runs))

# %%
say(*(report.aurc_finding(run) for run in runs))

# %% [markdown]
# The paper's other measure, failure AUROC, has no such confound. It is the one to quote.
#
# ## The third gap is not a third witness
#
# If every bin is overconfident, the absolute values in ECE do nothing, and ECE is mean confidence
# less accuracy. The calibration gap is then the accuracy gap less the confidence gap. The paper
# notes this near-identity itself. What follows from it is that redrawing the bins can hardly change
# the gap, so their agreement is weak evidence. NLL and the Brier score do not help much, since they
# too rise with the error rate. The finding stands on the first two gaps.

# %%
# | label: tbl-identity
# | tbl-cap: "Three routes to the calibration gap, in percentage points. They agree as far as the last two columns are 100."
table(report.identity_table(runs, study.bins))

# %% [markdown]
# ## Subtypes come with images
#
# On IN-25, a supertype with more seen subtypes also has more training images, and the test set is
# balanced. A model that has learnt the training prior will lose images from small classes to large
# ones, whatever their diversity. Our uneven split has the same confound, so we can see how much it
# explains. The paper's k-sweep is free of it, and so is ours (@tbl-12).

# %%
varied = runs_of_uneven_diversity(study)
say(
    *[report.prior_finding(run, study.bins) for run in varied]
    or ["The uneven split is not run yet."]
)

# %% [markdown]
# ## Is ViT always the worst?
#
# The paper's Appendix H says that ViT-B/16 has the largest gap on all three benchmarks derived from
# ImageNet. Its own Table 6 covers two of them. This check uses **the paper's numbers only**.

# %%
# | label: tbl-vit
# | tbl-cap: "The paper's calibration gaps under direct training, in percentage points."
table(report.largest_gaps())

# %% [markdown]
# The exception is narrow, and far inside the spread of @tbl-repeats. The lesson that the paper
# draws, that a newer architecture is no safer, is unharmed.
#
# ## The pretrained backbone has met the "unseen" {#sec-overlap}
#
# A subtype can be unseen by the head and well known to the backbone. By WordNet, 566 of IN-25's
# 3,872 unseen subtypes are kinds of an ImageNet-1K class, so the paper's pretrained control has
# trained on their parents. The overlap is larger still on CIFAR-100, so there we
# can look for its effect. The list of what ImageNet-1K lacks is model-labelled from class names. The
# two groups also differ in other ways, so this is a hint and no more.

# %%
# | label: tbl-overlap
# | tbl-cap: "What pretraining does for unseen subtypes that ImageNet-1K has, and for those that it lacks. Gains are in percentage points, ± a standard error over subtypes."
overlaps = [report.overlap(*pair) for pair in pretraining_pairs(study)]
no_groups = "This split does not have both groups, or its benchmark has no list."
table(report.overlap_table(overlaps[0]), no_groups) if overlaps else say("Not run yet.")

# %%
say(*map(report.overlap_finding, overlaps))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    section(
        other,
        table(report.identity_table(other.runs(), study.bins)),
        say(
            *map(report.reordering_finding, other.runs()),
            *map(report.aurc_finding, other.runs()),
            *(report.prior_finding(run, study.bins) for run in runs_of_uneven_diversity(other)),
        ),
    )
