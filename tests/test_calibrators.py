import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from helpers import predictions, random_predictions, rotated
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.errors import SubtypeShiftError


def nll(split):
    return -split.weights @ split.log_probabilities[np.arange(len(split)), split.labels]


@pytest.mark.parametrize("top", [8, 1, 0.05, 150])
def test_exact_temperature(top):
    fitted = Temperature.fit(rotated(top, 3, 4))
    assert (fitted.value, fitted.caveat) == (approx(top / np.log(6), rel=1e-8), "")


@pytest.mark.parametrize(
    "split, reason",
    [
        (rotated(2, 1, 12), "upper bound"),
        (rotated(2, 4, 4), "has no error"),
        (rotated(2000, 4, 4), "has no error"),
        (rotated(2000, 3, 4), "upper bound"),
        (rotated(0.001, 3, 4), "lower bound"),
        (rotated(0, 3, 4), "all equal"),
        (predictions([[1, 1, 0], [1, 1, 0], [0, 0, 2]], [0, 1, 2]), "only errors are ties"),
        (predictions([[0, -np.inf], [1, 0]], [1, 0]), "probability 0"),
    ],
)
@pytest.mark.parametrize("kind", [Temperature, VectorScaling])
def test_without_an_optimum_the_logits_stay_and_the_caveat_says_why(kind, split, reason):
    fitted = kind.fit(split)
    assert (fitted(split).logits == split.logits).all() and reason in fitted.caveat


def test_ties_beside_real_errors_get_no_caveat():
    split = rotated(8, 3, 4)
    tied = predictions(np.vstack([split.logits, np.zeros((3, 3))]), [*split.labels, 0, 1, 2])
    fitted = Temperature.fit(tied)
    assert (fitted.value, fitted.caveat) == (approx(8 / np.log(6)), "")


def test_the_worked_example_of_temperature_two():
    split = predictions([[2 * np.log(3), 0]] * 4, [0, 0, 0, 1])
    errors = [ece(Temperature(t)(split).confidence, split.correct, bins=1) for t in (1, 2)]
    assert errors == approx([3 / 20, 0])
    # Mirrored, so that balancing the classes leaves the case as it is.
    both = predictions(np.vstack([split.logits, split.logits[:, ::-1]]), [0, 0, 0, 1, 1, 1, 1, 0])
    assert Temperature.fit(both).value == approx(2)


@pytest.mark.parametrize("seed", range(12))
def test_temperature_against_a_derivative_free_search(seed):
    split = random_predictions(seed, rows=120_000 if seed == 0 else 300, scale=0.05 * 1.9**seed)
    found = minimize_scalar(
        lambda t: nll(Temperature(np.exp(t))(split)), bounds=(-4.6, 4.6), options={"xatol": 1e-7}
    )
    assert Temperature.fit(split).value == approx(np.exp(found.x), rel=1e-5)


def test_probabilities_of_zero_do_not_upset_a_fit():
    split = rotated(8, 3, 4)
    padded = predictions(np.c_[split.logits, np.full(12, -np.inf)], split.labels)
    assert Temperature.fit(padded).value == approx(8 / np.log(6))
    assert np.isfinite(VectorScaling.fit(padded)(padded).confidence).all()


def test_temperature_can_reorder_images():
    split = predictions([[2, 0, 0], [1, 0, -10]], [0, 0])
    assert split.confidence == approx([0.787, 0.731], abs=1e-3)
    assert Temperature(3)(split).confidence == approx([0.493, 0.574], abs=1e-3)


def test_vector_scaling_undoes_a_known_distortion():
    generator = np.random.default_rng(0)
    true = 2 * generator.normal(size=(30_000, 3))
    labels = (softmax(true, axis=1).cumsum(axis=1) > generator.random((30_000, 1))).argmax(axis=1)
    scale, bias = np.array([0.5, 1, 2]), np.array([1, 0, -1])
    distorted = predictions((true - bias) / scale, labels)
    fitted = VectorScaling.fit(distorted)
    assert fitted.caveat == "" and fitted.scale == approx(scale, rel=0.05)
    assert fitted.bias - fitted.bias.mean() == approx(bias, abs=0.06)
    assert (fitted(distorted).predicted != distorted.predicted).any()


def test_vector_scaling_says_when_it_has_no_optimum(monkeypatch):
    assert VectorScaling.fit(rotated(2, 4, 4)).caveat
    assert "bound" in VectorScaling.fit(rotated(2, 1, 12)).caveat
    monkeypatch.setattr("subtype_shift.analysis.calibrators.MOST_VECTOR_STEPS", 1)
    assert "not converge" in VectorScaling.fit(random_predictions(0)).caveat


def test_recalibration_agrees_with_the_metrics_of_the_calibrated_splits():
    val, seen, unseen = (random_predictions(s, skill=k) for s, k in enumerate((2, 2, 1)))
    fitted = {kind.__name__: kind.fit(val) for kind in (Temperature, VectorScaling)}
    table = estimate_recalibration(fitted, seen, unseen, resamples=0)
    gaps = table.query("metric == 'ece' and split == 'gap'").set_index("calibrator")["value"]
    for name, calibrate in fitted.items():
        errors = [split_metrics(calibrate(split))["ece"] for split in (seen, unseen)]
        assert gaps[name] == approx(errors[1] - errors[0])


def test_vector_scaling_finds_its_classes_in_any_order_of_columns():
    fitted, split, order = (
        VectorScaling.fit(random_predictions(0)),
        random_predictions(1),
        [2, 0, 3, 1],
    )
    found = fitted.apply(split.logits[:, order].tolist(), [split.classes[c] for c in order])
    assert found == approx(softmax(split.logits * fitted.scale + fitted.bias, axis=1)[:, order])
    with pytest.raises(SubtypeShiftError, match="a column for each of class0"):
        fitted.apply(split.logits, list("abcd"))


def test_the_rows_of_arrays_count_equally():
    """Three in four rows are right, though only one of the two classes is."""
    logits = np.array([[2 * np.log(3), 0]] * 4)
    assert Temperature.fit(logits, [0, 0, 0, 1]).value == approx(2)
    named = Temperature.fit(pd.DataFrame(logits), list("bbba"), classes=["b", "a"])
    assert named.apply(pd.DataFrame(logits))[0] == approx([0.75, 0.25])
    with pytest.raises(SubtypeShiftError, match="needs labels"):
        Temperature.fit(logits)


@pytest.mark.parametrize(
    "logits, cause",
    [
        ([[0.2, 0.8]], "probabilities"),
        ([[np.nan, 1]], "NaN"),
        ([[1, 2], [3]], "differ in length"),
        ([-1, 2, 3], "binary model"),
        (np.array([-1, 2]), "binary model"),
    ],
)
def test_what_is_not_logits_is_refused(logits, cause):
    with pytest.raises(SubtypeShiftError, match=cause):
        Temperature(2).apply(logits)
