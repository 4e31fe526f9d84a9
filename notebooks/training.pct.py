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
# # Training {#sec-training}
#
# Are these ordinary classifiers? They need to be, or their overconfidence would say little about
# anyone else's. So the recipe is plain: cross-entropy, random shifts and flips, and nothing that is
# known to move calibration, such as label smoothing, mixup or test-time augmentation.
#
# Our copy of the paper lacks the body of its Table 5, so **the recipes are ours**. They were chosen on
# seen-val accuracy within a compute budget, and never adjusted towards the paper's gaps.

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
from subtype_shift.report import setup_figures, setup_tables
from subtype_shift.report.display import banner, folded, say, table
from subtype_shift.report.elsewhere import elsewhere, introduction, section
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## Models and recipes
#
# The paper's two CIFAR-100 architectures were designed for 224 px images. At 32 px:
#
# - **AlexNet** [@krizhevsky2012] keeps its five convolutions at their usual widths. The first is
#   5 × 5 with stride 2, the others are 3 × 3, and the hidden layers are 1,024 wide.
# - **ResNet-18** [@he2016] is torchvision's, at full width. Its stem is a 3 × 3 convolution and a
#   2 × 2 pool, so the residual stages see maps of 16, 8, 4 and 2 px. Pooling that early cuts the
#   arithmetic to a quarter, which is what lets it train on one CPU core. To win back some of the
#   lost detail, its last fifth of epochs, and all its predictions, use images enlarged to 48 px.
#
# Experiments that need many runs use a cheap model of our own, **ResNet-9**: eight convolutions of
# at most 128 channels, trained like ResNet-18 for 12 epochs at 32 px. For Tiny-ImageNet's 64 px, all
# three double the stride of their first convolution, and are otherwise the same.

# %%
# | label: tbl-5
# | tbl-cap: "Our training recipes, as each run recorded them (the paper's Table 5)."
table(setup_tables.table_5(runs))

# %% [markdown]
# At 224 px, the paper's five architectures are torchvision's, unchanged: AlexNet, ResNet-18,
# ResNet-50, ViT-B/16 [@dosovitskiy2021] and ConvNeXt-T [@liu2022]. All warm up over 5% of their steps,
# and see resized crops and flips. **We have not run these recipes at full length**: they follow common
# practice, and each is only shown to learn (@sec-scale).

# %%
# | label: tbl-large-recipes
# | tbl-cap: "Our recipes for training from scratch at 224 px."
table(setup_tables.large_recipes())

# %% [markdown]
# ## Learning curves
#
# After each epoch we measure balanced accuracy on `seen_val`, and keep the best epoch's weights. The
# training loop is never handed a test split.

# %%
# | label: fig-learning
# | fig-cap: "Loss, and seen-val accuracy and confidence, by epoch."
# | fig-alt: "For each model, an upper panel of training and seen-val loss by epoch, and a lower panel of seen-val accuracy and confidence with the selected epoch marked. The table that follows has the values."
setup_figures.learning_curves(runs)

# %%
folded(setup_tables.history_table(runs))

# %% [markdown]
# The selection can be checked from what each run stored. Of equally good epochs, it keeps the latest.

# %%
# | code-fold: show
for run in runs:
    best = max(run.record.history, key=lambda row: (row["val_accuracy"], row["epoch"]))
    assert best["epoch"] == run.record.selected_epoch

# %% [markdown]
# ## At home
#
# Before any shift, how good are the models, and how well calibrated?

# %%
# | label: tbl-fit
# | tbl-cap: "The selected models on seen subtypes, in percentage points. Training images are unaugmented here."
table(setup_tables.seen_fit(runs, study.bins))

# %%
say(*(setup_tables.fit_finding(run) for run in runs))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
# | fig-alt: "Each model's loss, seen-val accuracy and confidence by epoch, on another benchmark."
for other in others:
    section(
        other,
        table(setup_tables.table_5(other.runs())),
        setup_figures.learning_curves(other.runs()),
        say(*map(setup_tables.fit_finding, other.runs())),
    )
