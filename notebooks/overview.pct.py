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
# # The finding at a glance
#
# The site's first page embeds the outputs of this notebook, each by the `label` of its cell.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
bins = 15  # how many confidence bins ECE uses
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, finish
from subtype_shift.report.text import escape, listed, points, span
from subtype_shift.runs import Run
from subtype_shift.scorecard import claims
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
every_run = study.runs_to_show()  # on every split that has been run, and on other benchmarks too
runs = [run for run in every_run if run.record.split.benchmark == study.benchmark]

# %%
estimates = collect(
    runs,
    lambda run: estimate_metrics(
        run.seen, run.unseen, bins=study.bins, resamples=study.resamples_for(run)
    ),
)

# %%
# | label: finding
# | fig-alt: "For each model, lines of accuracy and confidence from seen to unseen subtypes."
shown = estimates.query("metric != 'ece' and split != 'gap'")
meanings = {
    "accuracy": "Accuracy: how often right",
    "confidence": "Confidence: how sure",
}
grid = sns.relplot(
    shown.assign(split=shown["split"].str.capitalize() + " subtypes").replace({"metric": meanings}),
    kind="line",
    x="split",
    y="value",
    hue="metric",
    style="metric",
    markers=MARKERS[:2],
    units="repeat",  # a line for each run
    estimator=None,
    alpha=0.6,
    linewidth=1,
    col="model",
    col_wrap=2,
    height=2.3,
    aspect=1.3,
)
# Write each mean beside its end of the lines: the larger of a pair above, the smaller below.
means = shown.groupby(["model", "split", "metric"], sort=False)["value"].mean()
for (model, split, _), value in means.items():
    x, side, step = (0, "right", -8) if split == "seen" else (1, "left", 8)
    higher = value == means.sort_index()[model, split].max()
    place = {"ha": side, "va": "bottom" if higher else "top", "textcoords": "offset points"}
    grid.axes_dict[model].annotate(f"{value:.0%}", (x, value), (step, 0), weight="bold", **place)
grid.set(xlim=(-0.45, 1.45), ylim=(0, 1.05)).set_axis_labels("", "Percent")
finish(grid, shown["benchmark"], percent="y")

# %% [markdown]
# Each pair of lines is one run, and the percentages are their means.

# %%
# | label: headline
GAPS = {"accuracy": "fall in accuracy", "confidence": "fall in confidence", "ece": "rise in ECE"}
METRICS = {"accuracy_gap": "accuracy", "confidence_gap": "confidence", "calibration_gap": "ece"}
printed = claims(*METRICS).query("where == 'Table 6'")
printed["metric"] = printed["quantity"].map(METRICS)
comparable = [run.title for run in runs if run.comparable and run.spec.protocol == "direct"]
comparable_values = printed.loc[
    printed["model"].isin(comparable) & (printed["benchmark"] == runs[0].source),
    ["model", "metric", "value"],
]
theirs = comparable_values.assign(model=comparable_values["model"] + ", the paper")
headline = pd.concat([estimates.query("split == 'gap'"), theirs]).sort_values(
    "model", kind="stable"
)
headline = headline.drop(columns=["benchmark", "split"]).replace({"metric": GAPS})
caption = "From seen to unseen subtypes, in percentage points, with 95% intervals."
table(headline, caption, columns="metric", points=True)

# %%
# | label: sources
gaps = estimates.query("split == 'gap'").round({"value": 3})  # as precise as the paper's
ranges = gaps.groupby(["model", "metric"])["value"].agg(["min", "max", "size"])
beside = comparable_values.join(ranges, on=["model", "metric"]).query("size > 1")
within = beside["value"].round(3).between(beside["min"], beside["max"]).sum()
comparison = (
    f"The paper's values are from one split, and {within} of the {len(beside)} lie within the range "
    "of our runs."
)
say(comparison if len(beside) else "", banner(runs).data)

# %% [markdown]
# ## Every model and dataset
#
# We measure the falls of every shipped model. CLINC150 comes with the runs of one split and the
# gaps of ten, so we use the ten.

# %%
resamples_of = {run: study.resamples_for(run) for run in every_run}
shown_already, usual = {(run.source, run.title) for run in every_run}, Study()
for run in shipped_runs("models"):
    if (run.source, run.title) not in shown_already:
        resamples_of[run] = usual.resamples_for(run)
losses = collect(
    sorted(resamples_of, key=lambda run: run.source != runs[0].source),
    lambda run: estimate_metrics(
        run.seen, run.unseen, ["accuracy", "confidence"], study.bins, resamples_of[run]
    ).query("split == 'gap'"),
).drop(columns="split")
on_text = losses["benchmark"] == "CLINC150, imported"
ten_splits = read_result("clinc150-diversity", "forecasts").query("n == 9")  # seen, as in the runs
ten_splits = ten_splits[["model", "split_seed", "metric"]].assign(value=ten_splits["truth"])
named = losses.loc[on_text, ["benchmark", "model", "seed", "metric"]]
ten_splits = named.merge(ten_splits)
ten_splits["repeat"] = "split " + ten_splits["split_seed"].astype(str) + ", seed 0"
losses = pd.concat([losses[~on_text], ten_splits], ignore_index=True)
losses.insert(0, "marker", losses.groupby(["benchmark", "model"], sort=False).ngroup() + 1)
losses["benchmark"] = losses["benchmark"].str.replace(" (extension)", "")
losses["benchmark"] = losses["benchmark"].str.removesuffix(", imported")
losses["metric"] = losses["metric"].map(GAPS)


def number_markers(panel: plt.Axes, numbered: np.ndarray, others: np.ndarray) -> None:
    """Write 1, 2, ... beside the `numbered` (x, y) positions, each on its emptiest side."""
    panel.figure.draw_without_rendering()  # settles the layout, so that pixels can be compared
    # No level angles, at which the line to a number would look like a minus sign.
    angles = np.radians([*range(30, 151, 15), *range(210, 331, 15)])
    offsets = 15 * np.c_[np.cos(angles), np.sin(angles)]  # in typographic points
    taken = panel.transData.transform([*numbered, *others]) * 72 / panel.figure.dpi
    for index, position in enumerate(numbered):
        candidates = taken[index] + offsets
        neighbours = np.delete(taken, index, axis=0)
        room = np.linalg.norm(candidates[:, None] - neighbours, axis=2).min(axis=1)
        taken = np.vstack([taken, candidates[room.argmax()]])
        panel.annotate(
            str(index + 1),
            position,
            offsets[room.argmax()],
            textcoords="offset points",
            size=10,
            ha="center",
            va="center",
            bbox={"pad": 0.3, "color": "white"},
            arrowprops={"arrowstyle": "-", "color": "black", "lw": 0.6, "shrinkA": 0},
        )


# %%
# | label: every-model
# | fig-alt: "Each model's fall in confidence against its fall in accuracy, with a key."
averaged = over_repeats(losses).set_index(["marker", "benchmark", "model", "metric"]).sort_index()
x = averaged.xs("fall in accuracy", level="metric")
y = averaged.xs("fall in confidence", level="metric")
shown = pd.DataFrame({"accuracy": x["value"], "confidence": y["value"]}).reset_index()
height = 0.185 * (len(shown) + shown["benchmark"].nunique())  # that of the key
grid = sns.relplot(
    shown,
    x="accuracy",
    y="confidence",
    hue="benchmark",
    style="benchmark",
    markers=MARKERS[: shown["benchmark"].nunique()],
    s=50,
    height=height,
    aspect=7 / height,
    zorder=4,
)
papers = printed.pivot(index=["benchmark", "model"], columns="metric", values="value")
papers = papers[["accuracy", "confidence"]]
plt.plot("accuracy", "confidence", "x", data=papers, c="grey", ms=5, label="the paper")
plt.hlines(y["value"], x["low"], x["high"], "gainsboro", lw=1, zorder=0, label="95% intervals")
plt.vlines(x["value"], y["low"], y["high"], "gainsboro", lw=1, zorder=0)
grid.set(xlim=(min(0, x["low"].min()), None), ylim=(min(0, y["low"].min()), None))
plt.locator_params(axis="y", nbins=5)
diagonal(grid, "equal falls")
plt.axline((0, 0), slope=0.5, color="grey", ls="--", lw=1, zorder=0, label="half as far")
grid.set_axis_labels("Fall in accuracy (points)", "Fall in confidence (points)")
key = [
    "\n".join([name, *(f"  {row.marker}  {row.model}" for row in rows.itertuples())])
    for name, rows in shown.groupby("benchmark", sort=False)
]
plt.annotate("\n".join(key), (1.03, 1), xycoords="axes fraction", va="top", size=9.5)
finish(grid, shown["benchmark"], percent="xy")
number_markers(grid.ax, shown[["accuracy", "confidence"]].to_numpy(), papers.to_numpy())

# %% [markdown]
# Each numbered marker is one model on one dataset. Below the dashed line, confidence falls less
# than half as far as accuracy, which is our rule for the same failure as the paper's.


# %%
# | label: exceptions
def change_with_temperature(run: Run) -> dict[str, float]:
    scale = Temperature.fit(run.predictions("seen_val"))
    before, after = (
        estimate_metrics(*pair, ["ece"], study.bins, 0).query("split == 'gap'")["value"].item()
        for pair in [(run.seen, run.unseen), (scale(run.seen), scale(run.unseen))]
    )
    return {"value": after - before}


fittable = [run for run in resamples_of if run.has_split("seen_val")]
widened = over_repeats(collect(fittable, change_with_temperature))["value"] > 0
splits = losses.groupby("marker")["split_seed"].nunique()
outside = shown.query("confidence >= accuracy / 2")
exceptions = [
    f"{escape(row.model)} on {escape(row.benchmark)} ({points(row.confidence)} points for "
    f"{points(row.accuracy)}, over {splits[row.marker]} split{'s' * int(splits[row.marker] > 1)})"
    for row in outside.itertuples()
]
say(
    "Our rule for the same failure is that confidence falls less than half as far as accuracy. "
    f"On average, {len(shown) - len(outside)} of these {len(shown)} models meet it"
    + (f", but not {listed(exceptions)}. " if exceptions else ". ")
    + f"Temperature scaling, the usual cure, widens the calibration gap for {widened.sum()} of "
    f"{len(widened)}."
)

# %%
# | label: losses
caption = "Each marker's falls in percentage points, with 95% intervals."
table(losses, caption, columns="metric", points=True, collapsed=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
# | label: opening
falls = over_repeats(estimates.query("split == 'gap'")).pivot(
    index="model", columns="metric", values="value"
)
if all(run.shipped for run in study.runs()):
    setting = "Train a classifier on trout and flatfish as *fish*, then show it a shark."
else:
    networks = listed(dict.fromkeys(escape(run.title) for run in study.runs()))
    setting = f"This site is a study of {networks} on **{escape(runs[0].source)}**."
barely = (falls["accuracy"] > 0) & (falls["confidence"] < falls["accuracy"] / 2)
say(
    f"{setting} On unseen subtypes of the classes that it knows, "
    f"**accuracy falls by {span(falls['accuracy'])} points, and confidence by "
    f"{'only ' if barely.all() else ''}{span(falls['confidence'])}.**"
)
