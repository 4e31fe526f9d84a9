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
# # Splitting the data into seen and unseen subtypes
#
# How do we test a model on subtypes that it has never met? A **supertype** is a class that the
# model predicts, such as *fish*, and a **subtype** is a kind within it, such as trout or shark. We
# divide the data twice. First, each supertype's subtypes are divided into **seen** ones, which the
# model trains on, and **unseen** ones, which are kept for testing. Then the images of the seen
# subtypes are divided three ways, so that training, validation and testing never share an image.
#
# | Split | Subtypes | What it is used for |
# |---|---|---|
# | `train` | seen | Fitting the weights |
# | `seen_val` | seen | Choosing the epoch, and [recalibrating](rq3a_recalibration.ipynb) |
# | `test_seen` | seen | Measuring the model on seen subtypes |
# | `test_unseen` | unseen | Measuring the model on unseen subtypes |

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed

# %%
import hashlib
import textwrap

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, listed, readable
from subtype_shift.runs import Run
from subtype_shift.scorecard import claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import answers_of, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
# A split does not depend on the model, so one run for each benchmark and split seed is enough.
runs = list({run.record.split: run for run in study.runs_to_show()}.values())
banner(runs, needs="images")

# %% [markdown]
# ## Choosing the seen subtypes of one supertype
#
# We shuffle a supertype's subtypes, and the first few become the seen ones: three of the five on
# CIFAR-100, and about half on Tiny-ImageNet. To shuffle, we hash each name together with a number,
# the **split seed**, and sort by the hash. The choice is therefore the same from any copy of the
# dataset, in any row order, on any machine. Nothing is shuffled where the seen subtypes are listed
# in advance, as in the ImageNet benchmarks of the [paper](https://arxiv.org/abs/2608.00928) that
# this book reproduces, or in [a split of your own](../docs/datasets.md). In the code, the
# `manifest` records each image's subtype and split.

# %%
# | code-fold: show
manifest = runs[0].manifest
supertype = manifest.supertypes[0]
members = manifest.table.query("supertype == @supertype")["subtype"].unique()
hashes = {name: hashlib.sha256(f"{manifest.spec.seed}:{name}".encode()) for name in members}
shuffled = sorted(members, key=lambda name: hashes[name].hexdigest())
# The library's own choice, which is the front of that order unless the subtypes were listed.
seen = [name for name in shuffled if name in manifest.seen_subtypes]


# %%
def in_words(names: list[str]) -> str:
    return listed([escape(readable(name)) for name in names], most=8)


say(
    f"For *{in_words([supertype])}*, the order is {in_words(shuffled)}. "
    f"The model trains on {in_words(seen)}."
)

# %% [markdown]
# ## Table 4: the sizes of the splits
#
# Tables and figures carry [the paper's numbering](../site/map.qmd). Our copy of the paper, which
# lacks most of its tables, says how many of CIFAR-100's subtypes (Krizhevsky 2009) are seen but not
# which, so we chose them with the shuffle above. [Seeds and
# splits](controls.ipynb#seeds-and-splits) shows how much the choice matters. On CIFAR-100, both
# test splits come from the official test images, so the unseen subtypes' training images go unused.


# %%
def sizes(run: Run) -> dict[str, int]:
    subtypes = run.manifest.table.groupby("split")["subtype"].nunique()
    splits = ["train", "seen_val", "test_seen", "test_unseen"]
    return {
        "supertypes": len(run.manifest.supertypes),
        "seen subtypes": subtypes["train"],
        "unseen subtypes": subtypes["test_unseen"],
        **{f"{split} images": len(run.manifest.rows(split)) for split in splits},
    }


table_4 = collect(runs, sizes).drop(columns=["model", "split_seed", "seed", "repeat"])
table_4 = table_4.drop_duplicates()  # split seeds that give the same sizes share a row
table(table_4, "Table 4. The sizes of the splits.")

# %%
printed = claims("supertypes", "seen_subtypes", "unseen_subtypes").drop(columns="model")
printed = printed[printed["benchmark"].isin(table_4["benchmark"])]
papers_sizes = printed[["benchmark", "quantity", "value"]].drop_duplicates()
papers_sizes["quantity"] = papers_sizes["quantity"].map(readable).str.capitalize()
table(
    papers_sizes,
    "The paper's counts.",
    columns="quantity",
    digits={"value": 0},
    if_empty="The paper does not use this benchmark.",
)

# %%
first = [run for run in runs if run.record.split.seed == study.split_seed]
subtypes = collect(first, lambda run: run.manifest.table.drop_duplicates("subtype")).assign(
    supertype=lambda rows: rows["supertype"].map(readable),
    subtype=lambda rows: rows["subtype"].map(readable),
    side=lambda rows: rows["split"].eq("test_unseen").map({False: "seen", True: "unseen"}),
)
subtype_lists = subtypes.groupby(
    ["benchmark", "split_seed", "supertype", "side"], as_index=False
).agg(count=("subtype", "size"), subtypes=("subtype", ", ".join))
table(
    subtype_lists, "Which subtypes are seen in the first split, and which are not.", collapsed=True
)

# %% [markdown]
# ## Checking that no test data leaks into training
#
# No unseen subtype may be used for fitting, and no image may be in two splits. The library checks
# both whenever a split is made or opened. The code below repeats those checks.
#
# On CIFAR-100 we compare images by a hash of their pixels. That matters, because ten official test
# images are exact copies of training images. Each such test image trades places with another
# training image of its subtype, so the splits keep their sizes. Tiny-ImageNet's few repeated files
# get the same treatment.

# %%
# | code-fold: show
for run in runs:
    rows = run.manifest.table
    fitted_on = rows[rows["split"].isin(["train", "seen_val"])]
    tested_on = rows.drop(fitted_on.index)
    # No unseen subtype is used for fitting.
    assert not fitted_on["subtype"].isin(run.manifest.unseen_subtypes).any()
    # No image is in two splits. The column "source" identifies an image.
    assert not fitted_on["source"].isin(tested_on["source"]).any()
    assert fitted_on.groupby("source")["split"].nunique().max() == 1
say("Both checks pass for every benchmark on this page.")

# %% [markdown]
# ## Figure 1: confident mistakes on unseen subtypes
#
# A model's **answer** is the supertype that it finds most probable, and its **confidence** is that
# probability. The paper's Figure 1 is an illustration. Ours uses real test images and a model's
# real answers, chosen by a rule and not by eye. We rank the supertypes by the accuracy that they
# lose on unseen subtypes, and show those a quarter, a half and three quarters of the way down that
# ranking. For each subtype we show the right answer if the model usually gives it, and otherwise
# its commonest mistake. Of the images that got that answer, we show the one with the median
# confidence.


# %%
# | label: figure-1
# | fig-alt: "Test images of seen and unseen subtypes, with the answers that the next table lists."
def examples_of(run: Run) -> pd.DataFrame:
    # Training applied the rule, and kept those images.
    kept = pd.DataFrame(list(run.thumbnails()), columns=["split", "row"])
    kept["split"] = kept["split"].str.removeprefix("test_")
    found = kept.merge(answers_of([run]))
    names = ["supertype", "subtype", "predicted"]
    return found.assign(**found[names].map(readable))


run = runs[0]
examples, pixels = examples_of(run), list(run.thumbnails().values())
by_row = examples.groupby("supertype", sort=False)
size = (6, 2.15 * by_row.ngroups)
figure, panels = plt.subplots(by_row.ngroups, by_row.size().max(), figsize=size, squeeze=False)
colours = dict(zip(["seen", "unseen"], sns.color_palette(), strict=False))
plt.setp(panels, xticks=[], yticks=[], visible=False)
for line, (supertype, rows) in zip(panels, by_row, strict=True):
    line[0].set_ylabel(textwrap.fill(supertype, 18), weight="bold", size=9)
    for panel, example in zip(line, rows.itertuples(), strict=False):
        image = pixels[example.Index]
        if image.size:  # empty if the dataset's licence keeps us from sharing it
            panel.imshow(image)
        mark, sure = "✓" if example.correct else "✗", min(example.confidence, 0.99)
        panel.set_title(f"{textwrap.fill(example.subtype, 12)}\n({example.split})", size=9)
        panel.set_xlabel(f"{mark} {sure:.0%} sure:\n{textwrap.fill(example.predicted, 13)}", size=9)
        panel.spines[:].set(color=colours[example.split], linewidth=3)
        panel.set(visible=True, box_aspect=1)
credit = study.credit or "Its images may not be passed on, so they are left blank."
finish(figure, [f"{run.source}, with {run.title}"], credit=credit)

# %% [markdown]
# **Figure 1** names each image's subtype above it, and the model's answer below it. Seen subtypes
# have blue frames, and unseen ones orange. A tick is the right supertype and a cross a wrong one;
# confidence above 99% is shown as 99%. Look at the crosses on unseen subtypes: in the [shipped
# runs](../site/introduction.qmd#the-benchmarks), many of those mistakes are made with high
# confidence.

# %%
figure_1 = examples[["split", "supertype", "subtype", "predicted", "confidence"]]
table(figure_1, "Figure 1's answers. Confidence is in percent.", points=True, collapsed=True)
