"""Random numbers that belong to an image, not to its batch.

A generator's stream would tie each image's draws to the images before it. Here a draw is a hash
of (seed, image key, draw number), so any batching on any device gives the same numbers. An image's
key is its position in the dataset if the caller gives that, and otherwise a checksum of its pixels.
"""

import math
import zlib
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from subtype_shift import files

BITS = 24  # as many as a float32 holds
FEW_IMAGES = 8  # for these, calling torch costs more than the arithmetic, so Python and NumPy do it


def _mix[Whole: (int, np.ndarray, Tensor)](x: Whole) -> Whole:
    """Wellons's `lowbias32` integer hash, in place. The masks make the shifts logical."""
    x ^= x >> 16 & 0xFFFF
    x *= 0x7FEB352D
    x ^= x >> 15 & 0x1FFFF
    x *= 0x846CA68B - (1 << 32)
    x ^= x >> 16 & 0xFFFF
    return x


@lru_cache(maxsize=64)
def _counters(count: int, device: torch.device) -> Tensor:
    return _mix(torch.arange(1, count + 1, dtype=torch.int32, device=device))


@lru_cache(maxsize=1024)
def _salt(stream: Hashable, call: int) -> list[int]:
    return np.frombuffer(bytes.fromhex(files.digest([stream, call])), "<i4")[:2].tolist()


def pixel_keys(images: Tensor) -> list[int]:
    """Return a key for each image, made from its pixels. Repeats of an image get different keys."""
    keys, repeats = [], dict[int, int]()
    for image in images.cpu().numpy():
        checksum = zlib.crc32(np.ascontiguousarray(image).data)
        repeats[checksum] = repeats.get(checksum, -1) + 1
        keys.append(checksum + repeats[checksum])
    return keys


class Draws:
    """Each method returns a tensor of shape (images, *shape), fresh on every call.

    `stream` is JSON-like content that seeds the draws, and `keys` has a number for each image.
    """

    def __init__(self, stream: Hashable, keys: Sequence[int], device: torch.device) -> None:
        self.stream, self.keys, self.device = stream, keys, device
        self.count, self.calls = len(keys), 0

    @cached_property
    def _device_keys(self) -> Tensor:
        if isinstance(self.keys, range):  # made there, since a copy would stall a GPU
            return torch.arange(self.keys.start, self.keys.stop, device=self.device).int()
        return torch.tensor(self.keys).int().to(self.device)

    def bits(self, *shape: int) -> Tensor:
        self.calls += 1
        first, second = _salt(self.stream, self.calls)
        counters = _counters(math.prod(shape), self.device)
        if counters.is_cpu and self.count <= FEW_IMAGES:
            keys = [[_mix(_mix(key ^ first) + second) % 2**32] for key in self.keys]
            mixed = _mix(np.array(keys, np.uint32).view(np.int32) + counters.numpy())
            return torch.from_numpy((mixed & (1 << BITS) - 1).reshape(self.count, *shape))
        mixed = _mix(_mix(_mix(self._device_keys ^ first) + second)[:, None] + counters)
        return mixed.bitwise_and_((1 << BITS) - 1).view(self.count, *shape)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self.bits(*shape).float().mul_((high - low) / (1 << BITS)).add_(low)

    def normal(self, *shape: int) -> Tensor:
        # Odd multiples of 2^-24 are exact, symmetric, and never reach the infinities at -1 and 1.
        centred = self.bits(*shape).float().mul_(2 ** (1 - BITS)).add_(2**-BITS - 1)
        return centred.erfinv_().mul_(math.sqrt(2))

    def integers(self, count: int | Tensor, *shape: int) -> Tensor:
        """Whole numbers from 0 to `count` - 1."""
        return (self.bits(*shape).long() * count) >> BITS
