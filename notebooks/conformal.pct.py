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
# # Do conformal sets keep their promise? {#sec-conformal}
#
# **This page is our extension**; the paper has no conformal experiment.
#
# Split conformal prediction answers with a *set* of labels, and guarantees that the set holds the
# truth at least $1 - \alpha$ of the time, however badly the model is calibrated
# [@angelopoulos2021]. The guarantee has one condition: test images must be exchangeable with the
# images that set the threshold. Unseen subtypes are not. Does the promise survive anyway, with the
# sets growing to cover the model's ignorance?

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
import math

import numpy as np

from subtype_shift.analysis.conformal import coverage_by_alpha, threshold
from subtype_shift.report import conformal as report
from subtype_shift.report.display import banner, folded, say, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## One set, by hand
#
# A label's score is its surprise, $-\log p$. Take the scores of the true labels on $m$ held-out
# images. A new image's true label is equally likely to land in any of the $m + 1$ places among them,
# so the score of rank $\lceil (m + 1)(1 - \alpha) \rceil$ is high enough often enough. The set is
# every label that scores no higher. Here are seven made-up images, and a promise of 75%.

# %%
# | code-fold: show
scores = -np.log([0.95, 0.9, 0.8, 0.7, 0.5, 0.2, 0.05])
rank = math.ceil((len(scores) + 1) * 0.75)
cut = np.sort(scores)[rank - 1]
assert cut == threshold(scores, alpha=0.25)

new_image = {"fish": 0.6, "tree": 0.3, "people": 0.1}
kept = [label for label, p in new_image.items() if -np.log(p) <= cut]
say(f"Rank {rank} keeps labels of probability {np.exp(-cut):.1f} or more: {', '.join(kept)}.")

# %% [markdown]
# ## Coverage and size
#
# The threshold comes from `seen_val`, sampled to have equal classes like our test metrics. The
# intervals hold it fixed.

# %%
# | label: tbl-conformal
# | tbl-cap: "Coverage in percent, with 95% intervals, and the mean number of labels in a set."
alphas = sorted({0.01, 0.02, 0.05, 0.1, 0.2, 0.3, study.alpha})
coverages = {
    run: coverage_by_alpha(
        run.predictions("seen_val"), run.seen, run.unseen, alphas, study.resamples
    )
    for run in runs
}
table(report.coverage_table(coverages))

# %%
# | label: fig-conformal
# | fig-cap: "What is delivered against what is promised, and the size of the sets, with 95% bands."
# | fig-alt: "For each model, coverage against promised coverage on seen and unseen subtypes, and below it the mean set size. The table above has the values."
report.coverage_figure(coverages)

# %% [markdown]
# ## By supertype
#
# Even at home, the promise is about the average image, and says nothing for any one class.

# %%
# | label: tbl-conformal-supertypes
# | tbl-cap: "Each supertype under the last model, at the study's `alpha`; the worst unseen coverage first."
supertypes = {run: report.by_supertype(run, study.alpha) for run in runs}
table(report.supertype_table(supertypes[runs[-1]]))

# %%
others = {run.title: report.supertype_table(supertypes[run]) for run in runs[:-1]}
say(*(folded(rows, f"The same for {title}").data for title, rows in others.items()))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    found = {
        r: coverage_by_alpha(
            r.predictions("seen_val"), r.seen, r.unseen, [study.alpha], study.resamples
        )
        for r in other.runs()
    }
    worst = {run: report.by_supertype(run, study.alpha) for run in found}
    findings = (report.finding(run, found[run], worst[run], study.alpha) for run in found)
    section(other, table(report.coverage_table(found)), say(*findings))

# %% [markdown]
# ## Answer

# %%
say(
    back_home(study, others),
    *(report.finding(run, coverages[run], supertypes[run], study.alpha) for run in runs),
)
