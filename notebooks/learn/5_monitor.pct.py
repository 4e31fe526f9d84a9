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
# # Lesson 5: monitor a model without labels
#
# **You will learn** to estimate a deployed model's accuracy from its confidence alone, to calibrate a
# batch of its answers, and to say when not to trust that. It follows [lesson 4](4_audit.ipynb), and
# uses the same network, a ResNet-9 on the CIFAR-100 photographs. As there, an **unseen subtype** is a
# new kind of a known class, such as a shark for a model that learnt "fish" from trout.
#
# ## Five weeks in service
#
# A deployed model writes a **log**: its logits for each input, with no label. We look at the log a
# **batch** at a time, here a week. Let us make five weeks of 2,000 pictures each, in which the share
# of unseen subtypes is 0%, 25%, 50%, 75% and 100%. We keep the labels aside, to check our estimates.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from subtype_shift import Monitor
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import say, table
from subtype_shift.study import Study
from subtype_shift.teaching import check

study = Study(models=["resnet9"])
val, seen, unseen = outputs(study.runs())  # the validation set and the two test sets
generator = np.random.default_rng(0)


def draw(split: Predictions, count: int) -> Predictions:
    """Pick `count` pictures at random."""
    return split.select(generator.permutation(len(split))[:count])


def mixed(old: Predictions, new: Predictions) -> Predictions:
    """Join two sets of pictures, with the seen ones first."""
    logits, labels = np.vstack([old.logits, new.logits]), np.r_[old.labels, new.labels]
    return Predictions(logits, labels, np.r_[old.subtypes, new.subtypes], old.classes)


weeks = {1: draw(seen, 2000)}
for week, count in {2: 500, 3: 1000, 4: 1500}.items():
    weeks[week] = mixed(draw(seen, 2000 - count), draw(unseen, count))
weeks[5] = draw(unseen, 2000)

# %% [markdown]
# The **reference** is the model's labelled validation set, `val`, which holds seen subtypes only. We
# fit a temperature on it, as in [lesson 1](1_calibration.ipynb), and watch each week's mean confidence.

# %%
ordinary = Temperature.fit(val)
watched = pd.DataFrame(
    {
        "week": list(weeks),
        "confidence": [ordinary(batch).confidence.mean() for batch in weeks.values()],
        "true_accuracy": [batch.correct.mean() for batch in weeks.values()],
    }
)
table(
    watched,
    "Mean confidence and true accuracy, in percent. Every picture counts equally.",
    points=True,
)

# %% [markdown]
# Confidence does fall, but by far less than accuracy. Someone who watched only the confidence would
# miss most of the loss.
#
# ## From lost confidence to lost accuracy
#
# How much accuracy is lost for each percentage point of confidence? We can learn that before
# deployment, from lesson 4's **cross-validation models**. Each is a copy of the model that was
# trained without one seen subtype of each class. Those **held-out subtypes** are new to it, and we
# have their labels. With $a$ for accuracy and $c$ for mean confidence, the **slope** is
#
# $$\text{slope} = \frac{a_{\text{seen}} - a_{\text{held out}}}{c_{\text{seen}} - c_{\text{held out}}}$$
#
# Each of the three models is a **fold**. We sum the numerator over the folds, and likewise the
# denominator. `fold.unseen` holds a fold's held-out subtypes.

# %%
folds = [outputs([run]) for run in study.folds()]

accuracy_fall = confidence_fall = 0
for fold in folds:
    calibrate = Temperature.fit(fold.val)
    known, held_out = calibrate(fold.seen), calibrate(fold.unseen)
    accuracy_fall += known.correct.mean() - held_out.correct.mean()
    confidence_fall += known.confidence.mean() - held_out.confidence.mean()

slope = accuracy_fall / confidence_fall
say(f"Each point of confidence that is lost costs **{slope:.2f}** points of accuracy.")

# %% [markdown]
# To estimate a batch's accuracy, start from the reference's accuracy, and subtract the slope times
# the batch's fall in confidence:
#
# $$\text{estimate} = a_{\text{ref}} - \text{slope} \times (c_{\text{ref}} - c_{\text{batch}})$$
#
# No label of the batch is used. With a slope of 1, this is known as the **difference of confidences**.

# %%
a_ref, c_ref = val.correct.mean(), ordinary(val).confidence.mean()
watched["estimate"] = a_ref - slope * (c_ref - watched["confidence"])
table(
    watched,
    "Estimated and true accuracy, in percent. The reference has an accuracy of "
    f"{a_ref:.1%} and a mean confidence of {c_ref:.1%}.",
    points=True,
)

# %% [markdown]
# The estimate is within two points of the truth in every week.
#
# ## The monitor
#
# The library's `Monitor` refines this rule, so its estimates differ a little from ours. It allows for
# chance, and for the **class mix**, the share of each class in the batch: a week with many pictures
# of a hard class has lower confidence even if no subtype is new. The monitor adds a 95% interval, and
# raises an **alarm** when neither chance nor the class mix can explain a fall in confidence.

# %%
monitor = Monitor.fit(folds, reference=val)
log = {
    "logits": np.vstack([batch.logits for batch in weeks.values()]),
    "week": np.repeat(list(weeks), 2000),
}
found = monitor.check(log, by="week")
columns = ["batch", "accuracy", "low", "high", "alarm"]
table(
    found[columns].rename(columns={"batch": "week", "accuracy": "estimate"}),
    "Estimated accuracy and the ends of its interval, in percent.",
    points=True,
)

# %%
# | fig-alt: "Over five weeks, true accuracy falls steeply and mean confidence gently. The monitor's
# |   estimate and its band follow the true accuracy."
_, panel = plt.subplots(figsize=(4.5, 3.8), layout="constrained")
percent = 100 * found[["accuracy", "low", "high"]]
panel.plot(
    watched["week"], 100 * watched["confidence"], "^:", color="grey", label="mean confidence"
)
panel.plot(watched["week"], percent["accuracy"], "o-", label="estimated accuracy")
panel.fill_between(
    watched["week"], percent["low"], percent["high"], alpha=0.2, label="its 95% interval"
)
panel.plot(
    watched["week"], 100 * watched["true_accuracy"], "s--", color="black", label="true accuracy"
)
panel.set(xlabel="Week", ylabel="Percent", xticks=watched["week"])
_ = panel.legend()

# %% [markdown]
# The interval widens as unseen subtypes take over. Some subtypes are much harder than others, and the
# monitor cannot know which ones have arrived.
#
# ## Calibrate a batch
#
# The monitor also gives each batch a `temperature`, which makes the batch's mean confidence equal its
# estimated accuracy. Try it on week 3, which is half unseen. Then look at the two halves separately. We can,
# because we made the log; a real log does not say which pictures are which.

# %%
temperature = found["temperature"].iloc[2]  # week 3 is the third row
week = Temperature(temperature)(weeks[3])
parts = {
    "the whole week": week,
    "its seen half": week.select(np.arange(1000)),
    "its unseen half": week.select(np.arange(1000, 2000)),
}
rows = []
for name, part in parts.items():
    error = float(ece(part.confidence, part.correct))
    rows.append([name, part.confidence.mean(), part.correct.mean(), error])
halves = pd.DataFrame(rows, columns=["pictures", "confidence", "accuracy", "ece"])
table(
    halves,
    f"Week 3 at the monitor's temperature, {temperature:.2f}. All values are in percent. "
    "ECE is lesson 1's expected calibration error.",
    points=True,
)

# %% [markdown]
# The week is well calibrated, and neither half is. The seen half is underconfident, the unseen half is
# overconfident, and the errors cancel. So use the monitor to plan how many answers need review, and not to
# decide whether one answer is right.
#
# ## When the cause is not new subtypes
#
# The monitor assumes that new subtypes caused the fall. Damage to the pictures, as in lesson 3, tends
# to cost more confidence for the same loss of accuracy. On damaged pictures the monitor's slope is
# therefore too steep, and its estimate tends to be too low. After an alarm, label a sample of
# the batch to measure the real accuracy. And no alarm is not a clean bill of health: a new subtype that
# the model confidently takes for another class leaves its confidence as it was.
#
# ## Exercises
#
# Replace `None` with your answer, and run the cell. Write 25% as 0.25. Two decimals are enough.

# %% [markdown]
# **5.1** On a fold's seen subtypes, accuracy is 0.85 and mean confidence 0.86. On its held-out
# subtypes they are 0.50 and 0.73. What is the slope?

# %%
answer = None
check("5.1", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# answer = (0.85 - 0.50) / (0.86 - 0.73)
# check("5.1", answer)
# ```
#
# </details>

# %% [markdown]
# **5.2** Another model has a slope of 3. Its reference has an accuracy of 0.80 and a mean confidence of
# 0.82. Today's mean confidence is 0.77. Estimate today's accuracy.

# %%
answer = None
check("5.2", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The fall is measured from the reference's confidence, and subtracted from its accuracy.
#
# ```python
# answer = 0.80 - 3 * (0.82 - 0.77)
# check("5.2", answer)
# ```
#
# </details>

# %% [markdown]
# **5.3** A model with two classes gives every input of a batch the logits 3 and 0. The estimated
# accuracy is 0.65. Which temperature makes its confidence equal that?

# %%
answer = None
check("5.3", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The odds of the top class are exp(3 / T), and they should be 0.65 to 0.35.
#
# ```python
# answer = 3 / np.log(0.65 / 0.35)
# check("5.3", answer)
# ```
#
# </details>

# %% [markdown]
# That was the last lesson. **Next:** [explore temperature scaling](../explorer.ipynb) with sliders, read
# [the chapter that tests the monitor](../monitor.ipynb), or [monitor a model of your own](../../docs/monitor.md).
