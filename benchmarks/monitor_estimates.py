"""The monitor's error and coverage with folds, without them, and with 100 labels that it chose.

    python benchmarks/monitor_estimates.py [BATCHES [RUNS_DIR]]

Each model gives about BATCHES batches of up to 2,000 test rows at each unseen share. Image runs on
splits 0 to 2 are left out, since the constants were chosen on them.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from measuring import show
from subtype_shift import Monitor
from subtype_shift.monitoring.trials import SHARES, draw_batches
from subtype_shift.predictions import pooled
from subtype_shift.remedies.trainings import outputs
from subtype_shift.runs.run import Run, list_runs


def trials(run: Run, folds: list[Run], repeats: int) -> list[dict]:
    model, found = outputs([run]), []
    monitors = {"No folds": Monitor.fit(reference=model.val)}
    if folds:
        monitors["Folds"] = Monitor.fit([outputs([fold]) for fold in folds], model.val)
    test, best = pooled(model[1:]), list(monitors.values())[-1]
    for share, rows in draw_batches(model, 2000, SHARES, repeats, 1):
        log, names = test.logits[rows], np.array(test.classes)[test.labels[rows]]
        results = {name: monitor.check(log) for name, monitor in monitors.items()}
        sheet = best.to_label(log, 100)
        results["100 labels"] = best.check(log, labels=sheet.assign(label=names[sheet["row"]]))
        for method, result in results.items():
            (batch,), truth = result.itertuples(), test.correct[rows].mean()
            found.append(
                {"method": method, "share": share, "error": abs(batch.accuracy - truth)}
                | {"held": batch.low <= truth <= batch.high, "width": batch.high - batch.low}
                | {"withheld": np.isnan(batch.accuracy)}
            )
    return found


def folds_of(run: Run, runs: list[Run]) -> list[Run]:
    same = [each for each in runs if each.folder.parent == run.folder.parent]
    return [e for e in same if e.spec.stand_in_fold is not None and e.spec.model == run.spec.model]


if __name__ == "__main__":
    batches = int(sys.argv[1]) if sys.argv[1:] else 15
    runs, cases = list_runs([Path(sys.argv[2] if sys.argv[2:] else "results")]), defaultdict(list)
    for run in runs:
        if not run.auxiliary and (run.record.split.seed > 2 or run.imported):
            cases[f"{run.title} on {run.source}"].append(run)
    results = [
        {"case": name, **each}
        for name, own in cases.items()
        for run in own
        for each in trials(run, folds_of(run, runs), max(1, batches // len(own)))
    ]
    means = pd.DataFrame(results).drop(columns="share").groupby(["case", "method"]).mean()
    rows = [[*names, *(f"{100 * value:.1f}" for value in row)] for names, row in means.iterrows()]
    show(rows, "Case", "Estimate", "Error", "Intervals that hold", "Width", "Withheld")
