"""Scores for how unlike the training images an input is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from subtype_shift.data.stored_rows import Rows

BLOCK_CELLS = 2_000_000  # features are read, and widened to float64, a block at a time


@dataclass(frozen=True, eq=False)
class Mahalanobis:
    """Squared distance to the nearest class centroid, under the pooled within-class covariance."""

    centroids: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(cls, features: Rows, labels: np.ndarray, shrinkage: float = 1e-4) -> Self:
        """`shrinkage` is relative to the mean variance, so the scale of features is irrelevant."""
        class_of = np.unique(labels, return_inverse=True)[1]
        centroids = _class_means(blocks(features), class_of)
        covariance = np.zeros((features.shape[1],) * 2)
        for rows, block in blocks(features):
            residuals = block - centroids[class_of[rows]]
            covariance += residuals.T @ residuals / len(features)
        variances, axes = np.linalg.eigh(covariance)
        ridge = shrinkage * variances.mean() or 1.0  # a collapsed network has no variance at all
        return cls(centroids, axes / np.sqrt(variances.clip(0) + ridge))

    def score(self, features: Rows) -> np.ndarray:
        centres = self.centroids @ self.whitening
        scores = np.empty(len(features))
        for rows, block in blocks(features):
            points = block @ self.whitening
            nearest = (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
            scores[rows] = np.square(points - centres[nearest]).sum(axis=1)
        return scores


def dispersion(features: Rows, labels: np.ndarray) -> list[float]:
    """Each class's root-mean-square distance from its own centroid."""
    return np.sqrt(class_moments(features, labels)[1].sum(axis=1)).tolist()


def class_moments(features: Rows, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of every feature, with a row for each label in order."""
    class_of = np.unique(labels, return_inverse=True)[1]
    means = _class_means(blocks(features), class_of)
    squares = ((rows, np.square(block - means[class_of[rows]])) for rows, block in blocks(features))
    return means, _class_means(squares, class_of)


def _class_means(parts: Iterator[tuple[slice, np.ndarray]], class_of: np.ndarray) -> np.ndarray:
    members = csc_array((np.ones(len(class_of)), (class_of, np.arange(len(class_of)))))
    return sum(members[:, rows] @ block for rows, block in parts) / np.bincount(class_of)[:, None]


def blocks(features: Rows) -> Iterator[tuple[slice, np.ndarray]]:
    size = max(1, BLOCK_CELLS // features.shape[1])
    for start in range(0, len(features), size):
        rows = slice(start, start + size)
        yield rows, np.asarray(features[rows]).astype(np.float64)
