"""The example remedies against exact cases, and the extension points that they use."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from pytest import approx
from scipy.stats import dirichlet
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from helpers import predictions
from subtype_shift.data.class_lists import common_name
from subtype_shift.data.sources import cifar100
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs.work import train
from subtype_shift.training.user_code import load


def example(name):
    return load(f"example_remedies.{name}")


def test_the_losses_on_exact_cases():
    label, alpha = torch.tensor([0]), torch.tensor([[6.0, 3, 1]])
    assert example("focal:loss")(alpha.log(), label) == approx(0.4**3 * -np.log(0.6))
    from_flat = -dirichlet([1, 3, 1]).entropy() - np.log(2)  # the flat density is 2! everywhere
    expected = -np.log(0.6) + 0.1 * from_flat
    assert example("evidential:loss")(alpha.log(), label) == approx(expected, rel=1e-5)


def test_subtype_blending_mixes_only_within_a_class():
    torch.manual_seed(0)
    labels = torch.arange(60) % 3
    images = (10 * labels + torch.rand(60))[:, None, None, None].expand(-1, 3, 4, 4)
    mixed, targets = example("between_subtypes:mix")(images, F.one_hot(labels).float())
    assert (mixed[:, 0, 0, 0] // 10 == labels).all() and (targets.argmax(1) == labels).all()
    assert 15 < (mixed != images).flatten(1).any(1).sum() < 45


def test_outliers_get_uniform_targets_and_share_no_name_with_a_subtype(monkeypatch):
    mix = example("outlier_exposure:mix")
    module = mix.__globals__
    monkeypatch.setitem(module, "outliers", lambda: torch.full((5, 3, 64, 64), 51).byte())
    images, targets = mix(torch.zeros(8, 3, 32, 32), torch.eye(4).repeat(2, 1))
    assert (
        images[8:].numpy() == approx(np.full((4, 3, 32, 32), 0.2)) and (targets[8:] == 0.25).all()
    )
    classes = [name for kind in ("AMPHIBIANS", "BIRDS", "CATS", "DOGS") for name in module[kind]]
    words = {word for name in classes for word in common_name(name).lower().split()}
    assert "goose" in words and words.isdisjoint(cifar100.SUBTYPES)


def test_isotonic_regression_is_scikit_learns():
    generator, labels = np.random.default_rng(0), np.arange(600) % 3
    points = generator.normal(np.eye(3)[labels])

    class Probabilities(LogisticRegression):
        decision_function = property()  # so that the probabilities are what is calibrated

        def predict_proba(self, rows):
            return np.exp(predictions(rows, np.zeros(len(rows), int)).log_probabilities)

    model = FrozenEstimator(Probabilities().fit(points, labels))
    oracle = CalibratedClassifierCV(model, method="isotonic").fit(points, labels)
    found = example("isotonic:fit")(predictions(points, labels))(predictions(points / 2, labels))
    assert np.exp(found.log_probabilities) == approx(oracle.predict_proba(points / 2), abs=1e-4)


def test_a_score_of_outputs_needs_no_checkpoint(study):
    (run,), path = study.runs(), "example_remedies.max_logit:fit"
    (run.folder / "checkpoint.safetensors").unlink()
    found = study.varied(scores=path).predictions(run, "test_unseen")
    assert found.scores[path] == approx(-run.unseen.logits.max(axis=1))


MIXINGS = """
import torch
def same(images, targets): return images, targets
def shifted(images, targets):
    return torch.cat([images, images[:9]]), torch.cat([targets, targets[:9]]).roll(1, 1)
def alone(images, targets): return images
def labels(images, targets): return images, targets.argmax(1)
"""


def test_mixing_sets_what_is_learnt(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mixings.py").write_text(MIXINGS)
    (usual,), (same,), (shifted,) = (
        train(study.varied(mixing=name and f"mixings:{name}")) for name in (None, "same", "shifted")
    )
    assert (same.seen.predicted == usual.seen.predicted).mean() > 0.8 and not same.plain
    assert (shifted.seen.predicted == (shifted.seen.labels + 1) % 10).mean() > 0.25
    for name, message in {"alone": "not a pair", "labels": r"shape \(4,\), not \(4, 10\)"}.items():
        with pytest.raises(SubtypeShiftError, match=message):
            train(study.varied(mixing=f"mixings:{name}"))
