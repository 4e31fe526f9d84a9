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
# # RQ3b: can the new subtypes be flagged? {#sec-rq3b}
#
# If we could tell which inputs are of unseen subtypes, we could give them a temperature of their
# own, or pass them to a person. The paper [@paper] tries three standard scores. It reports AUROCs
# near 0.7 at best, and the feature-based score slightly *below* chance. It tests that on its four
# large benchmarks, so **on CIFAR-100 this page is an extension**.
#
# | Score | An input looks novel when |
# |---|---|
# | MSP [@hendrycks2017] | its largest probability is low |
# | Energy [@liu2020] | all of its logits are low |
# | Mahalanobis [@lee2018] | its features are far from every supertype's training centroid |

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

from subtype_shift.analysis.detection import detection, novelty_auroc
from subtype_shift.analysis.recalibration import fit_on_seen, transfer
from subtype_shift.report import detection as report
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.scorecard import evidence
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## Six scores, by hand
#
# Novelty AUROC is the chance that an unseen image scores higher than a seen one, with a tie counted
# as half. At 0.5 the score knows nothing. It is not RQ1's failure AUROC, which compares right and
# wrong answers within one split.

# %%
# | code-fold: show
seen, unseen = np.array([1, 2, 4]), np.array([2, 3, 5])

wins = (unseen[:, None] > seen) + 0.5 * (unseen[:, None] == seen)
assert np.isclose(wins.mean(), novelty_auroc(seen, unseen))
say(f"The unseen image wins {wins.sum()} of the {wins.size} pairs: an AUROC of {wins.mean():.3f}.")

# %% [markdown]
# ## The three scores
#
# An alarm needs a threshold. We set it where 5% of seen images would be flagged, and count the
# unseen images that are caught: the true positive rate (TPR).
#
# A score could also look useful merely by noticing mistakes, since the unseen split has more. The
# last column rules that out. It keeps only the right answers on both sides, and balances the
# supertypes again.

# %%
# | label: tbl-3
# | tbl-cap: "Telling unseen subtypes from seen ones, with 95% intervals (the paper's Table 3). TPR is in percent."
detections = {run: detection(run.seen, run.unseen, study.resamples) for run in runs}
table(report.table_3(detections))

# %%
# | label: fig-scores
# | fig-cap: "The scores' distributions, without the outer 0.5% at each end. Further right is more novel. An alarm flags what lies right of the dashed line."
# | fig-alt: "For each model and score, a filled histogram for seen subtypes and an outlined one for unseen subtypes. The table above measures their overlap."
report.distribution_figure(runs)

# %% [markdown]
# ## Across architectures
#
# Both halves of RQ3 in one view, to see whether the model matters.

# %%
# | label: tbl-10
# | tbl-cap: "The calibration gap under each calibrator, in percentage points, and novelty AUROC (the paper's Table 10)."
fitted = {run: fit_on_seen(run.predictions("seen_val")) for run in runs}
transfers = {run: transfer(fitted[run], run.seen, run.unseen, study.bins, 0) for run in runs}
table(report.table_10(transfers, detections))

# %% [markdown]
# ## Beside the paper

# %%
# | label: tbl-rq3b-paper
# | tbl-cap: "The paper's ranges on its large benchmarks, and our values."
ours = {run.title: evidence.novelty(run) for run in runs}
names = ["msp_auroc", "energy_auroc", "mahalanobis_auroc", "msp_tpr", "msp_correct_only_fall"]
table(evidence.beside_paper(ours, names))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    found = {run: detection(run.seen, run.unseen, study.resamples) for run in other.runs()}
    findings = (report.finding(run, result) for run, result in found.items())
    section(other, table(report.table_3(found)), say(*findings))

# %% [markdown]
# ## Answer

# %%
say(back_home(study, others), *(report.finding(run, result) for run, result in detections.items()))
