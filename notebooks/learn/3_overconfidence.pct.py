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
# # Lesson 3: cause silent overconfidence yourself
#
# **You will learn** to split a dataset by subtype, to train a small network, and to see its accuracy
# fall while its confidence stays. Then you will damage the pictures, and compare. It follows lesson 1,
# and trains in well under a minute on a CPU.
#
# The pictures are **synthetic**, so this shows how the failure comes about and does not reproduce the
# paper. Your numbers will differ a little from those printed here.
#
# ## Two cuts
#
# The task is to name ten letters. A letter is a *supertype*, and its six typefaces are its *subtypes*.
# The first cut gives each letter three typefaces to train on, and hides the other three. The second
# keeps some pictures of the seen typefaces for testing.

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
manifest = make_split(catalog, SplitSpec(benchmark="glyphs", seen_per_supertype=3))

assert not set(manifest.seen_subtypes) & set(manifest.unseen_subtypes)
manifest.table.groupby("split").size()

# %%
# | fig-alt: "Two rows of small letters: the three typefaces of a, g and k that are trained on, and below them the three that are hidden."
_, grid = plt.subplots(2, 9, figsize=(8, 2.2))
for panels, split in zip(grid, ["train", "test_unseen"], strict=True):
    shown = (
        manifest.rows(split)
        .query("supertype in ['a', 'g', 'k']")
        .groupby(["supertype", "subtype"])
        .first()
    )
    for panel, picture in zip(panels, catalog.read(shown["source"]), strict=True):
        panel.imshow(picture)
        panel.set(xticks=[], yticks=[])
    panels[0].set_ylabel("seen" if split == "train" else "unseen")

# %% [markdown]
# The lower row is not damaged, and is no harder in itself. It is only new.
#
# ## Train
#
# Three convolutions and plain cross-entropy. The network is told the letter, and never the typeface.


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
        logits.numpy(),
        labels.numpy(),
        manifest.rows(split)["subtype"].to_numpy(),
        manifest.supertypes,
    )


# %%
torch.manual_seed(0)
model = network("small_cnn", class_count=10)
optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
pictures, labels = load("train")

history = []
for _ in range(6):
    model.train()
    for batch in torch.randperm(len(labels)).split(64):
        loss = F.cross_entropy(model(pictures[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    history.append([answers("test_seen"), answers("test_unseen")])

# %% [markdown]
# We peeked at both test sets after each epoch, only to draw them. Nothing was chosen from them.

# %%
# | fig-alt: "Accuracy and confidence by epoch. On seen typefaces they rise together. On unseen ones confidence rises far above accuracy."
_, panels = plt.subplots(1, 2, figsize=(8, 3), sharey=True, layout="constrained")
for panel, name, epochs in zip(panels, ["Seen", "Unseen"], zip(*history, strict=True), strict=True):
    panel.plot(range(1, 7), [each.confidence.mean() for each in epochs], "s--", label="confidence")
    panel.plot(range(1, 7), [each.correct.mean() for each in epochs], "o-", label="accuracy")
    panel.set(title=f"{name} typefaces", xlabel="Epoch", ylim=(0, 1.03))
_ = panels[0].legend()

# %% tags=["nbval-ignore-output"]
seen, unseen = history[-1]


def losses(shifted: Predictions) -> tuple[float, float]:
    """The accuracy and the confidence lost, beside clean pictures of seen typefaces."""
    return (
        seen.correct.mean() - shifted.correct.mean(),
        seen.confidence.mean() - shifted.confidence.mean(),
    )


accuracy_lost, confidence_lost = losses(unseen)
assert seen.correct.mean() > 0.9 and confidence_lost < 0.75 * accuracy_lost
say(
    f"On unseen typefaces, accuracy falls by {100 * accuracy_lost:.0f} points "
    f"and confidence by {100 * confidence_lost:.0f}. "
    f"ECE goes from {ece(seen.confidence, seen.correct):.2f} to {ece(unseen.confidence, unseen.correct):.2f}."
)

# %% [markdown]
# That is **silent overconfidence**. Someone who watched only the confidence would think that little
# had changed. Training never rewarded doubt, because every picture that it showed had an answer that
# the network could learn.
#
# ## Would any trouble do the same?
#
# Perhaps confidence always lags when accuracy falls. To find out, damage the *seen* pictures in three
# ways, at five severities each.

# %%
clean, _ = load("test_seen")
paths = {
    name: np.array(
        [losses(answers("test_seen", corrupt(clean, name, severity))) for severity in range(1, 6)]
    )
    for name in ["contrast", "fog", "impulse_noise"]
}

# %%
# | fig-alt: "Confidence lost against accuracy lost: a line for each of three corruptions, and a star for the unseen typefaces."
_, panel = plt.subplots(figsize=(5, 4))
for (name, path), marker in zip(paths.items(), "os^", strict=True):
    panel.plot(*path.T, marker=marker, label=name.replace("_", " "))
panel.plot(accuracy_lost, confidence_lost, "k*", markersize=15, label="unseen typefaces")
panel.axline((0, 0), slope=1, linestyle=":", color="grey", label="fully aware")
panel.set(xlabel="Accuracy lost", ylabel="Confidence lost")
_ = panel.legend()

# %% tags=["nbval-ignore-output"]
ratios = {name.replace("_", " "): path[-1, 1] / path[-1, 0] for name, path in paths.items()}
ratios["unseen typefaces"] = confidence_lost / accuracy_lost
say(
    "Confidence lost for each point of accuracy lost, at the worst severity:",
    *(f"- {k}: {v:.2f}" for k, v in ratios.items()),
)

# %% [markdown]
# The nearer a path lies to the dotted line, the more the model notices its own trouble. Damage that
# washes the letter out weakens every feature, and so the logits shrink. A new typeface has strong, clean
# strokes, which excite the features of *some* letter. Do all three corruptions lie above the star? The
# chapter on RQ2 makes this comparison with care, on real images, at equal loss of accuracy.
#
# ## Exercises
#
# `unseen.confidence` and `unseen.correct` are arrays with an entry for each picture.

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
# the more confident? This is the *failure AUROC*.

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
# **To go further:** set `seen_per_supertype` to 1 and then to 5, skip the cell that draws the letters, and
# see what happens to the gap.
