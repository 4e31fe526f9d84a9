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
# # Explore temperature scaling
#
# A model's **confidence** is the probability that it gives its answer. It is **calibrated** if answers
# that are 80% sure are right 80% of the time, and so on.
# [Temperature scaling](learn/1_calibration.ipynb) divides its logits by a temperature T. A higher T lowers
# confidence, and changes no answer. Can one T calibrate it both on **seen subtypes**, the kinds of each class
# that it was trained on (trout, for "fish"), and on **unseen** ones (shark)?
#
# One slider sets T. The other sets the **share** of unseen subtypes in a mixture of both. Try to put the
# first two curves on the diagonal at once. Or let a method choose T:
#
# - **Validation**, the usual method, fits T on labelled images of seen subtypes, so it ignores the share.
# - **Monitor** estimates the mixture's accuracy from how far confidence has fallen, and makes mean
#   confidence equal to that. It is given neither the mixture's labels nor the share.
#   [Lesson 5](learn/5_monitor.ipynb) explains it, and [its chapter](monitor.ipynb) tests it. By default,
#   it learns from the cross-validation of a smaller network.
# - **Oracle** fits T on the mixture's own test labels, which no deployed model has.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the last of these networks is shown
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
bins = 15  # of ECE and of reliability diagrams

# %%
import pandas as pd

from subtype_shift import Monitor, SubtypeShiftError
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.monitoring.trials import run_trials
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.explorer import explorer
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
# In these **reliability diagrams**, a dot is a bin of answers with similar confidence, and is larger
# the more answers it holds. On the dotted diagonal, accuracy equals confidence. Below it, the model is
# overconfident. The **expected calibration error** (ECE) is the answers' mean distance from the
# diagonal, so lower is better.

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
