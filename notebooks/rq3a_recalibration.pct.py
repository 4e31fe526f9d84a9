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
# # RQ3a: can recalibration repair overconfidence on unseen subtypes?
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. On unseen subtypes it is
# [overconfident](rq1_calibration.ipynb): its confidence, the probability that it gives to its
# answer, exceeds its accuracy. Its **expected calibration error** (ECE), the average mismatch
# between confidence and accuracy, rises there, and we call that rise the **calibration gap**.
#
# The usual cure is **recalibration**: a small function, the **calibrator**, rescales the
# **logits**, the scores that a model turns into probabilities. The calibrator is fitted on
# validation data (Guo et al. 2017). But all of our validation images are of seen subtypes.
#
# Whether that is enough is research question 3a of the [paper](https://arxiv.org/abs/2608.00928)
# that this book reproduces. It reports that the simplest calibrator, temperature scaling,
# calibrates ResNet-50 on seen subtypes, lowers ECE on unseen ones, but leaves a calibration gap of
# 7 to 17 percentage points. It tests that on [four large
# benchmarks](../site/introduction.qmd#the-benchmarks) from ImageNet and iNaturalist, so **on
# CIFAR-100 this page is an extension**: it tests the idea, but cannot confirm the paper's result.
# Tables, figures and the appendix carry [the paper's numbering](../site/map.qmd).

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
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
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import (
    MARKERS,
    THEME,
    diagonal,
    finish,
    line_with_band,
)
from subtype_shift.report.text import escape, estimate, label, listed, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import beside_paper
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, collect, collect_splits

sns.set_theme(**THEME)
study = notebook_study(globals())
runs, one_split = study.runs_to_show(), study.runs_to_show(one_split=True)
banner(runs, needs="seen_val")

# %% [markdown]
# ## Temperature scaling: a worked example
#
# **Temperature scaling** divides every logit by one number, $T$. A made-up model always gives one
# of two classes a logit of 4 and the other 0, which is 98% confidence. It is right three times in
# four. After scaling, its odds are $e^{4/T}$ to 1, and the best $T$ makes those the true odds, 3
# to 1.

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
# ## Table 2: calibrators fitted on seen subtypes, used on unseen ones
#
# We fit each calibrator on the validation images (`seen_val`), by minimising the negative
# log-likelihood of the true classes, and measure it on the test images. Temperature scaling never
# changes the predicted class. **Vector scaling** has a scale and a bias for each class, so it can
# change the prediction, and with it the accuracy. The [95% intervals](intervals.ipynb) ignore the
# uncertainty of the fitted calibrator itself.
#
# In the [shipped runs](../site/introduction.qmd#the-benchmarks), both calibrators nearly remove the
# ECE on seen subtypes, and leave more than half of the gap.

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
say("\n".join(dict.fromkeys(caveats)) or "No fit reported a problem, such as failing to converge.")

# %% [markdown]
# ## Figure 4: reliability after recalibration


# %%
# | label: figure-4
# | fig-alt: "For each model and benchmark, accuracy against confidence on unseen subtypes under
# |   each calibrator, beside the diagonal. The table that follows has the values."
def unseen_curves(run: Run) -> pd.DataFrame:
    each = {
        name: reliability(fitted[run][name](run.unseen), study.bins, study.resamples)
        for name in fits
    }
    return pd.concat(each, names=["calibrator"]).reset_index("calibrator")


curves = collect(one_split, unseen_curves)
shown = curves[curves["share"] >= 0.005]
shown = shown.assign(panel=shown["model"] + "\n" + shown["benchmark"])
grid = sns.FacetGrid(
    shown, col="panel", col_wrap=2, hue="calibrator", hue_kws={"marker": MARKERS}, height=2.4
)
grid.map_dataframe(line_with_band, x="confidence", y="accuracy")
grid.set(xlim=(0, 1.02), ylim=(0, 1.02)).set_axis_labels("Confidence (%)", "Unseen accuracy (%)")
diagonal(grid, "perfect calibration")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# **Figure 4** is a reliability diagram: it sorts the first split's unseen images into bins by
# confidence, and plots each bin's accuracy under each calibrator, with 95% bands. It leaves out bins with under
# 0.5% of the images. A curve below the diagonal is overconfident. In the shipped runs,
# recalibration moves each curve towards the diagonal, but leaves most of the curve well below.

# %%
caption = (
    "Figure 4's numbers, in percent. Bins count from 0. Share is the bin's share of the images; "
    "Low and High bound its accuracy's 95% interval."
)
table(curves, caption, points=True, collapsed=True)

# %% [markdown]
# ## Appendix I: the oracle temperature, fitted on unseen subtypes
#
# Suppose that we cheat, and fit the temperature on the labelled test images of unseen subtypes. We
# call that an **oracle**: it is measured on the data that it was fitted to, and nobody could deploy
# it. It tells us whether any temperature can calibrate the model on unseen subtypes. A negative gap
# means that ECE is now higher on the seen ones.

# %%
oracle = reported.query("calibrator not in ['none', 'vector']")
caption = "The oracle temperature beside the ordinary one, in percentage points with 95% intervals."
table(oracle, caption, columns=["split", "metric"], points=True)

# %%
fitted_temperatures = collect(
    runs,
    lambda run: pd.DataFrame(
        {"calibrator": name, "value": fitted[run][name].value} for name in ["temperature", "oracle"]
    ),
)
table(
    fitted_temperatures, "The two fitted temperatures.", columns="calibrator", digits={"value": 2}
)


# %%
# | label: temperatures
# | fig-alt: "For each model and benchmark, two V-shaped curves of ECE against temperature, one for
# |   each split, with the seen_val and oracle temperatures marked. The table that follows samples
# |   them."
def ece_by_temperature(split: Predictions) -> pd.DataFrame:
    scaled = {value: Temperature(value)(split) for value in np.geomspace(0.5, 8, 41)}
    errors = [ece(s.confidence, split.correct, split.weights, study.bins) for s in scaled.values()]
    return pd.DataFrame({"temperature": list(scaled), "value": errors})


sweep = collect_splits(runs, ece_by_temperature)
shown = over_repeats(sweep)  # the mean of the splits
grid = sns.relplot(
    shown.assign(panel=shown["model"] + "\n" + shown["benchmark"]),
    kind="line",
    x="temperature",
    y="value",
    hue="split",
    style="split",
    col="panel",
    col_wrap=2,
    height=2.2,
)
lines = {"temperature": ("-.", "fitted on seen subtypes"), "oracle": (":", "oracle")}
for row in over_repeats(fitted_temperatures).itertuples():
    style, meaning = lines[row.calibrator]
    grid.axes_dict[f"{row.model}\n{row.benchmark}"].axvline(
        row.value, color="grey", ls=style, label=meaning
    )
grid.set(
    xscale="log", xlim=(0.5, 8), xticks=[0.5, 1, 2, 4, 8], xticklabels=["0.5", "1", "2", "4", "8"]
)
grid.set_axis_labels("Temperature", "ECE (points)").tick_params(
    which="minor", bottom=False, labelbottom=False
)
finish(grid, sweep["benchmark"], percent="y")

# %% [markdown]
# The curves show the ECE on seen and on unseen subtypes as the temperature varies. In the shipped
# runs each has a low minimum, but the two minima are far apart. The temperature that suits unseen
# subtypes makes the model underconfident on seen ones. Where the curves cross, the gap is zero only
# because the model is equally miscalibrated on both.

# %%
# Every fifth temperature. RUN lists the columns that name a run: its benchmark, model and seeds.
sampled = sweep[sweep.groupby([*RUN, "split"]).cumcount() % 5 == 0]
caption = "ECE at some of those temperatures, in percentage points."
table(sampled, caption, columns="split", points=True, collapsed=True)

# %% [markdown]
# ## Our values beside the paper's ranges
#
# The paper's ranges come from its four large benchmarks, so they need not contain our values. Its
# 3.3 to 19.4 for the gap covers all five of its models, and the 7 to 17 above only ResNet-50. Its
# 10 in the last row is approximate.
#
# In the shipped runs, the gap after temperature scaling is near the top of the paper's range, and
# above it for ResNet-18 on CIFAR-100. The oracle calibrates unseen subtypes about as well as the
# paper's does, at about twice the ECE on seen ones.

# %%
quantities = ["temperature", "temperature_relief", "temperature_gap", "vector_gap"]
quantities += ["oracle_temperature", "oracle_unseen_ece", "oracle_seen_ece"]
ranges = beside_paper(runs, quantities, study.bins)
caption = "The paper's ranges, and our values. Gaps and ECEs are in percentage points."
table(ranges, caption, columns="model", points=True)

# %% [markdown]
# ## Answer: does recalibration close the calibration gap?

# %%
worse_of_two = sweep.groupby([*RUN, "temperature"], sort=False)["value"].max()
best_of_run = worse_of_two.groupby(RUN, sort=False).min()
best_compromise = best_of_run.groupby(["benchmark", "model"], sort=False).mean()
lines, still_open = [], 0
models_gaps = by_model(table_2.query("split == 'gap'"), "calibrator")
for (title, gap), compromise in zip(models_gaps, best_compromise, strict=True):
    still_open += gap["low"].drop("none").min() > 0
    after = (
        f"{estimate(gap.loc[name])} with {escape(label(name).lower())}"
        for name in fits
        if name != "none"
    )
    lines.append(
        f"- {title}: the gap goes from {points(gap['value']['none'])} points to {listed(after)}. "
        "In the average run, no plotted temperature brings both the seen and the unseen ECE below "
        f"{points(compromise)} points."
    )
verdict = "No" if still_open == len(lines) else "Possibly"
say(
    f"**{verdict}.** In {still_open} of {len(lines)} cases, the calibration gap's 95% interval "
    "stays above zero under every calibrator fitted on seen subtypes.",
    "\n".join(lines),
)
