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
# # How sure are we? {#sec-intervals}
#
# The paper gives no intervals. The obvious way to add them is to resample the test images, but that
# asks the wrong question. Which *subtypes* happened to be unseen matters far more than which
# pictures of them were taken, and there are only two or three in each supertype.
#
# So we resample both, in three steps:
#
# 1. A supertype with $n$ subtypes draws $n - 1$ of them with replacement. Drawing $n$ would shrink
#    the variance by $(n - 1)/n$, which is a half when $n = 2$. This is the rescaled bootstrap of
#    survey sampling [@rao1988].
# 2. Each image gets an exponential weight, and the supertypes are balanced again.
# 3. The interval is the estimate ± $t$ × the standard deviation over resamples, with as many degrees
#    of freedom as there are subtypes less supertypes. Percentiles would be biased, since resampling
#    pushes ECE up.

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
import pandas as pd

from subtype_shift.analysis.breakdowns import by_subtype
from subtype_shift.analysis.coverage import interval_coverage
from subtype_shift.report.display import banner, points, say, standing, table
from subtype_shift.report.elsewhere import elsewhere
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## Do they cover?
#
# A 95% interval should hold the truth 95 times in 100. We can only count that where the truth is
# known, so **this section is a simulation**. It has 20 supertypes with two subtypes each, like our
# CIFAR-100 split, and its subtypes differ in accuracy by about as much as the real ones do.

# %%
# | code-fold: show
spread = 0.25
sentences = [
    f"Within a supertype, simulated subtypes' accuracy has a deviation of {points(spread)} points."
]
for run in (each.runs()[-1] for each in [study, *elsewhere(study)]):
    accuracy = by_subtype(run.unseen)["accuracy"]
    supertype = pd.Series(run.unseen.labels).groupby(run.unseen.subtypes).first()
    variance = accuracy.groupby(supertype).var().mean()
    real = points(variance**0.5) if variance >= 0 else "undefined, with one subtype each"
    sentences.append(f"For {run.title}'s unseen subtypes on {standing([run])} it is {real}.")
say(" ".join(sentences))

# %%
# | label: tbl-coverage
# | tbl-cap: "How often a 95% interval held the true value, in percent of 300 simulated test sets. Chance alone moves a figure near 95 by about 2.5."
coverage = interval_coverage(supertypes=20, subtypes=2, images=25, spread=spread, trials=300)
shown = coverage.map(points).set_axis(["Accuracy", "ECE"], axis=1)
table(shown.reset_index(names="Method"))

# %%
ours, naive = coverage["accuracy"][["Ours", "Images only"]]
say(f"For accuracy, our intervals cover {ours:.0%} of the time; images alone cover {naive:.0%}.")

# %% [markdown]
# ## What they leave out
#
# - **Training.** The model is held fixed. @sec-repeats retrains it, with another seed and on other
#   splits.
# - **A finite pool.** We treat subtypes as drawn from an endless supply, which suits the question
#   "what about the next new subtype?". For redraws among CIFAR-100's own five, the intervals are on
#   the wide side.
# - **A lone subtype.** A supertype with one subtype on a side shows no spread between subtypes, so
#   only its images vary, and the interval is too narrow.
# - **Small ECEs and MCE.** The simulation has a clearly overconfident model. Near perfect
#   calibration, ECE is biased upwards, and no interval around it removes that. MCE rests on one bin,
#   often a nearly empty one.
