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
# # Can a new subtype be found without labels?
#
# **This page is our extension** of the [paper](https://arxiv.org/abs/2608.00928) that this book
# reproduces. A classifier is trained on some subtypes of each class, such as trout for the class
# fish. We call those **seen**. On **unseen** subtypes, such as shark, its accuracy falls by much
# more than its **confidence** (its highest probability), so one input seldom gives itself away.
#
# A **batch** of inputs says more. Our **monitor** compares each batch with a **reference**, the
# model's outputs on labelled inputs of seen subtypes, and raises an **alarm** in two ways. One new
# subtype shows as a **group**: inputs that are alike, where the reference has few. Many new
# subtypes show as a fall in mean confidence, from which it estimates accuracy.
#
# We follow one new subtype from its arrival to the fix, and then measure where each step fails. A
# **run** is one trained model, on one choice of seen subtypes. The text describes the **shipped
# runs**, which come with the project. The story and the rates of finding groups are the same
# whatever the parameters.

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
from sklearn.linear_model import LogisticRegression

from subtype_shift import Monitor, SubtypeShiftError
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.monitoring.trials import run_trials
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, require, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, listed, number, points
from subtype_shift.runs import Run
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
banner(study.runs(), needs="seen_val")

# %% [markdown]
# ## A new subtype arrives
#
# The model is a linear **head** on the frozen features of DINOv2, a pretrained network. It knows
# CIFAR-100's 20 classes from 60 seen subtypes. We deal their test images into a training set, a
# reference, and five days of use. Day 4 brings 70 foxes, an unseen subtype of medium-sized
# mammals, and day 5 brings 30 more. We chose the fox because the head is wrong on it, and fairly
# sure. We chose 70 because the monitor just misses 50 here.

# %%
# | code-fold: show
stored = np.load(shipped_runs("backbones")[0].folder / "monitor-story.npz")
features, label, subtype, fox = (stored[name] for name in ("features", "label", "subtype", "new"))
generator = np.random.default_rng(0)
seen, foxes = (generator.permutation(np.flatnonzero(rows)) for rows in (~fox, fox))
training, held, *days = np.split(seen, [1500, 3500, 4000, 4500, 5000, 5500])
days[3], days[4] = np.r_[days[3], foxes[:70]], np.r_[days[4], foxes[70:]]


def outputs_of(head: LogisticRegression, rows: np.ndarray, **columns: np.ndarray) -> dict:
    logits = dict(
        zip("logit_" + head.classes_, head.decision_function(features[rows]).T, strict=True)
    )
    return logits | {"features": features[rows].astype(float)} | columns


def deploy(rows: np.ndarray) -> tuple[LogisticRegression, Monitor]:
    head = LogisticRegression(C=0.003).fit(features[rows], label[rows])
    return head, Monitor.fit(reference=outputs_of(head, held, label=label[held]))


head, monitor = deploy(training)
so_far, day = np.concatenate(days[:4]), np.repeat([1, 2, 3, 4], [len(d) for d in days[:4]])
log = outputs_of(head, so_far, day=day)  # no labels
checked = monitor.check(log, by="day")

# %%
right = head.predict(features) == label
story = checked[["batch", "alarm"]].rename(columns={"batch": "day"})
story = story.assign(
    groups=checked["new_groups"].map(len),
    confidence=checked["confidence"],
    truth=[right[rows].mean() for rows in days[:4]],
    value=checked["accuracy"],
    low=checked["low"],
    high=checked["high"],
)
caption = "Mean confidence, true accuracy, and its estimate (“Value”) with a 95% interval, in %."
table(story, caption, points=True)

# %% [markdown]
# ## It is found and labelled
#
# The monitor pools each day's rows with the reference's, and counts the day's rows among each one's
# nearest neighbours. It allows for the day's **class mix** (the proportions of its classes), so a
# class that merely becomes commoner is no group. `to_label` then picks rows for a person to label:
# some of each group, and a random share of the rest. Here the true labels play that person.

# %%
# | code-fold: show
group = checked["new_groups"].iloc[-1][0]
members = so_far[group["rows"]]
sheet = monitor.to_label(log, 100, by="day")
sheet["label"] = label[so_far[sheet["row"]]]
settled = monitor.check(log, by="day", labels=sheet).iloc[-1]


# %%
def with_interval(batch: pd.Series) -> str:
    return f"{points(batch['accuracy'])}% ({points(batch['low'])} to {points(batch['high'])})"


least_sure = days[3][head.predict_proba(features[days[3]]).max(axis=1).argsort()[: len(members)]]
kinds = pd.Series(subtype[members]).value_counts()
say(
    f"Day 4's group has {group['size']} rows, where the reference explains about "
    f"{group['expected']:.0f}. The head calls {group['called_share']:.0%} of them "
    f"{escape(group['called'].replace('_', ' '))}. In truth they are: "
    f"{listed(f'{escape(name)} ({count})' for name, count in kinds.items())}. A group is the core of a subtype, and seldom all of it. The day's "
    f"{len(members)} least confident rows have only {fox[least_sure].sum()} of its 70 foxes.",
    f"With 100 labels, the day's accuracy is put at {with_interval(settled)}. The truth is "
    f"{points(right[days[3]].mean())}%. That interval needs no assumption about the shift.",
)

# %% [markdown]
# ## The head is refitted, and the fix is checked
#
# We label the rest of the group too, add all the labelled rows to the training set, and refit the
# head. A new model needs a new monitor. Day 5 has other foxes, which neither head has met.

# %%
# | code-fold: show
labelled = np.union1d(members, so_far[sheet["row"]])
heads, last, results = (
    {"Before": (head, monitor), "After": deploy(np.r_[training, labelled])},
    days[4],
    [],
)
for name, (own_head, own_monitor) in heads.items():
    later = outputs_of(own_head, last)
    asked = own_monitor.to_label(later, 100)
    found = own_monitor.check(later, labels=asked.assign(label=label[last[asked["row"]]])).iloc[0]
    hits = own_head.predict(features[last]) == label[last]
    truth = {"foxes": hits[fox[last]].mean(), "others": hits[~fox[last]].mean(), "all": hits.mean()}
    estimate = {"value": found["accuracy"], "low": found["low"], "high": found["high"]}
    results.append({"head": name, "alarm": found["alarm"], **truth, **estimate})

# %%
fix = pd.DataFrame(results)
caption = "Day 5's true accuracy, and its estimate from 100 labels (“Value”), in percent."
table(fix, caption, points=True)

# %% [markdown]
# The refitted head gets over half of the foxes right, and loses little on the rest. A hundred labels
# cannot prove so small a gain in the whole day's accuracy, so judge a fix by the new subtype's own
# labels. Day 5 alarms with either head, because the reference still has no foxes. To end the alarms,
# give the reference foxes too, in about their new share.
#
# ## How often is one new subtype found?
#
# We chose the method on CIFAR-100's first three splits. These rates are from three others, with
# ResNet-18's logits and DINOv2's features, and from CLINC150's texts, with MiniLM. A batch has
# 1,000 rows and a reference 3,000. Every unseen subtype takes a turn as the new one. The monitor
# has **confidence** alone, or also seeks groups in the **logits** or in the **features**.

# %%
rates = read_result("new-groups", "rates")
alarms = rates[rates["measure"] == "alarms"].drop(columns="measure")
is_new = alarms["case"].str.contains("new rows")
noticed = alarms[is_new]
table(
    noticed, "Batches with one new subtype that alarm, in percent.", columns="method", points=True
)

# %%
quiet = alarms[~is_new]
caption = (
    "Logs without a new subtype that alarm, in percent. The copies are tied by a `group` column. "
    "The logs of one split share their rows, so the rates are less precise than they seem."
)
table(quiet, caption, columns="method", points=True)

# %% [markdown]
# Features notice far more than confidence does, and the logits lie between. CIFAR-100 is the harder
# benchmark: there, one batch in five with 50 new rows raises no alarm, and most with 25 raise none.
# In a longer log each batch needs stronger evidence still, because the batches share one allowance
# of false alarms. Those stay near or under the 5% that we allow. The worst case is 6 of 96 batches
# that hold a single class.
#
# ## Many new subtypes: estimating accuracy
#
# On unseen subtypes a batch's mean confidence does fall, though by less than its accuracy. With the
# ratio of the two falls, we can estimate accuracy without labels. The [cross-validation
# models](remedies.ipynb), or **folds**, give that ratio. Each was trained without some of the seen
# subtypes, its **held-out subtypes**, which then imitate unseen ones. By default only ResNet-9 has
# folds, and the other networks borrow its ratio. Without folds, the monitor infers the ratio from
# the confidence of the reference's right and wrong answers.

# %%
folds = {}  # for each run, the outputs of its own cross-validation models, or the cheap model's
for each in study.on_each_benchmark():
    named = [repeat.varied(models=[model]) for repeat in each.repeats for model in each.models]
    for member in [*each.control("forecast_bases"), *named, *each.control("pretrained")]:
        if found := member.folds() or member.varied(models=[member.cheap_model]).folds():
            folds |= {run: [outputs([fold]) for fold in found] for run in member.finished()}
    if not folds:
        break

runs = list(folds) or study.runs()
tested = {run: outputs([run]) for run in runs}  # on validation, seen and unseen images
try:
    unaided = {run: Monitor.fit(reference=tested[run].val) for run in runs}
    monitors = unaided | {run: Monitor.fit(folds[run], tested[run].val) for run in folds}
except SubtypeShiftError as error:
    require(False, f"**No monitor can be fitted.** {error}")
smallest = min(len(split) for model in tested.values() for split in model)
require(smallest >= 50, "**A batch needs 50 images,** and a test split has fewer.")
say(
    banner(runs).data,
    f"The rest of the page uses {len(runs)} {'runs' if len(runs) > 1 else 'run'}"
    + ("." if folds else ", without folds."),
)

# %% [markdown]
# The **slope** is the fall in accuracy divided by the fall in confidence, from seen to held-out
# subtypes. We measure confidence after dividing each model's logits by a **temperature**, fitted on its
# validation set of seen subtypes, which is also the reference. A batch's
# estimated accuracy is the reference's accuracy, minus the slope times the batch's
# fall in confidence. With a slope of 1, that is the **difference of confidences** (DoC) of Guillory
# et al. (2021).


# %%
# | code-fold: show
def slope_of(run: Run, calibrated: bool = True) -> float:
    if run not in folds:
        return monitors[run].response.slope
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
# batch with a different class mix has a different confidence,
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
# slope, the labels of 100 random rows, and four other estimators:
#
# - **Mean confidence** uses the batch's mean confidence as the estimate of its accuracy.
# - **CBPE**, confidence-based performance estimation, first calibrates confidence on the reference by
#   isotonic regression. It is NannyML's method, which we apply to the top class.
# - **ATC**, average thresholded confidence (Garg et al. 2022), takes the fraction of predictions
#   whose confidence is above a threshold. The threshold is set so that, on the reference, this
#   fraction equals the accuracy.
# - **COT**, confidence optimal transport (Lu et al. 2023), finds the highest mean probability of
#   any labelling of the batch that has the reference's class mix.

# %%
slopes = {run: slope_of(run) for run in runs}
trials = collect(runs, lambda run: run_trials(monitors[run], tested[run], slope=slopes[run]))
without = collect(runs, lambda run: run_trials(unaided[run], tested[run]))
trials = pd.concat([trials, without.assign(method="Monitor, no folds")], ignore_index=True)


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
errors = averaged(trials, "error", "benchmark", "method").sort_values("benchmark", kind="stable")
table(errors, caption, columns="share", points=True)

# %%
# | label: monitor-estimates
# | fig-alt: "For each benchmark, true accuracy and five methods' estimates as the unseen share
# |   rises. The table before it has the errors."
truth = trials[trials["method"] == "Monitor"].assign(method="True accuracy")
drawn = trials[trials["method"].isin(["CBPE", "ATC", "COT", "Monitor, no folds", "Monitor"])]
shown = pd.concat([drawn, truth.assign(estimate=truth["truth"])], ignore_index=True)
grid = sns.relplot(
    shown,
    kind="line",
    x="share",
    y="estimate",
    hue="method",
    style="method",
    markers=True,
    palette=[*THEME["palette"][:5], "black"],
    errorbar=None,
    col="benchmark",
    height=3.6,
)
grid.set_axis_labels("Unseen share of the batch (%)", "Accuracy (%)")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# Each line is a mean over the runs. Errors of opposite sign cancel in the figure, but not in the
# table. In the shipped runs, the methods without a slope do not know that confidence falls too
# little, and overestimate accuracy. The simpler DoC with slope is slightly better than the monitor,
# because new subtypes also move the model's predictions between classes, and the monitor mistakes
# some of that for a change of class mix. Random labels err by chance alone, at any unseen share.
# The two monitors' lines all but coincide. That flatters the one without folds, whose constants were
# chosen on shipped runs.

# %% [markdown]
# Each method also gives a temperature: the one that makes the batch's mean confidence equal the
# estimated accuracy. With that temperature, the next table gives the batch's **expected calibration
# error (ECE)**: the mean distance between confidence and accuracy, over bins of confidence.

# %%
caption = "The batch's ECE under each method's temperature, over all runs, in percentage points."
batch_ece = averaged(trials, "ece", "method")
table(batch_ece, caption, columns="share", points=True)

# %% [markdown]
# In the shipped runs, only the temperatures from a slope or from labels keep ECE low
# as the unseen share rises. **They calibrate the batch, and not each input.** In a half-unseen
# batch, one temperature leaves the seen images underconfident and the unseen ones overconfident,
# and the two errors cancel. The monitor cannot say which images are which.
#
# ## Batch size, intervals and alarms
#
# The monitor gives a 95% interval for the batch's accuracy. Here we leave groups out, and count the alarms from
# confidence, which has fallen by more than chance and the class mix explain. With no unseen images, any alarm is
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
# first table, since the batch now holds only a handful of subtypes. There 100 random labels do
# better than any estimate without labels.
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


swept = [run for run in runs if run in folds and run.has_sweep(study.sweep)]
corrupted = collect(swept, under_corruption).reindex(columns=["method", "bias", "error"])
corruption_errors = corrupted.groupby("method", sort=False, as_index=False).mean()
caption = (
    "The mean of estimate minus truth (bias), and the mean absolute error, in percentage points, "
    f"over 15 corruptions at 5 severities. Runs tested: {len(swept)} of {len(runs)}."
)
table(corruption_errors, caption, points=True, if_empty="No run has folds and a corruption sweep.")

# %% [markdown]
# A negative bias is an estimate that is too low. In the shipped runs, the slope **overcorrects** by
# several points, the cap takes back part of that, and ATC is the best estimator. The monitor cannot
# tell corruption from new subtypes, so after an alarm, look at some inputs.
#
# ## Answer

# %%
error, ours = trials.groupby("method")["error"].mean(), trials[trials["method"] == "Monitor"]
by_features = rates[rates["method"] == "Features"].set_index(["case", "measure", "benchmark"])
of_50 = by_features["value"].sort_index().loc["50 new rows"]
targets = pd.DataFrame(
    [
        ("50 new images in 1,000 are found", of_50["found", "CIFAR-100"], "at least", 0.85),
        ("The first group's rows that are new", of_50["purity", "CIFAR-100"], "at least", 0.8),
        (
            "False alarms in the worst case above",
            quiet["value"][quiet["method"] == "Features"].max(),
            "at most",
            0.05,
        ),
        ("Mean error without folds", error["Monitor, no folds"], "at most", 0.035),
        ("Mean error", error["Monitor"], "at most", 0.025),
        ("Mean error (target: half of ATC's)", error["Monitor"], "at most", error["ATC"] / 2),
        (
            "ECE at the worst unseen share",
            ours.groupby("share")["ece"].mean().max(),
            "at most",
            0.05,
        ),
        ("95% intervals that contain the true accuracy", ours["covered"].mean(), "at least", 0.85),
    ],
    columns=["measure", "result", "must_be", "target_value"],
).dropna()
above = targets["result"] > targets["target_value"]
targets["met"] = np.where(targets["must_be"] == "at least", above, ~above)
say(
    f"**Usually, given good features.** One new subtype that is 5% of a batch is found as a group "
    f"{points(of_50['found', 'CIFAR-100'])}% of the time on CIFAR-100, and "
    f"{points(of_50['found', 'CLINC150'])}% on CLINC150. Over four unseen shares, the monitor's estimate "
    f"of accuracy is off by {points(error['Monitor'])} points on average, or "
    f"{points(error['Monitor, no folds'])} without folds. Mean confidence is off by "
    f"{points(error['Mean confidence'])}, CBPE by {points(error['CBPE'])}, ATC by "
    f"{points(error['ATC'])}, and 100 random labels by {points(error['100 random labels'])}. The "
    f"monitor meets {targets['met'].sum()} of the {len(targets)} targets that we set beforehand.",
    "**No alarm is not a clean bill:** a rare subtype, or one that the features do not set apart, "
    "passes unnoticed. [The manual](../docs/monitor.md) shows how to monitor your own model.",
)

# %%
caption = (
    "The monitor against its targets. Errors and ECE are in percentage points, and the rest in "
    "percent."
)
table(targets, caption, points=True)
