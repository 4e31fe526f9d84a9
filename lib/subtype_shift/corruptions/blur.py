"""The four blurs."""

import math
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy import fft, ndimage
from torch import Tensor

from subtype_shift.corruptions.draws import Draws
from subtype_shift.corruptions.filters import centre_zoom, gaussian_filter, streak, truncate


@cache
def _disc(radius: float, sigma: float, device: torch.device) -> Tensor:
    half = max(8, int(radius))
    ys, xs = np.ogrid[-half : half + 1, -half : half + 1]
    disc = (ys**2 + xs**2 <= radius**2).astype(float)
    # Not normalised again: in the original, the two widest discs brighten by about 1%.
    kernel = ndimage.gaussian_filter(
        disc / disc.sum(), sigma, mode="mirror", radius=1 if radius <= 8 else 2
    )
    used = kernel[half] > 1e-12
    return torch.from_numpy(kernel[used][:, used].astype(np.float32)).to(device)


def defocus_blur(images: Tensor, draws: Draws, radius: float, sigma: float) -> Tensor:
    kernel, size = _disc(radius, sigma, images.device), images.shape[-1]
    span = len(kernel)
    padded = F.pad(images, (span // 2,) * 4, mode="reflect")
    if span <= 7:
        total = torch.zeros_like(images)
        for y, row in enumerate(kernel.tolist()):
            for x, weight in enumerate(row):
                if weight > 1e-12:
                    total.add_(padded[..., y : y + size, x : x + size], alpha=weight)
        return total
    shape = (fft.next_fast_len(size + span - 1, real=True),) * 2
    product = torch.fft.rfft2(padded, shape) * torch.fft.rfft2(kernel, shape)
    return torch.fft.irfft2(product, shape)[..., span - 1 :, span - 1 :][..., :size, :size]


def glass_blur(images: Tensor, draws: Draws, sigma: float, reach: int, passes: int) -> Tensor:
    size = images.shape[-1]
    origin = _glass_pass(draws, size, reach)
    for _ in range(passes - 1):
        origin = origin.gather(1, _glass_pass(draws, size, reach))
    blurred = truncate(gaussian_filter(images, sigma, 4, "nearest")).flatten(2)
    moved = blurred.gather(2, origin[:, None].expand_as(blurred)).view_as(images)
    return gaussian_filter(moved, sigma, 4, "nearest")


def _glass_pass(draws: Draws, size: int, reach: int) -> Tensor:
    """Return, for each pixel, the index of the pixel whose value it holds after one pass.

    The original walks backwards through the pixels, copying a random neighbour over each (not
    swapping, as it meant to). A neighbour later in the image has been overwritten already, so
    follow such links to their end, by pointer doubling.
    """
    inner, side = slice(reach + 1, size - reach + 1), size - 2 * reach
    shifts = torch.arange(-reach, reach, device=draws.device)
    offsets = (shifts[:, None] * size + shifts).flatten()
    step = torch.zeros(draws.count, size, size, dtype=torch.long, device=draws.device)
    step[:, inner, inner] = offsets[draws.integers(len(offsets), side, side)]
    step, pixel = step.flatten(1), torch.arange(size * size, device=draws.device)
    if reach == 1:  # no neighbour lies later
        return pixel + step
    end = pixel + step.clamp(min=0)
    for _ in range(math.ceil(math.log2(size * size))):
        end, before = end.gather(1, end), end
        if torch.equal(end, before):
            break
    return end + step.gather(1, end)


def motion_blur(images: Tensor, draws: Draws, radius: int, sigma: float) -> Tensor:
    return streak(images, radius, sigma, draws.uniform(-45, 45))


def zoom_blur(images: Tensor, draws: Draws, step: float, count: int) -> Tensor:
    # As channels of one image, all planes share each pixel's interpolation weights. Padding them
    # to a whole number of SIMD vectors keeps a plane's rounding the same anywhere in the batch.
    used = 3 * len(images)
    planes = F.pad(images.flatten(0, 1)[None], (0, 0, 0, 0, 0, -used % 16))
    planes = planes.contiguous(memory_format=torch.channels_last)
    total = 2 * planes  # the first zoom is by 1, so the clean image counts twice
    for index in range(1, count):
        total += centre_zoom(planes, 1 + index * step)
    return total.div_(count + 1)[0, :used].view_as(images)
