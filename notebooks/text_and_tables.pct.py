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
# # Are text and tabular models overconfident on unseen subtypes?
#
# **This page is our extension** of the [paper](https://arxiv.org/abs/2608.00928) that this book
# reproduces. The paper trains image classifiers to predict **supertypes**, such as fish, from some
# **seen subtypes** of each, such as trout. On **unseen subtypes**, such as shark, accuracy falls by
# much more than **confidence** (the highest probability), so the models become overconfident. The
# paper leaves language and tabular models untested. It also proposes that overconfidence shrinks
# like 1/√*k*, where $k$ is the number of seen subtypes in each supertype, but its experiment stops
# at $k = 4$. We test a text dataset and a tabular one, and larger $k$.
#
# - **CLINC150** (Larson et al. 2019) has requests to a voice assistant. Its supertypes are 10
#   *domains*, such as banking, and each has 15 subtypes, or *intents*, such as freezing an account.
#   In each domain, nine intents are seen and six unseen. We fit a logistic regression to **TF-IDF**
#   vectors, which are word counts that weigh rare words more, and another to the embeddings of
#   **MiniLM**, a frozen, pretrained sentence encoder. MiniLM's pretraining text may well cover the
#   unseen intents' topics.
# - **NSL-KDD** (Tavallaee et al. 2009) has 41 measurements of each network connection. We use its
#   test file, and the 20% subset of its training file. Its supertypes are normal traffic and four
#   categories of attack. The unseen subtypes are the types of attack that only its test file has.
#   The model, **Boosting**, is gradient-boosted trees. Normal traffic has no unseen subtype, so it
#   is trained on but left out of both the seen and the unseen test set.
#
# No setting was tuned. [Three short scripts](../docs/examples.md) train the models outside our
# library, and import their outputs into it, which is why they are labelled "imported" below.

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

from subtype_shift import Monitor
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.monitoring.trials import run_trials
from subtype_shift.remedies.stand_ins import forecast
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, dots_with_intervals, finish
from subtype_shift.report.text import estimate, listed, number, points
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
shipped = {run.spec.model: run for run in shipped_runs("all") if run.imported}
runs = [shipped[model] for model in ("tf-idf", "minilm", "boosting")]
folds = {}
for run in runs:
    own = Study(benchmark=run.record.split.benchmark, models=[run.spec.model], runs_dir=run.store)
    folds[run] = [outputs([fold]) for fold in own.folds()]
sweep = read_result("clinc150-diversity", "sweep")
# In `forecasts`, "raw" is a gap on held-out intents, "value" its forecast, "truth" the real gap.
forecasts = read_result("clinc150-diversity", "forecasts")
RUN_DETAILS = [name for name in RUN if name != "model"]  # left out of the tables
say(
    banner(runs).data,
    "This page always shows the runs that come with the project, which do not count as reproducing "
    "the paper. A **split** is one random choice of which CLINC150 intents are seen. We use split "
    "0, except where we say ten splits. NSL-KDD has only the one split that its files fix.",
)

# %% [markdown]
# ## The three gaps
#
# As [for images](rq1_calibration.ipynb), a **gap** is how much worse a metric is on unseen
# subtypes: the fall in accuracy, the fall in confidence, or the rise in the expected calibration
# error (ECE), which is the **calibration gap**. ECE is the mean distance between confidence and
# accuracy, over bins of confidence. Every supertype counts equally.

# %%
# The column "split" is "seen", "unseen" or "gap".
estimates = collect(
    runs,
    lambda run: estimate_metrics(run.seen, run.unseen, bins=study.bins, resamples=study.resamples),
).drop(columns=RUN_DETAILS)
caption = (
    "Accuracy, confidence and ECE, in percentage points, with 95% intervals. TF-IDF and MiniLM are "
    "tested on CLINC150, and Boosting on NSL-KDD."
)
table(estimates, caption, columns="split", points=True)

# %% [markdown]
# The text models are well calibrated on seen intents, and overconfident on unseen ones. The
# pretrained MiniLM is more accurate there, but also more confident, so its calibration gap is no
# smaller. Boosting is badly calibrated even on *seen* attacks, because [some are rare in training
# and common in the test file](#the-monitor).
#
# We also trained on ten splits of CLINC150, and give the mean of each result over them with a 95%
# *t* interval. The splits share their 150 intents, so such an interval describes only the variation
# between splits, and says nothing about other datasets.


# %%
# | code-fold: show
def over_splits(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Average `value` within each split, and then over the splits, with a 95% interval."""
    each = rows.groupby([*keys, "split_seed"], sort=False, as_index=False)["value"].mean()
    return over_repeats(each)[[*keys, "value", "low", "high"]]


# `forecasts` holds each split's measured gaps ("truth"), for n seen intents in each domain.
nine_seen = forecasts.query("n == 9")
mean_gaps = over_splits(nine_seen.assign(value=nine_seen["truth"]), "model", "metric")
mean_gaps["metric"] += " gap"
caption = "The gaps on CLINC150 over ten splits, in percentage points, with 95% intervals."
table(mean_gaps, caption, columns="metric", points=True)

# %% [markdown]
# Here too, accuracy falls by more than confidence does, and ECE rises. For TF-IDF, split 0 is the
# hardest of the ten.
#
# ## The forecast
#
# The [forecast](remedies.ipynb) predicts the gaps from seen subtypes alone. Each of three
# **cross-validation models** is trained on $m$ of a supertype's $n$ seen subtypes, and tested on
# the rest, its **held-out subtypes**. Their gaps are multiplied by √(*m*/*n*), the **√(m/n)
# correction**, because the full model knows more subtypes.

# %%
predicted = collect(
    runs, lambda run: forecast(folds[run], study.bins, study.resamples).reset_index()
).drop(columns=["raw", *RUN_DETAILS])
measured = estimates.query("split == 'gap'").drop(columns="split")
measured = measured.replace({"metric": {"ece": "calibration"}})
both = pd.concat([predicted.assign(split="forecast"), measured.assign(split="measured")])
caption = "The forecast gaps beside the measured ones, in percentage points, with 95% intervals."
table(both, caption, columns="split", points=True)

# %%
# | label: forecast-on-text-and-tables
# | fig-alt: "For each model, the forecast and the measured gap in accuracy, confidence and
# |   calibration, as dots with intervals. The table before it has the values."
shown = both.assign(metric=pd.Categorical(both["metric"], both["metric"].unique()))
looks = {"marker": MARKERS, "offset": [-0.12, 0.12]}
grid = sns.FacetGrid(shown, col="model", hue="split", hue_kws=looks, height=2.3, aspect=1.15)
grid.map_dataframe(dots_with_intervals, y="metric")
for panel in grid.axes.flat:
    panel.axvline(0, color="grey", ls=":", lw=1, label="no gap")
grid.set_axis_labels("Gap (points)", "")
finish(grid, ["CLINC150", "NSL-KDD"], percent="x")

# %% [markdown]
# The horizontal lines are 95% intervals. Every measured gap lies inside its forecast's interval. On
# text, the forecast is too low for accuracy and for calibration. On NSL-KDD the intervals are too
# wide to be of much use, since most of a category's rows belong to just a few types of attack.
#
# ## The monitor
#
# The [monitor](monitor.ipynb) estimates the accuracy of a batch without labels, from how far its
# confidence has fallen. It raises an **alarm** if that fall is more than chance and the mix of
# classes explain. We draw five batches of up to 2,000 test rows at each **unseen share**, the
# percentage of rows that are of unseen subtypes. NSL-KDD's batches hold only attacks. Here we weigh
# rows equally, as in deployment, and not supertypes, so Boosting's accuracy differs from that in
# the first table.

# %%
# | code-fold: show
monitors = {run: Monitor.fit(folds[run], run.predictions("seen_val")) for run in runs}
trials = collect(runs, lambda run: run_trials(monitors[run], outputs([run])))

# %%
measures = {
    "truth": "true accuracy",
    "estimate": "estimate",
    "width": "interval's width",
    "covered": "interval holds the truth",
    "alarm": "alarms",
    "error": "absolute error",
}
monitored = trials.groupby(["model", "share"], sort=False)[list(measures)].mean()
monitored = monitored.rename(columns=measures).reset_index(names=["model", "unseen share"])
caption = (
    "The monitor's estimate and its 95% interval, over five batches. “Interval holds the truth” "
    "and “Alarms” are percentages of batches. Errors and widths are in percentage points, and the "
    "rest in percent."
)
table(monitored, caption, points=True)

# %% [markdown]
# On text the estimate follows the truth. **For Boosting on NSL-KDD, the monitor fails.** With no
# unseen attacks at all, its estimate is far too high, its interval misses the truth in every batch,
# and it raises an alarm every time. With unseen attacks the interval holds the truth only by being
# very wide. The cause is that the model does much worse on the test file even for *seen* types of
# attack:

# %%
drift = pd.DataFrame(
    {"data": name, "accuracy": split.correct.mean(), "confidence": split.confidence.mean()}
    for name, split in zip(
        ["Training file, validation rows", "Test file, seen attacks", "Test file, unseen attacks"],
        outputs([runs[-1]]),
        strict=True,
    )
)
caption = "Boosting on NSL-KDD, in percent. The validation rows include normal traffic."
table(drift, caption, points=True)

# %% [markdown]
# Accuracy on seen attacks falls by over 20 points. Nearly all of those errors are on two types,
# `guess_passwd` and `warezmaster`, which have 17 rows in the training file and 2,175 in the test
# file. Confidence falls by only about one point. That is enough for an alarm, but too little for
# the monitor to infer most of the loss. These trials use confidence alone: with 100 labels, the
# monitor [measures this loss well](../docs/monitor.md#how-well-it-works).
#
# ## How overconfidence falls with the number of seen subtypes
#
# In this experiment, the **k-sweep**, we train on $k$ = 1 to 12 intents of each domain, always with
# 96 sentences for each domain. The seen intents at each $k$ include those at $k - 1$, and the same
# three intents of each domain stay unseen. We do so on each of ten splits. The models above had
# about 900 sentences for each domain, so their gaps are not comparable with those at $k = 9$ here.
# **Overconfidence** is mean confidence minus accuracy on unseen intents.
#
# The paper regresses its supertypes' overconfidence on 1/√*k* (and on seen accuracy), so we call
# *a* + *b*/√*k* the paper's curve. The forecast's correction assumes more: that each gap is
# *b*/√*k*, and so halves when $k$ is four times as large. The code defines those two curves and
# five alternatives, and the figure draws three of the seven.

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
# |   from 1 to 12, with intervals and three fitted curves. The table that follows has the values."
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


grid = sns.FacetGrid(sweep_means, row="model", col="quantity", sharey="col", height=2.5)
grid.map_dataframe(means_and_curves)
grid.set(xticks=[1, 4, 8, 12], ylim=(0, None)).set_axis_labels("Seen intents, k", "Points")
finish(grid, ["CLINC150"], percent="y")

# %% [markdown]
# All three quantities fall as $k$ grows, even with a fixed number of training sentences: the
# paper's finding holds well past $k = 4$. But the dashed curve, *b*/√*k*, mostly starts too high
# and ends too low. The lines through the dots are 95% intervals. They are wide because some splits
# have much harder unseen intents than others, at every $k$.

# %%
caption = "The k-sweep's means over ten splits, in percentage points, with 95% intervals."
table(sweep_means, caption, columns="quantity", points=True, collapsed=True)

# %% [markdown]
# A curve with more parameters tends to fit better, so we compare the curves by their **prediction
# error**: fit a curve to nine splits, and take its mean absolute error on the tenth, for each split
# in turn. Most of that error comes from how easy or hard the tenth split happens to be, which
# affects all curves alike. So we subtract the error of the paper's curve on the same split.

# %%
# | code-fold: show
errors, exponents = [], []
for (model, quantity), rows in by_k.groupby(["model", "quantity"], sort=False):
    values = rows.pivot(index="split_seed", columns="k", values="value").to_numpy()
    for split, tenth in enumerate(values):
        other_nine = np.delete(values, split, axis=0).mean(axis=0)
        error = {name: np.abs(fit(name, other_nine)[0] - tenth).mean() for name in CURVES}
        labels = {"model": model, "quantity": quantity, "split_seed": split}
        for name in CURVES:
            found = {"difference": error[name] - error[PAPER_CURVE], "error": error[name]}
            errors.append(labels | {"curve": name} | found)
        _, (_, p) = fit(POWER_CURVE, tenth)  # the parameters of b/k^p
        exponents.append(labels | {"value": p})

# %%
errors = pd.DataFrame(errors).melt(["model", "quantity", "curve", "split_seed"], var_name="measure")
in_points = errors.assign(value=100 * errors["value"])
compared = over_splits(in_points, "model", "curve", "quantity", "measure")
curve_differences = compared.query("measure == 'difference'").drop(columns="measure")
curve_differences = curve_differences[curve_differences["curve"] != PAPER_CURVE]
caption = (
    "Each curve's prediction error minus that of the paper's a + b/√k, in percentage points, with "
    "95% intervals. Negative is better than the paper's."
)
table(curve_differences, caption, columns="quantity", digits={"value": 2})

# %%
curve_errors = compared.query("measure == 'error'").drop(columns="measure")
caption = "The prediction errors themselves, in percentage points, with 95% intervals."
table(curve_errors, caption, columns="quantity", digits={"value": 2}, collapsed=True)

# %% [markdown]
# For overconfidence and the calibration gap, no alternative clearly beats the paper's curve. That
# is weak support, since even the straight line $a - bk$ predicts about as well. The accuracy gap
# separates the curves better, and for TF-IDF the logarithm and the power $b/k^p$ both beat the
# paper's. The exponent $p$ says how fast each quantity falls. It would be 0.5 if *b*/√*k* were
# the law.

# %%
powers = over_splits(pd.DataFrame(exponents), "model", "quantity")
caption = "The exponent p, fitted to each split by itself: its mean, with a 95% interval."
table(powers, caption, columns="quantity", digits={"value": 2})

# %% [markdown]
# ## Should the forecast's √(m/n) correction change?
#
# Five of the six exponents above are below 0.5, which suggests that the correction shrinks the
# forecast too much. But the k-sweep holds the number of training sentences fixed, whereas a
# cross-validation model has both fewer intents and fewer sentences. So we test the correction
# directly. On each split we made the forecast with $n$ = 3, 6, 9 and 12 seen intents in each
# domain, and measured the true gaps on the other $15 - n$. With two models and ten splits, that
# makes 80 forecasts of each gap. A forecast's interval is widened when few intents are unseen,
# since the true gap is then noisier.
#
# Here $m/n$ is always 2/3, so the correction is a factor of 0.82. We compare it with three
# alternatives: no correction, one fitted factor, and a fitted factor for each gap. The factors are
# fitted to nine splits and evaluated on the tenth. The comparison uses CLINC150 alone.


# %%
# | code-fold: show
def best_factors(rows: pd.DataFrame) -> tuple[float, pd.Series]:
    """Fit truth = factor × uncorrected gap by least squares: for all three gaps, and for each."""
    products = pd.DataFrame({"xy": rows["raw"] * rows["truth"], "xx": rows["raw"] ** 2})
    sums = products.groupby(rows["metric"], sort=False).sum()
    return sums["xy"].sum() / sums["xx"].sum(), sums["xy"] / sums["xx"]


# "raw" is the uncorrected forecast, and "value" the corrected one.
rivals = []
for split, tenth in forecasts.groupby("split_seed"):
    one, each = best_factors(forecasts[forecasts["split_seed"] != split])
    factors = {
        "no correction": 1,
        "one fitted factor": one,
        "a factor for each gap": tenth["metric"].map(each),
    }
    usual_error = (tenth["value"] - tenth["truth"]).abs()
    rivals.append(tenth.assign(measure="Error with √(m/n)", value=usual_error))
    for name, factor in factors.items():
        error = (factor * tenth["raw"] - tenth["truth"]).abs()
        rivals.append(tenth.assign(measure=f"Change with {name}", value=error - usual_error))

# %%
rivals = pd.concat(rivals)
with_overall = pd.concat([rivals.assign(metric="all three"), rivals])
correction_errors = over_splits(with_overall, "model", "measure", "metric")
correction_errors = correction_errors.sort_values("model", ascending=False, kind="stable")
caption = (
    "The forecast's mean absolute error for each gap, and how each alternative changes it, in "
    "percentage points, with 95% intervals. A negative change means that the alternative is better."
)
table(correction_errors, caption, columns="metric", points=True)

# %%
one, each = best_factors(forecasts)
by_gap = forecasts.assign(
    bias=forecasts["value"] - forecasts["truth"],
    covered=forecasts["truth"].between(forecasts["low"], forecasts["high"]),
).groupby("metric", sort=False)
coverage = pd.DataFrame(
    {
        "forecast minus truth": by_gap["bias"].mean(),
        "95% interval holds the truth": by_gap["covered"].mean(),
        "best factor": each,
    }
).reset_index()
caption = (
    "The 80 forecasts of each gap, made with √(m/n): their mean error with its sign, in percentage "
    "points, and the percentage of their intervals that contain the true gap. The best factor is "
    "the least-squares fit, to compare with the correction's 0.82."
)
table(coverage, caption, points=True, digits={"best factor": 2})

# %% [markdown]
# **We keep the correction.** Over all three gaps, no alternative is clearly better for either
# model. A factor nearer 1 would improve the forecast of the calibration gap, which is too low here,
# but worsen that of the confidence gap. Dropping the correction for the calibration gap alone would
# help both models, but one gain among many comparisons on one dataset may be luck, and the k-sweep
# shows that this gap does fall with $k$. So on text, expect the forecasts of the accuracy and
# calibration gaps to be too low, and their intervals too narrow.
#
# ## Answer

# %%
gaps = measured.pivot(index="model", columns="metric")
overconfident = (gaps["low"][["accuracy", "calibration"]].min(axis=1) > 0) & (
    gaps["value", "confidence"] < gaps["value", "accuracy"]
)
monitor_error = trials.groupby("model", sort=False)["error"].mean()
lines = [
    f"- **{model}**: the accuracy gap is {points(gap['accuracy'])} points, the confidence gap "
    f"{points(gap['confidence'])} and the calibration gap {points(gap['calibration'])}. The "
    f"monitor is off by {points(error)} on average."
    for model, error in monitor_error.items()
    for gap in [gaps["value"].loc[model]]
]
falls = powers.query("quantity == 'overconfidence'").to_dict("records")
rates = listed(f"{estimate(row, 2)} for {row['model']}" for row in falls)
say(
    f"**{'Yes' if overconfident.all() else 'Not in every case'}.** For {overconfident.sum()} of "
    f"{len(overconfident)} models, accuracy falls, confidence falls by less, and ECE rises, with "
    "95% intervals that exclude zero for accuracy and ECE. The monitor works on text. Without "
    "labels it fails on NSL-KDD, where accuracy falls even on seen subtypes. On split 0:",
    "\n".join(lines),
    "On text, overconfidence falls as the number k of seen intents grows, but more slowly than "
    f"b/√k: a fit of b/k^p gives p = {rates}, not 0.5. The paper's a + b/√k "
    "fits that fall, and so do other curves.",
    "On text, the forecasts of the accuracy and calibration gaps are too low. One factor fitted to "
    f"all three gaps would be {number(one, 2)} in place of 0.82, and would raise each forecast "
    f"by {number(100 * (one / np.sqrt(2 / 3) - 1), 0)}%. It is not clearly more accurate, so we "
    "keep the √(m/n) correction.",
)
