"""Building a network by name: ours, torchvision's, timm's, a pretrained one or the user's own."""

import torch
import torchvision
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from subtype_shift.data.manifest import Manifest
from subtype_shift.runs.model_names import Model
from subtype_shift.runs.recipes import is_small, run_spec, usual_recipe
from subtype_shift.specs import Protocol, RunSpec
from subtype_shift.training.backbones import Pretrained, timm_from_scratch
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.own_parts import OwnNetwork
from subtype_shift.training.small_models import SMALL_MODELS

# The layer that our head replaces, and the options that help training from scratch.
TORCHVISION: dict[str, tuple[str, dict[str, bool]]] = {
    "alexnet": ("classifier.6", {}),
    "resnet18": ("fc", {"zero_init_residual": True}),
    "resnet50": ("fc", {"zero_init_residual": True}),
    "vit_b_16": ("heads.head", {}),
    "convnext_tiny": ("classifier.2", {}),
}


def network(
    name: str, class_count: int, image_size: int = 32, download: bool = False
) -> Classifier:
    """A model with its usual settings. timm's pretrained weights come only with `download`."""
    protocol: Protocol = "frozen" if Model.named(name).pretrained else "direct"
    return network_for(run_spec(name, image_size, protocol, {}), class_count, download)


def network_for(spec: RunSpec, class_count: int, download: bool) -> Classifier:
    name, model, image_size = spec.model, Model.named(spec.model), spec.recipe.size
    if size := spec.recipe.backbone_size:
        exact = size != usual_recipe(name, image_size).backbone_size
        return Pretrained(model, class_count, size, exact, spec.protocol == "frozen", download)
    if model.library == "user":
        return OwnNetwork(name, spec.digest_of(name), class_count, image_size)
    if model.library == "timm":
        return timm_from_scratch(name, class_count)
    if is_small(name, image_size):
        return SMALL_MODELS[name](class_count, image_size // 32)
    last_layer, options = TORCHVISION[name]
    body = torchvision.models.get_model(name, **options)
    width = body.get_submodule(last_layer).in_features
    body.set_submodule(last_layer, nn.Identity())
    return Classifier(body, width, class_count, 224)


def output_count(spec: RunSpec, manifest: Manifest) -> int:
    """How many outputs the network has while it trains."""
    classes, subtypes = len(manifest.supertypes), len(manifest.seen_subtypes)
    if spec.head:
        return subtypes
    return classes + subtypes if spec.recipe.subtype_loss else classes


def forward_operations(spec: RunSpec) -> int:
    """For one image; or 0, if the network could not be built without downloading it."""
    library, size = Model.named(spec.model).library, spec.recipe.size
    if library == "hub":
        return 0
    # Ours are counted on shapes alone. Other networks may need real values to be built.
    with torch.device("meta" if library == "ours" else "cpu"):
        model = network_for(spec, 25, download=False).eval()
        with FlopCounterMode(display=False) as counter:
            model(torch.zeros(1, 3, size, size))
    return counter.get_total_flops()
