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
# # How sure are we?
#
# The paper gives no intervals. The obvious way to add them is a **bootstrap**: draw the test images
# again with replacement, many times, and see how much the result moves. But that asks the wrong
# question. Which *subtypes* happened to be unseen matters far more than which pictures of them were
# taken, and there are only two or three in each supertype.
#
# So we resample both, in three steps:
#
# 1. A supertype with $n$ subtypes draws $n - 1$ of them with replacement. Drawing $n$ would shrink the
#    variance by $(n - 1)/n$, which is a half when $n = 2$. This is the rescaled bootstrap of survey
#    sampling (Rao and Wu 1988).
# 2. Each image gets a random, exponentially distributed weight, and the supertypes are balanced again.
# 3. The interval is the estimate ± $t$ × the standard deviation over resamples. The degrees of freedom of
#    Student's $t$ are the number of subtypes minus the number of supertypes. We do not use the
#    resamples' percentiles, because resampling inflates the expected calibration error (ECE).

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed

# %%
from subtype_shift.analysis.interval_simulation import interval_coverage
from subtype_shift.report.display import banner, say, table
from subtype_shift.study.other_benchmarks import runs_to_show
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, answers_of

study = notebook_study(globals())
runs = runs_to_show(study)
banner(runs)

# %% [markdown]
# ## How much do subtypes differ?
#
# We take each unseen subtype's accuracy, and measure how much it varies within a supertype.

# %%
# | code-fold: show
unseen_answers = answers_of(runs).query("split == 'unseen'")
accuracy = unseen_answers.groupby([*RUN, "supertype", "subtype"], sort=False)["correct"].mean()
variance = accuracy.groupby([*RUN, "supertype"], sort=False).var().groupby(RUN, sort=False).mean()
spread = (variance**0.5).reset_index(name="value").assign(metric="standard deviation")
caption = (
    "How much accuracy varies between the unseen subtypes of one supertype, in percentage points."
)
table(spread, caption, columns="metric", points=True)

# %% [markdown]
# ## Do the intervals hold the truth?
#
# A 95% interval should hold the true value 95 times in 100. We can only count that where the truth is
# known, so **this section is a simulation**. It has 20 supertypes with two subtypes each, like our
# CIFAR-100 split. Its subtypes' accuracy has a standard deviation of 25 points.

# %%
# | code-fold: show
coverage = interval_coverage(supertypes=20, subtypes=2, images=25, spread=0.25, trials=300)
coverage["metric"] = "interval for " + coverage["metric"]
caption = "How often a 95% interval held the true value, in percent of 300 simulated test sets. Chance alone moves a figure near 95 by about 2.5."
table(coverage, caption, columns="metric", points=True)

# %%
ours, naive = coverage.query("metric == 'interval for accuracy'").set_index("method")["value"][
    ["Ours", "Images only"]
]
say(
    f"For accuracy, our intervals hold the truth {ours:.0%} of the time. Resampling images alone gives {naive:.0%}."
)

# %% [markdown]
# ## What the intervals leave out
#
# - **Training.** The model is held fixed. [Seeds and splits](controls.ipynb#seeds-and-splits) retrains it,
#   with another seed and on other splits.
# - **A finite pool.** We treat subtypes as drawn from an endless supply, which suits the question "what
#   about the next new subtype?". For redraws among CIFAR-100's own five, the intervals are on the wide
#   side.
# - **A lone subtype.** A supertype with one subtype on a side shows no spread between subtypes, so only
#   its images vary, and the interval is too narrow.
# - **Small ECEs and MCE.** The simulation has a clearly overconfident model. Near perfect calibration, ECE
#   is biased upwards, and no interval around it removes that. The maximum calibration error (MCE) rests on
#   one bin, often a nearly empty one.
