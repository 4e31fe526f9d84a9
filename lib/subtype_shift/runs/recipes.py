"""Each model's usual recipe. They are ours, not the paper's.

Runs are found by their settings, so a change of architecture, or of the head's recipe, needs a
new model name.
"""

from typing import Literal

from subtype_shift.errors import unknown
from subtype_shift.specs import Recipe

TUNABLE = (
    *("epochs", "batch_size", "learning_rate", "weight_decay"),
    *("label_smoothing", "subtype_loss"),
)
PRETRAINED = ("resnet18.a1_in1k", "resnet50.a1_in1k")  # any of timm's would do
HEAD_RECIPE = Recipe(
    optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=20, crop_padding=0, flip=False
)
# For the designs of our own, and for AlexNet and ResNet-18 as adapted to small images.
SMALL = {
    "alexnet": Recipe(optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, epochs=40),
    "resnet18": Recipe(
        optimizer="sgd", learning_rate=0.1, weight_decay=1e-3, epochs=24, final_size=48
    ),
    "resnet9": Recipe(optimizer="sgd", learning_rate=0.1, weight_decay=1e-3, epochs=12),
    "small_cnn": Recipe(
        optimizer="sgd", learning_rate=0.1, weight_decay=5e-4, epochs=8, batch_size=64
    ),
}
# Tiny-ImageNet has a third of CIFAR-100's training images, so it takes more epochs.
CHANGES_AT_64: dict[str, dict[str, float | None]] = {
    "alexnet": {"epochs": 50},
    "resnet18": {"epochs": 32, "weight_decay": 2e-3, "final_size": None},
    "resnet9": {"epochs": 20, "weight_decay": 2e-3},
}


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
OWN_NAMES = tuple(dict.fromkeys([*SMALL, *LARGE, *PRETRAINED]))


def is_pretrained(model: str) -> bool:
    """timm names a set of weights by a tag after a dot."""
    return "." in model


def is_small(model: str, image_size: int) -> bool:
    return model in SMALL and (image_size < 224 or model not in LARGE)


def usual_recipe(model: str, image_size: int = 32) -> Recipe:
    size = {"image_size": image_size} if image_size != 32 else {}
    if is_pretrained(model):
        return HEAD_RECIPE.model_copy(update=size)
    crop = {"crop_area": 0.25} if image_size == 224 else {}
    changes = size | crop | {"crop_padding": 0 if crop else image_size // 8}
    if not is_small(model, image_size):
        return LARGE.get(model, TIMM_RECIPE).model_copy(update=changes)
    longer = CHANGES_AT_64.get(model, {}) if image_size > 32 else {}
    return SMALL[model].model_copy(update=changes | longer)


def check_model(name: str) -> str:
    if name not in OWN_NAMES:
        import timm  # loads torch, so only for a name that is not ours

        known = timm.list_pretrained() if is_pretrained(name) else timm.list_models()
        if name not in known:
            raise ValueError(f"{unknown('model', name, OWN_NAMES)[:-1]}, or any model of timm.")
    return name
