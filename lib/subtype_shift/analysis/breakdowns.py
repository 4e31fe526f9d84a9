"""Accuracy against confidence, by bin, by threshold, by group and by example."""

import numpy as np
import pandas as pd

from subtype_shift.analysis import BINS, ranking
from subtype_shift.analysis.calibration import equal_width_bins
from subtype_shift.analysis.pooling import pooled_if_large
from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.predictions import Predictions

SUBTYPES_SHOWN = 3  # at most, on each side of a supertype


def reliability(
    predictions: Predictions, bins: int = BINS, resamples: int = RESAMPLES
) -> pd.DataFrame:
    """Compute a reliability diagram: for each occupied `bin`, its `share` of the examples, their
    mean `confidence`, and their `accuracy` with its interval `low` to `high`."""
    sample = pooled_if_large(predictions, bins)
    bin_of = equal_width_bins(sample.confidence, bins)

    def bin_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # an empty bin has no mean
            return group_sums(bin_of, weights * values, bins) / group_sums(bin_of, weights, bins)

    table = with_intervals(
        lambda weights: dict(enumerate(bin_means(sample.correct, weights).T)),
        sample,
        resamples=resamples,
        names=["bin"],
    )
    # A bin with one outcome never varies under resampling. The rule of three bounds it instead.
    accuracy = table["value"]
    counts = np.bincount(equal_width_bins(predictions.confidence, bins), minlength=bins)
    one_outcome = np.isclose(accuracy * (1 - accuracy), 0)
    margin = np.where(one_outcome, 3 / counts.clip(1), table["high"] - accuracy)
    columns = {
        "share": group_sums(bin_of, sample.weights, bins),
        "confidence": bin_means(sample.confidence, sample.weights),
        "accuracy": accuracy,
        "low": (accuracy - margin).clip(0, 1),
        "high": (accuracy + margin).clip(0, 1),
    }
    return pd.DataFrame(columns)[counts > 0].reset_index()


def risk_coverage_curve(predictions: Predictions) -> pd.DataFrame:
    """Compute the error rate (`risk`) among the most confident answers, as their share of all
    answers (`coverage`) goes from 2% to 100%. Below 2%, a few examples would make it jump."""
    curve = ranking.risk_coverage(predictions.log_odds, predictions.correct, predictions.weights)
    coverage = np.linspace(0.02, 1, 99)
    return pd.DataFrame({"coverage": coverage, "risk": np.interp(coverage, *curve)})


def by_group(predictions: Predictions, groups: np.ndarray) -> pd.DataFrame:
    """The number of images, the accuracy and the mean confidence of each group."""
    outcomes = pd.DataFrame({"accuracy": predictions.correct, "confidence": predictions.confidence})
    grouped = outcomes.groupby(groups)
    return grouped.mean().assign(images=grouped.size())


def per_example(seen: Predictions, unseen: Predictions) -> pd.DataFrame:
    """A row for each test example. `row` is its position in its own split."""
    frames = {
        name: pd.DataFrame(
            {
                "supertype": np.array(split.classes)[split.labels],
                "subtype": split.subtypes,
                "predicted": np.array(split.classes)[split.predicted],
                "confidence": split.confidence,
                "correct": split.correct,
                "weight": split.weights,
            }
        )
        for name, split in {"test_seen": seen, "test_unseen": unseen}.items()
    }
    return pd.concat(frames, names=["split", "row"]).reset_index()


def typical_examples(seen: Predictions, unseen: Predictions) -> pd.DataFrame:
    """Rows of `per_example` for the supertypes at the three quartiles of accuracy loss.

    A subtype is shown as right if it mostly is, and otherwise by its most common wrong answer. Of
    the images with that answer, the one of median confidence is chosen.
    """
    images = per_example(seen, unseen)
    accuracy = images.pivot_table(index="supertype", columns="split", values="correct")
    by_loss = (accuracy["test_seen"] - accuracy["test_unseen"]).sort_values(kind="stable").index
    chosen = []
    for supertype in by_loss[[len(by_loss) * quartile // 4 for quartile in (1, 2, 3)]].unique():
        for _, side in images[images["supertype"] == supertype].groupby("split"):
            for _, group in list(side.groupby("subtype"))[:SUBTYPES_SHOWN]:
                usual = group[group["correct"] == group["correct"].mode()[0]]
                usual = usual[usual["predicted"] == usual["predicted"].mode()[0]]
                chosen.append(usual.sort_values("confidence", kind="stable").index[len(usual) // 2])
    return images.loc[chosen].reset_index(drop=True)
