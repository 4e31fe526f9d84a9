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
# # Try it: one temperature, two masters {#sec-explorer}
#
# A temperature above 1 makes every answer less sure, and changes none of them. Move it, and try to
# put both curves on the diagonal. Then say how many of the inputs are of unseen subtypes: the
# temperature jumps to the one that suits that mixture best. It is picked with the test labels, so it
# is an **oracle**.
#
# ::: {.content-visible unless-format="html"}
# The sliders are on the web site. @fig-temperature shows the same trade on paper.
# :::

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
from subtype_shift.report.display import banner
from subtype_shift.report.explorer import explorer
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
run = study.runs()[-1]
banner([run])

# %%
explorer(run.seen, run.unseen, study.bins)

# %% [markdown]
# A dot is a bin of answers, and is larger the more it holds. Below the diagonal, the model is
# overconfident. Three things to look for:
#
# 1. Find the temperature that suits the unseen subtypes. What has it done to the seen ones?
# 2. Set the share to a half. The third diagram looks calibrated. Is either of the others?
# 3. Why can no temperature move the share of right answers?
