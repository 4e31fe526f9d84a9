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
# The networks in this book predict **supertypes**, such as *fish*, and train on only some of their
# **subtypes**: trout may be *seen* in training, and shark *unseen*. Like [the paper that we
# reproduce](../site/introduction.qmd), we find them overconfident on unseen subtypes.
#
# Are they ordinary classifiers? They need to be, or their overconfidence would say little about
# anyone else's. So the **recipe**, the set of training settings, is plain: cross-entropy, random
# shifts and flips, and nothing that is known to change calibration, such as label smoothing, mixup
# or test-time augmentation.
#
# Our copy of the paper lacks the contents of its table of training settings (Table 5), so **the
# recipes are ours**. They were chosen by accuracy on `seen_val`, the validation images of the seen
# subtypes, within a compute budget. They were never adjusted towards the paper's results on unseen
# subtypes.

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

from subtype_shift.analysis.gaps import HEADLINE, split_metrics
from subtype_shift.report.display import banner, by_model, require, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import points
from subtype_shift.runs import Run
from subtype_shift.runs.recipes import TIMM_RECIPE, usual_recipe
from subtype_shift.scorecard.paper import ARCHITECTURES
from subtype_shift.study.other_benchmarks import runs_to_show
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import with_five_architectures
from subtype_shift.study.tidy import MODEL, RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = require(with_five_architectures(runs_to_show(study)), "images")
banner(runs)

# %% [markdown]
# ## Table 5: models and recipes
#
# The paper's two CIFAR-100 architectures were designed for 224 px images. We adapt them to 32 px:
#
# - **AlexNet** (Krizhevsky et al. 2012) keeps its five convolutions at their usual widths. The
#   first is 5 × 5 with stride 2, the others are 3 × 3, and the hidden layers are 1,024 wide.
# - **ResNet-18** (He et al. 2016) is torchvision's, at full width. It starts with a 3 × 3
#   convolution and a 2 × 2 pool, so the residual stages see maps of 16, 8, 4 and 2 px. Pooling that
#   early cuts the arithmetic to a quarter, which lets it train on one CPU core. To win back some of
#   the lost detail, its last fifth of epochs, and all its predictions, use images enlarged to 48
#   px.
#
# Experiments that need many runs use **ResNet-9**, a cheap model of our own: eight convolutions of
# at most 128 channels. We also use Tiny-ImageNet, a set of 64 px ImageNet images. The paper does
# not, so tables mark it as an *extension*. There, AlexNet, ResNet-18 and ResNet-9 double the stride
# of their first convolution.
#
# On Tiny-ImageNet we also train the paper's other three architectures from scratch:
#
# - **ResNet-50 (adapted)** has the same first layers as our ResNet-18, and is otherwise
#   torchvision's.
# - **ConvNeXt-T (adapted)** (Liu et al. 2022) is torchvision's, at full width and depth. Its layer
#   scale, the learnt factor on each block's output, starts at 1, because the usual 0.000001 would
#   take most of the run to grow.
# - **Narrow ViT** is a vision transformer (Dosovitskiy et al. 2021) with four layers of width 128.
#   The paper's ViT-B/16 has twelve layers of width 768.
#
# ConvNeXt and ViT usually begin by cutting the image into patches. Ours begin with a convolution
# and a pool, as our ResNets do, because in short trials on `seen_val` that learnt much faster from
# so few images. ResNet-50 and ConvNeXt-T see images shrunk to 32 px until their last fifth of
# epochs, which more than halves their cost. Their 20 epochs are few for networks of that size.
#
# SGD uses Nesterov momentum of 0.9. The learning rate rises linearly to its peak over the `warmup`
# share of the steps, and then falls linearly to zero. An image is shifted by up to `crop_padding`
# pixels, or cropped to between `crop_area` and all of its area.

# %%
usual = ["optimizer", "learning_rate", "weight_decay", "batch_size", "epochs"]
recipes = collect(runs, lambda run: run.record.spec.recipe.model_dump(exclude_none=True))
table_5 = recipes.drop_duplicates(MODEL)[[*MODEL, *usual]]
table(table_5, "Table 5. Our training recipes, as each run recorded them.")


# %%
def provenance(run: Run) -> dict[str, object]:
    record = run.record
    return {
        "training": record.spec.protocol,
        "parameters": record.parameter_count,
        "image size when predicting": record.input_size or record.spec.recipe.size,
        "images per forward pass": record.micro_batch or record.spec.recipe.batch_size,
        "seconds an epoch": round(
            pd.DataFrame(record.first_stage or record.history)["seconds"].median()
        ),
        "hardware": f"{record.hardware}, {record.precision}",
        "torch": record.versions["torch"],
        "commit": record.commit and record.commit[:7] + record.commit[40:],
    }


other_settings = (
    recipes.drop(columns=[*usual, "image_size"], errors="ignore")
    .rename(columns={"first_size": "early image size", "final_size": "late image size"})
    .merge(collect(runs, provenance), on=RUN)
)
table(
    other_settings,
    "The other training settings, and each run's hardware and software.",
    collapsed=True,
)

# %% [markdown]
# At 224 px, the paper's five architectures are torchvision's, unchanged: AlexNet, ResNet-18,
# ResNet-50, ViT-B/16 and ConvNeXt-T. All warm up over 5% of their steps, and see resized crops and
# flips. **We have not run these recipes at full length.** They follow common practice, and each has
# only been [shown to learn](../docs/scale.md) a toy task. *Clip norm* is the limit on the
# gradient's norm, and timm is a library of image models.

# %%
large = {title: usual_recipe(name, 224) for name, title in ARCHITECTURES.items()}
large["Any other model of timm"] = TIMM_RECIPE
large_recipes = pd.DataFrame({"model": title, **dict(recipe)} for title, recipe in large.items())
large_recipes = large_recipes[["model", *usual, "clip_norm"]]
table(large_recipes, "Our recipes for training from scratch at 224 px.")

# %% [markdown]
# ## Learning curves
#
# After each epoch we measure accuracy on `seen_val`, with every supertype counting equally, and we
# keep the weights of the best epoch. The training loop is never handed a test split.

# %%
# | label: learning-curves
# | fig-alt: "For each model and benchmark, seen-val accuracy and confidence by epoch, with the selected epoch marked. The table that follows has the values."
history = collect(
    runs,
    lambda run: pd.DataFrame(run.record.history).assign(
        selected=lambda rows: rows["epoch"] == run.record.selected_epoch
    ),
).astype({"epoch": int})
scores = history.rename(columns={"val_accuracy": "accuracy", "val_confidence": "confidence"})
scores = scores.melt([*RUN, "epoch", "selected"], ["accuracy", "confidence"], "metric")
scores["panel"] = scores["model"] + "\n" + scores["benchmark"]
grid = sns.relplot(
    scores,
    kind="line",
    x="epoch",
    y="value",
    hue="metric",
    style="metric",
    units="repeat",
    estimator=None,
    col="panel",
    col_wrap=2,
    height=2.4,
    facet_kws={"sharex": False},
)
for panel, rows in scores.query("selected and metric == 'accuracy'").groupby("panel"):
    grid.axes_dict[panel].plot("epoch", "value", "k*", data=rows, label="selected epoch")
grid.set(ylim=(0, 1)).set_axis_labels("Epoch", "On seen_val (%)")
finish(grid, history["benchmark"], percent="y")

# %% [markdown]
# The figure shows accuracy and mean **confidence**, the probability of the predicted supertype, on
# `seen_val` as training goes on. In the training runs that come with this book, the two rise
# together at first. Late in training, confidence may run ahead of accuracy, which is the ordinary
# overconfidence of neural networks. The shift to unseen subtypes comes on top of that.

# %%
learning_curves = history.drop(columns="seconds")
caption = "Each epoch's losses, and its seen_val scores in percent."
table(
    learning_curves, caption, points=True, digits={"train_loss": 2, "val_loss": 2}, collapsed=True
)

# %% [markdown]
# This checks that each run kept its most accurate epoch. Of equally good epochs, the latest is
# kept.

# %%
# | code-fold: show
best = history.sort_values(["val_accuracy", "epoch"]).groupby(RUN).tail(1)
assert best["selected"].all()

# %% [markdown]
# ## Accuracy and calibration on seen subtypes
#
# How good are the models on the subtypes that they trained on? The table has their training images
# (where stored), validation images (`seen_val`) and test images (`test_seen`). ECE is the [expected
# calibration error](rq1_calibration.ipynb): roughly, how far confidence is from accuracy.


# %%
def on_seen_splits(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"split": split, "metric": metric, "value": float(value)}
        for split in ("train", "seen_val", "test_seen")
        if run.has_split(split)  # most shipped runs leave out train
        for metric, value in split_metrics(run.predictions(split), study.bins, HEADLINE).items()
    )


on_seen = collect(runs, on_seen_splits)
caption = (
    "The selected models on seen subtypes, in percent. Training images are not augmented here."
)
table(on_seen, caption, columns="metric", points=True)

# %%
say(
    "On new images of seen subtypes:",
    "\n".join(
        f"- {title} is right {points(found['value']['accuracy'])}% of the time, with a mean "
        f"confidence of {points(found['value']['confidence'])}%."
        for title, found in by_model(on_seen.query("split == 'test_seen'"), "metric")
    ),
)
