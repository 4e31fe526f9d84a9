"""Operations that several corruptions share."""

import math
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import gaussian_filter1d
from torch import Tensor


def truncate(images: Tensor) -> Tensor:
    """Round down to whole levels, in place, as the original implementations do."""
    return images.clamp_(0, 255).floor_()


@cache
def _gaussian_matrix(
    size: int, sigma: float, radius: int, border: str, device: torch.device
) -> Tensor:
    matrix = gaussian_filter1d(np.eye(size), sigma, axis=0, mode=border, radius=radius)
    # Denormal weights would slow the product many times over.
    return torch.from_numpy(np.where(matrix < 1e-12, 0, matrix).astype(np.float32)).to(device)


def _blur_one_axis(planes: Tensor, sigma: float, radius: int, border: str, axis: int) -> Tensor:
    size = planes.shape[axis]
    if border == "nearest":
        before, after = ([planes.narrow(axis, end, 1)] * radius for end in (0, size - 1))
    else:
        before, after = ([planes.narrow(axis, at, radius).flip(axis)] for at in (0, size - radius))
    padded = torch.cat([*before, planes, *after], axis)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    total = torch.zeros_like(planes)
    for offset, weight in enumerate(weights / weights.sum()):
        total.add_(padded.narrow(axis, offset, size), alpha=weight)
    return total


def gaussian_filter(planes: Tensor, sigma: float, reach: float, border: str) -> Tensor:
    """Blur the last two axes, out to `reach` standard deviations; `border` is a SciPy mode.

    A narrow filter is a sum of shifted copies. A wide one is a matrix product, which handles the
    border correctly even when the filter is wider than the image.
    """
    radius = int(reach * sigma + 0.5)
    if radius == 0:
        return planes
    if 24 * radius < planes.shape[-1]:
        across = _blur_one_axis(planes, sigma, radius, border, -1)
        return _blur_one_axis(across, sigma, radius, border, -2)
    matrix = _gaussian_matrix(planes.shape[-1], sigma, radius, border, planes.device)
    return matrix @ (planes @ matrix.T)


def centre_zoom(planes: Tensor, factor: float, halves_up: bool = True) -> Tensor:
    """Enlarge the central crop bilinearly with its corners aligned, then trim it to size."""
    size = planes.shape[-1]
    crop = math.ceil(size / factor - 1e-9)
    start = (size - crop) // 2
    enlarged = round(crop * factor + (1e-9 if halves_up else -1e-9))
    trim = (enlarged - size) // 2
    centre = planes[..., start : start + crop, start : start + crop]
    zoomed = F.interpolate(centre, (enlarged, enlarged), mode="bilinear", align_corners=True)
    return zoomed[..., trim : trim + size, trim : trim + size]


def streak(images: Tensor, radius: int, sigma: float, degrees: Tensor) -> Tensor:
    """ImageMagick's motion blur: a one-sided Gaussian trail, at each image's own angle."""
    count, channels, size, _ = images.shape
    weights = np.exp(-0.5 * (np.arange(2 * radius + 1) / sigma) ** 2)
    weights = weights[weights > 1e-7] / weights.sum()  # the rest is below float32 precision
    taps, angle = torch.arange(len(weights), device=images.device)[:, None], degrees.deg2rad()
    down, across = ((taps * part - 0.5).ceil().long() for part in (angle.sin(), angle.cos()))

    # In the flattened, padded batch a shifted plane is one contiguous run: a plain memory copy.
    top, bottom, left, right = (
        int(extreme) for extreme in (-down.min(), down.max(), -across.min(), across.max())
    )
    padded = F.pad(images, (left, right, top, bottom + 1), mode="replicate").contiguous()
    height, width = padded.shape[-2:]
    runs = padded.view(-1).unfold(0, size * width, 1)
    planes = torch.arange(count * channels, device=images.device).view(count, channels)
    starts = planes * height * width + ((down + top) * width + across + left)[..., None]
    total = torch.zeros(count * channels, size * width, device=images.device)
    for weight, start in zip(weights, starts.flatten(1), strict=True):
        # index_select is faster on the CPU, but MPS would first copy all the overlapping runs.
        total.add_(runs.index_select(0, start) if runs.is_cpu else runs[start], alpha=weight)
    # ImageMagick rounds to 16 bits before it truncates to 8.
    return truncate(total.view(count, channels, size, width)[..., :size] + 1 / 514)
