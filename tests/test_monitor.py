import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from subtype_shift import Monitor, SubtypeShiftError, cross_predict
from subtype_shift.cli import main
from subtype_shift.monitoring.gate import gate
from subtype_shift.monitoring.trials import optimal_transport, run_trials
from subtype_shift.predictions import Outputs, Predictions, pooled
from subtype_shift.remedies.trainings import outputs
from subtype_shift.study import Study
from subtype_shift.tables import from_text

CLASSES = ["tree", "=fish", "<b>bird</b>", "cat"]  # not in alphabetical order


def answers(seed, rows=2000, skill=1.0, mix=None, kinds=(0, 1)):
    """Classes from easy to hard. A lower `skill` costs more accuracy than confidence."""
    generator = np.random.default_rng(seed)
    labels = generator.choice(4, rows, p=mix)
    lead = skill * np.array([3.5, 2.5, 2, 1.5])[labels, None] * np.eye(4)[labels]
    subtypes = labels * 10 + generator.choice(kinds, rows)
    return Predictions(4 * (generator.normal(size=(rows, 4)) + lead), labels, subtypes, CLASSES)


def folds(skill=0.4):
    others = [[kind for kind in range(3) if kind != fold] for fold in range(3)]
    return [
        Outputs(
            answers(n, kinds=k), answers(10 + n, kinds=k), answers(20 + n, 2000, skill, None, [n])
        )
        for n, k in enumerate(others)
    ]


def as_table(split, labelled=False, /, **columns):
    if labelled:
        columns |= {"label": np.array(CLASSES)[split.labels], "subtype": split.subtypes}
    return pd.DataFrame(split.logits, columns=CLASSES).add_prefix("logit_").assign(**columns)


def by_confidence(monitor):
    """It seeks no groups, as a monitor of version 1 does not. test_monitor_labels.py has those."""
    return monitor.model_copy(update={"logit_atlas": None})


@pytest.fixture(scope="module")
def monitor():
    return by_confidence(Monitor.fit(folds(), answers(30, 4000)))


@pytest.fixture
def run(monitor, tmp_path, monkeypatch, capsys):
    """Runs `monitor check` on two days: one of seen subtypes, and one of unseen ones."""
    monkeypatch.chdir(tmp_path)
    monitor.save("m.json")
    days = {"2026-03-02T01:00:00+02:00": answers(1, 600), "2026-03-02 09:00": answers(2, 500, 0.4)}
    log = pd.concat(as_table(split, time=time, id="=x") for time, split in days.items())
    log.to_csv("log.csv", index=False)
    return lambda *words: (main(["monitor", "check", "m.json", *words]), *capsys.readouterr())


@pytest.mark.parametrize("new", [1000, 2000, 3000])
def test_the_estimate_follows_the_truth_and_the_temperature_follows_the_estimate(monitor, new):
    batch = pooled([answers(40, 4000 - new), answers(41, new, 0.4)])
    (found,) = monitor.check(batch.logits).itertuples()
    truth = batch.correct.mean()
    assert found.accuracy == approx(truth, abs=0.03) and found.low < truth < found.high
    assert found.alarm and found.confidence > truth + 0.03
    assert found.unseen_share == approx(new / 4000 / (2 / 3) ** 0.5, abs=0.12)
    expected = softmax(batch.logits / found.temperature, axis=1)
    assert expected.max(axis=1).mean() == approx(found.accuracy, abs=1e-3)
    assert monitor.calibrate(batch.logits).filter(like="prob_").to_numpy() == approx(expected)


def test_the_shipped_runs_meet_the_targets():
    trials = []
    for study in Study().control("forecast_bases"):
        model, own = outputs(study.runs()), [outputs([fold]) for fold in study.folds()]
        trials.append(run_trials(Monitor.fit(own, model.val), model, repeats=2))
    trials = pd.concat(trials)
    assert trials["error"].mean() < 0.025 and trials["covered"].mean() > 0.85
    assert trials.groupby("share")["ece"].mean().max() < 0.05 and not trials["withheld"].any()


def test_optimal_transport_agrees_with_an_exact_assignment():
    probabilities = softmax(answers(0, 200, mix=[0.4, 0.3, 0.2, 0.1]).logits / 3, axis=1).T
    places = np.repeat(probabilities, 50, axis=0)
    exact = places[linear_sum_assignment(places, maximize=True)].mean()
    assert optimal_transport(probabilities, np.full(4, 0.25)) == approx(exact, abs=0.005)


def test_tables_give_the_same_monitor_and_keep_the_models_order(monitor, tmp_path):
    parts = [
        as_table(split, True, fold=number, split=name)
        for number, fold in enumerate(folds())
        for name, split in zip(["seen_val", "test_seen", "test_unseen"], fold, strict=True)
    ]
    pd.concat(parts).to_parquet(tmp_path / "folds.parquet")
    reference = as_table(answers(30, 4000), True, split="seen_val")
    pd.concat([reference, parts[2]]).drop(columns="fold").to_csv(tmp_path / "reference.csv")
    paths = {"folds": "folds.parquet", "reference": "reference.csv", "out": "m.json"}
    assert main(["monitor", "fit", *(f"--{k}={tmp_path / v}" for k, v in paths.items())]) == 0
    loaded, batch = by_confidence(Monitor.load(tmp_path / "m.json")), answers(5, 500, 0.6)
    expected = monitor.check(batch.logits).select_dtypes("number").to_numpy()
    probabilities = pd.DataFrame(softmax(batch.logits, axis=1), columns=CLASSES).add_prefix("prob_")
    for log in (batch.logits, as_table(batch).iloc[::-1, ::-1], probabilities):
        found = loaded.check(log).select_dtypes("number").to_numpy()
        assert found == approx(expected, abs=1e-5, nan_ok=True)


def test_a_binary_model_may_give_one_column():
    def binary(split):
        pair = split.select(split.labels < 2)
        return replace(pair, logits=pair.logits[:, :2], classes=["0", "1"])

    val, batch = binary(answers(30)), binary(answers(31, skill=0.9))
    two = [Outputs(*map(binary, fold)) for fold in folds()]
    one_column = Monitor.fit(two, {"logit": val.logits @ [-1, 1], "label": val.labels})
    expected = Monitor.fit(two, val).check(batch.logits)["accuracy"][0]
    for log in (batch.logits, {"logit": batch.logits @ [-1, 1]}):
        assert one_column.check(log)["accuracy"][0] == approx(expected)


def test_a_logs_plain_column_is_read_only_if_the_reference_says_whose_it_is():
    def binary(split):
        pair = split.select(split.labels < 2)
        return replace(pair, logits=pair.logits[:, :2], classes=["ham", "spam"])

    val, batch = binary(answers(30)), binary(answers(31, mix=[0.1, 0.9, 0, 0]))
    two, odds = [Outputs(*map(binary, fold)) for fold in folds()], batch.logits @ [-1, 1]
    reference = {"logit_spam": val.logits @ [-1, 1], "label": np.array(val.classes)[val.labels]}
    one_column, both = Monitor.fit(two, reference), Monitor.fit(two, val)
    expected = both.check(batch.logits)["accuracy"][0]
    assert one_column.check({"logit": odds})["accuracy"][0] == approx(expected)
    assert both.check({"logit_spam": odds})["accuracy"][0] == approx(expected)
    with pytest.raises(SubtypeShiftError, match=r"ambiguous.*'logit_ham' or 'logit_spam'"):
        both.check({"logit": odds})


def test_a_forests_coarse_probabilities_work_when_the_reference_has_them_too():
    images, digits = load_digits(return_X_y=True)
    labels, part = np.array(list("cba"))[digits % 3], np.arange(len(digits)) % 3
    train, val, live = ((digits < 9) & (part == number) for number in range(3))
    forest = RandomForestClassifier(20, random_state=0).fit(images[train], labels[train])
    table = cross_predict(forest, images[train], labels[train], digits[train])
    reference = {"probs": forest.predict_proba(images[val]), "label": labels[val]}
    monitor = Monitor.fit(table, reference, classes=forest.classes_)
    for rows, new in ((live, False), (digits == 9, True)):
        (found,) = monitor.check({"probs": forest.predict_proba(images[rows])}).itertuples()
        assert found.alarm == new
        assert found.low <= forest.score(images[rows], labels[rows]) <= found.high


def test_a_study_supplies_the_folds_and_the_reference(tmp_path, capsys):
    assert main(["monitor", "fit", "-p", "models", "alexnet", f"--out={tmp_path}/m.json"]) == 0
    assert "those of ResNet-9" in capsys.readouterr().out
    val = Study(models=["alexnet"]).runs()[0].predictions("seen_val")
    assert Monitor.load(tmp_path / "m.json").accuracy == val.correct.mean()
    assert main(["monitor", "fit", f"--out={tmp_path}/m.json"]) == 1


def test_a_log_is_split_by_day_in_utc_and_gated(run, monkeypatch):
    status, out, _ = run("log.csv", "--by", "day", "--json", "--min-accuracy", "0.3")
    first, second = json.loads(out, parse_constant=pytest.fail)
    assert [(b["batch"], b["rows"], b["alarm"]) for b in (first, second)] == [
        ("2026-03-01", 600, False),
        ("2026-03-02", 500, True),
    ]
    monkeypatch.setattr(from_text, "CHUNK_BYTES", 9000)
    gate = run("log.csv", "--by", "day", "--json", "--min-accuracy", "75%")
    assert (status, gate[0]) == (0, 3) and "below 75% in: 2026-03-02." in gate[2]
    assert json.loads(gate[1]) == [approx(first), approx(second)]


@pytest.mark.parametrize("as_text", [False, True])
def test_many_distinct_times_fall_into_the_right_weeks(monitor, as_text):
    times = pd.Series(pd.date_range("2026-03-01", periods=12_000, freq="min", tz="UTC"))  # a Sunday
    log = as_table(answers(0, 12_000), at=times.astype(str) if as_text else times)
    found = monitor.check(log, by="week", time="at").set_index("batch")["rows"]
    assert found.to_dict() == {"2026-02-23": 1440, "2026-03-02": 10_080, "2026-03-09": 480}


def test_the_outputs_keep_names_as_text_and_never_replace_an_input(run, tmp_path):
    _, out, _ = run("log.csv", "--by=day", "--json", "--calibrated=p.csv", "--report=r.html")
    written, page = pd.read_csv("p.csv"), (tmp_path / "r.html").read_text()
    confidence = written.filter(like="prob_").max(axis=1).groupby(written["batch"]).mean()
    assert list(confidence) == approx([batch["accuracy"] for batch in json.loads(out)], abs=1e-3)
    assert set(written["id"]) == {"'=x"} and "<b>" not in page
    assert "check m.json log.csv --by day --to-label" in page
    assert "a file of its own" in run("log.csv", "--calibrated", "log.csv")[2]
    before = (tmp_path / "log.csv").read_bytes()
    (tmp_path / "day1.csv").write_bytes(before)
    for option in ("--report", "--calibrated"):  # its file is forgotten, so it takes a log
        assert run(option, "day1.csv", "log.csv")[0] == 1
    assert (tmp_path / "day1.csv").read_bytes() == before


def test_a_small_batch_gets_a_note_and_no_number(monitor):
    log = as_table(answers(0, 130), week=["week 10"] * 120 + ["week 9"] * 10)
    found = monitor.check(log, by="Week").set_index("batch")
    assert list(found.index) == ["week 9", "week 10"] and "Too few" in found["note"]["week 9"]
    assert found.loc["week 9", ["accuracy", "low", "high", "temperature", "alarm"]].isna().all()


def test_labels_check_the_estimate_even_on_the_least_confident_rows(monitor):
    batch = answers(7, 2000, 0.7)
    log, doubtful = as_table(batch, True), batch.confidence < np.quantile(batch.confidence, 0.1)
    (found,) = monitor.check(log.assign(label=log["label"].where(doubtful))).itertuples()
    assert (found.labelled, found.labels_agree) == (200, True)
    assert found.labelled_accuracy == approx(batch.correct[doubtful].mean()) != approx(found.low)
    assert not found.from_labels and "not a random sample" in found.note
    (found,) = monitor.check(log.assign(label=log["label"].to_numpy()[::-1])).itertuples()
    assert not found.labels_agree and "contradict" in found.note


def test_a_few_labels_are_names_even_if_they_could_be_positions(monitor):
    numbered, batch = monitor.model_copy(update={"classes": list("1234")}), answers(7, 200)
    log = {"logits": batch.logits, "label": np.where(batch.labels == 0, 1, np.nan)}
    expected = batch.correct[batch.labels == 0].mean()
    assert numbered.check(log)["labelled_accuracy"][0] == approx(expected)


def stuck(share, jitter=0.0):
    logits = answers(7, 500).logits
    noise = np.random.default_rng(0).normal(0, jitter, (count := round(500 * share), 4))
    return np.vstack([np.array([5, 1, 0, 0]) + noise, logits[count:]])


@pytest.mark.parametrize(
    "log, cause",
    [
        (3 * answers(7).logits, "scale of its logits"),
        (answers(7).logits / 10, "more than the slope"),
        (stuck(1), "100% of the rows have the same output"),
        (stuck(0.5), "same output"),
        (stuck(1, 0.002), "same output"),
        (as_table(answers(7), y_pred="cat"), "predictions do not follow"),
    ],
)
def test_what_the_rule_does_not_cover_gets_no_estimate_and_no_pass(monitor, log, cause):
    found = monitor.check(log)
    assert cause in found["note"][0] and found["alarm"][0] and gate(found, 0.1).status == 4
    assert found[["accuracy", "low", "high", "temperature", "unseen_share"]].isna().all(axis=None)


def test_a_steep_slope_never_headlines_an_accuracy_below_guessing(monitor):
    steep = monitor.response.model_copy(update={"slope": 12, "subtype_sd": 0.8})
    found = monitor.model_copy(update={"response": steep}).check(answers(7, 2000, 0.5).logits)
    assert np.isnan(found["accuracy"][0]) and "more than the slope" in found["note"][0]


def labelled(split, count=None, wrong=0.0, **columns):
    """The first `count` rows have labels, and that share of them is made wrong."""
    log, count = as_table(split, True, **columns), count or len(split)
    spoilt = np.random.default_rng(0).random(len(split)) < wrong
    names = np.where(spoilt, np.array(CLASSES)[split.predicted - 1], log["label"])
    return log.assign(label=pd.Series(names).where(log.index < count))


def days(split, size):
    return np.arange(len(split)) // size


SEEN, UNSEEN = answers(7, 1200), answers(8, 1200, 0.4)  # 84.25% and 55% are right
SAMPLED = labelled(SEEN, 300, wrong=0.2).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "log, minimum, status, reason",
    [
        (as_table(SEEN), 0.8, 0, "Passed"),
        (as_table(SEEN), 0.84, 4, "interval reaches below 84%"),
        (as_table(SEEN), 0.9, 3, "estimated accuracy is below 90%"),
        (labelled(SEEN), 0.84, 0, "Passed"),  # every label is known, so the interval is moot
        (labelled(SEEN, wrong=0.98), 0.6, 3, "labelled rows' accuracy is below"),
        (labelled(SEEN, 100, wrong=0.98), 0.6, 3, "labelled rows' accuracy is below"),
        (labelled(SEEN, 300, wrong=0.2), 0.6, 4, "contradict"),
        (SAMPLED, 0.6, 0, "Passed"),  # by the labels' own interval
        (SAMPLED, 0.66, 4, "interval reaches below"),
        (SAMPLED, 0.8, 3, "estimated accuracy is below"),
        (labelled(SEEN, 60, wrong=0.1), 0.8, 4, "labelled rows suggest"),
        (as_table(UNSEEN, day=days(UNSEEN, 40)), 0.7, 3, "in: (small batches)"),
        (as_table(SEEN, day=days(SEEN, 40)), 0.7, 0, "Passed"),
        (as_table(SEEN, day=days(SEEN, 1190)), 0.7, 0, "Passed"),
        (as_table(SEEN, day=np.where(days(SEEN, 600), "", "1")), 0.7, 4, "600 rows were not"),
    ],
)
def test_the_gate_passes_only_what_it_can_vouch_for(monitor, log, minimum, status, reason):
    decision = gate(monitor.check(log, "day" if "day" in log else None), minimum)
    assert decision.status == status and reason in " ".join(decision.reasons)


def test_labels_that_contradict_the_estimate_are_the_headline(run):
    log = labelled(SEEN, wrong=0.6, day=days(SEEN, 100))
    log.assign(label=log["label"].where(log.index % 50 == 0)).to_csv("few.csv", index=False)
    status, out, _ = run("few.csv", "--by=day", "--min-accuracy=0.65", "--report=r.html")
    assert status in (3, 4) and out.startswith("The labels contradict") and "No clear" not in out


def test_accuracy_is_of_the_models_own_answers(monitor, tmp_path):
    def cautious(split):  # it answers "cat" unless it is sure of another class
        return replace(split, answers=np.where(split.confidence > 0.999, split.predicted, 3))

    def table(split):
        return as_table(split, True, y_pred=np.array(CLASSES)[split.answers])

    batch = cautious(answers(7, 4000))
    Monitor.fit(folds(), table(cautious(answers(30, 4000)))).save(tmp_path / "m.json")
    own, truth = Monitor.load(tmp_path / "m.json"), batch.correct.mean()
    (found,), (top,) = (
        m.check(t).itertuples() for m, t in ((own, table(batch)), (monitor, batch.logits))
    )
    assert found.accuracy == approx(truth) and truth < top.low - 0.1
    assert (found.labelled_accuracy, found.labels_agree, found.alarm) == (truth, True, False)
    unlabelled = own.check(table(batch).drop(columns="label")).iloc[0]
    assert unlabelled["temperature"] == approx(top.temperature, abs=1e-3)
    assert own.check(batch.logits)["accuracy"][0] == approx(unlabelled["accuracy"])
    assert unlabelled["accuracy"] == approx(truth, abs=0.02)
    with pytest.raises(SubtypeShiftError, match="needs its prediction column"):
        own.check(table(batch).drop(columns="y_pred"))


@pytest.mark.parametrize(
    "columns, options, expected",
    [
        ({"date": "2026-03-04", "time": 1030}, {"by": "day"}, "2026-03-04"),
        ({"date": "2026-03-04", "time": "930.0"}, {"by": "hour"}, "2026-03-04 09:00"),
        ({"date": "2026-03-04", "time": 93000}, {"by": "hour"}, "2026-03-04 09:00"),
        ({"date": "4 Mar 2026", "time": "1:30 PM"}, {"by": "hour"}, "2026-03-04 13:00"),
        ({"date": "2026-03-04", "time": "00:30+02:00"}, {"by": "day"}, "2026-03-03"),
        ({"date": "2020-01-01", "time": 1772366400}, {"by": "day"}, "2026-03-01"),
        ({"time": "03/04/2026"}, {"by": "month", "time_format": "%d/%m/%Y"}, "2026-04"),
    ],
)
def test_times_as_logs_have_them(monitor, columns, options, expected):
    log = as_table(answers(0, 100), **columns).astype(dict.fromkeys(columns, object))
    log.loc[:2, list(columns)] = [[None] * len(columns), [""] * len(columns), ["NA"] * len(columns)]
    (found,) = monitor.check(log, **options).itertuples()
    assert (found.batch, found.rows, found.left_out) == (expected, 97, 3)
    assert list(monitor.calibrate(log, **options)["batch"].isna()) == [True] * 3 + [False] * 97


def test_a_monitor_of_version_1_gives_its_own_estimate(tmp_path):
    baseline = {"rows": 1000, "temperature": 1, "mean_probabilities": [0.1, 0.9]}
    baseline |= {"accuracy": [0.8, 0.9], "confidence": [0.8, 0.8], "leverage": [0.05, 0.05]}
    response = {"slope": 2, "unseen_fall": 0.1, "largest_fall": 0.15, "subtypes": 9}
    content = {"format_version": 1, "kind": "Monitor", "classes": ["spam", "ham"], "caveat": ""}
    content |= {"accuracy": 0.89, "confidence_by_answer": [0.8, 0.8], "coarsest_rounding": 0.04}
    content |= {"baseline": baseline | {"fall_variance": 0.02}}
    (path := tmp_path / "m.json").write_text(
        json.dumps(content | {"response": response | {"subtype_sd": 0.05}})
    )
    old, spam = Monitor.load(path), np.linspace(0.1, 0.5, 1000)
    variance = 0.02 * (2 / 1000 + 0.05 * 2 * 0.2**2)  # of the fall, which is 0.8 - 0.7
    expected = 0.87 - 0.1 - (0.1 - variance / 0.1)
    assert old.check({"prob_spam": spam})["accuracy"][0] == approx(expected)
    with pytest.raises(SubtypeShiftError, match="ambiguous"):
        old.check({"prob": spam})
    old.save(path)
    assert json.loads(path.read_text())["format_version"] == 2 and Monitor.load(path) == old


def test_calibrated_rows_keep_a_frames_index(monitor):
    log = as_table(answers(7, 100)).iloc[::-1]
    joined = log.join(monitor.calibrate(log))
    top = [joined.filter(like=kind).to_numpy().argmax(axis=1) for kind in ("logit_", "prob_")]
    assert np.array_equal(*top)


def test_the_class_and_rows_that_lost_confidence_come_first(monitor):
    batch = answers(8)
    flat = batch.predicted == 1
    logits = np.where(flat[:, None], batch.logits / 10, batch.logits)
    classes, rows = monitor.worth_labelling(logits, "all", count=5)
    assert classes["class"][0] == CLASSES[1] and flat[rows["row"] - 1].all() and len(rows) == 5
    with pytest.raises(SubtypeShiftError, match="no batch 'May'"):
        monitor.worth_labelling(logits, "May")


@pytest.mark.parametrize(
    "change, options, cause",
    [
        (lambda t: t.rename(columns={"logit_cat": "logit_dog"}), {}, "logit_dog"),
        (lambda t: t.drop(columns="logit_cat"), {}, "3 columns, but there are 4 classes"),
        (lambda t: softmax(t.to_numpy(), axis=1), {}, "are probabilities"),
        (lambda t: {"probs": softmax(t.to_numpy(), axis=1).round(2)}, {}, "rounded to 0.01"),
        (lambda t: t[:49], {}, "Too few rows"),
        (lambda t: t, {"by": "site"}, "no column 'site'"),
        (lambda t: t.assign(site=["a", None] * 50), {"by": "site"}, "Row 1 .* no site"),
        (lambda t: t.assign(date="03/04/2026"), {"by": "day"}, "Row 0 .* --time-format"),
        (lambda t: t.assign(time=1030), {"by": "day"}, "'1030'"),
    ],
)
def test_a_bad_log_is_refused(monitor, change, options, cause):
    with pytest.raises(SubtypeShiftError, match=cause):
        monitor.check(change(as_table(answers(0, 100))), **options)


@pytest.mark.parametrize(
    "skill, reference, cause",
    [
        (1.0, answers(0), "does not clearly fall"),
        (0.4, answers(0, 30), "has 30 rows"),
        (0.4, replace(answers(0), classes=list("abcd")), "different classes"),
        (0.4, as_table(answers(0)), "no column named .label"),
        (0.4, replace(answers(0), labels=answers(1).labels), "no better than chance"),
        (0.4, as_table(answers(0), True, split="test_unseen"), "no seen_val rows"),
    ],
)
def test_a_monitor_that_cannot_work_is_refused(skill, reference, cause):
    with pytest.raises(SubtypeShiftError, match=cause):
        Monitor.fit(folds(skill), reference)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"format_version": 3}, "version 3"),
        ({"kind": "x"}, "not a monitor"),
        ({"classes": []}, "damaged"),
    ],
)
def test_another_file_is_not_taken_for_a_monitor(run, tmp_path, change, cause):
    path = tmp_path / "m.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert cause in run("log.csv")[2]


def test_memory_does_not_grow_with_the_log(monitor, run, tmp_path):
    def peak(copies):
        tracemalloc.start()
        monitor.check([tmp_path / "log.csv"] * copies, by="day")
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(2) * 1.5 > peak(20)


def test_using_a_saved_monitor_loads_neither_torch_nor_scikit_learn(run):
    code = (
        "import sys; from subtype_shift.cli import main; "
        "assert main(['monitor', 'check', 'm.json', 'log.csv']) == 0; "
        "assert not {'torch', 'sklearn'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
