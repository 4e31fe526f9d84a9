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
# # The networks: how good are they on seen subtypes?
#
# [Overconfidence](../docs/glossary.md#overconfidence) in our networks says little about anyone
# else's unless ours are ordinary classifiers. So we train with plain cross-entropy, crops and
# flips, and without label smoothing, mixup or test-time augmentation, which change calibration.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
bins = 15  # how many confidence bins ECE uses

# %%
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, span
from subtype_shift.runs import Run
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
every_run, runs = study.runs_to_show(), study.runs_to_show(one_split=True)
banner(every_run, needs="images")


# %% [markdown]
# ## Table 5: models and recipes
#
# Our copy of the paper lacks the contents of its Table 5, so **the recipes are ours**. Those for
# small images were chosen by validation accuracy on
# [seen subtypes](../docs/glossary.md#seen-and-unseen), within a compute budget, and none was
# adjusted towards the paper's results. SGD uses Nesterov momentum of 0.9, and the learning rate
# rises linearly to its peak and falls linearly to zero.

# %%
usual = ["optimizer", "learning_rate", "weight_decay", "batch_size", "epochs"]
cheap = study.control_runs("repeats")[:1]  # ResNet-9, if it has been run
tabled = sorted(dict.fromkeys([*runs, *cheap]), key=lambda run: run.source != runs[0].source)
recipes = collect(tabled, lambda run: run.record.spec.recipe.model_dump(exclude_none=True))
table_5 = recipes.drop_duplicates(["benchmark", "model"])[["benchmark", "model", *usual]]
table(table_5, "Table 5. Our training recipes, as each run recorded them.")


# %% [markdown]
# The paper's two CIFAR-100 architectures were designed for 224 px, and we adapt them to 32 px:
#
# - **AlexNet** (Krizhevsky et al. 2012) keeps its five convolutions at their usual widths. The
#   first is 5 × 5 with stride 2, the others are 3 × 3, and the hidden layers are 1,024 wide.
# - **ResNet-18** (He et al. 2016) starts with a 3 × 3 convolution and a 2 × 2 pool. The pool saves
#   three quarters of the arithmetic, which lets it train on one CPU core. To win back some detail,
#   its last fifth of epochs and all its predictions use images enlarged to 48 px.
#
# **ResNet-9** is a cheap model of our own for experiments that need many runs, with eight
# convolutions of at most 128 channels.
#
# **The paper's five architectures** add ResNet-50, ViT-B/16 (Dosovitskiy et al. 2021) and
# ConvNeXt-T (Liu et al. 2022). All five are torchvision's, trained from scratch on Tiny-ImageNet's
# images enlarged to 224 px. Where a page names Tiny-ImageNet without "224 px", the small networks
# ran on it at 64 px, with twice the stride in their first convolution.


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
caption = (
    "The first split's other settings, hardware and software. Warmup is a share of the steps, crop "
    "padding the largest shift in pixels, and crop area the smallest share of the image."
)
table(other_settings, caption, collapsed=True)

# %% [markdown]
# Of the [shipped](../docs/glossary.md#shipped-run) AlexNets and ResNet-18s on CIFAR-100,
# [splits](../docs/glossary.md#split) 0 to 2 were trained on a CPU. The others and
# [the longer runs](controls.ipynb#training-length) shared an H100, with a prototype of the training
# step, so their recorded commit ends in `-dirty` and their timings are inflated.
#
# ## Learning curves

# %%
# | label: learning-curves
# | fig-alt: "Validation accuracy and confidence by epoch, for each model. A table follows."
history = collect(
    runs,
    lambda run: pd.DataFrame(run.record.history).assign(
        selected=lambda rows: rows["epoch"] == run.record.selected_epoch
    ),
).astype({"epoch": int})
scores = history[history["benchmark"] == runs[0].source].rename(
    columns={"val_accuracy": "accuracy", "val_confidence": "confidence"}
)
scores = scores.melt([*RUN, "epoch", "selected"], ["accuracy", "confidence"], "metric")
grid = sns.relplot(
    scores,
    kind="line",
    x="epoch",
    y="value",
    hue="metric",
    style="metric",
    units="repeat",  # a line for each run
    estimator=None,
    col="model",
    col_wrap=2,
    height=2.1,
    facet_kws={"sharex": False},
)
for panel, rows in scores.query("selected and metric == 'accuracy'").groupby("model"):
    grid.axes_dict[panel].plot("epoch", "value", "k*", data=rows, label="selected epoch")
grid.set(ylim=(0, 1)).set_axis_labels("Epoch", "Validation (%)")
finish(grid, scores["benchmark"], percent="y")

# %% [markdown]
# We keep the epoch with the best validation accuracy, or the latest of equals, and the training
# loop never sees a test set. In the shipped runs, [confidence](../docs/glossary.md#confidence) ends
# above accuracy. This is the ordinary overconfidence of neural networks, and the shift to unseen
# subtypes comes on top of it.

# %%
learning_curves = history.drop(columns="seconds")
caption = "Each epoch's losses, and its validation scores in percent."
table(
    learning_curves, caption, points=True, digits={"train_loss": 2, "val_loss": 2}, collapsed=True
)

# %%
# Each run kept its most accurate epoch. RUN lists the columns that identify a run.
best = history.sort_values(["val_accuracy", "epoch"]).groupby(RUN).tail(1)
assert best["selected"].all()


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
caption = "The selected models on seen subtypes, in percent, without augmentation."
table(on_seen, caption, columns="metric", points=True, collapsed=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
tested = over_repeats(on_seen.query("split == 'test_seen'")).pivot(
    index=["benchmark", "model"], columns="metric", values="value"
)
excess = tested["confidence"] - tested["accuracy"]
accuracy = tested["accuracy"].loc[runs[0].source]
say(
    f"**On {escape(runs[0].source)}, they are {span(accuracy)}% accurate.** Before meeting any unseen "
    f"subtype, {(excess > 0).sum()} of the {len(excess)} on this page are already overconfident: "
    f"confidence minus accuracy is {span(excess)} points."
)
