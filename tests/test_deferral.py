import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit, softmax

from helpers import audit_table, logits_of, with_probabilities
from miniatures import own_folders
from subtype_shift import SubtypeShiftError, audit, load_calibrator
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.cli import main
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.remedies.choosing import recommend
from subtype_shift.remedies.deferral import choose_rule
from subtype_shift.study import Study


def answers(confidence, right, subtypes=0):
    """A binary model that always answers 0, on rows that count equally."""
    logits = np.column_stack([logit(confidence), np.zeros(len(right))])
    subtypes = np.broadcast_to(subtypes, len(right))
    return Predictions(logits, 1 - np.asarray(right, int), subtypes, ["a", "b"]).with_own_mix()


def calibrated(seed, rows=20_000, subtypes=100, luck=0.0):
    """Confidence is uniform on (0.5, 1), so the error above t is (1 - t) / 2."""
    generator = np.random.default_rng(seed)
    confidence, subtype = generator.uniform(0.5, 1, rows), np.arange(rows) % subtypes
    chance = confidence + np.linspace(-luck, luck, subtypes)[subtype] * (1 - confidence)
    return answers(confidence, generator.random(rows) < chance, subtype)


def command(*words):
    return main(list(map(str, words)))


def test_the_threshold_of_a_calibrated_model_is_known():
    rule = choose_rule(calibrated(0), calibrated(1), 0.5, 0.1)
    assert rule[1:] == pytest.approx((0.8, 0.4, 0.1), abs=0.02) and rule.error < 0.1
    assert choose_rule(calibrated(0), calibrated(1), 0.5, 0.3)[1:3] == pytest.approx((0, 1))


def test_few_subtypes_get_a_wider_margin():
    few, many = (
        choose_rule(calibrated(0), calibrated(1, subtypes=n, luck=0.9), 1, 0.1) for n in (4, 400)
    )
    assert few.error < 0.085 < 0.09 < many.error < 0.1


def test_tied_answers_are_kept_or_deferred_together():
    rows = answers([0.9] * 1000 + [0.7] * 1000, [1] * 990 + [0] * 10 + [1, 0] * 500)
    assert choose_rule(rows, rows, 0.5, 0.1)[1:] == pytest.approx((0.8, 0.5, 0.01))


def test_a_handful_of_right_answers_proves_nothing():
    rows = answers([0.99] * 3 + [0.7] * 200, [1] * 3 + [1, 0] * 100)
    assert choose_rule(rows, rows, 0.5, 0.1).threshold is None


def test_an_impossible_target_saves_no_rule(tmp_path, capsys):
    table, rule = tmp_path / "t.csv", tmp_path / "rule.json"
    audit_table().to_csv(table, index=False)
    assert command("audit", table, "--max-error", 0.001, "--calibrator", rule) == 1
    assert "No threshold can" in capsys.readouterr().err and not rule.exists()
    result = audit(table, max_error=0.001)
    assert result.to_dict()["deferral"]["threshold"] is None and "No threshold can" in str(result)
    with pytest.raises(SubtypeShiftError, match="must be a share"):
        audit(table, max_error=10)


def test_apply_decides_row_for_row(tmp_path, monkeypatch):
    monkeypatch.setattr("subtype_shift.tables.from_text.CHUNK_BYTES", 4096)
    table = with_probabilities(audit_table(), 2)
    rule, log, out = (tmp_path / name for name in ("rule.json", "log.csv", "out.csv"))
    audit(table, max_error=0.3).calibrator().save(rule)
    assert json.loads(rule.read_text())["format_version"] == 2
    rows = table.assign(id=[f"{n:04}" for n in range(len(table))], label="a new class")
    rows[rows.columns[::-1]].to_csv(log, index=False)
    for _ in range(2):  # it may replace its own output
        assert command("apply", rule, log, "--out", out) == 0
    found, calibrator = pd.read_csv(out, dtype={"id": str}), load_calibrator(rule)
    expected = calibrator.apply(table)
    assert found["id"].tolist() == rows["id"].tolist()
    assert logits_of(found) == pytest.approx(expected)
    assert found["confidence"].to_numpy() == pytest.approx(expected.max(axis=1))
    assert (found["defer"] == (expected.max(axis=1) < calibrator.threshold)).all()
    kept = (found["prediction"] == table["label"])[~found["defer"] & (table["split"] != "seen_val")]
    assert 0.7 < kept.mean() < 0.8
    assert command("apply", rule, log, "--out", log) == 1
    with pytest.raises(SubtypeShiftError, match="3 classes"):
        calibrator.decide({"logits": np.eye(2) * 3})


def test_a_plain_temperature_is_still_version_1_and_defers_nothing(tmp_path):
    Temperature(2.0).save(path := tmp_path / "t.json")
    stored = {"format_version": 1, "kind": "Temperature", "value": 2.0, "caveat": ""}
    assert json.loads(path.read_text()) == stored
    log = pd.DataFrame({"logit_a": [2.0], "logit_b": [0.0], "prediction": ["b"]}, [7])
    (row,) = load_calibrator(path).decide(log).itertuples()
    assert row[:4] == (7, "b", pytest.approx(1 / (1 + np.e)), False)


def test_frames_of_numbers_are_logits():
    table, names = audit_table(), ["cat", "dog", "fish"]
    vector = VectorScaling.fit(logits := logits_of(table), table["label"], classes=names)
    backwards = pd.DataFrame(logits, columns=names)[names[::-1]]
    assert vector.apply(backwards)[:, ::-1] == pytest.approx(vector.apply(logits))
    with pytest.raises(SubtypeShiftError, match="a column for each"):
        vector.apply(backwards.assign(extra=1.0))
    whole = pd.DataFrame([[4, -2]], columns=["logit0", "logit1"])
    assert Temperature(2.0).apply(whole)[0] == pytest.approx(softmax([2, -1]))
    assert Temperature(2.0).apply(np.empty((0, 3))).shape == (0, 3)


def test_a_calibrator_that_harms_the_deployed_model_is_passed_over():
    def too_sure(seed, factor):
        rows = calibrated(seed, 3000)
        return answers(1 / (1 + np.exp(-factor * rows.log_odds)), rows.correct, rows.subtypes)

    folds = [Outputs(*(too_sure(3 * n + k, 3) for k in range(3))) for n in range(2)]
    own = {"third": lambda *_, **__: Temperature(3.0)}
    # With no error in seen_val, the folds' factor is used alone, whatever the deployed model.
    folds = [fold._replace(val=fold.val.select(fold.val.correct)) for fold in folds]
    assert recommend(folds, 0.2, own=own, reference=too_sure(9, 3)).name != "none"
    found = recommend(folds, 0.2, own=own, reference=too_sure(9, 1))
    assert found.name == "none" and "third" in found.reason


def test_an_imported_model_keeps_its_class_mix_and_its_zeros(tmp_path):
    table = audit_table(skill=1.0, unseen_skill=1.0).query("label == 'cat' or index % 2 == 0")
    table = with_probabilities(table, 2)
    table.to_csv(source := tmp_path / "t.csv", index=False)
    names = ["--runs-dir", tmp_path / "runs", "-p", "benchmark", "mine"]
    assert command("import", source, "--model", "m", "--benchmark", "mine", *names[:2]) == 0
    assert command("export", *names, "-p", "models", "m", "--out", tmp_path / "again.csv") == 0
    study = Study(benchmark="mine", models="m", runs_dir=tmp_path / "runs")
    expected = audit(source).calibrator()
    assert expected.value > 1.5
    for subject in (study, tmp_path / "again.csv"):
        assert audit(subject).calibrator().apply(table) == pytest.approx(expected.apply(table))


@pytest.mark.usefixtures("own_cache")
def test_a_catalogue_from_training_to_decisions(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own_folders(
        tmp_path / "photos", {"tea": "drink", "milk": "drink", "pear": "fruit", "bun": "bread"}
    )
    settings = {"benchmark": "folders", "data": "photos", "models": "small_cnn", "image_size": 32}
    settings |= {"epochs": 2, "runs_dir": "runs"}
    half = Study(**settings)
    settings["seen_per_supertype"] = "all"
    (tmp_path / "mine.yml").write_text(json.dumps(settings))
    assert command("train", "-f", "mine.yml") == command("audit", "-f", "mine.yml") - 1 == 0
    assert "trained on every subtype" in capsys.readouterr().err
    assert command("train", "-f", "mine.yml", "-p", "controls", "forecast") == 0
    result = audit(Study(**settings), max_error=0.9)
    assert result.verdict.startswith("This forecast leaves out 2 of the 3 classes")
    assert result.to_dict()["classes_left_out"] == ["bread", "fruit"]
    result.calibrator().save("rule.json")

    assert command("export", "-f", "mine.yml", "--features", "--out", "reference.parquet") == 0
    (run,) = Study(**settings).runs()
    shutil.move("photos", "new")  # predicting needs no training image
    assert command("predict", run.folder, "new", "--out", "log.parquet") == 0
    log, reference = (
        pd.read_parquet(f"{name}.parquet").filter(regex="logit_|feature_")
        for name in ("log", "reference")
    )
    assert list(log) == list(reference) and len(log) == len(reference) == 80
    assert np.sort(log, axis=0) == pytest.approx(np.sort(reference, axis=0), abs=1e-3)
    assert command("apply", "rule.json", "log.parquet", "--out", "out.csv") == 0
    assert {*pd.read_csv("out.csv")["path"]} == {*map(str, tmp_path.glob("new/*/*/*.png"))}
    (tmp_path / "new/broken.png").write_text("no image")
    assert command("predict", run.folder, "new", "--out", "log.parquet") == 1
    assert "broken.png" in capsys.readouterr().err and len(pd.read_parquet("log.parquet")) == 80

    shutil.move("new", "photos")
    (tmp_path / "photos/broken.png").unlink()
    assert command("train", "-f", "mine.yml", "-p", "seen_per_supertype", "half") == 0
    (run,) = half.runs()
    assert {*run.unseen.subtypes} < {"tea", "milk"}
    assert run.seen.weights[run.seen.labels == 1].sum() == pytest.approx(1)
