"""What all calibrators share, and the rule that recommends one."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax

from helpers import audit_table, logits_of, predictions, with_probabilities
from subtype_shift import audit
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.cli import main
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.remedies.calibrators import NoveltyTemperature, StandInTemperature
from subtype_shift.remedies.choosing import KINDS, load_calibrator, recommend
from subtype_shift.remedies.second_opinion import SecondOpinion
from subtype_shift.study import Study
from subtype_shift.tables import read_folds, read_reference, read_table
from test_second_opinion import tables

RELEASED = Path(__file__).parent / "released" / "calibrators"


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_fitted_saved_loaded_and_applied_alike(kind, tmp_path):
    folds, reference, live = tables()
    fitted = kind.fit(reference, folds=folds, unseen_share=0.3)
    fitted.save(tmp_path / "c.json")
    live.to_csv(tmp_path / "live.csv", index=False)
    loaded, expected = load_calibrator(tmp_path / "c.json"), fitted.apply(live)
    assert type(loaded) is kind and expected.sum(axis=1) == approx(1)
    assert abs(expected - softmax(logits_of(live), axis=1)).max() > 0.1
    features = {name: live[name].to_numpy() for name in live.filter(like="feature_")}
    forms = [tmp_path / "live.csv", {"logits": logits_of(live), **features}]
    if kind is not SecondOpinion:  # which needs the features
        forms += [logits_of(live), Predictions(logits_of(live), *[[0] * 200] * 2, list("012"))]
        val = reference.query("split == 'seen_val'")
        names, others = ["pear", "fig", "Apple"], read_folds(folds).folds
        options = {"folds": others, "unseen_share": 0.3}
        for other in (
            kind.fit(logits_of(val), val["label"], classes=names, **options),
            kind.fit(read_reference(val).val, **options),
        ):
            assert other.apply(live) == approx(expected, abs=1e-4)
    for form in forms:
        assert loaded.apply(form) == approx(expected, abs=1e-5)
    assert loaded.apply(live[:1]) == approx(expected[:1])


@pytest.mark.parametrize("kind", [*(kind.__name__ for kind in KINDS), "FeatureSecondOpinion"])
def test_the_files_of_release_0_3_give_the_probabilities_that_they_gave(kind):
    loaded, classes = load_calibrator(RELEASED / f"{kind}.json"), ["ant", "bee", "cat"]
    logits, hint = np.array([[2, -1, 0.5], [-3, 0, 1], [0, -np.inf, 1]]), np.array([-1.0, 0, 2])
    split = Predictions(logits, [0, 1, 2], [0, 1, 2], classes, {"hint": hint})
    features = np.array([[1.0, 0, -1], [0, 2, 1], [-1, 1, 3]])
    given = {"logits": logits, "score_hint": hint, "features": features}
    if kind == "StandInTemperature":
        with pytest.raises(SubtypeShiftError, match="for_model"):
            loaded.apply(given)
        loaded = loaded.for_model(split.select(np.array([0, 1, 2, 0])))
    if kind == "SecondOpinion":
        theirs = np.array([[0.0, 1, -1], [-1, 0, 2], [1, 1, 0]])
        given = replace(split, opinion=replace(split, logits=theirs))
    expected = json.loads((RELEASED / "probabilities.json").read_text())[kind]
    assert loaded.apply(given, classes) == approx(np.array(expected), abs=1e-7)


def test_what_cannot_be_fitted_loaded_or_applied_says_why(tmp_path):
    folds, reference, live = tables()
    (tmp_path / "other.json").write_text('{"format_version": 1}')
    (tmp_path / "new.json").write_text('{"format_version": 1, "kind": "Isotonic"}')
    per_input = NoveltyTemperature.fit(reference.assign(score_a=1), folds=folds.assign(score_a=1))
    for message, attempt in {
        "folds=": lambda: StandInTemperature.fit(read_folds(folds).folds, 0.5),
        "from 0 to 1": lambda: Temperature.fit(reference, unseen_share=50),
        "not a calibrator": lambda: load_calibrator(tmp_path / "other.json"),
        "Unknown kind": lambda: load_calibrator(tmp_path / "new.json"),
        "holds a Temperature": lambda: VectorScaling.load(RELEASED / "Temperature.json"),
        "score_a": lambda: per_input.apply(live),
        "fitted on logits": lambda: per_input.apply(with_probabilities(live, 2).assign(score_a=1)),
        "backbone's outputs": lambda: load_calibrator(RELEASED / "SecondOpinion.json").apply(live),
    }.items():
        with pytest.raises(SubtypeShiftError, match=message):
            attempt()


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("decimals", [1, 2])
def test_with_zero_probabilities_the_file_gives_the_numbers_that_were_judged(tmp_path, decimals):
    table = audit_table(("a", "b"), skill=0.7)
    table = with_probabilities(table.assign(**3 * table.filter(like="logit_")), decimals)
    splits = read_table(table).with_seen_mix().splits
    found = recommend([Outputs(*splits.values())])
    found.fit(splits["seen_val"]).save(tmp_path / "c.json")
    loaded, seen = load_calibrator(tmp_path / "c.json"), table.query("split == 'test_seen'")
    printed = found.table.set_index(["calibrator", "split"])["value"]["temperature", "seen"]
    assert found.name == "temperature" and (logits_of(seen) == 0).mean() > 0.2
    row_by_row = np.vstack([loaded.apply(seen[n : n + 1]) for n in range(len(seen))])
    for given in (loaded.apply(seen), loaded.apply(np.log(logits_of(seen))), row_by_row):
        correct = np.array(["a", "b"])[given.argmax(axis=1)] == seen["label"]
        assert ece(given.max(axis=1), correct) == approx(printed, abs=1e-6)


def model(seed, rows=3000, seen=1.0, unseen=1.0):
    """A model whose logits are `seen` and `unseen` times the true ones."""
    generator, splits = np.random.default_rng(seed), []
    for place, scale in enumerate((seen, seen, unseen)):
        true = generator.normal(0, 1.5, (rows, 4))
        labels = (true + generator.gumbel(size=true.shape)).argmax(axis=1)
        subtypes = 3 * labels + (2 if place == 2 else generator.integers(2, size=rows))
        splits.append(predictions(scale * true, labels, subtypes))
    return Outputs(*splits)


@pytest.mark.parametrize(
    "seen, unseen, share, without_folds, with_folds",
    [
        (1, 1, 0.5, "none", "none"),
        (3, 3, 0.5, "temperature", "temperature"),
        (1, 3, 0, "none", "none"),
        (1, 3, 0.9, "none", "stand_in_temperature"),
        (0.6, 1, 0.95, "none", "none"),  # a temperature would make the unseen inputs overconfident
        (0.6, 1, 0, "temperature", "temperature"),
    ],
)
def test_the_rule_on_models_of_known_temperature(seen, unseen, share, without_folds, with_folds):
    folds = [model(seed, seen=seen, unseen=unseen) for seed in range(3)]
    assert recommend(folds[:1], share).name == without_folds
    found = recommend(folds, share)
    assert found.name == with_folds and type(found.fit(folds[0].val)) is Temperature
    ece = found.table.pivot(index="calibrator", columns="split", values="value")
    assert ece["expected"].to_numpy() ** 2 == approx(
        ece[["seen", "unseen"]] ** 2 @ [1 - share, share]
    )


def test_noise_rarely_gets_a_calibrated_model_a_calibrator():
    names = [recommend([model(seed, rows)]).name for seed in range(50) for rows in (40, 400)]
    assert names.count("none") >= 97


def test_an_own_calibrator_must_keep_accuracy_and_be_saveable_to_be_recommended():
    class Guess(Temperature):  # calibrated, and useless
        def __call__(self, split):
            return replace(split, logits=np.zeros_like(split.logits))

    overconfident = [model(0, seen=1, unseen=4)]
    own = {"guess": lambda *_, **__: Guess(1), "plain": lambda *_, **__: Temperature(2).__call__}
    assert recommend(overconfident, own=own).name == "none"
    assert recommend(overconfident, own={"ours": lambda *_, **__: Temperature(2)}).name == "ours"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """A model and its folds, as a table and as the options that name their imported runs."""
    monkeypatch.chdir(tmp_path)
    parts = []
    for seed in range(4):
        splits = zip(
            ("seen_val", "test_seen", "test_unseen"), model(seed, 1500, 1.2, 3), strict=True
        )
        for name, split in splits:
            kinds = (split.subtypes + seed) % 3 if seed < 3 else split.subtypes % 3
            rows = pd.DataFrame(split.logits, columns=list("abcd")).add_prefix("logit_")
            labels = np.array(list("abcd"))[split.labels]
            subtypes = np.char.add(labels, kinds.astype(str))
            parts.append(rows.assign(split=name, label=labels, subtype=subtypes, fold=seed))
    table = pd.concat(parts, ignore_index=True)
    table.query("fold < 3").to_csv("folds.csv", index=False)
    table.query("fold == 3").drop(columns="fold").to_csv("model.csv", index=False)
    for name in ("model.csv", "folds.csv"):
        assert main(["import", name, "--benchmark=pets", "--model=net", "--runs-dir=runs"]) == 0
    return [
        "-p",
        "benchmark",
        "pets",
        "-p",
        "models",
        "net",
        "-p",
        "resamples",
        "20",
        "--runs-dir=runs",
    ]


def test_remedies_gives_an_own_calibrator_the_folds_and_saves_what_it_printed(imported, capsys):
    Path("own_fits.py").write_text(
        "from dataclasses import replace\n"
        "def halved(val):\n"
        "    return lambda split: replace(split, logits=split.logits / 2)\n"
        "def counted(val, folds, unseen_share):\n"
        "    return lambda split: replace(split, logits=split.logits * unseen_share / len(folds))\n"
    )
    capsys.readouterr()
    options = ["-p", "calibrators", "own_fits:halved,own_fits:counted", "--unseen-share=0.9"]
    assert main(["remedies", *imported, *options, "--json", "--calibrator=c.json"]) == 0
    rows = {row["method"]: row for row in json.loads(capsys.readouterr().out)}
    (run,) = Study(benchmark="pets", models="net", runs_dir="runs").runs()
    assert rows["stand_in_temperature"]["recommended"]
    for name, calibrator in {
        "stand_in_temperature": load_calibrator("c.json"),
        "own_fits:halved": Temperature(2),
        "own_fits:counted": Temperature(3 / 0.9),
    }.items():
        found = calibrator.apply(run.unseen.logits).max(axis=1)
        weights = run.unseen.with_class_mix(np.bincount(run.seen.labels)).weights
        assert rows[name]["ece_unseen"] == approx(ece(found, run.unseen.correct, weights))
    assert main(["remedies", *imported, "--calibrator=folds.csv"]) == 1


@pytest.mark.parametrize("share, name", [(0, "temperature"), (0.8, "stand_in_temperature")])
def test_audit_and_remedies_agree_on_the_same_folds(imported, capsys, share, name):
    found = audit("folds.csv", unseen_share=share)
    assert main(["remedies", *imported, f"--unseen-share={share}", "--calibrator=c.json"]) == 0
    assert f"use {name}:" in capsys.readouterr().out
    assert found.to_dict()["recommended"] == name
    assert found.calibrator("model.csv").value == approx(load_calibrator("c.json").value)
