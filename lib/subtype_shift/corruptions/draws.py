"""Random numbers that belong to an image, not to its batch.

A generator's stream would tie each image's draws to the images before it. Here a draw is a hash
of (seed, image key, draw number), so any batching on any device gives the same numbers. An image's
key is its position in the dataset if the caller gives that, and otherwise a checksum of its pixels.
"""

import math
import zlib
from collections import Counter
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from subtype_shift import files

BITS = 24  # as many as a float32 holds


def _mix(x: Tensor) -> Tensor:
    """Wellons's `lowbias32` integer hash, in place. The masks make the shifts logical."""
    shifted = x >> 16
    x ^= shifted.bitwise_and_(0xFFFF)
    x *= 0x7FEB352D
    x ^= torch.bitwise_right_shift(x, 15, out=shifted).bitwise_and_(0x1FFFF)
    x *= 0x846CA68B - (1 << 32)
    x ^= torch.bitwise_right_shift(x, 16, out=shifted).bitwise_and_(0xFFFF)
    return x


@lru_cache(maxsize=64)
def _counters(count: int, device: torch.device) -> Tensor:
    return _mix(torch.arange(1, count + 1, dtype=torch.int32, device=device))


def pixel_keys(images: Tensor) -> Tensor:
    """Return a key for each image, made from its pixels. Repeats of an image get different keys."""
    keys, repeats = [], Counter[int]()
    for image in images.cpu().numpy():
        checksum = zlib.crc32(np.ascontiguousarray(image).data)
        keys.append(checksum + repeats[checksum])
        repeats[checksum] += 1
    return torch.tensor(keys)


class Draws:
    """Each method returns a tensor of shape (images, *shape), fresh on every call.

    `stream` is JSON-like content that seeds the draws, and `keys` has an int32 for each image.
    """

    def __init__(self, stream: object, keys: Tensor) -> None:
        self.stream, self.keys, self.device = stream, keys, keys.device
        self.salted: list[Tensor] = []  # every image's key for each call, which all chunks share
        self.start_chunk(slice(None))

    def start_chunk(self, rows: slice) -> None:
        """From now on draw for these images alone, beginning with their first draw."""
        self.rows, self.count, self.calls = rows, len(self.keys[rows]), 0

    def bits(self, *shape: int) -> Tensor:
        self.calls += 1
        if self.calls > len(self.salted):
            salt = np.frombuffer(bytes.fromhex(files.digest([self.stream, self.calls])), "<i4")
            self.salted.append(_mix(_mix(self.keys ^ int(salt[0])) + int(salt[1])))
        keys = self.salted[self.calls - 1][self.rows]
        mixed = _mix(keys[:, None] + _counters(math.prod(shape), self.device))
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
