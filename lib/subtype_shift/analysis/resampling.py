"""The bootstrap behind every interval. It resamples subtypes as well as examples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from subtype_shift.analysis.pooling import Pools, Sample, subtype_numbers
from subtype_shift.analysis.weighting import group_sums

RESAMPLES = 1000
MOST_RESAMPLES = 200  # for each of many runs or methods: a standard deviation needs no more
NORMAL_95 = 1.96  # half the width of a normal 95% interval, in standard errors
BLOCK_CELLS = 120_000  # weights handled at once: small enough to stay in cache


def with_intervals(
    statistics: Callable[..., Mapping[Any, np.ndarray]],
    *splits: Sample,
    resamples: int = RESAMPLES,
    names: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Estimate some statistics, each with a 95% interval.

    Two calls on the same splits meet the same resamples. A statistic therefore has one interval
    wherever it appears, and a difference computed inside `statistics` gets a paired interval.

    Args:
        statistics: takes the weights of each split, and returns its statistics by key. The weights
            have shape (examples,) or (resamples, examples), and each statistic has one value for
            each row of weights. Every metric in `subtype_shift.analysis` works in that way.
        splits: one split, or the seen split and then the unseen one. A split may be given as its
            `Pools`, which then take the place of its examples.
        resamples: with 0, the ends of the intervals are NaN.
        names: of the parts of a key. Where the part named "split" is "seen" or "unseen", the
            statistic takes its degrees of freedom from that split alone.

    Returns:
        The columns `value`, `low` and `high`, indexed by key.
    """
    values = pd.Series(dict(statistics(*(split.weights for split in splits))), dtype=float)
    if names:
        values = values.rename_axis(list(names))
    margins = np.full(len(values), np.nan)
    if resamples:
        freedom = np.full(len(values), degrees_of_freedom(*splits))
        if "split" in values.index.names:
            for side, split in zip(("seen", "unseen"), splits, strict=True):
                freedom[values.index.get_level_values("split") == side] = degrees_of_freedom(split)
        margins = np.array(list(map(margin, replicates(statistics, splits, resamples), freedom)))
    return pd.DataFrame({"value": values, "low": values - margins, "high": values + margins})


def replicates(
    statistics: Callable[..., Mapping[Any, np.ndarray]],
    splits: Sequence[Sample],
    resamples: int,
    seed: int = 0,
    rescaled: bool = True,
) -> np.ndarray:
    """Compute the statistics on each resample: an array of shape (statistics, resamples)."""
    block = max(1, BLOCK_CELLS // sum(map(len, splits)))
    streams = [
        _resampled_weights(split, resamples, seed + place, rescaled, block)
        for place, split in enumerate(splits)
    ]
    results = []
    with ThreadPoolExecutor(len(splits)) as pool:  # drawing the weights is most of the work
        coming = [pool.submit(next, stream, None) for stream in streams]
        for _ in range(0, resamples, block):
            weights = [drawn.result() for drawn in coming]
            coming = [pool.submit(next, stream, None) for stream in streams]
            results.append(list(statistics(*weights).values()))
    return np.hstack(results)


def _resampled_weights(
    sample: Sample, resamples: int, seed: int, rescaled: bool, block: int
) -> Iterator[np.ndarray]:
    """Yield bootstrap weights of shape (block, examples), which keep each supertype's share.

    A supertype with n subtypes draws n - 1 of them with replacement. Drawing n, the plain bootstrap
    (`rescaled=False`), shrinks the variance by (n - 1) / n: by half when n is 2. Each example then
    gets an exponential weight, which resamples examples without ever emptying a supertype. A pool
    of k examples gets the sum of k such weights, which is one draw from a gamma distribution.
    """
    generator = np.random.default_rng(seed)
    subtype_of, class_of = subtype_numbers(sample)
    sizes, class_shares = np.bincount(class_of), np.bincount(sample.labels, sample.weights)
    draws = np.hstack(
        [_subtype_draws(generator, size, resamples, rescaled) for size in sizes[sizes > 0]]
    )
    in_order = (np.diff(subtype_of) >= 0).all()  # as pools and a table's rows are
    order = slice(None) if in_order else np.argsort(subtype_of)
    firsts = np.searchsorted(subtype_of[order], range(len(class_of)))
    for start in range(0, resamples, block):
        drawn = draws[start : start + block]
        shape = len(drawn), len(sample)
        if isinstance(sample, Pools):
            weights = generator.standard_gamma(sample.counts, shape)
        else:
            weights = generator.standard_exponential(shape)
        by_subtype = drawn * np.add.reduceat(weights[:, order], firsts, axis=1)
        totals = group_sums(class_of, by_subtype, len(sizes))
        scales = np.divide(class_shares, totals, out=totals, where=totals > 0)
        weights *= (drawn * scales[:, class_of]).take(subtype_of, axis=1, mode="clip")
        yield weights


def _subtype_draws(
    generator: np.random.Generator, subtypes: int, resamples: int, rescaled: bool
) -> np.ndarray:
    """How often each resample draws each of a supertype's subtypes. A byte holds any real count."""
    draws, step = np.empty((resamples, subtypes), np.uint8), 1 + BLOCK_CELLS // subtypes
    chances = np.full(subtypes, 1 / subtypes)
    for start in range(0, resamples, step):
        part = draws[start : start + step]
        part[:] = generator.multinomial(max(subtypes - rescaled, 1), chances, len(part))
    return draws


def degrees_of_freedom(*splits: Sample) -> float:
    """Subtypes minus supertypes, in the split with fewest. Infinite if only examples can vary."""
    counts = [len(subtype_numbers(s)[1]) - len(np.unique(s.labels)) for s in splits]
    return float(min((count for count in counts if count), default=np.inf))


def margin(replicates: np.ndarray, freedom: float) -> float:
    """Half the width of a 95% t interval, from the replicates in which the statistic is defined.

    Percentiles would not do: resampling pushes ECE upwards, often past the estimate itself.
    """
    defined = replicates[np.isfinite(replicates)]
    return float(stdtrit(freedom, 0.975) * defined.std(ddof=1)) if len(defined) > 1 else np.nan
