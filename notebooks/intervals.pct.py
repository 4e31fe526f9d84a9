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
# # How the 95% confidence intervals are computed
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. We measure its
# [accuracy, confidence and calibration](rq1_calibration.ipynb) on both kinds. How far could those
# numbers move by chance?
#
# The [paper](https://arxiv.org/abs/2608.00928) that this book reproduces gives no confidence
# intervals. The obvious way to add them is a **bootstrap**: draw the test images again with
# replacement, many times, and see how much the result moves. But that misses the larger source of
# chance. Few *subtypes* are unseen, two per supertype on CIFAR-100, and which ones matters far more
# than which pictures of them were taken.
#
# So we resample both subtypes and images, separately in the seen and the unseen test set:
#
# 1. From a supertype's $n$ subtypes in that set, we draw $n - 1$ with replacement. Drawing $n$
#    would give only $(n - 1)/n$ of the right variance, which is half when $n = 2$. This is the
#    rescaled bootstrap of survey sampling (Rao and Wu 1988).
# 2. We give each image a random, exponentially distributed weight, which acts like drawing images
#    with replacement. The weights are rescaled so that every supertype still counts equally.
# 3. The interval is the estimate ± $t$ × the standard deviation over resamples. Here $t$ is about
#    2: the 97.5th percentile of Student's distribution, whose degrees of freedom are the number of
#    subtypes minus the number of supertypes. The resamples' own percentiles would sit too high,
#    because resampling inflates the [expected calibration error](rq1_calibration.ipynb) (ECE), the
#    average mismatch between confidence and accuracy.
#
# That is one run's interval. Where a model was trained on five splits or more, as on CIFAR-100, we
# report the mean, with a $t$ interval over the splits. [Methods](../docs/methods.md#repeated-runs)
# has the rule for fewer.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed

# %%
from subtype_shift.analysis.interval_simulation import interval_coverage
from subtype_shift.report.display import banner, say, table
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, answers_of

study = notebook_study(globals())
runs = study.runs_to_show()
banner(runs)

# %% [markdown]
# ## How much does accuracy differ between subtypes?
#
# We take each unseen subtype's accuracy, and measure how much it varies within a supertype. In the
# [shipped runs](../site/introduction.qmd#the-benchmarks) it varies widely, so another choice of
# unseen subtypes would give a different mean.

# %%
# | code-fold: show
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
# A 95% interval should contain the true value 95 times in 100. We can only count that where the
# truth is known, so **this section is a simulation**. It has 20 supertypes with two subtypes each,
# like the unseen side of our CIFAR-100 split. Its subtypes' accuracy has a standard deviation of 25
# percentage points, somewhat more than in the shipped runs.
#
# We compare three methods. *Images only* ignores the subtypes. The *plain bootstrap of subtypes*
# draws $n$ of them in place of $n - 1$, and uses the normal distribution in place of Student's $t$.
# *Ours* is the three steps above.

# %%
# | code-fold: show
coverage = interval_coverage(supertypes=20, subtypes=2, images=25, spread=0.25, trials=300)
coverage["metric"] = "interval for " + coverage["metric"]
caption = (
    "How often a 95% interval contained the true value, in percent of 300 simulated test sets. "
    "By chance, a perfect method would score about 92.5 to 97.5."
)
table(coverage, caption, columns="metric", points=True)

# %%
by_method = coverage.query("metric == 'interval for accuracy'").set_index("method")["value"]
say(
    f"For accuracy, our intervals contain the true value {by_method['Ours']:.0%} of the time. "
    f"Resampling images alone gives {by_method['Images only']:.0%}."
)

# %% [markdown]
# ## What the intervals leave out
#
# - **Training.** In one run's interval, the model is held fixed.
#   [The chapter on controls](controls.ipynb#seeds-and-splits) retrains it, with another seed and on
#   other splits.
# - **A finite pool of subtypes.** We treat subtypes as drawn from an endless supply, which suits
#   the question "what about the next new subtype?". A CIFAR-100 supertype has only five, so another
#   split of that dataset tends to move a result less than the interval suggests.
# - **A lone subtype.** A supertype with only one seen subtype, or only one unseen, shows no spread
#   between subtypes, so only its images vary, and the interval is too narrow.
# - **Bias in calibration errors.** The simulation has a clearly overconfident model. Near perfect
#   calibration, ECE is biased upwards, and no interval around it removes that. The maximum
#   calibration error (MCE) groups images by confidence and takes the worst group, often a tiny one,
#   so trust its interval less.
