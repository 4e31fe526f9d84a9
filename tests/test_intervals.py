import numpy as np
from pytest import approx
from scipy import stats

from helpers import predictions, random_predictions
from subtype_shift.analysis.coverage import interval_coverage
from subtype_shift.analysis.gaps import change_in_gaps, compare


def test_simulated_coverage_is_near_95_where_resampling_images_fails():
    coverage = interval_coverage(supertypes=20, subtypes=2, images=25, spread=0.25, trials=150)
    assert coverage.loc["Ours"].between(0.91, 0.995).all()
    assert (coverage.loc["Images only"] < 0.7).all()


def test_the_margin_is_that_of_a_stratified_sample_of_subtypes():
    # Each subtype is all right or all wrong, so its images add no variance.
    right = np.random.default_rng(0).random((20, 2)) < 0.5
    subtype = np.repeat(np.arange(40), 3)
    labels = subtype // 2
    split = predictions(np.eye(20)[(labels + ~right.ravel()[subtype]) % 20], labels, subtype)
    row = compare(split, split, resamples=2000).loc["test_seen", "accuracy"]
    error = np.sqrt(right.var(axis=1, ddof=1).sum() / 2) / 20
    assert row["high"] - row["value"] == approx(stats.t.ppf(0.975, 20) * error, rel=0.05)


def test_a_change_is_paired():
    pair = random_predictions(0), random_predictions(1, skill=1)
    assert (change_in_gaps(pair, pair, resamples=30) == 0).all(axis=None)


def test_intervals_repeat_and_hold_their_estimate():
    pair = random_predictions(0), random_predictions(1, skill=1)
    table = compare(*pair, resamples=50)
    assert table.equals(compare(*pair, resamples=50))
    assert table["value"].between(table["low"], table["high"]).all()
