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
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. From seen to unseen subtypes we measure three
# [gaps](rq1_calibration.ipynb): the fall in accuracy, the fall in confidence, and the rise in
# expected calibration error (ECE), the average mismatch between confidence and accuracy. That rise
# is the **calibration gap**.
#
# Could those gaps come from how we happened to train? This page changes one thing at a time: the
# training labels, pretraining, the random seed, and the choice of subtypes. The
# [paper](https://arxiv.org/abs/2608.00928) that this book reproduces tries the first three, and
# Tables 6 and 7 are numbered as in the paper.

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

from subtype_shift.analysis.gaps import change_in_gaps, estimate_metrics
from subtype_shift.analysis.matching import TIE, match, summary
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, by_model, missing_runs, require, say, table
from subtype_shift.report.figures import MARKERS, THEME, dots_with_intervals, finish
from subtype_shift.report.text import escape, estimate, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import evidence, paper
from subtype_shift.study.controls import finished, pretrained, pretraining_pairs, protocols, repeats
from subtype_shift.study.other_benchmarks import with_next_splits, with_other_benchmarks
from subtype_shift.study.pairs import paired_changes, protocol_pairs
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import MODEL, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
require(study.runs(), "images")
studies = with_other_benchmarks(study)
# Each pair is a run with our usual training, and its control.
two_stage_pairs = [pair for each in studies for pair in protocol_pairs(each)]
pretrained_pairs = [pair for each in studies for pair in pretraining_pairs(each)]
repeated = [run for each in studies for run in [*with_next_splits(each), *finished(repeats(each))]]
repeated = list(dict.fromkeys(repeated))  # each run once
banner([*(run for pair in two_stage_pairs + pretrained_pairs for run in pair), *repeated])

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
changes = change_in_gaps(first, second, resamples=0).set_index("metric")
change = changes.loc["accuracy", "value"]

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
# [shipped runs](../site/introduction.qmd#the-benchmarks). By coincidence, AlexNet's two calibration
# gaps even equal the paper's.

# %%
GAPS = {"accuracy": "accuracy gap", "confidence": "confidence gap", "ece": "calibration gap"}


def gaps_of(run: Run, resamples: int = 0) -> pd.DataFrame:
    """A run's seen accuracy and its three gaps."""
    found = estimate_metrics(run.seen, run.unseen, bins=study.bins, resamples=resamples)
    seen_accuracy = found.query("split == 'seen' and metric == 'accuracy'")
    gaps = found.query("split == 'gap'").replace({"metric": GAPS})
    return pd.concat([seen_accuracy.assign(metric="seen accuracy"), gaps]).drop(columns="split")


say(missing_runs(protocols(study)))  # the commands for missing runs, if any

# %%
direct, two_stage = [pair[0] for pair in two_stage_pairs], [pair[1] for pair in two_stage_pairs]
protocol_changes = paired_changes(two_stage_pairs, study.bins, study.resamples).replace(
    {"metric": GAPS}
)
parts = {
    "direct": collect(direct, gaps_of),
    "two-stage": collect(two_stage, gaps_of),
    "change": protocol_changes,
}
for name, members in {"the paper's direct": direct, "the paper's two-stage": two_stage}.items():
    reported = collect(members, evidence.reported_gaps).replace({"metric": GAPS})
    parts[name] = reported.rename(columns={"paper": "value"}).dropna(subset="value")
table_6 = pd.concat(parts, names=["version"]).reset_index("version")
caption = (
    "Table 6. Direct against two-stage training, in percentage points, with paired 95% intervals. "
    "A dash marks a value that we do not compute, or do not have from the paper."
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
# The paper also reports that it brings the two ratios close together, and makes unseen subtypes
# detectable. In the shipped runs the ratios move apart, and detection stays weak.

# %%
say(missing_runs(pretrained(study), sweep=True))  # the commands for missing runs, if any


# %%
def pretraining_measures(run: Run) -> pd.DataFrame:
    more = {"Mahalanobis AUROC": evidence.novelty(run)["mahalanobis_auroc"]}
    if run.has_sweep(study.sweep):
        loss = summary(match(run.sweep(study.sweep), run.seen, run.unseen, resamples=0))
        # A loss within rounding error (TIE) of zero gives no ratio.
        accuracy_loss = loss["accuracy_loss"] if loss["accuracy_loss"] > TIE else np.nan
        more["matched ratio, subtype shift"] = loss["subtype_loss"] / accuracy_loss
        more["matched ratio, corruption"] = loss["corruption_loss"] / accuracy_loss
    return pd.concat([gaps_of(run), pd.DataFrame({"metric": list(more), "value": more.values()})])


ours = collect([run for pair in pretrained_pairs for run in pair], pretraining_measures)
# A claim's span is the range that the paper gives, here one number. Its gaps are in points.
theirs = pd.DataFrame(
    {"benchmark": "IN-25, in the paper", "model": model, "metric": metric}
    | {"value": paper.claim(prefix + name, "imagenet25", "resnet50").span[0] / scale}
    for model, prefix in {"ResNet-50": "", "Pretrained ResNet-50": "pretrained_"}.items()
    for metric, name, scale in [
        ("confidence gap", "confidence_gap", 100),
        ("calibration gap", "calibration_gap", 100),
        ("Mahalanobis AUROC", "mahalanobis_auroc", 1),
    ]
)
table_7 = pd.concat([ours, theirs])
digits = {"Mahalanobis AUROC": 3, "matched ratio, subtype shift": 2, "matched ratio, corruption": 2}
caption = (
    "Table 7. From scratch against pretrained. Accuracy and gaps are in percentage points. "
    "A dash marks a value that we do not have."
)
table(table_7, caption, columns=["model", "benchmark"], points=True, digits=digits)

# %% [markdown]
# ## Seeds and splits
#
# The paper's Appendix B checks a second training seed, and keeps one choice of subtypes. We vary
# both. The **split seed** draws which subtypes are seen. The **training seed** draws the starting
# weights and the batches.

# %%
say(missing_runs(repeats(study)))  # the commands for missing runs, if any

# %%
# | label: repeats
# | fig-alt: "For each benchmark, a dot with an interval for each run's calibration gap, grouped by
# |   model. The table that follows has the values."
repeat_gaps = collect(repeated, lambda run: gaps_of(run, study.resamples))
# MODEL lists the columns that identify a model: its benchmark and its name.
shown = repeat_gaps.query("metric == 'calibration gap'").sort_values([*MODEL, "repeat"])
shown["run"] = pd.Categorical(shown["model"] + ", " + shown["repeat"])
shown["panel"] = shown["benchmark"].str.replace(" (", "\n(")
grid = sns.FacetGrid(
    shown, col="panel", hue="model", hue_kws={"marker": MARKERS}, height=4, aspect=0.95
)
grid.map_dataframe(dots_with_intervals, y="run")
grid.set(xlim=(min(0, shown["low"].min()), None)).set_axis_labels("Calibration gap (points)", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# Each marker is one run's calibration gap. An empty row was not run. The line is its 95% interval.
# In the shipped runs, each interval contains the same model's gaps on the other splits, and none is
# near zero. Only ResNet-9 on CIFAR-100 varies both seeds, and there the split moves the gap more
# than the training seed does.

# %%
each_run = repeat_gaps.sort_values([*MODEL, "repeat"]).drop(columns="repeat")
table(
    each_run,
    "Each run, in percentage points, with 95% intervals. Seed is the training seed.",
    columns="metric",
    points=True,
)

# %% [markdown]
# One split cannot say whether a difference from the paper is luck. So here is each gap's mean and
# range over the splits, at the first training seed, beside the paper's value from its own choice of
# subtypes. In the shipped runs, each of the paper's gaps lies inside our range or close to it.

# %%
first_seed = repeat_gaps.query("seed == @study.seed and metric != 'seen accuracy'")
over_splits = first_seed.groupby([*MODEL, "metric"], sort=False, as_index=False)["value"].agg(
    splits="size", mean="mean", minimum="min", maximum="max"
)
reported = collect(repeated, evidence.reported_gaps).replace({"metric": GAPS})
reported = reported[[*MODEL, "metric", "paper"]].drop_duplicates([*MODEL, "metric"])
over_splits = over_splits.query("splits > 1").merge(reported, how="left")
over_splits = over_splits[[*MODEL, "metric", "paper", "mean", "minimum", "maximum", "splits"]]
caption = "The gaps over several splits, in percentage points. A dash: the paper gives no value."
table(over_splits, caption, points=True, if_empty="No model has runs on several splits.")

# %% [markdown]
# ## Answer: does the calibration gap depend on how we train?

# %%
limit = paper.widest("two_stage_change_size").span[1] / 100
two_stage_lines, pretraining_lines, repeat_lines = [], [], []
for title, change in by_model(protocol_changes, "metric"):
    gap = change.loc["calibration gap"]
    two_stage_lines.append(
        f"- {title}: the calibration gap changes by {estimate(gap)} points, which is "
        f"{'within' if abs(gap['value']) < limit else 'beyond'} that bound."
    )
pretraining_changes = paired_changes(pretrained_pairs, study.bins, study.resamples)
for title, change in by_model(pretraining_changes, "metric"):
    agreement = "also" if change["low"]["confidence"] > 0 else "**do not**"
    pretraining_lines.append(
        f"- {title}: the calibration gap changes by {estimate(change.loc['ece'])} points, the "
        f"accuracy gap by {estimate(change.loc['accuracy'])} and the confidence gap by "
        f"{estimate(change.loc['confidence'])}. The paper reports that the confidence gap "
        f"*grows* with pretraining, and we {agreement} find that."
    )
for (benchmark_title, model), rows in shown.groupby(MODEL):
    groups = {
        "training seeds": rows[rows["split_seed"] == rows["split_seed"].min()]["value"],
        "splits": rows[rows["seed"] == rows["seed"].min()]["value"],
    }
    ranges = [
        f"{points(gaps.min())} to {points(gaps.max())} points over {len(gaps)} {varied}"
        for varied, gaps in groups.items()
        if len(gaps) > 1
    ]
    if ranges:
        repeat_lines.append(
            f"- **{escape(model)}** on {escape(benchmark_title)}: {', and '.join(ranges)}."
        )

sections = {
    "With two-stage training, the paper's calibration gaps change by less than "
    f"{100 * limit:g} points over its three benchmarks. In our runs:": two_stage_lines,
    "With pretraining, against training from scratch:": pretraining_lines,
    "With other seeds and splits, the calibration gap is:": repeat_lines,
}
details = [f"{lead}\n\n" + "\n".join(lines) for lead, lines in sections.items() if lines]
every_run = pd.concat([shown, parts["two-stage"], ours])
smallest = every_run.query("metric == 'calibration gap'")["value"].min()
verdict = "Its size can change, but none of these controls removes it" if smallest > 0 else "It may"
say(
    f"**{verdict}.** The smallest calibration gap of our runs here is {points(smallest)} points."
    if details
    else "No control has been run yet.",
    *details,
)
