"""Noise that is independent for every pixel and channel."""

from functools import cache

import numpy as np
import torch
from scipy.special import pdtr
from torch import Tensor

from subtype_shift.corruptions.draws import BITS, Draws


def gaussian_noise(images: Tensor, draws: Draws, deviation: float) -> Tensor:
    return draws.normal(*images.shape[1:]).mul_(255 * deviation).add_(images)


def shot_noise(images: Tensor, draws: Draws, photons: int) -> Tensor:
    """Poisson noise, sampled in one look-up by Walker's alias method."""
    bits = draws.bits(*images.shape[1:])
    slot = bits & 255
    rows = images.int().mul_(256).add_(slot)
    entry = _alias_table(photons, images.device).index_select(0, rows.view(-1)).view_as(slot)
    # With its low byte full, a draw is below an entry only if its upper bits are below the chance.
    return _where_negative(bits.bitwise_or_(255).sub_(entry), slot.byte(), entry.byte())


@cache
def _alias_table(photons: int, device: torch.device) -> Tensor:
    """For each input level and slot: the chance of keeping the slot (<< 8), and its alias."""
    levels = np.arange(256)
    most_photons = -(-(levels + 1) * photons // 255) - 1  # that still truncate to each level
    cumulative = pdtr(most_photons, photons * levels[:, None] / 255)
    cumulative[:, -1] = 1
    mass = 256 * np.diff(cumulative, prepend=0)
    table, unfilled = np.zeros((256, 256), np.int32), np.ones((256, 256), bool)
    for _ in levels:  # top the emptiest slot up from the fullest, in every row at once
        emptiest = np.where(unfilled, mass, np.inf).argmin(axis=1)
        fullest = np.where(unfilled, mass, -np.inf).argmax(axis=1)
        kept = mass[levels, emptiest]
        table[levels, emptiest] = np.rint(kept * (1 << (BITS - 8))).astype(np.int32) << 8 | fullest
        mass[levels, fullest] -= 1 - kept
        unfilled[levels, emptiest] = False
    return torch.tensor(table.ravel(), device=device)


def impulse_noise(images: Tensor, draws: Draws, share: float) -> Tensor:
    bits = draws.bits(*images.shape[1:])
    black_or_white = bits.byte().bitwise_and_(1).mul_(255)
    return _where_negative(bits.sub_(int(share * (1 << BITS))), black_or_white, images)


def _where_negative(test: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    """`torch.where(test < 0, chosen, other)`, without the branches that random tests make slow.

    `test` is int32 and the others are uint8. `test` and `chosen` are overwritten.
    """
    mask = test.bitwise_right_shift_(31).byte()
    return chosen.bitwise_xor_(other).bitwise_and_(mask).bitwise_xor_(other)
