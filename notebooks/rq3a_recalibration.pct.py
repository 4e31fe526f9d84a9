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
# # RQ3a: can recalibration repair overconfidence on unseen subtypes?
#
# The usual cure for [overconfidence](../docs/glossary.md#overconfidence) is a calibrator fitted on
# validation data (Guo et al. 2017), but all of that data is of
# [seen subtypes](../docs/glossary.md#seen-and-unseen). The paper finds that
# [temperature scaling](../docs/glossary.md#temperature-scaling) leaves ResNet-50 a
# [calibration gap](../docs/glossary.md#gap) of 7 to 17 points on its four large benchmarks; it does
# not test CIFAR-100.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
calibrators = []  # your own, as import paths such as "mine:fit"; see docs/extending.md
bins = 15  # how many confidence bins ECE and the reliability diagrams use
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import (
    THEME,
    diagonal,
    finish,
    line_with_band,
)
from subtype_shift.report.text import escape, label, listed, span
from subtype_shift.runs import Run
from subtype_shift.scorecard import beside_paper
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import shipped_runs
from subtype_shift.study.tidy import RUN, collect, collect_splits

sns.set_theme(**THEME)
study = notebook_study(globals())
runs, one_split = study.runs_to_show(), study.runs_to_show(one_split=True)
own = [run for run in runs if run.source == runs[0].source]
banner(runs, needs="seen_val")

# %% [markdown]
# ## Temperature scaling: a worked example
#
# A made-up model always gives one of two classes a logit of 4 and the other 0, which is 98%
# confidence. It is right three times in four. With the logits divided by $T$, its odds are
# $e^{4/T}$ to 1, and the best $T$ makes those the true odds, 3 to 1.

# %%
# | code-fold: show
logits = np.array([[4, 0]] * 4 + [[0, 4]] * 4)
labels = np.array([0, 0, 0, 1, 1, 1, 1, 0])
toy = Predictions(logits, labels, subtypes=labels, classes=["fish", "tree"])

by_hand = 4 / np.log(3)
assert np.isclose(by_hand, Temperature.fit(toy).value)
calibrate = Temperature(by_hand)
confidence = calibrate(toy).confidence[0]
say(f"T is {by_hand:.3f}, which makes the model {confidence:.0%} confident.")

# %% [markdown]
# ## Table 2: calibrators fitted on seen subtypes
#
# Each calibrator minimises the NLL of the validation images. Vector scaling has a scale and a bias
# for each class, so unlike a temperature it can change the accuracy. In the
# [shipped runs](../docs/glossary.md#shipped-run), both nearly remove the
# [ECE](../docs/glossary.md#ece) on seen subtypes, and leave more than half of the gap. The
# [intervals](../docs/glossary.md#interval) ignore the uncertainty of the fit.

# %%
# | code-fold: show
fits = {
    "none": lambda validation: Temperature(1.0),
    "temperature": Temperature.fit,
    "vector": VectorScaling.fit,
    **study.own_calibrators(),  # any in the `calibrators` parameter
}
fitted = {}
for run in runs:
    validation = run.predictions("seen_val")
    fitted[run] = {name: fit(validation) for name, fit in fits.items()}
    fitted[run]["oracle"] = Temperature.fit(run.unseen)  # explained below

estimates = collect(  # measures each run, and stacks the results
    runs,
    lambda run: estimate_recalibration(
        fitted[run], run.seen, run.unseen, study.bins, study.resamples_for(run)
    ),
)

# %%
reported = estimates.query("metric == 'ece' or split == 'unseen'")
table_2 = reported.query("calibrator != 'oracle'")
caption = (
    "Table 2. ECE and accuracy under each calibrator, in percentage points with 95% intervals."
)
table(table_2, caption, columns=["split", "metric"], points=True)

# %%
caveats = [
    f"- **{escape(run.title)}, {escape(label(name))}:** {calibrator.caveat}"
    for run in runs
    for name, calibrator in fitted[run].items()
    if getattr(calibrator, "caveat", "")
]
say("\n".join(dict.fromkeys(caveats)))

# %% [markdown]
# ## Figure 4: reliability after recalibration


# %%
# | label: figure-4
# | fig-alt: "For each model and calibrator, accuracy against confidence on unseen subtypes, beside
# |   the diagonal. The table that follows has the values."
def unseen_curves(run: Run) -> pd.DataFrame:
    each = {
        name: reliability(fitted[run][name](run.unseen), study.bins, study.resamples)
        for name in fits
    }
    return pd.concat(each, names=["calibrator"]).reset_index("calibrator")


curves = collect([run for run in one_split if run in own], unseen_curves)
shown = curves[curves["share"] >= 0.005]
grid = sns.FacetGrid(shown, row="model", col="calibrator", height=2.1)
grid.map_dataframe(line_with_band, x="confidence", y="accuracy", marker="o")
uncalibrated = shown.query("calibrator == 'none'")
for (model, calibrator), panel in grid.axes_dict.items():
    if calibrator != "none":
        for _, before in uncalibrated[uncalibrated["model"] == model].groupby("repeat"):
            panel.plot("confidence", "accuracy", "k--", data=before, lw=1, label="uncalibrated")
grid.set(xlim=(0, 1.02), ylim=(0, 1.02)).set_axis_labels("Confidence (%)", "Accuracy (%)")
diagonal(grid, "perfect calibration")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# Each point is a bin with at least 0.5% of the first [split](../docs/glossary.md#split)'s unseen
# images, in a 95% band. In the shipped runs, recalibration moves each curve towards the diagonal,
# but leaves most of it well below.

# %%
caption = (
    "Figure 4's numbers, in percent. Bins count from 0. Share is the bin's share of the images; "
    "Low and High bound its accuracy's 95% interval."
)
table(curves, caption, points=True, collapsed=True)

# %% [markdown]
# ## Appendix I: the oracle temperature
#
# Can any temperature calibrate the model on unseen subtypes? An
# [oracle](../docs/glossary.md#oracle) is fitted on the very unseen images that it is measured on.
# In the shipped runs it succeeds there, and makes the model underconfident on seen subtypes, so its
# gap is negative.

# %%
oracle = estimates.query("calibrator not in ['none', 'temperature', 'vector'] and metric == 'ece'")
oracle = oracle.drop(columns="metric")
caption = "The oracle temperature's ECE, in percentage points with 95% intervals."
table(oracle, caption, columns="split", points=True)

# %%
fitted_temperatures = collect(
    runs,
    lambda run: pd.DataFrame(
        {"calibrator": name, "value": fitted[run][name].value} for name in ["temperature", "oracle"]
    ),
)
caption = "The two fitted temperatures."
table(fitted_temperatures, caption, columns="calibrator", digits={"value": 2}, collapsed=True)


# %%
# | label: temperatures
# | fig-alt: "For each model, two V-shaped curves of ECE against temperature, one for
# |   each split, with the seen_val and oracle temperatures marked. The table that follows samples
# |   them."
def ece_by_temperature(split: Predictions) -> pd.DataFrame:
    scaled = {value: Temperature(value)(split) for value in np.geomspace(0.5, 8, 41)}
    errors = [ece(s.confidence, split.correct, split.weights, study.bins) for s in scaled.values()]
    return pd.DataFrame({"temperature": list(scaled), "value": errors})


sweep = collect_splits(own, ece_by_temperature)
shown = over_repeats(sweep)  # the mean of the splits
grid = sns.relplot(
    shown,
    kind="line",
    x="temperature",
    y="value",
    hue="split",
    style="split",
    col="model",
    col_wrap=2,
    height=2.2,
)
lines = {"temperature": ("-.", "fitted on seen subtypes"), "oracle": (":", "oracle")}
for row in over_repeats(fitted_temperatures.query("benchmark == @own[0].source")).itertuples():
    style, meaning = lines[row.calibrator]
    grid.axes_dict[row.model].axvline(row.value, color="grey", ls=style, label=meaning)
grid.set(
    xscale="log", xlim=(0.5, 8), xticks=[0.5, 1, 2, 4, 8], xticklabels=["0.5", "1", "2", "4", "8"]
)
grid.set_axis_labels("Temperature", "ECE (points)").tick_params(
    which="minor", bottom=False, labelbottom=False
)
finish(grid, sweep["benchmark"], percent="y")

# %% [markdown]
# In the shipped runs each curve has a low minimum, but the two minima are far apart. Where the
# curves cross, the gap is zero only because the model is equally miscalibrated on both.

# %%
worse_of_two = sweep.groupby([*RUN, "temperature"], sort=False)["value"].max()
compromise = worse_of_two.groupby(RUN).min().groupby("model").mean()
say(f"At the best of these temperatures, the worse of the two ECEs is {span(compromise)} points.")

# %%
# Every fifth temperature. RUN lists the columns that name a run: its benchmark, model and seeds.
sampled = sweep[sweep.groupby([*RUN, "split"]).cumcount() % 5 == 0]
caption = "ECE at some of those temperatures, in percentage points."
table(sampled, caption, columns="split", points=True, collapsed=True)

# %% [markdown]
# ## Temperature scaling can widen the gap
#
# A model that is underconfident on seen subtypes gets a temperature below 1, which raises its
# confidence on unseen ones too. With the shipped runs, we check every model of
# [the front page](../index.qmd). Those in the table have one split each.


# %%
def effect_of_temperature(run: Run) -> pd.DataFrame:
    scale = Temperature.fit(run.predictions("seen_val"))
    both = {"none": Temperature(1.0), "temperature": scale}
    found = estimate_recalibration(both, run.seen, run.unseen, study.bins, resamples=0)
    before, after = found.query("metric == 'ece' and split == 'gap'")["value"]
    values = {"temperature": scale.value, "gap before": before, "gap after": after}
    return pd.DataFrame({"metric": list(values), "value": values.values()})


every_run = dict.fromkeys([*runs, *(shipped_runs("models") if runs[0].shipped else [])])
effects = over_repeats(collect(every_run, effect_of_temperature)).pivot(
    index=["benchmark", "model"], columns="metric", values="value"
)
widened = effects.query("`gap after` > `gap before`").reset_index()
widened = widened[["benchmark", "model", "temperature", "gap before", "gap after"]]
caption = (
    f"The {len(widened)} of {len(effects)} models whose calibration gap temperature scaling "
    "widens, in percentage points."
)
table(widened, caption, points=True, if_empty="It widens the gap of none of these models.")

# %% [markdown]
# ## Our values beside the paper's ranges
#
# The ranges come from other benchmarks, so they need not contain our values, and the 10 in the last
# row is approximate. In the shipped runs, the gap after temperature scaling is near the top of the
# paper's range or above it. The oracle calibrates unseen subtypes about as well as the paper's, at
# a higher cost on seen ones.

# %%
quantities = ["temperature", "temperature_relief", "temperature_gap", "vector_gap"]
quantities += ["oracle_temperature", "oracle_unseen_ece", "oracle_seen_ece"]
ranges = beside_paper(own, quantities, study.bins)
caption = "The paper's ranges, and our values. Gaps and ECEs are in percentage points."
table(ranges, caption, columns="model", points=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
gaps = over_repeats(table_2.query("split == 'gap'")).pivot(
    index=["benchmark", "model"], columns="calibrator"
)
still_open = gaps["low"].drop(columns="none").min(axis=1) > 0
here = gaps["value"].loc[own[0].source]
after = [
    f"{span(here[name])} with {escape(label(name).lower())}" for name in fits if name != "none"
]
say(
    f"**{'No' if still_open.all() else 'Possibly'}.** On {escape(own[0].source)}, the calibration gap "
    f"is {span(here['none'])} points as trained, {listed(after)}. It stays clearly above zero in "
    f"{still_open.sum()} of Table 2's {len(still_open)} cases, and temperature scaling widens it for "
    f"{len(widened) or 'none'} of the {len(effects)} models that we check."
)
