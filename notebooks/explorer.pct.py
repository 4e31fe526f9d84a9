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
# # Explore temperature scaling
#
# Can one [temperature](../docs/glossary.md#temperature-scaling) calibrate a model on both
# [seen and unseen](../docs/glossary.md#seen-and-unseen) subtypes? Try it with the sliders.

# %% [markdown]
# One slider sets the temperature T, and the other sets the share of unseen subtypes in a mixture of both.
# Try to put the first two curves on the diagonal at once. Or let a method choose T:
#
# - **Validation**, the usual method, fits T on labelled images of seen subtypes, so it ignores the share.
# - **[Monitor](monitor.ipynb)** estimates the mixture's accuracy from how far
#   [confidence](../docs/glossary.md#confidence) has fallen, and makes mean confidence equal to that. It is
#   given neither the mixture's labels nor the share. By default, it learns from the
#   [folds](../docs/glossary.md#fold) of a smaller network.
# - **[Oracle](../docs/glossary.md#oracle)** fits T on the mixture's own test labels.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the last of these networks is shown (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
bins = 15  # how many confidence bins ECE and the reliability diagrams use

# %%
import pandas as pd

from subtype_shift import Monitor, SubtypeShiftError
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.monitoring.trials import run_trials
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.explorer import explorer
from subtype_shift.report.text import escape, number, points
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
run = study.runs()[-1]

# Each method's temperature, at each share.
shares = [tenths / 10 for tenths in range(11)]
choices, note = pd.DataFrame(index=shares), ""
try:
    val = run.predictions("seen_val")
    choices["Validation"] = Temperature.fit(val).value
    folds = study.folds() or study.varied(models=[study.cheap_model]).folds()
    monitor = Monitor.fit([outputs([fold]) for fold in folds] or None, val)
    trials = run_trials(monitor, outputs([run]), len(run.unseen), shares, repeats=1)
    choices["Monitor"] = trials.set_index("share")["temperature"].astype(float)
except SubtypeShiftError as error:
    note = str(error)
choices = choices.dropna(axis="columns")
if "Monitor" not in choices:
    note = f"The monitor is left out, since it needs an estimate at every share. {note}"
say(banner([run]).data, note)

# %%
sliders = explorer(run.seen, run.unseen, study.bins, choices)
sliders

# %% [markdown]
# In these reliability diagrams, a dot is a bin of answers, and is larger the more answers it holds. Below
# the dotted diagonal, the model is overconfident. [ECE](../docs/glossary.md#ece) is the answers' mean
# distance from the diagonal.

# %%
errors = sliders.errors.query("share in [0, 0.5, 1]")
table(
    errors,
    "Each method's temperature at three shares of unseen subtypes (%), and the resulting ECE (%).",
    columns="split",
    points=True,
    digits={"temperature": 2},
)

# %% [markdown]
# The oracle minimises the negative log-likelihood, not ECE, so another method's ECE can be a little lower.
#
# ## Things to try
#
# 1. Find the temperature that suits the unseen subtypes. What has it done to the seen ones?
# 2. Set the share to 50%, and press Oracle. The mixture should look calibrated. Is either of its parts?
# 3. Move the share. How closely does the monitor's temperature follow the oracle's, without labels?
# 4. Why does no temperature change the accuracy?
#
# <details><summary>Answers, for the default ResNet-18 on CIFAR-100</summary>
#
# 1. It has made them underconfident. So no one temperature calibrates both seen and unseen subtypes.
# 2. Neither is. The seen part is underconfident, the unseen part is overconfident, and their errors cancel.
# 3. Closely: compare the numbers on their two buttons.
# 4. Dividing every logit by the same positive number leaves the largest one the largest.
#
# </details>

# %% [markdown]
# ## Answer

# %% tags=["answer"]
oracle = errors.query("method == 'Oracle'").set_index(["share", "split"])
temperature, ece = oracle["temperature"], oracle["value"]
# What each side's own best temperature adds to the other side's ECE.
costs = ece[0, "unseen"] - ece[1, "unseen"], ece[1, "seen"] - ece[0, "seen"]
apart = min(costs) > 0.02
verdict = "No, not" if apart else "Yes, to within 2 points of ECE,"
say(
    f"**{verdict} for {escape(run.title)} on {escape(run.source)}.** "
    f"The best temperature for seen subtypes, {number(temperature[0, 'seen'], 2)}, gives an ECE of "
    f"{points(ece[0, 'seen'])} points on them and {points(ece[0, 'unseen'])} on unseen ones. "
    f"The best for unseen subtypes, {number(temperature[1, 'unseen'], 2)}, gives "
    f"{points(ece[1, 'unseen'])} on them and {points(ece[1, 'seen'])} on seen ones."
)
