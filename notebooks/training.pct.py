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
# reproduce](../site/introduction.qmd), we find them overconfident on unseen subtypes: their
# **confidence**, the probability that they give to their answer, is well above their accuracy.
#
# That says little about anyone else's models unless ours are ordinary classifiers. So the
# **recipe**, the set of training settings, is plain: cross-entropy, and random shifts and flips. It
# leaves out label smoothing, mixup and test-time augmentation, which are known to change
# **calibration**, the match between confidence and accuracy.
#
# Table 5 carries the paper's numbering, but our copy of the paper lacks that table's contents, so
# **the recipes are ours**. They were chosen by accuracy on `seen_val`, the validation images of the
# seen subtypes, within a compute budget. They were never adjusted towards the paper's results on
# unseen subtypes.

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
from subtype_shift.report.display import banner, require, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, span
from subtype_shift.runs import Run
from subtype_shift.runs.recipes import TIMM_RECIPE, usual_recipe
from subtype_shift.scorecard.paper import ARCHITECTURES
from subtype_shift.study.other_benchmarks import runs_to_show
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import every_model, with_five_architectures
from subtype_shift.study.tidy import MODEL, RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = with_five_architectures(runs_to_show(study))  # adds any shipped Tiny-ImageNet runs
require(runs, "images")  # stops here if a run is only a table of predictions
banner(runs)

# %% [markdown]
# ## Table 5: models and recipes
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
# Tiny-ImageNet is a set of 64 px ImageNet images. The paper does not use it, so tables mark it as
# an *extension*. On it, AlexNet, ResNet-18 and ResNet-9 double the stride of their first
# convolution, and we also train the paper's other three architectures from scratch:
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
# and a pool, as our ResNets do: in short trials, judged on `seen_val`, this design learnt much
# faster from so few images. ResNet-50 and ConvNeXt-T see images shrunk to 32 px until their last
# fifth of epochs, which more than halves their cost. Their 20 epochs are few for networks of that
# size.
#
# SGD uses Nesterov momentum of 0.9. The learning rate rises linearly to the peak in Table 5, and
# then falls linearly to zero. In the folded table, *warmup* is the share of the steps in which the
# learning rate rises, *crop padding* is the largest random shift in pixels, *clip norm* is the
# limit on the gradient's norm, and *direct* training learns the supertypes without [learning the
# subtypes first](controls.ipynb).

# %%
usual = ["optimizer", "learning_rate", "weight_decay", "batch_size", "epochs"]
# Add the shipped ResNet-9 of each benchmark whose shipped runs are on this page.
shipped = {run.source for run in runs if run.shipped}
resnet9 = [run for run in every_model() if run.title == "ResNet-9" and run.source in shipped]
sources = [run.source for run in runs]
tabled = sorted(dict.fromkeys([*runs, *resnet9]), key=lambda run: sources.index(run.source))
recipes = collect(tabled, lambda run: run.record.spec.recipe.model_dump(exclude_none=True))
# MODEL lists the columns that identify a model (benchmark and name), and RUN adds its seeds.
table_5 = recipes.drop_duplicates(MODEL)[[*MODEL, *usual]]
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
# ## Recipes for the large benchmarks
#
# The paper's [four large benchmarks](../site/introduction.qmd#the-benchmarks) have 224 px images.
# For those, you can train its five architectures as torchvision has them, or any network from timm,
# a library of image models. All warm up over 5% of their steps, and see flips and random crops of
# at least a quarter of the image. **We have not run these recipes at full length.** They follow
# common practice, and each of the five has only been [shown to learn](../docs/scale.md) a toy task.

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
# | fig-alt: "Validation accuracy and confidence by epoch, for each model. A table follows."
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
    units="repeat",  # a line for each run
    estimator=None,
    col="panel",
    col_wrap=2,
    height=2.4,
    facet_kws={"sharex": False},
)
for panel, rows in scores.query("selected and metric == 'accuracy'").groupby("panel"):
    grid.axes_dict[panel].plot("epoch", "value", "k*", data=rows, label="selected epoch")
grid.set(ylim=(0, 1)).set_axis_labels("Epoch", "Validation (%)")
grid.tick_params(labelleft=True)
finish(grid, history["benchmark"], percent="y")

# %% [markdown]
# The figure shows accuracy and mean confidence on `seen_val` as training goes on. In the runs that
# come with this book, both rise, and confidence ends above accuracy, furthest for AlexNet. This is
# the ordinary overconfidence of neural networks. The shift to unseen subtypes comes on top of it.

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
# How good are the models on the subtypes that they trained on? We score them on validation images
# (`seen_val`), on test images (`test_seen`), and on training images if the run saved those
# predictions. ECE is the [expected calibration error](rq1_calibration.ipynb): roughly, how far
# confidence is from accuracy.


# %%
def on_seen_splits(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"split": split, "metric": metric, "value": float(value)}
        for split in ("train", "seen_val", "test_seen")
        if run.has_split(split)  # most shipped runs leave out train
        for metric, value in split_metrics(run.predictions(split), study.bins, HEADLINE).items()
    )


on_seen = collect(runs, on_seen_splits)
caption = "The selected models on seen subtypes, in percent. No image is shifted or flipped here."
table(on_seen, caption, columns="metric", points=True)


# %%
tested = on_seen.query("split == 'test_seen'").pivot(index=RUN, columns="metric", values="value")
say(
    "On test images of seen subtypes, before the models meet any unseen one:",
    "\n".join(
        f"- On {escape(dataset)}, accuracy is {span(rows['accuracy'])}%, and confidence minus "
        f"accuracy is {span(rows['confidence'] - rows['accuracy'])} percentage points."
        for dataset, rows in tested.groupby("benchmark")
    ),
    "[The next chapter](rq1_calibration.ipynb) measures how both change on unseen subtypes.",
)
