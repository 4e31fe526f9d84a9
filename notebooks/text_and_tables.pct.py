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
# # Are text and tabular models overconfident on unseen subtypes?
#
# The paper tests only image classifiers, with at most four seen
# [subtypes](../docs/glossary.md#subtype) in each [supertype](../docs/glossary.md#supertype). In this
# extension we test a text dataset, with up to twelve, and a tabular one.

# %% tags=["parameters"]
# Parameters. This page always shows the shipped runs, so only these two change it.
bins = 15  # of ECE, in all but the results over ten splits
resamples = 1000  # bootstrap resamples behind each 95% interval of a single run

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.optimize import curve_fit

from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, listed, points
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
shipped = {run.spec.model: run for run in shipped_runs("all") if run.imported}
runs = [shipped[model] for model in ("tf-idf", "minilm", "boosting")]
sweep = read_result("clinc150-diversity", "sweep")
ten_splits = read_result("clinc150-diversity", "forecasts").query("n == 9")  # "truth" is a gap
say(
    f"{banner(runs).data} The text models were also trained on nine more splits. These runs do not "
    "count as reproducing the paper."
)

# %% [markdown]
# ## The data and the models
#
# - **CLINC150** (Larson et al. 2019) has requests to a voice assistant, in 10 *domains*, such as
#   banking. Each has 15 *intents*, such as freezing an account, of which nine are
#   [seen](../docs/glossary.md#seen-and-unseen). We fit a logistic regression to **TF-IDF** vectors, and
#   another to the embeddings of **MiniLM**, a frozen sentence encoder.
# - **NSL-KDD** (Tavallaee et al. 2009) has 41 measurements of each network connection. Its
#   supertypes are normal traffic and four categories of attack. The unseen subtypes are the types of
#   attack that only its test file has. **Boosting** is gradient-boosted trees, trained on the 20%
#   subset of the training file. Normal traffic has no unseen subtype, so it is in neither test set.
#
# No setting was tuned. [Three short scripts](../docs/examples.md) train the models.
#
# ## The three gaps
#
# We measure the [gaps](../docs/glossary.md#gap) as [for images](rq1_calibration.ipynb), first on one
# [split](../docs/glossary.md#split).

# %%
estimates = collect(
    runs,
    lambda run: estimate_metrics(run.seen, run.unseen, bins=study.bins, resamples=study.resamples),
)[["model", "metric", "split", "value", "low", "high"]]
caption = "CLINC150's split 0 and NSL-KDD, in percentage points, with 95% intervals."
table(estimates, caption, columns="split", points=True)

# %% [markdown]
# The text models are well calibrated on seen intents, and
# [overconfident](../docs/glossary.md#overconfidence) on unseen ones. Boosting is badly calibrated even
# on *seen* attacks. Nearly all of those errors are on two types, `guess_passwd` and `warezmaster`,
# which have 17 rows in the training file and 2,175 in the test file. That drift also [defeats the
# monitor](monitor.ipynb#where-it-fails).
#
# One split can mislead, and for TF-IDF split 0 is the hardest of ten. So we judge the text models by
# all ten. Our [scorecard](scorecard.ipynb) calls a failure the same as the paper's if accuracy
# falls, [ECE](../docs/glossary.md#ece) rises, and confidence falls by **less than half** as much as
# accuracy.


# %%
def over_splits(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Average `value` over the splits, with a 95% t interval."""
    return over_repeats(rows[[*keys, "split_seed", "value"]])[[*keys, "value", "low", "high"]]


BEYOND_HALF = "confidence gap − half the accuracy gap"
by_split = ten_splits.set_index(["model", "split_seed", "metric"])["truth"].unstack()
by_split = by_split[["accuracy", "confidence", "calibration"]].add_suffix(" gap")
by_split[BEYOND_HALF] = by_split["confidence gap"] - by_split["accuracy gap"] / 2
mean_gaps = over_splits(by_split.melt(ignore_index=False).reset_index(), "model", "metric")
mean_gaps = mean_gaps.sort_values("model", ascending=False, kind="stable")
caption = "CLINC150 over ten splits, in percentage points, with 95% intervals."
table(mean_gaps, caption, columns="metric", points=True)

# %% [markdown]
# ## More seen subtypes
#
# The paper regresses overconfidence on 1/√*k*, where $k$ is a supertype's number of seen subtypes,
# so we call *a* + *b*/√*k* the paper's curve. The [forecast](forecast.ipynb) assumes more: that each
# gap is *b*/√*k*. We train on $k$ = 1 to 12 intents of each domain, on each of the ten splits. The
# seen sets are nested, and the same three intents stay unseen. Every model gets 96 sentences for each
# domain, against about 900 above, so its gaps are not comparable with those. Overconfidence is
# measured on the unseen intents.

# %%
# | code-fold: show
PAPER_CURVE, FORECAST_CURVE, POWER_CURVE = "a + b/√k", "b/√k", "b/k^p"
CURVES = {  # each with a first guess at its parameters
    PAPER_CURVE: (lambda k, a, b: a + b / np.sqrt(k), [0.1, 0.3]),
    FORECAST_CURVE: (lambda k, b: b / np.sqrt(k), [0.3]),
    POWER_CURVE: (lambda k, b, p: b / k**p, [0.3, 0.5]),
    "a + b/k": (lambda k, a, b: a + b / k, [0.1, 0.3]),
    "a − b log k": (lambda k, a, b: a - b * np.log(k), [0.3, 0.1]),
    "a + b exp(−ck)": (lambda k, a, b, c: a + b * np.exp(-c * k), [0.1, 0.3, 0.3]),
    "a − bk": (lambda k, a, b: a - b * k, [0.3, 0.01]),
}
k = np.arange(1.0, 13)


def fit(name: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a curve to a value at each k by least squares. Return the curve and its parameters."""
    curve, guess = CURVES[name]
    parameters, _ = curve_fit(curve, k, values, guess)
    return curve(k, *parameters), parameters


# %%
# | label: diversity-law
# | fig-alt: "For each model, overconfidence, the accuracy gap and the calibration gap against k
# |   from 1 to 12, with intervals and three fitted curves. The folded table has the values."
quantities = ["overconfidence", "accuracy gap", "calibration gap"]
sweep["quantity"] = sweep["metric"].replace(
    {"accuracy": quantities[1], "calibration": quantities[2]}
)
by_k = pd.concat(sweep[sweep["quantity"] == name] for name in quantities)
sweep_means = over_splits(by_k, "model", "quantity", "k")


def means_and_curves(data: pd.DataFrame, **_: object) -> None:
    margins = data["high"] - data["value"]
    plt.errorbar(k, data["value"], margins, fmt="ko", ms=3, lw=0.8, label="mean of ten splits")
    for name, style in {PAPER_CURVE: "-", FORECAST_CURVE: "--", "a − b log k": ":"}.items():
        plt.plot(k, fit(name, data["value"])[0], style, label=f"fit of {name}")


grid = sns.FacetGrid(sweep_means, row="model", col="quantity", sharey="col", height=2.1)
grid.map_dataframe(means_and_curves)
grid.set(xticks=[1, 4, 8, 12], ylim=(0, None)).set_axis_labels("Seen intents, k", "Points")
finish(grid, ["CLINC150"], percent="y")

# %% [markdown]
# All three fall as $k$ grows, so the paper's finding holds well past $k = 4$. But the dashed curve,
# *b*/√*k*, mostly starts too high and ends too low. The 95% intervals are wide because some splits
# have much harder unseen intents than others, at every $k$.

# %%
caption = "The figure's means, in percentage points, with 95% intervals."
table(sweep_means, caption, columns="quantity", points=True, collapsed=True)

# %% [markdown]
# To compare the curves, we fit each to nine splits, and take its mean absolute error on the tenth,
# for each split in turn. We subtract the error of the paper's curve on the same split, which removes
# the luck of that split. We also fit the exponent of $b/k^p$ to each split.

# %%
errors, exponents = [], []
for (model, quantity), rows in by_k.groupby(["model", "quantity"], sort=False):
    values = rows.pivot(index="split_seed", columns="k", values="value").to_numpy()
    for split, tenth in enumerate(values):
        other_nine = np.delete(values, split, axis=0).mean(axis=0)
        error = {name: np.abs(fit(name, other_nine)[0] - tenth).mean() for name in CURVES}
        labels = {"model": model, "quantity": quantity, "split_seed": split}
        for name in CURVES:
            errors.append(labels | {"curve": name, "value": error[name] - error[PAPER_CURVE]})
        _, (_, p) = fit(POWER_CURVE, tenth)  # the parameters of b/k^p
        exponents.append(labels | {"value": p})

# %%
differences = pd.DataFrame(errors).query("curve != @PAPER_CURVE")
curve_differences = over_splits(differences, "model", "curve", "quantity")
caption = (
    "Each curve's error minus that of the paper's a + b/√k, in percentage points, with 95% "
    "intervals. Negative is better than the paper's."
)
table(curve_differences, caption, columns="quantity", points=True, collapsed=True)

# %%
powers = over_splits(pd.DataFrame(exponents), "model", "quantity")
powers["quantity"] = powers["quantity"].str.capitalize()
caption = "The exponent p, with a 95% interval. It would be 0.5 if b/√k were the law."
table(powers, caption, columns="quantity", digits={"value": 2})

# %%
better = listed(
    f"{row.curve} ({row.model}'s {row.quantity})"
    for row in curve_differences.query("high < 0").itertuples()
)
line = curve_differences.query("quantity == 'overconfidence' and curve == 'a − bk'")["value"].max()
say(
    f"The curves that clearly beat the paper's are: {escape(better)}. For overconfidence, these data "
    f"hardly tell curves apart: a straight line errs by at most {points(line)} points more."
)

# %% [markdown]
# ## Limits
#
# The ten splits share their 150 intents, so their intervals say nothing about other datasets.
# MiniLM's pretraining text may well cover the unseen intents' topics. NSL-KDD has one split, in which
# a few types of attack have most of the rows, so we can judge only its estimates.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
boosting = estimates.query("model == 'Boosting' and split == 'gap'")
boosting = boosting.assign(metric=boosting["metric"].replace({"ece": "calibration"}) + " gap")
gaps = pd.concat([mean_gaps, boosting]).pivot(index="model", columns="metric")
gaps = gaps.loc[[run.title for run in runs]]
worse = (gaps["low"][["accuracy gap", "calibration gap"]] > 0).all(axis=1)
falls = gaps["value"]
same = worse & (falls["confidence gap"] < falls["accuracy gap"] / 2)
pairs = listed(
    f"{model} loses {points(row['confidence gap'])} for {points(row['accuracy gap'])}"
    for model, row in falls.iterrows()
)
verdict = "Yes" if worse.all() else "Not all of them"
if not same.all():
    verdict += f", but our rule for the same failure is not met by {listed(same.index[~same])}"
say(
    f"**{verdict}.** Accuracy falls and ECE rises for {worse.sum()} of {len(worse)} models, and the "
    "rule also needs confidence to fall by less than half as much as accuracy. In points of "
    f"confidence for points of accuracy, over ten splits of text and one of network traffic, {pairs}."
)
