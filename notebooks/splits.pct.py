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
# # How is the data split into seen and unseen subtypes?
#
# We divide each [supertype](../docs/glossary.md#supertype)'s
# [subtypes](../docs/glossary.md#subtype) into
# [seen and unseen](../docs/glossary.md#seen-and-unseen) ones. The seen subtypes' images then go to
# training, validation and testing, and the unseen subtypes' to testing alone.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)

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
# We sort a supertype's subtypes by a hash of each name and the [split](../docs/glossary.md#split)
# seed, and the first few are seen: three of five on CIFAR-100, and about half on Tiny-ImageNet. The
# choice is therefore the same from any copy of the dataset, on any machine. Nothing is drawn where
# the seen subtypes are listed in advance, as in the paper's ImageNet benchmarks or
# [a split of your own](../docs/datasets.md).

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
# The paper says how many of CIFAR-100's subtypes (Krizhevsky 2009) are seen, but not which, and
# [the choice matters](controls.ipynb#seeds-and-splits). Both of our test sets come from the
# official test images, so the unseen subtypes' training images go unused.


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
# The library makes these checks whenever a split is made or opened. On CIFAR-100 an image is
# identified by a hash of its pixels, because ten official test images are exact copies of training
# images. Each trades places with another training image of its subtype, as do Tiny-ImageNet's few
# repeated files.

# %%
# | code-fold: show
leaks = 0
for run in runs:
    rows = run.manifest.table  # its column "source" identifies an image
    fitted_on = rows[rows["split"].isin(["train", "seen_val"])]
    leaks += fitted_on["subtype"].isin(run.manifest.unseen_subtypes).sum()
    leaks += fitted_on["source"].isin(rows.drop(fitted_on.index)["source"]).sum()
    leaks += fitted_on.groupby("source")["split"].nunique().gt(1).sum()
assert leaks == 0

# %% [markdown]
# ## Figure 1: confident mistakes on unseen subtypes
#
# The paper's Figure 1 is an illustration. Ours has real answers, chosen by a rule. We rank the
# supertypes by the accuracy that they lose, and take those a quarter, a half and three quarters of
# the way down. A subtype shows the right answer if the model usually gives it, and otherwise its
# commonest mistake, on the image with the median [confidence](../docs/glossary.md#confidence).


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
# Above each image is its subtype, and below it the model's answer, with confidence above 99% shown
# as 99%. In the [shipped runs](../docs/glossary.md#shipped-run), many of the mistakes on unseen
# subtypes (orange frames) are made with high confidence.

# %%
figure_1 = examples[["split", "supertype", "subtype", "predicted", "confidence"]]
table(figure_1, "Figure 1's answers. Confidence is in percent.", points=True, collapsed=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
size = sizes(runs[0])
say(
    f"**By subtype first, and then by image.** On {escape(runs[0].source)}, a model learns "
    f"{size['supertypes']} supertypes from {size['seen subtypes']:,} subtypes, and is tested on "
    f"those and on {size['unseen subtypes']:,} others. In the {len(runs)} "
    f"{'splits' if len(runs) > 1 else 'split'} on this page, {leaks or 'no'} test images or images "
    "of unseen subtypes reach training or validation."
)
