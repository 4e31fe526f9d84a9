from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx

from helpers import predictions
from subtype_shift import CORRUPTIONS
from subtype_shift.analysis.matching import corruption_losses, interpolate, match, summary
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.sweeps import ARMS, Sweep
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work
from subtype_shift.study import Study
from subtype_shift.training import corruption_sweep, inference
from subtype_shift.training.machine import Machine


@pytest.mark.parametrize(
    "losses, target, severity",
    [
        ([20, 35, 10, 14, 15], 30, 1 + 2 / 3),
        ([20, 35, 10, 14, 15], 12, 2 + 23 / 25),
        ([10, 20, 30, 40, 50], 10, 1),
        ([10, 20, 30, 40, 50], 50, 5),
        ([30, 30, 30, 40, 50], 30, 1),
        ([10, 20, 30, 40, 50], 9, np.nan),
        ([10, 20, 30, 40, 50], 51, np.nan),
    ],
)
def test_the_first_bracketing_pair_is_used(losses, target, severity):
    assert interpolate(losses, [1, 2, 3, 4, 5], target) == approx(severity, nan_ok=True)


def test_an_exact_match():
    # Subtype shift loses 25 points of accuracy and 10 of confidence. Fog loses 10 and 8 a severity.
    labels, rank = np.repeat([0, 1], 20), np.tile(np.arange(20), 2)
    seen = predictions(np.log([[0.9, 0.1], [0.1, 0.9]])[labels], labels)
    unseen = predictions(np.log([[0.8, 0.2], [0.2, 0.8]])[labels ^ (rank < 5)], labels)
    harm = np.array([[severity * (name == "fog")] for name, severity in ARMS])
    sweep = Sweep(np.arange(40), np.tile(0.9 - 0.08 * harm, 40), rank >= 2 * harm)
    table = match(sweep, seen, unseen, resamples=30)
    assert list(summary(table).values()) == approx([0.25, 0.1, 0.2, 1])
    found = table.set_index(["shift", "metric"]).sort_index()
    weather = {"confidence_loss": 0.2, "excess": 0.1, "matches": 1, "ratio": 0.8}
    assert found["value"]["weather"].to_dict() == approx(weather)
    assert found["value"]["subtype", "ratio"] == approx(0.4)
    assert found["value"]["noise"].isna().tolist() == [True, True, False, True]
    fog = corruption_losses(sweep, seen).query("corruption == 'fog' and severity == 3")
    assert fog[["accuracy_loss", "confidence_loss"]].squeeze().tolist() == approx([0.3, 0.24])
    assert found["low"]["all", "confidence_loss"] < 0.2 < found["high"]["all", "confidence_loss"]
    assert summary(match(sweep, seen, seen, resamples=30))["matched_corruptions"] == 0


def test_dilution_matches_a_corruption_that_is_too_mild_or_too_harsh():
    # Subtype shift loses 25 and 10. A severity loses 5 and 3 of snow, but only up to severity 2,
    # and fog loses 50 and 30 at once.
    labels, rank = np.repeat([0, 1], 20), np.tile(np.arange(20), 2)
    seen = predictions(np.log([[0.9, 0.1], [0.1, 0.9]])[labels], labels)
    unseen = predictions(np.log([[0.8, 0.2], [0.2, 0.8]])[labels ^ (rank < 5)], labels)
    harm = np.array([[{"snow": min(level, 2), "fog": 10}.get(name, 0)] for name, level in ARMS])
    sweep = Sweep(np.arange(40), np.tile(0.9 - 0.03 * harm, 40), rank >= harm)
    assert summary(match(sweep, seen, unseen, 0))["matched_corruptions"] == 0
    found = match(sweep, seen, unseen, 0, diluted=True).set_index(["metric", "shift"])["value"]
    excess = {"snow": 0.06 - 0.1 * 10 / 25, "fog": 0.3 * 25 / 50 - 0.1}
    assert found["excess"][["snow", "fog"]].to_dict() == approx(excess)
    assert (found["matches", "all"], found["excess", "all"]) == approx((2, 0.035))


def test_the_clean_arm_is_a_balanced_sample_of_test_seen(shared_study):
    ((run, sweep),) = shared_study.sweeps().items()
    sample = run.seen.select(sweep.rows)
    assert np.bincount(sample.labels).tolist() == [4] * 10 and len(set(sample.subtypes)) == 30
    assert sweep.confidence[0] == approx(sample.confidence, abs=1e-3)
    np.testing.assert_array_equal(sweep.correct[0], sample.correct)
    assert len(np.unique(sweep.confidence, axis=0)) == 1 + 5 * len(CORRUPTIONS)


def test_neither_a_kill_nor_the_batch_size_changes_the_result(study, catalog, monkeypatch):
    ((run, whole),) = study.sweeps().items()
    (run.folder / study.sweep.file_name).unlink()
    answers, calls = corruption_sweep._answers, []

    def killed_once(*arguments):
        calls.append(arguments)
        if len(calls) == 30:
            raise KeyboardInterrupt
        return answers(*arguments)

    def run_in_batches_of(size):
        monkeypatch.setattr(inference, "inference_batch", lambda *_: size)
        corruption_sweep.run_sweep(run, study.sweep, catalog, torch.device("cpu"))

    monkeypatch.setattr(corruption_sweep, "_answers", killed_once)
    with pytest.raises(KeyboardInterrupt):
        run_in_batches_of(7)
    assert not run.has_sweep(study.sweep)
    run_in_batches_of(33)
    assert len(calls) == len(ARMS) + 1
    np.testing.assert_array_equal(run.sweep(study.sweep).correct, whole.correct)
    np.testing.assert_allclose(run.sweep(study.sweep).confidence, whole.confidence, atol=5e-4)


def test_a_short_sweep_is_refused(study):
    ((run, sweep),) = study.sweeps().items()
    replace(sweep, correct=sweep.correct[:-1]).save(run.folder / study.sweep.file_name)
    with pytest.raises(SubtypeShiftError, match=r"damaged.*subtype-shift corrupt"):
        study.sweeps()


def test_a_shipped_run_cannot_be_swept_again():
    with pytest.raises(SubtypeShiftError, match=r"shipped runs have none.*subtype-shift train"):
        Study(corruption_seed=1).sweeps()


def test_the_store_remembers_where_the_dataset_was(study, catalog, tmp_path, monkeypatch):
    asked = []
    watched = BENCHMARKS["glyphs"]._replace(catalog=lambda r: asked.append(r.data) or catalog)
    monkeypatch.setitem(BENCHMARKS, "glyphs", watched)
    work.train(study.varied(data=tmp_path), Machine("cpu"))
    study.varied(corruption_images=10).sweeps()
    assert asked == [tmp_path, tmp_path]
