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
# # Lesson 2: conformal prediction
#
# **You will learn** how to turn any classifier's answer into a set of labels with a guarantee, and
# the two limits of that guarantee. It follows [lesson 1](1_calibration.ipynb).
#
# ## The guarantee
#
# Instead of one label, **conformal prediction** answers with a **prediction set**, such as "fish or
# bird". An input $x$ is **covered** if its set $C(x)$ holds its true label $y$, and **coverage** is the
# chance of that. You choose an error rate $\alpha$, such as 0.1, and the method guarantees that
#
# $$\text{coverage} = P(y \in C(x)) \ge 1 - \alpha$$
#
# We call $1 - \alpha$ the **target**. The method takes three steps.
#
# 1. Choose a **score** for how badly a label fits an input. We use $-\ln\, p$, where $p$ is the model's
#    probability for that label.
# 2. Score the true labels of $m$ inputs that the model was not trained on, the **calibration set**. The
#    **threshold** is the score of rank $\lceil (m + 1)(1 - \alpha) \rceil$, counting from the smallest. The
#    brackets mean "round up".
# 3. For a new input, keep every label that scores no more than the threshold.

# %%
import math
from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np

from subtype_shift.analysis.conformal import calibration_scores, outcomes_at, threshold
from subtype_shift.report.display import say
from subtype_shift.study import Study
from subtype_shift.teaching import check


def threshold_by_hand(scores: list[float], alpha: Fraction) -> float:
    rank = math.ceil((len(scores) + 1) * (1 - alpha))
    return sorted(scores)[rank - 1] if rank <= len(scores) else math.inf


scores = [0.1, 1.2, 0.3, 2.5, 0.7, 0.2, 0.9]
assert threshold_by_hand(scores, Fraction(1, 4)) == threshold(scores, 0.25)
say(f"For these seven scores and a target of 75%, the threshold is {threshold(scores, 0.25)}.")

# %% [markdown]
# The rank was 8 × 3/4 = 6, so that is the sixth smallest score. A label with probability 0.4 scores
# 0.92, and joins the set. One with probability 0.2 scores 1.61, and is left out.
#
# Why does the method work? Sort the $m$ scores together with the score of a new input's true label.
# If the new input is drawn in the same way as the others, its score is equally likely to have any of
# the $m + 1$ ranks. The inputs are then called **exchangeable**. The new input is covered if its rank
# is at most $\lceil (m + 1)(1 - \alpha) \rceil$, and the chance of that is at least $1 - \alpha$.
#
# We can check that by counting. Each of 100 scores takes a turn as the new one, with the other 99 as
# the calibration set.

# %%
pool = np.random.default_rng(0).exponential(size=100)
covered = sum(pool[new] <= threshold(np.delete(pool, new), 0.1) for new in range(100))
say(f"The target is 90%, and {covered} of the 100 are covered.")

# %% [markdown]
# Nothing here needed a good model, or a calibrated one. A bad model just gets large sets. But the
# guarantee has two limits.
#
# ## It holds only on average
#
# Any score will do, so the next two examples use made-up scores in place of $-\ln\, p$.
#
# Suppose that one input in ten is *rare*, and the rest are *common*. A rare input's true label scores
# 1, and a common one's scores 0. With a calibration set of one input and a target of 50%, the
# threshold is that input's score. A common input is then always covered. A rare one is covered only
# if the calibration input was rare too.

# %%
chance = {"common": Fraction(9, 10), "rare": Fraction(1, 10)}
score = {"common": 0, "rare": 1}


def coverage_of(new: str) -> Fraction:
    """Add up the chances of the calibration inputs whose threshold covers `new`."""
    cuts = {kind: threshold([score[kind]], alpha=0.5) for kind in chance}
    return sum(chance[kind] for kind in chance if score[new] <= cuts[kind])


common, rare = coverage_of("common"), coverage_of("rare")
overall = chance["common"] * common + chance["rare"] * rare

assert (overall, rare) == (Fraction(91, 100), Fraction(1, 10))
say(f"Overall, coverage is {overall}. For common inputs it is {common}, and for rare ones {rare}.")

# %% [markdown]
# The target of 50% is easily met, and yet a rare input's set misses its label nine times in ten. The
# guarantee is for **marginal coverage**, the average over all inputs. It says nothing of **conditional
# coverage**, the coverage within one group.
#
# ## It fails when the inputs change
#
# Now the one calibration input is always *clean*, and the new input is always *damaged*. There are two
# labels, and the truth is always "fish". Damage adds 1 to both labels' scores.

# %%
clean, damaged = {"fish": 0, "tree": 1}, {"fish": 1, "tree": 2}

cut = threshold([clean["fish"]], alpha=0.5)
answer_set = [label for label, value in damaged.items() if value <= cut]
coverage = int("fish" in answer_set)

assert cut == threshold_by_hand([clean["fish"]], Fraction(1, 2)) == 0
assert answer_set == []
say(f"The threshold is {cut:g} and the set is empty, so coverage is {coverage}.")

# %% [markdown]
# The model still prefers the true label. But the new score is always above the calibration score, so
# the inputs are not exchangeable, and the guarantee does not apply.
#
# ## Both limits, on a real model
#
# The project comes with the answers of a ResNet-18, a convolutional network, on the small photographs
# of CIFAR-100. The network predicts one of 20 broad classes, such as *fish*. Each class has five
# kinds, or **subtypes**, such as trout and shark. The network was trained on three of them, the
# **seen** subtypes. The other two are **unseen**.
#
# The calibration set is the validation pictures, which are all of seen subtypes. We set a target of
# 90%, and test on seen and on unseen subtypes. `outcomes_at` builds each test picture's set, and
# reports its size and whether it holds the true label.

# %%
run = Study(models=["resnet18"]).runs()[0]  # the network's stored answers
calibration_set = run.predictions("seen_val")
test_sets = {"seen subtypes": run.seen, "unseen subtypes": run.unseen}

cut = threshold(calibration_scores(calibration_set), alpha=0.1)
found, lines = {}, []
for name, test in test_sets.items():
    found[name] = outcomes_at(test, cut)
    mean = found[name].mean()
    lines.append(
        f"- On {name}: coverage {mean['coverage']:.1%}, "
        f"with {mean['size']:.1f} labels in a set on average"
    )
say(*lines)

# %%
# | fig-alt: "Coverage of each subtype, in rising order. Seen subtypes lie around the target of 90%,
# |   and most unseen subtypes lie far below it."
_, panel = plt.subplots(figsize=(4.5, 3.5), layout="constrained")
for name, marker in [("seen subtypes", "o"), ("unseen subtypes", "s")]:
    subtypes = test_sets[name].subtypes
    coverage = found[name]["coverage"].groupby(subtypes).mean().sort_values()
    position = np.linspace(0, 1, len(coverage))
    panel.plot(position, coverage, marker, markersize=4, label=name)
panel.axhline(0.9, linestyle=":", color="grey", label="target")
panel.set(xlabel="Subtypes, from lowest coverage to highest", ylabel="Coverage", xticks=[])
_ = panel.legend()

# %% [markdown]
# Each marker is one subtype. On seen subtypes, overall coverage is close to the target. (By chance,
# any one test lands a little above or below it.) Yet some subtypes fall well short: that is the
# first limit. On unseen subtypes even the average fails: that is the second. The sets grow by less
# than one label, so their size gives little warning.
#
# ## Exercises
#
# Replace `None` with your answer, and run the cell. Write 25% as 0.25. Two decimals are enough.

# %% [markdown]
# **2.1** The calibration scores are 0.1, 0.2, and so on to 0.9. What is the threshold for a target of 75%?

# %%
answer = None
check("2.1", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# There are 9 scores, and 10 × 3/4 rounds up to rank 8.
#
# ```python
# answer = 0.8
# check("2.1", answer)
# ```
#
# </details>

# %% [markdown]
# **2.2** If the rank is above $m$, the threshold is infinite and every set holds every label. For a target
# of 99%, what is the smallest calibration set that gives a finite threshold?

# %%
answer = None
check("2.2", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The rank (m + 1) × 99/100 is at most m from m = 99 on.
#
# ```python
# answer = 99
# check("2.2", answer)
# ```
#
# </details>

# %% [markdown]
# **2.3** Go back to the rare and common inputs. With a calibration set of three inputs and a target of 75%,
# what is the coverage of rare inputs?

# %%
answer = None
check("2.3", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The rank is 3, so the threshold is 1 if any of the three is rare.
#
# ```python
# answer = 1 - Fraction(9, 10) ** 3
# check("2.3", answer)
# ```
#
# </details>

# %% [markdown]
# **Next:** [Lesson 3: overconfidence on unseen subtypes](3_overconfidence.ipynb).
