import io
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    cross_val_score,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from helpers import audit_table
from subtype_shift import SubtypeKFold, SubtypeShiftError, audit, cross_predict, load_calibrator
from subtype_shift.cli import main
from subtype_shift.data.folds import assign_folds
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.predictions import SPLITS
from subtype_shift.runs.run import list_runs
from subtype_shift.tables import row_labels

IMAGES, DIGITS = (part[:500] for part in load_digits(return_X_y=True))
IMAGES = IMAGES / 16


def hierarchy(counts, rows=14):
    pairs = [(f"c{c}", f"c{c}s{s}") for c, count in enumerate(counts) for s in range(count)]
    return np.repeat(pairs, rows, axis=0).T


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 5), max_size=3), st.sampled_from([None, 2, 3, 4]), st.integers(0, 9))
def test_each_row_is_tested_once_and_every_class_is_trained_on(counts, folds, seed):
    labels, subtypes = hierarchy(counts := [2, 2, *counts])
    lone, tested = {f"c{c}s0" for c, count in enumerate(counts) if count == 1}, []
    parts = list((cv := SubtypeKFold(folds, seed)).split(labels, labels, subtypes))
    assert len(parts) == cv.get_n_splits(labels, labels, subtypes) == (folds or 2)
    for train, test in parts:
        assert set(labels[train]) == set(labels)
        assert set(subtypes[train]) & set(subtypes[test]) == lone
        assert sorted([*train, *test]) == list(range(len(labels)))
        tested += list(test)
    assert sorted(tested) == list(range(len(labels)))


@pytest.mark.parametrize("counts, folds", [([2, 2, 2], 2), ([5, 2, 1], 2), ([1, 3, 4], 3)])
def test_the_default_splitter_tests_every_class_in_every_fold(counts, folds):
    labels, subtypes = hierarchy(counts)
    guess, options = DummyClassifier(strategy="uniform"), {"scoring": "neg_log_loss"}
    scores = cross_val_score(guess, labels, labels, groups=subtypes, cv=SubtypeKFold(), **options)
    assert scores == pytest.approx([-np.log(3)] * folds)  # NaN, if a class is absent


def test_shipped_folds_keep_their_images_and_a_table_holds_out_the_same_subtypes():
    runs = [run for run in list_runs([SHIPPED_RESULTS]) if run.auxiliary and not run.imported]
    runs = {(run.folder.parent.name, run.spec.stand_in_fold): run for run in runs}
    for run in runs.values():
        for split in SPLITS[1:]:
            assert list(run.manifest.rows(split)["subtype"]) == list(
                run.predictions(split).subtypes
            )
    assert {"1459b56d20", "390ab4a494", "b68e30573e"} <= {
        run.manifest.digest[:10] for run in runs.values()
    }
    for (_, fold), run in runs.items():
        seen = run.manifest.table.groupby("subtype").head(3)
        folds = min(3, seen.groupby("supertype")["subtype"].nunique().max())
        cv = SubtypeKFold(folds, run.record.split.seed)
        _, test = list(cv.split(seen, seen["supertype"], seen["subtype"]))[fold]
        rows = seen["subtype"].iloc[test].value_counts()
        assert sorted(rows.index[rows == 3]) == run.manifest.unseen_subtypes


def test_a_subtype_without_training_rows_is_not_counted_as_seen():
    labels, subtypes = hierarchy([4, 4], rows=60)
    groups = np.arange(480) % 30
    # Each of these groups has one more row, of a rare subtype that follows it wherever it is dealt.
    labels, groups = np.r_[labels, ["c0"] * 9], np.r_[groups, range(9)]
    subtypes = np.r_[subtypes, [f"rare{n}" for n in range(9)]]
    table = assign_folds(labels, subtypes, groups)
    for _, fold in table.assign(subtype=subtypes[table["row"]]).groupby("fold"):
        has = fold.groupby("split")["subtype"].agg(set)
        assert has["seen_val"] | has["test_seen"] <= has["train"]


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


def test_a_precomputed_kernel_gives_what_its_inputs_give():
    plain = cross_predict(SVC(kernel="linear"), IMAGES, DIGITS % 2, DIGITS)
    kernel = cross_predict(SVC(kernel="precomputed"), IMAGES @ IMAGES.T, DIGITS % 2, DIGITS)
    pd.testing.assert_frame_equal(kernel, plain, atol=1e-3)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("groups", [None, np.arange(500) // 2])
@pytest.mark.parametrize("splitter", [SubtypeKFold, GroupKFold])
def test_an_inner_search_gets_the_training_rows_subtypes_and_groups(splitter, groups, routing):
    inner = []

    def score(model, inputs, _):
        inner.append(inputs[:, 0])
        return 0

    search = GridSearchCV(DummyClassifier(), {}, cv=splitter(2), scoring=score)
    with config_context(enable_metadata_routing=routing):
        table = cross_predict(
            make_pipeline(search), np.arange(500)[:, None], DIGITS % 2, DIGITS, groups=groups
        )
    apart = DIGITS if groups is None or splitter is SubtypeKFold else groups
    for fold, first, second in zip(range(3), inner[::2], inner[1::2], strict=True):
        assert not set(apart[first]) & set(apart[second])
        assert not {*first, *second} & set(table["row"][table["fold"] == fold])


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier([("only", DummyClassifier())], cv=2),
        GridSearchCV(DummyClassifier(), {}, cv=SubtypeKFold(2)),
        GridSearchCV(AdaBoostClassifier(n_estimators=1), {}, cv=SubtypeKFold(2)),
    ],
)
def test_composite_estimators_get_their_weights(model):
    weights = {"sample_weight": 1 + 999 * (DIGITS % 2)}
    table = cross_predict(model, IMAGES * 0, DIGITS % 2, DIGITS, params=weights)
    assert (table["prediction"] == 1).all()


def test_fit_gets_its_own_rows_of_further_arguments():
    weights = {"sample_weight": DIGITS % 2}
    table = cross_predict(DummyClassifier(), IMAGES, DIGITS % 2, DIGITS, params=weights)
    assert (table["prob_1"] == 1).all()
    assert len(cross_predict(AdaBoostClassifier(n_estimators=1), IMAGES, DIGITS % 2, DIGITS))


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")),
        GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
        OneVsOneClassifier(RidgeClassifier()),
    ],
)
def test_one_vs_one_scores_are_refused(model, classes):
    with pytest.raises(SubtypeShiftError, match=r"one-vs-one.*CalibratedClassifierCV"):
        cross_predict(model, IMAGES, DIGITS % classes, DIGITS)


@pytest.mark.parametrize(
    "model, inputs",
    [
        (CalibratedClassifierCV(SVC(), cv=2, ensemble=False), IMAGES),
        (OneVsRestClassifier(SVC(kernel="precomputed")), IMAGES @ IMAGES.T),
    ],
)
def test_the_remedies_for_one_vs_one_scores_work(model, inputs):
    seen = cross_predict(model, inputs, DIGITS % 3, DIGITS).query("split == 'test_seen'")
    assert (seen["prediction"] == seen["label"]).mean() > 0.85


def test_accuracy_is_that_of_the_estimators_own_predict():
    cautious = FixedThresholdClassifier(LogisticRegression(), threshold=0.95)
    table = cross_predict(cautious, IMAGES, DIGITS % 2, DIGITS)
    seen = table.query("split == 'test_seen'")
    own, top = (((seen["prob_1"] >= cut) == seen["label"]).mean() for cut in (0.95, 0.5))
    assert own < top - 0.1
    assert audit(table).to_dict()["test_seen"]["accuracy"] == pytest.approx(own)


def test_the_command_makes_the_same_folds_and_keeps_other_columns_as_text(tmp_path):
    labels, subtypes = hierarchy([3, 2])
    rows = pd.DataFrame({"Label": labels, " subtype": subtypes, "id": "007", "x": -1.5, "y": "=1"})
    rows.to_csv(source := tmp_path / "labels.csv", sep=";", index=False)
    assert main(["folds", str(source), "--out", str(tmp_path / "folds.csv"), "--seed", "4"]) == 0
    written = pd.read_csv(tmp_path / "folds.csv", dtype={"id": str})
    assert written.loc[0, ["id", "x", "y"]].tolist() == ["007", -1.5, "=1"]
    inputs, keys = np.arange(70.0)[:, None], ["fold", "row", "split", "subtype"]
    table = cross_predict(LogisticRegression(), inputs, labels, subtypes, cv=SubtypeKFold(None, 4))
    assert written.query("split != 'train'")[keys].values.tolist() == table[keys].values.tolist()
    assert main(["folds", str(source), "--out", str(source)]) == 1


def test_the_command_returns_text_unchanged_and_numbers_rows_as_pandas_does(tmp_path, capsys):
    labels, subtypes = hierarchy([2, 2])
    texts = np.resize(["@you", "+1", "  padded ", "'=1", "e\u0301", "NA", "", 'a,"b"\nc'], 56)
    rows = pd.DataFrame({"label": labels, "subtype": subtypes, " text": texts})
    rows.index = [f"{n:03}" for n in range(56)]
    (source := tmp_path / "labels.csv").write_text(rows.to_csv().replace("\n002", "\n,,,\n\n002"))
    assert main(["folds", str(source)]) == 0
    options = {"dtype": str, "keep_default_na": False}
    written = pd.read_csv(io.StringIO(capsys.readouterr().out), **options)
    expected = pd.read_csv(source, **options).iloc[written["row"].astype(int)]
    assert written.iloc[:, 3:].values.tolist() == expected.values.tolist() and len(written) == 112


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 117, 2), [f"{n}.jpg" for n in range(56)]])
def test_the_command_keeps_parquets_types_and_index(index, tmp_path, monkeypatch):
    monkeypatch.setattr(row_labels, "CHUNK_BYTES", 300)
    labels, subtypes = hierarchy([2, 2])
    columns = {
        "label": pd.Categorical(labels, ["unused", "c1", "c0"]),
        "subtype": subtypes,
        "id": pd.array([2**60 + 1, None] * 28, "Int64"),
    }
    rows = pd.DataFrame(columns, index).rename_axis("file")
    rows.to_parquet(source := tmp_path / "labels.parquet")
    assert main(["folds", str(source), "--out", str(tmp_path / "folds.parquet")]) == 0
    written = pq.read_table(tmp_path / "folds.parquet")
    assert written["id"].to_pylist() == [2**60 + 1, None] * 56
    assert written["file"].to_pylist() == list(index) * 2
    assert written["split"].to_pylist() == list(assign_folds(labels, subtypes)["split"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_refuses_too_many_rows(suffix, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(row_labels, "MOST_ROWS", 55)
    rows = pd.DataFrame(hierarchy([2, 2]).T, columns=["label", "subtype"])
    getattr(rows, f"to_{suffix}")(source := tmp_path / f"labels.{suffix}")
    assert main(["folds", str(source)]) == 1 and "too large" in capsys.readouterr().err


@pytest.fixture(scope="module")
def digit_folds():
    images, digits = load_digits(return_X_y=True)
    return cross_predict(LogisticRegression(), images / 16, digits % 2, digits)


def test_the_audit_forecasts_from_the_folds_own_gap(digit_folds):
    right = (digit_folds["prob_1"] > 0.5) == digit_folds["label"]
    accuracy = right.groupby(digit_folds["split"]).mean()
    raw = accuracy["test_seen"] - accuracy["test_unseen"]
    found = audit(digit_folds).to_dict()["forecast"]["accuracy"]["raw"]
    assert found == pytest.approx(raw, abs=0.005)


def test_a_score_that_reveals_new_subtypes_is_shipped_with_a_reference(
    digit_folds, tmp_path, capsys
):
    table = digit_folds.assign(score_new=(digit_folds["split"] == "test_unseen").astype(float))
    table.to_csv(folds := tmp_path / "folds.csv")
    table.query("fold == 0").to_csv(reference := tmp_path / "reference.csv")
    command = ["audit", str(folds), "--json", f"--calibrator={tmp_path}/c.json"]
    assert main(command) == 1 and "--reference" in capsys.readouterr().err
    assert main([*command, f"--reference={reference}"]) == 0
    assert json.loads(capsys.readouterr().out)["recommended"] == "novelty_temperature"
    rows = pd.DataFrame({"logit_0": 3, "logit_1": -1, "score_new": [0, 1]})
    familiar, new = load_calibrator(tmp_path / "c.json").apply(rows)[:, 0]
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
    with pytest.raises(SubtypeShiftError, match="deployed model's own outputs"):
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
