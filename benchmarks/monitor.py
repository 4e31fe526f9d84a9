"""`subtype-shift monitor check --by day --json` as a whole process, beside a pandas script that
loads the same log and prints each day's mean confidence. The logits are synthetic."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from measuring import isolated, show

CASES = [(1_000_000, "parquet"), (4_000_000, "parquet"), (1_000_000, "csv"), (2_000_000, "csv")]
PEER = """
import sys, pandas as pd
from scipy.special import softmax
log = (pd.read_csv if sys.argv[1].endswith("csv") else pd.read_parquet)(sys.argv[1])
confidence = softmax(log.filter(like="logit_").to_numpy(), axis=1).max(axis=1)
print(pd.Series(confidence).groupby(log["day"]).mean())
"""


def write(path: Path, rows: int, monitor: Path) -> None:
    from subtype_shift import Monitor
    from subtype_shift.tables.writing import write_blocks

    generator, columns = np.random.default_rng(0), Monitor.load(monitor).classes
    days = (
        pd.DataFrame(generator.normal(0, 3, (50_000, len(columns))).round(4), columns=columns)
        .astype(np.float32)
        .add_prefix("logit_")
        .assign(day=day)
        for day in range(rows // 50_000)
    )
    write_blocks(days, path)


def measured(*arguments: str | Path) -> tuple[float, float]:
    """CPU seconds, and peak gigabytes."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9


if __name__ == "__main__":
    results, command = [], ("-m", "subtype_shift", "monitor")
    with tempfile.TemporaryDirectory() as scratch:
        monitor = Path(scratch, "monitor.json")
        measured(*command, "fit", "-p", "models", "resnet9", "--out", monitor)
        for rows, suffix in CASES:
            isolated(write, log := Path(scratch, f"log.{suffix}"), rows, monitor)
            ours = measured(*command, "check", monitor, log, "--by", "day", "--json")
            figures = (f"{value:.2f}" for value in (*ours, *measured("-c", PEER, log)))
            results.append((f"{rows:,} × 20, {suffix}", *figures))
    show(results, "Log", "CPU seconds", "Peak GB", "pandas, CPU seconds", "Peak GB")
