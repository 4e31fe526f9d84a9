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
# # Can a new subtype be found without labels?
#
# One input of an [unseen subtype](../docs/glossary.md#seen-and-unseen) seldom gives itself away, but a
# batch of inputs says more. In this extension of the paper, a **monitor** searches each batch for a
# group of new inputs, and estimates the batch's accuracy.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here.
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # more networks, which borrow cheap_model's slope (needs training)
cheap_model = "resnet9"  # the network that has folds (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)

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
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
fold_runs = {}  # for each run, its own folds, or the cheap model's
for each in study.on_each_benchmark():
    named = [repeat.varied(models=[model]) for repeat in each.repeats for model in each.models]
    for member in [*each.control("forecast_bases"), *named, *each.control("pretrained")]:
        if found := member.folds() or member.varied(models=[member.cheap_model]).folds():
            fold_runs |= dict.fromkeys(member.finished(), found)
    if not fold_runs:
        break
runs = list(fold_runs) or study.runs()
banner(runs, needs="seen_val")

# %% [markdown]
# ## A new subtype arrives
#
# The monitor compares a batch with a **reference**: the model's outputs on labelled inputs of seen
# subtypes. This story, which no parameter changes, uses a linear head on DINOv2, a frozen
# [backbone](../docs/glossary.md#backbone). We deal the test images of CIFAR-100's seen subtypes into a
# training set, a reference, and five days of use. Day 4 brings 70 foxes, an unseen subtype, and day 5
# brings 30 more. We chose the fox because the head is wrong on it, and fairly sure. We chose 70
# because the monitor just misses 50 here.

# %%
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


# %%
# | code-fold: show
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
    metric="estimate",
)
caption = "Mean confidence, true accuracy, and its estimate with a 95% interval, in percent."
table(story, caption, columns="metric", points=True)

# %% [markdown]
# A **group** is a neighbourhood with more of the day's rows than the reference explains. The monitor
# allows for the day's mix of classes, so a class that merely becomes commoner is no group. `to_label`
# then picks rows for a person to label: some of each group, and a random share of the rest.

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
    f"Day 4's group has {group['size']} rows: "
    f"{listed(f'{escape(name)} ({count})' for name, count in kinds.items())}. It is the core of "
    f"the subtype, and not all of it. The day's {len(members)} least confident rows have only "
    f"{fox[least_sure].sum()} foxes. With 100 labels, the day's accuracy is put at "
    f"{with_interval(settled)}, an interval that needs no assumption about the shift."
)

# %%
labelled, last = np.union1d(members, so_far[sheet["row"]]), days[4]
refitted, new_monitor = deploy(np.r_[training, labelled])
before, after = (each.predict(features[last]) == label[last] for each in (head, refitted))
still_alarms = new_monitor.check(outputs_of(refitted, last))["alarm"].iloc[0]
say(
    "We label the rest of the group too, and refit the head with all those rows. On day 5's foxes, "
    f"which it has not met, its accuracy goes from {points(before[fox[last]].mean())}% to "
    f"{points(after[fox[last]].mean())}%, and on the other images from "
    f"{points(before[~fox[last]].mean())}% to {points(after[~fox[last]].mean())}%. A new model needs "
    f"a new monitor, which {'still alarms' if still_alarms else 'may still alarm'} until its "
    "reference has foxes too."
)

# %% [markdown]
# ## How often is one new subtype found?
#
# We chose the method on CIFAR-100's first three [splits](../docs/glossary.md#split). These rates are
# from three others, with ResNet-18's logits and DINOv2's features, and from CLINC150's texts, with
# MiniLM. A batch has 1,000 rows and a reference 3,000. Every unseen subtype takes a turn as the new
# one. The monitor has **confidence** alone, or also seeks groups in the **logits** or the **features**.

# %%
rates = read_result("new-groups", "rates")
alarms = rates[rates["measure"] == "alarms"].drop(columns="measure")
is_new = alarms["case"].str.contains("new rows")
noticed, quiet = alarms[is_new], alarms[~is_new]
caption = "Batches with one new subtype that alarm, in percent, whether or not its group is found."
table(noticed, caption, columns="method", points=True)

# %%
worst = quiet[quiet["method"] == "Features"].nlargest(1, "value").iloc[0]
say(
    f"We allow 5% of false alarms. Over {quiet['case'].nunique()} kinds of log without a new subtype, "
    f"such as a changed mix of classes, the highest rate with features is {points(worst['value'])}% "
    f"({worst['case'].lower()}, on {worst['benchmark']}). The batches of a longer log share that "
    "allowance, so each needs stronger evidence."
)

# %%
caption = "Logs without a new subtype that alarm, in percent. A `group` column ties the copies."
table(quiet, caption, columns="method", points=True, collapsed=True)

# %% [markdown]
# ## Many new subtypes: estimating accuracy
#
# On unseen subtypes, a batch's mean [confidence](../docs/glossary.md#confidence) does fall, though by
# less than its accuracy. The **slope** is the fall in accuracy divided by the fall in confidence, and
# [another chapter](why.ipynb) derives why it is so far above 1. We measure it on the
# [folds](../docs/glossary.md#fold)' [held-out subtypes](../docs/glossary.md#held-out-subtype), after
# [temperature scaling](../docs/glossary.md#temperature-scaling). A network without folds borrows
# `cheap_model`'s. The estimate is the reference's accuracy, minus the slope times the batch's fall in
# confidence. With a slope of 1, that is the difference of confidences (**DoC**) of Guillory et al.
# (2021), so we call it **DoC with slope**.

# %%
# The shipped runs that took no part in the monitor's design, or are not of images.
elsewhere = [run for run in shipped_runs("with_folds") if run.imported or run.record.split.seed > 2]
for run in elsewhere:
    names = {"benchmark": run.record.split.benchmark, "split_seed": run.record.split.seed}
    fold_runs.setdefault(run, Study(**names, models=[run.spec.model], runs_dir=run.store).folds())
folds = {run: [outputs([fold]) for fold in found] for run, found in fold_runs.items()}
tested = {run: outputs([run]) for run in [*runs, *elsewhere]}  # validation, seen and unseen rows
try:
    unaided = {run: Monitor.fit(reference=tested[run].val) for run in runs}
    monitors = unaided | {run: Monitor.fit(folds[run], tested[run].val) for run in folds}
except SubtypeShiftError as error:
    require(False, f"**No monitor can be fitted.** {error}")
smallest = min(len(split) for model in tested.values() for split in model)
require(smallest >= 50, "**A batch needs 50 images,** and a test split has fewer.")


# %%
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


# %%
# | code-fold: show
run = runs[0]
val, _, unseen = tested[run]
scale = Temperature.fit(val.with_own_mix())  # every image counts equally, as in deployment
reference, batch, slope = scale(val), scale(unseen), slope_of(run)
accuracy = reference.correct.mean()
fall = reference.confidence.mean() - batch.confidence.mean()
by_hand = accuracy - slope * fall

# %%
say(
    f"On the unseen subtypes of {escape(run.source)}, the confidence of {escape(run.title)} falls by "
    f"{points(fall)} points. So we estimate an accuracy of {points(accuracy)} − "
    f"{number(slope, 2)} × {points(fall)} = {points(by_hand)}%. The truth is "
    f"{points(batch.correct.mean())}%."
)

# %% [markdown]
# The monitor adds an interval, an alarm and [some safeguards](../docs/monitor.md#the-method). It
# compares the batch with seen subtypes in the batch's own mix of classes. It uses a slope of 1 for
# the part of a fall that chance explains, and beyond the largest fall of any fold. Without folds, it
# infers the slope from the confidence of the reference's right and wrong answers.
#
# We test it on batches of up to 2,000 images, at four shares of unseen images. The other rivals are:
#
# - **CBPE**, NannyML's method: the mean confidence after isotonic regression, here of the top class.
# - **ATC** (Garg et al. 2022): the share of confidences above a threshold, set on the reference.
# - **COT** (Lu et al. 2023): the highest mean probability of any labelling with the reference's mix
#   of classes.


# %%
def trials_of(members: list[Run], **options: float) -> pd.DataFrame:
    return collect(
        members, lambda run: run_trials(monitors[run], tested[run], slope=slope_of(run), **options)
    )


def averaged(rows: pd.DataFrame, measure: str, *keys: str) -> pd.DataFrame:
    """Average a measure over batches and runs, at each unseen share and over all of them."""
    at_each = rows.assign(share=rows["share"].map("{:.0%} unseen".format))
    both = pd.concat([rows.assign(share="Mean"), at_each])
    return both.groupby([*keys, "share"], sort=False)[measure].mean().reset_index(name="value")


without = collect(runs, lambda run: run_trials(unaided[run], tested[run]))
trials = pd.concat([trials_of(runs), without.assign(method="Monitor, no folds")], ignore_index=True)
errors = averaged(trials, "error", "method")
caption = "The mean absolute error of the estimated accuracy, in percentage points."
table(errors, caption, columns="share", points=True)

# %%
# | label: monitor-estimates
# | fig-alt: "For each benchmark, true accuracy and four methods' estimates as the unseen share
# |   rises. The table before it has the errors."
truth = trials[trials["method"] == "Monitor"].assign(method="True accuracy")
drawn = trials[trials["method"].isin(["CBPE", "ATC", "DoC with slope", "Monitor"])]
shown = pd.concat([drawn, truth.assign(estimate=truth["truth"])], ignore_index=True)
grid = sns.relplot(
    shown,
    kind="line",
    x="share",
    y="estimate",
    hue="method",
    style="method",
    markers=True,
    palette=[*THEME["palette"][:4], "black"],
    errorbar=None,
    col="benchmark",
    height=2.6,
)
grid.set_axis_labels("Unseen share of the batch (%)", "Accuracy (%)")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# Each line is a mean over the runs. In the [shipped runs](../docs/glossary.md#shipped-run), the methods
# without a slope overestimate accuracy. The simpler DoC with slope is slightly better than the
# monitor, which mistakes some of the new subtypes' errors for a changed mix of classes. The monitor's
# constants were chosen on splits 0 to 2, which flatters it here, and most of all without folds. The
# next section has later splits.

# %%
batch_ece = averaged(trials, "ece", "method")
caption = (
    "A batch's ECE in points, at the temperature that makes mean confidence equal the estimate."
)
table(batch_ece, caption, columns="share", points=True, collapsed=True)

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
    "covered": "Interval holds",
    "alarm": "Alarms from confidence",
    "withheld": "No estimate",
}
summary = pd.concat(
    averaged(by_size, key, "rows").assign(measure=name) for key, name in measures.items()
)
batch_sizes = summary[["measure", "rows", "share", "value"]].rename(columns={"rows": "batch size"})
caption = "The monitor by batch size. Errors and widths are in points, and the rest in percent."
table(batch_sizes, caption, columns="share", points=True, collapsed=True)

# %% [markdown]
# ## Where it fails
#
# We repeat the test under other conditions. The later splits use ResNet-9's fast recipe. For
# [corruptions](../docs/glossary.md#corruption) we store only uncalibrated confidence, so the monitor's
# place is taken by DoC with slope, capped at the folds' largest fall.


# %%
def under_corruption(run: Run) -> pd.DataFrame:
    sweep, reference = run.sweep(study.sweep), tested[run].val
    accuracy, slope = reference.correct.mean(), slope_of(run, calibrated=False)
    cap = max(fold.seen.confidence.mean() - fold.unseen.confidence.mean() for fold in folds[run])
    batches = sweep.confidence[1:].astype(float)  # a row for each batch; the first was clean
    fall = reference.confidence.mean() - batches.mean(axis=1)
    estimates = {
        "ATC": (batches > np.quantile(reference.confidence, 1 - accuracy)).mean(axis=1),
        "DoC with slope": accuracy - slope * fall.clip(0),
        "Monitor": accuracy - fall - (slope - 1) * fall.clip(0, cap),
    }
    bias = pd.DataFrame(estimates).clip(0).sub(sweep.correct[1:].mean(axis=1), axis=0)
    return bias.abs().melt(var_name="method", value_name="error")


LATER, LABELS = "Later splits of CIFAR-100", "100 random labels"
swept = [run for run in runs if run in folds and run.has_sweep(study.sweep)]
conditions = {
    LATER: trials_of([run for run in elsewhere if not run.imported]),
    "Text (CLINC150)": trials_of([run for run in elsewhere if "CLINC150" in run.source]),
    "Batches of 200": trials_of(runs, size=200),
    "A quarter of the classes": trials_of(runs, class_share=0.25),
    "Corrupted images": collect(swept, under_corruption),
    "Network traffic": trials_of([run for run in elsewhere if "NSL-KDD" in run.source]),
}
results = pd.concat({k: v for k, v in conditions.items() if len(v)}, names=["condition"])
by_condition = results.groupby("condition", sort=False)[["covered", "width"]].mean()
under = results.groupby(["condition", "method"])["error"].mean().unstack()
under = under.loc[by_condition.index, ["Monitor", "DoC with slope", "ATC", LABELS]]
other_conditions = under.join(by_condition).rename(columns={"covered": "holds"}).reset_index()
caption = (
    "Mean absolute errors, in percentage points. The last columns are of the monitor's 95% "
    "intervals: the percentage that hold the truth, and their width."
)
table(other_conditions, caption, points=True)

# %% [markdown]
# In the shipped runs, these are the causes:
#
# - **A small batch** has a noisy mean confidence, and the slope multiplies the noise.
# - **A few classes** have only a handful of new subtypes, which can be far harder than average.
# - **On corrupted images,** confidence follows accuracy more closely, so the slope overcorrects. The
#   monitor cannot tell corruption from new subtypes: after an alarm, look at some inputs.
# - **In network traffic** (NSL-KDD), accuracy falls [even on seen
#   subtypes](text_and_tables.ipynb#the-three-gaps), and confidence hardly moves. Where the interval
#   holds, it is by being very wide.
#
# No alarm is not a clean bill of health: a rare subtype, or one that the features do not set apart,
# passes unnoticed. The monitor's temperature calibrates a batch, and not each input. The batches of a
# run share their rows, so all these rates are less precise than they seem.

# %%
error, ours = trials.groupby("method")["error"].mean(), trials[trials["method"] == "Monitor"]
by_features = rates[rates["method"] == "Features"].set_index(["case", "measure", "benchmark"])
of_50 = by_features["value"].sort_index().loc["50 new rows"]
worst_ece = ours.groupby("share")["ece"].mean().max()
targets = pd.DataFrame(
    [
        ("finding 50 new images in 1,000", of_50["found", "CIFAR-100"], "at least", 0.85),
        ("the first group's share of new rows", of_50["purity", "CIFAR-100"], "at least", 0.8),
        ("false alarms in the worst case", worst["value"], "at most", 0.05),
        ("the error without folds", error["Monitor, no folds"], "at most", 0.035),
        ("the error", error["Monitor"], "at most", 0.025),
        ("the error, against half of ATC's", error["Monitor"], "at most", error["ATC"] / 2),
        ("ECE at the worst unseen share", worst_ece, "at most", 0.05),
        ("intervals that hold", ours["covered"].mean(), "at least", 0.85),
    ],
    columns=["measure", "result", "must_be", "target_value"],
).dropna()
above = targets["result"] > targets["target_value"]
targets["met"] = np.where(targets["must_be"] == "at least", above, ~above)
missed = listed(
    f"{row.measure} ({points(row.result)}%, for {row.must_be} {points(row.target_value)}%)"
    for row in targets[~targets["met"]].itertuples()
)
say(f"Of the {len(targets)} targets that we set beforehand, the monitor misses {missed}.")

# %%
caption = "The targets. Errors and ECE are in percentage points, and the rest in percent."
table(targets, caption, points=True, collapsed=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
found = of_50["found"]
how_often = "Usually" if found.min() > 0.5 else "Sometimes" if found.max() > 0.5 else "Seldom"
later = conditions[LATER].groupby("method")["error"].mean()
rival = later.drop("Monitor").idxmin()
rival_name = "a plain rule with the same slope" if rival == "DoC with slope" else rival
published = later[["CBPE", "DoC", "ATC", "COT"]].idxmin()
failures = listed(
    f"{name[0].lower()}{name[1:]} ({points(row['Monitor'])})"
    for name, row in under.iterrows()
    if row["Monitor"] > row[["ATC", LABELS]].min()
)
say(
    f"**{how_often}, given good features:** a subtype that is 5% of a batch is found as a group "
    f"{points(found['CIFAR-100'])}% of the time on CIFAR-100, and {points(found['CLINC150'])}% on "
    "CLINC150. On splits that played no part in its design, the monitor's estimate of accuracy errs "
    f"by {points(later['Monitor'])} points, against {points(later[rival])} for its strongest rival, "
    f"{rival_name}, and {points(later[published])} for {published}, the best published one that we tried. "
    f"It errs by more than ATC or 100 random labels with {failures}."
)
