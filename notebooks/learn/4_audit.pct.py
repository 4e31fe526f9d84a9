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
# # Lesson 4: audit a model and choose a remedy
#
# **You will learn** to audit a model from a table of its answers, to forecast its trouble without any
# unseen data, and to choose a remedy without using the test set. It follows [lesson 1](1_calibration.ipynb)
# and [lesson 3](3_overconfidence.ipynb).
#
# The model is a ResNet-9, a small convolutional network, whose answers come with the project. It names the
# 20 classes of the CIFAR-100 photographs, such as *fish*. Each class has three seen subtypes, such as
# trout, and two unseen ones, such as shark.
#
# ## The table
#
# An **audit** compares a model's accuracy and confidence on seen and on unseen subtypes. It needs no model
# and no pictures, only a row for each picture: its split, its true label, its subtype and the model's logits.
# Here is one row of each split, with the first two of the 20 logits.

# %%
import matplotlib.pyplot as plt

from subtype_shift import audit
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.auditing.export import run_table
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import StandInTemperature
from subtype_shift.remedies.stand_ins import forecast
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import say, table
from subtype_shift.study import Study
from subtype_shift.teaching import check

study = Study(models=["resnet9"])
rows = run_table(study.runs()[0])
sample = rows.groupby("split").head(1).iloc[:, :5].to_csv(index=False, float_format="%.1f")
say(f"```\n{sample}```")

# %% [markdown]
# ## The audit
#
# `audit` gives a verdict in words, and the tables behind it.

# %%
result = audit(rows)
say(result.verdict)

# %%
table(result.tables["gaps"].round(1), "Seen and unseen subtypes, in percent.")

# %% [markdown]
# A **gap** is how much changes from seen to unseen subtypes: the fall in accuracy, the fall in confidence,
# or the rise in ECE. The last of these is the **calibration gap**.
#
# The last two columns are the ends of each gap's 95% confidence interval. The intervals are wide, although
# there are 4,000 unseen pictures, because those come from only 40 *subtypes*, and some subtypes are far
# harder than others. Below, **overconfidence** is mean confidence minus accuracy.

# %%
worst = result.tables["subtypes"].head(5).round(1)
table(worst.iloc[:, :4], "The five unseen subtypes with the most overconfidence, in percent.")

# %% [markdown]
# ## Forecast the gap by cross-validation
#
# Usually you have no pictures of unseen subtypes. But you can imitate them by **cross-validation over
# subtypes**:
#
# 1. Set aside one seen subtype of each class. These are the **held-out subtypes**.
# 2. Train a new copy of the model on the other seen subtypes. This is a **cross-validation model**.
# 3. Measure its gaps, with the held-out subtypes in the place of unseen ones.
#
# Each such round is a **fold**. After three folds, every seen subtype has been held out once. The project
# comes with all three.
#
# A cross-validation model learns from only $m = 2$ of a class's $n = 3$ seen subtypes, so its gaps are
# larger than the real model's. The forecast shrinks them by a rule of thumb, the **√(m/n) correction**:
#
# $$\text{forecast} = \sqrt{m / n} \times \text{gap in the folds}$$
#
# In the code, a "stand-in" is a held-out subtype. `outputs` loads a model's answers as `val` (the
# `seen_val` split), `seen` and `unseen`. For a fold, `unseen` holds the held-out subtypes.

# %%
folds = [outputs(study.varied(stand_in_fold=fold).runs()) for fold in range(3)]
expected = forecast(folds).loc["calibration"]
say(
    f"From seen subtypes alone, we forecast a calibration gap of {100 * expected['value']:.0f} points, "
    f"give or take {100 * (expected['high'] - expected['value']):.0f}. The audit found {100 * result.gaps['calibration']:.0f}."
)

# %% [markdown]
# That is a warning of about the right size, and no more. Its interval is wide, because the real
# unseen subtypes may be easier or harder than the held-out ones.
#
# ## Two remedies
#
# Both remedies are temperature scaling: they divide the logits by the $T$ that gives the lowest negative
# log-likelihood (NLL), as in lesson 1. They differ in the pictures that $T$ is fitted on.
#
# **Ordinary temperature scaling** uses the validation set, which has only seen subtypes. It minimises
#
# $$\mathrm{NLL}_{\text{val}}(T)$$
#
# **Temperature scaling on held-out subtypes** uses the cross-validation models. You state the share $s$
# of inputs that you expect to be of unseen subtypes, and it minimises
#
# $$(1 - s) \, \mathrm{NLL}_{\text{seen}}(T) + s \, \mathrm{NLL}_{\text{held out}}(T)$$
#
# Here $T$ is a factor on each model's ordinary temperature, so that what we learn from the cross-validation
# models carries over to the real one. We take $s = 0.5$, the `unseen_share` in the code.
#
# ## Choose before you look at the test set
#
# It is tempting to try both remedies on the unseen test set and keep the better. But then the test set has
# helped to choose, and its score will be too good. So we choose on the folds: we fit on two, and judge on
# the third. A remedy's score is the higher of its two ECEs there, on seen and on held-out subtypes.


# %%
def error(split: Predictions) -> float:
    return float(100 * ece(split.confidence, split.correct, split.weights))


third = folds[2]
candidates = {
    "ordinary temperature scaling": lambda split, val: Temperature.fit(val)(split),
    "temperature scaling on held-out subtypes": StandInTemperature.fit(
        folds[:2],
        unseen_share=0.5,
        allow=False,  # no √(m/n) correction, since we judge on a cross-validation model too
    ),
}
higher_ece = {
    name: max(error(calibrate(split, third.val)) for split in (third.seen, third.unseen))
    for name, calibrate in candidates.items()
}
say(
    *(f"- {name}: an ECE of {value:.1f} points" for name, value in higher_ece.items()),
    f"We choose **{min(higher_ece, key=higher_ece.get)}**.",
)

# %% [markdown]
# The choice is made, so we fit it on all three folds and try it on the real model's test sets. This time
# the fit multiplies $s$ by the √(m/n) correction, since the real model knows more subtypes.

# %%
val, seen, unseen = outputs(study.runs())
remedy = StandInTemperature.fit(folds, unseen_share=0.5)
scaled_seen, scaled_unseen = remedy(seen, val), remedy(unseen, val)

usual = Temperature.fit(val)
say(
    f"- The ordinary remedy: an ECE of {error(usual(seen)):.1f} points on seen subtypes, and {error(usual(unseen)):.1f} on unseen ones",
    f"- The chosen remedy: {error(scaled_seen):.1f} on seen subtypes, and {error(scaled_unseen):.1f} on unseen ones",
)

# %% [markdown]
# ## What the remedy costs
#
# ECE falls on unseen subtypes, but rises on seen ones, where the model is now underconfident. The stated
# share $s$ sets the balance.

# %%
# | fig-alt: "As the stated share of unseen inputs rises, ECE rises on seen subtypes and falls on unseen ones. The two lines cross."
shares = [0, 0.2, 0.4, 0.6, 0.8, 1]
fits = [StandInTemperature.fit(folds, share) for share in shares]

_, panel = plt.subplots(figsize=(4.5, 3.5), layout="constrained")
panel.plot(shares, [error(fit(seen, val)) for fit in fits], "o-", label="seen subtypes")
panel.plot(shares, [error(fit(unseen, val)) for fit in fits], "s-", label="unseen subtypes")
panel.set(xlabel="Stated share of unseen subtypes, s", ylabel="ECE (points)", ylim=(0, None))
_ = panel.legend()

# %% [markdown]
# No share gives a low ECE on both. A full cure would have to tell which pictures are of unseen subtypes,
# and [the chapter on remedies](../remedies.ipynb) shows how hard that is. To [audit a model of your
# own](../../docs/audit.md), write its table to a file and run `subtype-shift audit FILE`.
#
# ## Exercises
#
# Replace `None` with code that computes the answer. `scaled_seen` and `scaled_unseen` hold the answers after
# the remedy, each with the arrays `confidence` and `correct`. Write 25% as 0.25.

# %% [markdown]
# **4.1** You deploy the remedy, but only a fifth of the inputs turn out to be unseen. What is the mean
# confidence minus the accuracy, over all of them?

# %%
answer = None
check("4.1", answer, scaled_seen, scaled_unseen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# It is negative: prepared for more unseen inputs than came, the model is underconfident.
#
# ```python
# excess = [each.confidence.mean() - each.correct.mean() for each in (scaled_seen, scaled_unseen)]
# answer = 0.8 * excess[0] + 0.2 * excess[1]
# check("4.1", answer, scaled_seen, scaled_unseen)
# ```
#
# </details>

# %% [markdown]
# **4.2** Suppose that answers that are more than 90% sure skip a human check. After the remedy, what share of the *seen*
# pictures still skips it?

# %%
answer = None
check("4.2", answer, scaled_seen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Compare it with the same share for `seen`: a more cautious model sends more answers to people.
#
# ```python
# answer = (scaled_seen.confidence > 0.9).mean()
# check("4.2", answer, scaled_seen)
# ```
#
# </details>

# %% [markdown]
# **Next:** [Lesson 5: monitor a model without labels](5_monitor.ipynb).
