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
# # Can the gap be forecast, and shrunk? {#sec-remedies}
#
# **This page is our extension.** The paper [@paper] shows the failure and leaves the cure open. Its
# obstacle is that nobody has unseen subtypes to practise on. But we can make some: hold a few *seen*
# subtypes out of an auxiliary training run, and let them **stand in** for unseen ones.
#
# The seen subtypes of each supertype are dealt into three folds, and an auxiliary model is trained
# without each. They use only `train` and `seen_val`. Everything below is fitted and chosen on them,
# and the real unseen subtypes only mark the result. The experiment takes many runs, so it uses the
# cheap model.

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

from subtype_shift.predictions import Predictions
from subtype_shift.remedies.comparison import MOST_RESAMPLES, Comparison
from subtype_shift.remedies.stand_ins import Outputs, forecast
from subtype_shift.report import forecasts, remedies
from subtype_shift.report.display import banner, folded, points, say, table
from subtype_shift.report.elsewhere import elsewhere
from subtype_shift.study.controls import forecast_bases, remedy_base
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
comparison = Comparison(study)  # fits and chooses, without opening a test split
say(banner([comparison.run]).data, remedies.lacking_note(comparison))

# %% [markdown]
# ## One forecast, by hand
#
# An auxiliary model knows fewer subtypes than the real one, so its gap should be too large. The
# paper's guide is that harm falls as $1/\sqrt{n}$. If the auxiliary model has $m$ of a supertype's $n$
# seen subtypes, we therefore multiply by $\sqrt{m/n}$. Nothing in that rule is fitted. In this
# made-up fold, a model knows two subtypes of three. It is always right on those, and half right on
# the third.

# %%
# | code-fold: show
labels, kinds = np.array([0, 0, 1, 1]), ["fish", "tree"]
known = Predictions(np.eye(2)[labels], labels, np.array(["trout", "ray", "oak", "palm"]), kinds)
held_out = Predictions(
    np.eye(2)[[0, 1, 1, 0]], labels, np.array(["shark"] * 2 + ["pine"] * 2), kinds
)

by_hand = (1 - 0.5) * np.sqrt(2 / 3)
assert np.isclose(by_hand, forecast([Outputs(known, known, held_out)])["value"]["accuracy"])
say(f"The stand-ins lose 50 points of accuracy, so we forecast {points(by_hand)}.")

# %% [markdown]
# ## Forecasts against the truth
#
# A supertype with one seen subtype has none to spare, so it is left out of both the forecast and the
# truth. The intervals are those of the forecast alone. The truth has luck of its own, of about the
# same size.

# %%
# | label: tbl-forecast
# | tbl-cap: "The gaps as forecast from seen subtypes, and as they turned out, in percentage points."
found = forecasts.forecasts(
    [*forecast_bases(comparison.study), *map(remedy_base, elsewhere(study))]
)
table(forecasts.overall_table(found), f"Not run yet:\n\n    {comparison.command('forecast')}")

# %% [markdown]
# An average can be right while every part of it is wrong. Does the forecast say *which* supertypes
# will fail? The last column is the error of ignoring them, and giving each the mean forecast.

# %%
# | label: fig-forecast
# | fig-cap: "Each supertype's rise in overconfidence, against its forecast. The dotted line is a perfect forecast."
# | fig-alt: "A scatter plot with a point for each supertype of each split, beside the diagonal. The tables that follow have the values."
forecasts.supertype_figure(found) if found else say("Not run yet.")

# %%
# | label: tbl-forecast-supertypes
# | tbl-cap: "Forecasts by supertype. Errors are in percentage points."
table(forecasts.supertype_table(found))

# %%
folded(forecasts.supertype_values(found))

# %% [markdown]
# ## The candidates
#
# There are four ways to train, each with the same number of steps:
#
# - **Plain**, as everywhere else in this book.
# - **Smoothing** of the labels, by 0.1 [@szegedy2016].
# - A **subtype loss**: a second cross-entropy, on the seen subtypes, so that the features keep them apart.
# - An **ensemble** [@lakshminarayanan2017] of three models, each with a third of the epochs.
#
# Each then gets one of three temperatures:
#
# - **Seen T** is fitted on `seen_val`. On the plain model, it is the baseline.
# - **Stand-in T** multiplies that by one factor, fitted on a mixture of seen images and stand-ins.
#   The mixture follows `unseen_share`, which is a half unless you say otherwise.
# - **Per-image T** lets the factor depend on all the novelty scores of @tbl-detectors.
#
# We judge a method by the *worse* of its two ECEs, seen and unseen, since a user cannot tell which
# kind of input has come. To choose, each calibrator is fitted on two folds and tried on the third. The
# least worse ECE wins, among the methods that match the plain model's accuracy in all three columns.

# %%
# | label: tbl-choice
# | tbl-cap: "The choice, made on seen subtypes alone, in percentage points. The winner is in bold."
table(remedies.choice_table(comparison))

# %% [markdown]
# ## The test
#
# Only now do the methods meet the unseen subtypes. Our target, set beforehand, is a worse ECE of at most 0.6
# of the baseline's, with no loss of accuracy. The **oracle T** is the stand-in recipe fitted on the
# test labels themselves, so nobody could deploy it.
#
# *Cost* is training, auxiliary runs included, and then the networks run for each answer, both as
# multiples of the plain model's. *Novelty AUROC* is that of the combined detector for a per-image T,
# and of confidence otherwise. Most of each interval is the luck of the subtypes, which all methods
# share, so their differences are surer than the intervals suggest.

# %%
# | label: fig-remedies
# | fig-cap: "Every method on the real test sets, with 95% intervals. The dashed line is the target for both ECEs."
# | fig-alt: "Eight panels with a row for each method: ECE, NLL, Brier score, accuracy and failure AUROC on seen and unseen subtypes, novelty AUROC, and two costs. The table that follows has the values."
resamples = min(study.resamples, MOST_RESAMPLES)
estimates = comparison.estimates(resamples)
remedies.main_figure(comparison, estimates)

# %%
# | label: tbl-remedies
# | tbl-cap: "The remedies, with the half-widths of their 95% intervals. ECE and accuracy are in percentage points."
# | tbl-colwidths: [15, 9, 11, 11, 11, 11, 11, 11, 10]
table(remedies.main_table(comparison, estimates))

# %% [markdown]
# ## Better detectors?
#
# One temperature must trade one side against the other. To do better, a method has to tell which side
# an image is on. Beside the paper's three scores, we try:
#
# | Detector | An input looks novel when |
# |---|---|
# | Nearest neighbours [@sun2022] | its tenth nearest training image is far away |
# | Relative Mahalanobis [@ren2021] | it is far from every supertype, for how far it is from the data as a whole |
# | Subtype centroids | it is far from every seen *subtype* |
# | Earlier layer | the same holds two thirds of the way up the network |
# | Subtype head | a linear probe is unsure which seen subtype it is |
# | Disagreement | an ensemble's members give different answers |
# | All combined | a logistic regression on the other scores, fitted on the stand-ins, says so |

# %%
# | label: tbl-detectors
# | tbl-cap: "Novelty AUROC: every detector on the plain model, and the stand-ins' favourite for each other training."
detection = comparison.detection(resamples)
table(remedies.detector_table(detection))

# %% [markdown]
# ## Conformal sets
#
# Stand-ins can also set a conformal threshold (@sec-conformal). They are not exchangeable with the
# real unseen subtypes, so this gives up the guarantee, which did not hold there anyway.

# %%
# | label: tbl-stand-in-coverage
# | tbl-cap: "The plain model's sets at the study's `alpha`, which promises 90% unless you change it. Coverage is in percent."
table(remedies.coverage_table(comparison.coverage(resamples)))

# %% [markdown]
# ## Answer

# %%
say(
    forecasts.finding(found),
    remedies.finding(comparison, estimates),
    remedies.plain_finding(estimates),
    remedies.training_finding(comparison, estimates),
    remedies.detector_finding(detection),
)

# %% [markdown]
# A gain on unseen subtypes is paid for on seen ones, where the model becomes too modest. If you expect
# few unseen inputs, lower `unseen_share`. @sec-explorer lets you feel the trade, and @sec-own-remedies
# shows how to apply these methods to your own runs.
