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
# # Intervals: how far could chance move a result?
#
# The paper gives no confidence intervals. A bootstrap of test images would miss the larger source
# of chance: few [subtypes](../docs/glossary.md#subtype) are
# [unseen](../docs/glossary.md#seen-and-unseen), and which ones matters far more than which pictures
# of them were taken.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)

# %%
from subtype_shift.analysis.interval_simulation import interval_coverage
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.text import span
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, answers_of

study = notebook_study(globals())
runs = study.runs_to_show()
banner(runs)

# %% [markdown]
# ## A bootstrap over subtypes
#
# We resample both subtypes and images, separately in the seen and the unseen test set:
#
# 1. From a [supertype](../docs/glossary.md#supertype)'s $n$ subtypes in that set, we draw $n - 1$
#    with replacement (Rao and Wu 1988). Drawing $n$ would give only $(n - 1)/n$ of the right
#    variance, which is half when $n = 2$.
# 2. Each image gets a random, exponentially distributed weight, rescaled so that every supertype
#    still counts equally.
# 3. The interval is the estimate ± $t$ × the standard deviation over resamples, where Student's $t$
#    has as many degrees of freedom as subtypes minus supertypes. The resamples' own percentiles
#    would sit too high, because resampling inflates [ECE](../docs/glossary.md#ece).
#
# That is one [run](../docs/glossary.md#run)'s interval. With five
# [splits](../docs/glossary.md#split) or more we report their mean, with a $t$ interval over splits,
# and [Methods](../docs/methods.md#repeated-runs) has the rule for fewer.

# %%
# RUN lists the columns that identify a run: its benchmark, model and seeds.
unseen_answers = answers_of(runs).query("split == 'unseen'")
accuracy = unseen_answers.groupby([*RUN, "supertype", "subtype"], sort=False)["correct"].mean()
variance = accuracy.groupby([*RUN, "supertype"], sort=False).var().groupby(RUN, sort=False).mean()
spread = (variance**0.5).reset_index(name="value").assign(metric="standard deviation")
caption = (
    "How much accuracy varies between a supertype's unseen subtypes, pooled over supertypes, "
    "in percentage points."
)
table(spread, caption, columns="metric", points=True)

# %% [markdown]
# ## How often do the intervals contain the true value?
#
# We can only count that where the truth is known, so **this is a simulation**. It has 20 supertypes
# of two subtypes, like CIFAR-100's unseen side, and the subtypes' accuracy has a standard deviation
# of 25 points. The plain bootstrap draws $n$ subtypes, and uses the normal distribution.

# %%
# | code-fold: show
coverage = interval_coverage(supertypes=20, subtypes=2, images=25, spread=0.25, trials=300)
coverage["metric"] = "interval for " + coverage["metric"]
caption = (
    "How often a 95% interval contained the true value, in percent of 300 simulated test sets. "
    "By chance, a perfect method would score about 92.5 to 97.5."
)
table(coverage, caption, columns="metric", points=True)

# %% [markdown]
# ## What the intervals leave out
#
# - **Training.** One run's interval holds the model fixed.
#   [The controls](controls.ipynb#seeds-and-splits) retrain it.
# - **A finite pool of subtypes.** We treat subtypes as drawn from an endless supply. A CIFAR-100
#   supertype has only five, so another split tends to move a result less than the interval
#   suggests.
# - **A lone subtype.** A supertype with one seen subtype, or one unseen, shows no spread between
#   subtypes, so the interval is too narrow.
# - **Bias.** The simulated model is clearly overconfident. Near perfect calibration ECE is biased
#   upwards, and no interval removes that. MCE rests on the worst bin, often a tiny one, so trust
#   its interval less.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
held = coverage.query("metric == 'interval for accuracy'").set_index("method")["value"]
verdict = "Further" if held["Images only"] < 0.925 else "No further"
say(
    f"**{verdict} than resampling images suggests.** Accuracy varies between a supertype's unseen "
    f"subtypes with a standard deviation of {span(over_repeats(spread)['value'])} points. In a "
    f"simulation, our 95% intervals contain the true accuracy {held['Ours']:.0%} of the time, and "
    f"those from images alone {held['Images only']:.0%}."
)
