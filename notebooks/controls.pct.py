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
# # Controls: does the calibration gap depend on how we train?
#
# Could the [gaps](../docs/glossary.md#gap) come from how we happened to train? We change one thing
# at a time: the labels, pretraining and the seed, as the paper does, and also the length of
# training and the [split](../docs/glossary.md#split).

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
cheap_model = "resnet9"  # the model that is repeated with other seeds (needs training)
backbone = "resnet18.a1_in1k"  # the pretrained network (needs training)
bins = 15  # how many confidence bins ECE uses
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
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import listed, points, span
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
banner([*repeated, *(run for usual_of in usual.values() for run in usual_of)])


# %%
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

# %% [markdown]
# ## Comparing two models on the same images
#
# We report the change in each gap from one model to another. Its
# [interval](../docs/glossary.md#interval) is paired: both models are scored on the same images, so
# what is hard for both cancels. In this made-up case both are perfect on the seen images. Of four
# unseen ones, the first gets two wrong and the second one.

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
# Direct training uses [supertype](../docs/glossary.md#supertype) labels alone, so a network need
# not tell [subtypes](../docs/glossary.md#subtype) apart. Perhaps that is why it cannot notice a new
# one. In two-stage training, the same network first learns the seen subtypes. It is then frozen,
# BatchNorm statistics included, and a linear layer learns the supertypes.
#
# That changes almost nothing, in the paper or on the first split of the
# [shipped runs](../docs/glossary.md#shipped-run). That AlexNet's two calibration gaps equal the
# paper's is a coincidence.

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
# We train a linear layer on a frozen [backbone](../docs/glossary.md#backbone) from ImageNet-1K,
# with small images enlarged to 96 px. The paper does this only on IN-25. We skip Tiny-ImageNet,
# whose images come from ImageNet, and
# [test whether CIFAR-100's overlap with it matters](second_look.ipynb#the-pretrained-backbone-has-met-the-unseen-subtypes).
#
# A matched ratio is the confidence lost for each point of accuracy lost, under subtype shift or
# under [corruption that costs as much accuracy](rq2_corruption.ipynb). Both use a sample of the
# seen images, so the first is not exactly the ratio of the gaps.
#
# Pretraining lowers the calibration gap without closing it, in the paper and in the shipped runs.
# In the paper it also widens the confidence gap, brings the two ratios together, and makes unseen
# subtypes [detectable](rq3b_detection.ipynb). On our first split it only loses less accuracy: the
# confidence gap does not widen, the ratios move apart, and detection stays weak.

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
# Our recipes are short, and a network that trains for longer grows more confident. In the shipped
# runs, four times the epochs shrinks the confidence gap, and the paper's value lies between our two
# lengths. So training length can explain why our confidence falls further than the paper's, though
# we do not know how long it trained. The longer-trained models are more accurate on seen subtypes,
# and yet their calibration gap grows.

# %%
say("" if usual["longer"] else study.to_train("longer"))

# %%
shorter = list(usual["longer"].values())
versions = {
    "usual": collect(shorter, gaps_of),
    "4 × epochs": control_gaps["longer"],
    "change": changes["longer"],
    "the paper": in_paper(shorter),
}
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
# The paper's Appendix B checks a second training seed, on one choice of subtypes. We vary both.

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
    col="metric",
    jitter=False,
    alpha=0.5,
    label="one run",
    sharex=False,
    height=1.7,
    aspect=1.25,
)
reported = in_paper([run for run in own if run.spec.protocol == "direct"])
for row in reported.itertuples():
    grid.axes_dict[row.metric].plot(row.value, row.model, "kx", ms=9, zorder=3, label="the paper")
grid.set(ylim=(shown["model"].nunique() - 0.5, -0.5))
grid.set_axis_labels("Points", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# Over the ten shipped splits, five of the paper's six gaps lie within our range, AlexNet's
# calibration gap at its very edge. The sixth is AlexNet's confidence gap, which training length can
# explain. For ResNet-9, the split moves the calibration gap more than the training seed does.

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

# %% [markdown]
# ## Answer

# %% tags=["answer"]
WORDS = {
    "two_stage": "two-stage training",
    "pretrained": "pretraining",
    "longer": "longer training",
}
effects = [
    f"{span(over_repeats(rows)['value'])} points with {words}"
    for name, words in WORDS.items()
    if len(rows := changes[name].query("metric == 'calibration gap'"))
]
every_gap = pd.concat([repeat_gaps, *control_gaps.values()]).query("metric == 'calibration gap'")
smallest = every_gap["value"].min()
verdict = "Its size can change, but no control removes it" if smallest > 0 else "It may"
answer = f"**{verdict}.** The smallest gap of {len(every_gap)} runs is {points(smallest)} points."
answer += f" It changes by {listed(effects)}." if effects else ""
say(answer if len(every_gap) > len(study.models) else "No control has been run yet.")
