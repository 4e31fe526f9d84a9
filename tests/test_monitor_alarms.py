"""The rates that docs/monitor.md claims, over simulated logs that each get a fresh reference."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from subtype_shift import Monitor
from subtype_shift.monitoring.rule import Baseline
from subtype_shift.monitoring.totals import copies_per_row
from subtype_shift.predictions import Outputs, Predictions

EVEN, TAIL, RARE = np.full(5, 0.2), np.array([0.7, 0.2, 0.06, 0.03, 0.01]), np.array([0.95, 0.05])
LOGS, DAYS = 40, 30


def draw(generator, rows, trained_on, mix, lead=1.8, copies=1):
    """A calibrated model's outputs, each of them `copies` times."""
    labels = generator.choice(len(mix), rows // copies, p=mix).repeat(copies)
    noise = generator.normal(size=(rows // copies, len(mix))).repeat(copies, axis=0)
    logits = 1.8 * (lead * np.eye(len(mix))[labels] + noise) + np.log(trained_on)
    return Predictions(logits, labels, labels, list("abcde")[: len(mix)])


@pytest.mark.parametrize(
    "trained_on, mix, reference, rows, copies",
    [
        (EVEN, EVEN, 200, 200, 1),
        (EVEN, EVEN, 2000, 400, 20),
        (TAIL, TAIL[::-1], 1000, 200, 1),
        (RARE, RARE, 2000, 200, 1),
        (RARE, np.array([0.8, 0.2]), 1000, 200, 1),
    ],
    ids=["small reference", "groups", "long tail", "rare", "less rare"],
)
def test_at_most_5_percent_of_quiet_logs_alarm(trained_on, mix, reference, rows, copies):
    generator = np.random.default_rng(0)
    fold = Outputs(*(draw(generator, 4000, trained_on, trained_on, n) for n in (1.8, 1.8, 0.5)))
    fitted, alarms, held = Monitor.fit([fold], fold.val), 0, []
    columns = {"day": np.arange(DAYS * rows) // rows}
    columns |= {"group": np.arange(DAYS * rows) // copies} if copies > 1 else {}
    for _ in range(LOGS):
        baseline = Baseline.fit(draw(generator, reference, trained_on, trained_on))
        log = draw(generator, DAYS * rows, trained_on, mix, copies=copies)
        monitor = fitted.model_copy(update={"baseline": baseline, "logit_atlas": None})
        found = monitor.check({"logits": log.logits, **columns}, by="day")
        truth = log.correct.reshape(DAYS, rows).mean(axis=1)
        alarms += found["alarm"].any()
        held.append((found["low"] <= truth) & (truth <= found["high"]))
    assert alarms <= 0.05 * LOGS and np.mean(held) >= 0.94


@pytest.mark.parametrize("trained_on, mix", [(EVEN, EVEN), (TAIL, TAIL[::-1]), (RARE, RARE[::-1])])
def test_the_search_for_groups_finds_few_in_quiet_logs(trained_on, mix):
    generator, alarms = np.random.default_rng(0), 0
    for _ in range(20):
        monitor = Monitor.fit(reference=draw(generator, 600, trained_on, trained_on))
        log = {"logits": draw(generator, 600, trained_on, mix).logits, "day": np.arange(600) % 3}
        found = monitor.check(log, by="day")
        alarms += found["new_groups"].map(len).any()
        assert (found["mix_changed"] == (mix is not trained_on)).all()
    assert alarms <= 2


def test_a_shifted_day_still_alarms_in_a_long_log():
    generator = np.random.default_rng(0)
    fold = Outputs(*(draw(generator, 2000, EVEN, EVEN, lead) for lead in (1.8, 1.8, 0.5)))
    days = [draw(generator, 500, EVEN, EVEN, 1 if day == 20 else 1.8) for day in range(DAYS)]
    log = {"logits": np.vstack([day.logits for day in days]), "day": np.arange(DAYS).repeat(500)}
    assert list(Monitor.fit([fold], fold.val).check(log, "day").query("alarm")["batch"]) == ["20"]


@pytest.mark.parametrize("shared", [0, 0.3, 1])
def test_groups_count_by_how_alike_their_rows_are(shared):
    generator, groups = np.random.default_rng(0), np.arange(2000).repeat(10)
    values = shared**0.5 * generator.normal(size=2000)[groups]
    values += (1 - shared) ** 0.5 * generator.normal(size=len(groups))
    found = copies_per_row(np.bincount(groups), np.bincount(groups, values), values.var())
    assert found == approx(1 + 9 * shared, rel=0.15)  # Kish's design effect


def test_a_references_groups_count_too():
    generator = np.random.default_rng(0)
    fold = Outputs(*(draw(generator, 2000, EVEN, EVEN, lead) for lead in (1.8, 1.8, 0.5)))
    val = draw(generator, 2000, EVEN, EVEN, copies=20)
    table = pd.DataFrame(val.logits, columns=val.classes).add_prefix("logit_")
    table = table.assign(label=np.array(val.classes)[val.labels], group=table.index // 20)
    assert 70 < Monitor.fit([fold], table).baseline.effective_rows <= 110
