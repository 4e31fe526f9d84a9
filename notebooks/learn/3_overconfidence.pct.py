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
# # Lesson 3: overconfidence on unseen subtypes
#
# **You will learn** to split a dataset by subtype, to train a small network, and to see its accuracy
# fall much further than its confidence. Then you will damage the pictures, and compare. It uses
# confidence and ECE from [lesson 1](1_calibration.ipynb), and trains in under a minute on a CPU.
#
# The pictures are **synthetic**, so this shows how the failure comes about, and not how large it is on
# photographs. Your numbers may differ a little from those printed here. The text describes the settings
# below; at the end, you will change them.

# %%
seen_per_supertype = 3  # typefaces of each letter to train on, from 1 to 5
epochs = 6  # passes through the training pictures
learning_rate = 0.002  # the size of each step of training

# %% [markdown]
# ## Split by subtype
#
# The task is to name ten letters. A letter is a **supertype**: a class that the model predicts. Its six
# typefaces are its **subtypes**. For each letter, we draw three **seen** typefaces to train on. The other
# three are **unseen**. That gives four sets of pictures, called **splits**:
#
# - `train`: seen typefaces, to train on.
# - `seen_val`: other pictures of seen typefaces, for validation. This lesson does not need them.
# - `test_seen`: yet other pictures of seen typefaces, for testing.
# - `test_unseen`: pictures of unseen typefaces, for testing.
#
# The `catalog` holds all the pictures, and the `manifest` records the split of each.

# %%
import matplotlib.pyplot as plt
import numpy as np
import torch
import torch.nn.functional as F

from subtype_shift import corrupt
from subtype_shift.analysis.calibration import ece
from subtype_shift.data.glyphs import glyphs_catalog
from subtype_shift.data.splits import make_split
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import say
from subtype_shift.specs import SplitSpec
from subtype_shift.teaching import check
from subtype_shift.training.models import network

catalog = glyphs_catalog()
manifest = make_split(catalog, SplitSpec(benchmark="glyphs", seen_per_supertype=seen_per_supertype))

assert not set(manifest.seen_subtypes) & set(manifest.unseen_subtypes)
sizes = manifest.table.groupby("split").size()
say(*(f"- `{split}`: {size:,} pictures" for split, size in sizes.items()))

# %%
# | fig-alt: "The letters a, g and k, a row each: on the left in their seen typefaces, and on the right in their unseen ones."
widths = [seen_per_supertype, 6 - seen_per_supertype]
_, panels = plt.subplots(1, 2, figsize=(4.5, 2.5), width_ratios=widths, layout="constrained")
for panel, (name, split) in zip(
    panels, {"Seen": "train", "Unseen": "test_unseen"}.items(), strict=True
):
    first = manifest.rows(split).groupby(["supertype", "subtype"])["source"].first()
    panel.imshow(np.vstack([np.hstack(catalog.read(first[letter])) for letter in "agk"]))
    panel.set(title=name, xticks=[], yticks=[])

# %% [markdown]
# Each row is one letter: a, g or k. The pictures on the right are not damaged. They are only new to the
# model.
#
# ## Train
#
# The network has three convolutional layers. It is trained to lower the cross-entropy, which is lesson 1's
# negative log-likelihood. It is told each picture's letter, and never its typeface.
#
# With too high a learning rate, training **diverges**: the weights grow until the logits are no longer
# numbers. `answers` reads such logits as zeros, which give each letter the same probability.


# %%
def load(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    rows = manifest.rows(split)
    pictures = torch.from_numpy(catalog.read(rows["source"])).permute(0, 3, 1, 2)
    return pictures, torch.tensor([manifest.supertypes.index(name) for name in rows["supertype"]])


def answers(split: str, pictures: torch.Tensor | None = None) -> Predictions:
    """The model's answers on a split, or on other pictures with the same labels."""
    clean, labels = load(split)
    with torch.no_grad():
        logits = torch.cat(
            [model.eval()(batch) for batch in (clean if pictures is None else pictures).split(200)]
        )
    return Predictions(
        logits.nan_to_num(0, 0, 0).numpy(),
        labels.numpy(),
        manifest.rows(split)["subtype"].to_numpy(),
        manifest.supertypes,
    )


# %%
torch.manual_seed(0)
model = network("small_cnn", class_count=10)
optimizer = torch.optim.AdamW(model.parameters(), lr=learning_rate)
pictures, labels = load("train")

history = [[answers("test_seen"), answers("test_unseen")]]  # epoch 0 is before training
for _ in range(epochs):
    model.train()
    for batch in torch.randperm(len(labels)).split(64):
        loss = F.cross_entropy(model(pictures[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    history.append([answers("test_seen"), answers("test_unseen")])

# %% [markdown]
# We measured both test sets after each epoch, but only to draw them. Nothing was chosen from them.

# %%
# | fig-alt: "Accuracy and confidence by epoch. On seen typefaces they rise together. On unseen ones confidence rises far above accuracy."
_, panels = plt.subplots(2, figsize=(4.5, 4.8), sharex=True, layout="constrained")
for panel, name, steps in zip(panels, ["Seen", "Unseen"], zip(*history, strict=True), strict=True):
    panel.plot([each.confidence.mean() for each in steps], "s--", label="mean confidence")
    panel.plot([each.correct.mean() for each in steps], "o-", label="accuracy")
    panel.set(title=f"{name} typefaces", ylim=(0, 1.05))
panels[1].set_xlabel("Epoch")
panels[1].locator_params("x", integer=True)
_ = panels[0].legend()

# %% tags=["nbval-ignore-output"]
seen, unseen = history[-1]


def lost(shifted: Predictions) -> tuple[float, float]:
    """How much lower accuracy and confidence are than on clean pictures of seen typefaces."""
    return (
        seen.correct.mean() - shifted.correct.mean(),
        seen.confidence.mean() - shifted.confidence.mean(),
    )


accuracy_lost, confidence_lost = lost(unseen)
seen_ece, unseen_ece = (ece(each.confidence, each.correct) for each in (seen, unseen))
say(
    f"From seen to unseen typefaces, the model loses {100 * accuracy_lost:z.0f} points of accuracy "
    f"and {100 * confidence_lost:z.0f} of confidence. "
    f"Its ECE goes from {100 * seen_ece:.0f} to {100 * unseen_ece:.0f} points."
)

# %%
if seen.correct.mean() < 0.5:
    result = (
        "**The network has not learnt even the seen typefaces,** so the rest of this lesson will "
        "show little. Either training diverged, or it was too short or too slow. Try a "
        "`learning_rate` nearer 0.002, or more `epochs`."
    )
elif accuracy_lost > 0.05 and confidence_lost < 0.75 * accuracy_lost:
    result = "**In this run, accuracy fell much further than confidence.**"
else:
    result = "**In this run, accuracy did not fall much further than confidence.**"
say(result)

# %% [markdown]
# When accuracy falls and confidence does not follow, we call it **silent overconfidence**. Someone who
# watched only the confidence would miss most of the trouble. One likely cause is that training never
# rewarded doubt: the network could learn the answer to every picture that it was shown.
#
# ## Would any change do the same?
#
# Perhaps confidence always lags when accuracy falls. To find out, we damage the *seen* test pictures with
# three **corruptions**: low contrast, fog, and impulse noise, which sets random pixels to extreme values.
# Each has five strengths, called **severities**.

# %%
clean, _ = load("test_seen")
paths = {
    name: np.array(
        [lost(answers("test_seen", corrupt(clean, name, severity))) for severity in range(1, 6)]
    )
    for name in ["contrast", "fog", "impulse_noise"]
}

# %%
# | fig-alt: "Confidence lost against accuracy lost. The star of the unseen typefaces lies well below the line for contrast and just below that for fog. The line for impulse noise ends far to its left."
_, panel = plt.subplots(figsize=(4.5, 4.8), layout="constrained")
for (name, path), marker in zip(paths.items(), "os^", strict=True):
    panel.plot(*100 * path.T, marker=marker, label=f"{name.replace('_', ' ')}, severities 1 to 5")
star = 100 * accuracy_lost, 100 * confidence_lost
panel.plot(*star, "k*", markersize=15, label="unseen typefaces")
panel.axvline(star[0], linestyle="--", color="grey", label="same accuracy lost as the star")
panel.axline(
    (0, 0), slope=1, linestyle=":", color="grey", label="confidence falls as far as accuracy"
)
panel.set(xlabel="Accuracy lost (points)", ylabel="Confidence lost (points)")
_ = panel.figure.legend(loc="outside upper center", frameon=False)

# %% [markdown]
# The higher a point is, the more the model's confidence shows its trouble. A fair comparison is between
# changes that cost the same accuracy, so look along the dashed line. Which corruptions reach it? Do they
# cross it above the star, or below? The next cell reads that off the figure.

# %% tags=["nbval-ignore-output"]
lines = [f"- unseen typefaces: {100 * confidence_lost:z.0f} points"]
for name, path in paths.items():
    points = np.vstack([[0, 0], path])  # with no damage, nothing is lost
    points = points[points[:, 0].argsort()]
    crossing = np.interp(accuracy_lost, *points.T, left=np.nan, right=np.nan)
    found = "does not reach the line" if np.isnan(crossing) else f"{100 * crossing:z.0f} points"
    lines.append(f"- {name.replace('_', ' ')}: {found}")
say(f"Confidence lost, where {100 * accuracy_lost:z.0f} points of accuracy are lost:", *lines)

# %% [markdown]
# Low contrast costs far more confidence than the unseen typefaces do, and fog only a little more. Impulse
# noise is too mild here to compare. A likely reason for the difference: fading a letter weakens every
# feature that the network looks for, so all the logits shrink. A new typeface has strong, clean strokes,
# which look like *some* letter. [The chapter on corruptions](../rq2_corruption.ipynb) makes this comparison on
# photographs, with 15 corruptions.
#
# ## Exercises
#
# Replace `None` with code that computes the answer. `unseen.confidence` and `unseen.correct` are arrays with
# an entry for each picture of an unseen typeface. Write 25% as 0.25.

# %% [markdown]
# **3.1** By how much does mean confidence exceed accuracy on the unseen typefaces?

# %%
answer = None
check("3.1", answer, unseen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# When every bin is overconfident, this is also the ECE.
#
# ```python
# answer = unseen.confidence.mean() - unseen.correct.mean()
# check("3.1", answer, unseen)
# ```
#
# </details>

# %% [markdown]
# **3.2** A careful user accepts only the answers that are more than 90% sure. What share of those is right,
# on unseen typefaces?

# %%
answer = None
check("3.2", answer, unseen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# A calibrated model would give at least 0.9.
#
# ```python
# answer = unseen.correct[unseen.confidence > 0.9].mean()
# check("3.2", answer, unseen)
# ```
#
# </details>

# %% [markdown]
# **3.3** Pick one right and one wrong answer on unseen typefaces. What is the chance that the right one is
# the more confident? This is the **failure AUROC**: the area under the ROC curve, when confidence is
# used to tell right answers from wrong ones.

# %%
answer = None
check("3.3", answer, unseen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# At 0.5, confidence would be no guide at all. A tie counts as half.
#
# ```python
# right, wrong = unseen.confidence[unseen.correct], unseen.confidence[~unseen.correct]
# answer = (np.sign(right[:, None] - wrong).mean() + 1) / 2
# check("3.3", answer, unseen)
# ```
#
# </details>

# %% [markdown]
# ## Change the settings
#
# Change one setting in the first cell, and then choose Run, Run All Cells.
#
# - Set `seen_per_supertype` to 1, and then to 5. Do more seen typefaces reduce the accuracy lost?
# - Set `epochs` to 1, and then to 12. Does longer training bring confidence and accuracy together on
#   unseen typefaces?
# - Set `learning_rate` to 1000, so that training diverges. How accurate is the network now? Is it
#   calibrated?
#
# **Next:** [Lesson 4: audit a model and choose a remedy](4_audit.ipynb).
