"""Focal loss (Lin et al. 2017), with the exponent of 3 that Mukhoti et al. (2020) calibrate by."""

import torch.nn.functional as F
from torch import Tensor


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    surprise = F.cross_entropy(logits, labels, reduction="none")
    return ((1 - (-surprise).exp()) ** 3 * surprise).mean()
