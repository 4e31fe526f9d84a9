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
# # Try it: can one temperature suit both splits?
#
# Dividing a model's logits by a [temperature](rq3a_recalibration.ipynb) above 1 makes every answer
# less confident, and changes none of them. Move the temperature, and try to put both curves on the
# diagonal. Then set the share of inputs that are of unseen subtypes, and press the button for the
# temperature that suits that mixture best. It is picked with the test labels, so nobody could
# deploy it.
#
# The sliders work only on the web site. [RQ3a](rq3a_recalibration.ipynb) draws the
# same trade as a figure.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
bins = 15  # of ECE and of reliability diagrams

# %%
from subtype_shift.report.display import banner
from subtype_shift.report.explorer import explorer
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
run = study.runs()[-1]
banner([run])

# %%
explorer(run.seen, run.unseen, study.bins)

# %% [markdown]
# A dot is a bin of answers, and is larger the more answers it holds. Below the diagonal, the model is
# overconfident. Three things to look for:
#
# 1. Find the temperature that suits the unseen subtypes. What has it done to the seen ones?
# 2. Set the share to a half. The third diagram can be made to look calibrated. Is either of the others?
# 3. Why can no temperature change the share of right answers?
