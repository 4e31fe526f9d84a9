"""The search for new groups beside alibi-detect's MMD test, on synthetic features.

The peer's pins conflict with ours, and the test needs none of them. So install it apart:

    pip install --no-deps --target peers alibi-detect dill catalogue toml
    PYTHONPATH=peers python benchmarks/new_groups_speed.py
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from measuring import isolated, show
from monitor import measured
from subtype_shift import Monitor
from subtype_shift.tables.writing import write_blocks

CLASSES, WIDTH = 20, 384


def table(rows: int, seed: int, new_share: float = 0) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(0, 0.5, (CLASSES + 1, WIDTH))
    labels = generator.integers(CLASSES, size=rows)
    clusters = np.where(generator.random(rows) < new_share, CLASSES, labels)
    logits = 5 * np.eye(CLASSES)[labels] + generator.normal(0, 2, (rows, CLASSES))
    features = centres[clusters] + generator.standard_normal((rows, WIDTH), np.float32)
    parts = pd.DataFrame(logits).add_prefix("logit_"), pd.DataFrame(features).add_prefix("feature_")
    return pd.concat(parts, axis=1).astype(np.float32).assign(label=labels)


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def beside_mmd() -> list[tuple[str, str, str]]:
    from alibi_detect.cd import MMDDrift

    reference, batch = table(3000, 1), table(1000, 2, 0.05).drop(columns="label")
    known, new = (each.filter(like="feature_").to_numpy(copy=True) for each in (reference, batch))
    ours, theirs = Monitor.fit(reference=reference), MMDDrift(known, "pytorch", device="cpu")
    first, second = (cpu_seconds(lambda: ours.check(batch)) for _ in range(2))
    peer = f"{cpu_seconds(lambda: theirs.predict(new)):.2f}"
    return [("The first batch", f"{first:.2f}", peer), ("A later batch", f"{second:.2f}", peer)]


def write(folder: Path) -> None:
    Monitor.fit(reference=table(3000, 1)).save(folder / "monitor.json")
    days = (table(25_000, 2 + day, 0.05).drop(columns="label").assign(day=day) for day in range(40))
    write_blocks(days, folder / "log.parquet")


if __name__ == "__main__":
    show(isolated(beside_mmd), "1,000 rows against 3,000", "CPU seconds", "alibi-detect")
    with tempfile.TemporaryDirectory() as scratch:
        isolated(write, folder := Path(scratch))
        check = "monitor", "check", folder / "monitor.json", folder / "log.parquet", "--by", "day"
        figures = (f"{value:.2f}" for value in measured("-m", "subtype_shift", *check, "--json"))
        show([("1,000,000 × 384, a group in each of 40 days", *figures)], "Log", "CPU s", "Peak GB")
