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
# # The finding at a glance
#
# The site's first page embeds the outputs of this notebook.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
bins = 15  # of ECE and of reliability diagrams
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
from itertools import cycle

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import MODEL, over_repeats
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, finish
from subtype_shift.report.text import escape, listed, number, points
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.findings import judge_findings
from subtype_shift.scorecard.summary import MIXED, NOT_RUN, summarise
from subtype_shift.study.other_benchmarks import (
    runs_to_show,
    with_next_splits,
    with_other_benchmarks,
)
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import every_model
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = with_next_splits(study)
estimates = collect(
    runs, lambda run: estimate_metrics(run.seen, run.unseen, bins=study.bins, resamples=0)
)

# %%
# | label: opening
own_study = any(not run.shipped for run in study.runs())
say(
    f"This site is a study of {listed(dict.fromkeys(escape(run.title) for run in study.runs()))} on "
    f"**{escape(runs[0].source)}**. Each of its {len(runs[0].seen.classes)} classes has subtypes that "
    "the model trained on and subtypes that it never saw. Does its confidence fall as far as its "
    "accuracy does on the unseen ones? The method is that of *Subtype Robustness Is Not Just Accuracy* "
    "(arXiv:2608.00928)."
    if own_study
    else "Teach a classifier *fish* with trout and flatfish, then show it a shark. It will be wrong more "
    "often, and nearly as sure of itself. That is the finding of *Subtype Robustness Is Not Just "
    "Accuracy* (arXiv:2608.00928), and here is what our runs show."
)

# %%
# | label: finding
# | fig-alt: "For each model, two lines run from seen to unseen subtypes: one for accuracy and one for confidence. The text below the figure gives how far each falls."
shown = estimates.query("metric != 'ece' and split != 'gap'")
meanings = {
    "accuracy": "Accuracy: how often right",
    "confidence": "Confidence: how sure",
}
grid = sns.relplot(
    shown.assign(split=shown["split"].str.capitalize() + "\nsubtypes").replace(
        {"metric": meanings}
    ),
    kind="line",
    x="split",
    y="value",
    hue="metric",
    style="metric",
    markers=MARKERS[:2],
    units="repeat",
    estimator=None,
    col="model",
    height=3.2,
    aspect=0.9,
)
means = shown.groupby(["model", "split", "metric"], sort=False)["value"].mean()
for (model, split, _), value in means.items():
    x, side, step = (0, "right", -8) if split == "seen" else (1, "left", 8)
    higher = value == means.sort_index()[model, split].max()
    place = {"ha": side, "va": "bottom" if higher else "top", "textcoords": "offset points"}
    grid.axes_dict[model].annotate(f"{value:.0%}", (x, value), (step, 0), weight="bold", **place)
grid.set(xlim=(-0.45, 1.45), ylim=(0, 1.05)).set_axis_labels("", "Percent")
finish(grid, shown["benchmark"], percent="y")

# %% [markdown]
# Where the confidence line lies above the accuracy line,
# the model is more sure than it is right.

# %%
# | label: headline
gaps = estimates.query("split == 'gap'")
each_run = gaps.assign(low=gaps["value"], high=gaps["value"])  # so that the ends are their range
lines = []
for title, gap in by_model(each_run, "metric"):
    accuracy, confidence, error = (
        points(value) if low == high else f"{points(value)} ({points(low)} to {points(high)})"
        for value, low, high, *_ in gap.loc[["accuracy", "confidence", "ece"]].to_numpy()
    )
    lines.append(
        f"- {title}: accuracy falls by {accuracy}, confidence falls by {confidence}, and "
        f"calibration error rises by {error}."
    )
say(
    "The figure has a pair of lines for each training run. A **subtype** is a kind within a class, and it is *seen* "
    "if the model trained on it. **Confidence** is the probability that the model gives to its own answer, and "
    "**calibration error** is the mismatch between confidence and accuracy. "
    "These are the changes from seen to unseen subtypes, in percentage points. Where there are several "
    "runs, we give their mean and range. Each *split seed* is a random choice of the seen subtypes.",
    "\n".join(lines),
    banner(runs).data,
)


# %%
# | label: findings
def in_words(finding: pd.Series) -> str:
    if finding["standing"] == NOT_RUN:
        return f"- **{finding['finding']}.** The paper's: {finding['paper']}."
    ends = (
        points(end) if pd.isna(finding["digits"]) else number(end, int(finding["digits"]))
        for end in finding[["least", "most"]]
    )
    clear = f" It is clear in {finding['holds']} of our {finding['runs']} runs."
    return (
        f"- **{finding['finding']}.** {finding['measure']}: ours {' to '.join(dict.fromkeys(ends))}; "
        f"the paper's {finding['paper']}.{clear if finding['standing'] == MIXED else ''}"
    )


standings = summarise(judge_findings(with_other_benchmarks(study)))
say(
    *(
        f"**{standing}: {len(rows)} of the {len(standings)} findings**\n\n"
        + "\n".join(in_words(row) for _, row in rows.iterrows())
        for standing, rows in standings.groupby("standing", observed=True)
    )
)

# %%
# | label: every-model
# | fig-alt: "Confidence lost against accuracy lost on unseen subtypes, with a point for each model on each dataset, beside the line of equal losses. The table that follows has the values."
losses = collect(
    dict.fromkeys([*study.runs(), *every_model(), *runs_to_show(study)]),
    lambda run: estimate_metrics(
        run.seen, run.unseen, ["accuracy", "confidence"], study.bins, study.resamples
    ).query("split == 'gap'"),
).drop(columns="split")
losses.insert(0, "point", losses.groupby(MODEL, sort=False).ngroup() + 1)
averaged = over_repeats(losses).set_index(["point", *MODEL, "metric"])
x, y = (averaged.xs(metric, level="metric") for metric in ("accuracy", "confidence"))
shown = pd.DataFrame({"accuracy": x["value"], "confidence": y["value"]}).reset_index()
shown["dataset"] = shown["benchmark"].str.replace(r" \(extension\)|, imported", "", regex=True)
looks = {"markers": dict(zip(shown["dataset"].unique(), cycle("osH8"))), "s": 230, "height": 4.6}
grid = sns.relplot(shown, x="accuracy", y="confidence", hue="dataset", style="dataset", **looks)
for row in shown.itertuples():
    plt.text(row.accuracy, row.confidence, row.point, c="white", size=8, ha="center", va="center")
papers = paper.single_values("accuracy_gap", "confidence_gap") / 100
plt.plot("accuracy_gap", "confidence_gap", "x", data=papers, c="grey", ms=5, label="paper's runs")
grid.set(xlim=(min(0, x["value"].min()), x["value"].max() + 0.08))
plt.hlines(y["value"], x["low"], x["high"], "gainsboro", lw=1, zorder=0, label="95% intervals")
plt.vlines(x["value"], y["low"], y["high"], "gainsboro", lw=1, zorder=0)
grid.set(ylim=(min(0, y["low"].min()), None))
diagonal(grid, "equal losses")
grid.set_axis_labels("Accuracy lost (points)", "Confidence lost (points)")
finish(grid, shown["dataset"], percent="xy")

# %% [markdown]
# Each coloured point is one model on one dataset. On the dotted line, confidence would fall as far
# as accuracy.

# %%
# | label: losses
losses["metric"] += " lost"
caption = (
    "The model behind each numbered point, and its losses in percentage points, with 95% intervals."
)
table(losses, caption, columns="metric", points=True, collapsed=True)
