"""Architectures for small images. `zoom` is the image's size over 32 px: only the first
convolution depends on it, so every later layer does the same work at any size."""

from collections.abc import Callable
from functools import partial

import torch
import torchvision
from torch import Tensor, nn
from torchvision.models.vision_transformer import Encoder

from subtype_shift.training.classifier import Classifier


def _convolution(inputs: int, outputs: int, stride: int, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 2 * stride + 1, stride, padding=stride, bias=bias)


def alexnet(class_count: int, zoom: int) -> Classifier:
    """AlexNet's five convolutions at their usual widths, with smaller kernels and hidden layers."""
    body = nn.Sequential(
        *(_convolution(3, 64, stride=2 * zoom, bias=True), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(64, 192, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(192, 384, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(384, 256, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(256, 256, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        nn.Flatten(),
        *(nn.Dropout(), nn.Linear(256 * 2 * 2, 1024), nn.ReLU()),
        *(nn.Dropout(), nn.Linear(1024, 1024), nn.ReLU()),
    )
    return Classifier(body, 1024, class_count)


def resnet(name: str, class_count: int, zoom: int) -> Classifier:
    """One of torchvision's ResNets at full width. Its stem is a convolution and a 2 x 2 pool."""
    body = torchvision.models.get_model(name, zero_init_residual=True)
    body.conv1 = nn.Sequential(_convolution(3, 64, zoom), nn.MaxPool2d(2))
    body.maxpool = nn.Identity()
    width, body.fc = body.fc.in_features, nn.Identity()
    return Classifier(body, width, class_count)


def convnext_tiny(class_count: int, zoom: int) -> Classifier:
    """torchvision's ConvNeXt-T at full width and depth, with two changes for short training.

    Its stem is a ResNet's, in place of patches. And its blocks start at full strength: from the
    usual millionth, they would take most of the run to grow.
    """
    body = torchvision.models.convnext_tiny(layer_scale=1.0)
    body.features[0][0] = _layer(3, 96, pool=True, stride=zoom)
    body.classifier[2] = nn.Identity()
    return Classifier(body, 768, class_count)


class NarrowViT(nn.Module):
    """A vision transformer of four layers, on a grid of 8 x 8 tokens that are averaged at the end.

    A convolutional stem, and positions that start as waves, let it learn from few images.
    """

    width, side = 128, 8

    def __init__(self, zoom: int) -> None:
        super().__init__()
        width = self.width
        self.stem = nn.Sequential(_layer(3, 32, pool=True, stride=zoom), nn.Conv2d(32, width, 2, 2))
        self.encoder = Encoder(self.side**2, 4, 2, width, 2 * width, dropout=0, attention_dropout=0)
        tokens = torch.arange(self.side**2)
        places = torch.stack([tokens // self.side, tokens % self.side], 1)
        angles = places[:, :, None] * torch.logspace(0, -2, width // 4)
        waves = torch.cat([angles.sin(), angles.cos()], 2).flatten(1)
        self.encoder.pos_embedding = nn.Parameter(waves[None] / 2)

    def forward(self, images: Tensor) -> Tensor:
        return self.encoder(self.stem(images).flatten(2).mT).mean(1)


def narrow_vit(class_count: int, zoom: int) -> Classifier:
    return Classifier(NarrowViT(zoom), NarrowViT.width, class_count)


class Residual(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


def _layer(inputs: int, outputs: int, pool: bool, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        _convolution(inputs, outputs, stride),
        nn.MaxPool2d(2) if pool else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def resnet9(class_count: int, zoom: int) -> Classifier:
    """A narrow residual network, for sweeps that need many runs. Not one of the paper's models."""
    body = nn.Sequential(
        _layer(3, 32, pool=True, stride=zoom),
        _layer(32, 64, pool=True),
        Residual(_layer(64, 64, pool=False), _layer(64, 64, pool=False)),
        _layer(64, 128, pool=True),
        Residual(_layer(128, 128, pool=False), _layer(128, 128, pool=False)),
        *(_layer(128, 128, pool=False), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    )
    return Classifier(body, 128, class_count)


def small_cnn(class_count: int, zoom: int) -> Classifier:
    """Three convolutions, for tests and teaching. It is not one of the paper's models."""
    body = nn.Sequential(
        _layer(3, 16, pool=True, stride=zoom),
        *(_layer(16, 32, pool=True), _layer(32, 64, pool=True)),
        *(nn.Flatten(), nn.Linear(64 * 4 * 4, 64), nn.ReLU()),
    )
    return Classifier(body, 64, class_count)


SMALL_MODELS: dict[str, Callable[[int, int], Classifier]] = {
    "alexnet": alexnet,
    "resnet18": partial(resnet, "resnet18"),
    "resnet50_adapted": partial(resnet, "resnet50"),
    "convnext_tiny_adapted": convnext_tiny,
    "narrow_vit": narrow_vit,
    "resnet9": resnet9,
    "resnet9_fast": resnet9,
    "small_cnn": small_cnn,
}
