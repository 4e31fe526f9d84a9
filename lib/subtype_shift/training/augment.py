"""Random crops and flips of a whole batch. NHWC uint8 goes in, and NCHW comes out."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from subtype_shift.specs import Recipe

WIDEST_RATIO = 4 / 3


def augmented(images: Tensor, recipe: Recipe) -> Tensor:
    if recipe.crop_area:
        boxes = random_boxes(
            len(images), images.shape[1], recipe.crop_area, recipe.flip, images.device
        )
        resize = resized_one_by_one if images.is_cpu else resized_at_once
        return resize(images.permute(0, 3, 1, 2), boxes, recipe.size)
    return shifted(images, recipe.crop_padding, recipe.flip)


def shifted(images: Tensor, padding: int, flip: bool) -> Tensor:
    """Moved by up to `padding` pixels with reflected edges, and mirrored half of the time."""
    count, height, width, _ = images.shape
    ys = _moved(count, height, padding, images.device)
    xs = _moved(count, width, padding, images.device)
    if flip:
        xs = torch.where(torch.rand(count, 1, device=images.device) < 0.5, xs.flip(1), xs)
    rows = torch.arange(count, device=images.device)
    return images[rows[:, None, None], ys[:, :, None], xs[:, None, :]].permute(0, 3, 1, 2)


def _moved(count: int, size: int, padding: int, device: torch.device) -> Tensor:
    shifts = torch.randint(-padding, padding + 1, (count, 1), device=device)
    positions = (torch.arange(size, device=device) + shifts).abs()
    return size - 1 - (size - 1 - positions).abs()


def random_boxes(
    count: int, side: int, least_area: float, flip: bool, device: torch.device | None = None
) -> Tensor:
    """Rows of left, top, width, height and whether to mirror, within a square of `side` px."""
    area = torch.empty(count, 1, device=device).uniform_(least_area, 1)
    stretch = torch.empty_like(area).uniform_(-1, 1) * math.log(WIDEST_RATIO)
    sizes = (side * (area * torch.cat([stretch, -stretch], 1).exp()).sqrt()).round().clamp(1, side)
    corners = (torch.rand_like(sizes) * (side - sizes + 1)).floor()
    return torch.cat([corners, sizes, torch.rand_like(area) < (0.5 if flip else 0)], 1).long()


def resized_one_by_one(images: Tensor, boxes: Tensor, size: int) -> Tensor:
    """On a CPU, resizing bytes in cache beats any kernel that takes the whole batch."""
    output = images.new_empty(len(images), size, size, 3).permute(0, 3, 1, 2)
    for row, (left, top, width, height, mirror) in enumerate(boxes.tolist()):
        crop = images[row : row + 1, :, top : top + height, left : left + width]
        crop = F.interpolate(
            crop.contiguous(memory_format=torch.channels_last), size, mode="bilinear"
        )
        output[row] = crop.flip(3) if mirror else crop
    return output


def resized_at_once(images: Tensor, boxes: Tensor, size: int) -> Tensor:
    """The same crops in one kernel, for a GPU."""
    side, boxes = images.shape[-1], boxes.float()
    corners, sizes, mirror = boxes[:, :2, None], boxes[:, 2:4, None], boxes[:, 4:]
    steps = (torch.arange(size, device=images.device) + 0.5) / size
    centres = corners + (sizes * steps).clamp(min=0.5).minimum(sizes - 0.5)
    xs, ys = (2 * centres / side - 1).unbind(1)
    xs = torch.where(mirror > 0, xs.flip(1), xs)
    grid = torch.stack(torch.broadcast_tensors(xs[:, None, :], ys[:, :, None]), -1)
    output = F.grid_sample(images.float().contiguous(), grid, align_corners=False)
    return output.round_().to(torch.uint8)
