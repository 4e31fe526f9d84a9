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
# # Controls: does the calibration gap depend on how we train?
#
# Could [the gaps](rq1_calibration.ipynb) between seen and unseen subtypes come from how we happened
# to train? This page changes one thing at a time: the training labels, pretraining, the length of
# training, the random seed, and the choice of subtypes. The paper tries two-stage training,
# pretraining and a second seed.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
cheap_model = "resnet9"  # the model that is repeated with other seeds
backbone = "resnet18.a1_in1k"  # the pretrained network
bins = 15  # of ECE and of reliability diagrams
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.detection import estimate_detection
from subtype_shift.analysis.gaps import change_in_gaps, estimate_metrics
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import estimate, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
own = [run for run in study.runs_to_show() if run.record.split.benchmark == study.benchmark]
banner(own, needs="images")  # an imported run has no controls, so its page ends here
MODEL = ["benchmark", "model"]
GAPS = {"accuracy": "accuracy gap", "confidence": "confidence gap", "ece": "calibration gap"}
studies = study.on_each_benchmark()
repeated = [*own, *(run for each in studies for run in each.control_runs("repeats"))]
# For each control, a dict from its run to the usual run that answered the same images.
usual = {
    name: {after: before for each in studies for before, after in each.pairs(name)}
    for name in ("two_stage", "pretrained")
}
by_split = {(run.title, run.record.split, run.spec.seed): run for run in own}
usual["longer"] = {
    run: by_split[key]
    for run in study.control_runs("longer")
    if (key := (run.title, run.record.split, run.spec.seed)) in by_split
}


def gaps_of(run: Run) -> pd.DataFrame:
    """A run's seen accuracy and its three gaps."""
    found = estimate_metrics(run.seen, run.unseen, bins=study.bins, resamples=0)
    seen_accuracy = found.query("split == 'seen' and metric == 'accuracy'")
    gaps = found.query("split == 'gap'").replace({"metric": GAPS})
    return pd.concat([seen_accuracy.assign(metric="seen accuracy"), gaps]).drop(columns="split")


def paired_changes(usual_of: dict[Run, Run]) -> pd.DataFrame:
    def change(after: Run) -> pd.DataFrame:
        pairs = [(run.seen, run.unseen) for run in (usual_of[after], after)]
        return change_in_gaps(*pairs, study.bins, study.resamples).replace({"metric": GAPS})

    return collect(usual_of, change)


changes = {name: paired_changes(usual_of) for name, usual_of in usual.items()}
repeat_gaps = collect(dict.fromkeys(repeated), gaps_of)
control_gaps = {name: collect(usual_of, gaps_of) for name, usual_of in usual.items()}
banner([*repeated, *(run for usual_of in usual.values() for run in usual_of)])

# %%
WORDS = {
    "two_stage": "With two-stage training",
    "pretrained": "With pretraining",
    "longer": "With four times the epochs",
}
lines = [
    f"- {WORDS[name]}, {title}: {estimate(change.loc['calibration gap'])}."
    for name in WORDS
    for title, change in by_model(changes[name], "metric")
]
every_gap = pd.concat([repeat_gaps, *control_gaps.values()]).query("metric == 'calibration gap'")
smallest = every_gap["value"].min()
verdict = "Its size can change, but none of these controls removes it" if smallest > 0 else "It may"
answer = [
    f"**{verdict}.** The smallest calibration gap of the {len(every_gap)} runs here is "
    f"{points(smallest)} points.",
    "Each control changes it by this many points, with a 95% interval:" if lines else "",
    "\n".join(lines),
]
say(*answer) if len(every_gap) > len(study.models) else say("No control has been run yet.")

# %% [markdown]
# ## Comparing two models on the same images
#
# We report the *change* in each gap from one model to another. Its [95% interval](intervals.ipynb)
# is **paired**: both models are scored on the same images, so what is hard for both cancels. In
# this made-up case both are perfect on the seen images. Of four unseen ones, the first gets two
# wrong and the second only one.

# %%
# | code-fold: show
labels = np.array([0, 0, 1, 1])


def answering(guesses: list[int]) -> Predictions:
    logits = 3 * np.eye(2)[guesses]  # 3 for the guessed class, 0 for the other
    return Predictions(logits, labels, subtypes=labels, classes=["fish", "tree"])


# Each model is a pair: its answers on the seen images, and on the unseen ones.
first = answering([0, 0, 1, 1]), answering([0, 1, 1, 0])
second = answering([0, 0, 1, 1]), answering([0, 0, 1, 0])
change = change_in_gaps(first, second, resamples=0).set_index("metric")["value"]["accuracy"]

assert np.isclose(change, (1 - 3 / 4) - (1 - 2 / 4))
say(f"The accuracy gap changes by {points(change)} percentage points.")

# %% [markdown]
# ## Table 6: direct against two-stage training
#
# Our usual, **direct** training uses supertype labels alone, so a network need not tell subtypes
# apart. Perhaps that is why it cannot notice a new subtype. In **two-stage** training, the same
# network with the same recipe first learns the seen *subtypes*. It is then frozen, BatchNorm
# statistics included, and a linear layer learns the supertypes from its features. The paper reports
# that this changes almost nothing, and the same is true in the
# shipped runs, which use the first split. By coincidence, AlexNet's two calibration gaps on that
# split even equal the paper's.

# %%
say(study.to_train("two_stage"))


# %%
def in_paper(runs: list[Run], prefix: str = "") -> pd.DataFrame:
    """The gaps of the paper's Table 6, for those of the runs' models that it has."""
    names = {prefix + gap.replace(" ", "_"): gap for gap in GAPS.values()}
    printed = claims(*names).query("where == 'Table 6'")
    printed["metric"] = printed["quantity"].map(names)
    models = {(run.source, run.title) for run in runs if run.comparable}
    return printed.loc[printed.set_index(MODEL).index.isin(models), [*MODEL, "metric", "value"]]


direct = list(usual["two_stage"].values())
versions = {
    "direct": collect(direct, gaps_of),
    "two-stage": control_gaps["two_stage"],
    "change": changes["two_stage"],
    "the paper's direct": in_paper(direct),
    "the paper's two-stage": in_paper(direct, "two_stage_"),
}
table_6 = pd.concat(versions, names=["version"]).reset_index("version")
caption = (
    "Table 6. Direct against two-stage training, in percentage points, with paired 95% intervals."
)
table(table_6, caption, columns="version", points=True, if_empty="No model has both runs.")

# %% [markdown]
# ## Table 7: a pretrained backbone
#
# We freeze a ResNet that was pretrained on the 1,000 classes of ImageNet-1K, and train a linear
# layer on top of this **backbone**. Small images are enlarged to 96 px for it. The paper's version
# of this control is a ResNet-50 on IN-25, its benchmark of 25 supertypes from ImageNet, so **on
# CIFAR-100 ours is an extension** of the paper. ImageNet also holds many of CIFAR-100's "unseen"
# subtypes, and [we test whether that matters](second_look.ipynb). Tiny-ImageNet's images themselves
# come from ImageNet, so we do not run this control there.
#
# Table 7 has two more measures. A **matched ratio** is the confidence lost for each point of
# accuracy lost. There is one for unseen subtypes (*subtype shift*), and one for seen images that
# are [corrupted until they lose as much accuracy](rq2_corruption.ipynb). Equal ratios would mean
# that confidence reacts to both alike. (They use a sample of the seen images, so the first is not
# exactly confidence gap ÷ accuracy gap.) **Mahalanobis AUROC** says how well an image's distance
# from the training features [detects unseen subtypes](rq3b_detection.ipynb): 0.5 is guessing and 1
# is perfect.
#
# Pretraining lowers the calibration gap without closing it, in the paper and in the shipped runs.
# The paper also reports that it widens the confidence gap, brings the two ratios close together,
# and makes unseen subtypes detectable. On our first split the confidence gap does not widen, the
# ratios move apart, and detection stays weak.

# %%
say(study.to_train("pretrained", sweep=True))


# %%
def pretraining_measures(run: Run) -> pd.DataFrame:
    detected = estimate_detection(run.seen, run.unseen, resamples=0).set_index(["score", "metric"])
    more = {"Mahalanobis AUROC": detected["value"]["mahalanobis", "novelty_auroc"]}
    if run.has_sweep(study.sweep):
        matched = match(run.sweep(study.sweep), run.seen, run.unseen, resamples=0)
        value = matched.set_index(["shift", "metric"])["value"]
        accuracy_loss = value["subtype", "accuracy_loss"]
        more["matched ratio, subtype shift"] = value["subtype", "ratio"]
        more["matched ratio, corruption"] = value["all", "confidence_loss"] / accuracy_loss
    return pd.concat([gaps_of(run), pd.DataFrame({"metric": list(more), "value": more.values()})])


ours = collect(
    [run for pair in usual["pretrained"].items() for run in pair[::-1]], pretraining_measures
)
printed = claims().query("benchmark == 'IN-25' and model == 'ResNet-50'").set_index("quantity")
theirs = pd.DataFrame(
    {"benchmark": "IN-25, in the paper", "model": model, "metric": metric}
    | {"value": printed["value"][prefix + metric.lower().replace(" ", "_")]}
    for model, prefix in {"ResNet-50": "", "Pretrained ResNet-50": "pretrained_"}.items()
    for metric in ("confidence gap", "calibration gap", "Mahalanobis AUROC")
)
table_7 = pd.concat([ours, theirs])
digits = {"Mahalanobis AUROC": 3, "matched ratio, subtype shift": 2, "matched ratio, corruption": 2}
caption = (
    "Table 7. From scratch against pretrained. Accuracy and gaps are in percentage points. "
    "A dash marks a value that we do not have."
)
table(table_7, caption, columns=["model", "benchmark"], points=True, digits=digits)

# %%
pretraining_changes = changes["pretrained"]
caption = "The change from scratch to pretrained, in percentage points, with paired 95% intervals."
table(pretraining_changes, caption, columns="metric", points=True, if_empty="")

# %% [markdown]
# ## Training length
#
# Our recipes are short, and a network that trains for longer grows more confident. Could that be
# why our confidence falls further than the paper's? We train for four times the epochs, and pair
# each run with the usual one on the same split.

# %%
say("" if usual["longer"] else study.to_train("longer"))

# %%
# | label: training-length
# | fig-alt: "For each model and split, lines of the confidence gap and the calibration gap from the
# |   usual training to four times the epochs, beside the paper's values. A table follows."
shorter = list(usual["longer"].values())
lengths = {"usual": collect(shorter, gaps_of), "4 × epochs": control_gaps["longer"]}
both_lengths = pd.concat(lengths, names=["training"]).reset_index("training")
shown = both_lengths.query("metric in ['confidence gap', 'calibration gap']")
if len(shown):
    grid = sns.relplot(
        shown,
        kind="line",
        x="training",
        y="value",
        hue="metric",
        style="metric",
        markers=["o", "s"],
        dashes=False,
        units="repeat",  # a line for each split
        estimator=None,
        col="model",
        height=3.2,
    )
    for row in in_paper(shorter).query("metric != 'accuracy gap'").itertuples():
        grid.axes_dict[row.model].axhline(row.value, c="grey", ls=":", lw=1, label="the paper")
    grid.set(xlim=(-0.3, 1.3), ylim=(min(0, shown["value"].min()), None))
    grid.set_axis_labels("", "Gap (percentage points)")
    finish(grid, shown["benchmark"], percent="y")

# %% [markdown]
# Each line is one split. In the shipped runs, longer training shrinks the confidence gap on every
# split, and the paper's value lies between our two lengths. So training length can explain the
# difference, though we do not know how long the paper trained. The longer-trained models are more
# accurate on seen subtypes, and yet their calibration gap grows.

# %%
versions = lengths | {"change": changes["longer"], "the paper": in_paper(shorter)}
training_length = over_repeats(pd.concat(versions, names=["version"]).reset_index("version"))
training_length.loc[training_length["version"] != "change", ["low", "high"]] = np.nan
caption = (
    "The usual training against four times the epochs, in percentage points: means over the splits "
    "that have both, with paired 95% intervals."
)
table(training_length, caption, columns="version", points=True, if_empty="")

# %% [markdown]
# ## Seeds and splits
#
# The paper's Appendix B checks a second training seed, and keeps one choice of subtypes. We vary
# both. The **split seed** draws which subtypes are seen. The **training seed** draws the starting
# weights and the batches.

# %%
say(study.to_train("repeats"))

# %%
# | label: repeats
# | fig-alt: "For each model, a dot for each run's three gaps, and a cross for the paper's. The table
# |   that follows has their ranges."
gaps = repeat_gaps.query("metric != 'seen accuracy'")
shown = gaps[gaps["benchmark"] == own[0].source]
grid = sns.catplot(
    shown,
    x="value",
    y="model",
    row="metric",
    jitter=False,
    alpha=0.5,
    label="one run",
    height=1.6,
    aspect=3.5,
)
reported = in_paper([run for run in own if run.spec.protocol == "direct"])
for row in reported.itertuples():
    grid.axes_dict[row.metric].plot(row.value, row.model, "kx", ms=9, zorder=3, label="the paper")
grid.set(xlim=(min(0, shown["value"].min()), None), ylim=(shown["model"].nunique() - 0.5, -0.5))
grid.set_axis_labels("Percentage points", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# One split cannot say whether a difference from the paper is luck. Over the ten shipped splits,
# five of the paper's six gaps lie within our range, AlexNet's calibration gap at its very edge.
# The sixth is AlexNet's confidence gap, which [training length](#training-length) can explain.
# ResNet-9 varies both seeds, and the split moves its calibration gap more than the training seed.

# %%
keys = [*MODEL, "metric"]
ranges = gaps.groupby(keys)["value"].agg(least="min", most="max", runs="size")
names = {"value": "mean", "sd_splits": "SD over splits", "sd_seeds": "SD over seeds"}
over_splits = over_repeats(gaps)[[*keys, *names]].rename(columns=names).join(ranges, on=keys)
over_splits = over_splits.query("runs > 1").join(
    reported.set_index(keys)["value"].rename("paper"), on=keys
)
caption = "The gaps over repeated runs, in percentage points. SD is the standard deviation."
table(over_splits, caption, points=True, if_empty="No model has been repeated.")

# %%
each_run = repeat_gaps.sort_values(RUN).drop(columns="repeat")
caption = "Each run, in percentage points. Seed is the training seed."
table(each_run, caption, columns="metric", points=True, collapsed=True)
