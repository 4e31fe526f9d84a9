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
# # Lesson 1: confidence and calibration
#
# **You will learn** what a model's confidence is, how to test whether it can be trusted, and how to
# repair it with temperature scaling. You need only a little NumPy and probability.
#
# In JupyterLab, press Shift+Enter to run each cell in turn. In the code, `say` shows text, and each
# `assert` checks our own arithmetic against the `subtype_shift` library.
#
# ## Confidence
#
# A classifier gives each class $k$ a score $z_k$, called a **logit**. The **softmax** turns the logits
# into probabilities, which are positive and sum to one:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}$$
#
# The model's **answer** is the class with the largest probability, and that probability is its
# **confidence**. Its **accuracy** is the share of its answers that are right. Here is the softmax of
# the logits 2, 0.5 and −1.

# %%
from fractions import Fraction
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np

from subtype_shift.analysis.calibration import ece, ece_floor
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import say
from subtype_shift.teaching import check


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)


softmax(np.array([2.0, 0.5, -1.0])).round(3)

# %% [markdown]
# This model answers with the first class, and is 79% sure: its confidence is 0.79. That is a claim about
# the world, and it can be false. A model is **calibrated** if its answers at 79% are right 79% of the
# time, and likewise at every other level of confidence.
#
# ## Always right, and still miscalibrated
#
# Suppose that a model is only ever shown fish, and always says "fish" with probability 9/10. It is
# never wrong, yet it claims to be wrong one time in ten. Its **calibration error** is the distance
# between its confidence and its accuracy.

# %%
confidence, accuracy = Fraction(9, 10), Fraction(1)
error = abs(confidence - accuracy)
say(f"Accuracy is {accuracy}, and the calibration error is {error}.")

# %% [markdown]
# So a model can be accurate without being calibrated.
#
# ## The reliability diagram
#
# A real model's confidence differs from answer to answer. To study that, let us invent a model whose
# fault we know. For each of 5,000 imaginary pictures, we draw the *true* logits of three classes, and
# then draw a label from their softmax. The model reports logits that are twice the true ones.
#
# `Predictions` holds logits and labels. Its arrays `confidence` and `correct` have an entry for each
# picture. Its `subtypes` play no part until lesson 2.

# %%
generator = np.random.default_rng(0)
true_logits = generator.normal(0, 1.5, (5000, 3))
labels = np.array([generator.choice(3, p=chances) for chances in softmax(true_logits)])

classes = ["fish", "tree", "bird"]
model = Predictions(2 * true_logits, labels, subtypes=labels, classes=classes)
confidence, accuracy = model.confidence.mean(), model.correct.mean()
say(f"Its mean confidence is {confidence:.0%}, and its accuracy is {accuracy:.0%}.")

# %% [markdown]
# Group the answers into ten **bins** by their confidence: up to 0.1, from 0.1 to 0.2, and so on. For each
# bin, take its share of the answers, their mean confidence, and their accuracy. A **reliability diagram**
# plots each bin's accuracy against its confidence.


# %%
def binned(model: Predictions) -> np.ndarray:
    """Return three arrays: each bin's share, mean confidence and accuracy."""
    bin_of = np.ceil(model.confidence * 10)
    rows = []
    for number in np.unique(bin_of):
        inside = bin_of == number
        answers = model.select(inside)
        rows.append([inside.mean(), answers.confidence.mean(), answers.correct.mean()])
    return np.transpose(rows)


def diagram(models: dict[str, Predictions]) -> None:
    _, panel = plt.subplots(figsize=(4.5, 4), layout="constrained")
    panel.plot([0, 1], [0, 1], ":", color="grey", label="perfect calibration")
    markers = cycle(["o", "s"])
    for name, model in models.items():
        _, confidence, accuracy = binned(model)
        panel.plot(confidence, accuracy, marker=next(markers), label=name)
    panel.set(xlabel="Confidence", ylabel="Accuracy")
    panel.legend()


# %%
# | fig-alt: "A reliability diagram whose curve lies below the diagonal in every bin."
diagram({"our model": model})

# %% [markdown]
# Below the diagonal, confidence is higher than accuracy: the model is **overconfident**. Above it, a
# model would be **underconfident**. The three lowest bins are empty, since the largest of three
# probabilities is at least 1/3.
#
# ## Expected calibration error
#
# The **expected calibration error** (ECE) sums up the diagram in one number. If bin $b$ holds $n_b$ of the
# $n$ answers, with mean confidence $c_b$ and accuracy $a_b$, then
#
# $$\mathrm{ECE} = \sum_b \frac{n_b}{n} \, |c_b - a_b|$$
#
# It is the answers' mean distance from the diagonal, so lower is better. The library's `ece` uses 15
# bins unless you give it another number.

# %%
share, confidence, accuracy = binned(model)
by_hand = np.sum(share * abs(confidence - accuracy))

assert np.isclose(by_hand, ece(model.confidence, model.correct, bins=10))
say(f"ECE is {by_hand:.3f}, or {100 * by_hand:.1f} percentage points (points, for short).")

# %% [markdown]
# ## Chance alone gives some ECE
#
# Toss a fair coin ten times, and you will seldom get exactly five heads. In the same way, a bin's
# accuracy misses its confidence by chance, and the absolute value makes every miss count. `ece_floor`
# simulates a *perfectly calibrated* model, and gives the ECE that chance alone causes.

# %%
true_confidence = softmax(true_logits).max(axis=1)
lines = []
for count in (50, 500, 5000):
    floor = ece_floor(true_confidence[:count])
    lines.append(f"- With {count:,} answers: {100 * floor:.1f} points")
say(*lines)

# %% [markdown]
# So do not compare the ECEs of test sets of very different sizes, and do not trust a change that is
# smaller than this floor.
#
# ## Temperature scaling
#
# The usual repair divides every logit by one number, the **temperature** $T$, before the softmax:
#
# $$p_k = \frac{e^{z_k / T}}{\sum_j e^{z_j / T}}$$
#
# A temperature above 1 lowers the confidence. To choose $T$, we use labelled pictures. Let $q_i$ be the
# probability that the model gives to the true label of picture $i$. The **likelihood** $L$ is the
# probability that it gives to all $n$ labels together:
#
# $$L = q_1 \, q_2 \cdots q_n$$
#
# We want the $T$ with the highest likelihood. That is also the $T$ with the lowest **negative
# log-likelihood** (NLL), or cross-entropy:
#
# $$\mathrm{NLL} = -\frac{1}{n} \sum_i \ln\, q_i$$
#
# With two classes, the **odds** of the first are $p_1 / p_2 = e^{(z_1 - z_2) / T}$. Suppose that a model
# gives the logits $(\ln\, 9, 0)$ to each of four pictures, of which three are in the first class. Its odds
# are 9 to 1 at $T = 1$, and 3 to 1 at $T = 2$: a confidence of 9/10, and of 3/4.

# %%
lines = []
for temperature, odds in {1: 9, 2: 3}.items():
    sure = Fraction(odds, odds + 1)
    likelihood = sure**3 * (1 - sure)  # three right answers, and one wrong
    error = abs(sure - Fraction(3, 4))

    assert np.isclose(float(error), ece([float(sure)] * 4, [1, 1, 1, 0], bins=1))
    lines.append(
        f"- T = {temperature}: confidence {sure}, likelihood {float(likelihood):.3f}, ECE {error}"
    )
say(*lines)

# %% [markdown]
# So $T = 2$ is the better of the two. The answer is still the first class: a temperature changes how
# sure a model is, and never what it says.
#
# The library's `Temperature.fit` finds the best $T$ of all. It gives each class the same total weight,
# however few its pictures. So that this makes no difference here, we even out the classes: we add four
# more pictures, like the first four but with the two classes swapped.

# %%
logits = np.array([[np.log(9), 0]] * 4 + [[0, np.log(9)]] * 4)
truth = np.array([0, 0, 0, 1, 1, 1, 1, 0])  # three of each four answers are right
fitted = Temperature.fit(Predictions(logits, truth, subtypes=truth, classes=["fish", "tree"]))

assert np.isclose(fitted.value, 2)
say(f"The library finds T = {fitted.value:.3f}.")

# %% [markdown]
# Now back to the model whose logits are twice too large. We fit $T$ on one half of the pictures, the
# **validation set**, and judge it on the other half, the **test set**. Judging it on the pictures
# that chose it would flatter it.

# %%
validation, test = model.select(np.arange(2500)), model.select(np.arange(2500, 5000))
fitted = Temperature.fit(validation)
scaled = fitted(test)  # the same pictures, with their logits divided by T
before = ece(test.confidence, test.correct)
after = ece(scaled.confidence, scaled.correct)
floor = ece_floor(scaled.confidence)
say(
    f"T is {fitted.value:.2f}, near the 2 that we built in. "
    f"On the test set, ECE falls from {100 * before:.1f} points to {100 * after:.1f}. "
    f"Chance alone would give about {100 * floor:.1f}."
)

# %%
# | fig-alt: "Two reliability curves: below the diagonal before temperature scaling, and along it
# |   afterwards."
diagram({"before scaling": test, "after scaling": scaled})

# %% [markdown]
# It worked because the validation pictures were like the test pictures. [Lesson 4](4_audit.ipynb)
# shows what happens when they are not.
#
# ## Exercises
#
# Replace `None` with your answer, and run the cell. Write 25% as 0.25. Two decimals are enough.

# %% [markdown]
# **1.1** Five answers are 85% sure, and three of them are right. A sixth answer is 55% sure, and is
# right. With ten bins, what is the ECE?

# %%
answer = None
check("1.1", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# One bin's confidence is 0.25 above its accuracy, and it holds five of the six answers. The other's is
# 0.45 below its accuracy.
#
# ```python
# answer = 5 / 6 * abs(0.85 - 3 / 5) + 1 / 6 * abs(0.55 - 1)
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
# Mean confidence is 4.8/6, and accuracy is 4/6. The two errors partly cancel, so wide bins hide errors.
#
# ```python
# answer = 4.8 / 6 - 4 / 6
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
# The odds are exp(6 / T), and should be 9 to 1. So 6 / T = ln 9.
#
# ```python
# answer = 6 / np.log(9)
# check("1.3", answer)
# ```
#
# </details>

# %% [markdown]
# **Next:** [Lesson 2: conformal prediction](2_conformal.ipynb).
