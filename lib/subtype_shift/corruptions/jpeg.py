"""The pixels that JPEG compression leaves: baseline, with the colours at half the resolution.

A CPU calls libjpeg. A GPU does libjpeg's integer arithmetic itself, with the same result. Sharing
its images among the host's threads would gain little, since Pillow's encoder holds the GIL.
"""

import io
from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor

# libjpeg's "slow" transform, times 2^13. An even row goes on mirrored, and an odd one negated too.
HALF_DCT = [
    [8192, 8192, 8192, 8192],
    [11363, 9633, 6437, 2260],
    [10703, 4433, -4433, -10703],
    [9633, -2259, -11362, -6436],
    [8192, -8192, -8192, 8192],
    [6437, -11362, 2261, 9633],
    [4433, -10704, 10704, -4433],
    [2260, -6436, 9633, -11363],
]


def through_libjpeg(images: Tensor, quality: int) -> Tensor:
    height, width = images.shape[2:]
    picture, decoded = Image.new("RGB", (width, height)), np.empty(images.shape, np.uint8)
    # Pillow's "RGB;L" has a row of red, a row of green and a row of blue in turn.
    for rows, result in zip(images.numpy().swapaxes(1, 2), decoded.swapaxes(1, 2), strict=True):
        picture.frombytes(np.ascontiguousarray(rows), "raw", "RGB;L")
        picture.save(encoded := io.BytesIO(), "JPEG", quality=quality)
        picture.frombytes(encoded.getvalue(), "jpeg", "RGB", "")  # without parsing it in Python
        result[:] = np.frombuffer(picture.tobytes("raw", "RGB;L"), np.uint8).reshape(rows.shape)
    return torch.from_numpy(decoded)


def as_libjpeg(images: Tensor, quality: int) -> Tensor:
    dct, luma_steps, chroma_steps = _tables(quality, images.device)
    r, g, b = images.int().unbind(1)
    luma = _quantised(_rounded(19595 * r + 38470 * g + 7471 * b, 16) - 128, dct, luma_steps) + 128
    chroma = torch.stack([32768 * b - 11059 * r - 21709 * g, 32768 * r - 27439 * g - 5329 * b])
    chroma = _rounded(chroma - 1, 16)
    chroma = chroma[..., ::2, :] + chroma[..., 1::2, :]
    chroma = chroma[..., ::2] + chroma[..., 1::2] + 1
    chroma[..., 1::2].add_(1)  # halves round down and up in turn, here and on the way back
    chroma = _doubled(_doubled(_quantised(chroma >> 2, dct, chroma_steps).mT).mT)
    chroma[..., 1::2].sub_(1)
    blue, red = _rounded(chroma, 4)
    tints = torch.stack([91881 * red, -22554 * blue - 46802 * red, 116130 * blue], 1)
    return _rounded(tints, 16).add_(luma[:, None]).clamp_(0, 255).byte()


@cache
def _tables(quality: int, device: torch.device) -> tuple[Tensor, ...]:
    Image.new("RGB", (1, 1)).save(encoded := io.BytesIO(), "JPEG", quality=quality)
    steps = Image.open(encoded).quantization  # type: ignore[attr-defined]
    dct = [row + [(-1) ** k * value for value in row[::-1]] for k, row in enumerate(HALF_DCT)]
    return tuple(torch.tensor(t).int().view(8, 8).to(device) for t in (dct, steps[0], steps[1]))


def _rounded(values: Tensor, bits: int) -> Tensor:
    return (values + (1 << bits - 1)) >> bits


def _quantised(planes: Tensor, dct: Tensor, steps: Tensor) -> Tensor:
    """Each 8 x 8 block of values from -128 to 127, with its frequencies rounded to `steps`."""

    def rows(blocks: Tensor, matrix: Tensor, bits: int) -> Tensor:  # CUDA has no integer matmul
        return _rounded((blocks[..., None, :] * matrix).sum(-1, dtype=torch.int32), bits)

    blocks = planes.unflatten(-1, (-1, 8)).unflatten(-3, (-1, 8)).transpose(-3, -2)
    blocks = rows(rows(blocks, dct, 11).mT, dct, 15).mT  # eight times the frequencies
    blocks = (blocks.abs() + 4 * steps) // (8 * steps) * steps * blocks.sign()
    blocks = rows(rows(blocks.mT, dct.T, 11).mT, dct.T, 18)
    return blocks.clamp_(-128, 127).transpose(-3, -2).reshape(planes.shape)


def _doubled(planes: Tensor) -> Tensor:
    """Twice the columns, at four times the values: three parts of the nearest, one of the next."""
    padded = torch.cat([planes[..., :1], planes, planes[..., -1:]], -1)
    return (torch.stack([padded[..., :-2], padded[..., 2:]], -1) + 3 * planes[..., None]).flatten(
        -2
    )
