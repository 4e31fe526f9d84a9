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
# # RQ3a: can recalibration repair it? {#sec-rq3a}
#
# The usual cure for overconfidence is to rescale the logits, with the scale fitted on held-out data
# [@guo2017]. But the only held-out data that we have is of seen subtypes. The paper [@paper] reports
# that this fixes the seen split, helps the unseen one a little, and leaves a gap of 7 to 17 points.
# It tests that on its four large benchmarks, so **on CIFAR-100 this page is an extension**.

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

from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.recalibration import (
    ece_by_temperature,
    fit_on_seen,
    transfer,
    with_oracle,
)
from subtype_shift.predictions import Predictions
from subtype_shift.report import gap_tables, recalibration_figures, recalibration_tables
from subtype_shift.report.display import banner, folded, say, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.scorecard import evidence
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## One temperature, by hand
#
# A made-up model always gives one of two classes a logit of 4, which is 98% confidence. It is right
# three times in four. Dividing the logits by a temperature $T$ gives odds of $e^{4/T}$, and the best
# $T$ makes those the true odds, 3 to 1.

# %%
# | code-fold: show
logits = np.array([[4, 0]] * 4 + [[0, 4]] * 4)
labels = np.array([0, 0, 0, 1, 1, 1, 1, 0])
toy = Predictions(logits, labels, subtypes=labels, classes=["fish", "tree"])

by_hand = 4 / np.log(3)
assert np.isclose(by_hand, Temperature.fit(toy).value)
say(f"T is {by_hand:.3f}, which makes it {Temperature(by_hand)(toy).confidence[0]:.0%} confident.")

# %% [markdown]
# ## Fitted on seen, used on unseen
#
# We fit two calibrators on `seen_val`, by minimising the balanced NLL. **Temperature scaling** has
# one number, and never changes an answer. **Vector scaling** has a scale and a bias for each class,
# so it can. The intervals hold each fitted calibrator fixed.

# %%
# | label: tbl-2
# | tbl-cap: "Recalibration on seen-val, in percentage points (the paper's Table 2)."
deployable = {run: fit_on_seen(run.predictions("seen_val")) for run in runs}
fitted = {run: with_oracle(deployable[run], run.unseen) for run in runs}
transfers = {
    run: transfer(fitted[run], run.seen, run.unseen, study.bins, study.resamples) for run in runs
}
table(recalibration_tables.table_2(fitted, transfers, "none", "temperature", "vector"))

# %%
say(*recalibration_tables.caveats(fitted))

# %%
# | label: fig-4
# | fig-cap: "Reliability on the unseen split under each calibrator, with 95% intervals (the paper's Figure 4). A bar below the diagonal is overconfident. Bins with under 0.5% of the images are left out."
# | fig-alt: "For each model, three bar charts of accuracy by confidence bin on unseen subtypes: uncalibrated, with temperature scaling and with vector scaling. The table that follows has the values."
curves = {
    run: {
        method: reliability(calibrate(run.unseen), study.bins, study.resamples)
        for method, calibrate in deployable[run].items()
    }
    for run in runs
}
recalibration_figures.figure_4(curves, transfers, study.bins)

# %%
folded(gap_tables.stacked(curves))

# %% [markdown]
# ## Would any temperature do? {#sec-oracle}
#
# Suppose that we cheat, and fit the temperature on the unseen split's own labels. This **oracle** is
# measured on the data that it was fitted to, and nobody could deploy it. It tells us whether the
# error has a shape that one number can fix.

# %%
# | label: tbl-oracle
# | tbl-cap: "The oracle temperature, in percentage points (the paper's Appendix I)."
table(recalibration_tables.table_2(fitted, transfers, "temperature", "oracle"))

# %%
# | label: fig-temperature
# | fig-cap: "ECE on each split as the temperature varies."
# | fig-alt: "For each model, two V-shaped curves of ECE against temperature, one for each split, with the seen-val and oracle temperatures marked. The table that follows samples them."
temperatures = np.geomspace(0.5, 8, 81)
sweeps = {run: ece_by_temperature(run.seen, run.unseen, temperatures, study.bins) for run in runs}
recalibration_figures.temperature_figure(sweeps, fitted)

# %%
sampled = {run: {"ECE": sweep[::10].rename(index="{:.2f}".format)} for run, sweep in sweeps.items()}
folded(gap_tables.stacked(sampled))

# %% [markdown]
# ## Beside the paper

# %%
# | label: tbl-rq3a-paper
# | tbl-cap: "The paper's ranges on its large benchmarks, and our values."
ours = {run.title: evidence.recalibration(run, study.bins) for run in runs}
fitted_on_seen = ["temperature", "temperature_relief", "temperature_gap", "vector_gap"]
oracle = ["oracle_temperature", "oracle_unseen_ece", "oracle_seen_ece"]
table(evidence.beside_paper(ours, fitted_on_seen + oracle))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    fits = {r: with_oracle(fit_on_seen(r.predictions("seen_val")), r.unseen) for r in other.runs()}
    found = {r: transfer(fits[r], r.seen, r.unseen, study.bins, study.resamples) for r in fits}
    section(
        other,
        table(recalibration_tables.table_2(fits, found, *recalibration_tables.METHODS)),
        say(*(recalibration_tables.finding(run, result) for run, result in found.items())),
    )

# %% [markdown]
# ## Answer

# %%
say(
    back_home(study, others),
    *(recalibration_tables.finding(run, transfers[run]) for run in runs),
    *(recalibration_tables.sweep_finding(run, sweeps[run]) for run in runs),
)
