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
# # Can the gaps be forecast from seen subtypes alone?
#
# Before deployment, nobody has [unseen subtypes](../docs/glossary.md#seen-and-unseen) on which to
# measure a [gap](../docs/glossary.md#gap). In this extension of the paper, we imitate them by
# holding some seen subtypes out of training.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here.
benchmark = "cifar100"  # the dataset (needs training)
cheap_model = "resnet9"  # the network to cross-validate, beside the shipped ones (needs training)
split_seed = 0  # the first of its three splits (needs training)
seed = 0  # the training seed (needs training)
bins = 15  # the number of ECE's bins, except over CLINC150's 20 splits

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import forecast, forecast_by_supertype
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, require, say, table
from subtype_shift.report.figures import THEME, dots_with_intervals, finish
from subtype_shift.report.text import escape, estimate, listed, points
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import answers_of, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
own = study.control("forecast_bases")
if not own[0].folds():
    imported = any(run.imported for run in own[0].finished())
    how = "Import a table with a `fold` column." if imported else study.to_train("forecast")
    require(False, banner(own[0].finished()).data, "**This page needs the model's folds.**", how)
shipped = [
    Study(
        benchmark=run.record.split.benchmark,
        models=[run.spec.model],
        split_seed=run.record.split.seed,
        backbone_size=run.spec.recipe.backbone_size,
    )
    for run in shipped_runs("with_folds")
]
folds_of = {
    each.runs()[0]: [outputs([fold]) for fold in found]
    for each in [*own, *shipped]
    if (found := each.folds())
}
banner(list(folds_of))

# %% [markdown]
# ## Forecasting one gap
#
# Divide each supertype's seen subtypes among three [folds](../docs/glossary.md#fold). Train a model
# without each fold, and measure its gaps on the [subtypes that it held
# out](../docs/glossary.md#held-out-subtype). That takes only training and validation data.
#
# A fold's model knows $m$ of a supertype's $n$ seen subtypes, so its gaps should be larger than
# those of the final model, which knows all $n$. The paper proposes that overconfidence shrinks like
# 1/√*n*. We assume the same of each gap, and multiply it by √(*m*/*n*). Nothing in this
# **correction** is fitted.
#
# In this made-up fold, $m = 2$ and $n = 3$. The model is always right on the subtypes that it
# knows, and right half of the time on the third.

# %%
# | code-fold: show
classes, labels = ["fish", "tree"], np.array([0, 0, 1, 1])
all_right, half_right = np.eye(2)[labels], np.eye(2)[[0, 1, 1, 0]]  # logits for four images
known = Predictions(all_right, labels, np.array(["carp", "ray", "oak", "palm"]), classes)
held_out = Predictions(half_right, labels, np.array(["shark", "shark", "pine", "pine"]), classes)
toy = known, known, held_out  # the model's validation, seen and held-out images

by_hand = (1 - 0.5) * np.sqrt(2 / 3)
assert np.isclose(by_hand, forecast([toy])["value"]["accuracy"])  # the library agrees
say(f"Accuracy falls by 50 points, so we forecast a gap of 50 × √(2/3) = {points(by_hand)}.")

# %% [markdown]
# ## Forecasts against the truth
#
# The truth is the final model's gap on the real unseen subtypes, before any recalibration. A
# supertype with one seen subtype has none to hold out, so it is left out of both.


# %%
def forecast_and_truth(run: Run) -> pd.DataFrame:
    covered = forecast_by_supertype(folds_of[run]).index  # supertypes with a held-out subtype
    tested = (split.select(np.isin(split.labels, covered)) for split in (run.seen, run.unseen))
    true = estimate_metrics(*tested, bins=study.bins, resamples=0).query("split == 'gap'")
    found = forecast(folds_of[run], study.bins, min(study.resamples, 200))
    return found.assign(truth=true["value"].to_numpy(), shipped=run.shipped).reset_index()


# "raw" is the gap in the folds, and "value" is the forecast.
of_runs = collect(folds_of, forecast_and_truth).drop(columns=["seed", "repeat"])
of_runs.loc[~of_runs["shipped"], "model"] += " (yours)"
of_runs = of_runs.sort_values(["benchmark", "model", "split_seed"], kind="stable")

# %%
# | label: forecast-and-truth
# | fig-alt: "For each run, the forecast of each of three gaps with its interval, and the true gap
# |   as a cross. The folded table that follows has the values."
datasets = of_runs["benchmark"].str.replace(r" \(extension\)|, imported", "", regex=True)
names = of_runs["model"] + ", " + datasets + " " + of_runs["split_seed"].astype(str)
shown = of_runs.assign(run=pd.Categorical(names, names.unique()))


def forecast_and_cross(data: pd.DataFrame, **style: object) -> None:
    dots_with_intervals(data, y="run", **style, label="forecast")
    plt.plot(data["truth"], data["run"].cat.codes, "kx", label="truth")


grid = sns.FacetGrid(shown, col="metric", sharex=False, height=4.2, aspect=0.62)
grid.map_dataframe(forecast_and_cross).set_axis_labels("Gap (points)", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# Each row is a model, a dataset and a [split](../docs/glossary.md#split) seed. The lines are 95%
# intervals for a model that meets two new subtypes of each supertype. In the [shipped
# runs](../docs/glossary.md#shipped-run), the forecasts lie near the truth, but their intervals are
# wide. On NSL-KDD they are too wide to use, since a few types of attack have most of the rows.

# %%
forecasts = of_runs.drop(columns="shipped").rename(columns={"raw": "in the folds"})
caption = "Each forecast (“Value”) with its interval, and the truth, in percentage points."
table(forecasts, caption, points=True, collapsed=True)

# %% [markdown]
# ## Against the other splits' mean
#
# The strongest rival ignores the folds, and predicts the same model's mean true gap on the other
# splits of the dataset. It is an [oracle](../docs/glossary.md#oracle), since it needs labelled
# unseen subtypes. To beat it, the forecast would have to tell a hard split from an easy one. For
# text we use the [two models of CLINC150](text_and_tables.ipynb) on 20 splits, with nine seen intents
# in each domain.

# %%
TEXT = "CLINC150"
text = pd.concat(read_result("clinc150-diversity", name) for name in ("forecasts", "confirmation"))
text = text.assign(benchmark=TEXT, shipped=True)
others = of_runs[~(of_runs["shipped"] & of_runs["benchmark"].str.startswith(TEXT))]
rows = pd.concat([others, text.query("n == 9")], ignore_index=True)

# %%
# | code-fold: show
truths = rows.groupby(["benchmark", "model", "metric"])["truth"]
rival = (truths.transform("sum") - rows["truth"]) / (truths.transform("size") - 1)
guesses = {"forecast": rows["value"], "uncorrected": rows["raw"], "other splits": rival}
errors = pd.DataFrame(guesses).sub(rows["truth"], axis=0).abs()

# %%
compared = rows.join(errors)[rival.notna()]  # a model with one split has no rival
means = compared.groupby(["benchmark", "metric"], sort=False)[["truth", "value", *guesses]].mean()
headings = {"truth": "true gap", "value": "forecast gap"} | {k: f"error, {k}" for k in guesses}
forecast_errors = means.rename(columns=headings).reset_index()
caption = "Mean gaps, and three predictors' mean absolute errors, in percentage points."
table(forecast_errors, caption, points=True)


# %%
def supertype_errors(run: Run) -> dict[str, float]:
    found = forecast_by_supertype(folds_of[run]).rename(index=run.seen.classes.__getitem__)
    answers = answers_of([run]).groupby(["split", "supertype"])[["confidence", "correct"]].mean()
    overconfidence = answers["confidence"] - answers["correct"]
    true, ours = overconfidence["unseen"] - overconfidence["seen"], found["overconfidence"]
    return {"forecast": (ours - true).abs().mean(), "constant": (ours.mean() - true).abs().mean()}


single = collect(folds_of, supertype_errors)[["forecast", "constant"]].mean()
say(
    "The forecast of a single supertype's rise in overconfidence errs by "
    f"{points(single['forecast'])} points over the figure's runs, and a constant for all supertypes "
    f"by {points(single['constant'])}. So it "
    f"{'hardly says' if single['forecast'] > 0.8 * single['constant'] else 'also says'} which "
    "supertypes will suffer most."
)

# %% [markdown]
# ## Does the interval hold?
#
# The interval allows for luck in the held-out subtypes, luck in the new ones, and an error in the
# correction as large as the correction itself. That was too little for the calibration gap on text.
# To see why, take the true gaps with six and with nine seen intents, which is the step from $m$ to
# $n$.

# %%
steps = text.query("split_seed < 10").groupby(["model", "metric", "n"])["truth"].mean().unstack()
factors = (steps[9] / steps[6]).unstack()[["accuracy", "confidence", "calibration"]].reset_index()
caption = (
    "The factor by which each true gap shrinks, on splits 0 to 9. The correction assumes 0.82."
)
table(factors, caption, digits=dict.fromkeys(factors, 2))

# %% [markdown]
# The accuracy gap shrinks a little less than we assume, and the confidence gap a little more. The
# calibration gap is roughly their difference, so the two errors add up, and it shrinks much less.
# Its interval therefore allows for the **sum of the other two gaps' corrections**, in place of its
# own. That makes it wider on images too, which did not need it. The forecast itself stays too low on
# text. We keep it because the correction helps this gap on images, and fitted factors were not
# clearly better over the three gaps.
#
# We added the correction's error after the interval missed on CIFAR-100's split 0. We then chose
# this rule, among four, on CLINC150's splits 0 to 9 and the other datasets' splits 0 to 2. The later
# splits played no part, and are the test. Each split of CLINC150 gives eight forecasts: two models,
# with 3, 6, 9 or 12 seen intents, and an interval for the number that is then unseen.

# %%
every = pd.concat([others, text], ignore_index=True)
is_text = every["benchmark"] == TEXT
designed_on = every["shipped"] & (every["split_seed"] < np.where(is_text, 10, 3))
every["use"] = np.where(designed_on, "Design", "Test")
every["data"] = np.where(is_text, TEXT, "Other datasets")
wide = every.set_index(["use", "data", "benchmark", "model", "split_seed", "n", "metric"]).unstack()
margin = np.maximum(wide["high"] - wide["value"], wide["value"] - wide["low"])
miss, doubt = (wide["value"] - wide["truth"]).abs(), (wide["value"] - wide["raw"]).abs()

OLD = "calibration, with its own correction"
allowed = np.maximum(doubt["calibration"], doubt["accuracy"] + doubt["confidence"])
margin[OLD] = np.sqrt(margin["calibration"] ** 2 - allowed**2 + doubt["calibration"] ** 2)
miss[OLD] = miss["calibration"]
measures = {"Holds (%)": miss <= margin, "Half-width": margin}
by_use = pd.concat(measures, names=["measure"]).astype(float).groupby(["use", "data", "measure"])
held = by_use.mean()[["accuracy", "confidence", "calibration", OLD]]
held.insert(0, "forecasts", by_use.size())
intervals = held.sort_index(ascending=[True, True, False]).reset_index()
caption = "How often each gap's 95% interval holds the truth, and its mean half-width in points."
table(intervals, caption, points=True)

# %% [markdown]
# ## Limits
#
# The splits of a dataset share its subtypes, so the test is of new splits, and not of a new dataset.
# We draw the unseen subtypes at random, so the folds can know little about how hard they are, and the
# rival is hard to beat. Real new subtypes may be harder than any that we hold out.
# [The manual](../docs/folds.md) shows how to forecast for your own model.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
calibration = compared.query("metric == 'calibration'")
excess = calibration.assign(value=calibration["forecast"] - calibration["other splits"])
paired = over_repeats(excess[["benchmark", "split_seed", "value"]]).set_index("benchmark")
of_gap = means.xs("calibration", level="metric")
roughly = (of_gap["forecast"] < of_gap["truth"] / 2).all()
wins = (paired["high"] < 0).all()
on_each = listed(
    f"{points(row['forecast'])} points on {escape(name)} (of a gap of {points(row['truth'])})"
    for name, row in of_gap.iterrows()
)
differences = listed(f"{estimate(row)} on {escape(name)}" for name, row in paired.iterrows())
rival = "and better than" if wins else "but no better than"
if (paired["low"] > 0).any():
    rival = "but no better, and sometimes worse, than"
tested = held.loc["Test", TEXT, "Holds (%)"]
say(
    f"**{'Roughly' if roughly else 'Not even roughly'}, {rival} by "
    "the mean of the other splits,** which needs labelled unseen subtypes. The forecast of the "
    f"calibration gap errs by {on_each}, and its error minus that rival's is {differences}. On "
    f"splits of text that played no part in its design, its wide 95% interval holds "
    f"{tested['calibration']:.0%} of the time."
)
