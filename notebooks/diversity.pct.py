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
# # Which supertypes suffer most on unseen subtypes?
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. On unseen subtypes it
# [loses accuracy and becomes overconfident](rq1_calibration.ipynb), but some supertypes suffer far
# more than others.
#
# The [paper](https://arxiv.org/abs/2608.00928) that this book reproduces studies this on IN-25, its
# benchmark of 25 supertypes from ImageNet. It finds that a supertype suffers less the more seen
# subtypes it has, with a rank correlation of −0.82. It also finds that adding subtypes helps even
# when the number of images stays the same. It does not test this on CIFAR-100, so **on CIFAR-100
# this page is an extension** of the paper. Tables and figures are numbered as in the paper.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
cheap_model = "resnet9"  # the model of the experiments that need many runs
bins = 15  # of ECE and of reliability diagrams
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.stats import ttest_rel

from subtype_shift.analysis.diversity import gaps_by_distance, spearman
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, finish
from subtype_shift.report.text import escape, estimate, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.scorecard import beside_paper
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, collect, supertypes_of

sns.set_theme(**THEME)
study = notebook_study(globals())
# By default one split, since a supertype has other seen subtypes in each.
runs = study.runs_to_show(one_split=not study.split_seeds)
studies = study.on_each_benchmark()
banner(runs)

# %% [markdown]
# ## Table 11: accuracy and overconfidence of each supertype
#
# We first compare each supertype's accuracy on its seen and on its unseen subtypes.

# %%
# | label: supertypes
# | fig-alt: "For each model and benchmark, a scatter of supertypes: unseen accuracy against seen
# |   accuracy, beside the diagonal. Table 11 has the values."
supertypes = collect(runs, lambda run: supertypes_of(run, study.bins))
supertypes["supertype"] = supertypes["supertype"].map(readable)
grid = sns.relplot(
    supertypes.assign(panel=supertypes["model"] + "\n" + supertypes["benchmark"]),
    x="seen_accuracy",
    y="unseen_accuracy",
    col="panel",
    col_wrap=2,
    height=2.4,
)
grid.set(xlim=(0, 1.02), ylim=(-0.02, 1.02)).set_axis_labels(
    "Seen accuracy (%)", "Unseen accuracy (%)"
)
diagonal(grid, "no loss")
finish(grid, supertypes["benchmark"], percent="xy")

# %% [markdown]
# Each point is one supertype, and its distance below the dotted line is the accuracy that it loses.
# In the [shipped runs](../site/introduction.qmd#the-benchmarks), supertypes with much the same seen
# accuracy lose anything from very little to nearly all of it. An average over supertypes hides
# that.
#
# Table 11 adds two measures of calibration. A supertype's **overconfidence** is its mean confidence
# minus its accuracy, on its unseen subtypes. [Expected calibration error](rq1_calibration.ipynb)
# (ECE) is the average mismatch between the two, in either direction. The supertypes have the
# dataset's own names, such as CIFAR-100's *vehicles 1* and *vehicles 2*.

# %%
measures = ["seen_accuracy", "unseen_accuracy", "seen_ece", "unseen_ece", "overconfidence"]
# RUN lists the columns that identify a run: its benchmark, model and seeds.
table_11 = supertypes.melt([*RUN, "supertype"], ["seen_subtypes", *measures], "metric")
caption = "Table 11. Each supertype, in percentage points; the largest fall in accuracy first."
table(table_11, caption, columns="metric", points=True, digits={"seen_subtypes": 0}, collapsed=True)

# %%
lines = []
for title, found in by_model(table_11.query("metric == 'overconfidence'"), "supertype"):
    values = found["value"]
    lines.append(
        f"- {title}: overconfidence runs from {points(values.min())} points "
        f"({escape(values.idxmin())}) to {points(values.max())} ({escape(values.idxmax())})."
    )
say("\n".join(lines))

# %% [markdown]
# ## Rank correlation: a worked example
#
# **Spearman's ρ** is the ordinary correlation of ranks. It is −1 if overconfidence falls whenever
# the number of seen subtypes rises, whatever the shape of the fall. These six supertypes are made
# up.

# %%
# | code-fold: show
toy = pd.DataFrame(
    {"seen_subtypes": [1, 1, 2, 3, 5, 9], "overconfidence": [0.5, 0.3, 0.4, 0.2, 0.1, 0.15]}
)
by_hand = np.corrcoef(toy["seen_subtypes"].rank(), toy["overconfidence"].rank())[0, 1]

assert np.isclose(by_hand, spearman(toy, "seen_subtypes")[0])
say(f"ρ is {number(by_hand, 2)}.")

# %% [markdown]
# ## Figure 5: does the number of seen subtypes predict overconfidence?
#
# A correlation needs the number of seen subtypes, $n$, to differ between supertypes. On
# Tiny-ImageNet it does, because some supertypes have more subtypes than others. In the usual
# CIFAR-100 split it is always 3, so there we train the small ResNet-9 (the `cheap_model` parameter)
# on an **uneven split**: the supertypes get 1, 2, 3 or 4 seen subtypes, five supertypes at each
# count. Chance assigns these counts, so a supertype's difficulty cannot decide its count.
#
# As in the paper, more subtypes also mean more training images, which biases the model towards
# those classes. The **prior-corrected** version removes that bias, by subtracting the log of each
# class's number of training images from its logit, the score before the softmax.

# %%
varied = [run for run in runs if run.seen_subtype_counts.nunique() > 1]
uneven_runs = list(dict.fromkeys([*study.control_runs("uneven"), *varied]))


def with_and_without_prior(run: Run) -> pd.DataFrame:
    versions = {"as trained": supertypes_of(run, study.bins)}
    if not run.imported:  # an imported run does not say how many images it trained on
        versions["prior-corrected"] = supertypes_of(run, study.bins, correct_prior=True)
    return pd.concat(versions, names=["version"]).reset_index("version")


counts = collect(uneven_runs, with_and_without_prior)
still_to_run = "" if study.control_runs("uneven") else study.to_train("uneven")
say(banner(uneven_runs).data, still_to_run)

# %%
# | label: figure-5
# | fig-alt: "For each model and benchmark, a point for each supertype and a fitted curve, as
# |   trained and with the class prior corrected. The tables that follow have the values."
if uneven_runs:
    shown = counts.assign(panel=counts["model"] + "\n" + counts["benchmark"])
    looks = {"marker": MARKERS, "linestyle": ["-", "--"]}
    grid = sns.FacetGrid(
        shown, col="panel", col_wrap=2, hue="version", hue_kws=looks, sharex=False, aspect=1.2
    )

    def points_and_curve(data: pd.DataFrame, marker: str, linestyle: str, **style: object) -> None:
        n, over = data["seen_subtypes"], data["overconfidence"]
        smooth = np.geomspace(n.min(), n.max())
        curve = np.polyval(np.polyfit(n**-0.5, over, 1), smooth**-0.5)
        plt.plot(smooth, curve, linestyle, color=style["color"], label=f"{style['label']}, fitted")
        plt.scatter(n, over, marker=marker, s=18, alpha=0.6, **style)
        plt.gca().xaxis.get_major_locator().set_params(integer=True)

    grid.map_dataframe(points_and_curve)
    grid.set_axis_labels("Seen subtypes, n", "Overconfidence (points)")
    finish(grid, shown["benchmark"], percent="y")

# %% [markdown]
# **Figure 5** has a point for each supertype. Each curve is the best fit of *a* + *b*/√*n*, the
# shape that the paper proposes. In the shipped runs the curve slopes down, and the prior correction
# flattens it in part. The scatter around it is wide.

# %%
figure_5 = counts.filter([*RUN, "version", "supertype", "seen_subtypes", *measures])
if uneven_runs:
    figure_5["supertype"] = figure_5["supertype"].map(readable)
table(figure_5, "Figure 5's numbers, in percentage points.", points=True, collapsed=True)

# %% [markdown]
# The paper makes two more checks. First, it regresses overconfidence on 1/√*n* and on seen accuracy
# together, to see whether $n$ is merely a proxy for difficulty. A *t* statistic beyond about ±2
# says that a predictor matters. In the shipped runs, $n$ passes that mark on Tiny-ImageNet only,
# and seen accuracy never does.
#
# Second, it tries a **triage** rule: trust only the half of the supertypes that have the most seen
# subtypes, and average their overconfidence. Supertypes tied at the cut share the remaining places
# equally. In the shipped runs, triage helps less than in the paper.

# %%
quantities = [
    "diversity_rho",
    "diversity_t",
    "seen_accuracy_t",
    "overconfidence",
    "triaged_overconfidence",
]
trained = [run for run in uneven_runs if not run.imported]
checks = pd.concat(
    [
        beside_paper(uneven_runs, quantities).assign(version="as trained"),
        beside_paper(trained, quantities, correct_prior=True).assign(version="prior-corrected"),
    ]
).drop(columns="measured in the paper on", errors="ignore")
caption = (
    "Spearman's ρ, the regression and the triage rule. Overconfidence is in percentage points. "
    "The paper's values are for ResNet-50 on IN-25."
)
table(checks, caption, columns="version", points=True)

# %% [markdown]
# ## Other predictors of overconfidence
#
# Could anything else warn us about a supertype, without unseen data? **Dispersion** is the
# root-mean-square distance of its training images' feature vectors from their mean. **Margin** is
# the mean difference between the two largest probabilities, on its validation images. The paper
# finds that neither predicts overconfidence. In the shipped runs neither does so consistently.
# Seen accuracy does a little, but adds nothing to $n$ in the regression above. With this many tests, expect a small p-value now and then by chance. A
# constant predictor has an undefined correlation.


# %%
def correlations(run: Run) -> pd.DataFrame:
    found = supertypes_of(run, study.bins)
    return pd.DataFrame(
        {"predictor": predictor, "metric": metric, "value": value}
        for predictor in ("seen_subtypes", "seen_accuracy", "dispersion", "margin")
        for metric, value in zip(["rho", "p-value"], spearman(found, predictor), strict=True)
    )


predictors = collect(dict.fromkeys([*runs, *uneven_runs]), correlations)  # each run once
caption = "Spearman's ρ of each predictor, taken alone, with a supertype's overconfidence."
table(predictors, caption, columns="metric", digits={"rho": 2, "p-value": 4})

# %% [markdown]
# ## Table 12: more seen subtypes, with the same number of images
#
# The **k-sweep** trains on $k$ = 1, 2, 3 and 4 subtypes of every supertype, adding one at a time.
# The unseen subtypes stay the same: one of each supertype. So do the training time and the number
# of images, which is what a single subtype per supertype can supply. That is fewer than usual, so
# these runs are labelled *scaled down*. On Tiny-ImageNet, most supertypes run out of subtypes
# before $k$ = 4, which weakens the test.
#
# The **calibration gap** is unseen ECE minus seen ECE. In the paper, on IN-25, it falls from 31
# percentage points at $k$ = 1 to 23 at $k$ = 4. But the gap also shrinks when *seen* ECE rises, as
# it does in the shipped runs, where each subtype gets fewer images as $k$ grows. So judge by the
# *change in overconfidence*, which compares the models on the same unseen images.

# %%
sweeps = [each.control_runs("k_sweep") for each in studies]
baseline = {run: sweep[0] for sweep in sweeps for run in sweep}  # the run with the smallest k


def at_k(run: Run) -> pd.DataFrame:
    found = estimate_metrics(run.seen, run.unseen, ["ece", "accuracy"], study.bins, resamples=0)
    change = {"split": "unseen", "metric": "change in overconfidence", "value": 0.0}
    if run != baseline[run]:
        before, after = (
            supertypes_of(each).sort_values("supertype")["overconfidence"]
            for each in (baseline[run], run)
        )
        low, high = ttest_rel(after, before).confidence_interval()
        change |= {"value": after.mean() - before.mean(), "low": low, "high": high}
    images = {"split": "train", "metric": "images", "value": len(run.manifest.rows("train"))}
    rows = pd.concat([found, pd.DataFrame([change, images])])
    return rows.assign(k=run.record.split.seen_per_supertype)


table_12 = collect(baseline, at_k)
say(banner(list(baseline)).data, study.to_train("k_sweep"))

# %%
caption = (
    "Table 12. The k-sweep, in percentage points, with a column for each k. The change is from "
    "k = 1, on the same unseen images, with a 95% interval over supertypes."
)
table(table_12, caption, columns="k", points=True, digits={"images": 0})

# %% [markdown]
# ## Taxonomic distance from an unseen subtype to the seen ones
#
# The paper's iNat-25 benchmark has species from iNaturalist as its subtypes. There the taxonomy
# says how new an unseen species is, without asking any model: its nearest seen relative is in the
# same genus, in the same family, or only in the same order. The paper describes this measure and
# never reports it, so **this section is our extension**. If the raven and the great tit are seen,
# the carrion crow shares its genus with a seen bird, the magpie its family, and the blackbird only
# its order.
#
# With a run on iNat-25, a table here gives the accuracy, confidence and calibration
# [gaps](rq1_calibration.ipynb) at each of those three distances. It compares the unseen species at
# a distance only with seen images of the same supertypes.

# %%
by_distance = collect(
    [run for run in runs if run.record.split.benchmark == "inat25"],
    lambda run: gaps_by_distance(run.seen, run.unseen, study.bins, study.resamples),
).query("split == 'gap'")
not_run = (
    "**Not run yet.** This command trains that run, with iNaturalist in the folder `DIR`:\n\n"
    "    subtype-shift train -p benchmark inat25 -p models resnet50 --data DIR"
)
caption = "The gaps on iNat-25 by taxonomic distance, in percentage points."
table(by_distance, caption, columns=["metric", "split"], points=True, if_empty=not_run)

# %% [markdown]
# ## Answer: which supertypes suffer most?

# %%
correlation_lines, negative, significant = [], 0, 0
for (dataset, model, *_, repeat), rows in counts.groupby(RUN, sort=False):
    rows = rows.query("version == 'as trained'")
    rho, p_value = spearman(rows, "seen_subtypes")
    negative += rho < 0
    significant += rho < 0 and p_value < 0.05
    which = f" ({repeat})" if counts["repeat"].nunique() > 1 else ""
    p_text = "p < 0.001" if p_value < 0.001 else f"p = {number(p_value)}"
    correlation_lines.append(
        f"- **{escape(model)}** on {escape(dataset)}{which}: ρ is {number(rho, 2)} ({p_text})."
    )

sweep_lines = []
for title, found in by_model(table_12, "metric", "split", "k") if baseline else ():
    gap = found["value"]["ece", "gap"]
    if len(gap) > 1:
        change = found.loc["change in overconfidence", "unseen"].iloc[-1]
        verdict = "yes" if change["high"] < 0 else "no" if change["low"] > 0 else "not clearly"
        sweep_lines.append(
            f"- {title}: {verdict}. From k = {gap.index[0]} to {gap.index[-1]}, "
            f"overconfidence changes by {estimate(change)} points, and the calibration gap goes "
            f"from {points(gap.iloc[0])} to {points(gap.iloc[-1])}."
        )

if correlation_lines:
    answer = (
        f"**{'Supertypes with few seen subtypes' if significant else 'No pattern is shown'}.** "
        "The correlation between the number of seen subtypes and overconfidence is negative in "
        f"{negative} of the {len(correlation_lines)} runs in which that number varies, and "
        f"significantly so (p < 0.05) in {significant}."
    )
else:
    answer = (
        "**This study cannot say yet.** It needs a run whose supertypes differ in their number "
        "of seen subtypes."
    )
say(
    answer,
    "\n".join(correlation_lines),
    "Do more seen subtypes help when the number of images stays the same?" if sweep_lines else "",
    "\n".join(sweep_lines),
)
