"""Tables that describe the split and the training: the paper's Tables 4 and 5."""

from collections.abc import Sequence
from statistics import median

import pandas as pd

from subtype_shift.analysis.examples import per_image
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.data.manifest import SPLITS, Manifest
from subtype_shift.report.display import escape, number, plain, points
from subtype_shift.runs import Run
from subtype_shift.runs.recipes import TIMM_RECIPE, usual_recipe
from subtype_shift.scorecard.paper import ARCHITECTURES, claim
from subtype_shift.specs import Recipe

OPTIMIZERS = {"sgd": "SGD, Nesterov momentum 0.9", "adamw": "AdamW"}
PROTOCOLS = {
    "direct": "direct, from scratch",
    "two_stage": "subtypes from scratch, then a supertype head",
    "frozen": "a supertype head on a frozen backbone",
}


def table_4(manifest: Manifest) -> pd.DataFrame:
    counts = {
        "Supertypes": len(manifest.supertypes),
        "Seen subtypes": len(manifest.seen_subtypes),
        "Unseen subtypes": len(manifest.unseen_subtypes),
        **{f"Images in `{split}`": len(manifest.rows(split)) for split in SPLITS},
    }
    rows = [
        (
            name,
            f"{count:,}",
            claim(name.lower().replace(" ", "_"), manifest.spec.benchmark, "resnet18") or "–",
        )
        for name, count in counts.items()
    ]
    return pd.DataFrame(rows, columns=["Count", "Ours", "The paper's"])


def subtype_lists(manifest: Manifest) -> pd.DataFrame:
    def names(split: str) -> pd.Series:
        subtypes = manifest.rows(split).groupby("supertype")["subtype"].unique()
        return subtypes.map(lambda names: ", ".join(escape(plain(name)) for name in names))

    lists = pd.DataFrame({"Seen": names("train"), "Unseen": names("test_unseen")})
    return lists.rename(index=lambda name: escape(plain(name))).reset_index(names="Supertype")


def stored_examples(run: Run) -> pd.DataFrame:
    """The `typical_examples` whose pixels the run kept."""
    images = per_image(run.seen, run.unseen).set_index(["split", "row"])
    return images.loc[list(run.thumbnails())].reset_index()


def example_table(examples: pd.DataFrame) -> pd.DataFrame:
    names = examples[["subtype", "supertype", "predicted"]].map(lambda name: escape(plain(name)))
    shown = names.assign(
        split=examples["split"].map(plain), confidence=examples["confidence"].map(points)
    )
    return shown.rename(columns=str.capitalize)


def history_table(runs: Sequence[Run]) -> pd.DataFrame:
    rows = [
        (
            run.title,
            int(epoch["epoch"]),
            *(number(epoch[name], 2) for name in ("train_loss", "val_loss")),
            *(points(epoch[name]) for name in ("val_accuracy", "val_confidence")),
        )
        for run in runs
        for epoch in run.record.history
    ]
    columns = ["Model", "Epoch", "Training loss", "Seen-val loss", "Accuracy", "Confidence"]
    return pd.DataFrame(rows, columns=columns)


def table_5(runs: Sequence[Run]) -> pd.DataFrame:
    return pd.DataFrame({run.title: _recipe(run) for run in runs}).reset_index(names="Setting")


def _recipe(run: Run) -> dict[str, str]:
    record, recipe = run.record, run.record.spec.recipe
    seconds = median(epoch["seconds"] for epoch in record.first_stage or record.history)
    return {
        "Parameters": f"{record.parameter_count / 1e6:.2f} million",
        "Protocol": PROTOCOLS[record.spec.protocol],
        "Loss": "cross-entropy"
        + f", smoothed by {recipe.label_smoothing}" * bool(recipe.label_smoothing)
        + f", and {recipe.subtype_loss} × that of subtypes" * bool(recipe.subtype_loss),
        "Optimiser": OPTIMIZERS[recipe.optimizer],
        "Peak learning rate": f"{recipe.learning_rate:g}",
        "Schedule": f"linear: up for {recipe.warmup:.0%}, then down to 0",
        "Weight decay": f"{recipe.weight_decay:g}",
        "Batch size": f"{recipe.batch_size}"
        + f", in passes of {record.micro_batch}" * bool(record.micro_batch),
        "Augmentation": _augmentation(recipe),
        "Epochs": str(recipe.epochs),
        "Enlargement": f"to {recipe.final_size} px, in the last fifth"
        if recipe.final_size
        else "none",
        "Predicts at": f"{record.input_size} px" if record.input_size else f"{recipe.size} px",
        "Epoch selected": f"{record.selected_epoch}" + " (of the head)" * bool(record.first_stage),
        "Hardware": f"{escape(record.hardware)}, {record.precision}",
        "Median epoch": f"{seconds:.0f} s",
        "PyTorch": escape(record.versions["torch"]),
        "Commit": escape(record.commit[:7] + record.commit[40:]) if record.commit else "–",
    }


def _augmentation(recipe: Recipe) -> str:
    crop = f"shift up to {recipe.crop_padding} px"
    if recipe.crop_area:
        crop = f"resized crop of {recipe.crop_area:.0%} to 100%"
    return crop + ", flip" * recipe.flip


def large_recipes() -> pd.DataFrame:
    """The usual recipes at 224 px. They come from the code, not from any run."""
    recipes = {title: usual_recipe(name, 224) for name, title in ARCHITECTURES.items()}
    rows = [
        (
            title,
            OPTIMIZERS[r.optimizer].partition(",")[0],
            f"{r.learning_rate:g}",
            f"{r.weight_decay:g}",
            r.clip_norm or "–",
            r.batch_size,
            r.epochs,
        )
        for title, r in (recipes | {"Any other of timm's": TIMM_RECIPE}).items()
    ]
    settings = ["Optimiser", "Peak rate", "Weight decay", "Gradient norm", "Batch", "Epochs"]
    return pd.DataFrame(rows, columns=["Model", *settings])


def seen_fit(runs: Sequence[Run], bins: int) -> pd.DataFrame:
    """Accuracy, confidence and ECE on the three splits of seen subtypes, in points."""
    rows = [
        (run.title, f"`{split}`", *(points(float(m[k])) for k in ("accuracy", "confidence", "ece")))
        for run in runs
        for split in SPLITS[:3]
        if split != "train" or (run.folder / "train.npz").exists()  # shipped controls leave it out
        for m in [split_metrics(run.predictions(split), bins)]
    ]
    return pd.DataFrame(rows, columns=["Model", "Split", "Accuracy", "Confidence", "ECE"])


def fit_finding(run: Run) -> str:
    metrics = split_metrics(run.seen)
    accuracy, confidence = float(metrics["accuracy"]), float(metrics["confidence"])
    side = "above" if confidence > accuracy else "below"
    return (
        f"On new images of seen subtypes, **{run.title}** is right {points(accuracy)}% of the "
        f"time, where guessing would give {points(1 / len(run.seen.classes))}%. Its mean "
        f"confidence is {points(abs(confidence - accuracy))} points {side} its accuracy."
    )
