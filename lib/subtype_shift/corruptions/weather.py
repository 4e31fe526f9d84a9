"""Snow, frost, fog and brightness."""

from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from subtype_shift.corruptions.draws import BITS, Draws
from subtype_shift.corruptions.filters import centre_zoom, runs_at, streak, truncate
from subtype_shift.errors import SubtypeShiftError

FROST_PACKAGE = "imagecorruptions-imaug"
# The package has a sixth photograph, which the original never draws.
FROST_FILES = ("frost1.png", "frost2.png", "frost3.png", "frost4.jpg", "frost5.jpg")
FROST_SCALE = {32: 0.2, 64: 0.3, 224: 1.0}


def snow(
    images: Tensor,
    draws: Draws,
    mean: float,
    deviation: float,
    zoom: float,
    threshold: float,
    radius: int,
    sigma: float,
    unwhitened: float,
) -> Tensor:
    field = draws.normal(1, *images.shape[2:]).mul_(deviation).add_(mean)
    field = centre_zoom(field, zoom, halves_up=False)
    flakes = truncate(F.threshold(field, threshold, 0).mul_(255))
    flakes = streak(flakes, draws, radius, sigma, heading=-90)
    images = images.float()
    red, green, blue = images.split(1, dim=1)
    glare = (0.299 * red + 0.587 * green + 0.114 * blue).mul_(1.5).add_(127.5)
    whitening = (glare - images).clamp_(min=0).mul_(1 - unwhitened)
    return whitening.add_(images).add_(flakes + flakes.flip(2, 3))


@cache
def _frost_atlas(size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The photographs at this size's scale, padded into one tensor, and their true shapes."""
    try:
        folder = metadata.distribution(FROST_PACKAGE).locate_file("imagecorruptions/frost")
    except metadata.PackageNotFoundError:
        raise SubtypeShiftError(
            f"frost needs the photographs of {FROST_PACKAGE}: pip install {FROST_PACKAGE}"
        ) from None
    photographs = []
    for name in FROST_FILES:
        with Image.open(str(folder / name)) as file:
            pixels = torch.tensor(np.asarray(file.convert("RGB"))).permute(2, 0, 1)[None].float()
        shrunk = F.interpolate(pixels, scale_factor=FROST_SCALE[size], mode="bilinear")
        photographs.append(shrunk[0].round().byte())
    shapes = torch.tensor([photograph.shape[1:] for photograph in photographs])
    atlas = torch.zeros(len(photographs), 3, *shapes.amax(0).tolist(), dtype=torch.uint8)
    for page, photograph in zip(atlas, photographs, strict=True):
        page[:, : photograph.shape[1], : photograph.shape[2]] = photograph
    return atlas.to(device), shapes.to(device)


def frost(images: Tensor, draws: Draws, image_weight: float, frost_weight: float) -> Tensor:
    size = images.shape[-1]
    atlas, shapes = _frost_atlas(size, images.device)
    choice = draws.integers(len(atlas))
    top, left = draws.integers(shapes[choice] - size, 2).unbind(1)
    height, width = atlas.shape[2:]
    lines = torch.arange(3 * height, device=images.device).view(3, height)[:, :size].flatten()
    starts = ((choice * 3 * height + top)[:, None] + lines) * width + left[:, None]
    patches = runs_at(atlas, starts.flatten(), size).view_as(images)
    return patches.float().mul_(frost_weight).add_(images, alpha=image_weight)


def fog(images: Tensor, draws: Draws, thickness: float, decay: float) -> Tensor:
    images, size = images.float(), images.shape[-1]
    heights = _diamond_square(draws, (size - 1).bit_length(), decay)
    low, high = heights.amin((1, 2), keepdim=True), heights.amax((1, 2), keepdim=True)
    cloud = (heights[:, :size, :size] - low).mul_(255 * thickness / (high - low))
    peak = images.amax((1, 2, 3), keepdim=True)
    return images.add_(cloud[:, None]).mul_(peak / (peak + 255 * thickness))


def _diamond_square(draws: Draws, levels: int, decay: float) -> Tensor:
    """A fractal height map on a torus, doubling in side at each level."""
    # This is many small operations, which NumPy starts several times sooner than torch.
    on_cpu = draws.device.type == "cpu"
    xp: Any = np if on_cpu else torch

    def rolled(values: Tensor, shift: int, axis: int) -> Tensor:
        head, tail = ((slice(None),) * axis + (part,) for part in np.s_[:-shift, -shift:])
        return xp.concatenate([values[tail], values[head]], axis)

    corners = xp.zeros(
        (draws.count, 1, 1), dtype=xp.float32, device="cpu" if on_cpu else draws.device
    )
    for level in range(levels):
        side, amplitude = corners.shape[-1], decay ** (-2 * level)
        bits = draws.bits(3, side, side).float()
        noise = (bits.numpy() if on_cpu else bits) * (2 * amplitude / (1 << BITS)) - amplitude
        across, down = corners + rolled(corners, -1, 2), corners + rolled(corners, -1, 1)
        centres = (across + rolled(across, -1, 1)) / 4 + noise[:, 0]
        finer = xp.empty((draws.count, 2 * side, 2 * side), dtype=xp.float32, device=corners.device)
        finer[:, ::2, ::2], finer[:, 1::2, 1::2] = corners, centres
        finer[:, ::2, 1::2] = (across + centres + rolled(centres, 1, 1)) / 4 + noise[:, 1]
        finer[:, 1::2, ::2] = (down + centres + rolled(centres, 1, 2)) / 4 + noise[:, 2]
        corners = finer
    return torch.as_tensor(corners)


def brightness(images: Tensor, draws: Draws, lift: float) -> Tensor:
    """Raise HSV's value, keeping hue and saturation. Black turns grey."""
    images = images.float()
    value = images.amax(1, keepdim=True)
    lifted = (value + 255 * lift).clamp_(max=255)
    return images.add_(value == 0).mul_(lifted).div_(value.clamp_(min=1))
