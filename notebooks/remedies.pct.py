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
# # Can the calibration gap be forecast, and reduced?
#
# **This page is our extension** of the [paper](https://arxiv.org/abs/2608.00928) that this book
# reproduces. A classifier predicts **supertypes**, such as fish. It is trained on some **subtypes**
# of each, such as trout, which we call **seen**, and later meets **unseen** ones, such as shark.
# The paper shows that its accuracy then falls by much more than its **confidence** (its highest
# probability), and leaves open how to remedy that.
#
# A **gap** is the change from seen to unseen subtypes. The **accuracy gap** is the fall in
# accuracy, and the **confidence gap** the fall in confidence. The **calibration gap** is the rise
# in **expected calibration error (ECE)**, which is the mean distance between confidence and
# accuracy, over bins of confidence. **Overconfidence** is mean confidence minus accuracy.
#
# Before deployment, nobody has unseen subtypes on which to measure a gap or tune a remedy. But we
# can imitate them by **cross-validation over subtypes**:
#
# 1. Divide each supertype's seen subtypes into three groups, called **folds**.
# 2. For each fold, train a **cross-validation model** without it.
# 3. Test that model on the fold that it left out. To that model, these **held-out subtypes** are as
#    new as unseen ones.
#
# This needs only training and validation images of seen subtypes. We use the held-out subtypes to
# forecast the gaps of the **final model**, which is trained on every seen subtype, to recalibrate
# it, and to choose among methods. The real unseen subtypes serve only to evaluate the result. The
# experiment takes many training runs, so it uses a small network: ResNet-9, unless you set the
# [parameter](../docs/parameters.md) `cheap_model`. The text describes the **shipped runs**, whose
# predictions come with the project.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # if you change only this list, its last replaces cheap_model
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
cheap_model = "resnet9"  # the model that every method is tried on
unseen_share = 0.5  # the share of inputs that you expect to be of unseen subtypes
alpha = 0.1  # the error rate of conformal sets; 0.1 asks for 90% coverage
calibrators = []  # your own, as import paths such as "mine:fit"; see docs/calibrators.md
bins = 15  # the number of ECE's bins
resamples = 1000  # bootstrap resamples behind each 95% interval; the methods use 200 at most

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.remedies.stand_ins import forecast, forecast_by_supertype
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, require, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, dots_with_intervals, finish
from subtype_shift.report.text import escape, estimate, label, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import answers_of, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
banner(study.runs(), needs="seen_val")
comparison, fewer_resamples = Comparison(study), min(study.resamples, 200)
opening = banner([comparison.run]).data
reasons = [why for why in dict.fromkeys(map(comparison.lacking, comparison.methods)) if why]
has_folds = len(comparison.folds["plain"]) > 1
require(has_folds, opening, "**This page needs the cross-validation models.**", *reasons)
say(opening, *(f"**Some methods have no result.** {reason}" for reason in reasons))

# %% [markdown]
# ## Forecasting one gap
#
# A cross-validation model knows fewer subtypes than the final model, so we expect its gap to be
# larger. The paper proposes that overconfidence shrinks like 1/√*n*, where $n$ is a supertype's
# number of seen subtypes. We assume the same of each gap. If the cross-validation model knows $m$
# of them, we therefore multiply its gap by √(*m*/*n*). We call that the **√(m/n) correction**.
# Nothing in it is fitted.
#
# In this made-up example, a model knows $m = 2$ of each supertype's $n = 3$ subtypes. It is always
# right on those, and right half of the time on the third.

# %%
# | code-fold: show
classes, labels = ["fish", "tree"], np.array([0, 0, 1, 1])
all_right, half_right = np.eye(2)[labels], np.eye(2)[[0, 1, 1, 0]]  # logits for four images
known = Predictions(all_right, labels, np.array(["trout", "ray", "oak", "palm"]), classes)
held_out = Predictions(half_right, labels, np.array(["shark", "shark", "pine", "pine"]), classes)
fold = known, known, held_out  # the model's validation, seen and held-out images

by_hand = (1 - 0.5) * np.sqrt(2 / 3)
assert np.isclose(by_hand, forecast([fold])["value"]["accuracy"])  # the library agrees
say(f"Accuracy falls by 50 points, so we forecast a gap of 50 × √(2/3) = {points(by_hand)}.")

# %% [markdown]
# ## Forecasts against the truth
#
# We now compare the forecasts with the true gaps, which are measured on the unseen subtypes, before
# any recalibration. A **split** is one random choice of which subtypes are seen, numbered by its
# seed. A supertype with one seen subtype has none to hold out, so it is left out of both the
# forecast and the truth. A forecast's 95% interval allows for which subtypes were held out, for
# which unseen ones the model will meet, and for an error in the √(m/n) correction. We added that
# last term after the interval missed the true gap on split 0, so this table is not an independent
# check of the interval.

# %%
# Each final model that has cross-validation models: one for each split of this benchmark, and one
# for each other benchmark.
others = [each.control("remedy_base")[0] for each in study.on_each_benchmark()[1:]]
folds_of = {
    each.runs()[0]: [outputs([run]) for run in each.folds()]
    for each in [*comparison.study.control("forecast_bases"), *others]
    if each.folds()
}
banner(list(folds_of))


# %%
def forecast_and_truth(run: Run) -> pd.DataFrame:
    covered = forecast_by_supertype(folds_of[run]).index  # supertypes with a held-out subtype
    tested = (split.select(np.isin(split.labels, covered)) for split in (run.seen, run.unseen))
    true = estimate_metrics(*tested, bins=study.bins, resamples=0).query("split == 'gap'")
    found = forecast(folds_of[run], study.bins, study.resamples)
    versions = {
        "forecast": found[["value", "low", "high"]],
        "true": true[["value"]].set_axis(found.index),  # both list accuracy, confidence and ECE
        "uncorrected forecast": found["raw"].to_frame("value"),
    }
    return pd.concat(versions, names=["version", "gap"]).reset_index()


forecasts = collect(folds_of, forecast_and_truth).drop(columns=["model", "seed", "repeat"])
caption = (
    "Each gap's forecast, with a 95% interval, and its true value, in percentage points. The "
    "uncorrected forecast is the gap on held-out subtypes, before the √(m/n) correction."
)
table(forecasts, caption, columns="version", points=True)

# %% [markdown]
# In the shipped runs, every true gap lies inside its forecast's interval, though the intervals are
# wide. On average the correction improves the forecasts of the accuracy and calibration gaps, but
# worsens that of the confidence gap. These gaps are averages over all supertypes. Does the forecast
# also say *which* supertypes will suffer most? We forecast each one's rise in overconfidence.


# %%
# | label: forecast-by-supertype
# | fig-alt: "A scatter plot with a point for each supertype of each split, beside the diagonal. The
# |   tables that follow have the values."
def by_supertype(run: Run) -> pd.DataFrame:
    found = forecast_by_supertype(folds_of[run]).rename(index=run.seen.classes.__getitem__)
    means = answers_of([run]).groupby(["split", "supertype"])[["confidence", "correct"]].mean()
    overconfidence = means["confidence"] - means["correct"]
    true = overconfidence["unseen"] - overconfidence["seen"]
    found = found["overconfidence"].to_frame("forecast").assign(true=true)
    return found.rename(index=readable).reset_index(names="supertype")


supertypes = collect(folds_of, by_supertype)
shown = supertypes.assign(
    run=supertypes["benchmark"] + ", split " + supertypes["split_seed"].astype(str)
)
grid = sns.relplot(shown, x="forecast", y="true", hue="run", style="run", height=4.5, aspect=1.1)
grid.set_axis_labels("Forecast rise in overconfidence (points)", "True rise (points)")
diagonal(grid, "a perfect forecast")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# Each point is one supertype. In the shipped runs, the forecast gets the average about right and
# ranks the supertypes only weakly. Its error on a single supertype is about as large as that of a
# **constant forecast**, which gives every supertype the mean of the forecasts.

# %%
supertype_errors = (
    supertypes.groupby(["benchmark", "split_seed"], sort=False)
    .apply(
        lambda rows: pd.Series(
            {
                "supertypes": len(rows),
                "rho": rows["forecast"].rank().corr(rows["true"].rank()),
                "mean error": (rows["forecast"] - rows["true"]).abs().mean(),
                "mean error of a constant": (rows["forecast"].mean() - rows["true"]).abs().mean(),
            }
        )
    )
    .reset_index()
)
caption = (
    "Forecasts by supertype: their rank correlation with the truth (ρ), and their mean absolute "
    "error beside a constant forecast's, in percentage points."
)
table(supertype_errors, caption, points=True, digits={"supertypes": 0, "rho": 2})

# %%
supertypes = supertypes.drop(columns=["seed", "repeat"])
caption = "Each supertype's rise in overconfidence, in percentage points."
table(supertypes, caption, points=True, collapsed=True)

# %% [markdown]
# ## The methods
#
# From here on we use one network and one split: by default, ResNet-9 on CIFAR-100's split 0. A
# method is a way to train, followed by a way to choose a [temperature](rq3a_recalibration.ipynb): a
# number that divides the logits, and so changes the confidence but not the predicted class. There
# are four ways to train. The first three use the same network and number of steps. The fourth uses
# a pretrained network, the **backbone**.
#
# | Training | What it does |
# |---|---|
# | Plain | Cross-entropy, as everywhere else in this book |
# | Smoothing | Label smoothing: spreads 10% of each label over all the classes (Szegedy et al. 2016) |
# | Subtype loss | Adds a second cross-entropy on the seen subtypes, so that the features keep them apart |
# | Backbone | Trains only a linear layer, on a frozen, pretrained network: [DINOv2](foundation_models.ipynb), unless you set `opinion_backbone` |
#
# There are three ways to choose the temperature, T.
#
# | Temperature | How it is fitted |
# |---|---|
# | Seen T | On validation images of seen subtypes, as usual. With plain training, this is the **baseline**. |
# | Held-out T | Seen T multiplied by a factor that is fitted on a mixture of seen and held-out images. The held-out images' share is the parameter `unseen_share` (a half by default), times √(m/n) for the final model. |
# | Per-image T | The same, but the factor depends on the image's [novelty scores](rq3b_detection.ipynb), which measure how unlike the training images it looks |
#
# One more method uses both the plain network and the backbone. The **second opinion** keeps the
# plain network's predicted class. A logistic regression then estimates the chance that this class
# is right, from the network's confidence, the backbone's probability for the class, and the
# backbone's novelty scores. We designed it after a trial on split 0, so the test below is not
# independent. [Another page](foundation_models.ipynb#a-second-opinion) tests it on two more splits.
#
# ## Choosing without unseen data
#
# One [rule](../docs/calibrators.md#the-recommendation) chooses the plain model's calibrator. Each
# is fitted on two folds and evaluated on the third. Its **expected ECE** is the root mean square of
# its seen and its held-out ECE, weighted by `unseen_share`. The rule takes the simplest calibrator
# within a point of the lowest, if that is clearly better than leaving the model alone.

# %%
TRAININGS = {
    "plain": "Plain",
    "label_smoothing": "Smoothing",
    "subtype_loss": "Subtype loss",
    "backbone": "Backbone",
}
TEMPERATURES = {
    "none": "uncalibrated",
    "temperature": "seen T",
    "stand_in_temperature": "held-out T",
    "novelty_temperature": "per-image T",
    "second_opinion": "second opinion",
    "oracle_temperature": "oracle T",
}
titles = {  # your own calibrators keep their import paths
    m.name: f"{TRAININGS[m.training]}, {TEMPERATURES.get(m.calibration, m.calibration)}"
    for m in comparison.methods
    if not comparison.lacking(m)
}
chosen, baseline = titles[comparison.recommended.name], titles["temperature"]

choice = comparison.cross_validation().replace({"method": titles, "split": {"unseen": "held-out"}})
choice.insert(1, "chosen", choice["method"] == chosen)
caption = f"ECE in the folds, in percentage points. The baseline is “{baseline}”."
table(choice, caption, columns="split", points=True)

# %% [markdown]
# In the shipped runs, the second opinion has much the lowest expected ECE of the plain model's
# calibrators, so it is chosen.
#
# ## Testing on the unseen subtypes
#
# With the choice made, we test every method on the unseen subtypes. Our target, set beforehand, was
# a **worse-of-two ECE**, the larger of the seen and the unseen one, of at most 0.6 times the
# baseline's, with no loss of accuracy. For reference we add an **oracle T**: a single temperature
# fitted on the labels of both test sets, which nobody could deploy.

# %%
# | label: remedies
# | fig-alt: "Two panels, ECE and accuracy, with a row for each method and a dot for seen and for
# |   unseen subtypes. The table that follows has the values."
results = comparison.estimates(fewer_resamples).replace({"method": titles})
of_method = results.set_index(["method", "metric", "split"]).sort_index().loc

shown = results.query("metric in ['ece', 'accuracy']")
shown = shown.assign(method=pd.Categorical(shown["method"], titles.values()))
looks = {"marker": MARKERS, "offset": [-0.15, 0.15]}
grid = sns.FacetGrid(
    shown,
    col="metric",
    col_order=["ece", "accuracy"],
    hue="split",
    hue_kws=looks,
    sharex=False,
    height=5.2,
    aspect=0.75,
)
grid.map_dataframe(dots_with_intervals, y="method").set_axis_labels("Percentage points", "")
target = 0.6 * of_method[baseline, "worse_ece", "both"]["value"]
grid.axes_dict["ece"].axvline(
    target, color="black", linestyle="--", linewidth=0.8, label="ECE target"
)
row = list(titles.values()).index(chosen)
for panel in grid.axes.flat:
    panel.axhspan(row - 0.5, row + 0.5, color="0.92", zorder=0, label="chosen")
finish(grid, [f"{comparison.run.source}, with {comparison.run.title}"], percent="x")

# %% [markdown]
# The horizontal lines are 95% intervals. A method meets the ECE target if both of its dots lie left
# of the dashed line. Most of each interval's width comes from which subtypes happen to be tested.
# All methods share those subtypes, so the differences between methods are more certain than the
# intervals suggest.
#
# In the shipped runs, held-out T and per-image T bring the two dots together: unseen ECE falls, and
# seen ECE rises. Smoothing and the subtype loss change little by comparison. The lowest
# worse-of-two ECEs come from the second opinion, and from the backbone with one of those two
# temperatures. The backbone is also far more accurate. So switch to the backbone if you can, and
# use the second opinion if you must keep your network's predicted classes.
#
# The full table adds the Brier score (the squared error of the probabilities) and the negative
# log-likelihood (NLL), for which lower is better, and **failure AUROC**: the chance that a right
# prediction is more confident than a wrong one.

# %%
estimates = results.query("metric in ['ece', 'accuracy', 'nll', 'brier', 'failure_auroc']")
estimates = estimates.rename(columns={"split": "subtypes"})
caption = (
    "Every metric of every method, with 95% intervals. ECE and accuracy are in percentage points."
)
table(
    estimates,
    caption,
    columns="metric",
    points=True,
    digits={"failure_auroc": 2, "nll": 2, "brier": 2},
    collapsed=True,
)

# %% [markdown]
# The next table compares each method with the baseline directly. Costs are multiples of the plain
# model's. **Training cost** counts the images that pass through a network, including the
# cross-validation models. The frozen backbone sees each image only once. **Inference cost** counts
# the networks run for each input: two for the second opinion. Both ignore the backbone's
# pretraining and its much larger size.

# %%
compared = ["ece_ratio", "accuracy_change", "training_cost", "inference_cost"]
against_baseline = results.query("metric in @compared").drop(columns="split")
against_baseline.loc[results["split"] != "both", "metric"] += ", " + results["split"]
digits = {"ece_ratio": 3, "training_cost": 1, "inference_cost": 0}
caption = (
    "Each method's worse-of-two ECE as a ratio to the baseline's, and its change in accuracy in "
    "percentage points, with 95% intervals."
)
table(against_baseline, caption, columns="metric", points=True, digits=digits)

# %% [markdown]
# An ECE ratio of 0.6 or less meets the ECE target. In the shipped runs, among the methods that
# could be deployed, only the second opinion and the backbone with a held-out or per-image T have
# their whole interval below 0.6.
#
# ## Are there better novelty scores?
#
# A single temperature, even the oracle's, must trade calibration on seen subtypes against
# calibration on unseen ones. To do better, a method needs a novelty score that tells their images
# apart. **Novelty AUROC** is the chance that a score ranks an unseen image above a seen one, so 0.5
# is no better than guessing.
#
# [The paper's three scores](rq3b_detection.ipynb) call an image novel when its maximum softmax
# probability (**MSP**) is low, when all its logits are low (**energy**), or when its features are
# far from every supertype's mean (**Mahalanobis** distance). We add these:
#
# | Score | An input looks novel when |
# |---|---|
# | Neighbours (Sun et al. 2022) | Its tenth nearest training image is far away |
# | Relative Mahalanobis (Ren et al. 2021) | Its distance to the nearest supertype, minus its distance to the whole training set, is large |
# | Subtype Mahalanobis | It is far from every seen *subtype* |
# | Early Mahalanobis | It is far from every seen subtype in an earlier layer, two thirds of the way through the network |
# | Subtype head | A linear classifier is unsure which seen subtype it is |
# | Relative subtype Mahalanobis | Its distance to the nearest seen subtype, minus its distance to the whole training set, is large. Only the backbone uses this score, in place of Early Mahalanobis. |
# | Combined | A logistic regression on all the other scores, fitted on the held-out subtypes, predicts that it is novel |

# %%
detection = comparison.detection(fewer_resamples).replace({"training": TRAININGS})
ranked = detection.query("split == 'held_out'").sort_values("value", ascending=False)
is_shown = (ranked["training"] == "Plain") | ~ranked["training"].duplicated()
detectors = detection.merge(ranked.loc[is_shown, ["training", "score"]])
caption = (
    "Novelty AUROC on unseen subtypes, with 95% intervals, and on held-out ones. Except for plain "
    "training, only the best score on held-out subtypes is shown."
)
table(detectors, caption, columns="split")

# %% [markdown]
# In the shipped runs, no score of the plain network does much better than MSP. Only the backbone
# separates seen from unseen images clearly better.
#
# ## Conformal sets
#
# A [conformal set](conformal.ipynb) lists every class whose probability passes a threshold. Its
# **coverage** is how often it contains the true class. The usual threshold, from validation images,
# guarantees a target coverage on seen subtypes, but not on unseen ones.
#
# We can set the threshold on a mixture of seen and held-out images instead. The **held-out share**
# is the held-out images' percentage of that mixture, and 0 gives the usual threshold. Held-out
# subtypes are not a random sample of the real unseen subtypes, so the new threshold has no
# guarantee.

# %%
coverage = comparison.coverage(fewer_resamples)
caption = (
    f"The plain model's sets, at a target coverage of {100 * (1 - study.alpha):g}%, with 95% "
    "intervals. Shares and coverage are in percent, and set sizes in classes."
)
table(coverage, caption, columns=["metric", "split"], points=True)

# %% [markdown]
# In the shipped runs, a larger held-out share brings coverage on unseen subtypes closer to the
# target, and makes the sets much larger. Even at a share of 100% the estimate falls short, though
# its interval includes the target.
#
# ## Answer

# %%
gap = forecasts.query("gap == 'calibration'").groupby("version")
uncorrected, predicted, true = (
    gap.get_group(name).reset_index() for name in ("uncorrected forecast", "forecast", "true")
)
misses = (predicted["value"] - true["value"]).abs()
uncorrected_misses = (uncorrected["value"] - true["value"]).abs()
inside = true["value"].between(predicted["low"], predicted["high"])

ours, usual, oracle = (
    of_method[title]["value"] for title in (chosen, baseline, titles["oracle_temperature"])
)
ratio, changes = of_method[chosen, "ece_ratio", "both"], of_method[chosen, "accuracy_change"]
accuracy_change = (
    "Accuracy does not change"
    if np.allclose(changes["value"], 0)
    else f"Accuracy changes by {estimate(changes.loc['seen'])} points on seen subtypes and "
    f"{estimate(changes.loc['unseen'])} on unseen ones"
)
no_loss = changes["value"].min() > -1e-9
beats_constant = supertype_errors["mean error"] < supertype_errors["mean error of a constant"]
passed = [inside.all(), beats_constant.all(), ratio["value"] <= 0.6 and no_loss]
verdict = "Yes" if all(passed) else "Partly" if any(passed) else "No"

on_unseen = detection.query("split == 'unseen'").set_index(["training", "score"])
best = on_unseen.loc[ranked["training"].iloc[0], ranked["score"].iloc[0]]
msp = on_unseen["value"]["Plain", "msp"]
say(
    f"**{verdict}. Forecasts of the calibration gap are off by {points(misses.mean())} points on "
    f"average, and by {points(misses.max())} at worst. The chosen method, *{escape(chosen)}*, "
    f"takes ECE from {points(usual['ece', 'unseen'])} points to {points(ours['ece', 'unseen'])} on "
    f"unseen subtypes, and from {points(usual['ece', 'seen'])} to {points(ours['ece', 'seen'])} on "
    "seen ones.** A full yes needs every forecast's interval to hold, the forecasts by supertype "
    "to beat a constant on every split, and the target to be met.",
    "- **Forecast.** The forecast's 95% interval contains the true calibration gap on "
    f"{inside.sum()} of {len(inside)} splits. Without the √(m/n) correction, the mean error would "
    f"be {points(uncorrected_misses.mean())} points. Forecasts of a single supertype's rise in "
    f"overconfidence are off by {points(supertype_errors['mean error'].mean())} points, against "
    f"{points(supertype_errors['mean error of a constant'].mean())} for a constant forecast, "
    f"which they beat on {beats_constant.sum()} of the splits.",
    f"- **Remedy.** The worse-of-two ECE is {points(ours['worse_ece', 'both'])} points for the "
    f"chosen method, {points(usual['worse_ece', 'both'])} for the baseline and "
    f"{points(oracle['worse_ece', 'both'])} for the oracle T.",
    f"- **Target.** The chosen method's worse-of-two ECE is {estimate(ratio, 3)} times the "
    f"baseline's, which {'meets' if ratio['value'] <= 0.6 else '**misses**'} the target of at "
    f"most 0.6. {accuracy_change}, which {'meets' if no_loss else '**misses**'} the "
    "target of no loss. We judge both by the estimates, not their intervals.",
    f"- **Detection.** The best novelty score on held-out subtypes is *{label(best.name[1])}*, "
    f"with *{best.name[0]}* training. On unseen subtypes its AUROC is {estimate(best, 3)}, "
    f"against {number(msp)} for the plain model's confidence (MSP).",
)

# %% [markdown]
# A gain on unseen subtypes is paid for on seen ones, where the model becomes underconfident. If you
# expect few unseen inputs, lower `unseen_share`. [The explorer](explorer.ipynb) lets you try that
# trade with sliders. [The monitor](monitor.ipynb) needs no such guess, because it estimates a
# temperature for each *batch* of inputs.
