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
# # Lesson 4: audit a model and choose a remedy
#
# **You will learn** to audit a model from a table of its answers, to forecast its overconfidence without
# unseen data, and to choose a remedy without using the test set. It follows [lesson 3](3_overconfidence.ipynb).
#
# The model is a ResNet-9, a small convolutional network, on lesson 2's CIFAR-100 photographs. Its answers
# come with the project.
#
# ## The table
#
# An **audit** compares a model's accuracy and confidence on seen and on unseen subtypes. It needs
# only a row for each picture: its split, its true label, its subtype and the
# model's logits. The split is `seen_val` (validation), `test_seen` or `test_unseen`. Here is one
# picture's row, with the first two of its 20 logits.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from subtype_shift import audit
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import StandInTemperature
from subtype_shift.remedies.trainings import outputs
from subtype_shift.report.display import say, table
from subtype_shift.study import Study
from subtype_shift.teaching import check

study = Study(models=["resnet9"])
(run,) = study.runs()  # the network's stored answers
shark = run.unseen.select(run.unseen.subtypes == "shark")
row = {"split": "test_unseen", "label": shark.classes[shark.labels[0]], "subtype": "shark"}
row |= {f"logit_{shark.classes[n]}": f"{shark.logits[0, n]:.1f}" for n in (0, 1)}
say("\n".join(f"- `{column}`: `{value}`" for column, value in row.items()))

# %% [markdown]
# ## The audit
#
# `audit` takes such a table, or one of the project's runs. It gives a verdict in words, and the tables
# behind it.

# %%
result = audit(run)
say(result.verdict)

# %% [markdown]
# A **gap** is the change from seen to unseen subtypes: the fall in accuracy, the fall in confidence, or
# the rise in ECE. The last is the **calibration gap**. Its **95% interval** shows how far chance, in
# the choice of subtypes and pictures, could move it.

# %%
gaps = result.tables["gaps"].set_index("Metric") / 100  # from percent to fractions
gaps = gaps.reset_index()
caption = "Each metric in percent, and its gap in points, with the ends of the 95% interval."
table(gaps, caption, points=True)

# %% [markdown]
# The intervals are wide because the 4,000 unseen pictures come from only 40 *subtypes*, some far harder
# than others. The next table has the five with the most **overconfidence**: mean confidence minus
# accuracy. The model seldom gets their supertype right, yet is more than half sure.

# %%
worst = result.tables["subtypes"].head(5).replace("_", " ", regex=True)
worst = worst.set_index(["Subtype", "Supertype"])[["Overconfidence", "Confidence", "Accuracy"]]
worst = (worst / 100).reset_index()
table(worst, "Overconfidence in points; confidence and accuracy in percent.", points=True)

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
# A cross-validation model learns from only $m = 2$ of a class's $n = 3$ seen subtypes, so we expect
# its gaps to be too large. The forecast shrinks them by a rule of thumb, the **√(m/n) correction**:
#
# > forecast = √(*m*/*n*) × gap in the folds
#
# Given a study in place of one run, `audit` reads its folds, and adds this forecast.

# %%
expected = audit(study).tables["forecast"].set_index("Gap").loc["Calibration"]
say(
    f"The folds' calibration gap is {expected['Measured on folds']:.0f} points, so we forecast "
    f"{expected['Forecast']:.0f}, with a 95% interval from "
    f"{expected['Low']:.0f} to {expected['High']:.0f}. "
    f"The audit found {100 * result.gaps['calibration']:.0f}."
)

# %% [markdown]
# Here the correction moved the forecast away from the audit's value. A forecast gives only the rough
# size of a gap, since unseen subtypes may be easier or harder than held-out ones.
# [The chapter on forecasts](../forecast.ipynb) tests it.
#
# ## Two remedies
#
# Both remedies divide the logits by a temperature, chosen for the lowest NLL.
#
# **Ordinary temperature scaling** fits a temperature $T$ on the model's validation set, which has only
# seen subtypes.
#
# **Temperature scaling on held-out subtypes** multiplies $T$ by a factor $f$, learnt from the folds:
#
# 1. State the share $s$ of inputs that you expect to be of unseen subtypes. We take 0.5. The fit
#    shrinks $s$ by the √(m/n) correction.
# 2. Fit each cross-validation model's ordinary temperature $T$.
# 3. Find the one $f$ that minimises this loss, over all the folds:
#
# $$(1 - s) \, \mathrm{NLL}_{\text{seen}}(fT) + s \, \mathrm{NLL}_{\text{held out}}(fT)$$
#
# ## Choose before you look at the test set
#
# It is tempting to try both remedies on the unseen test set and keep the better. But then the test
# set has helped to choose, and its score will be too good. So we choose on the folds: we fit on two,
# and judge on the third. We keep the remedy with the lowest **expected ECE**: the root mean square of its
# seen and its held-out ECE, weighted by $s$. Leaving the model alone is a candidate too.
#
# `outputs` loads a model's answers on its validation set, `val`, and on its test sets, `seen` and `unseen`.
# For a fold, `unseen` holds the held-out subtypes, which the library calls "stand-ins".


# %%
def ece_points(split: Predictions) -> float:
    """ECE in percentage points, with every class weighted equally."""
    return float(100 * ece(split.confidence, split.correct, split.weights))


folds = [outputs([fold]) for fold in study.folds()]
third = folds[2]
candidates = {
    "no scaling": Temperature(1),
    "ordinary temperature scaling": Temperature.fit(third.val),  # T
    # f times T, without the √(m/n) correction, which is only for the real model
    "temperature scaling on held-out subtypes": StandInTemperature.fit(
        third.val, folds=folds[:2], unseen_share=0.5, corrected=False
    ),
}
expected_ece, lines = {}, []
for name, scale in candidates.items():
    on_seen = ece_points(scale(third.seen))
    on_held_out = ece_points(scale(third.unseen))
    expected_ece[name] = (0.5 * on_seen**2 + 0.5 * on_held_out**2) ** 0.5
    lines.append(
        f"- {name}: {on_seen:.1f} on seen, {on_held_out:.1f} on held-out, "
        f"{expected_ece[name]:.1f} expected"
    )
choice = min(expected_ece, key=expected_ece.get)
say("ECE on the third fold, in points:", *lines, f"We choose **{choice}**.")

# %% [markdown]
# `audit(study)` makes this comparison on every fold in turn, and recommends a calibrator. Now we fit on all
# three folds, and try the real model's test sets.

# %%
val, seen, unseen = outputs([run])
ordinary = Temperature.fit(val)
remedy = StandInTemperature.fit(val, folds=folds, unseen_share=0.5)
scaled_seen, scaled_unseen = remedy(seen), remedy(unseen)

scales = {"none": Temperature(1), "ordinary": ordinary, "on held-out subtypes": remedy}
errors = pd.DataFrame(
    [
        [name, scale.value, ece_points(scale(seen)) / 100, ece_points(scale(unseen)) / 100]
        for name, scale in scales.items()
    ],
    columns=["Scaling", "T", "Seen ECE", "Unseen ECE"],
)
table(errors, "The real model's ECE, in points.", points=True, digits={"T": 2})

# %% [markdown]
# ## What the remedy costs
#
# Ordinary scaling barely helps on unseen subtypes. Our remedy lowers their ECE, but raises it on seen
# ones, where the model is now underconfident. The stated share $s$ sets the balance.

# %%
# | fig-alt: "As the stated share of unseen inputs rises, ECE rises on seen subtypes and falls on
# |   unseen ones. The two lines cross."
shares = [0, 0.2, 0.4, 0.6, 0.8, 1]
fits = [StandInTemperature.fit(val, folds=folds, unseen_share=share) for share in shares]

_, panel = plt.subplots(figsize=(4.5, 3.5), layout="constrained")
panel.plot(shares, [ece_points(fit(seen)) for fit in fits], "o-", label="seen subtypes")
panel.plot(shares, [ece_points(fit(unseen)) for fit in fits], "s-", label="unseen subtypes")
panel.set(xlabel="Stated share of unseen subtypes, s", ylabel="ECE (points)", ylim=(0, None))
_ = panel.legend()

# %% [markdown]
# No share gives a low ECE on both. A full cure would have to tell which pictures are of unseen subtypes,
# which [is hard](../rq3b_detection.ipynb). [The leaderboard](../remedies.ipynb) ranks other remedies. To [audit a model of your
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
# **4.2** Suppose that answers that are more than 90% sure skip a human check. After the remedy, what
# share of the *seen* pictures still skips it?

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
# **Next:** [Lesson 5: find a new subtype, and fix the model](5_monitor.ipynb).
