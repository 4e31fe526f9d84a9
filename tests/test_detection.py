import numpy as np
import pytest
from pytest import approx
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import roc_auc_score, roc_curve

from helpers import predictions, random_predictions
from subtype_shift.analysis import detection
from subtype_shift.analysis.novelty import Mahalanobis, dispersion


def test_large_scores():
    assert detection.novelty_auroc([20, 21], [30, 31]) == 1


def test_unseen_is_positive_and_the_threshold_comes_from_seen():
    seen = np.arange(1, 101)
    assert detection.alarm_threshold(seen) == 95
    assert detection.true_positive_rate(seen, [10, 95, 96, 200]) == approx(0.5)
    assert detection.true_positive_rate([1] * 10, [1] * 10) == 0


def test_a_less_confident_image_is_more_novel():
    scores = detection.novelty_scores(predictions([[5.0, 0], [1, 0]], [0, 1]))
    assert scores["msp"].tolist() == [-5, -1]
    assert scores["energy"] == approx(-np.log([np.e**5 + 1, np.e + 1]))


@pytest.mark.parametrize("seed", range(4))
def test_against_scikit_learn(seed):
    splits = random_predictions(seed), random_predictions(seed + 9, skill=1)
    ours = detection.detection(*splits, resamples=0)["value"]

    def pooled(seen, unseen):
        is_unseen = np.repeat([0, 1], [len(seen), len(unseen)])
        weights = np.r_[seen.weights, unseen.weights]
        return {"y_true": is_unseen, "sample_weight": weights}, -np.r_[
            seen.confidence, unseen.confidence
        ]

    arguments, score = pooled(*splits)
    false, true, _ = roc_curve(y_score=score, drop_intermediate=False, **arguments)
    assert ours["msp auroc"] == approx(roc_auc_score(y_score=score, **arguments))
    assert ours["msp tpr"] == approx(true[false <= 0.05 + 1e-12].max())
    arguments, score = pooled(*(split.select(split.correct) for split in splits))
    assert ours["msp correct_only"] == approx(roc_auc_score(y_score=score, **arguments))


def test_singular_covariance():
    features = np.array([[-10, -10], [10, 10], [90, 90], [110, 110]], np.float32)
    fitted = Mahalanobis.fit(features, np.array([0, 0, 1, 1]))
    assert fitted.score(np.array([[20, 20]])) == approx([4], rel=1e-3)
    assert dispersion(features, np.array([0, 0, 1, 1])) == approx([200**0.5] * 2)


@pytest.mark.parametrize("scale", [1, 1000, 1e-6])
def test_mahalanobis_against_scikit_learn_at_any_scale(scale):
    generator = np.random.default_rng(0)
    labels = np.arange(5000) % 3
    features = generator.normal(size=(5000, 4)) * [1, 2, 3, 1] + 3 * labels[:, None]
    queries = 4 * generator.normal(size=(20, 4))
    centroids = np.array([features[labels == label].mean(axis=0) for label in range(3)])
    pooled = EmpiricalCovariance(assume_centered=True).fit(features - centroids[labels])
    expected = np.min([pooled.mahalanobis(queries - centroid) for centroid in centroids], axis=0)
    ours = Mahalanobis.fit(scale * features, labels).score(scale * queries)
    assert ours == approx(expected, rel=1e-3)
