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
# # Which supertypes suffer most on unseen subtypes?
#
# On IN-25, the paper finds that a [supertype](../docs/glossary.md#supertype) is less
# [overconfident](../docs/glossary.md#overconfidence) on
# [unseen subtypes](../docs/glossary.md#seen-and-unseen) the more seen ones it has, with a rank
# correlation of −0.82. It also finds that more subtypes help when the number of images stays the
# same; it tests neither on CIFAR-100.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
cheap_model = "resnet9"  # the model of the experiments that need many runs (needs training)
bins = 15  # how many confidence bins ECE uses
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.stats import ttest_rel

from subtype_shift.analysis.diversity import gaps_by_distance, spearman
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, finish
from subtype_shift.report.text import escape, estimate, readable, span
from subtype_shift.runs import Run
from subtype_shift.scorecard import beside_paper, claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, collect, supertypes_of

sns.set_theme(**THEME)
study = notebook_study(globals())
# By default one split, since a supertype has other seen subtypes in each.
runs = study.runs_to_show(one_split=not study.split_seeds)
varied = [run for run in runs if run.seen_subtype_counts.nunique() > 1]
uneven_runs = list(dict.fromkeys([*study.control_runs("uneven"), *varied]))
sweeps = [each.control_runs("k_sweep") for each in study.on_each_benchmark()]
baseline = {run: sweep[0] for sweep in sweeps for run in sweep}  # the run with the smallest k
banner([*runs, *uneven_runs, *baseline])

# %% [markdown]
# ## Table 11: accuracy and overconfidence of each supertype
#
# An average hides how unevenly the loss falls. In the
# [shipped runs](../docs/glossary.md#shipped-run), supertypes with much the same seen accuracy lose
# anything from very little to nearly all of it.

# %%
supertypes = collect(runs, lambda run: supertypes_of(run, study.bins))
supertypes["supertype"] = supertypes["supertype"].map(readable)
measures = ["seen_accuracy", "unseen_accuracy", "seen_ece", "unseen_ece", "overconfidence"]
# RUN lists the columns that identify a run: its benchmark, model and seeds.
every_model = supertypes.melt([*RUN, "supertype"], ["seen_subtypes", *measures], "metric")
last = study.runs()[-1]
table_11 = every_model.query("benchmark == @last.source and model == @last.title")
caption = (
    "Table 11. Each supertype, in percentage points, the largest fall in accuracy first. "
    "Overconfidence is on unseen subtypes."
)
table(table_11, caption, columns="metric", points=True, digits={"seen_subtypes": 0})

# %%
table(
    every_model,
    "The same for every model and benchmark.",
    columns="metric",
    points=True,
    digits={"seen_subtypes": 0},
    collapsed=True,
)

# %% [markdown]
# ## Figure 5: does the number of seen subtypes predict overconfidence?
#
# The number of seen subtypes, $n$, differs between Tiny-ImageNet's supertypes. On CIFAR-100 it is
# always 3, so we train ResNet-9 on an uneven [split](../docs/glossary.md#split), in which chance
# gives each supertype 1, 2, 3 or 4.
#
# As in the paper, more subtypes also mean more training images, which biases the model towards
# those classes. The prior-corrected version subtracts the log of each class's number of training
# images from its logit.


# %%
def with_and_without_prior(run: Run) -> pd.DataFrame:
    versions = {"as trained": supertypes_of(run, study.bins)}
    if not run.imported:  # an imported run does not say how many images it trained on
        versions["prior-corrected"] = supertypes_of(run, study.bins, correct_prior=True)
    return pd.concat(versions, names=["version"]).reset_index("version")


counts = collect(uneven_runs, with_and_without_prior)
say("" if study.control_runs("uneven") else study.to_train("uneven"))

# %%
# | label: figure-5
# | fig-alt: "For each model and benchmark, a point for each supertype and a fitted curve, as
# |   trained and with the class prior corrected. The tables that follow have the values."
if uneven_runs:
    shown = counts.assign(panel=counts["model"] + "\n" + counts["benchmark"])
    looks = {"marker": MARKERS, "linestyle": ["-", "--"]}
    grid = sns.FacetGrid(
        shown,
        col="panel",
        col_wrap=3,
        hue="version",
        hue_kws=looks,
        sharex=False,
        height=2,
        aspect=1.13,
    )

    def points_and_curve(data: pd.DataFrame, marker: str, linestyle: str, **style: object) -> None:
        n, over = data["seen_subtypes"], data["overconfidence"]
        smooth = np.geomspace(n.min(), n.max())
        curve = np.polyval(np.polyfit(n**-0.5, over, 1), smooth**-0.5)
        plt.plot(smooth, curve, linestyle, color=style["color"], label=f"{style['label']}, fitted")
        plt.scatter(n, over, marker=marker, s=18, alpha=0.6, **style)
        plt.gca().xaxis.get_major_locator().set_params(integer=True)

    grid.map_dataframe(points_and_curve)
    grid.set_axis_labels("Seen subtypes, n", "Overconfidence")
    finish(grid, shown["benchmark"], percent="y")

# %% [markdown]
# Each point is a supertype, in percentage points, and each curve the best fit of *a* + *b*/√*n*,
# the paper's shape. In the shipped runs the curve slopes down, and the prior correction flattens it
# only in part.

# %%
figure_5 = counts.filter([*RUN, "version", "supertype", "seen_subtypes", *measures])
if uneven_runs:
    figure_5["supertype"] = figure_5["supertype"].map(readable)
table(figure_5, "Figure 5's numbers, in percentage points.", points=True, collapsed=True)

# %% [markdown]
# The paper makes two more checks. It regresses overconfidence on 1/√*n* and seen accuracy together,
# in case $n$ is only a proxy for difficulty. In the shipped runs, $n$ is significant (|*t*| above
# about 2) on Tiny-ImageNet only, and seen accuracy never is. It also tries triage: trusting only
# the half of the supertypes with the most seen subtypes. That helps less here than in the paper.

# %%
headings = {
    "diversity_rho": "rho",
    "diversity_t": "regression t for 1/√n",
    "seen_accuracy_t": "regression t for seen accuracy",
    "overconfidence": "overconfidence",
    "triaged_overconfidence": "after triage",
}
trained = [run for run in uneven_runs if not run.imported]
versions = {
    "as trained": beside_paper(uneven_runs, list(headings)),
    "prior-corrected": beside_paper(trained, list(headings), correct_prior=True),
}
ours = pd.concat(versions, names=["version"]).reset_index("version")
ours["metric"] = np.resize(list(headings), len(ours))  # each run has a row for each, in order
theirs = claims(*headings).rename(columns={"quantity": "metric"}).assign(version="the paper's")
checks = pd.concat([theirs, ours.sort_values(["benchmark", "model"], kind="stable")])
checks = checks[[*RUN, "version", "metric", "value"]].replace({"metric": headings})
caption = "Spearman's ρ with n, the regression, and overconfidence in percentage points."
digits = {"rho": 2, "regression t for 1/√n": 1, "regression t for seen accuracy": 1}
table(checks, caption, columns="metric", points=True, digits=digits)

# %% [markdown]
# ## Other predictors of overconfidence
#
# The paper finds that neither the dispersion of a supertype's training features nor its margin (the
# mean difference between the two largest probabilities on validation images) predicts
# overconfidence. In the shipped runs neither does so consistently. Seen accuracy does a little, but
# adds nothing to $n$ in the regression above.


# %%
def correlations(run: Run) -> pd.DataFrame:
    found = supertypes_of(run, study.bins)
    names = ["seen_accuracy", "dispersion", "margin"]
    return pd.DataFrame({"predictor": names, "value": [spearman(found, name)[0] for name in names]})


predictors = collect(dict.fromkeys([*runs, *uneven_runs]), correlations)  # each run once
caption = (
    "Spearman's ρ of each predictor with a supertype's overconfidence. With 20 supertypes, chance "
    "exceeds ±0.45 one time in twenty."
)
table(predictors, caption, columns="predictor", digits={"value": 2})

# %% [markdown]
# ## Table 12: more seen subtypes, with the same number of images
#
# The k-sweep trains on $k$ = 1 to 4 subtypes of every supertype, adding one at a time. The unseen
# subtypes and the training time stay the same. So does the number of images, which is what one
# subtype can supply, so these runs are labelled *scaled down*. Most of Tiny-ImageNet's supertypes
# run out of subtypes before $k$ = 4, which weakens the test there.
#
# In the paper, the [calibration gap](../docs/glossary.md#gap) falls from 31 points at $k$ = 1 to 23
# at $k$ = 4. But the gap also shrinks when seen [ECE](../docs/glossary.md#ece) rises, as it does in
# the shipped runs, so judge by the change in overconfidence.


# %%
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
    found = found.query("metric == 'ece' or split == 'unseen'")
    rows = pd.concat([found, pd.DataFrame([change, images])])
    return rows.assign(k=run.record.split.seen_per_supertype)


table_12 = collect(baseline, at_k)
say(study.to_train("k_sweep"))

# %%
caption = (
    "Table 12. The k-sweep, in percentage points, with a column for each k. The change is from "
    "k = 1, on the same unseen images, with a 95% interval over supertypes."
)
table(table_12, caption, columns="k", points=True, digits={"images": 0})

# %% [markdown]
# ## Taxonomic distance from the seen subtypes
#
# On iNat-25, an unseen species shares its genus, its family or only its order with its nearest seen
# relative. The paper describes this measure of novelty and never reports it. We compare the unseen
# species at each distance with seen images of the same supertypes.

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
# ## Answer

# %% tags=["answer"]
as_trained = counts.query("version == 'as trained'") if uneven_runs else counts
tests = pd.DataFrame(
    [spearman(rows, "seen_subtypes") for _, rows in as_trained.groupby(RUN)], columns=["rho", "p"]
)
significant = len(tests.query("rho < 0 and p < 0.05"))
if tests.empty:
    answer = (
        "**This study cannot say yet.** It needs a run whose supertypes differ in their number "
        "of seen subtypes."
    )
else:
    answer = (
        f"**{'Those with few seen subtypes' if significant else 'No pattern is shown'}.** The rank "
        f"correlation of their number with overconfidence is {span(tests['rho'], 2)}, and "
        f"significantly negative in {significant} of {len(tests)} runs."
    )
change = table_12.query("metric == 'change in overconfidence'")
changes = [
    f"by {estimate(rows.iloc[-1])} points for {escape(model)} on {escape(dataset)}"
    for (dataset, model), rows in (
        over_repeats(change).groupby(["benchmark", "model"], sort=False) if baseline else ()
    )
    if len(rows) > 1
]
if changes:
    answer += (
        " With more seen subtypes and no more images, overconfidence changes "
        f"{', and '.join(changes)}."
    )
say(answer)
