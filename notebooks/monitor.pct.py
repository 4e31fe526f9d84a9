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
# # Can accuracy be monitored without labels?
#
# **This page is our extension** of the [paper](https://arxiv.org/abs/2608.00928) that this book
# reproduces. A classifier is trained on some subtypes of each class, such as trout for the class
# fish. We call those **seen**. On **unseen** subtypes, such as shark, its accuracy falls by much
# more than its **confidence** (its highest probability). The usual cure for overconfidence is to
# divide the logits by a fitted **temperature**. The paper notes that no temperature suits both seen
# and unseen subtypes, and that nobody knows which of the two an input is.
#
# A **batch** of inputs says more than one input does. On unseen subtypes its mean confidence does
# fall, though by less than its accuracy. If we knew the ratio of the two falls, we could estimate
# the batch's accuracy without labels, and choose a temperature to match. We call our estimator the
# **monitor**.
#
# The [cross-validation models](remedies.ipynb) give that ratio. Each was trained without some of
# the seen subtypes, its **held-out subtypes**, which then imitate unseen ones. By default only
# ResNet-9 has such models, and the other networks borrow its ratio.
#
# A **run** is one trained model, on one choice of seen subtypes. The text describes the **shipped
# runs**, which come with the project.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here.
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # more networks to monitor, which borrow cheap_model's ratio
cheap_model = "resnet9"  # the network that has cross-validation models
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift import Monitor, SubtypeShiftError
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.monitoring.trials import run_trials
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, require, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, number, points
from subtype_shift.runs import Run
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
source = banner(study.runs(), needs="seen_val").data

folds = {}  # for each run, the outputs of its own cross-validation models, or the cheap model's
for each in study.on_each_benchmark():
    named = [repeat.varied(models=[model]) for repeat in each.repeats for model in each.models]
    for member in [*each.control("forecast_bases"), *named, *each.control("pretrained")]:
        if found := member.folds() or member.varied(models=[member.cheap_model]).folds():
            folds |= {run: [outputs([fold]) for fold in found] for run in member.finished()}
    require(
        folds,
        source,
        "**This page needs the cross-validation models.** A supertype must have two seen subtypes "
        "to spare one.",
        "" if folds else study.to_train("forecast"),
    )

runs = list(folds)
tested = {run: outputs([run]) for run in runs}  # on validation, seen and unseen images
try:
    monitors = {run: Monitor.fit(folds[run], tested[run].val) for run in runs}
except SubtypeShiftError as error:
    require(False, source, f"**No monitor can be fitted.** {error}")
smallest = min(len(split) for model in tested.values() for split in model)
require(smallest >= 50, source, "**A batch needs 50 images,** and a test split has fewer.")
say(banner(runs).data, f"The page uses {len(runs)} {'runs' if len(runs) > 1 else 'run'} in all.")

# %% [markdown]
# ## The rule, by hand
#
# The **slope** is the fall in accuracy divided by the fall in confidence, from seen to held-out
# subtypes. We measure confidence after scaling each model by a temperature that is fitted on its
# validation set of seen subtypes. The **reference** is the deployed model's labelled validation
# set. A batch's estimated accuracy is the reference's accuracy, minus the slope times the batch's
# fall in confidence. With a slope of 1, that is the **difference of confidences** (DoC) of Guillory
# et al. (2021).


# %%
# | code-fold: show
def slope_of(run: Run, calibrated: bool = True) -> float:
    seen, held_out = [], []  # each image's correctness and confidence, over all the folds
    for fold in folds[run]:
        scale = Temperature.fit(fold.val.with_own_mix()) if calibrated else Temperature(1)
        for rows, split in ((seen, scale(fold.paired().seen)), (held_out, scale(fold.unseen))):
            rows.append(np.c_[split.correct, split.confidence])
    accuracy_fall, confidence_fall = np.vstack(seen).mean(axis=0) - np.vstack(held_out).mean(axis=0)
    return accuracy_fall / confidence_fall


run = runs[0]
val, _, unseen = tested[run]  # its predictions on validation, seen and unseen images
scale = Temperature.fit(val.with_own_mix())  # every image counts equally, as in deployment
reference, batch, slope = scale(val), scale(unseen), slope_of(run)
accuracy = reference.correct.mean()
fall = reference.confidence.mean() - batch.confidence.mean()
by_hand = accuracy - slope * fall

# %%
say(
    f"For {escape(run.title)} on {escape(run.source)} (split seed {run.record.split.seed}), the "
    f"slope is {number(slope, 2)} and the reference's accuracy is {points(accuracy)}%. On the "
    f"unseen test images, confidence falls from {points(reference.confidence.mean())}% to "
    f"{points(batch.confidence.mean())}%. So we estimate an accuracy of {points(accuracy)} − "
    f"{number(slope, 2)} × {points(fall)} = {points(by_hand)}%. The truth is "
    f"{points(batch.correct.mean())}%."
)

# %% [markdown]
# We call that rule **DoC with slope**. It has a weakness: some classes are harder than others, so a
# batch with a different **class mix** (the proportions of its classes) has a different confidence,
# even with no unseen subtypes. The slope multiplies that difference too. The **monitor** adds three
# things, which [the manual](../docs/monitor.md#the-method) states exactly:
#
# - It infers the batch's class mix from its mean probabilities, and compares the batch with seen
#   subtypes in that same mix.
# - It uses a slope of 1 for the part of a fall in confidence that chance explains.
# - It has a **cap**: the slope is also 1 beyond the largest fall of any cross-validation model. Far
#   beyond that, it gives no estimate.
#
# ## Against other estimators
#
# We draw batches of up to 2,000 test images, and hide the labels. Every image counts equally in
# a batch's accuracy, whatever its class. A batch's **unseen share** is the
# percentage of its images that are of unseen subtypes. We compare the monitor with DoC, DoC with
# slope and three other estimators, all on the same probabilities:
#
# - **Mean confidence** uses the batch's mean confidence as the estimate of its accuracy.
# - **ATC**, average thresholded confidence (Garg et al. 2022), takes the fraction of predictions
#   whose confidence is above a threshold. The threshold is set so that, on the reference, this
#   fraction equals the accuracy.
# - **COT**, confidence optimal transport (Lu et al. 2023), finds the highest mean probability of
#   any labelling of the batch that has the reference's class mix.

# %%
slopes = {run: slope_of(run) for run in runs}
trials = collect(runs, lambda run: run_trials(monitors[run], tested[run], slope=slopes[run]))


# %%
def averaged(rows: pd.DataFrame, measure: str, *keys: str) -> pd.DataFrame:
    """Average a measure over batches and runs, at each unseen share and over all of them."""
    at_each = rows.assign(share=rows["share"].map("{:.0%} unseen".format))
    both = pd.concat([rows.assign(share="Mean"), at_each])
    return both.groupby([*keys, "share"], sort=False)[measure].mean().reset_index(name="value")


caption = (
    "The mean absolute error of the estimated accuracy, in percentage points, by unseen share. "
    "“Mean” averages the four shares."
)
errors = averaged(trials, "error", "benchmark", "method")
table(errors, caption, columns="share", points=True)

# %%
# | label: monitor-estimates
# | fig-alt: "For each benchmark, true accuracy and each method's estimate as the unseen share
# |   rises. The table before it has the errors."
truth = trials[trials["method"] == "Monitor"].assign(method="True accuracy")
shown = pd.concat([trials, truth.assign(estimate=truth["truth"])], ignore_index=True)
grid = sns.relplot(
    shown,
    kind="line",
    x="share",
    y="estimate",
    hue="method",
    style="method",
    markers=True,
    palette=[*THEME["palette"], "black"],
    errorbar=None,
    col="benchmark",
    height=3.6,
)
grid.set_axis_labels("Unseen share of the batch (%)", "Accuracy (%)")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# Each line is a mean over the runs. Errors of opposite sign cancel in the figure, but not in the
# table. In the shipped runs, only DoC with slope and the monitor follow the true accuracy as it
# falls. (On CIFAR-100 the black line all but hides the monitor's.) The other four methods do not
# know that confidence falls too little, and overestimate accuracy. In the table, the simpler DoC
# with slope is slightly better than the monitor, because new subtypes also move the model's
# predictions between classes, and the monitor mistakes some of that for a change of class mix.

# %%
ours = trials[trials["method"] == "Monitor"]
errors_by_run = averaged(ours, "error", "benchmark", "model", "split_seed")
caption = "The monitor's mean absolute error for each run, in percentage points."
table(errors_by_run, caption, columns="share", points=True, collapsed=True)

# %% [markdown]
# Each method also gives a temperature: the one that makes the batch's mean confidence equal the
# estimated accuracy. With that temperature, the next table gives the batch's **expected calibration
# error (ECE)**: the mean distance between confidence and accuracy, over bins of confidence.

# %%
caption = "The batch's ECE under each method's temperature, over all runs, in percentage points."
batch_ece = averaged(trials, "ece", "method")
table(batch_ece, caption, columns="share", points=True)

# %% [markdown]
# In the shipped runs, only the temperatures from DoC with slope and from the monitor keep ECE low
# as the unseen share rises. **They calibrate the batch, and not each input.** In a half-unseen
# batch, one temperature leaves the seen images underconfident and the unseen ones overconfident,
# and the two errors cancel. The monitor cannot say which images are which.
#
# ## Batch size, intervals and alarms
#
# The monitor gives a 95% interval for the batch's accuracy. It raises an **alarm** when confidence
# has fallen by more than chance and the class mix explain. With no unseen images, any alarm is
# false.
#
# Here each batch is a log of its own. In a longer log, the batches share one allowance of false
# alarms, so each needs a larger fall: [the manual](../docs/monitor.md#false-alarms) measures that.

# %%
by_size = pd.concat(
    collect(
        runs, lambda run, size=size: run_trials(monitors[run], tested[run], size, repeats=8)
    ).assign(rows=size)
    for size in (100, 500, 2000)
)
measures = {
    "error": "Error",
    "width": "Interval's width",
    "covered": "Interval contains true accuracy",
    "alarm": "Alarms",
    "withheld": "No estimate",
}
summary = pd.concat(
    averaged(by_size, key, "rows").assign(measure=name) for key, name in measures.items()
)
caption = (
    "The monitor by batch size, over 8 batches for each run and share. Errors and widths are in "
    "percentage points, and the rest in percent of batches."
)
batch_sizes = summary[["measure", "rows", "share", "value"]].rename(columns={"rows": "batch size"})
table(batch_sizes, caption, columns="share", points=True)

# %% [markdown]
# In the shipped runs, false alarms are rare, and batches of 500 or more nearly always raise an
# alarm once half of their images are unseen. Small batches are noisy, because the slope multiplies
# the noise in their mean confidence. Large ones still have wide intervals when they are mostly
# unseen: some subtypes are much harder than others, and more images of the same subtypes do not
# average that out. All the batches of a run share one reference and one test set, so these rates
# are less precise than the number of batches suggests.
#
# The next table adds the other methods. It uses other batches, so the monitor's errors differ by
# chance.

# %%
with_rivals = [trials.assign(rows=2000)] + [
    collect(
        runs, lambda run, n=size: run_trials(monitors[run], tested[run], n, slope=slopes[run])
    ).assign(rows=size)
    for size in (500, 100)
]
errors_by_size = pd.concat(with_rivals).groupby(["method", "rows"], sort=False)["error"].mean()
errors_by_size = errors_by_size.reset_index(name="value").sort_values("rows", kind="stable")
errors_by_size["rows"] = errors_by_size["rows"].map("{:,} images".format)
caption = (
    "Every method's mean absolute error by batch size, in percentage points, over 5 batches for "
    "each run and share."
)
table(errors_by_size, caption, columns="rows", points=True)

# %% [markdown]
# ## When the class mix changes
#
# Now each batch holds only a random quarter of the classes, and so may have fewer than 2,000
# images.

# %%
mixed = collect(
    runs, lambda run: run_trials(monitors[run], tested[run], class_share=0.25, slope=slopes[run])
)
caption = "The mean absolute error under a changed class mix, over all runs, in percentage points."
too_few = "A quarter of the classes have too few test images for a batch."
mixed_errors = averaged(mixed, "error", "method")
table(mixed_errors, caption, columns="share", points=True, if_empty=too_few)

# %% [markdown]
# The "0% unseen" column is a change of class mix alone. In the shipped runs, the monitor has about half
# the error of DoC with slope there, and is about level with ATC. COT assumes that the mix is fixed, so
# it fails. At "100% unseen", both slope methods have at least twice the error that they had in the
# first table, since the batch now holds only a handful of subtypes.
#
# ## Where it fails: corruption
#
# **Corruptions**, such as blur and noise, also lower accuracy. Confidence follows that fall more
# closely than it does on a new subtype, so the slope from held-out subtypes is too steep for them.
#
# Our [results on corrupted images](rq2_corruption.ipynb) store only each image's uncalibrated
# confidence. COT and the monitor need every class's probability, so neither can be run here. The
# other methods use uncalibrated confidence here, and **DoC with slope, capped**, which has the
# monitor's cap, takes the monitor's place.


# %%
def under_corruption(run: Run) -> pd.DataFrame:
    sweep, reference = run.sweep(study.sweep), tested[run].val
    accuracy, slope = reference.correct.mean(), slope_of(run, calibrated=False)
    cap = max(fold.seen.confidence.mean() - fold.unseen.confidence.mean() for fold in folds[run])
    batches = sweep.confidence[1:].astype(float)  # a row for each batch; the first was clean
    fall = reference.confidence.mean() - batches.mean(axis=1)
    estimates = {
        "Mean confidence": batches.mean(axis=1),
        "DoC": accuracy - fall,
        "ATC": (batches > np.quantile(reference.confidence, 1 - accuracy)).mean(axis=1),
        "DoC with slope": accuracy - slope * fall.clip(0),
        "DoC with slope, capped": accuracy - fall - (slope - 1) * fall.clip(0, cap),
    }
    bias = pd.DataFrame(estimates).clip(0).sub(sweep.correct[1:].mean(axis=1), axis=0)
    return pd.DataFrame({"bias": bias.mean(), "error": bias.abs().mean()}).reset_index(
        names="method"
    )


swept = [run for run in runs if run.has_sweep(study.sweep)]
corrupted = collect(swept, under_corruption).reindex(columns=["method", "bias", "error"])
corruption_errors = corrupted.groupby("method", sort=False, as_index=False).mean()
caption = (
    "The mean of estimate minus truth (bias), and the mean absolute error, in percentage points, "
    f"over 15 corruptions at 5 severities. Runs tested: {len(swept)} of {len(runs)}."
)
table(corruption_errors, caption, points=True, if_empty="No run has a corruption sweep yet.")

# %% [markdown]
# A negative bias is an estimate that is too low. In the shipped runs, the slope **overcorrects** by
# several points, the cap takes back part of that, and ATC is the best estimator. The monitor cannot
# tell corruption from new subtypes, so after an alarm, look at some inputs.
#
# ## Answer

# %%
error = trials.groupby("method")["error"].mean()


def false_alarm_rate(class_share: float) -> float:
    """The fraction of batches without unseen images that raise an alarm."""
    options = {"size": 500, "shares": [0], "repeats": 25, "class_share": class_share}
    found = collect(runs, lambda run: run_trials(monitors[run], tested[run], **options))
    return found["alarm"].mean()


targets = pd.DataFrame(
    [
        ("Mean error", error["Monitor"], "at most", 0.025),
        ("Mean error (target: half of ATC's)", error["Monitor"], "at most", error["ATC"] / 2),
        (
            "ECE at the worst unseen share",
            ours.groupby("share")["ece"].mean().max(),
            "at most",
            0.05,
        ),
        ("95% intervals that contain the true accuracy", ours["covered"].mean(), "at least", 0.85),
        ("False alarms", false_alarm_rate(1), "at most", 0.07),
        ("False alarms under a changed class mix", false_alarm_rate(0.25), "at most", 0.07),
    ],
    columns=["measure", "result", "must_be", "target_value"],
).dropna()
above = targets["result"] > targets["target_value"]
targets["met"] = np.where(targets["must_be"] == "at least", above, ~above)
say(
    f"**{'Yes, for a batch' if targets['met'].all() else 'Only in part'}.** Over {len(runs)} "
    f"{'runs' if len(runs) > 1 else 'run'} and four unseen shares, with batches of up to "
    f"2,000 images, the monitor is off by {points(error['Monitor'])} points on average. Mean "
    "confidence is off by "
    f"{points(error['Mean confidence'])}, ATC by {points(error['ATC'])}, and DoC with slope by "
    f"{points(error['DoC with slope'])}. Unlike DoC with slope, the monitor allows for a changed "
    f"class mix, and gives an interval and an alarm. It meets {targets['met'].sum()} of the "
    f"{len(targets)} targets that we set beforehand.",
    "It does not say which inputs are unseen, and it assumes that new subtypes are the cause of a "
    "fall in confidence. [The manual](../docs/monitor.md) shows how to run it on your own model.",
)

# %%
caption = (
    "The monitor against its targets. Errors and ECE are in percentage points, and the rest in "
    "percent. The first four rows use the first table's batches. The last two use 25 batches of up "
    "to 500 images for each run."
)
table(targets, caption, points=True)
