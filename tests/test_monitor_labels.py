"""A monitor without folds finds a new subtype, and a few labels settle its accuracy."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest

from subtype_shift import Monitor, SubtypeShiftError
from subtype_shift.cli import main
from subtype_shift.monitoring.gate import gate
from subtype_shift.monitoring.labelling import from_labels
from subtype_shift.monitoring.rule import Response
from subtype_shift.monitoring.totals import Totals

CLASSES = np.array(["apple", "pear", "=plum"])


def shop(seed, rows=600, new=0):
    """The first `new` rows are of a new pear, which the model takes for an apple as surely as it
    does any apple. Only their features differ."""
    generator = np.random.default_rng(seed)
    looks = np.where(is_new := np.arange(rows) < new, 0, generator.integers(3, size=rows))
    logits = 3 * (3 * np.eye(3)[looks] + generator.normal(size=(rows, 3)))
    features = 5 * np.eye(12)[np.where(is_new, 5, looks)] + generator.normal(size=(rows, 12))
    table = pd.DataFrame(logits, columns=CLASSES).add_prefix("logit_")
    table = table.join(pd.DataFrame(features).add_prefix("feature_"))
    return table, CLASSES[np.where(is_new, 1, looks)]


def accuracy(log, labels):
    return np.mean(CLASSES[log.filter(like="logit_").to_numpy().argmax(axis=1)] == labels)


@pytest.fixture(scope="module")
def monitor():
    table, labels = shop(0, 900)
    return Monitor.fit(reference=table.assign(label=labels))


def test_the_references_slope_follows_the_gap_between_right_and_wrong_answers():
    correct = np.arange(10_000) < 8000
    found = Response.of_reference(np.where(correct, 0.9, 0.7), correct)
    assert found.slope == approx(0.85 / 0.2, rel=1e-3) and found.source == "reference"
    assert Response.of_reference(np.full(99, 0.99), correct[:99]).slope == approx(0.85 / 0.3)
    with pytest.raises(SubtypeShiftError, match="not clearly less confident"):
        Response.of_reference(np.tile([0.6, 0.9], 5000), correct)


def test_a_group_that_confidence_misses_alarms_and_is_not_vouched_for(monitor):
    log, labels = shop(1, new=120)
    batches = monitor.check(log)
    (found,), truth = batches.itertuples(), accuracy(log, labels)
    group = found.new_groups[0]
    assert found.alarm and found.low < truth < found.accuracy < found.expected_accuracy - 0.05
    assert group["called"] == "apple" and np.mean(np.array(group["rows"]) < 120) > 0.9
    assert (found.slope_from, found.groups_from) == ("reference", "features")
    assert gate(batches, 0.8).status == 4 and gate(batches, 0.6).status == 0
    assert gate(monitor.check(shop(1)[0]), 0.9).status == 0
    arrays = {f"{kind}s": log.filter(like=f"{kind}_").to_numpy() for kind in ("logit", "feature")}
    assert monitor.check(arrays)["new_groups"][0] == found.new_groups
    assert monitor.check(log.filter(like="logit_"))["groups_from"][0] == "logits"
    with pytest.raises(SubtypeShiftError, match="only one of them has feature_5"):
        monitor.check(log.drop(columns="feature_5"))


def test_a_changed_class_mix_is_reported_as_that(monitor):
    log, labels = shop(2, 1500)
    (found,) = monitor.check(log[(labels == "pear") | (log.index < 300)]).itertuples()
    assert found.mix_changed and "more of “pear”" in found.note and not found.alarm
    assert not monitor.check(log)["mix_changed"][0]


def test_chosen_labels_are_weighted_so_the_estimate_is_unbiased(monitor):
    errors, raw, held = [], [], []
    for seed in range(15):
        log, labels = shop(seed + 1, new=40)
        sheet = monitor.to_label(log, 100)
        assert sheet["row"].nunique() == 100 and (sheet["new_group"] > 0).sum() > 10
        (found,) = monitor.check(log, labels=sheet.assign(label=labels[sheet["row"]])).itertuples()
        truth = accuracy(log, labels)
        errors.append(found.accuracy - truth), raw.append(found.labelled_accuracy - truth)
        held.append(found.from_labels and found.low <= truth <= found.high)
    assert abs(np.mean(errors)) < 0.01 and np.mean(raw) < -0.05 and sum(held) >= 14


def strata(*triples):
    empty = Totals._make([0] * len(Totals._fields))
    return [empty._replace(rows=n, labelled=k, labelled_correct=r) for n, k, r in triples]


def test_the_labels_interval_in_exact_cases():
    exact = binomtest(72, 100).proportion_ci()
    assert list(from_labels(strata((10**9, 100, 72)), 1).values()) == approx([0.72, *exact])
    assert list(from_labels(strata((90, 90, 81), (10, 10, 0)), 1).values()) == approx([0.81] * 3)
    blind = from_labels(strata((80, 80, 80), (20, 0, 0)), 0.5)
    assert list(blind.values()) == approx([0.9, 0.8, 1])


@pytest.mark.parametrize("rates", [(0.99, 0.0), (0.97, 0.5), (0.5, 1.0), (0.7, 0.1), (1.0, 0.9)])
@pytest.mark.parametrize("sizes, counts", [((950, 50), (86, 14)), ((300, 700), (27, 3))])
def test_the_labels_interval_holds_whatever_the_strata(rates, sizes, counts):
    right = np.round(np.multiply(rates, sizes)).astype(int)
    draws = np.random.default_rng(0).hypergeometric(right, sizes - right, counts, (400, 2))
    found = pd.DataFrame(from_labels(strata(*zip(sizes, counts, d, strict=True)), 1) for d in draws)
    truth = right.sum() / 1000
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.94


def test_a_logs_own_labels_are_used_only_if_they_could_be_random(monitor):
    log, labels = shop(3, new=120)
    oldest = (log.index > 120) & (log.index < 250)
    for known, used in ((log.index % 3 == 0, True), (labels == "=plum", False), (oldest, False)):
        (found,) = monitor.check(log.assign(label=np.where(known, labels, ""))).itertuples()
        assert found.from_labels == used and found.low <= accuracy(log, labels) <= found.high
    assert not monitor.check(log.assign(label=np.where(log.index < 60, labels, "")))["from_labels"][
        0
    ]


def test_labels_go_to_the_latest_batches_that_alarm(monitor):
    days = [shop(day, 200, new)[0].assign(day=day) for day, new in enumerate([50, 50, 50, 0], 1)]
    log = pd.concat(days)
    assert monitor.to_label(log, 100, "day")["batch"].value_counts().to_dict() == {"2": 50, "3": 50}
    assert sorted(monitor.to_label(days[3], 999)["row"]) == list(range(200))
    small = monitor.to_label(days[3].assign(day=np.arange(200) // 20), 60, "day")
    assert list(small["batch"]) == ["(small batches)"] * 60


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda sheet: sheet.assign(label=""), "label column is empty"),
        (lambda sheet: sheet.assign(label="paer"), "paer"),
        (lambda sheet: sheet.drop(columns="row"), "columns row and label"),
        (lambda sheet: sheet.assign(row=1), "row number of its own"),
        (lambda sheet: sheet.assign(row=sheet["row"] + 1), "same log"),
    ],
)
def test_bad_labels_are_refused(monitor, change, cause):
    log, _ = shop(1)
    with pytest.raises(SubtypeShiftError, match=cause):
        monitor.check(log, labels=change(monitor.to_label(log).assign(label="Pear ")))


def test_the_commands_close_the_loop(tmp_path, monkeypatch, capsys):
    def run(words):
        return main(["monitor", *words.split()]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    (val, known), (log, labels) = shop(0), shop(1, new=120)
    val.assign(label=known).to_csv("val.csv"), log.to_csv("log.csv", index_label="id")
    status, out, _ = run("fit --reference val.csv --out m.json")
    assert status == 0 and "features" in out and "folds" in out
    check = "check m.json log.csv --json"
    (first,) = json.loads(run(f"{check} --to-label 100 ask.csv")[1])
    sheet = pd.read_csv("ask.csv")
    grouped = sheet["row"].isin(first["new_groups"][0]["rows"])
    assert (sheet["id"] == sheet["row"]).all() and (grouped == (sheet["new_group"] == 1)).all()
    sheet.assign(label=labels[sheet["row"]]).to_csv("ask.csv", index=False, sep=";")
    assert run(f"{check} --to-label 100 ask.csv")[0] == 1  # it would lose the labels
    status, out, _ = run(f"{check} --labels ask.csv --to-label 50 more.csv --min-accuracy 0.85")
    assert status == 3 and json.loads(out)[0]["accuracy"] == approx(accuracy(log, labels), abs=0.03)
    assert not pd.read_csv("more.csv")["row"].isin(sheet["row"]).any()
