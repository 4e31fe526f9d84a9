"""The forecast's interval, and the chapters that test what held-out subtypes give."""

import numpy as np
import pytest
from pytest import approx

from subtype_shift.jobs.work import train
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.remedies.stand_ins import forecast
from subtype_shift.study import Study
from subtype_shift.study.shipped import read_result, shipped_runs
from test_notebooks import shown


def test_the_calibration_gaps_interval_allows_for_both_other_corrections():
    """Every row of a split is alike, so the corrections are all that the margins hold."""

    def answers(chance_of_truth, subtypes):
        logits = np.log([[chance_of_truth, 1 - chance_of_truth]] * len(subtypes))
        return Predictions(logits, np.zeros(len(subtypes), int), np.array(subtypes), ["a", "b"])

    seen = answers(0.9, ["x", "x", "y", "y"])
    found = forecast([Outputs(seen, seen, answers(0.3, ["z", "z"]))], resamples=20)
    assert found["raw"].tolist() == approx([1, 0.2, 0.6])
    margins = (1 - (2 / 3) ** 0.5) * np.array([1, 0.2, 1.2])
    assert (found["value"] - found["low"]).to_numpy() == approx(margins, abs=1e-6)


def test_the_intervals_hold_on_splits_of_text_that_they_were_not_designed_on():
    design, later = (read_result("clinc150-diversity", t) for t in ("forecasts", "confirmation"))
    assert set(design["split_seed"]).isdisjoint(later["split_seed"])
    held = later["truth"].between(later["low"], later["high"]).groupby(later["metric"])
    assert held.size().tolist() == [80] * 3 and held.mean().min() > 0.9


def test_the_shipped_runs_with_folds_are_those_whose_study_finds_folds():
    runs = shipped_runs("with_folds")
    assert {"ResNet-9", "DINOv2", "TF-IDF", "Boosting"} <= {run.title for run in runs}
    for seed, has_folds in enumerate([True, False]):
        study = Study(models=["resnet9"], seed=seed)
        assert bool(study.folds()) == (study.runs()[0] in runs) == has_folds


@pytest.mark.filterwarnings("error")
def test_a_readers_own_folds_are_shown_beside_the_shipped_ones(study):
    assert "This page needs the model's folds" in shown("forecast", study)
    for fold in range(3):
        train(study.varied(stand_in_fold=fold))
    for name in ("forecast", "conformal"):
        text = shown(name, study)
        assert "(yours)" in text and "DINOv2" in text and "undefined" not in text


def test_the_text_chapter_judges_by_ten_splits():
    text = shown("text_and_tables", Study(resamples=20))
    gaps = read_result("clinc150-diversity", "forecasts").query("n == 9 and model == 'TF-IDF'")
    falls = 100 * gaps.groupby("metric")["truth"].mean()
    assert f"TF-IDF loses {falls['confidence']:.1f} for {falls['accuracy']:.1f}" in text
    assert "the same failure is not met by TF-IDF.**" in text
