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
# # Splits {#sec-splits}
#
# What does it take to test a model on subtypes that it has never met? Two cuts. The first divides
# each supertype's *subtypes* into seen and unseen. The second divides the *images* of the seen
# subtypes three ways, so that fitting, choosing and testing never share a picture.
#
# | Split | Subtypes | Its one job |
# |---|---|---|
# | `train` | seen | fits the weights |
# | `seen_val` | seen | chooses the epoch, and fits the calibrators |
# | `test_seen` | seen | says how the model does at home |
# | `test_unseen` | unseen | says how it does away |

# %% tags=["parameters"]
# | code-summary: Parameters
# Every notebook takes the same ones. docs/parameters.md explains them.
benchmark = "cifar100"
models = ["alexnet", "resnet18"]
protocol = "direct"
dataset = None
split_seed = 0
seen_per_supertype = None
unseen_per_supertype = None
train_per_supertype = None
images_per_subtype = None
rank = "order"
val_fraction = 0.1
seed = 0
image_size = None
epochs = None
batch_size = None
learning_rate = None
weight_decay = None
label_smoothing = None
subtype_loss = None
stand_in_fold = None
corruption_images = 2000
corruption_seed = 0
controls = []
cheap_model = "resnet9"
backbone = "resnet18.a1_in1k"
grid = []
alpha = 0.1
unseen_share = 0.5
bins = 15
resamples = 1000
data = None
hierarchy = None
leave_out = None
runs_dir = None

# %%
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.manifest import SPLITS
from subtype_shift.data.splits import lot
from subtype_shift.report import setup_figures, setup_tables
from subtype_shift.report.display import banner, escape, folded, listed, plain, say, table
from subtype_shift.report.elsewhere import elsewhere, introduction, section
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
manifest = runs[-1].manifest
banner(runs)

# %% [markdown]
# ## One supertype, by hand
#
# We shuffle without a random generator: each name is hashed together with the seed, and the names
# are sorted by hash. The seen subtypes are the first few. The draw therefore comes out the same
# from any copy of the dataset, in any row order, on any machine. IN-25 and BREEDS need no draw, since
# they come with their sides.

# %%
# | code-fold: show
supertype = manifest.supertypes[0]
members = manifest.table.query("supertype == @supertype")["subtype"].unique()
shuffled = sorted(members, key=lambda name: lot(study.split_seed, name))

seen = [name for name in shuffled if name in manifest.seen_subtypes]
assert seen == shuffled[: len(seen)] or BENCHMARKS[study.benchmark].seen == "official"
sides = [seen, [name for name in shuffled if name not in seen]]
met, new = (listed(map(escape, map(plain, names)), most=8) for names in sides)
say(f"In *{escape(plain(supertype))}*, the model trains on {met}, and never meets {new}.")

# %% [markdown]
# ## The whole split
#
# The paper gives the number of seen and unseen subtypes for CIFAR-100 [@krizhevsky2009]. Our copy of
# it does not say which ones, so this draw is ours. @sec-repeats shows how much the draw matters.

# %%
# | label: tbl-4
# | tbl-cap: "The sizes of the split (the paper's Table 4). A dash means that our copy of the paper has no figure."
table(setup_tables.table_4(manifest))

# %%
folded(setup_tables.subtype_lists(manifest), "Which subtypes are seen, and which are not")

# %% [markdown]
# ## No leaks
#
# A manifest is checked whenever it is made or opened. Here are the two conditions in plain sight.
#
# On CIFAR-100 an image's identity is a hash of its pixels, which matters: ten official test images
# are exact copies of training images. Each trades places with a training image of its own subtype,
# which closes the leak and keeps every count. Tiny-ImageNet's few repeated files get the same care.

# %%
# | code-fold: show
images = {split: set(manifest.rows(split)["source"]) for split in SPLITS}
tested = images["test_seen"] | images["test_unseen"]
fitted_on = manifest.table.query("split in ['train', 'seen_val']")

assert not set(fitted_on["subtype"]) & set(manifest.unseen_subtypes)
assert not set(fitted_on["source"]) & tested and not images["train"] & images["seen_val"]
say(f"Both hold for this split, whose digest begins `{manifest.digest[:10]}`.")

# %% [markdown]
# ## What the failure looks like
#
# The paper opens with a drawn example. Ours uses real test images and our model's real answers,
# chosen by a rule and not by eye. The rows are the supertypes at the three quartiles of accuracy
# loss. A subtype is shown as right if the model mostly gets it right, and otherwise with its most
# common mistake. The image is the one at that answer's median confidence. The terms of ImageNet and
# iNaturalist forbid passing images on, so theirs are left blank.

# %%
# | label: fig-1
# | fig-cap: "Typical answers on seen and unseen subtypes (the paper's Figure 1). A tick is the right supertype, and a cross a wrong one."
# | fig-alt: "A grid of small test images, a supertype to a row, with seen subtypes on the left and unseen ones on the right. Under each is the predicted supertype and its confidence. The table that follows lists them."
examples = setup_tables.stored_examples(runs[-1])
setup_figures.figure_1(runs[-1], examples)

# %%
folded(setup_tables.example_table(examples))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    run = other.runs()[-1]
    section(
        other,
        table(setup_tables.table_4(run.manifest)),
        folded(
            setup_tables.subtype_lists(run.manifest), "Which subtypes are seen, and which are not"
        ),
        folded(
            setup_tables.example_table(setup_tables.stored_examples(run)),
            "Typical answers, without their images",
        ),
    )
