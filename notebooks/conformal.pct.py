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
# # Does conformal prediction keep its coverage on unseen subtypes?
#
# [Conformal sets](../docs/glossary.md#conformal-set) contain the true label at a chosen rate, however
# badly the model is calibrated, if the test data are like the validation data. In this extension of
# the paper we test them on [unseen subtypes](../docs/glossary.md#seen-and-unseen), which are not.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
alpha = 0.1  # the share of sets that may miss the true label; 0.1 asks for 90% coverage
unseen_share = 0.5  # the held-out subtypes' weight in the mixed threshold
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import math

import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.conformal import (
    calibration_scores,
    estimate_coverage,
    outcomes_at,
    threshold,
)
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, finish, line_with_band
from subtype_shift.report.text import escape, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import shipped_runs
from subtype_shift.study.tidy import RUN, answers_of, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = study.runs_to_show()
banner(runs, needs="seen_val")

# %% [markdown]
# ## Building a prediction set: a worked example
#
# A label's score is $-\log p$, where $p$ is its probability, so an unlikely label scores high. Sort
# the scores of the true labels on $m$ validation images, lowest first. The score of a new image's
# true label is equally likely to take any of the $m + 1$ ranks among them. Round
# $(m + 1)(1 - \alpha)$ up, and take the score of that rank as the **threshold**. The set is every
# label that scores no higher, so it holds the true label with a probability of at least
# $1 - \alpha$, the **target coverage** (Angelopoulos and Bates 2021).
#
# Here are seven made-up validation images and one new image, with a target coverage of 75%.

# %%
# | code-fold: show
true_label_scores = -np.log([0.95, 0.9, 0.8, 0.7, 0.5, 0.2, 0.05])
place = math.ceil((len(true_label_scores) + 1) * 0.75)
cut = np.sort(true_label_scores)[place - 1]
assert cut == threshold(true_label_scores, alpha=0.25)

new_image = {"fish": 0.6, "tree": 0.3, "people": 0.1}
kept = [name for name, p in new_image.items() if -np.log(p) <= cut]
say(
    f"The threshold is the score of rank {place}, which keeps labels of probability "
    f"{np.exp(-cut):.1f} or more. The new image's set is: {', '.join(kept)}."
)

# %% [markdown]
# ## The usual threshold
#
# The threshold comes from validation images of seen subtypes. We sample equally many of each
# supertype, because our test metrics weight the supertypes equally.

# %%
# | code-fold: show
alphas = sorted({0.01, 0.02, 0.05, 0.1, 0.2, 0.3, study.alpha})


def coverage_of(run: Run) -> pd.DataFrame:
    val_scores = calibration_scores(run.predictions("seen_val"))
    thresholds = {1 - each: threshold(val_scores, each) for each in alphas}
    return estimate_coverage(run.seen, run.unseen, thresholds, study.resamples_for(run))


coverages = collect(runs, coverage_of)

# %%
# | label: coverage
# | fig-alt: "For each model and benchmark, coverage against target coverage on seen and unseen
# |   subtypes, beside the diagonal. The folded table has the values."
shown = over_repeats(coverages.query("metric == 'coverage'"))  # the mean of the splits
grid = sns.FacetGrid(
    shown.assign(panel=shown["model"] + "\n" + shown["benchmark"]),
    col="panel",
    col_wrap=4,
    hue="split",
    hue_kws={"marker": MARKERS},
    height=2.1,
    aspect=1.1,
)
grid.map_dataframe(line_with_band, x="target", y="value")
grid.set(ylim=(0, 1.02)).set_axis_labels("Target (%)", "Coverage (%)")
diagonal(grid, "the guarantee")
finish(grid, shown["benchmark"], percent="xy")

# %% [markdown]
# The bands are 95% [intervals](../docs/glossary.md#interval), which hold the threshold fixed. In the
# [shipped runs](../docs/glossary.md#shipped-run), the seen curve lies on the guarantee, and the
# unseen curve far below. The sets do grow on unseen subtypes, but too little.

# %%
target = 1 - study.alpha
at_target = coverages.query("target == @target").drop(columns="target")
caption = f"Coverage in percent, and the mean size of a set, for a target of {100 * target:g}%."
table(at_target, caption, columns=["metric", "split"], points=True, digits={"size": 1})

# %%
caption = "Coverage and set size at every target."
table(coverages, caption, columns=["metric", "split"], points=True, collapsed=True)


# %%
def sets_of(run: Run) -> pd.DataFrame:
    cut = threshold(calibration_scores(run.predictions("seen_val")), study.alpha)
    return pd.concat(outcomes_at(split, cut) for split in (run.seen, run.unseen))


one_split = study.runs_to_show(one_split=True)
answers = answers_of(one_split).join(collect(one_split, sets_of)[["coverage", "size"]])
groups = answers.groupby([*RUN, "supertype", "split"], sort=False, as_index=False)
by_supertype = groups[["coverage", "size"]].mean()
by_supertype["supertype"] = by_supertype["supertype"].map(readable)
lowest = by_supertype.sort_values("coverage").drop_duplicates("split").set_index("split")
say(
    "The guarantee is about the average image, and says nothing of any one supertype. On the first "
    f"split, a supertype's coverage is as low as {points(lowest['coverage']['seen'])}% on seen "
    f"subtypes, and {points(lowest['coverage']['unseen'])}% on unseen ones "
    f"(*{escape(lowest['supertype']['unseen'])}*, with {escape(lowest['model']['unseen'])})."
)

# %%
supertypes = by_supertype.melt([*RUN, "supertype", "split"], var_name="metric")
caption = "Each supertype's coverage in percent, and its mean set size."
table(supertypes, caption, columns=["metric", "split"], points=True, collapsed=True)

# %% [markdown]
# ## A threshold from held-out subtypes
#
# [Held-out subtypes](../docs/glossary.md#held-out-subtype) imitate unseen ones, as in the
# [forecast](forecast.ipynb). So we pool the [folds](../docs/glossary.md#fold)' scores, each under its
# own model's [temperature](../docs/glossary.md#temperature-scaling), and take their $1 - \alpha$
# quantile as the final model's threshold. The **held-out share** is the weight of the held-out rows
# in that pool, and the folds' seen rows have the rest. A share of 0 stands for the usual threshold,
# here after temperature scaling too. The rule has no tuned constant.

# %%
own = [each for each in study.control("forecast_bases") if each.folds()]
shipped = [
    Study(
        benchmark=run.record.split.benchmark,
        models=[run.spec.model],
        cheap_model=run.spec.model,
        split_seed=run.record.split.seed,
        backbone_size=run.spec.recipe.backbone_size,
        alpha=study.alpha,
        unseen_share=study.unseen_share,
    )
    for run in (shipped_runs("with_folds") if own else [])
]
with_folds = {each.runs()[0]: each for each in [*shipped, *own]}


def tuned_sets(run: Run) -> pd.DataFrame:
    found = Comparison(with_folds[run]).coverage(resamples=0)
    return found.assign(network=run.title if run.shipped else f"{run.title} (yours)")


tuned = collect(with_folds, tuned_sets).drop(columns="model").rename(columns={"network": "model"})

# %%
keys = ["benchmark", "model", "held_out_share"]
tuned = tuned.reindex(columns=[*RUN, "held_out_share", "metric", "split", "value"])
by_run = tuned.set_index([*keys, "split_seed", tuned["metric"] + ", " + tuned["split"]])["value"]
by_run = by_run.unstack().reindex(
    columns=["coverage, seen", "coverage, unseen", "size, seen", "size, unseen"]
)
over_splits = by_run.groupby(keys)
held_out_sets = over_splits.mean()
held_out_sets.insert(0, "splits", over_splits.size())
held_out_sets.insert(3, "worst split", over_splits["coverage, unseen"].min())
held_out_sets = held_out_sets.reset_index().rename(columns={"held_out_share": "held-out share"})
caption = (
    f"Sets for a target of {100 * target:g}%, as means over splits. Shares and coverage are in "
    "percent. “Worst split” is the lowest unseen coverage."
)
no_folds = "This model has no folds yet. [The forecast](forecast.ipynb) says how to add them."
sizes = {"size, seen": 1, "size, unseen": 1}
table(held_out_sets, caption, points=True, digits=sizes, if_empty=no_folds)

# %% [markdown]
# ## What is guaranteed
#
# - **The usual threshold** guarantees the target for inputs that are drawn like the validation ones,
#   on average over validation sets. That excludes unseen subtypes, and in NSL-KDD
#   [even the seen ones](text_and_tables.ipynb#the-three-gaps).
# - **A threshold from held-out subtypes** has no guarantee of its own. The scores come from other
#   models than the final one, the rows of a subtype are not independent, and real new subtypes need
#   not be like the held-out ones. Our splits draw both at random, which is the favourable case.
#   NSL-KDD's does not.
# - **The larger of the two thresholds** keeps the usual guarantee, since its sets contain
#   the usual ones.
#
# A share below 100% aims at the target for a *mixture* of seen and unseen inputs, so it covers the
# seen ones more often than the target, and the unseen ones less.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
usual = over_repeats(at_target.query("metric == 'coverage'")).set_index("split")
on_unseen = usual.loc[["unseen"]]
broken = (on_unseen["high"] < target).sum()
sentences = [
    f"**{'No' if broken else 'No failure is shown'}.** For a target of {100 * target:g}%, the usual "
    f"sets cover {points(usual['value'][['seen']].mean())}% of seen inputs and "
    f"{points(on_unseen['value'].mean())}% of unseen ones, which is clearly short in {broken} of "
    f"{len(on_unseen)} experiments."
]
if own:
    first = own[0].runs()[0].source
    before, after = (by_run.loc[first].xs(share, level="held_out_share") for share in (0, 1))
    covered = after["coverage, unseen"]
    everywhere = by_run.xs(1, level="held_out_share")["coverage, unseen"]
    worst_on = everywhere.idxmin()[0].removesuffix(", imported")
    sentences.append(
        f"On {escape(first)}, a threshold from held-out subtypes alone covers {points(covered.mean())}% "
        f"of unseen inputs ({points(covered.min())} to {points(covered.max())} over {len(covered)} "
        f"runs), with no guarantee, and takes the mean set on seen inputs from "
        f"{number(before['size, seen'].mean(), 1)} labels to {number(after['size, seen'].mean(), 1)}."
    )
    sentences.append(f"Its worst run covers {points(everywhere.min())}%, on {escape(worst_on)}.")
say(" ".join(sentences))
