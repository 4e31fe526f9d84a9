"""Random numbers that belong to an image, not to its batch.

A generator's stream would tie each image's draws to the images before it. Here a draw is a hash
of (seed, image position, draw number), so any batching on any device gives the same numbers.
"""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from subtype_shift import files

BITS = 24  # as many as a float32 holds


def _mix(x: Tensor) -> Tensor:
    """Wellons's `lowbias32` integer hash, in place. The masks make the shifts logical."""
    x ^= (x >> 16).bitwise_and_(0xFFFF)
    x *= 0x7FEB352D
    x ^= (x >> 15).bitwise_and_(0x1FFFF)
    x *= 0x846CA68B - (1 << 32)
    x ^= (x >> 16).bitwise_and_(0xFFFF)
    return x


@lru_cache(maxsize=64)
def _counters(count: int, device: torch.device) -> Tensor:
    return _mix(torch.arange(1, count + 1, dtype=torch.int32, device=device))


class Draws:
    """Each method returns a tensor of shape (images, *shape), fresh on every call."""

    def __init__(self, stream: object, first: int, count: int, device: torch.device) -> None:
        self.stream, self.calls = stream, 0
        self.first, self.count, self.device = first, count, device

    def bits(self, *shape: int) -> Tensor:
        self.calls += 1
        salt = np.frombuffer(bytes.fromhex(files.digest([self.stream, self.calls])), "<i4")
        positions = torch.arange(self.first, self.first + self.count, device=self.device).int()
        keys = _mix(_mix(positions ^ int(salt[0])) + int(salt[1]))
        mixed = _mix(keys[:, None] + _counters(math.prod(shape), self.device))
        return mixed.bitwise_and_((1 << BITS) - 1).view(self.count, *shape)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self.bits(*shape).float().mul_((high - low) / (1 << BITS)).add_(low)

    def normal(self, *shape: int) -> Tensor:
        # Odd multiples of 2^-24 are exact, symmetric, and never reach the infinities at -1 and 1.
        centred = self.bits(*shape).mul_(2).add_(1 - (1 << BITS)).float().div_(1 << BITS)
        return centred.erfinv_().mul_(math.sqrt(2))

    def integers(self, count: int | Tensor, *shape: int) -> Tensor:
        """Whole numbers from 0 to `count` - 1."""
        return (self.bits(*shape).long() * count) >> BITS
