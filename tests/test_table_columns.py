"""What a table's columns may mean, and what they cannot."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, log_softmax, logsumexp, softmax

from helpers import audit_table, logits_of, with_probabilities
from reading_helpers import content_of
from subtype_shift import SubtypeShiftError
from subtype_shift.tables import read_chunks, read_folds, read_table

CLASSES = ["cat", "dog", "fish"]
TABLE = audit_table(CLASSES).round(3)
LOGITS, TEXT = logits_of(TABLE), TABLE[["split", "label", "subtype"]]
POSITIONS = TABLE["label"].map(CLASSES.index)
EXPECTED = content_of(read_table(TABLE))


def with_values(values, prefix="logit_", names=CLASSES, text=TEXT):
    return text.join(pd.DataFrame(values, columns=names).add_prefix(prefix))


@pytest.mark.parametrize("classes", [2, 3, 100])
@pytest.mark.parametrize("decimals, total", [(20, 1), (3, 1), (2, 1), (1, 1), (1, 100)])
def test_probabilities_named_as_logits_are_refused(classes, decimals, total):
    logits = np.random.default_rng(0).normal(0, 3, (50, classes))
    outputs = {"logits": (total * softmax(logits, axis=1)).round(decimals)}
    with pytest.raises(SubtypeShiftError, match="logits are probabilities"):
        list(read_chunks(outputs))
    assert next(read_chunks({"logits": logits.round(decimals)})).kind == "logit"


def test_probabilities_in_one_split_are_refused():
    unseen = (TABLE["split"] == "test_unseen").to_numpy()[:, None]
    with pytest.raises(SubtypeShiftError, match="logits of test_unseen are probabilities"):
        read_table(with_values(np.where(unseen, softmax(LOGITS, axis=1), LOGITS)))


def test_similarities_are_logits_and_log_probabilities_have_no_energy():
    assert read_table(with_values(0.2 + LOGITS / 100)).kind == "logit"
    assert read_table(with_values(log_softmax(LOGITS, axis=1))).kind == "prob"


DERIVED = {
    "best": LOGITS.max(axis=1),
    "worst": LOGITS.min(axis=1),
    "average": LOGITS.mean(axis=1).round(3),
    "total": LOGITS.sum(axis=1).round(3),
    "lse": logsumexp(LOGITS, axis=1).round(3),
    "margin": np.ptp(np.sort(LOGITS)[:, 1:], axis=1),
    "true": LOGITS[np.arange(len(LOGITS)), POSITIONS],
}


@pytest.mark.parametrize("name", DERIVED)
def test_a_derived_column_is_refused_by_name(name):
    with pytest.raises(SubtypeShiftError, match=f"column 'logit_{name}' (is the|looks derived)"):
        read_table(TABLE.assign(**{f"logit_{name}": DERIVED[name]}))


def test_derived_columns_among_probabilities_or_in_pairs():
    table = with_probabilities(TABLE)
    with pytest.raises(SubtypeShiftError, match="'prob_max' is the maximum"):
        read_table(table.assign(prob_max=logits_of(table).max(axis=1)))
    with pytest.raises(SubtypeShiftError, match="'logit_sum' looks derived"):
        read_table(TABLE.assign(logit_max=DERIVED["best"], logit_sum=DERIVED["total"]))


@pytest.mark.parametrize("values", [LOGITS[::-1, 0], -np.inf, -100.0])
def test_a_class_without_rows_is_still_a_class(values):
    found = read_table(TABLE.assign(logit_Max=values, logit_wolf=values))
    assert found.splits["test_seen"].classes == [*CLASSES, "Max", "wolf"]
    assert found.notes[-1] == "Classes with a column but no rows (2): Max, wolf."
    assert read_table(TABLE.assign(logit_gap=values), [*CLASSES, "gap"])


@pytest.mark.parametrize("prefix, top", [("logit_", 5), ("prob_", 5), ("prob_", 3)])
def test_columns_sorted_by_rank_are_refused(prefix, top):
    ranked = -np.sort(-softmax(np.random.default_rng(0).normal(size=(len(TEXT), 5)), axis=1))
    values = np.log(ranked) if prefix == "logit_" else ranked
    with pytest.raises(SubtypeShiftError, match="columns are sorted in every row"):
        read_table(with_values(values[:, :top], prefix, range(top), TEXT.assign(label=POSITIONS)))


def test_named_classes_may_be_in_the_same_order_in_every_row():
    rare = np.linspace(0.01, 0.2, len(TEXT))[:, None] * [1, 0.2]
    table = with_values(np.c_[1 - rare.sum(axis=1), rare], "prob_")
    assert read_table(table).splits["test_seen"].predicted.max() == 0
    assert next(read_chunks(table.filter(like="prob_"), CLASSES)).logits.shape == LOGITS.shape


def test_an_ordinal_models_middle_logit_may_be_the_mean_of_the_others():
    table = with_values(LOGITS[:, :1] * [0, 1, 2])
    assert read_table(table).splits["test_seen"].classes == CLASSES
    assert next(read_chunks(table.filter(like="logit_"), CLASSES)).classes == CLASSES


def test_sigmoid_outputs_named_as_logits_get_a_note():
    (note,) = read_table(with_values(expit(LOGITS))).notes
    assert "between 0 and 1" in note


@pytest.mark.parametrize("blank", [False, True])
def test_a_fold_column_of_another_kind_changes_nothing(blank):
    table = TABLE.assign(feature_a=LOGITS[:, 0])
    folds = pd.Series(table.index % 5).mask(blank & (table["split"] != "seen_val"))
    found = read_table(table.assign(fold=folds), keep=["fold"])
    assert content_of(found) == EXPECTED and not found.folds
    assert found.notes[0].startswith("The column fold is not used")


def test_a_binary_model_may_always_favour_one_class_and_overshoot_one():
    rare = np.linspace(0, 0.3, len(TEXT))
    table = TEXT.assign(label=POSITIONS % 2, prob_0=1.00001 - rare, prob_1=rare)
    assert read_table(table).splits["test_seen"].predicted.max() == 0


@pytest.mark.parametrize(
    "column, labels, classes, positive",
    [
        ("{}_1", [0, 1], None, "1"),
        ("{}_1", [False, True], None, "1"),
        ("{}_true", [False, True], None, "True"),
        ("{}", [False, True], None, "True"),
        ("{}", [-1, 1], None, "1"),
        ("{}_ham", ["spam", "ham"], None, "ham"),
        ("{}_spam", [0, 1], ["ham", "spam"], "spam"),
        ("{}_ham", [True, False], ["ham", "spam"], "ham"),
        ("{}", ["spam", "ham"], ["spam", "ham"], "ham"),
    ],
)
@pytest.mark.parametrize("kind", ["logit", "prob"])
def test_one_column_is_a_binary_model(kind, column, labels, classes, positive):
    is_positive, odds = (POSITIONS == 0).to_numpy(), LOGITS[:, 0] - 2
    table = TEXT.assign(label=np.array(labels)[is_positive.astype(int)])
    table[column.format(kind)] = odds if kind == "logit" else expit(odds)
    found = read_table(table, classes).splits["test_seen"]
    rows, place = (TEXT["split"] == "test_seen").to_numpy(), found.classes.index(positive)
    chance = np.exp(found.log_probabilities[:, place])
    assert np.sort(chance[found.labels == place]) == approx(
        np.sort(expit(odds[rows & is_positive]))
    )
    assert found.correct.sum() == ((odds > 0) == is_positive)[rows].sum()


@pytest.mark.parametrize(
    "table, classes, message",
    [
        (TEXT.assign(prob_cat=0.3), None, "one prob column.*cat, dog, fish"),
        (TEXT.assign(label=POSITIONS % 2, prob_cat=0.3), None, "one prob column.*--classes"),
        (TEXT.assign(label=POSITIONS % 2, logit=expit(LOGITS[:, 0])), None, "between 0 and 1"),
        (TABLE.assign(label=POSITIONS), None, "label '0'.*--classes"),
        (TABLE.assign(label=POSITIONS + 1), CLASSES, "label 3, but there are 3 classes"),
        (TABLE, ["cat", "dog"], "fish is not among them"),
        (TABLE, ["cat", "dog", "wolf"], "'logit_fish' is not one of the classes"),
        (TABLE, ["cat", "dog", "dog"], "a name of its own"),
        (TABLE, "cat,dog,fish", "a list of names"),
        (TABLE[:0], None, "no rows"),
        (LOGITS, None, "not ndarray"),
    ],
)
def test_what_is_ambiguous_is_refused(table, classes, message):
    with pytest.raises(SubtypeShiftError, match=message):
        read_table(table, classes)


def test_integer_labels_follow_the_order_of_classes_and_not_of_the_columns():
    assert content_of(read_table(TABLE.assign(label=2 - POSITIONS), CLASSES[::-1])) == EXPECTED
    numbered = with_values(LOGITS, names=range(3), text=TEXT.assign(label=POSITIONS))
    assert content_of(read_table(numbered.iloc[:, ::-1], CLASSES)) == EXPECTED


def test_lists_of_batches_and_of_rows_in_any_precision():
    logits, labels = torch.tensor(LOGITS).bfloat16(), torch.tensor(POSITIONS)
    expected = content_of(read_table(with_values(logits.float().numpy())))
    for size in (50, 1):
        batches = {"logits": list(logits.split(size)), "labels": list(labels.split(size))}
        assert (
            content_of(read_table({**TEXT.drop(columns="label"), **batches}, CLASSES)) == expected
        )
    assert content_of(read_table({**TEXT, "logits": list(logits)}, CLASSES)) == expected


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"labels": [0, 1, 2, 1]}, "Row 2 .* label 2, but there are 2 classes"),
        ({"labels": [0, 1, 0]}, "4 rows, but label has shape"),
        ({"labels": np.eye(2)[[0, 1, 0, 1]]}, "4 rows, but label has shape"),
        ({"classes": [1, 0]}, "names or positions"),
        ({"classes": ["a"]}, "2 columns, but there are 1 classes"),
        ({"logits": [[0, 1], [1]]}, "differ in length"),
        ({"logits": np.ones((4, 2, 2))}, "a row for each example"),
        ({"probs": np.eye(2)[[0, 1, 0, 1]]}, "both logits and probs"),
        ({"features": [[0], [1], [np.inf], [0]]}, "Row 2 .*features"),
    ],
)
def test_bad_arrays_name_the_cause(changes, message):
    arrays = {"logits": LOGITS[:4, :2], "labels": [0, 1, 0, 1], "classes": ["a", "b"]}
    with pytest.raises(SubtypeShiftError, match=message):
        read_table(arrays | {"split": ["test_seen"] * 2 + ["test_unseen"] * 2} | changes)


def test_empty_rows_of_a_frame_are_skipped_but_counted():
    table = TABLE.reindex([-1, *TABLE.index])
    assert content_of(read_table(table)) == EXPECTED
    table.loc[5, "logit_cat"] = np.nan
    with pytest.raises(SubtypeShiftError, match=r"Row 6 \(counting from 0\) has NaN"):
        read_table(table)


def test_scores_of_any_name_stay_with_their_rows():
    names = {"conformal": "conformal", "Subtypes": "subtypes", "energy": "given energy"}
    found = read_table(TABLE.assign(**{f"score_{name}": TABLE["logit_dog"] for name in names}))
    for name in names.values():
        assert (
            found.splits["test_seen"].scores[name] == found.splits["test_seen"].logits[:, 1]
        ).all()


def test_a_subtype_may_be_seen_in_one_fold_and_unseen_in_another():
    swapped = TABLE.replace({"test_seen": "test_unseen", "test_unseen": "test_seen"})
    swapped = swapped.query("split != 'seen_val'")
    val = TABLE.query("split == 'seen_val'").drop(columns="subtype").assign(subtype="other")
    table = pd.concat([TABLE.assign(fold=0), pd.concat([val, swapped]).assign(fold=1)])
    found = read_folds(table.assign(group=table["logit_cat"]), keep=["group"])
    assert found.fold_names == ["0", "1"]
    assert found.folds[1].seen.logits.tolist() == EXPECTED[2]["test_unseen"][1]
    assert (
        found.kept["seen_val"]["group"].astype(float) == found.splits["seen_val"].logits[:, 0]
    ).all()
    with pytest.raises(SubtypeShiftError, match="on both sides"):
        read_table(table.assign(fold=0), keep=["fold"])


def test_features_stay_with_their_rows():
    train = TABLE.query("split == 'seen_val'").assign(split="train")
    table = pd.concat([TABLE, train]).assign(group=3, feature_a=lambda rows: rows["logit_dog"])
    found = read_table(table, keep=["group"], features=True)
    for name, split in found.splits.items():
        assert (found.features[name][:, 0] == split.logits[:, 1]).all()
    assert (found.features["train"][:, 0] == train["logit_dog"]).all()
    assert (found.train_labels == POSITIONS[train.index]).all()
    assert list(found.kept["train"]["group"]) == ["3"] * len(train)
    assert "train" not in found.splits and not read_table(table).features


def test_a_caller_says_which_splits_it_needs():
    val = TABLE.query("split == 'seen_val'")
    assert list(read_table(val, required=["seen_val"]).splits) == ["seen_val"]
    with pytest.raises(SubtypeShiftError, match=r"test_seen is empty.* only rows of seen_val"):
        read_table(val)


@st.composite
def tables(draw):
    """A few rows of any numbers, under names with separators, quotes and line breaks in them."""
    inner = st.text(",;|\t\"' \n_=aBé中7", max_size=4)
    names = [f"{n}x{draw(inner)}y" for n in range(draw(st.integers(2, 4)))]
    labels = 2 * draw(st.lists(st.sampled_from(names), min_size=1, max_size=4))
    row = st.lists(st.floats(-1e20, 1e20), min_size=len(names), max_size=len(names))
    values = np.array([draw(row) for _ in labels])
    values[0, 0] = -1  # so they are not probabilities
    split = np.repeat(["test_seen", "test_unseen"], len(labels) // 2)
    return with_values(values, names=names, text=pd.DataFrame({"split": split, "label": labels}))


@settings(max_examples=40, deadline=None)
@given(tables(), st.sampled_from(",;|\t"), st.sampled_from(["utf-8", "utf-16"]), st.randoms())
def test_a_saved_table_reads_back_exactly_in_any_order(
    tmp_path_factory, table, separator, encoding, random
):
    shuffled = table.iloc[*(random.sample(range(size), size) for size in table.shape)]
    path = tmp_path_factory.getbasetemp() / "property.csv"
    shuffled.to_csv(path, sep=separator, encoding=encoding, decimal=random.choice(".,"))
    for split, found in read_table(path).splits.items():
        rows = table[table["split"] == split]
        labels = [found.classes[label] for label in found.labels]
        assert sorted(zip(labels, found.logits.tolist(), strict=True)) == sorted(
            zip(rows["label"], logits_of(rows).tolist(), strict=True)
        )


@settings(max_examples=60, deadline=None)
@given(
    st.integers(1, 400),
    st.integers(0, 30),
    st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b","]),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, start, lost, added):
    content = TABLE[200::40].to_csv(index=False).encode()
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(content[:start] + added + content[start + lost :])
    try:
        found = read_table(path)
    except SubtypeShiftError as error:
        assert "damaged or incomplete" not in str(error)  # which would hide a fault of ours
    else:
        assert all(np.isfinite(split.confidence).all() for split in found.splits.values())


@settings(max_examples=30, deadline=None)
@given(st.integers(2, 40), st.integers(2, 8), st.floats(0.5, 20))
def test_rounded_probabilities_keep_their_confidence(classes, decimals, spread):
    exact = softmax(np.random.default_rng(0).normal(0, spread, (10, classes)), axis=1)
    (found,) = read_chunks({"probs": exact.round(decimals)})
    assert np.isfinite(found.logits).all()
    assert softmax(found.logits, axis=1) == approx(exact, abs=classes * 10.0**-decimals)
