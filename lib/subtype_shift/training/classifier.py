"""What every network here is: a body that gives features, under a linear head."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Classifier(nn.Module):
    """NCHW images with values from 0 to 255 to logits, by way of the penultimate features.

    A body that was designed for large images has an `own_size`, to which others are resized.
    """

    memory_format = torch.channels_last  # the faster layout, unless a body or device cannot take it

    def __init__(
        self, body: nn.Module, feature_count: int, class_count: int, own_size: int | None = None
    ) -> None:
        super().__init__()
        self.body, self.own_size, self.feature_count = body, own_size, feature_count
        self.head: nn.Linear | None = nn.Linear(feature_count, class_count)
        self.input_size: int | None = None  # in place of `own_size`, for the last epochs

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def prepared(self, images: Tensor) -> Tensor:
        """The images as the body takes them: normalised floats, at its size."""
        inputs = images.to(torch.float32, copy=True, memory_format=self.memory_format)
        inputs = self.normalised(inputs.div_(255))
        if (size := self.input_size or self.own_size) and size != inputs.shape[-1]:
            inputs = F.interpolate(inputs, size, mode="bilinear")
        return inputs

    def normalised(self, images: Tensor) -> Tensor:
        # Fixed constants, so that no statistic of any split is built into the model.
        return images.sub_(0.5).div_(0.25)

    def features(self, images: Tensor) -> Tensor:
        return self.body(self.prepared(images))

    def logits_and_features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        assert self.head is not None
        return self.head(features := self.features(images)), features

    def forward(self, images: Tensor) -> Tensor:
        return self.logits_and_features(images)[0]

    def keep_outputs(self, count: int) -> None:
        """Drop the outputs after the first `count`, which only a subtype loss used."""
        assert self.head is not None
        self.head.weight, self.head.bias = (nn.Parameter(p[:count]) for p in self.head.parameters())
        self.head.out_features = count
