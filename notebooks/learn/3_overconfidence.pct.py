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
# # Lesson 3: overconfidence on unseen subtypes
#
# **You will learn** to split a dataset by subtype, to train a small network, and to see its accuracy
# fall much further than its confidence. Then you will damage the pictures, and compare. It follows
# [lesson 2](2_conformal.ipynb). Training takes under a minute on a CPU.
#
# The pictures are **synthetic**, so the sizes of these falls say little about photographs. Your numbers
# may differ a little from ours. The text assumes these three settings, which you will change at the end.

# %%
seen_per_supertype = 3  # typefaces of each letter to train on, from 1 to 5
epochs = 6  # passes through the training pictures
learning_rate = 0.002  # the size of each step of training

# %% [markdown]
# ## Split by subtype
#
# The task is to name ten letters. A letter is a **supertype**: a class that the model predicts. Its
# six typefaces, one of them capitals, are its **subtypes**. For each letter, we pick three **seen**
# typefaces at random to train on. The other three are **unseen**. That gives four sets of pictures,
# called **splits**:
#
# - `train`: seen typefaces, to train on.
# - `seen_val`: other pictures of seen typefaces, for validation (not used here).
# - `test_seen`: yet other pictures of seen typefaces, for testing.
# - `test_unseen`: pictures of unseen typefaces, for testing.
#
# `torch_dataset` gives each split as a PyTorch dataset.

# %%
import matplotlib.pyplot as plt
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from subtype_shift import corrupt
from subtype_shift.analysis.calibration import ece
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import say
from subtype_shift.study import Study
from subtype_shift.teaching import check

study = Study(benchmark="glyphs", seen_per_supertype=seen_per_supertype)
data = {split: study.torch_dataset(split) for split in ["train", "test_seen", "test_unseen"]}

assert not set(data["train"].subtypes) & set(data["test_unseen"].subtypes)
say(*(f"- `{split}`: {len(data[split]):,} pictures" for split in data))

# %%
# | fig-alt: "The letters a, g and k, a row each: on the left in their seen typefaces, and on the
# |   right in their unseen ones."
widths = [seen_per_supertype, 6 - seen_per_supertype]
_, panels = plt.subplots(1, 2, figsize=(4.5, 2.5), width_ratios=widths, layout="constrained")
for column, (name, split) in enumerate([("Seen", "train"), ("Unseen", "test_unseen")]):
    # One picture of each typeface, side by side, for each of three letters.
    typefaces = data[split].subtypes
    first = {face: data[split].pixels[typefaces.index(face)] for face in sorted(set(typefaces))}
    strips = [np.hstack([first[face] for face in first if face[-1] == letter]) for letter in "agk"]
    panels[column].imshow(np.vstack(strips))
    panels[column].set(title=name, xticks=[], yticks=[])

# %% [markdown]
# Each row is one letter: a, g or k. Every picture has a random tilt, colours and grain. The two sides
# differ only in their typefaces.
#
# ## Train
#
# The network has three convolutional layers. It is trained to lower the cross-entropy, and is told
# each picture's letter, never its typeface. `load` reads a split, and `answers` runs the network on it.


# %%
def load(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    pictures = torch.from_numpy(data[split].pixels).permute(0, 3, 1, 2)  # bytes, from 0 to 255
    return pictures, torch.tensor(data[split].labels)


def scaled(pictures: torch.Tensor) -> torch.Tensor:
    return (pictures / 255 - 0.5) / 0.25


def answers(split: str, pictures: torch.Tensor | None = None) -> Predictions:
    """The model's answers on a split, or on other pictures with the same labels."""
    clean, labels = load(split)
    if pictures is None:
        pictures = clean
    model.eval()
    with torch.no_grad():
        logits = torch.cat([model(scaled(batch)) for batch in pictures.split(200)])
    return Predictions(
        logits.nan_to_num(0, 0, 0).numpy(),  # zeros, if training has overflowed
        labels.numpy(),
        data[split].subtypes,
        data[split].classes,
    )


# %%
def layer(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU())


torch.manual_seed(0)
layers = [layer(3, 16), layer(16, 32), layer(32, 64)]
model = nn.Sequential(
    *layers, nn.Flatten(), nn.Linear(64 * 4 * 4, 64), nn.ReLU(), nn.Linear(64, 10)
)
optimizer = torch.optim.AdamW(model.parameters(), lr=learning_rate)
pictures, labels = load("train")

# Epoch 0 is before training.
history = [{"Seen": answers("test_seen"), "Unseen": answers("test_unseen")}]
for _ in range(epochs):
    model.train()
    for batch in torch.randperm(len(labels)).split(64):
        loss = F.cross_entropy(model(scaled(pictures[batch])), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    history.append({"Seen": answers("test_seen"), "Unseen": answers("test_unseen")})

# %% [markdown]
# The test sets were measured after each epoch only for this figure, not to choose a setting.

# %%
# | fig-alt: "Accuracy and confidence by epoch. On seen typefaces they rise together. On unseen ones
# |   confidence rises far above accuracy."
_, panels = plt.subplots(2, figsize=(4.5, 4.8), sharex=True, layout="constrained")
for row, name in enumerate(["Seen", "Unseen"]):
    confidence = [100 * epoch[name].confidence.mean() for epoch in history]
    accuracy = [100 * epoch[name].correct.mean() for epoch in history]
    panels[row].plot(confidence, "s--", label="mean confidence")
    panels[row].plot(accuracy, "o-", label="accuracy")
    panels[row].set(title=f"{name} typefaces", ylabel="Percent", ylim=(0, 105))
panels[1].set_xlabel("Epoch")
panels[1].locator_params("x", integer=True)
_ = panels[0].legend()

# %% [markdown]
# On seen typefaces, confidence and accuracy rise together. On unseen ones, accuracy soon stops rising,
# and confidence goes on. Now measure the fall from seen to unseen, after the last epoch.

# %% tags=["nbval-ignore-output"]
seen, unseen = history[-1]["Seen"], history[-1]["Unseen"]


def lost(shifted: Predictions) -> tuple[float, float]:
    """The falls in accuracy and in confidence from `seen`, in points."""
    return (
        100 * (seen.correct.mean() - shifted.correct.mean()),
        100 * (seen.confidence.mean() - shifted.confidence.mean()),
    )


accuracy_lost, confidence_lost = lost(unseen)
seen_ece = 100 * ece(seen.confidence, seen.correct)
unseen_ece = 100 * ece(unseen.confidence, unseen.correct)
say(
    f"From seen to unseen typefaces, the model loses {round(accuracy_lost)} points of accuracy "
    f"({seen.correct.mean():.0%} to {unseen.correct.mean():.0%}) "
    f"and {round(confidence_lost)} of confidence. "
    f"Its ECE goes from {seen_ece:.0f} to {unseen_ece:.0f} points."
)

# %%
# A rough verdict, for when you change the settings.
if seen.correct.mean() < 0.5:
    result = (
        "**The network has not learnt even the seen typefaces.** Training diverged, "
        "or was too short or slow. Try a `learning_rate` nearer 0.002, or more `epochs`."
    )
elif accuracy_lost > 5 and confidence_lost < 0.75 * accuracy_lost:
    result = "**In this run, accuracy fell much further than confidence.**"
else:
    result = "**In this run, accuracy did not fall much further than confidence.**"
say(result)

# %% [markdown]
# When accuracy falls and confidence does not follow, we call it **silent overconfidence**. Someone who
# watched only the confidence would miss most of the trouble. One likely cause: the network learns to
# get its training pictures right, so training rewards it for always being sure.
#
# ## Would any change do the same?
#
# Perhaps confidence always lags when accuracy falls. To find out, we damage the *seen* test pictures with
# three **corruptions**: low contrast, fog, and impulse noise, which sets random pixels to extreme values.
# Each has five strengths, called **severities**.

# %%
# | fig-alt: "One letter under three corruptions, a row each, at five severities."
clean, _ = load("test_seen")
falls = {}  # for each corruption, the accuracy and confidence lost at each severity
_, panels = plt.subplots(3, figsize=(4.5, 3.4), layout="constrained")
for row, name in enumerate(["contrast", "fog", "impulse_noise"]):
    damaged = [corrupt(clean, name, severity) for severity in range(1, 6)]
    falls[name] = np.array([lost(answers("test_seen", each)) for each in damaged])
    panels[row].imshow(np.hstack([each[0].permute(1, 2, 0).numpy() for each in damaged]))
    panels[row].set(title=name.replace("_", " ") + ", severities 1 to 5", xticks=[], yticks=[])

# %%
# | fig-alt: "Confidence lost against accuracy lost. The star of the unseen typefaces lies well
# |   below the line for contrast and just below that for fog. The line for impulse noise ends far
# |   to its left."
_, panel = plt.subplots(figsize=(4.5, 4.8), layout="constrained")
for name, marker in zip(falls, ["o", "s", "^"], strict=True):
    label = name.replace("_", " ") + ", severities 1 to 5"
    panel.plot(falls[name][:, 0], falls[name][:, 1], marker=marker, label=label)
panel.plot(accuracy_lost, confidence_lost, "k*", markersize=15, label="unseen typefaces")
panel.axvline(accuracy_lost, linestyle="--", color="grey", label="same accuracy lost as the star")
panel.axline(
    (0, 0), slope=1, linestyle=":", color="grey", label="confidence falls as far as accuracy"
)
panel.set(xlabel="Accuracy lost (points)", ylabel="Confidence lost (points)")
_ = panel.figure.legend(loc="outside upper center", frameon=False)

# %% [markdown]
# The higher a marker is, the more warning the model's confidence gives. A fair comparison is between
# changes that cost the same accuracy, so look along the dashed line. The next cell finds where each
# corruption crosses it.

# %% tags=["nbval-ignore-output"]
lines = [f"- unseen typefaces: {round(confidence_lost)} points"]
for name in falls:
    curve = sorted([[0, 0], *falls[name].tolist()])  # with no damage, nothing is lost
    across, up = np.transpose(curve)
    crossing = np.interp(accuracy_lost, across, up, left=np.nan, right=np.nan)
    found = "does not reach the line" if np.isnan(crossing) else f"{round(crossing)} points"
    lines.append(f"- {name.replace('_', ' ')}: {found}")
say(f"Confidence lost, where {round(accuracy_lost)} points of accuracy are lost:", *lines)

# %% [markdown]
# So confidence lags under these corruptions too, but it lags most on unseen typefaces. Low contrast
# gives far more warning, and fog a little more. Impulse noise is too mild here to compare.
#
# Why would low contrast give more warning? Probably because fading a letter weakens every feature
# that the network looks for, so all the logits shrink. A new typeface has strong, clean strokes,
# which look like *some* letter. [The chapter on corruptions](../rq2_corruption.ipynb) makes this
# comparison on photographs, with 15 corruptions.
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
# **3.3** Pick one right and one wrong answer at random, on unseen typefaces. What is the chance that
# the right one is the more confident? Count a tie as half. This chance is called the **failure
# AUROC** (area under the receiver operating characteristic curve).

# %%
answer = None
check("3.3", answer, unseen)

# %% [markdown]
# <details><summary>Solution</summary>
#
# At 0.5, confidence would be no guide at all. `right[:, None] > wrong` compares every pair.
#
# ```python
# right, wrong = unseen.confidence[unseen.correct], unseen.confidence[~unseen.correct]
# answer = (right[:, None] > wrong).mean() + (right[:, None] == wrong).mean() / 2
# check("3.3", answer, unseen)
# ```
#
# </details>

# %% [markdown]
# ## Change the settings
#
# Change one setting at a time in the first cell, and choose Run, Run All Cells.
#
# - Set `seen_per_supertype` to 1, and then to 5. Do more seen typefaces reduce the accuracy lost?
# - Set `epochs` to 1, and then to 12. Does longer training bring confidence and accuracy together on
#   unseen typefaces?
# - Set `learning_rate` to 1000. Training then **diverges**: the weights grow until they overflow, and
#   `answers` gives each letter the same probability. How accurate is the network now? Is it calibrated?
#
# <details><summary>What we found</summary>
#
# More seen typefaces reduce the accuracy lost. Longer training widens the distance between confidence
# and accuracy. The diverged network is 10% sure and 10% right: useless, but calibrated.
#
# </details>
#
# **Next:** [Lesson 4: audit a model and choose a remedy](4_audit.ipynb).
