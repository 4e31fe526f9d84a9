"""Building a network by name: one of our small designs, torchvision's, or any of timm's."""

from typing import Any

import torch
import torchvision
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.model_names import Model
from subtype_shift.runs.recipes import is_small
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import training_dtype
from subtype_shift.training.small_models import SMALL_MODELS

PRETRAINED_SIZE = 96  # px, at least; a fifth of the work of the 224 that backbones are trained at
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
    """Only a pretrained name has anything to `download`."""
    if Model.named(name).pretrained:
        return Pretrained(name, class_count, image_size, download)
    if is_small(name, image_size):
        return SMALL_MODELS[name](class_count, image_size // 32)
    if name not in TORCHVISION:
        body, width, fixed_size = _from_timm(name, download=False)
        return Classifier(body, width, class_count, fixed_size or 224)
    last_layer, options = TORCHVISION[name]
    body = torchvision.models.get_model(name, **options)
    width = body.get_submodule(last_layer).in_features
    body.set_submodule(last_layer, nn.Identity())
    return Classifier(body, width, class_count, 224)


def forward_operations(name: str, image_size: int) -> int:
    """For one image. Counted on shapes alone, so it costs neither memory nor arithmetic."""
    with torch.device("meta"):
        model = network(name, 25, image_size).eval()
        with FlopCounterMode(display=False) as counter:
            Classifier.features(model, torch.zeros(1, 3, image_size, image_size))
    return counter.get_total_flops()


def _from_timm(name: str, download: bool) -> tuple[Any, int, int | None]:
    """The body, its number of features, and its input size if it takes no other."""
    import timm  # slow to import

    try:
        body: Any = timm.create_model(name, pretrained=download, num_classes=0)
    except (OSError, RuntimeError) as error:
        raise SubtypeShiftError(
            f"Could not fetch timm/{name} from Hugging Face ({type(error).__name__}). "
            "Check the connection, and try again."
        ) from None
    settings = body.pretrained_cfg
    fixed_size = settings["input_size"][-1] if settings.get("fixed_input_size") else None
    with torch.no_grad():  # timm's own count misses the last layers of some heads
        size = fixed_size or 224
        width = body.eval()(torch.zeros(1, 3, size, size)).shape[1]
    return body, width, fixed_size


class Pretrained(Classifier):
    """A timm backbone from Hugging Face, which sees small images enlarged."""

    def __init__(self, name: str, class_count: int, image_size: int, download: bool) -> None:
        body, width, fixed_size = _from_timm(name, download)
        super().__init__(body, width, class_count)
        self.mean, self.deviation = body.pretrained_cfg["mean"], body.pretrained_cfg["std"]
        self.input_size = fixed_size or max(PRETRAINED_SIZE, image_size)

    def features(self, images: Tensor) -> Tensor:
        # Running the backbone is this control's whole cost, so it gets the precision of training.
        dtype = training_dtype(images.device)
        with torch.autocast(images.device.type, dtype, dtype != torch.float32):
            return super().features(images).float()

    def normalised(self, images: Tensor) -> Tensor:
        mean, deviation = (images.new_tensor(v)[:, None, None] for v in (self.mean, self.deviation))
        return (images - mean) / deviation
