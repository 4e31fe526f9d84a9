import json
from dataclasses import replace

import numpy as np
import pytest
import timm
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from helpers import predictions, random_predictions
from subtype_shift.analysis.calibration import ece, log_losses
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.cli import main
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.folds import held_out_split
from subtype_shift.data.splits import make_split
from subtype_shift.remedies import detectors, signals
from subtype_shift.remedies.calibrators import (
    NoveltyTemperature,
    StandInTemperature,
    stand_in_threshold,
)
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.remedies.ensembles import ensemble
from subtype_shift.remedies.methods import ISOTONIC, ORACLE, Method
from subtype_shift.remedies.stand_ins import (
    Outputs,
    correction_by_class,
    forecast,
    forecast_by_supertype,
)
from subtype_shift.specs import SplitSpec
from subtype_shift.study import controls


def fold(seed=0, rows=900, novelty=0.0):
    """Held-out subtypes are harder and as confident. `novelty` is how far a score shows them."""
    splits = []
    for place, skill in enumerate((2, 2, 0.7)):
        split = random_predictions(10 * seed + place, rows, skill=skill)
        score = np.random.default_rng([seed, place]).normal(novelty * (place == 2), 1, rows)
        subtypes = split.labels + 100 if place == 2 else split.subtypes
        splits.append(replace(split, subtypes=subtypes, scores={"hint": score}))
    return Outputs(*splits)


@pytest.mark.parametrize("seen", [3, "uneven"])
def test_folds_hold_each_subtype_out_once_and_use_no_test_image(catalog, seen):
    manifest = make_split(catalog, SplitSpec(benchmark="glyphs", seen_per_supertype=seen))
    folds = [held_out_split(manifest, number) for number in range(3)]
    members = manifest.rows("train").groupby("supertype")["subtype"].unique()
    held_out = sorted(name for each in folds for name in each.unseen_subtypes)
    assert held_out == sorted(name for names in members if len(names) > 1 for name in names)
    allowed = set(manifest.table.query("split in ['train', 'seen_val']")["source"])
    for each in folds:
        assert set(each.table["source"]) <= allowed and each.supertypes == manifest.supertypes


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_an_image_never_part_in_a_fold(catalog, seed):
    manifest = make_split(catalog, SplitSpec(benchmark="glyphs", seed=seed))
    table = manifest.table.copy()
    twins = table.query("split == 'train'").sample(160, random_state=seed).index
    twins = twins[:60].append(twins[60:].sort_values())  # across subtypes, then within them
    table.loc[twins[::2], "source"] = table["source"][twins[1::2]].to_numpy()
    for number in range(3):
        each = held_out_split(replace(manifest, table=table), number)
        assert each.table.groupby("source")["split"].nunique().max() == 1
        assert len(each.rows("seen_val")) > 0.5 * len(each.rows("test_seen"))


def test_the_correction_and_a_forecast_by_hand():
    right, wrong = [[9, 0], [0, 9]], [[0, 9], [9, 0]]
    seen = predictions([right[0]] * 3 + [right[1]], [0, 0, 0, 1], ["a", "b", "c", "lone"])
    folds = [Outputs(seen, seen, predictions([right[0], wrong[0]], [0, 0], ["d", "d"]))]
    assert correction_by_class(folds).to_dict() == {0: approx((3 / 4) ** 0.5)}
    assert forecast_by_supertype(folds).to_numpy() == approx(np.full((1, 2), 0.5 * (3 / 4) ** 0.5))


@pytest.mark.parametrize("share, allow", [(0, False), (0.5, False), (1, False), (0.5, True)])
def test_one_temperature_minimises_the_mixtures_nll(share, allow):
    val, seen, unseen = one = fold()
    weight = share * (0.75**0.5 if allow else 1)

    def nll(value):
        return sum(
            w * s.weights @ log_losses(Temperature(value)(s))
            for w, s in ((1 - weight, seen), (weight, unseen))
        )

    expected = Temperature(minimize_scalar(nll, bounds=(0.2, 20), options={"xatol": 1e-8}).x)(
        unseen
    )
    fitted = StandInTemperature.fit(val, folds=[one], unseen_share=share, corrected=allow)
    assert fitted(unseen).logits == approx(expected.logits, 1e-5)


def test_a_fold_with_no_error_on_seen_val_does_not_spoil_the_fit():
    val, *_ = one = Outputs(*map(Temperature(1 / 3), fold()))
    flawless = one._replace(val=val.select(np.flatnonzero(val.correct)[:12]))
    usual = StandInTemperature.fit(val, folds=[one]).value
    for folds in ([flawless], [one, flawless]):
        assert StandInTemperature.fit(val, folds=folds).value == approx(usual, 1e-4)


def test_a_telling_score_calibrates_both_sides_and_changes_no_answer():
    *folds, (val, *sides) = (fold(seed, 3000, novelty=6) for seed in (1, 2, 3))

    def worse(kind):
        found = list(map(kind.fit(val, folds=folds, corrected=False), sides))
        assert all((a.predicted == b.predicted).all() for a, b in zip(found, sides, strict=True))
        return max(ece(side.confidence, side.correct, side.weights) for side in found)

    assert worse(NoveltyTemperature) < 0.6 * worse(StandInTemperature)


def test_a_factor_carries_over_to_a_model_of_another_scale():
    val, _, unseen = one = fold()
    fitted, sharpen = StandInTemperature.fit(val, folds=[one]), Temperature(0.2)
    assert fitted(sharpen(unseen), sharpen(val)).logits == approx(fitted(unseen).logits)


def test_the_forecasts_intervals_hold_the_gaps_of_simulated_new_subtypes():
    """Subtypes differ in difficulty, and a fold's gap is wider by the assumed factor."""
    generator, labels, held = np.random.default_rng(0), np.repeat(np.arange(8), 40), []

    def answers(accuracy, kinds):
        subtypes = labels * 9 + generator.choice(kinds, len(labels))
        chance = generator.normal(accuracy, 0.15 * (accuracy < 0.8), 72)[subtypes]
        wrong = generator.random(len(labels)) > chance
        return predictions(3 * np.eye(8)[(labels + wrong) % 8], labels, subtypes)

    for _ in range(40):
        seen = [answers(0.9, [k for k in range(3) if k != n]) for n in range(3)]
        folds = [Outputs(s, s, answers(0.9 - 0.2 * 1.5**0.5, [n])) for n, s in enumerate(seen)]
        found = forecast(folds, resamples=40).loc["accuracy"]
        held.append(found["low"] < 0.9 - answers(0.7, [3, 4]).correct.mean() < found["high"])
        assert found["high"] - found["low"] < 0.45
    assert np.mean(held) >= 0.9


def test_signals_ignore_a_scores_scale_and_combine_as_scikit_learn_does():
    val, seen, unseen = one = fold(novelty=1)
    stretched = [replace(s, scores={"hint": np.exp(s.scores["hint"])}) for s in (unseen, val)]
    assert signals.signals(*stretched, ["hint"]) == approx(signals.signals(unseen, val, ["hint"]))
    inputs = np.vstack([signals.signals(side, val, ["msp", "hint"]) for side in (seen, unseen)])
    oracle = LogisticRegression(C=1 / (2 * signals.RIDGE), fit_intercept=False, tol=1e-10)
    oracle.fit(inputs, np.arange(1800) >= 900, np.r_[seen.weights, unseen.weights] / 2)
    assert signals.CombinedDetector.fit([one], ["msp", "hint"]).weights == approx(
        oracle.coef_[0], abs=1e-4
    )


def test_a_threshold_covers_the_held_out_subtypes():
    val, _, unseen = one = fold()
    covered = log_losses(Temperature.fit(val)(unseen)) <= stand_in_threshold([one], 0.1, 1)
    assert 0.9 <= unseen.weights @ covered < 0.9 + unseen.weights.max()


def test_detectors_agree_with_scipy():
    generator = np.random.default_rng(0)
    labels = np.arange(300) % 3
    train, queries = (
        generator.normal(size=(300, 4)) + labels[:, None],
        generator.normal(size=(700, 4)),
    )
    tenth = np.sort(cdist(queries, train, "cosine"))[:, 9]
    assert detectors.nearest_neighbours(train)(queries) == approx(tenth, abs=1e-5)
    centroids = np.array([train[labels == label].mean(0) for label in range(3)])
    near, far = (
        cdist(queries, centres, "mahalanobis", VI=np.linalg.inv(np.cov(spread.T, bias=True))).min(1)
        ** 2
        for centres, spread in (
            (centroids, train - centroids[labels]),
            (train.mean(0)[None], train),
        )
    )
    assert detectors.relative_mahalanobis(train, labels)(queries) == approx(near - far, abs=0.02)


def test_an_ensemble_averages_probabilities_and_notices_disagreement():
    members = [predictions([[50, 0], [1, 0]], [0, 0]), predictions([[0, 50], [1, 0]], [0, 0])]
    joined = ensemble(members)
    assert np.exp(joined.log_probabilities) == approx(np.array([[0.5, 0.5], softmax([1, 0])]))
    assert joined.scores["disagreement"] == approx([np.log(2), 0])


def trained(study, tmp_path, **changes):
    study = study.varied(**{"epochs": 3, "controls": ["remedies"]} | changes)
    (tmp_path / "p.yml").write_text(study.model_dump_json())
    assert main(["train", "-f", str(tmp_path / "p.yml")]) == 0
    return study


def test_other_unseen_images_and_labels_change_nothing_fitted_or_chosen(
    study, catalog, tmp_path, monkeypatch
):
    timm.models.save_for_hf(timm.create_model("test_vit"), tmp_path / "b", safe_serialization=True)
    study = study.varied(opinion_backbone=str(tmp_path / "b"), backbone_size=32)
    both = ["remedies", "second_opinion"]
    first = Comparison(trained(study, tmp_path, controls=both))
    hidden = catalog.table["subtype"].isin(first.run.manifest.unseen_subtypes).to_numpy()
    pixels = np.where(hidden[:, None, None, None], 255 - catalog.pixels[::-1], catalog.pixels)
    monkeypatch.setitem(
        BENCHMARKS,
        "glyphs",
        BENCHMARKS["glyphs"]._replace(catalog=lambda _: Catalog(catalog.table, pixels)),
    )
    other = trained(study, tmp_path, runs_dir=tmp_path / "other", controls=both)
    for run in {r for r in controls.finished(controls.with_controls(other)) if not r.auxiliary}:
        replace(run.unseen, labels=run.unseen.labels[::-1]).save(run.folder / "test_unseen.npz")
    second = Comparison(other)

    def fitted(comparison):
        for method in comparison.methods:
            if ":" not in method.name and method != ORACLE:  # the examples cannot be saved
                comparison.calibrator(method).save(tmp_path / "c.json")
                yield (tmp_path / "c.json").read_text()
        yield comparison.calibrated(Method("plain", ISOTONIC))[0].logits.tolist()
        yield comparison.recommended, comparison.cross_validation().to_dict()
        yield comparison.detection(0).query("split == 'held_out'")["value"].tolist()
        yield stand_in_threshold(comparison.folds["plain"], 0.1, 0.5)

    assert len(first.methods) == 27 and list(fitted(first)) == list(fitted(second))
    before, after = (
        each.estimates(0).query("metric == 'nll' and split == 'unseen'") for each in (first, second)
    )
    assert (before["value"] != after["value"]).all()


def test_with_one_seen_subtype_the_methods_say_so(study, tmp_path, capsys):
    trained(study, tmp_path, seen_per_supertype=1, epochs=1)
    capsys.readouterr()
    assert main(["remedies", "-f", str(tmp_path / "p.yml"), "--json"]) == 0
    rows = {
        row["method"]: row
        for row in json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    }
    assert rows["temperature"]["recommended"] != rows["none"]["recommended"]
    assert rows["novelty_temperature"]["ece_unseen"] is None
    assert "No supertype has two seen subtypes" in rows["stand_in_temperature"]["unavailable"]
