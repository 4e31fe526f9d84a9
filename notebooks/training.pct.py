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
# # The networks, and how they were trained
#
# Overconfidence in our networks says little about anyone else's unless ours are ordinary
# classifiers. So the **recipe**, the set of training settings, is plain: cross-entropy, with random
# crops and flips. It leaves out label smoothing, mixup and test-time augmentation, which are known
# to change calibration. How good are the models on the subtypes that they trained on?

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
bins = 15  # of ECE and of reliability diagrams

# %%
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import points
from subtype_shift.runs import Run
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
every_run, runs = study.runs_to_show(), study.runs_to_show(one_split=True)
banner(every_run, needs="images")


# %%
def on_seen_splits(run: Run) -> pd.DataFrame:
    names = ["accuracy", "confidence", "ece"]
    return pd.DataFrame(
        {"split": split, "metric": metric, "value": float(value)}
        for split in ("train", "seen_val", "test_seen")
        if run.has_split(split)  # most shipped runs leave out train
        for metric, value in split_metrics(run.predictions(split), study.bins, names).items()
    )


on_seen = collect(every_run, on_seen_splits)
lines = [
    f"- {title}: {points(found['value']['accuracy'])}% accuracy, at a mean confidence of "
    f"{points(found['value']['confidence'])}%."
    for title, found in by_model(on_seen.query("split == 'test_seen'"), "metric")
]
say("On test images of seen subtypes, before the models meet any unseen one:", "\n".join(lines))

# %% [markdown]
# ## Table 5: models and recipes
#
# Our copy of the paper lacks the contents of its Table 5, so **the recipes are ours**. Those for
# small images were chosen by accuracy on `seen_val`, the validation images of the seen subtypes,
# within a compute budget. None was adjusted towards the paper's results on unseen subtypes.
#
# The paper's two CIFAR-100 architectures were designed for 224 px images. We adapt them to 32 px:
#
# - **AlexNet** (Krizhevsky et al. 2012) keeps its five convolutions at their usual widths. The
#   first is 5 × 5 with stride 2, the others are 3 × 3, and the hidden layers are 1,024 wide.
# - **ResNet-18** (He et al. 2016) is torchvision's, at full width. It starts with a 3 × 3
#   convolution and a 2 × 2 pool, so the residual stages see maps of 16, 8, 4 and 2 px. The early
#   pool saves three quarters of the arithmetic, which lets it train on one CPU core. To win back
#   some of the lost detail, its last fifth of epochs, and all its predictions, use images enlarged
#   to 48 px.
#
# Other chapters use **ResNet-9** where they need many runs. It is a cheap model of our own, with
# eight convolutions of at most 128 channels.
#
# **The paper's five architectures**, AlexNet, ResNet-18, ResNet-50, ViT-B/16 (Dosovitskiy et al.
# 2021) and ConvNeXt-T (Liu et al. 2022), are trained from scratch as torchvision has them, on
# Tiny-ImageNet's 64 px images enlarged to 224 px. They use our recipes for
# [the large benchmarks](../site/introduction.qmd#the-benchmarks), which follow common practice: 90
# epochs, with flips and random crops of at least a quarter of the image. There are only 9,900
# training images, and ViT-B/16 learns least from them. The paper does not use Tiny-ImageNet, so
# tables mark it as an *extension*. Where a page names it without "224 px", the small networks above
# ran on it at 64 px, with twice the stride in their first convolution.
#
# SGD uses Nesterov momentum of 0.9. The learning rate rises linearly to the peak in Table 5, and
# then falls linearly to zero. In the folded table, *warmup* is the share of the steps in which the
# learning rate rises, *crop padding* is the largest random shift in pixels, *crop area* is the
# smallest share of the image in a crop, *clip norm* is the limit on the gradient's norm, and
# *direct* training learns the supertypes without [learning the subtypes first](controls.ipynb).

# %%
usual = ["optimizer", "learning_rate", "weight_decay", "batch_size", "epochs"]
cheap = study.control_runs("repeats")[:1]  # ResNet-9, if it has been run
tabled = sorted(dict.fromkeys([*runs, *cheap]), key=lambda run: run.source != runs[0].source)
recipes = collect(tabled, lambda run: run.record.spec.recipe.model_dump(exclude_none=True))
table_5 = recipes.drop_duplicates(["benchmark", "model"])[["benchmark", "model", *usual]]
table(table_5, "Table 5. Our training recipes, as each run recorded them.")


# %%
def provenance(run: Run) -> dict[str, object]:
    record = run.record
    epochs = record.first_stage or record.history  # a two-stage run is timed on its first stage
    return {
        "training": record.spec.protocol,
        "parameters": record.parameter_count,
        "image size when predicting": record.input_size or record.spec.recipe.size,
        "images per forward pass": record.micro_batch or record.spec.recipe.batch_size,
        "seconds per epoch": round(pd.DataFrame(epochs)["seconds"].median()),
        "hardware": f"{record.hardware}, {record.precision}",
        "torch": record.versions["torch"],
        # The first 7 of the hash's 40 digits, and any "-dirty" after them.
        "commit": record.commit and record.commit[:7] + record.commit[40:],
    }


other_settings = (
    recipes.drop(columns=[*usual, "image_size"], errors="ignore")
    .rename(
        columns={
            "first_size": "shrunk at first to (px)",
            "final_size": "enlarged at the end to (px)",
        }
    )
    .merge(collect(tabled, provenance), on=RUN)
)
table(
    other_settings,
    "The other training settings, and each run's hardware and software. A dash means not used.",
    collapsed=True,
)

# %% [markdown]
# The table is of the first split. Of the shipped CIFAR-100 runs, splits 0 to 2 were trained on a
# CPU. Splits 3 to 9 and [the longer runs](controls.ipynb#training-length) were trained on an H100,
# by a prototype of the step as a CUDA graph, so the commit that they record ends in `-dirty`. Runs
# shared that GPU, which inflates their seconds per epoch.
#
# ## Learning curves
#
# After each epoch we measure accuracy on `seen_val`, with every supertype counting equally, and we
# keep the weights of the best epoch. The training loop is never handed a test split.

# %%
# | label: learning-curves
# | fig-alt: "Validation accuracy and confidence by epoch, for each model. A table follows."
history = collect(
    runs,
    lambda run: pd.DataFrame(run.record.history).assign(
        selected=lambda rows: rows["epoch"] == run.record.selected_epoch
    ),
).astype({"epoch": int})
scores = history.rename(columns={"val_accuracy": "accuracy", "val_confidence": "confidence"})
scores = scores.melt([*RUN, "epoch", "selected"], ["accuracy", "confidence"], "metric")
scores["panel"] = scores["model"] + "\n" + scores["benchmark"].str.replace(" (extension)", "")
grid = sns.relplot(
    scores,
    kind="line",
    x="epoch",
    y="value",
    hue="metric",
    style="metric",
    units="repeat",  # a line for each run
    estimator=None,
    col="panel",
    col_wrap=2,
    height=2.1,
    facet_kws={"sharex": False},
)
for panel, rows in scores.query("selected and metric == 'accuracy'").groupby("panel"):
    grid.axes_dict[panel].plot("epoch", "value", "k*", data=rows, label="selected epoch")
grid.set(ylim=(0, 1)).set_axis_labels("Epoch", "Validation (%)")
grid.tick_params(labelleft=True)
finish(grid, history["benchmark"], percent="y")

# %% [markdown]
# The figure shows accuracy and mean confidence on `seen_val` for the first split. In the shipped
# runs, confidence ends above accuracy, furthest on Tiny-ImageNet's few images. This is the ordinary
# overconfidence of neural networks. The shift to unseen subtypes comes on top of it.

# %%
learning_curves = history.drop(columns="seconds")
caption = "Each epoch's losses, and its validation scores in percent."
table(
    learning_curves, caption, points=True, digits={"train_loss": 2, "val_loss": 2}, collapsed=True
)

# %% [markdown]
# The code below checks that each run kept its most accurate epoch. Of equally good epochs, the
# latest is kept.

# %%
# | code-fold: show
# RUN lists the columns that identify a run: its benchmark, model and seeds.
best = history.sort_values(["val_accuracy", "epoch"]).groupby(RUN).tail(1)
assert best["selected"].all()

# %% [markdown]
# ## Accuracy and calibration on seen subtypes
#
# We score the selected weights on validation images (`seen_val`), on test images (`test_seen`), and
# on training images where a run kept those predictions: of the shipped runs, CIFAR-100's first
# split. [The next chapter](rq1_calibration.ipynb) measures what changes on unseen subtypes.

# %%
caption = "The selected models on seen subtypes, in percent. No image is shifted or flipped here."
table(on_seen, caption, columns="metric", points=True)
