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
# Can one temperature calibrate a model on both the **seen subtypes**, the kinds of each class that it
# was trained on, and the **unseen subtypes**, which are new kinds of the same classes?
# [Temperature scaling](learn/1_calibration.ipynb) divides a model's logits by one number. A
# temperature above 1 lowers the confidence of every answer, and changes none of the answers.
#
# Below are three diagrams: for seen subtypes, for unseen ones, and for a mixture of the two. One slider
# sets the **share** of the mixture that is unseen. The other sets the temperature of all three. Try to put
# the first two curves on the diagonal at once. Or press a button, and let a method choose the temperature:
#
# - **Validation**, the usual method, fits it on labelled images of seen subtypes, so it ignores the share.
# - **Monitor** estimates the mixture's accuracy from how far confidence has fallen, and makes mean
#   confidence equal to that. It is given neither the mixture's labels nor the share.
#   [Lesson 5](learn/5_monitor.ipynb) explains how it learns this from cross-validation models, which by
#   default are smaller networks than the one shown. [The monitor's chapter](monitor.ipynb) tests it.
# - **Oracle** fits it on the mixture's own test labels, which no deployed model has.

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
from subtype_shift.monitoring.by_share import temperatures_by_share
from subtype_shift.remedies.trainings import outputs, runs_with_folds
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.explorer import SHARES, explorer, mixture_errors, oracle_temperatures
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
run = study.runs()[-1]

choices, note = pd.DataFrame(index=SHARES), ""
try:
    val = run.predictions("seen_val")
    choices["Validation"] = Temperature.fit(val).value
    if folds := runs_with_folds(study).get(run):
        choices["Monitor"] = temperatures_by_share(Monitor.fit(folds, val), outputs([run]), SHARES)
    else:
        note = "The monitor is left out, since it needs [cross-validation models](monitor.ipynb)."
except SubtypeShiftError as error:
    note = f"The monitor is left out. {error}"
choices["Oracle"] = oracle_temperatures(run.seen, run.unseen)
choices = choices.round(2)
say(banner([run]).data, note)

# %%
explorer(run.seen, run.unseen, study.bins, choices)

# %% [markdown]
# These are **reliability diagrams**. A dot is a bin of answers with similar confidence, and is larger
# the more answers it holds. On the dotted diagonal, accuracy equals confidence. Below it, the model is
# overconfident. The **expected calibration error** (ECE) is the answers' mean distance from the
# diagonal, so lower is better.

# %%
errors = mixture_errors(run.seen, run.unseen, study.bins, choices.loc[[0, 0.5, 1]])
errors["share"] = errors["share"].map("{:.0%}".format)
errors = errors.rename(columns={"temperature": "T"})
table(
    errors,
    "Each method's temperature T at three shares of unseen subtypes. "
    "The last three columns are the ECE (%) that it gives in each diagram.",
    points=True,
    digits={"T": 2},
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
# <details><summary>Answers, for the shipped ResNet-18 on CIFAR-100</summary>
#
# 1. It has made them underconfident. So no one temperature calibrates both seen and unseen subtypes.
# 2. Neither is. The seen part is underconfident, the unseen part is overconfident, and their errors cancel.
# 3. Closely: compare the numbers on their two buttons.
# 4. Dividing every logit by the same positive number leaves the largest one the largest.
#
# </details>
