"""Properties that the metrics must have on any input."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import roc_auc_score

from helpers import predictions
from subtype_shift.analysis.calibration import ece, mce
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.analysis.ranking import augrc, aurc, auroc, best_aurc

# Rows of confidence, correctness and a whole weight. Rounded confidences tie and land on bin edges.
CONFIDENCE = st.floats(0, 1) | st.integers(0, 15).map(lambda step: step / 15)
ROWS = st.lists(st.tuples(CONFIDENCE, st.booleans(), st.integers(1, 4)), min_size=1, max_size=30)
ANSWERS = ROWS.map(lambda rows: [np.array(column) for column in zip(*rows, strict=True)])
LOGITS = st.lists(st.lists(st.integers(-8, 8), min_size=3, max_size=3), min_size=3, max_size=20)


@given(ANSWERS, st.sampled_from([ece, mce, auroc, aurc, augrc]), st.randoms())
def test_a_whole_weight_is_a_repeated_row_in_any_order(answers, metric, random):
    confidence, correct, weights = answers
    rows = np.repeat(np.arange(len(weights)), weights).tolist()
    random.shuffle(rows)
    expected = approx(metric(confidence[rows], correct[rows]), nan_ok=True, abs=1e-12)
    assert metric(confidence, correct, weights) == expected


@given(ANSWERS, st.sampled_from([ece, mce, auroc, aurc, augrc]))
def test_a_matrix_of_weights_gives_one_answer_for_each_row(answers, metric):
    confidence, correct, weights = answers
    matrix = np.stack([np.roll(weights, shift) for shift in range(8)])
    expected = [metric(confidence, correct, row) for row in matrix]
    assert metric(confidence, correct, matrix) == approx(expected, nan_ok=True, abs=1e-12)


@given(ANSWERS, st.integers(1, 20))
def test_ece_lies_between_the_overall_error_and_the_worst_bins(answers, bins):
    confidence, correct, weights = answers
    overall = abs(np.average(confidence - correct, weights=weights))
    assert overall - 1e-12 <= ece(*answers, bins) <= mce(*answers, bins) + 1e-12


@given(ANSWERS)
def test_auroc_is_scikit_learns(answers):
    confidence, correct, weights = answers
    assume(correct.any() and not correct.all())
    assert auroc(*answers) == approx(roc_auc_score(correct, confidence, sample_weight=weights))


@given(ANSWERS)
def test_no_ranking_beats_the_perfect_one(answers):
    _, correct, weights = answers
    best = best_aurc(correct, weights)
    assert aurc(correct, correct, weights) == approx(best, abs=1e-12)
    assert aurc(*answers) >= best - 1e-12


@given(LOGITS, st.permutations(range(3)), st.integers(-50, 50))
def test_metrics_ignore_the_order_of_classes_and_a_shared_offset(logits, order, offset):
    logits = np.array(logits) + np.array([0, 0.25, 0.5])  # so that the top class never ties
    labels = np.arange(len(logits)) % 3
    changed = predictions(logits[:, order] + offset, np.argsort(order)[labels])
    expected = approx(split_metrics(predictions(logits, labels)), nan_ok=True, abs=1e-9)
    assert {name: float(value) for name, value in split_metrics(changed).items()} == expected
