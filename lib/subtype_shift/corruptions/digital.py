"""Contrast, elastic warping, pixelation and JPEG."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from subtype_shift.corruptions import jpeg
from subtype_shift.corruptions.draws import Draws
from subtype_shift.corruptions.filters import gaussian_filter, to_bytes


def contrast(images: Tensor, draws: Draws, factor: float) -> Tensor:
    images = images.float()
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
    warped = F.grid_sample(images.float(), grid, padding_mode="reflection", align_corners=True)
    if strength == 0:
        return warped
    field = gaussian_filter(draws.uniform(-1, 1, 2, size, size), smoothness, 3, "reflect")
    centres = torch.arange(size, device=images.device) + 0.5
    field.mul_(strength).add_(torch.stack(torch.meshgrid(centres, centres, indexing="xy")))
    grid = field.mul_(2 / size).sub_(1).permute(0, 2, 3, 1)
    return F.grid_sample(warped, grid, padding_mode="reflection", align_corners=False)


@cache
def _anchors(size: int, device: torch.device) -> Tensor:
    return (size / 2 + size // 3 * torch.tensor([[1, 1], [1, -1], [-1, -1]])).to(device)


def _affine_grid(shifts: Tensor, size: int) -> Tensor:
    """Where each pixel reads from, when three anchors (x, y) move by `shifts`."""
    arm, anchors = size // 3, _anchors(size, shifts.device)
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


class _Cells(NamedTuple):
    """How the pixels along one side of an image fall into cells."""

    counts: Tensor  # each cell's number of pixels
    members: Tensor  # row k has each cell's pixel k, or any pixel if it has too few
    longer: Tensor  # row k has, for each pixel, 1 if its cell has a pixel k and 0 if not
    copies: Tensor  # the cell that each pixel is copied back from


@cache
def _cells(size: int, count: int, device: torch.device) -> _Cells:
    centres = (2 * torch.arange(size) + 1) * count
    joins, copies = (centres - 1) // (2 * size), centres // (2 * size)
    counts = joins.bincount()
    places = torch.arange(int(counts.max()))[:, None]
    members = (counts.cumsum(0) - counts + places).clamp(max=size - 1)
    tables = counts.float(), members, (places < counts[joins]).short(), copies
    return _Cells(*(table.to(device) for table in tables))


@cache
def _cell_ends(size: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel along a side, the first and last pixels of the cell that it is copied from."""
    counts, members, _, copies = _cells(size, count, torch.device("cpu"))
    return members[0, copies].numpy(), (members[0] + counts.long() - 1)[copies].numpy()


def _pixelate_pairs(pixels: np.ndarray, cells: int) -> np.ndarray:
    """For cells of one or two pixels a side, in far fewer and cheaper calls."""
    first, last = _cell_ends(pixels.shape[-1], cells)
    for _ in ("columns", "rows"):
        pixels = pixels.swapaxes(2, 3).copy()
        one, other = pixels.take(first, 2), pixels.take(last, 2)
        pixels = (one | other) - (one ^ other) // 2  # their mean, rounded up, within a byte
    return pixels


def pixelate(images: Tensor, draws: Draws, cells: int) -> Tensor:
    """Pillow's box filter down and up again, with its rounding after each axis."""
    if images.is_cpu and images.shape[-1] <= 2 * cells:
        return torch.from_numpy(_pixelate_pairs(images.numpy(), cells))
    counts, members, longer, copies = _cells(images.shape[-1], cells, images.device)
    # Picking columns is slow, so a sum starts at every column, and the right ones are picked once.
    values, sums = images.short(), images.short()
    for k in range(1, len(members)):
        sums[..., :-k].addcmul_(values[..., k:], longer[k, :-k])
    narrow = sums.gather(3, members[0].expand(*images.shape[:3], -1))
    narrow.copy_(narrow.float().div_(counts).add_(0.5))
    sums = narrow.index_select(2, members[0])
    for rows, used in zip(members[1:], longer[1:, members[0], None], strict=True):
        sums.addcmul_(narrow.index_select(2, rows), used)
    small = to_bytes(sums.float().div_(counts[:, None]).add_(0.5))
    return small.gather(3, copies.expand(*small.shape[:3], -1)).index_select(2, copies)


def jpeg_compression(images: Tensor, draws: Draws, quality: int) -> Tensor:
    return (jpeg.through_libjpeg if images.is_cpu else jpeg.as_libjpeg)(images, quality)
