"""Mixup (Zhang et al. 2018), from torchvision, with the alpha that they use on ImageNet."""

from torch import Tensor
from torchvision.transforms.v2 import MixUp


def mix(images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    return MixUp(alpha=0.2)(images, targets)
