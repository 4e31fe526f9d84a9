import numpy as np
from pytest import approx
from scipy import stats

from helpers import predictions, random_predictions
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import change_in_gaps, compare, estimate_metrics
from subtype_shift.analysis.interval_simulation import interval_coverage
from subtype_shift.analysis.recalibration import estimate_recalibration


def test_simulated_coverage_is_near_95_where_resampling_images_fails():
    coverage = interval_coverage(supertypes=20, subtypes=2, images=25, spread=0.25, trials=150)
    coverage = coverage.set_index("method")["value"]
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
    assert (change_in_gaps(pair, pair, resamples=30).set_index("metric") == 0).all(axis=None)


def test_a_statistic_has_one_interval_wherever_it_is_estimated():
    # The splits differ in their subtypes, and so in their degrees of freedom.
    seen, unseen = random_predictions(0), random_predictions(1, skill=1)
    unseen = predictions(
        unseen.logits, unseen.labels, unseen.labels * 2 + np.arange(len(unseen)) % 2
    )
    alone = estimate_metrics(seen, unseen, ["ece"], resamples=50)[["value", "low", "high"]]
    among_all = compare(seen, unseen, resamples=50)
    rows = [("test_seen", "ece"), ("test_unseen", "ece"), ("gaps", "calibration")]
    recalibrated = estimate_recalibration({"none": Temperature(1)}, seen, unseen, resamples=50)
    assert among_all.loc[rows].to_numpy() == approx(alone.to_numpy())
    assert recalibrated[list(alone)][:3].to_numpy() == approx(alone.to_numpy())


def test_without_subtypes_the_margin_is_the_binomial_one():
    labels = np.arange(2000) % 2
    split = predictions(np.eye(2)[labels ^ (np.arange(2000) < 400)], labels, labels)
    row = compare(split, split, resamples=1000, headline_only=True).loc["test_seen", "accuracy"]
    assert row["high"] - row["value"] == approx(1.96 * np.sqrt(0.8 * 0.2 / 2000), rel=0.07)
