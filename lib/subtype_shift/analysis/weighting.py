"""Weighted sums over images.

Every metric accepts weights of shape (images,) or (resamples, images), and answers once for each
row of weights. A bootstrap is therefore one call, with one sort.
"""

import numpy as np
from numpy.typing import ArrayLike


def shares(weights: ArrayLike | None, count: int) -> np.ndarray:
    """Float64 weights that sum to one along the last axis; equal if `weights` is None."""
    values = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    return values / values.sum(axis=-1, keepdims=True)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Sum the products along the last axis, without storing them."""
    return np.einsum("...i,...i->...", first, second)


def mean(values: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    values = np.asarray(values, np.float64)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, np.float64)
    if np.isfinite(values).all():
        return weights @ values / weights.sum(axis=-1)
    # An infinite loss at zero weight counts for nothing, where plain multiplication gives NaN.
    terms = np.multiply(weights, values, out=np.zeros_like(weights), where=weights > 0)
    return terms.sum(axis=-1) / weights.sum(axis=-1)


def group_sums(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Sum `values` by group number along the last axis."""
    if values.ndim > groups.ndim and group_count <= len(values) and np.isfinite(values).all():
        return values @ (groups[:, None] == np.arange(group_count))  # one product for all rows
    if values.ndim == 1:
        return np.bincount(groups, values, group_count)
    rows = values.reshape(-1, values.shape[-1])
    numbers = np.broadcast_to(groups, values.shape).reshape(rows.shape)
    sums = [np.bincount(g, row, group_count) for g, row in zip(numbers, rows, strict=True)]
    return np.reshape(sums, (*values.shape[:-1], group_count))
