"""Operations that several corruptions share."""

import math
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from subtype_shift.corruptions.draws import Draws


def to_bytes(images: Tensor) -> Tensor:
    """Clip floats in place and truncate them to uint8. By way of int16 is thrice as fast."""
    return images if images.dtype == torch.uint8 else images.clamp_(0, 255).short().byte()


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
        margins = (radius, radius, 0, 0) if axis == -1 else (0, 0, radius, radius)
        padded = F.pad(planes, margins, mode="replicate")
    else:
        before, after = (planes.narrow(axis, at, radius).flip(axis) for at in (0, size - radius))
        padded = torch.cat([before, planes, after], axis)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    first, *others = (weights / weights.sum()).tolist()
    total = padded.narrow(axis, 0, size) * first
    for offset, weight in enumerate(others, 1):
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
    centre = planes[..., start : start + crop, start : start + crop].clone()  # dense is faster
    zoomed = F.interpolate(centre, (enlarged, enlarged), mode="bilinear", align_corners=True)
    return zoomed[..., trim : trim + size, trim : trim + size]


def runs_at(values: Tensor, starts: Tensor, length: int) -> Tensor:
    """For each of `starts`, the `length` values that follow it in a contiguous tensor."""
    runs = values.view(-1).unfold(0, length, 1)
    # index_select is faster on the CPU, but MPS would first copy all the overlapping runs.
    return runs.index_select(0, starts) if runs.is_cpu else runs[starts]


def streak(images: Tensor, draws: Draws, radius: int, sigma: float, heading: float) -> Tensor:
    """ImageMagick's motion blur: a one-sided Gaussian trail.

    Each image's trail has its own angle, within 45 degrees of `heading`, a multiple of 90.
    """
    size = images.shape[-1]
    weights = np.exp(-0.5 * (np.arange(2 * radius + 1) / sigma) ** 2)
    weights = weights[weights > 1e-7] / weights.sum()  # the rest is below float32 precision
    taps = torch.arange(len(weights), device=images.device)[:, None]
    angle = draws.uniform(heading - 45, heading + 45).deg2rad()
    down, across = ((taps * part - 0.5).ceil().long() for part in (angle.sin(), angle.cos()))

    # Padded for any angle that could be drawn: reading those that were would stall a GPU.
    extremes = np.deg2rad([heading - 45, heading, heading + 45])
    top, bottom, left, right = (
        math.ceil((len(weights) - 1) * max(0, *(sign * part(extremes))))
        for part in (np.sin, np.cos)
        for sign in (-1, 1)
    )
    padded = F.pad(images, (left, right, top, bottom + 1), mode="replicate").contiguous()
    add_shifted = _add_views if images.is_cpu and size > 64 else _add_runs
    total = add_shifted(padded, size, weights, down + top, across + left)
    # ImageMagick rounds to 16 bits before it truncates to 8.
    return truncate(total + 1 / 514)


def _add_views(padded: Tensor, size: int, weights: np.ndarray, ys: Tensor, xs: Tensor) -> Tensor:
    """The weighted sum of each image's squares with corners at (`ys`, `xs`), a row for each weight.

    It goes an image at a time, which keeps a large one in a CPU's cache.
    """
    totals = padded.new_zeros(*padded.shape[:2], size, size)
    for image, total, tops, lefts in zip(padded, totals, ys.T.tolist(), xs.T.tolist(), strict=True):
        for weight, y, x in zip(weights.tolist(), tops, lefts, strict=True):
            total.add_(image[:, y : y + size, x : x + size], alpha=weight)
    return totals


def _add_runs(padded: Tensor, size: int, weights: np.ndarray, ys: Tensor, xs: Tensor) -> Tensor:
    """The same sum for all images at once. In the flattened batch, a shifted plane is one run."""
    count, channels, height, width = padded.shape
    planes = torch.arange(count * channels, device=padded.device).view(count, channels)
    starts = planes * height * width + (ys * width + xs)[..., None]
    total = padded.new_zeros(count * channels, size * width)
    for weight, start in zip(weights, starts.flatten(1), strict=True):
        total.add_(runs_at(padded, start, size * width), alpha=weight)
    return total.view(count, channels, size, width)[..., :size]
