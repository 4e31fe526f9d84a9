"""The four blurs."""

import math
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy import fft, ndimage
from torch import Tensor

from subtype_shift.corruptions.draws import BITS, Draws
from subtype_shift.corruptions.filters import centre_zoom, gaussian_filter, streak, to_bytes


@cache
def _disc(radius: float, sigma: float) -> np.ndarray:
    half = max(8, int(radius))
    ys, xs = np.ogrid[-half : half + 1, -half : half + 1]
    disc = (ys**2 + xs**2 <= radius**2).astype(float)
    # Not normalised again: in the original, the two widest discs brighten by about 1%.
    kernel = ndimage.gaussian_filter(
        disc / disc.sum(), sigma, mode="mirror", radius=1 if radius <= 8 else 2
    )
    used = kernel[half] > 1e-12
    return kernel[used][:, used].astype(np.float32)


@cache
def _disc_spectrum(radius: float, sigma: float, side: int, device: torch.device) -> Tensor:
    return torch.fft.rfft2(torch.from_numpy(_disc(radius, sigma)).to(device), (side, side))


def defocus_blur(images: Tensor, draws: Draws, radius: float, sigma: float) -> Tensor:
    kernel, size = _disc(radius, sigma), images.shape[-1]
    span = len(kernel)
    padded = F.pad(images.float(), (span // 2,) * 4, mode="reflect")
    if span <= 7:
        total = padded.new_zeros(images.shape)
        for (y, x), weight in np.ndenumerate(kernel):
            if weight > 1e-12:
                total.add_(padded[..., y : y + size, x : x + size], alpha=float(weight))
        return total
    side = fft.next_fast_len(size + span - 1, real=True)
    product = torch.fft.rfft2(padded, (side, side))
    product *= _disc_spectrum(radius, sigma, side, images.device)
    return torch.fft.irfft2(product, (side, side))[..., span - 1 :, span - 1 :][..., :size, :size]


def glass_blur(images: Tensor, draws: Draws, sigma: float, reach: int, passes: int) -> Tensor:
    size = images.shape[-1]
    origin = _glass_pass(draws, size, reach)
    for _ in range(passes - 1):
        origin = origin.index_select(0, _glass_pass(draws, size, reach))
    blurred = to_bytes(gaussian_filter(images.float(), sigma, 4, "nearest"))
    moved = [plane.flatten().index_select(0, origin) for plane in blurred.unbind(1)]
    blurred = torch.stack([plane.view(-1, size, size) for plane in moved], 1).float()
    return gaussian_filter(blurred, sigma, 4, "nearest")


def _glass_pass(draws: Draws, size: int, reach: int) -> Tensor:
    """Return, for each pixel of the batch, the pixel whose value it holds after one pass.

    The original walks backwards through the pixels, copying a random neighbour over each (not
    swapping, as it meant to). A neighbour later in the image has been overwritten already, so
    follow such links to their end, by pointer doubling.
    """
    inner, side = slice(reach + 1, size - reach + 1), size - 2 * reach
    # One draw picks a neighbour from a square: first its row, and from the remainder its column.
    scaled = draws.bits(side, side).mul_(2 * reach)
    down = scaled >> BITS
    across = scaled.bitwise_and_((1 << BITS) - 1).mul_(2 * reach).bitwise_right_shift_(BITS)
    step = torch.zeros(draws.count, size, size, dtype=torch.int32, device=draws.device)
    step[:, inner, inner] = across.add_(down, alpha=size).sub_(reach * (size + 1))
    step, pixel = step.flatten(), torch.arange(step.numel(), dtype=step.dtype, device=step.device)
    if reach == 1:  # no neighbour lies later
        return pixel.add_(step)
    end = step.clamp(min=0).add_(pixel)
    for _ in range(math.ceil(math.log2(size * size))):
        end, before = end.index_select(0, end), end
        if end.is_cpu and torch.equal(end, before):  # asking a GPU would stall it
            break
    return pixel.add_(step).index_select(0, end)


def motion_blur(images: Tensor, draws: Draws, radius: int, sigma: float) -> Tensor:
    return streak(images.float(), draws, radius, sigma, heading=0)


def zoom_blur(images: Tensor, draws: Draws, step: float, count: int) -> Tensor:
    # As channels of one image, all planes share each pixel's interpolation weights. Padding them
    # to a whole number of SIMD vectors keeps a plane's rounding the same anywhere in the batch.
    used = 3 * len(images)
    planes = F.pad(images.flatten(0, 1)[None], (0, 0, 0, 0, 0, -used % 16))
    planes = planes.contiguous(memory_format=torch.channels_last).float()
    total = 2 * planes  # the first zoom is by 1, so the clean image counts twice
    for index in range(1, count):
        total += centre_zoom(planes, 1 + index * step)
    return total.div_(count + 1)[0, :used].view_as(images)
