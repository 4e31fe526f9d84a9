"""The audit's verdict, its gate and its class weights."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from subtype_shift import SubtypeShiftError, audit
from subtype_shift.analysis import pooling
from subtype_shift.analysis.conformal import calibration_scores
from subtype_shift.auditing import wording
from subtype_shift.auditing.evidence import corrected_calibration_gap
from subtype_shift.cli import main
from subtype_shift.locations import PROJECT
from subtype_shift.predictions import Predictions
from subtype_shift.tables import Checked


def exact_table(seen, unseen, confidence=(0.9, 0.9), rows=100):
    """Two classes. `seen` and `unseen` list the exact accuracy of each subtype of a class."""
    records = []
    sides = {"test_seen": seen, "test_unseen": unseen}
    for (split, accuracies), sure in zip(sides.items(), confidence, strict=True):
        for label in "ab":
            for number, accuracy in enumerate(accuracies):
                for row in range(rows):
                    says_a = (row < round(accuracy * rows)) == (label == "a")
                    prob_a = sure if says_a else 1 - sure
                    records.append((split, label, f"{split} {label}{number}", prob_a, 1 - prob_a))
    return pd.DataFrame(records, columns=["split", "label", "subtype", "prob_a", "prob_b"])


GOOD, SILENT = [0.9] * 4, "silent_overconfidence"


@pytest.mark.parametrize(
    "seen, unseen, confidence, finding, scope, words",
    [
        (GOOD, [0.5] * 4, (0.9, 0.9), SILENT, "new", "right 50% of the time while 90% sure"),
        (GOOD, [0.1, 0.8], (0.9, 0.9), SILENT, "these", "more unseen subtypes"),
        (GOOD, [0.5], (0.9, 0.9), SILENT, "these", "at least 4 more"),
        ([0.95] * 4, [0.55] * 4, (0.75, 0.75), SILENT, "new", "20.0 points too sure"),
        ([0.95] * 4, [0.75] * 4, (0.75, 0.75), "none", "new", "loses 20.0 points"),
        (GOOD, [0.6] * 4, (0.9, 0.6), "none", "new", "loses 30.0 points"),
        ([0.6] * 4, GOOD, (0.9, 0.9), "none", "new", "does better, by 30.0 points"),
        (GOOD, GOOD, (0.9, 0.9), "none", "new", "no clear change"),
        (GOOD, GOOD, (0.9, 0.6), "worse_calibration", "new", "30.0 points less sure"),
        ([0.8] * 4, [0.8] * 4, (0.65, 0.95), "worse_calibration", "new", "15.0 points too sure"),
        ([0.5] * 4, [0.2] * 4, (0.9, 0.9), None, "these", "misaligned"),
        ([0.1] * 4, [0.5] * 4, (0.9, 0.9), None, "these", "misaligned"),
    ],
)
def test_exact_cases(seen, unseen, confidence, finding, scope, words):
    found = audit(exact_table(seen, unseen, confidence)).to_dict()
    assert (found["finding"], found["scope"]) == (finding, f"{scope}_subtypes")
    assert words in found["verdict"]


@pytest.mark.parametrize(
    "seen, unseen, confidence, rows, answer",
    [
        (GOOD, [0.5] * 4, (0.9, 0.9), 100, "No. The model is wrong more often"),
        (GOOD, [0.5], (0.9, 0.9), 100, "No, not on the subtypes tested."),
        (GOOD, GOOD, (0.9, 0.6), 100, "No. Confidence is further"),
        ([0.7] * 4, [0.7] * 4, (0.9, 0.9), 100, "No. Confidence is more than 5 points"),
        (GOOD, GOOD, (0.9, 0.9), 100, "Yes"),
        (GOOD, [0.6] * 4, (0.9, 0.6), 100, "Yes"),
        (GOOD, GOOD, (0.9, 0.9), 10, "This audit cannot tell. Confidence may"),
        (GOOD, [0.5], (0.9, 0.9), 4, "This audit cannot tell. There is too little data"),
        ([0.5] * 4, [0.2] * 4, (0.9, 0.9), 100, "This audit cannot tell. The model is at chance"),
    ],
)
def test_the_report_answers_its_question(seen, unseen, confidence, rows, answer):
    found = audit(exact_table(seen, unseen, confidence, rows)).findings
    assert wording.answer(found).startswith(answer)


def test_the_answer_heads_the_report_and_errors_that_cancel_are_no_yes(tmp_path):
    halves = [exact_table([0.8] * 2, [0.8] * 2, (sure, sure), 200) for sure in (0.62, 0.98)]
    result = audit(pd.concat(halves))
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert result.finding == "none" and "Recalibrate:" in page
    assert re.search(r'data\?</p>\s*<div class="verdict">\s*<p>No\. ', page)


@pytest.mark.parametrize(
    "unseen, recalibration, conformal",
    [
        (0.93, "removes most of", "There is no clear shortfall"),
        (0.5, "removes only part of", "The sets fall short of their target"),
        (0.99, "does not help", "There is no clear shortfall"),
    ],
)
def test_each_section_answers_its_question(unseen, recalibration, conformal):
    table = exact_table([0.93] * 2, [unseen] * 2, (0.99, 0.99))
    validation = table.query("split == 'test_seen'").assign(split="seen_val")
    sections = audit(pd.concat([table, validation])).sections
    assert recalibration in sections["recalibration"].conclusion
    assert sections["conformal"].conclusion.startswith(conformal)


def test_intervals_say_what_they_cover():
    table = exact_table(GOOD, [0.2, 0.4, 0.6, 0.8])
    named, bare = audit(table).to_dict(), audit(table.drop(columns="subtype")).to_dict()
    assert (named["interval_scope"], bare["interval_scope"]) == ("new_subtypes", "these_subtypes")
    assert (bare["finding"], bare["scope"]) == (SILENT, "these_subtypes")
    low, bare_low = (each["intervals"]["low"]["test_unseen"]["accuracy"] for each in (named, bare))
    assert bare_low == approx(0.5 - 1.96 * np.sqrt(0.25 / 800)) and low < 0.35


def test_the_subtypes_asked_for_are_about_enough():
    asked = audit(exact_table(GOOD, [0.5, 0.8])).to_dict()["more_subtypes_needed"]
    pairs = 1 + -(-asked // 4)
    assert 2 < asked < 20
    assert audit(exact_table(GOOD, [0.5, 0.8] * pairs)).scope == "new_subtypes"


def test_a_few_rows_give_no_verdict_and_do_not_pass_the_gate(tmp_path):
    exact_table([1], [0], rows=2).to_csv(path := tmp_path / "few.csv")
    found = audit(path).to_dict()
    assert found["finding"] == "too_little_data"
    assert found["intervals"]["low"]["test_seen"]["accuracy"] == approx(1 - 3 / 4)
    assert main(["audit", str(path), "--max-calibration-gap", "5"]) == 1


def rare_events(rows=4000):
    """A calibrated model of an event that happens about 6% of the time."""
    generator = np.random.default_rng(0)
    risk = expit(generator.normal(-3.3, 1.2, 3 * rows))
    split = np.repeat(["seen_val", "test_seen", "test_unseen"], rows)
    label = np.where(generator.random(len(risk)) < risk, "yes", "no")
    return pd.DataFrame({"split": split, "label": label, "prob_yes": risk, "prob_no": 1 - risk})


def test_a_calibrated_model_of_rare_events_is_reported_as_calibrated():
    table = rare_events()
    result, seen = audit(table), table.query("split == 'test_seen'")
    found = result.to_dict()
    accuracy = ((seen["prob_yes"] > 0.5) == (seen["label"] == "yes")).mean()
    assert found["test_seen"]["accuracy"] == approx(accuracy) and found["test_seen"]["ece"] < 0.015
    assert found["temperature"] == approx(1, abs=0.08) and found["finding"] == "none"
    coverage = result.tables["conformal"]
    assert coverage["Seen coverage"].tolist() == approx(coverage["Target coverage"].tolist(), abs=2)
    assert audit(table, weights="balanced").to_dict()["test_seen"]["accuracy"] < 0.6
    shuffled = table.assign(label=np.random.default_rng(1).permutation(table["label"]))
    assert audit(shuffled).finding is None
    with pytest.raises(SubtypeShiftError, match="Unknown weights"):
        audit(table, weights="equal")


def split_of(counts, **options):
    labels = np.repeat(range(len(counts)), counts)
    logits = np.tile(np.arange(len(counts), dtype=float), (len(labels), 1))
    return Predictions(logits, labels, labels, list("abc"), **options)


def test_every_split_takes_the_seen_mix_and_an_untested_class_keeps_its_share():
    counts = {"test_seen": [30, 10, 0], "test_unseen": [5, 5, 0], "seen_val": [4, 4, 2]}
    table = Checked("logit", {name: split_of(sizes) for name, sizes in counts.items()})
    splits = table.with_seen_mix().splits
    shares = {name: np.bincount(s.labels, s.weights).tolist() for name, s in splits.items()}
    assert shares["test_unseen"] == approx([0.75, 0.25])
    assert shares["seen_val"] == approx([0.6, 0.2, 0.2])
    without_a = splits["seen_val"].select(splits["seen_val"].labels > 0)
    assert np.bincount(without_a.labels, without_a.weights).tolist() == approx([0, 0.5, 0.5])


@pytest.mark.parametrize("mix, sampled", [(None, [10, 10, 10]), ([6, 3, 1], [30, 15, 5])])
def test_conformal_scores_follow_the_mix(mix, sampled):
    scores = calibration_scores(split_of([30, 40, 10], class_mix=mix))
    assert np.unique(-scores, return_counts=True)[1].tolist() == sampled


@pytest.mark.parametrize("mix", [[1, 1], [1, -1, 1], [1, np.nan, 1], [0, 0, 1]])
def test_a_bad_class_mix_is_refused(mix):
    with pytest.raises(SubtypeShiftError, match="class_mix"):
        split_of([2, 2, 0], class_mix=mix)


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "benchmarks")
    import false_alarms

    return false_alarms


@pytest.mark.parametrize(
    "name", ["1 subtype a class", "No subtype column", "Calibrated, 1,500 and 150 rows"]
)
def test_false_alarms_are_rare_and_a_real_shift_is_found(simulation, name):
    null = simulation.rates(simulation.DESIGNS[name], 0, 150)
    assert null["false verdict"] < 0.07 and null["false gate"] < 0.07
    assert simulation.rates(simulation.DESIGNS[name], simulation.SHIFT, 20)["fails"] >= 0.75


def test_the_corrected_gap_is_near_zero_where_the_plain_one_is_not(simulation):
    design, generator = simulation.Design(), np.random.default_rng(0)
    gaps = []
    for _ in range(100):
        seen, unseen = (simulation.draw_split(design, n, 0, 0, generator)[0] for n in (1500, 150))
        plain = simulation.Verdict(seen, unseen).these["value"]["ece", "gap"]
        gaps.append([plain, corrected_calibration_gap(seen, unseen, 15)])
    plain, corrected = np.mean(gaps, axis=0)
    assert plain > 0.04 and abs(corrected) < 0.012


def test_false_alarms_are_as_rare_with_pooled_rows(simulation, monkeypatch):
    monkeypatch.setattr(pooling, "MOST_UNPOOLED_ROWS", 0)
    design = simulation.DESIGNS["2 subtypes a class"]
    assert simulation.rates(design, 0, 80)["false verdict"] < 0.07
    assert simulation.rates(design, simulation.SHIFT, 20)["general"] >= 0.7
