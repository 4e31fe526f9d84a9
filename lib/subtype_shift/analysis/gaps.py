"""Every metric on seen and unseen subtypes, and the gaps between them."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from subtype_shift.analysis import BINS, calibration, ranking
from subtype_shift.analysis.pooling import Pools, Sample, pooled_if_large
from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import mean
from subtype_shift.files import finite
from subtype_shift.predictions import Predictions

Metrics = dict[str, np.ndarray]
HEADLINE = ("accuracy", "confidence", "ece")
ALL_METRICS = (
    *(*HEADLINE, "ece_equal_mass", "mce", "nll", "brier"),
    *("auroc", "aurc", "excess_aurc", "augrc"),
)
POOLED_METRICS = (*HEADLINE, "overconfidence", "mce")  # these need only sums for each bin
FALLS_WHEN_WORSE = ("accuracy", "confidence", "auroc")
# What `compare` and the JSON outputs call the splits and the gaps.
PARTS = {"seen": "test_seen", "unseen": "test_unseen", "gap": "gaps"}
GAP_NAMES = {"ece": "calibration", "ece_equal_mass": "calibration_equal_mass"}
HEADLINE_GAPS = ("accuracy", "confidence", "calibration")
RANGES = {"nll": (0, np.inf), "brier": (0, 2), "overconfidence": (-1, 1)}  # the rest are 0 to 1


def measurer(sample: Sample, names: Sequence[str], bins: int) -> Callable[[np.ndarray], Metrics]:
    """Make a function from a split's weights to the named metrics. `Pools` have only
    `POOLED_METRICS`."""
    confidence, correct = sample.confidence, sample.correct
    rank = nll = brier = np.empty(0)
    if not isinstance(sample, Pools):
        rank = sample.log_odds
        nll = calibration.log_losses(sample) if "nll" in names else nll
        brier = calibration.brier_losses(sample) if "brier" in names else brier

    def measure(w: np.ndarray) -> Metrics:
        aurc = cache(lambda: ranking.aurc(rank, correct, w))
        formulas: dict[str, Callable[[], np.ndarray]] = {
            "accuracy": lambda: mean(correct, w),
            "confidence": lambda: mean(confidence, w),
            "overconfidence": lambda: mean(confidence - correct, w),
            "ece": lambda: calibration.ece(confidence, correct, w, bins),
            "ece_equal_mass": lambda: calibration.ece(confidence, correct, w, bins, True),
            "mce": lambda: calibration.mce(confidence, correct, w, bins),
            "nll": lambda: mean(nll, w),
            "brier": lambda: mean(brier, w),
            "auroc": lambda: ranking.auroc(rank, correct, w),
            "aurc": aurc,
            "excess_aurc": lambda: aurc() - ranking.best_aurc(correct, w),
            "augrc": lambda: ranking.augrc(rank, correct, w),
        }
        return {name: formulas[name]() for name in names}

    return measure


def split_metrics(
    predictions: Predictions,
    bins: int = BINS,
    names: Sequence[str] = ALL_METRICS,
    weights: np.ndarray | None = None,
) -> Metrics:
    """Return a dict of one split's metrics, without intervals. `names` are as for
    `estimate_metrics`. `weights`, one for each example, replace the split's own."""
    return measurer(predictions, names, bins)(predictions.weights if weights is None else weights)


def gaps(seen: Metrics, unseen: Metrics) -> Metrics:
    """How far each metric moves from seen to unseen: a fall in accuracy, confidence and AUROC,
    and a rise in the errors, so that the paper's effect makes every gap positive."""
    with np.errstate(invalid="ignore"):  # NLL can be infinite on both sides
        return {
            name: (seen[name] - unseen[name]) * (1 if name in FALLS_WHEN_WORSE else -1)
            for name in seen
        }


def estimate_metrics(
    seen: Predictions,
    unseen: Predictions,
    names: Sequence[str] = HEADLINE,
    bins: int = BINS,
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    """Estimate metrics on the seen split, on the unseen split, and the gap between the two.

    Args:
        seen: a model's `Predictions` on seen subtypes.
        unseen: its `Predictions` on unseen subtypes.
        names: any of accuracy, confidence, overconfidence, ece, ece_equal_mass, mce, nll, brier,
            auroc (of right against wrong answers), aurc, excess_aurc and augrc.
        bins: the number of confidence bins for ECE and MCE.
        resamples: the number of bootstrap resamples for the 95% intervals. With 0, they are NaN.

    Returns:
        The columns `metric`, `split` ("seen", "unseen" or "gap"), `value`, `low` and `high`. A gap
        is a fall for accuracy, confidence and AUROC, and a rise for the others.
    """
    splits: list[Sample] = [seen, unseen]
    if resamples and set(names) <= set(POOLED_METRICS):
        splits = [pooled_if_large(split, bins) for split in (seen, unseen)]
    measure_seen, measure_unseen = (measurer(split, names, bins) for split in splits)

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[tuple, np.ndarray]:
        parts = {"seen": measure_seen(on_seen), "unseen": measure_unseen(on_unseen)}
        parts["gap"] = gaps(parts["seen"], parts["unseen"])
        return {(name, split): parts[split][name] for name in names for split in parts}

    table = with_intervals(statistics, *splits, resamples=resamples, names=["metric", "split"])
    return within_ranges(table).reset_index()


def within_ranges(table: pd.DataFrame) -> pd.DataFrame:
    """Cut intervals, indexed by (metric, split), to the values that each metric can take."""
    least, most = np.array([RANGES.get(name, (0, 1)) for name, _ in table.index]).T
    is_gap = table.index.get_level_values("split") == "gap"
    least, most = np.where(is_gap, [least - most, most - least], [least, most])
    return table.assign(low=np.maximum(table["low"], least), high=np.minimum(table["high"], most))


def change_in_gaps(
    before: tuple[Predictions, Predictions],
    after: tuple[Predictions, Predictions],
    bins: int = BINS,
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    """Estimate how the three gaps differ between two models that answered the same examples.

    Each model is given as its (seen, unseen) predictions. The intervals are paired.
    """
    measures = [[measurer(split, HEADLINE, bins) for split in pair] for pair in (before, after)]

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> Metrics:
        old, new = (gaps(seen(on_seen), unseen(on_unseen)) for seen, unseen in measures)
        return {name: new[name] - old[name] for name in HEADLINE}

    return with_intervals(statistics, *before, resamples=resamples, names=["metric"]).reset_index()


def compare(
    seen: Predictions,
    unseen: Predictions,
    bins: int = BINS,
    resamples: int = RESAMPLES,
    headline_only: bool = False,
) -> pd.DataFrame:
    """Estimate every metric from a model's `Predictions` on seen and on unseen subtypes.

    `resamples=0` leaves the intervals out. `headline_only` computes them only for accuracy,
    confidence and ECE, which takes a tenth of the time.

    Returns:
        The columns `value`, `low` and `high`, indexed by part and metric, as in
        `.loc["gaps", "accuracy"]`. The parts are "test_seen", "test_unseen" and "gaps". Under
        "gaps", ECE is named "calibration". An undefined value is NaN.
    """
    with_interval = HEADLINE if headline_only else ALL_METRICS
    groups = [(with_interval, resamples), (ALL_METRICS[len(with_interval) :], 0)]
    table = pd.concat(
        estimate_metrics(seen, unseen, names, bins, count) for names, count in groups if names
    )
    table["metric"] = table["metric"].mask(
        table["split"] == "gap", table["metric"].replace(GAP_NAMES)
    )
    parts = {
        part: table[table["split"] == name].set_index("metric") for name, part in PARTS.items()
    }
    return pd.concat(parts, names=["part"])[["value", "low", "high"] if resamples else ["value"]]


def nested(values: pd.Series) -> dict[str, dict[str, float | None]]:
    """Turn a column of `compare` into JSON: by part and metric, with None where undefined."""
    parts: dict[str, dict[str, float | None]] = {}
    for (part, metric), value in zip(values.index, values, strict=True):
        if part != "gaps" or metric in HEADLINE_GAPS:
            parts.setdefault(part, {})[metric] = finite(value)
    return parts
