"""The monitor's false alarms, coverage and power, over 30-day logs that each get a fresh reference.

    python benchmarks/monitor_alarms.py [LOGS [PARAMETERS.yml...]]

The first cases are simulated. The rest resample a real run's seen rows: those of the shipped
ResNet-9 and MiniLM, or of the last model in each parameters file.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml

from measuring import show
from subtype_shift import Monitor
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.study import Study

DAYS, ROWS, NEW_SHARES = 30, 500, (0.25, 0.5)
SHIPPED = [{"models": ["resnet9"]}, {"benchmark": "clinc150", "models": ["minilm"]}]
generator = np.random.default_rng(0)


class Model(NamedTuple):
    """`draw(labels, unseen)` gives a row of logits for each label."""

    draw: Callable[[np.ndarray, bool], np.ndarray]
    classes: Sequence[str]
    mix: np.ndarray
    folds: list[Outputs]


def rows_of(model: Model, count: int, mix: np.ndarray, unseen: bool = False) -> Predictions:
    labels = generator.choice(len(mix), count, p=mix / mix.sum())
    return Predictions(model.draw(labels, unseen), labels, labels, model.classes)


def simulated(mix: np.ndarray, leads: np.ndarray) -> Model:
    """Each class leads by its own margin in unit noise. An unseen subtype leads by half of it."""

    def draw(labels: np.ndarray, unseen: bool) -> np.ndarray:
        signal = np.diag(leads)[labels] * (0.5 if unseen else 1)
        return leads.mean() * (signal + generator.normal(size=signal.shape)) + np.log(mix)

    model = Model(draw, list(map(str, range(len(mix)))), mix, [])
    for _ in range(3):
        model.folds.append(Outputs(*(rows_of(model, 2000, mix, new) for new in (0, 0, 1))))
    return model


def resampled(study: Study) -> Model:
    def splits(each: Study) -> list[Predictions]:
        return [each.runs()[-1].predictions(s) for s in ("seen_val", "test_seen", "test_unseen")]

    _, seen, new = splits(study)

    def draw(labels: np.ndarray, unseen: bool) -> np.ndarray:
        split = new if unseen else seen
        sizes, order = np.bincount(split.labels), np.argsort(split.labels)
        return split.logits[order[np.cumsum(sizes)[labels] - 1 - generator.integers(sizes[labels])]]

    folds = [Outputs(*splits(study.varied(stand_in_fold=fold))) for fold in range(3)]
    return Model(draw, seen.classes, np.bincount(seen.labels) / len(seen), folds)


def one_log(
    model: Model, reference: int = 2000, rows: int = ROWS, copies: int = 1, mix: object = None
) -> list[float]:
    """Whether a log's quiet days alarm, their intervals' coverage and width, the estimates' error,
    and whether one more day with each of `NEW_SHARES` alarms. `mix` draws a day's classes."""
    monitor = Monitor.fit(model.folds, rows_of(model, reference, model.mix))

    def day(share: float) -> pd.DataFrame:
        own, new = mix() if callable(mix) else model.mix, round(share * rows / copies)
        parts = [rows_of(model, rows // copies - new, own)]
        parts += [rows_of(model, new, own, True)] if new else []
        logits = np.vstack([part.logits for part in parts]).repeat(copies, axis=0)
        logits = logits + generator.normal(0, 0.1 * (copies > 1), logits.shape)
        labels = np.hstack([part.labels for part in parts]).repeat(copies)
        groups = {"group": generator.integers(2**60) + np.arange(rows) // copies}
        table = pd.DataFrame(logits).add_prefix("logit_").assign(**groups if copies > 1 else {})
        return table.assign(right=logits.argmax(axis=1) == labels)

    days = [day(share) for share in (0,) * DAYS + NEW_SHARES]
    both = monitor.check(pd.concat(d.assign(day=n) for n, d in enumerate(days)), by="day")
    found, truth = both[:DAYS], np.array([each["right"].mean() for each in days[:DAYS]])
    held = (found["low"] <= truth) & (truth <= found["high"])
    quiet = found["alarm"].any(), held.mean(), (found["high"] - found["low"]).mean()
    return [*quiet, (found["accuracy"] - truth).abs().mean(), *both["alarm"][DAYS:]]


def cases(files: list[str]) -> Iterator[tuple[str, Model, dict]]:
    if not files:
        even = simulated(np.full(10, 0.1), np.linspace(2.6, 1.8, 10))
        tail = simulated(0.02 ** np.linspace(0, 1, 10), np.linspace(3, 2, 10))
        rare = simulated(np.array([0.95, 0.05]), np.full(2, 1.8))
        yield "10 classes", even, {}
        yield "A reference of 200 rows", even, {"reference": 200}
        yield "20 near-copies a group", even, {"rows": 1000, "copies": 20}
        yield "A long tail, in a new order", tail, {"mix": lambda: generator.permutation(tail.mix)}
        yield "5% positives", rare, {}
    for values in [yaml.safe_load(Path(file).read_text()) for file in files] or SHIPPED:
        model, run = resampled(study := Study(**values)), study.runs()[-1]
        name = f"{run.title} on {run.source}, split {run.record.split.seed}"
        yield (
            f"{name}, any class mix",
            model,
            {"mix": lambda m=model: generator.dirichlet(m.mix**0)},
        )


if __name__ == "__main__":
    logs, results = int(sys.argv[1]) if sys.argv[1:] else 20, []
    for name, model, options in cases(sys.argv[2:]):
        means = np.mean([one_log(model, **options) for _ in range(logs)], axis=0)
        results.append([name, *(f"{100 * mean:.1f}" for mean in means)])
    powers = (f"Alarm if {share:.0%} unseen" for share in NEW_SHARES)
    show(results, "Case", "Quiet logs that alarm", "Intervals that hold", "Width", "Error", *powers)
