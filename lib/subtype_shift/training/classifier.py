"""What every network here is: a body that gives features, under a linear head."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Classifier(nn.Module):
    """uint8 NCHW images to logits, by way of the penultimate features.

    A body that was designed for large images has an `own_size`, to which others are resized.
    """

    def __init__(
        self, body: nn.Module, feature_count: int, class_count: int, own_size: int | None = None
    ) -> None:
        super().__init__()
        self.body, self.own_size = body, own_size
        self.head = nn.Linear(feature_count, class_count)
        self.input_size: int | None = None

    def features(self, images: Tensor) -> Tensor:
        inputs = self.normalised(images.to(torch.float32, copy=True).div_(255))
        if (size := self.input_size or self.own_size) and size != inputs.shape[-1]:
            inputs = F.interpolate(inputs, size, mode="bilinear")
        return self.body(inputs)

    def normalised(self, images: Tensor) -> Tensor:
        # Fixed constants, so that no statistic of any split is built into the model.
        return images.sub_(0.5).div_(0.25)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))
