"""Pooling a large split's rows, so that the bootstrap's work does not grow with their number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import equal_width_bins
from subtype_shift.predictions import Predictions

MOST_UNPOOLED_ROWS = 10_000
MOST_SLICES = 2**20  # of one bin


@dataclass(frozen=True, eq=False)
class Pools:
    """Groups of rows with the same subtype, outcome and confidence bin. Each acts as one row, with
    their mean `confidence` and their total `weights`, so accuracy, confidence and ECE are exact."""

    labels: np.ndarray
    subtypes: np.ndarray
    correct: np.ndarray
    confidence: np.ndarray
    weights: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)


Sample = Predictions | Pools


def pooled_if_large(split: Predictions, bins: int) -> Sample:
    return pool(split, bins) if len(split) > MOST_UNPOOLED_ROWS else split


def pool(split: Predictions, bins: int) -> Pools:
    """Pool the rows. Resampling pools misses how confidence varies inside them, so bins are cut
    into slices no wider than half its standard deviation within classes. Evenly spread over a
    slice, it then loses 1% of its standard error."""
    confidence, labels = split.confidence, split.labels
    class_means = np.bincount(labels, confidence) / np.bincount(labels).clip(1)
    deviation = np.sqrt(split.weights @ (confidence - class_means[labels]) ** 2)
    slices = bins * int(np.ceil(2 / max(bins * deviation, 2 / MOST_SLICES)))
    subtype_of, _ = subtype_numbers(split)
    keys = (subtype_of * slices + equal_width_bins(confidence, slices)) * 2 + split.correct
    pool_of, _ = pd.factorize(keys, sort=True)
    counts = np.bincount(pool_of)
    member = np.empty(len(counts), np.intp)
    member[pool_of] = np.arange(len(split))  # any row of each pool
    # Measured from a member, so that equal confidences on a bin's edge stay exactly there.
    offsets = np.bincount(pool_of, confidence - confidence[member][pool_of]) / counts
    return Pools(
        labels=labels[member],
        subtypes=subtype_of[member],
        correct=split.correct[member],
        confidence=confidence[member] + offsets,
        weights=split.weights[member] * counts,
        counts=counts,
    )


def subtype_numbers(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Each row's subtype number, and each subtype's supertype, in order of supertype."""
    name_number, names = pd.factorize(sample.subtypes, sort=True, use_na_sentinel=False)
    subtype_of, pairs = pd.factorize(sample.labels * len(names) + name_number, sort=True)
    return subtype_of, pairs // len(names)
