"""Each model's usual recipe. They are ours, not the paper's.

A run's spec holds its recipes, so changing one here never finds a run of the old one. A change to
one of our architectures needs a new model name.
"""

from collections.abc import Mapping
from typing import Literal

from subtype_shift.runs.model_names import Model
from subtype_shift.specs import Protocol, Recipe, RunSpec

TUNABLE = (
    *("epochs", "batch_size", "learning_rate", "weight_decay"),
    *("label_smoothing", "subtype_loss", "loss", "augmentation", "mixing"),
)
BACKBONE_SIZE = 96  # px, at least; a fifth of the work of the 224 that backbones are trained at
# With fewer steps, a head on a small training set stops short and is underconfident.
HEAD_RECIPE = Recipe(
    optimizer="adamw",
    learning_rate=1e-3,
    weight_decay=0.05,
    epochs=20,
    crop_padding=0,
    flip=False,
    fewest_steps=32,
)
FINE_TUNING = Recipe(
    optimizer="adamw", learning_rate=5e-5, weight_decay=0.05, epochs=10, batch_size=64, clip_norm=1
)
OWN_NETWORK = Recipe(optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=20)
# We do not know how an imported model was trained. This only fills the field.
UNKNOWN_RECIPE = Recipe(optimizer="sgd", learning_rate=1, weight_decay=0, epochs=1)
# For the designs of our own, and for the paper's architectures as adapted to small images.
SMALL = {
    "alexnet": Recipe(optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=40),
    "resnet18": Recipe(
        optimizer="sgd", learning_rate=0.1, weight_decay=1e-3, epochs=24, final_size=48
    ),
    "resnet50_adapted": Recipe(optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=20),
    "convnext_tiny_adapted": Recipe(
        optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=20, clip_norm=1
    ),
    "narrow_vit": Recipe(
        optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=30, clip_norm=1
    ),
    "resnet9": Recipe(optimizer="sgd", learning_rate=0.1, weight_decay=1e-3, epochs=12),
    "resnet9_fast": Recipe(
        optimizer="muon",
        learning_rate=0.25,
        weight_decay=1e-3,
        epochs=7,
        batch_size=192,
        warmup=0.08,
        crop_padding=2,
        first_size=24,
    ),
    "small_cnn": Recipe(
        optimizer="sgd", learning_rate=0.1, weight_decay=5e-4, epochs=8, batch_size=64
    ),
}
# Tiny-ImageNet has a third of CIFAR-100's training images, so it takes more epochs.
CHANGES_AT_64: dict[str, dict[str, float | None]] = {
    "alexnet": {"epochs": 50},
    "resnet18": {"epochs": 32, "weight_decay": 2e-3, "final_size": None},
    "resnet9": {"epochs": 20, "weight_decay": 2e-3},
    "resnet9_fast": {"epochs": 12, "weight_decay": 2e-3},
}
# Above 32 px, these do their early epochs at half the size, which more than halves their cost.
HALVED_AT_FIRST = ("resnet50_adapted", "convnext_tiny_adapted")


def _large(
    optimizer: Literal["sgd", "adamw"], rate: float, decay: float, clip_norm: float | None = None
) -> Recipe:
    return Recipe(
        optimizer=optimizer,
        learning_rate=rate,
        weight_decay=decay,
        epochs=90,
        batch_size=256,
        warmup=0.05,
        clip_norm=clip_norm,
    )


# For torchvision's architectures as they are.
LARGE = {
    "alexnet": _large("adamw", 3e-4, 0.05),
    "resnet18": _large("sgd", 0.1, 5e-4),
    "resnet50": _large("sgd", 0.1, 5e-4),
    "vit_b_16": _large("adamw", 3e-4, 0.1, clip_norm=1),
    "convnext_tiny": _large("adamw", 1e-3, 0.05, clip_norm=1),
}
TIMM_RECIPE = _large("adamw", 5e-4, 0.05, clip_norm=1)


def is_small(model: str, image_size: int) -> bool:
    return model in SMALL and (image_size < 224 or model not in LARGE)


def usual_recipe(name: str, image_size: int = 32, protocol: Protocol | None = None) -> Recipe:
    """A pretrained model is taken to be frozen, unless `protocol` is "fine_tuned"."""
    model, size = Model.named(name), {"image_size": image_size} if image_size != 32 else {}
    crop = {"crop_area": 0.25} if image_size == 224 else {}
    changes = size | crop | {"crop_padding": 0 if crop else image_size // 8}
    if model.pretrained:
        enlarged = {"backbone_size": max(BACKBONE_SIZE, image_size)}
        if protocol == "fine_tuned":
            return FINE_TUNING.model_copy(update=changes | enlarged)
        return HEAD_RECIPE.model_copy(update=size | enlarged)
    if model.library == "user":
        return OWN_NETWORK.model_copy(update=changes)
    if not is_small(name, image_size):
        return LARGE.get(name, TIMM_RECIPE).model_copy(update=changes)
    longer = CHANGES_AT_64.get(name, {}) if image_size > 32 else {}
    recipe, zoom = SMALL[name], image_size // 32
    lengths = {
        "crop_padding": 0 if crop else recipe.crop_padding * zoom,
        "first_size": recipe.first_size and recipe.first_size * zoom,
    }
    if name in HALVED_AT_FIRST and zoom > 1:
        lengths["first_size"] = image_size // 2
    return recipe.model_copy(update=changes | lengths | longer)


def run_spec(
    name: str, image_size: int, protocol: Protocol, changes: Mapping[str, object]
) -> RunSpec:
    """A model's usual spec, with `changes` to its recipe."""
    recipe = usual_recipe(name, image_size, protocol).model_copy(update=changes)
    head = HEAD_RECIPE.model_copy(update={"loss": recipe.loss}) if protocol == "two_stage" else None
    return RunSpec(model=name, recipe=recipe, protocol=protocol, head=head)


def imported_spec(name: str, changes: Mapping[str, object]) -> RunSpec:
    """`changes` tell apart imports of one model, such as those with and without label smoothing."""
    recipe = UNKNOWN_RECIPE.model_copy(update=changes)
    return RunSpec(model=name.lower(), recipe=recipe, protocol="imported")
