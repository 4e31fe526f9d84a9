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
# unseen data, and to choose a remedy honestly. It follows lessons 1 and 3, and uses the shipped answers
# of a real ResNet-9 on CIFAR-100.
#
# ## The table
#
# An audit needs no model and no pictures. It needs a row for each picture: its split, its true label,
# and the model's logits. Any framework can write that.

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

# %%
result = audit(rows)
say(result.verdict)

# %%
table(result.tables["gaps"].round(1))

# %% [markdown]
# The last two columns are each gap's 95% interval. They are wide, because what matters is not the
# 4,000 unseen pictures but the 40 unseen *subtypes*. Some of those are far worse than others.

# %%
table(result.tables["subtypes"].head(5).round(1))

# %% [markdown]
# ## Could we have known?
#
# Usually you have no unseen subtypes: that is what makes them unseen. But you can cross-validate.
# Train the model again without one seen subtype of each class, and test it on those **held-out
# subtypes**. Each such training is a **fold**, and the project ships three.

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
# ## Choose, and only then look
#
# It is tempting to try remedies on the unseen test set and keep the best. That would make it a
# validation set, and its score too good. So we choose on the folds: fit on two, and judge on the
# third by the higher of its two ECEs, on seen and on held-out subtypes.


# %%
def error(split: Predictions) -> float:
    return float(100 * ece(split.confidence, split.correct, split.weights))


third = folds[2]
candidates = {
    "temperature from seen-val": lambda split, val: Temperature.fit(val)(split),
    "temperature from held-out subtypes": StandInTemperature.fit(
        folds[:2], unseen_share=0.5, allow=False
    ),
}
worse = {
    name: max(error(calibrate(split, third.val)) for split in (third.seen, third.unseen))
    for name, calibrate in candidates.items()
}
say(
    *(f"- {name}: {value:.1f} points" for name, value in worse.items()),
    f"We choose the **{min(worse, key=worse.get)}**.",
)

# %% [markdown]
# The choice is made, so we fit it on all three folds and try it on the test sets. A fold's model
# knew fewer subtypes than the real one and so fails more; by default, the fit corrects for that.

# %%
val, seen, unseen = outputs(study.runs())
remedy = StandInTemperature.fit(folds, unseen_share=0.5)
calm_seen, calm_unseen = remedy(seen, val), remedy(unseen, val)

usual = Temperature.fit(val)
say(
    f"- From seen-val: ECE {error(usual(seen)):.1f} on seen subtypes, and {error(usual(unseen)):.1f} on unseen ones",
    f"- From held-out subtypes: {error(calm_seen):.1f} and {error(calm_unseen):.1f}",
)

# %% [markdown]
# ## The price
#
# The model is now too modest on seen subtypes. How far to go depends on how many unseen
# inputs you expect.

# %%
# | fig-alt: "As the stated share of unseen inputs rises, ECE rises on seen subtypes and falls on unseen ones. The two lines cross."
shares = [0, 0.2, 0.4, 0.6, 0.8, 1]
fits = [StandInTemperature.fit(folds, share) for share in shares]

_, panel = plt.subplots(figsize=(5, 3.5))
panel.plot(shares, [error(fit(seen, val)) for fit in fits], "o-", label="seen subtypes")
panel.plot(shares, [error(fit(unseen, val)) for fit in fits], "s-", label="unseen subtypes")
panel.set(xlabel="Stated share of unseen inputs", ylabel="ECE (points)", ylim=(0, None))
_ = panel.legend()

# %% [markdown]
# No share is good for both. A real cure would have to tell which pictures are unseen, and the
# chapter on remedies shows how hard that is. Lesson 5 calibrates a whole batch instead. To audit a
# model of your own, write its table to a file and run `subtype-shift audit FILE`.
#
# ## Exercises
#
# Each split has `confidence`, `correct`, and `weights` that sum to one. Give fractions, such as 0.25.

# %% [markdown]
# **4.1** You deploy the remedy, but only a fifth of the inputs turn out to be unseen. What is the mean
# confidence minus the accuracy, over all of them? Use `calm_seen` and `calm_unseen`.

# %%
answer = None
check("4.1", answer, calm_seen, calm_unseen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# It is negative: prepared for more unseen inputs than came, the model is underconfident.
#
# ```python
# excess = [s.weights @ (s.confidence - s.correct) for s in (calm_seen, calm_unseen)]
# answer = 0.8 * excess[0] + 0.2 * excess[1]
# check("4.1", answer, calm_seen, calm_unseen)
# ```
#
# </details>

# %% [markdown]
# **4.2** Answers that are more than 90% sure skip a human check. After the remedy, what share of the *seen*
# pictures still skips it?

# %%
answer = None
check("4.2", answer, calm_seen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Compare it with the same share for `seen`. Caution costs work.
#
# ```python
# answer = calm_seen.weights @ (calm_seen.confidence > 0.9)
# check("4.2", answer, calm_seen)
# ```
#
# </details>
