"""Outlier exposure (Hendrycks et al. 2019): each batch gains half as many outliers, with uniform
targets. They are Tiny-ImageNet's amphibians, birds, dogs and house cats. CIFAR-100 has none of
these, seen or unseen, and none belongs in one of its classes.

Set TINY_IMAGENET to the folder that holds the dataset's `train`.
"""

import os
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torchvision.io import decode_image
from torchvision.transforms import v2

AMPHIBIANS = ["n01629819", "n01641577", "n01644900"]
BIRDS = ["n01855672", "n02002724", "n02056570", "n02058221"]
CATS = ["n02123045", "n02123394", "n02124075"]
DOGS = ["n02085620", "n02094433", "n02099601", "n02099712", "n02106662", "n02113799"]


@cache
def outliers() -> Tensor:
    train = Path(os.environ["TINY_IMAGENET"], "train")
    classes = AMPHIBIANS + BIRDS + CATS + DOGS
    paths = [train / name / "images" / f"{name}_{n}.JPEG" for name in classes for n in range(250)]
    return torch.stack([decode_image(path, mode="RGB") for path in paths])


def mix(images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    vary = v2.Compose([v2.RandomResizedCrop(images.shape[-1], (0.5, 1)), v2.RandomHorizontalFlip()])
    drawn = outliers()[torch.randint(len(outliers()), (len(images) // 2,))]
    extra = torch.stack([vary(image) for image in drawn]).to(images.device) / 255
    uniform = torch.full_like(targets[: len(extra)], 1 / targets.shape[1])
    return torch.cat([images, extra]), torch.cat([targets, uniform])
