import numpy as np
import pytest
from pytest import approx
from scipy.special import log_softmax
from sklearn import metrics

from helpers import predictions, random_predictions
from subtype_shift.analysis import calibration, ranking
from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.analysis.calibration import ece, mce
from subtype_shift.analysis.gaps import compare, split_metrics
from subtype_shift.errors import SubtypeShiftError

SEEDS = pytest.mark.parametrize("seed", range(5))


def test_bins_are_closed_above_and_certainty_has_none_of_its_own():
    assert ece([0.9, 1.0], [1, 0], bins=5) == approx(0.45)
    for bins in (5, 10, 15, 49):
        edges = np.arange(1, bins + 1) / bins
        assert calibration.equal_width_bins(edges, bins).tolist() == list(range(bins))
        assert calibration.equal_width_bins(np.nextafter(edges[:-1], 1), bins).tolist() == list(
            range(1, bins)
        )


def test_one_outcome_only():
    assert ece([0.9, 0.9], [1, 1]) == mce([0.9, 0.9], [1, 1]) == approx(0.1)
    assert np.isnan(ranking.auroc([0.9, 0.9], [1, 1]))


def test_float32_input_is_summed_in_float64():
    split = predictions(
        np.tile(np.log(np.float32([0.9, 0.1])), (10**6, 1)), np.arange(10**6) % 10 == 0
    )
    assert ece(split.confidence, split.correct) < 1e-6


@pytest.mark.parametrize("low, high", [(18, 25), (50, 60), (800, 900)])
def test_saturated_confidences_keep_their_order(low, high):
    assert split_metrics(predictions(np.float32([[low, 0], [high, 0]]), [1, 0]))["auroc"] == 1


@pytest.mark.parametrize("correct", [[1, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1]])
def test_ties_do_not_depend_on_row_order(correct):
    assert ranking.aurc([0.5] * 4, correct) == approx(0.5)
    assert ranking.auroc([0.5] * 4, correct) == approx(0.5)
    assert ece([0.5] * 4, correct, equal_mass=True) == approx(0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_logit_names_its_row(bad):
    with pytest.raises(SubtypeShiftError, match="Row 2 "):
        predictions([[0, 1], [1, 0], [bad, 0]], [0, 1, 0])


def test_a_bad_label_names_its_row():
    with pytest.raises(SubtypeShiftError, match=r"Row 1 .* label"):
        predictions([[0, 1], [1, 0]], [0, 2])


@SEEDS
def test_against_scikit_learn(seed):
    split = random_predictions(seed, skill=1)
    ours, weighted = split_metrics(split), {"sample_weight": split.weights}
    truth, probabilities = split.labels, np.exp(split.log_probabilities)
    assert ours["accuracy"] == approx(metrics.balanced_accuracy_score(truth, split.predicted))
    assert ours["nll"] == approx(metrics.log_loss(truth, probabilities, **weighted))
    assert ours["brier"] == approx(metrics.brier_score_loss(truth, probabilities, **weighted))
    assert ours["auroc"] == approx(
        metrics.roc_auc_score(split.correct, split.confidence, **weighted)
    )


@SEEDS
def test_ece_and_mce_against_a_loop_over_bins(seed):
    split = random_predictions(seed, skill=1)
    masses, errors = [], []
    for low in np.arange(15) / 15:
        if (inside := (split.confidence > low) & (split.confidence <= low + 1 / 15)).any():
            excess = (split.confidence - split.correct)[inside]
            masses.append(split.weights[inside].sum())
            errors.append(abs(np.average(excess, weights=split.weights[inside])))
    ours, curve = split_metrics(split), reliability(split, resamples=20)
    assert (ours["ece"], ours["mce"]) == approx((np.dot(masses, errors), max(errors)))
    assert curve["share"] @ (curve["confidence"] - curve["accuracy"]).abs() == approx(ours["ece"])


@SEEDS
def test_equal_mass_bins_against_sorting_and_splitting(seed):
    split = random_predictions(seed, skill=1)
    excess = (split.confidence - split.correct)[split.confidence.argsort()].reshape(15, 20)
    expected = np.abs(excess.mean(axis=1)).mean()
    assert ece(split.confidence, split.correct, equal_mass=True) == approx(expected)


@SEEDS
def test_areas_against_a_fine_numerical_integral(seed):
    split = random_predictions(seed, rows=50, skill=1)
    wrong = np.repeat(~split.correct[np.argsort(-split.confidence)], 2000)
    risks = wrong.cumsum() / np.arange(1, len(wrong) + 1)
    best = np.sort(wrong).cumsum() / np.arange(1, len(wrong) + 1)
    assert ranking.aurc(split.confidence, split.correct) == approx(risks.mean(), abs=1e-4)
    assert ranking.best_aurc(split.correct) == approx(best.mean(), abs=1e-4)
    expected = wrong.cumsum().mean() / len(wrong)
    assert ranking.augrc(split.confidence, split.correct) == approx(expected, abs=1e-4)


@SEEDS
def test_shuffling_rows_and_duplicating_a_supertype_change_nothing(seed):
    split = random_predictions(seed, skill=1)
    rows = np.r_[np.arange(len(split)), np.flatnonzero(split.labels == 1)]
    changed = split.select(np.random.default_rng(seed).permutation(rows))
    assert split_metrics(changed) == approx(split_metrics(split))


def test_gaps_have_the_papers_signs():
    seen = predictions(np.log([[0.9, 0.1], [0.1, 0.9]]), [0, 1])
    unseen = predictions(np.log([[0.8, 0.2], [0.8, 0.2]]), [0, 1])
    gaps = compare(seen, unseen, resamples=0)["value"]["gaps"]
    assert gaps[["accuracy", "confidence", "calibration"]].tolist() == approx([0.5, 0.1, 0.2])


def test_the_floor_of_ece_is_the_mean_absolute_sampling_error():
    expected = np.sqrt(0.7 * 0.3 / 1000) * np.sqrt(2 / np.pi)
    assert calibration.ece_floor(np.full(1000, 0.7)) == approx(expected, rel=0.15)


@pytest.mark.parametrize("classes", [2, 3, 25, 300])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int64])
def test_the_top_class_against_numpy_and_scipy(classes, dtype):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 4, (1000, classes)).astype(dtype)  # integers often tie
    split = predictions(logits, generator.integers(classes, size=1000))
    expected = log_softmax(logits.astype(np.float64), axis=1)
    assert (split.predicted == logits.argmax(axis=1)).all()
    assert np.abs(split.log_probabilities - expected).max() < 1e-11
    assert np.abs(split.confidence - np.exp(expected.max(axis=1))).max() < 1e-11
    shuffled = predictions(generator.permuted(logits, axis=1), split.labels)
    assert (shuffled.log_odds == split.log_odds).all()


def test_a_class_without_rivals_is_certain():
    split = predictions([[-np.inf, 3, -np.inf], [1, 1, -np.inf]], [1, 2])
    assert split.confidence.tolist() == [1, 0.5]
    assert calibration.log_losses(split).tolist() == [0, np.inf]
    assert calibration.brier_losses(split) == approx([0, 1.5])
    with pytest.raises(SubtypeShiftError, match="Row 1 "):
        predictions([[0, 1], [-np.inf, -np.inf]], [0, 1])


@SEEDS
def test_scores_are_sorted_exactly_however_close(seed):
    generator = np.random.default_rng(seed)
    near = generator.normal(size=20)[:, None] * (1 + generator.integers(900, size=50) * 2.0**-52)
    special = [0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324] * 2
    scores = generator.permutation(np.r_[near.ravel(), generator.normal(size=500), special])
    order, distinct = ranking.descending(scores)
    assert order.tolist() == np.argsort(-scores, kind="stable").tolist()
    assert scores[order][distinct].tolist() == np.unique(scores)[::-1].tolist()
