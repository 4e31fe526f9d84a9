"""Trying the monitor beside other estimators of accuracy, on labelled outputs drawn into batches.

Every estimator but the random labels sees only a batch's probabilities, under the validation
temperature. The monitor's search for new groups is left out.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from subtype_shift.analysis.calibration import ece
from subtype_shift.monitoring.confidence import factor_for, smoothed, softmax_by_class
from subtype_shift.monitoring.logs import WHOLE_LOG, Block
from subtype_shift.monitoring.monitor import TAIL, Monitor
from subtype_shift.monitoring.rule import FEWEST_ROWS, estimate
from subtype_shift.monitoring.totals import total_by_batch
from subtype_shift.predictions import Outputs, pooled

MONITOR, SHARES = "Monitor", (0, 0.25, 0.5, 1)
COLUMNS = [
    *("method", "share", "truth", "estimate", "error", "temperature", "ece"),
    *("covered", "width", "alarm", "withheld"),
]


def optimal_transport(probabilities: np.ndarray, class_mix: np.ndarray, steps: int = 40) -> float:
    """COT (Lu et al. 2023): the highest mean probability of any labelling that has the given class
    mix. It is the minimum of the dual problem, in which each class has a price."""
    prices, lowest = np.zeros(len(class_mix)), 1.0
    for step in range(steps):
        profits = probabilities - prices[:, None]
        best = profits.max(axis=0)
        lowest = min(lowest, float(best.mean() + class_mix @ prices))
        demand = np.count_nonzero(profits == best, axis=1) / len(best)
        prices += 0.3 * 0.93**step * np.tanh(demand / class_mix.clip(1e-6) - 1)
    return lowest


def draw_batches(
    model: Outputs, size: int, shares: Sequence[float], repeats: int, class_share: float
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each batch's unseen share, and its rows among the seen and then the unseen rows.

    A batch is drawn without replacement from a random `class_share` of the classes. If they have
    fewer rows than `size`, it is smaller.
    """
    generator, classes = np.random.default_rng(0), len(model.val.classes)
    for share, _ in product(shares, range(repeats)):
        chosen = generator.permutation(classes)[: max(1, round(class_share * classes))]
        seen, unseen = (
            generator.permutation(np.flatnonzero(np.isin(split.labels, chosen)))
            for split in model[1:]
        )
        if (rows := min(size, len(seen), len(unseen))) >= FEWEST_ROWS:
            new = round(share * rows)
            yield share, np.r_[seen[: rows - new], len(model.seen) + unseen[:new]]


def run_trials(
    monitor: Monitor,
    model: Outputs,
    size: int = 2000,
    shares: Sequence[float] = SHARES,
    repeats: int = 5,
    class_share: float = 1,
    slope: float | None = None,
) -> pd.DataFrame:
    """Try a monitor on batches of a model's test rows, whose labels are hidden from it.

    Args:
        monitor: fitted with `model.val` as its reference.
        model: the monitored model's `Outputs`.
        size: the most rows in a batch.
        shares: the batches' shares of unseen rows.
        repeats: the number of batches for each share.
        class_share: the share of the classes that a batch is drawn from.
        slope: if given, also try mean confidence, CBPE, DoC, DoC with this slope, ATC, COT, and
            the labels of 100 random rows.

    Returns:
        A row for each batch and `method`, with the `share` of unseen rows, the `truth`, the
        `estimate`, its absolute `error`, the `temperature` that makes mean confidence equal it, and
        the `ece` under that. The monitor's rows also have `covered`, `width`, `alarm` and
        `withheld`. A withheld estimate is NaN, as is all that follows from it.
    """
    baseline, test, val = monitor.baseline, pooled(model[1:]), model.val
    usual = softmax_by_class(val.logits, baseline.temperature).max(axis=0)
    threshold = np.quantile(usual, 1 - monitor.accuracy)
    class_mix = np.bincount(val.labels, minlength=len(val.classes)) / len(val)
    order, generator, results = usual.argsort(), np.random.default_rng(0), []
    calibration = usual[order], isotonic_regression(val.correct[order]).x
    for share, rows in draw_batches(model, size, shares, repeats, class_share):
        logits, correct, estimates = test.logits[rows], test.correct[rows], {}
        block = Block(
            pd.DataFrame({"batch": WHOLE_LOG}, rows), logits, np.full(len(rows), -1), None
        )
        totals = total_by_batch([block], baseline)[0][WHOLE_LOG]
        ours, truth = estimate(baseline, monitor.response, totals, TAIL), correct.mean()
        curve = smoothed(totals.curve / totals.rows)
        if slope is not None:
            probabilities = softmax_by_class(logits, baseline.temperature)
            fall = usual.mean() - (top := probabilities.max(axis=0)).mean()
            estimates = {
                "Mean confidence": top.mean(),
                "CBPE": np.interp(top, *calibration).mean(),  # as NannyML, on the top class
                "DoC": monitor.accuracy - fall,  # Guillory et al. 2021
                "ATC": (top > threshold).mean(),  # Garg et al. 2022
                "DoC with slope": max(0, monitor.accuracy - slope * max(0, fall)),
                "COT": optimal_transport(probabilities, class_mix),
                "100 random labels": generator.permutation(correct)[:100].mean(),
            }
        for method, value in (estimates | {MONITOR: ours.accuracy}).items():
            found = {"method": method, "share": share, "truth": truth, "estimate": value}
            if not np.isnan(value):
                temperature = baseline.temperature * factor_for(curve, value)
                error = ece(softmax_by_class(logits, temperature).max(axis=0), correct)
                found |= {"error": abs(value - truth), "temperature": temperature, "ece": error}
            results.append(found)
        withheld, width = np.isnan(ours.accuracy), ours.high - ours.low
        results[-1] |= {"alarm": float(ours.alarm), "withheld": float(withheld), "width": width}
        results[-1]["covered"] = np.nan if withheld else float(ours.low <= truth <= ours.high)
    return pd.DataFrame(results, columns=COLUMNS)
