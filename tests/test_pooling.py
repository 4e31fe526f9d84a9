"""The bootstrap of a large split's pools, against the bootstrap of its rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

from helpers import predictions, random_predictions
from subtype_shift.analysis import pooling
from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.analysis.gaps import POOLED_METRICS, estimate_metrics, measurer, split_metrics

ROWS = 1200


def split_of(seed, classes, subtypes, spread, confidence=(0.55, 1)):
    """Unbalanced classes. Subtypes differ in their accuracy by about `spread`."""
    generator = np.random.default_rng(seed)
    labels = generator.integers(classes + 1, size=ROWS) % classes
    subtype = labels * subtypes + generator.integers(subtypes, size=ROWS)
    accuracy = 0.7 + spread * generator.uniform(-1, 1, classes * subtypes)
    wrong = generator.random(ROWS) > accuracy[subtype]
    logits = np.full((ROWS, classes), -np.log(classes - 1))
    logits[np.arange(ROWS), (labels + wrong) % classes] = logit(
        generator.uniform(*confidence, ROWS)
    )
    return predictions(logits, labels, subtype)


def by_rows_and_by_pools(monkeypatch, estimate):
    by_rows = estimate()
    monkeypatch.setattr(pooling, "MOST_UNPOOLED_ROWS", 0)
    by_pools = estimate()
    assert not by_pools.equals(by_rows)
    return by_rows, by_pools


@pytest.mark.parametrize(
    "design, bins",
    [
        pytest.param((5, 4, 0.2), 15, id="subtypes that differ"),
        pytest.param((5, 4, 0), 15, id="subtypes all alike"),
        pytest.param((3, 1, 0), 15, id="no subtypes"),
        pytest.param((2, 2, 0.2), 15, id="very few subtypes"),
        pytest.param((4, 200, 0.2), 15, id="a row or two in each subtype"),
        pytest.param((3, 1, 0), 1, id="one bin"),
        pytest.param((3, 1, 0, (0.99, 1)), 15, id="every confidence in one bin"),
    ],
)
def test_intervals_agree_with_a_bootstrap_of_rows(monkeypatch, design, bins):
    seen, unseen = split_of(0, *design), split_of(1, *design)
    by_rows, by_pools = by_rows_and_by_pools(
        monkeypatch, lambda: estimate_metrics(seen, unseen, POOLED_METRICS, bins, 3000)
    )
    assert by_pools["value"].tolist() == approx(by_rows["value"].tolist(), abs=1e-12)
    widths = [(table["high"] - table["low"]).tolist() for table in (by_pools, by_rows)]
    # Two bootstraps of 3,000 resamples differ by about 2% by chance.
    assert widths[0] == approx(widths[1], rel=0.07)


def test_reliability_bands_agree_with_a_bootstrap_of_rows(monkeypatch):
    split = split_of(0, 5, 4, 0.2)
    by_rows, by_pools = by_rows_and_by_pools(monkeypatch, lambda: reliability(split, 10, 3000))
    exact = ["bin", "share", "confidence", "accuracy"]
    pd.testing.assert_frame_equal(by_pools[exact], by_rows[exact])
    widths = [(table["high"] - table["low"]).tolist() for table in (by_pools, by_rows)]
    assert widths[0] == approx(widths[1], rel=0.07)


def test_the_number_of_pools_does_not_grow_with_the_rows():
    split = random_predictions(0, rows=50_000, skill=1)
    pools = pooling.pooled_if_large(split, 15)
    assert len(pools) <= 12 * 15 * 2 and pools.counts.sum() == 50_000


@pytest.mark.parametrize("logits", [[[1, 1]] * 7, np.log([[0.6, 0.4]] * 7 + [[0.61, 0.39]])])
def test_equal_confidences_on_a_bins_edge_stay_in_their_bin(logits):
    split = predictions(logits, np.arange(len(logits)) // 5)
    pools = pooling.pool(split, 10)
    assert set(pools.confidence) == set(split.confidence)
    expected = split_metrics(split, 10, POOLED_METRICS)
    assert measurer(pools, POOLED_METRICS, 10)(pools.weights) == approx(expected)
