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
# # Lesson 2: what conformal prediction promises
#
# **You will learn** how to turn any classifier's answer into a set of labels with a guarantee, and
# the two things that the guarantee does not say. It follows lesson 1.
#
# ## The promise
#
# Instead of one label, answer with a set, and promise that it holds the truth at least $1 - \alpha$
# of the time. It takes three steps.
#
# 1. Choose a *score* for how badly a label fits an input, such as $-\ln p$.
# 2. Score the true labels of $m$ held-out inputs. The *threshold* is the score of rank
#    $\lceil (m + 1)(1 - \alpha) \rceil$, counting from the smallest.
# 3. For a new input, keep every label that scores no more than the threshold.

# %%
import math
from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np

from subtype_shift.analysis.conformal import outcomes, threshold
from subtype_shift.report.display import say
from subtype_shift.study import Study
from subtype_shift.teaching import check


def threshold_by_hand(scores: list[float], alpha: Fraction) -> float:
    rank = math.ceil((len(scores) + 1) * (1 - alpha))
    return sorted(scores)[rank - 1] if rank <= len(scores) else math.inf


scores = [0.1, 1.2, 0.3, 2.5, 0.7, 0.2, 0.9]
assert threshold_by_hand(scores, Fraction(1, 4)) == threshold(scores, 0.25)
threshold(scores, 0.25)

# %% [markdown]
# Why does it work? If the new input is drawn like the held-out ones, its true label's score is as
# likely to come in any one of the $m + 1$ places as in another. The threshold lets the lowest
# $\lceil (m + 1)(1 - \alpha) \rceil$ places through. We can count that, with a hundred ways to be
# lucky or unlucky: each of 100 scores takes a turn at being the new one.

# %%
pool = np.random.default_rng(0).exponential(size=100)
covered = sum(pool[new] <= threshold(np.delete(pool, new), 0.1) for new in range(100))
say(f"The promise is 90%, and {covered} of the 100 are covered.")

# %% [markdown]
# Nothing here needed a good model, or a calibrated one. A bad model just gets large sets. That is a
# strong promise, so it is worth reading the small print.
#
# ## It is a promise about the average
#
# One input in ten is *rare*, and the rest are *common*. A rare input's true label scores 1, and a
# common one's scores 0. We hold out a single input and promise a half, so the threshold is that
# input's score. There are only four cases, and we can add them up exactly.

# %%
chance = {"common": Fraction(9, 10), "rare": Fraction(1, 10)}
score = {"common": 0, "rare": 1}


def coverage_of(new: str) -> Fraction:
    return sum(chance[kept] for kept in chance if score[new] <= threshold([score[kept]], 0.5))


for kept in chance:
    assert threshold([score[kept]], 0.5) == threshold_by_hand([score[kept]], Fraction(1, 2))

overall = sum(chance[new] * coverage_of(new) for new in chance)
assert (overall, coverage_of("rare")) == (Fraction(91, 100), Fraction(1, 10))
say(
    f"Overall, coverage is {overall}. For common inputs it is {coverage_of('common')}, and for rare ones {coverage_of('rare')}."
)

# %% [markdown]
# The promise of a half is kept with room to spare, and the rare inputs are failed nine times in ten.
# A guarantee for everyone together is no guarantee for any group.
#
# ## It is void when the inputs change
#
# Now the held-out input is always *clean*, and the new one is always *damaged*. There are two labels,
# and the first is always the truth. Damage adds 1 to both scores.

# %%
clean, damaged = {"fish": 0, "tree": 1}, {"fish": 1, "tree": 2}

cut = threshold([clean["fish"]], alpha=0.5)
answer_set = [label for label, value in damaged.items() if value <= cut]

assert cut == threshold_by_hand([clean["fish"]], Fraction(1, 2)) == 0 and answer_set == []
say(
    f"The threshold is {cut:g} and the set is empty, so coverage is {Fraction('fish' in answer_set)}."
)

# %% [markdown]
# The model still ranks the truth first. But the new score can only come last among the two, so the
# argument about places has collapsed, and the promise with it.
#
# ## Both, on a real model
#
# The project ships a ResNet-18's answers on CIFAR-100. It was trained to name 20 broad classes, such as
# *fish*, from three kinds of each. `run.seen` has new pictures of those kinds, and `run.unseen` has
# two other kinds. We promise 90%.

# %%
(run,) = Study(models=["resnet18"]).runs()
held_out = run.predictions("seen_val")
sides = {"seen kinds": run.seen, "unseen kinds": run.unseen}
found = {name: outcomes(held_out, split, alpha=0.1) for name, split in sides.items()}

say(
    *(
        f"- On {k}: coverage {v['coverage'].mean():.1%}, with {v['size'].mean():.1f} labels in a set"
        for k, v in found.items()
    )
)

# %%
# | fig-alt: "Coverage of each kind of picture, in rising order. Seen kinds lie around the promised 90%, and most unseen kinds lie far below it."
_, panel = plt.subplots(figsize=(6, 3.5))
for (name, split), marker in zip(sides.items(), "os", strict=True):
    by_kind = found[name]["coverage"].groupby(split.subtypes).mean().sort_values()
    panel.plot(np.linspace(0, 1, len(by_kind)), by_kind, marker, markersize=4, label=name)
panel.axhline(0.9, linestyle=":", color="grey", label="the promise")
panel.set(xlabel="Kinds of picture, worst first", ylabel="Coverage", xticks=[])
_ = panel.legend()

# %% [markdown]
# Among seen kinds the average holds, although some kinds fall well short: the first catch. Among
# unseen kinds the average fails too: the second. And the sets hardly grow, so nothing warns you.
#
# ## Exercises
#
# Replace `None` with your answer, and run the cell.

# %% [markdown]
# **2.1** The held-out scores are 0.1, 0.2, and so on to 0.9. What is the threshold for a promise of 75%?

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
# **2.2** With too few held-out inputs, the threshold is infinite and every set holds every label. How
# many do you need, at least, for a finite threshold at 99%?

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
# **2.3** In the world of rare inputs, hold out three inputs and promise 75%. What is the coverage of rare
# inputs now?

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
