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
# # Lesson 1: calibration from nothing
#
# **You will learn** what a model's confidence is, how a reliability diagram and the expected
# calibration error (ECE) test it, why ECE is never quite zero, and what a temperature does. You need
# only a little NumPy and probability.
#
# ## Confidence
#
# A classifier gives each class a score, called a *logit*. The softmax turns logits into probabilities.
# The largest one names the answer, and its size is the *confidence*.

# %%
from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np

from subtype_shift.analysis.calibration import ece, ece_floor, mce
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import say
from subtype_shift.teaching import check


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)


softmax(np.array([2.0, 0.5, -1.0])).round(2)

# %% [markdown]
# This model answers with the first class, and is 79% sure. That is a claim about the world, and it
# can be false. A model is **calibrated** if its answers at 79% are right 79% of the time, and likewise
# at every other level.
#
# ## Always right, and still miscalibrated
#
# Picture a world with one picture in it, of a fish. The model says "fish" with probability 9/10. It is
# never wrong, yet it claims to be wrong one time in ten.

# %%
confidence, accuracy = Fraction(9, 10), Fraction(1)
error = abs(confidence - accuracy)

answers = [0.9] * 5, [True] * 5  # five looks at the one picture
assert np.isclose(ece(*answers, bins=1), float(error)) and np.isclose(
    mce(*answers, bins=1), float(error)
)
say(f"Accuracy is {accuracy}, and the calibration error is {error}.")

# %% [markdown]
# So accuracy and calibration are different virtues. The `assert` checks our fraction against the
# library's ECE, and against its MCE, which is the error of the worst bin. Bins come next.
#
# ## The reliability diagram
#
# Real confidences are all different, so we group similar ones into bins. Let us invent a model whose
# fault we know. For 5,000 pictures we draw the *true* chances of three classes, and a label from those
# chances. The model reports logits that are twice what they should be.

# %%
generator = np.random.default_rng(0)
honest = generator.normal(0, 1.5, (5000, 3))
labels = (softmax(honest).cumsum(axis=1) < generator.random((5000, 1))).sum(axis=1)

boastful = Predictions(2 * honest, labels, subtypes=labels, classes=["fish", "tree", "bird"])
say(f"It is {boastful.confidence.mean():.0%} sure, and {boastful.correct.mean():.0%} right.")

# %% [markdown]
# In each of ten bins, take the share of the answers that fall in it, their mean confidence, and their
# accuracy. A reliability diagram plots the last two against each other.


# %%
def binned(model: Predictions) -> np.ndarray:
    bin_of = np.ceil(model.confidence * 10)
    rows = [bin_of == number for number in np.unique(bin_of)]
    return np.array(
        [[r.mean(), model.confidence[r].mean(), model.correct[r].mean()] for r in rows]
    ).T


def diagram(**models: Predictions) -> None:
    _, panel = plt.subplots(figsize=(4.5, 4))
    panel.plot([0, 1], [0, 1], ":", color="grey", label="calibrated")
    for (name, model), marker in zip(models.items(), "os", strict=False):
        panel.plot(*binned(model)[1:], marker=marker, label=name)
    panel.set(xlabel="Confidence", ylabel="Accuracy")
    panel.legend()


# %%
# | fig-alt: "A reliability diagram whose curve lies below the diagonal in every bin."
diagram(boastful=boastful)

# %% [markdown]
# Below the diagonal means overconfident. **ECE** is the curve's mean distance from the diagonal, with
# each bin weighed by its share of the answers.

# %%
share, sure, right = binned(boastful)
by_hand = share @ abs(sure - right)

assert np.isclose(by_hand, ece(boastful.confidence, boastful.correct, bins=10))
say(f"ECE is {by_hand:.3f}, or {100 * by_hand:.1f} percentage points.")

# %% [markdown]
# ## ECE is biased
#
# Toss a fair coin ten times, and you will seldom get exactly five heads. In the same way, a bin's
# accuracy misses its confidence by luck, and the absolute value makes every miss count. `ece_floor`
# simulates a *perfectly calibrated* model, to show what luck alone scores.

# %%
sure = softmax(honest).max(axis=1)
say(*(f"- With {n:,} answers: {100 * ece_floor(sure[:n]):.1f} points" for n in (50, 500, 5000)))

# %% [markdown]
# So never compare the ECEs of test sets of very different sizes, and do not celebrate a change that is
# smaller than this floor.
#
# ## Temperature
#
# The usual repair divides every logit by one number, the *temperature* $T$. Take a model that gives
# the logits $(\ln 9, 0)$ to each of four pictures, of which three are in the first class. Its odds
# are $9^{1/T}$ to 1. We try $T$ = 1 and 2, and keep the one under which the four labels are likelier.

# %%
lines = []
for temperature, odds in {1: 9, 2: 3}.items():
    sure = Fraction(odds, odds + 1)
    likelihood, error = sure**3 * (1 - sure), abs(sure - Fraction(3, 4))

    assert np.isclose(float(error), ece([float(sure)] * 4, [1, 1, 1, 0], bins=1))
    lines.append(f"- T = {temperature}: confidence {sure}, likelihood {likelihood}, ECE {error}")
say(*lines)

# %% [markdown]
# 27/256 is about 0.105, and 729/10000 is about 0.073, so $T = 2$ wins. The answer is still the first
# class: a temperature changes how sure a model is, and never what it says.
#
# The library searches every $T$. It also gives each class the same weight, where we gave each picture
# the same. So we show it the same case twice, once for each class.

# %%
logits = np.log(9) * np.repeat(np.eye(2), 4, axis=0)
truth = np.array([0, 0, 0, 1, 1, 1, 1, 0])
fitted = Temperature.fit(Predictions(logits, truth, subtypes=truth, classes=["fish", "tree"]))

assert np.isclose(fitted.value, 2)
say(f"The library finds T = {fitted.value:.3f}.")

# %% [markdown]
# Now the boastful model. Fit on one half of the pictures and judge on the other, as you always should.

# %%
held_out, test = boastful.select(np.arange(2500)), boastful.select(np.arange(2500, 5000))
fitted = Temperature.fit(held_out)
before, after = (100 * ece(model.confidence, model.correct) for model in (test, fitted(test)))
say(
    f"T is {fitted.value:.2f}, near the 2 that we built in. ECE falls from {before:.1f} points to {after:.1f}."
)

# %%
# | fig-alt: "Two reliability curves: below the diagonal before temperature scaling, and along it afterwards."
diagram(before=test, after=fitted(test))

# %% [markdown]
# It worked because the held-out pictures were like the test pictures. Lesson 3 takes that away.
#
# ## Exercises
#
# Replace `None` with your answer, and run the cell. Give shares as fractions, such as 0.25.

# %% [markdown]
# **1.1** Four answers are 90% sure, and two of them are right. Two answers are 60% sure, and both are
# right. With the two groups in different bins, what is the ECE?

# %%
answer = None
check("1.1", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Each bin is off by 4/10, one in each direction.
#
# ```python
# answer = Fraction(4, 6) * Fraction(4, 10) + Fraction(2, 6) * Fraction(4, 10)
# check("1.1", answer)
# ```
#
# </details>

# %% [markdown]
# **1.2** What is the ECE of the same six answers in a single bin?

# %%
answer = None
check("1.2", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Mean confidence is 4.8/6, and accuracy is 4/6. Wide bins hide errors, and narrow ones add luck.
#
# ```python
# answer = Fraction(48, 60) - Fraction(4, 6)
# check("1.2", answer)
# ```
#
# </details>

# %% [markdown]
# **1.3** A model of two classes always gives the logits (6, 0), and is right nine times in ten. Which
# temperature calibrates it?

# %%
answer = None
check("1.3", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The odds should be 9 to 1, so 6 / T = ln 9.
#
# ```python
# answer = 6 / np.log(9)
# check("1.3", answer)
# ```
#
# </details>
