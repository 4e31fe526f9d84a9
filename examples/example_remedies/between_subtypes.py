"""An augmentation for subtype diversity: half of the images are blended with another of their own
class, which is usually of another subtype. The label stays."""

import torch
from torch import Tensor


def mix(images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    classmates = targets @ targets.T
    partners = images[torch.multinomial(classmates.fill_diagonal_(1e-6), 1)[:, 0]]
    share, chosen = torch.rand(2, len(images), 1, 1, 1, device=images.device)
    return images.lerp(partners, share / 2 * (chosen < 0.5)), targets
