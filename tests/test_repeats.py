"""The interval for a mean over repeated runs."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from subtype_shift.analysis.repeats import over_repeats


def runs(values, margin=np.nan):
    """Estimates from an array of shape (studies, splits, seeds)."""
    values = np.array(values, float)
    index = pd.MultiIndex.from_product(map(range, values.shape))
    frame = pd.DataFrame({"value": values.ravel()}, index)
    frame = frame.reset_index(names=["study", "split_seed", "seed"])
    return frame.assign(low=frame["value"] - margin, high=frame["value"] + margin)


def interval(estimates):
    return over_repeats(estimates).loc[0, ["value", "low", "high"]].tolist()


@pytest.mark.parametrize("margin", [np.nan, 5])
def test_enough_splits_get_the_t_interval_with_or_without_their_own(margin):
    values = [2.0, 3.1, 1.2, 4.0, 2.5, 3.3, 0.9]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval(runs([np.c_[values]], margin)) == approx([np.mean(values), *expected])


@pytest.mark.parametrize(
    "values, margin, expected",
    [
        ([[3]], 2, [3, 1, 5]),
        ([[3], [4]], 2, [3.5, 1.5, 5.5]),  # the t interval is −2.9 to 9.9
        ([[3], [3]], 4, [3, -1, 7]),  # two that agree by luck prove nothing more
        ([[1], [9]], 0.5, [5, 1, 9]),
        ([[3, 3.1] * 10], 4, [3.05, -0.95, 7.05]),  # seeds do not average the subtypes away
        ([[1, 9]], 0.5, [5, 1, 9]),
        ([[3, 4]], np.nan, [3.5, np.nan, np.nan]),
        ([[3], [4]], np.nan, [3.5, 3.5 - 6.3531, 3.5 + 6.3531]),
        ([[3], [np.nan], [np.nan], [np.nan], [4]], 2, [3.5, 1.5, 5.5]),
        ([[np.nan], [np.nan]], 2, [np.nan] * 3),
    ],
)
def test_exact_cases(values, margin, expected):
    assert interval(runs([values], margin)) == approx(expected, abs=1e-4, nan_ok=True)


def test_a_split_counts_once_however_many_seeds_it_has():
    estimates = runs([[[1, 2, 3], [6, np.nan, np.nan]]])
    (row,) = over_repeats(estimates).itertuples()
    assert (row.value, row.sd_seeds, row.sd_splits) == approx((4, 1, 8**0.5))


@pytest.mark.parametrize("splits, seeds", [(1, 3), (2, 1), (2, 3), (4, 1), (5, 1), (10, 2)])
def test_coverage(splits, seeds):
    """The true mean is 0. A run's own interval knows its split's noise, and not its seed's."""
    normal = np.random.default_rng(0).normal
    values = normal(0, 1, (4000, splits, 1)) + normal(0, 0.3, (4000, splits, seeds))
    for margin in (1.96, np.nan) if splits > 1 else (1.96,):
        found = over_repeats(runs(values, margin))
        assert ((found["low"] < 0) & (found["high"] > 0)).mean() > 0.935
    found = over_repeats(runs(values, 1.96))
    assert (found["high"] - found["low"]).median() < 2 * 1.96 + 1e-9


@pytest.mark.parametrize("splits, seeds", [(1, 2), (2, 1), (3, 2), (5, 1), (8, 1)])
def test_what_every_run_shows_the_mean_shows(splits, seeds):
    values = 1 + np.random.default_rng(0).lognormal(0, 2, (500, splits, seeds))
    assert (over_repeats(runs(values, 1))["low"] > 0).all()
