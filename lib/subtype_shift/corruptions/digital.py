"""Contrast, elastic warping, pixelation and JPEG."""

import io

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from subtype_shift.corruptions.draws import Draws
from subtype_shift.corruptions.filters import gaussian_filter


def contrast(images: Tensor, draws: Draws, factor: float) -> Tensor:
    # Whole levels sum exactly in float32 at these sizes, so the order of summing is irrelevant.
    mean = images.sum((2, 3), keepdim=True) / images.shape[-1] ** 2
    return images.sub_(mean).mul_(factor).add_(mean)


def elastic_transform(
    images: Tensor, draws: Draws, strength: float, smoothness: float, jitter: float
) -> Tensor:
    """Two resamplings in turn. Merging them would be sharper than the original."""
    size = images.shape[-1]
    # "reflection" mirrors about the edge pixels' centres with aligned corners, and about their
    # outer edges without: the original's two border rules.
    grid = _affine_grid(draws.uniform(-jitter, jitter, 3, 2), size)
    warped = F.grid_sample(images, grid, padding_mode="reflection", align_corners=True)
    if strength == 0:
        return warped
    field = gaussian_filter(draws.uniform(-1, 1, 2, size, size), smoothness, 3, "reflect")
    centres = torch.arange(size, device=images.device) + 0.5
    field.mul_(strength).add_(torch.stack(torch.meshgrid(centres, centres, indexing="xy")))
    grid = field.mul_(2 / size).sub_(1).permute(0, 2, 3, 1)
    return F.grid_sample(warped, grid, padding_mode="reflection", align_corners=False)


def _affine_grid(shifts: Tensor, size: int) -> Tensor:
    """Where each pixel reads from, when three anchors (x, y) move by `shifts`."""
    arm = size // 3
    anchors = size / 2 + shifts.new_tensor([[arm, arm], [arm, -arm], [-arm, -arm]])
    moved = anchors + shifts
    # The middle anchor is a right angle, with its two sides along the axes.
    along_x, along_y, corner = moved[:, 2] - moved[:, 1], moved[:, 0] - moved[:, 1], moved[:, 1]
    determinant = along_x[:, :1] * along_y[:, 1:] - along_x[:, 1:] * along_y[:, :1]
    scale = 2 * arm / determinant
    per_x = torch.stack([-along_y[:, 1], -along_x[:, 1]], 1) * scale
    per_y = torch.stack([along_y[:, 0], along_x[:, 0]], 1) * scale
    pixels = torch.arange(size, device=shifts.device)
    by_column = per_x[..., None] * (pixels - corner[:, :1])[:, None] + anchors[1, :, None]
    by_row = per_y[..., None] * (pixels - corner[:, 1:])[:, None]
    source = by_column[:, :, None, :] + by_row[:, :, :, None]
    return source.mul_(2 / (size - 1)).sub_(1).permute(0, 2, 3, 1)


def pixelate(images: Tensor, draws: Draws, cells: int) -> Tensor:
    """Pillow's box filter down and up again, with its rounding after each axis."""
    size = images.shape[-1]
    centres = (2 * torch.arange(size, device=images.device) + 1) * cells
    joins, copies = (centres - 1) // (2 * size), centres // (2 * size)
    counts = joins.bincount()
    narrow = images.new_zeros(*images.shape[:3], cells).scatter_add_(
        3, joins.expand_as(images), images
    )
    narrow.div_(counts).add_(0.5).floor_()
    small = images.new_zeros(*images.shape[:2], cells, cells)
    small.scatter_add_(2, joins[:, None].expand_as(narrow), narrow)
    small.div_(counts[:, None]).add_(0.5).floor_()
    wide = small.byte().gather(3, copies.expand(*small.shape[:3], -1))
    return wide.gather(2, copies[:, None].expand_as(images))


def jpeg_compression(images: Tensor, draws: Draws, quality: int) -> Tensor:
    """Through libjpeg on the CPU, whatever the device: only its fixed point matches exactly."""
    pictures = np.stack([plane.numpy() for plane in images.byte().cpu().unbind(1)], axis=-1)
    decoded = np.empty(images.shape, np.uint8)
    for picture, planes in zip(pictures, decoded, strict=True):
        encoded = io.BytesIO()
        Image.fromarray(picture).save(encoded, "JPEG", quality=quality)
        planes[:] = np.asarray(Image.open(encoded, formats=["JPEG"])).transpose(2, 0, 1)
    return torch.from_numpy(decoded).to(images.device)
