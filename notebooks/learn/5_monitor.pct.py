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
# # Lesson 5: find a new subtype, and fix the model
#
# **You will learn** to notice a new subtype in a deployed model's unlabelled outputs, to measure the
# damage with a few labels, and to check a fix. It follows [lesson 4](4_audit.ipynb).
#
# ## A model goes into service
#
# Our model reads a handwritten digit, and says whether it is even or odd. Those are its classes, and
# the digits are their subtypes. It has never seen a 2. The model is a **head**, a linear classifier on
# fixed **features**. Here the features are the 64 pixels; in a network, they would be its last
# hidden layer. The pictures come with scikit-learn (Alpaydin and Kaynak 1998).

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from subtype_shift import Monitor
from subtype_shift.report.display import say, table
from subtype_shift.teaching import check

NEW_DIGIT = 2
pixels, digits = load_digits(return_X_y=True)
features, labels = pixels / 16, np.where(digits % 2, "odd", "even")

# Each of these is a list of pictures, by their positions.
order = np.random.default_rng(0).permutation(len(digits))
seen, unseen = order[digits[order] != NEW_DIGIT], order[digits[order] == NEW_DIGIT]
train, reference, first, second, third = np.split(seen, [500, 900, 1140, 1380])
week_1, week_2, week_3 = (
    np.r_[first, unseen[:6]],
    np.r_[second, unseen[6:66]],
    np.r_[third, unseen[66:126]],
)


def fit_head(pictures: np.ndarray) -> LogisticRegression:
    return LogisticRegression(C=10, max_iter=1000).fit(features[pictures], labels[pictures])


def log_of(head: LogisticRegression, pictures: np.ndarray) -> dict:
    """What a deployed model records: its probabilities and features, with no label."""
    return {"probs": head.predict_proba(features[pictures]), "features": features[pictures]}


def fit_monitor(head: LogisticRegression, pictures: np.ndarray) -> Monitor:
    labelled = log_of(head, pictures) | {"label": labels[pictures]}
    return Monitor.fit(reference=labelled, classes=head.classes_)


head = fit_head(train)
monitor = fit_monitor(head, reference)
say(
    f"On the reference, accuracy is **{monitor.accuracy:.1%}**. The monitor expects each lost point "
    f"of confidence to cost **{monitor.response.slope:.1f}** points of accuracy."
)

# %% [markdown]
# The **reference** is a set of labelled pictures that the model was not trained on. A **monitor**
# compares each **batch** of the model's **log**, here a week, with it. On new subtypes, accuracy $a$
# usually falls further than mean confidence $c$, by a factor that we call the **slope**:
#
# $$\text{estimate} = a_{\text{ref}} - \text{slope} \times (c_{\text{ref}} - c_{\text{batch}})$$
#
# Lesson 4's cross-validation can measure the slope. Without it, as here, the monitor infers the slope
# from how much less confident the reference's wrong answers are than its right ones.
#
# ## A new subtype arrives
#
# Six 2s arrive in week 1, and 60 in week 2. We check each week from the probabilities alone, and then
# with the features too. We can show the truth only because we made the log.


# %%
def summary(found: pd.DataFrame, head: LogisticRegression, pictures: np.ndarray) -> dict:
    batch = found.iloc[0]
    truth = head.score(features[pictures], labels[pictures])
    return {"truth": truth, "estimate": batch["accuracy"], **batch[["low", "high", "alarm"]]}


rows = []
for week, pictures in enumerate([week_1, week_2], 1):
    log = log_of(head, pictures)
    for name, given in {"probabilities": {"probs": log["probs"]}, "features too": log}.items():
        rows.append({"week": week, "from": name} | summary(monitor.check(given), head, pictures))
caption = "Accuracy in percent: the truth, the estimate, and the ends of its 95% interval."
table(pd.DataFrame(rows), caption, points=True)

# %% [markdown]
# **No alarm is not a clean bill of health.** In week 2 accuracy has fallen by over 15 points, and
# the probabilities raise no alarm: the model calls the 2s odd, as confidently as it does a real odd
# digit. In week 1 the six 2s are too few for either check. We chose the digit 2 because it hides so
# well. With `NEW_DIGIT = 9`, confidence does fall.
#
# ## It is found
#
# With features, the monitor looks for **new groups**: neighbourhoods where the batch has far more
# pictures than the reference explains, even under another mix of classes.

# %%
# | fig-alt: "Twelve small pictures of handwritten digits from the new group. They are 2s."
log = log_of(head, week_2)
group = monitor.check(log)["new_groups"][0][0]
figure, panels = plt.subplots(2, 6, figsize=(4.5, 1.9), layout="constrained")
for panel, picture in zip(panels.flat, week_2[group["rows"]], strict=False):
    panel.imshow(pixels[picture].reshape(8, 8), cmap="gray_r")
    panel.axis("off")
_ = figure.suptitle(f"A group of {group['size']}, which the model calls “{group['called']}”")

# %% [markdown]
# The monitor cannot tell whether the model is right about them. So it raises an alarm, and widens its
# interval until that holds whether they are all right or all wrong.
#
# ## It is labelled
#
# `to_label` picks some pictures of each group, and a random share of the rest. A person fills in the
# `label` column, and we play that person.

# %%
sheet = monitor.to_label(log, 100)
asked = week_2[sheet["row"]]
sheet["label"] = labels[asked]


def part_of(sheet: pd.DataFrame) -> np.ndarray:
    return np.where(sheet["new_group"] > 0, "in a new group", "the rest")


right = (sheet["label"] == sheet["prediction"]).groupby(part_of(sheet))
parts = right.agg(labels="size", accuracy="mean").reset_index(names="part")
table(parts, "The labelled pictures of week 2, and their accuracy in percent.", points=True)

# %% [markdown]
# The group has more than its share of the labels, so their plain average would be too low. The monitor
# weighs each part by its number of pictures. Its interval now rests on the labels alone, so it holds
# whatever has changed.

# %%
settled = summary(monitor.check(log, labels=sheet), head, week_2)
table(pd.DataFrame([settled]), f"Week 2, from 100 labels. {caption}", points=True)

# %% [markdown]
# ## The head is refitted, and the fix is checked
#
# We add the 100 labelled pictures to the training set, and refit the head. They can no longer test it,
# so the check needs fresh labels, from week 3. We score both heads on the same pictures, which shows a
# difference more clearly than two separate samples would.

# %%
fixed = fit_head(np.r_[train, asked])
log = log_of(head, week_3)
sheet = monitor.to_label(log, 100)
fresh = week_3[sheet["row"]]

right = {
    name: model.predict(features[fresh]) == labels[fresh]
    for name, model in {"old head": head, "refitted head": fixed}.items()
}
parts = pd.DataFrame(right).groupby(part_of(sheet)).mean().reset_index(names="part")
table(parts, "Accuracy on 100 fresh labels from week 3, in percent.", points=True)

# %%
again = fit_monitor(fixed, reference).check(
    log_of(fixed, week_3)
)  # a new model needs a new monitor
say(f"The refitted head's monitor {'still alarms' if again['alarm'][0] else 'is quiet'} in week 3.")

# %% [markdown]
# The refitted head gets most of the group right. Always look at the rest too, since a fix can harm
# it. The alarm stays, because the reference still has no 2: an alarm means that the inputs
# have changed, and only labels say whether that does harm. To end it, add labelled 2s that were not
# trained on to the reference. And label a small random sample in quiet weeks too, since a change in
# what the right answer *is* moves neither the probabilities nor the features.
#
# ## Exercises
#
# Replace `None` with your answer, and run the cell. Write 25% as 0.25. Two decimals are enough.

# %% [markdown]
# **5.1** On seen subtypes, a model's accuracy is 0.85 and its mean confidence 0.86. On unseen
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
# **5.3** A batch of 1,000 pictures has a new group of 100. You label 20 of the group, and the model is
# right on 5. You label 80 of the rest, and it is right on 72. Estimate the batch's accuracy.

# %%
answer = None
check("5.3", answer)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Each part counts by its pictures, and not by its labels. The plain average, 0.77, is too low.
#
# ```python
# answer = (100 * 5 / 20 + 900 * 72 / 80) / 1000
# check("5.3", answer)
# ```
#
# </details>

# %% [markdown]
# That was the last lesson. **Next:** [explore temperature scaling](../explorer.ipynb) with sliders, read
# [the chapter that tests the monitor](../monitor.ipynb), or [monitor a model of your own](../../docs/monitor.md).
