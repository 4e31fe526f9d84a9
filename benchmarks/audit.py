"""`subtype-shift audit` as a whole process, beside a script that only loads the same table and
prints scikit-learn's accuracy, log loss and calibration curve. The logits are synthetic.

The audit with `--json` and the peer take turns, and each keeps the better of two times.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from measuring import isolated, show

CASES = [  # rows, classes, subtypes of a class in each test split, format
    (10_000, 20, 3, "csv"),
    (100_000, 25, 3, "parquet"),
    (100_000, 25, 20, "parquet"),
    (1_000_000, 25, 3, "parquet"),
    (1_000_000, 25, 20, "parquet"),
    (50_000, 1000, 3, "parquet"),
]
PEER = """
import sys, pandas as pd
from scipy.special import softmax
from sklearn import calibration, metrics
table = (pd.read_csv if sys.argv[1].endswith("csv") else pd.read_parquet)(sys.argv[1])
for _, rows in table.groupby("split"):
    p, labels = softmax(rows.filter(like="logit_").to_numpy(), axis=1), rows["label"].to_numpy()
    print(metrics.accuracy_score(labels, p.argmax(1)))
    print(metrics.log_loss(labels, p, labels=range(p.shape[1])))
    print(calibration.calibration_curve(p.argmax(1) == labels, p.max(1), n_bins=15))
"""


def write(path: Path, rows: int, classes: int, subtypes: int) -> None:
    generator = np.random.default_rng(0)
    split, labels = (
        generator.choice(3, rows, p=[0.2, 0.4, 0.4]),
        generator.integers(classes, size=rows),
    )
    logits = generator.normal(0, 2, (rows, classes))
    logits[np.arange(rows), labels] += np.where(split == 2, 3, 7)
    kinds = generator.integers(subtypes, size=rows) + subtypes * (split == 2)
    table = (
        pd.DataFrame(logits)
        .add_prefix("logit_")
        .copy()
        .assign(
            split=np.array(["seen_val", "test_seen", "test_unseen"])[split],
            label=labels,
            subtype=[f"kind {kind} of {label}" for kind, label in zip(kinds, labels, strict=True)],
        )
    )
    (table.to_csv if path.suffix == ".csv" else table.to_parquet)(path, index=False)


def measured(*arguments: str | Path) -> tuple[float, float]:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e9


if __name__ == "__main__":
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for rows, classes, subtypes, suffix in CASES:
            isolated(write, path := Path(scratch, f"table.{suffix}"), rows, classes, subtypes)
            command = "-m", "subtype_shift", "audit", path
            turns = [(measured(*command, "--json"), measured("-c", PEER, path)) for _ in range(2)]
            (ours, our_peak), (peer, peer_peak) = map(min, zip(*turns, strict=True))
            text, _ = measured(*command)
            report, _ = measured(*command, "--report", Path(scratch, "report.html"))
            results.append(
                (
                    f"{rows:,} × {classes:,}, {suffix}",
                    f"{classes * subtypes:,}",
                    *(f"{value:.2f}" for value in (ours, peer, ours / peer)),
                    *(f"{value:.1f}" for value in (text, report, our_peak, peer_peak)),
                )
            )
    times = "--json, s", "Peer, s", "× the peer's time", "As text, s", "With --report, s"
    show(results, "Table", "Unseen subtypes", *times, "Peak GB", "Peer's peak GB")
