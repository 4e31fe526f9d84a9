import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from helpers import audit_table
from subtype_shift import SubtypeKFold, SubtypeShiftError, audit, cross_predict
from subtype_shift.cli import main
from subtype_shift.remedies.calibrators import NoveltyTemperature
from subtype_shift.remedies.fold_assignment import assign_folds


def hierarchy(counts, rows=14):
    pairs = [(f"c{c}", f"c{c}s{s}") for c, count in enumerate(counts) for s in range(count)]
    return np.repeat(pairs, rows, axis=0).T


@settings(max_examples=15, deadline=None)
@given(st.lists(st.integers(1, 5), max_size=3), st.integers(2, 4), st.integers(0, 9))
def test_each_spare_subtype_is_held_out_once_and_every_class_is_trained_on(counts, folds, seed):
    labels, subtypes = hierarchy(counts := [4, *counts])
    held_out = []
    for train, test in SubtypeKFold(folds, seed).split(labels, labels, subtypes):
        assert set(labels[train]) == set(labels) and not set(subtypes[train]) & set(subtypes[test])
        assert sorted([*train, *test]) == list(range(len(labels)))
        held_out += set(subtypes[test])
    spare = {s for label, s in zip(labels, subtypes, strict=True) if counts[int(label[1:])] > 1}
    assert sorted(held_out) == sorted(spare)


@pytest.mark.parametrize("crossing", [False, True])
def test_a_group_is_never_on_two_sides_of_training(crossing):
    labels, subtypes = hierarchy([3, 3], rows=40)
    groups = np.arange(240) % 20 if crossing else np.arange(240) // 4  # as speakers, or patients
    table = assign_folds(labels, subtypes, groups)
    side = table["split"].replace("test_unseen", "test_seen")
    assert side.groupby([table["fold"], groups[table["row"]]]).nunique().max() == 1
    assert crossing or len(table) == 3 * 240
    for train, test in SubtypeKFold().split(labels, labels, groups, subtypes=subtypes):
        assert not set(groups[train]) & set(groups[test]) and set(labels[train]) == set(labels)


def test_no_answer_comes_from_a_model_that_trained_on_its_row():
    labels, subtypes = hierarchy([3, 3], rows=60)
    noise = np.random.default_rng(0).normal(size=(360, 3))
    table = cross_predict(KNeighborsClassifier(1), noise, labels, subtypes)
    right = (table["prob_c1"] == 1) == (table["label"] == "c1")
    assert right.groupby(table["split"]).mean().max() < 0.65  # a trained-on row is always right


def test_scikit_learn_takes_the_splitter_and_logits_follow_the_classes():
    images, digits = load_digits(return_X_y=True)
    model, odd = RidgeClassifier(), digits % 2
    assert len(cross_val_score(model, images, odd, groups=digits, cv=SubtypeKFold(5))) == 5
    table = cross_predict(model, pd.DataFrame(images), pd.Series(odd), digits)
    right = (table["logit_1"] > table["logit_0"]) == table["label"]
    accuracy = right.groupby(table["split"]).mean()
    assert accuracy["test_seen"] > 0.9 > accuracy["test_unseen"]


def test_the_command_makes_the_same_folds_and_keeps_other_columns_as_text(tmp_path):
    labels, subtypes = hierarchy([3, 2])
    rows = pd.DataFrame({"Label": labels, " subtype": subtypes, "id": "007", "x": -1.5, "y": "=1"})
    rows.to_csv(source := tmp_path / "labels.csv", sep=";", index=False)
    assert main(["folds", str(source), "--out", str(tmp_path / "folds.csv"), "--seed", "4"]) == 0
    written = pd.read_csv(tmp_path / "folds.csv", dtype={"id": str})
    assert written.loc[0, ["id", "x", "y"]].tolist() == ["007", -1.5, "'=1"]
    inputs, keys = np.arange(70.0)[:, None], ["fold", "row", "split", "subtype"]
    table = cross_predict(LogisticRegression(), inputs, labels, subtypes, cv=SubtypeKFold(3, 4))
    assert written.query("split != 'train'")[keys].values.tolist() == table[keys].values.tolist()
    assert main(["folds", str(source), "--out", str(source)]) == 1


@pytest.fixture(scope="module")
def digit_folds():
    images, digits = load_digits(return_X_y=True)
    return cross_predict(LogisticRegression(), images / 16, digits % 2, digits)


def test_the_audit_forecasts_and_recommends_nothing_that_harms_seen_digits(digit_folds):
    found = (result := audit(digit_folds)).to_dict()
    right = (digit_folds["prob_1"] > 0.5) == digit_folds["label"]
    accuracy = right.groupby(digit_folds["split"]).mean()
    raw = accuracy["test_seen"] - accuracy["test_unseen"]
    assert found["forecast"]["accuracy"]["raw"] == pytest.approx(raw, abs=0.005)
    seen = {name: errors["seen_ece"] for name, errors in found["calibrators"].items()}
    assert seen["stand_in_temperature"] > seen["temperature"] + 0.1
    assert found["recommended"] == "temperature"
    conclusion = result.sections["recommendation"].conclusion
    assert "takes ECE on seen ones from" in conclusion and "without a calibrator" in conclusion
    assert found["calibrators"]["temperature"]["held_out_ece"] > found["test_unseen"]["ece"]


def test_a_score_that_reveals_new_subtypes_is_recommended_and_shipped(
    digit_folds, tmp_path, capsys
):
    table = digit_folds.assign(score_new=(digit_folds["split"] == "test_unseen").astype(float))
    assert "without a calibrator" not in audit(table).sections["recommendation"].conclusion
    table.to_csv(folds := tmp_path / "folds.csv")
    table.query("fold == 0").to_csv(reference := tmp_path / "reference.csv")
    command = ["audit", str(folds), "--json", f"--calibrator={tmp_path}/c.json"]
    assert main(command) == 1 and "--reference" in capsys.readouterr().err
    assert main([*command, f"--reference={reference}"]) == 0
    assert json.loads(capsys.readouterr().out)["recommended"] == "novelty_temperature"
    shipped = NoveltyTemperature.load(tmp_path / "c.json")
    familiar, new = shipped.apply([[3, -1], [3, -1]], {"new": [0, 1]})[:, 0]
    assert familiar > 0.9 and new < 0.75


def test_a_calibrators_reference_is_read_as_the_monitors_is(digit_folds):
    reference = digit_folds.query("fold == 0 and split == 'seen_val'")
    expected = (result := audit(digit_folds)).calibrator(reference)
    plain = reference[["label", "prob_0", "prob_1"]]
    assert result.calibrator(plain) == expected
    named = audit(digit_folds, classes=["even", "odd"])
    assert named.calibrator(plain).value == pytest.approx(expected.value)
    with pytest.raises(SubtypeShiftError, match="different classes"):
        result.calibrator(audit_table())
    with pytest.raises(SubtypeShiftError, match="one model's outputs"):
        result.calibrator(digit_folds)


def test_other_tables_are_not_taken_for_folds_or_point_to_them(digit_folds):
    table = audit_table()
    found = audit(table.assign(fold=table.index % 3))
    assert "forecast" not in found.tables and found.gaps == audit(table).gaps
    with pytest.raises(SubtypeShiftError, match="subtype-shift folds"):
        audit(table.query("split != 'test_unseen'"))
    with pytest.raises(SubtypeShiftError, match="Fold 1 has no seen_val"):
        audit(digit_folds.query("fold != 1 or split != 'seen_val'"))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (hierarchy([1, 1, 1]), "0 subtypes can be held out"),
        (hierarchy([3, 3], rows=2), "no seen_val rows"),
        ((["a", "b"], ["x", "X"]), "more than one label"),
        ((["a", "b"], ["x", None]), "Row 1 .* no subtype"),
        ((["a", "b"], ["x"]), "needs one subtype"),
        ((*hierarchy([3, 3]), None, 1), "at least 2 folds"),
    ],
)
def test_what_cannot_be_folded_is_refused(arguments, cause):
    with pytest.raises(SubtypeShiftError, match=cause):
        assign_folds(*arguments)
