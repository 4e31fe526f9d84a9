"""Trying the monitor beside other estimators of accuracy, on labelled outputs drawn into batches.

Every estimator sees only a batch's probabilities, under the validation temperature.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import ece
from subtype_shift.monitoring.confidence import confidence_curves, factor_for, softmax_by_class
from subtype_shift.monitoring.monitor import Monitor
from subtype_shift.monitoring.rule import FEWEST_ROWS, estimate
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs, pooled

MONITOR, SHARES = "Monitor", (0, 0.25, 0.5, 1)


def confidence_estimators(
    confidence: np.ndarray, correct: np.ndarray, slope: float
) -> dict[str, Callable[[np.ndarray], float]]:
    """Make the estimators that need only a batch's confidences, from those of labelled rows."""
    accuracy, usual = correct.mean(), confidence.mean()
    threshold = np.quantile(confidence, 1 - accuracy)
    return {
        "Mean confidence": lambda batch: batch.mean(),
        "DoC": lambda batch: accuracy - (usual - batch.mean()),  # Guillory et al. 2021
        "ATC": lambda batch: (batch > threshold).mean(),  # Garg et al. 2022
        "DoC with slope": lambda batch: max(0, accuracy - slope * max(0, usual - batch.mean())),
    }


def plain_slope(folds: Sequence[Outputs], calibrate: Callable[..., Predictions]) -> float:
    """Divide the folds' fall in accuracy by their fall in confidence, ignoring the class mix.
    `calibrate` takes a split and its model's `seen_val`."""
    pairs = [[calibrate(split, fold.val) for split in fold.paired()[1:]] for fold in folds]
    seen, held_out = map(pooled, zip(*pairs, strict=True))
    loss = seen.correct.mean() - held_out.correct.mean()
    return float(loss / (seen.confidence.mean() - held_out.confidence.mean()))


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
    """Estimate the accuracy of each of `draw_batches`. With a `plain_slope`, try the rivals too.

    Returns:
        A row for each batch and `method`, with the `share` of unseen rows, the `truth`, the
        `estimate`, its absolute `error`, and the `ece` under the temperature that makes mean
        confidence equal the estimate. The monitor's rows also have `covered`, `width` and `alarm`.
    """
    baseline, test = monitor.baseline, pooled(model[1:])
    everything = softmax_by_class(test.logits, baseline.temperature)
    curves = confidence_curves(test.logits, baseline.temperature)
    usual = softmax_by_class(model.val.logits, baseline.temperature).max(axis=0)
    rivals = confidence_estimators(usual, model.val.correct, slope or 0)
    class_mix = np.bincount(model.val.labels, minlength=len(everything)) / len(model.val)
    results = []
    for share, rows in draw_batches(model, size, shares, repeats, class_share):
        probabilities, correct = everything.take(rows, axis=1), test.correct[rows]
        falls, mix, truth = baseline.falls(probabilities), probabilities.mean(1), correct.mean()
        ours = estimate(baseline, monitor.response, len(rows), mix, falls.mean(), falls.var())
        estimates, logits, curve = {}, test.logits[rows], curves[:, rows].mean(axis=1)
        if slope is not None:
            top = probabilities.max(axis=0)
            estimates = {name: rival(top) for name, rival in rivals.items()}
            estimates["COT"] = optimal_transport(probabilities, class_mix)
        for method, value in (estimates | {MONITOR: ours.accuracy}).items():
            temperature = baseline.temperature * factor_for(curve, value)
            confidence = softmax_by_class(logits, temperature).max(axis=0)
            found = {"method": method, "share": share, "truth": truth, "estimate": value}
            results.append(found | {"error": abs(value - truth), "ece": ece(confidence, correct)})
        covered, width = ours.low <= truth <= ours.high, ours.high - ours.low
        results[-1] |= {"covered": float(covered), "width": width, "alarm": float(ours.alarm)}
    return pd.DataFrame(results)
