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
# # Controls {#sec-controls}
#
# Could the effect come from how we happened to train? This page changes one thing at a time: the
# labels, the starting weights, the seed, and the choice of subtypes.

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

from subtype_shift.analysis.gaps import change_in_gaps
from subtype_shift.predictions import Predictions
from subtype_shift.report import controls as report
from subtype_shift.report.display import banner, estimate, say, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.study.controls import finished, pretrained, pretraining_pairs, protocols, repeats
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
banner(report.compared_runs(study) or study.runs())

# %% [markdown]
# ## One comparison, by hand
#
# Two models that answer the same images are compared image by image, so what is hard for both
# cancels. In this made-up case both are perfect on the seen images. On the four unseen ones, the
# second model repairs one of the first one's two mistakes.

# %%
# | code-fold: show
labels = np.array([0, 0, 1, 1])


def answering(guesses: list[int]) -> Predictions:
    return Predictions(3 * np.eye(2)[guesses], labels, subtypes=labels, classes=["fish", "tree"])


first = answering([0, 0, 1, 1]), answering([0, 1, 1, 0])
second = answering([0, 0, 1, 1]), answering([0, 0, 1, 0])
change = change_in_gaps(first, second, resamples=0).T["accuracy"]

assert np.isclose(change["value"], (1 - 3 / 4) - (1 - 2 / 4))
say(f"The accuracy gap changes by {estimate(change)} points.")

# %% [markdown]
# ## Two stages instead of one
#
# Training on supertypes alone lets a network forget what tells its subtypes apart. Perhaps that is
# why it cannot notice a new one. In the **two-stage** protocol [@hendrycks2019] the same network,
# with the same recipe, first learns the seen *subtypes*. It is then frozen, BatchNorm statistics
# included, and a linear head learns the supertypes from its features. The paper [@paper] reports
# that this changes almost nothing.

# %%
report.not_run(protocols(study))

# %%
# | label: tbl-6
# | tbl-cap: "Direct against two-stage training, in percentage points, with paired 95% intervals (the paper's Table 6). The last column is the paper's, direct → two-stage."
by_protocol = report.paired_changes(report.protocol_pairs(study), study)
table(report.table_6(by_protocol, study.bins))

# %% [markdown]
# ## A pretrained backbone
#
# Next, a network that has seen much more of the world: a frozen ResNet with ImageNet-1K weights from
# `timm`, under a linear head. It sees small images enlarged to 96 px. The paper's version of this
# control is a ResNet-50 on IN-25, so **on CIFAR-100 ours is an extension**. ImageNet also holds many
# of CIFAR-100's "unseen" subtypes, which @sec-overlap looks into. Tiny-ImageNet's very images come
# from it, so we do not run this control there.
#
# A *ratio* is the confidence lost for each point of accuracy lost, at RQ2's matched accuracy. The
# paper reports that pretraining brings the two ratios close together, and makes unseen subtypes
# detectable.

# %%
report.not_run(pretrained(study), sweep=True)

# %%
# | label: tbl-7
# | tbl-cap: "From scratch against pretrained (the paper's Table 7). Gaps are in percentage points. The paper's columns are for ResNet-50 on IN-25."
by_start = report.paired_changes(pretraining_pairs(study), study)
table(report.table_7(*by_start, study)) if by_start else say("Not run yet.")

# %% [markdown]
# ## Seeds and splits {#sec-repeats}
#
# The paper checks a second training seed, and keeps one choice of subtypes. We vary both, one at a
# time, on a cheap model. The brackets come from resampling each run's own test set, so the rows on
# other splits also show whether those intervals are of the right size.

# %%
report.not_run(repeats(study))

# %%
# | label: tbl-repeats
# | tbl-cap: "The cheap model under another training seed and other subtype splits, in percentage points."
repeated = report.repeat_results(finished(repeats(study)), study)
table(report.repeat_table(repeated))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    staged = report.paired_changes(report.protocol_pairs(other), other)
    started = report.paired_changes(pretraining_pairs(other), other)
    again = report.repeat_results(finished(repeats(other)), other)
    section(
        other,
        table(report.table_6(staged, study.bins), "No two-stage run."),
        *(table(report.table_7(pair, other)) for pair in started),
        table(report.repeat_table(again), "No repeated run."),
        say(
            *(report.protocol_finding(pair, change) for pair, change in staged.items()),
            *(report.pretraining_finding(*found, study.bins) for found in started.items()),
            report.repeat_finding(again, other),
        ),
        runs=report.compared_runs(other),
    )

# %% [markdown]
# ## Answer

# %%
say(
    back_home(study, others),
    *(report.protocol_finding(pair, change) for pair, change in by_protocol.items()),
    *(report.pretraining_finding(pair, change, study.bins) for pair, change in by_start.items()),
    report.repeat_finding(repeated, study),
    "" if by_protocol or by_start or len(repeated) > 1 else "No control has been run yet.",
)
