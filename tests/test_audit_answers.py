"""Accuracy and confidence are of the answers that a model gives, which may not be its top class."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit, softmax
from sklearn.metrics import accuracy_score, log_loss

from helpers import audit_table, logits_of
from subtype_shift import SubtypeShiftError, audit
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.predictions import Predictions, pooled
from subtype_shift.tables import read_chunks, read_outputs, read_reference, read_table

CLASSES = ["fish", "cat", "dog"]
TABLE = audit_table(CLASSES)
TOP = logits_of(TABLE).argmax(axis=1)
GIVEN = np.where(np.arange(len(TABLE)) % 3, TOP, 0)
NAMES = np.array(CLASSES)[GIVEN]
PROBABILITIES = np.array([[0.4, 0.6, 0], [0.1, 0.9, 0], [0.5, 0.3, 0.2], [0.5, 0.5, 0]])
with np.errstate(divide="ignore"):
    PLAIN = Predictions(np.log(PROBABILITIES), [0, 1, 1, 0], [0, 1, 1, 0], CLASSES)
OWN = Predictions(PLAIN.logits, PLAIN.labels, PLAIN.subtypes, CLASSES, answers=[0, 1, 2, 2])


def test_confidence_is_that_of_the_answer():
    assert OWN.correct.tolist() == [True, True, False, False]
    assert OWN.confidence == approx([0.4, 0.9, 0.2, 0])
    assert OWN.log_odds == approx(logit([0.4, 0.9, 0.2, 0]))
    found, plain = split_metrics(OWN), split_metrics(PLAIN)
    assert found["ece"] == approx((0.6 + 0.1 + 0.2 + 0) / 4) and found["auroc"] == 1
    assert np.exp(OWN.log_probabilities) == approx(PROBABILITIES)
    assert (found["nll"], found["brier"]) == (plain["nll"], plain["brier"])


def test_answers_outlast_selecting_saving_pooling_and_calibrating(tmp_path):
    OWN.save(tmp_path / "own.npz")
    for kept in (Predictions.load(tmp_path / "own.npz"), Temperature(3.0)(OWN)):
        assert kept.predicted.tolist() == [0, 1, 2, 2]
    assert pooled([PLAIN, OWN.select([2, 0])]).predicted.tolist() == [1, 1, 0, 0, 2, 0]
    with pytest.raises(SubtypeShiftError, match=r"Row 1 .* an answer that is not a class"):
        Predictions(PLAIN.logits, PLAIN.labels, PLAIN.labels, CLASSES, answers=[0, 3, 0, 0])


@pytest.mark.parametrize("column", ["prediction", "Y_pred"])
def test_a_model_that_cuts_at_four_fifths_is_audited_as_it_answers(column):
    generator = np.random.default_rng(0)
    chance = generator.random(2000)
    labels, answers = generator.random(2000) < chance, chance > 0.8
    split = np.repeat(["test_seen", "test_unseen"], 1000)
    table = pd.DataFrame({"split": split, "label": labels, "prob": chance, column: answers})
    result = audit(table).to_dict()
    assert result["test_seen"]["accuracy"] == approx(accuracy_score(labels[:1000], answers[:1000]))
    assert result["test_seen"]["nll"] == approx(log_loss(labels[:1000], chance[:1000]))
    own = np.where(answers, chance, 1 - chance)
    assert result["test_seen"]["confidence"] == approx(own[:1000].mean())
    arrays = audit(probs=chance, labels=labels, split=split, predictions=answers).to_dict()
    assert arrays == result


def test_every_reader_gives_the_answers_by_name_or_position():
    val = (TABLE["split"] == "seen_val").to_numpy()
    for table in (TABLE.assign(prediction=NAMES), TABLE.assign(y_pred=GIVEN.astype(float))):
        (chunk,) = read_chunks(table, CLASSES)
        assert (chunk.answers == GIVEN).all()
        assert (chunk.in_order(CLASSES[::-1]).answers == 2 - GIVEN).all()
        assert (read_outputs(table, CLASSES).unlabelled().predicted == GIVEN).all()
        for found in (read_table(table, CLASSES), read_reference(table, CLASSES)):
            assert found.val.correct.mean() == (TABLE["label"] == NAMES)[val].mean()


@pytest.mark.parametrize(
    "values", [np.array(CLASSES)[TOP], TOP, softmax(logits_of(TABLE), axis=1).max(axis=1), np.nan]
)
def test_a_column_of_scores_or_of_top_classes_changes_nothing(values):
    found, expected = (audit(t).to_dict() for t in (TABLE.assign(prediction=values), TABLE))
    assert found | {"notes": []} == expected | {"notes": []}


@pytest.mark.parametrize(
    "columns, message",
    [
        ({"prediction": [*NAMES[:5], "abstain", *NAMES[6:]]}, "Row 5 .* prediction 'abstain'"),
        ({"prediction": [*NAMES[:5], "", *NAMES[6:]]}, "Row 5 .* has no prediction"),
        ({"y_pred": GIVEN}, "List the classes, in the model's order"),
        ({"prediction": NAMES, "y_pred": NAMES[::-1]}, "two different predictions"),
    ],
)
def test_answers_that_cannot_be_told_are_refused(columns, message):
    with pytest.raises(SubtypeShiftError, match=message):
        audit(TABLE.assign(**columns))


def test_a_reference_is_its_seen_val_rows_in_the_models_order(tmp_path):
    val = TABLE.query("split == 'seen_val'")
    others = TABLE.assign(split="production", label="")
    val.drop(columns="split").to_csv(tmp_path / "test_seen.csv")
    for source in (TABLE, pd.concat([others, val]), tmp_path / "test_seen.csv"):
        found = read_reference(source).val
        assert list(found.classes) == CLASSES and np.ptp(found.weights) < 1e-12
        assert np.sort(found.logits, axis=0) == approx(np.sort(logits_of(val), axis=0))
    assert read_reference(OWN).val is OWN
    binary = read_reference({"prob_spam": [0.9, 0.2], "label": ["spam", "ham"]}).val
    assert list(binary.classes) == ["ham", "spam"]
    for source, message in [(others, "no seen_val rows"), (val.assign(fold=val.index), "folds")]:
        with pytest.raises(SubtypeShiftError, match=message):
            read_reference(source)


def test_zeros_are_filled_alike_in_any_batch_of_probabilities_or_their_logarithms():
    rounded = softmax(4 * logits_of(TABLE), axis=1).round(2)
    whole = read_outputs({"probs": rounded})
    assert whole.step == 0.01 and (rounded == 0).any() and np.isfinite(whole.logits).all()
    with np.errstate(divide="ignore"):
        for source in ({"probs": rounded[:3]}, np.log(rounded[:3])):
            assert (read_outputs(source, step=whole.step).logits == whole.logits[:3]).all()
