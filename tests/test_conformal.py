from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from pytest import approx

from helpers import predictions, random_predictions
from subtype_shift.analysis import conformal
from subtype_shift.analysis.conformal import threshold
from subtype_shift.errors import SubtypeShiftError


def outcomes(val, test, alpha):
    return conformal.outcomes_at(test, threshold(conformal.calibration_scores(val), alpha))


@pytest.mark.parametrize("alpha, expected", [(0.2, 0.8), (0.7, 0.3), (0.1, 0.9), (0.05, np.inf)])
def test_rank(alpha, expected):
    assert threshold(np.arange(9, 0, -1) / 10, alpha) == expected


def test_floating_point_never_bumps_the_rank():
    assert [threshold(range(1, 100), a / 100) for a in range(1, 100)] == list(range(99, 0, -1))


@pytest.mark.parametrize("alpha", [0, 1, 10, np.nan])
def test_an_impossible_alpha(alpha):
    with pytest.raises(SubtypeShiftError, match="alpha"):
        threshold([1], alpha)


def test_marginal_coverage_says_nothing_of_a_rare_group():
    chance = {1: Fraction(1, 10), 0: Fraction(9, 10)}  # of each score; the rare group's is 1
    covered = [(c, t) for c, t in product(chance, repeat=2) if t <= threshold([c], 0.5)]
    assert sum(chance[c] * chance[t] for c, t in covered) == Fraction(91, 100)
    assert sum(chance[c] for c, t in covered if t == 1) == Fraction(1, 10)


def test_a_shift_can_empty_every_set():
    assert threshold([0], 0.5) == 0
    source, target = predictions([[0, -np.inf]], [0]), predictions(np.log([[0.7, 0.3]]), [0])
    assert outcomes(source, target, 0.5).iloc[0].tolist() == [False, 0]


def test_too_few_images_give_every_label():
    source = predictions([[0, -np.inf]], [0])
    assert (outcomes(source, source, 0.05)["size"] == 2).all()


def test_balanced_coverage_holds_when_the_rare_class_is_the_hard_one():
    def draw(seed):
        split = random_predictions(seed, rows=20_000)
        return predictions(split.logits - [4, 0, 0, 0], split.labels, split.subtypes)

    scores = conformal.calibration_scores(draw(0))
    cuts = {1 - alpha: conformal.threshold(scores, alpha) for alpha in (0.1, 0.3)}
    table = conformal.estimate_coverage(draw(1), draw(2), cuts, resamples=0)
    on_seen = table.query("metric == 'coverage' and split == 'seen'")
    assert on_seen["value"].tolist() == approx([0.9, 0.7], abs=0.012)
