"""Accuracy against confidence, bin by bin and subtype by subtype."""

import numpy as np
import pandas as pd

from subtype_shift.analysis import resampling
from subtype_shift.analysis.calibration import BINS, equal_width_bins
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.predictions import Predictions


def reliability(
    predictions: Predictions, bins: int = BINS, resamples: int = resampling.RESAMPLES
) -> pd.DataFrame:
    """Each occupied bin's mass, confidence and accuracy, with accuracy's interval."""
    bin_of = equal_width_bins(predictions.confidence, bins)

    def bin_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # an empty bin has no mean
            return group_sums(bin_of, weights * values, bins) / group_sums(bin_of, weights, bins)

    blocks = resampling.resampled_weights(predictions, resamples, seed=0)
    replicates = np.vstack([bin_means(predictions.correct, weights) for weights in blocks])
    freedom = resampling.degrees_of_freedom(predictions)
    margins = np.array([resampling.margin(column, freedom) for column in replicates.T])
    # A bin with one outcome never varies under resampling. The rule of three bounds it instead.
    accuracy = bin_means(predictions.correct, predictions.weights)
    counts = np.bincount(bin_of, minlength=bins)
    margins = np.where(np.isclose(accuracy * (1 - accuracy), 0), 3 / counts.clip(1), margins)
    table = pd.DataFrame(
        {
            "mass": group_sums(bin_of, predictions.weights, bins),
            "confidence": bin_means(predictions.confidence, predictions.weights),
            "accuracy": accuracy,
            "low": (accuracy - margins).clip(0, 1),
            "high": (accuracy + margins).clip(0, 1),
        }
    )
    return table[counts > 0].rename_axis("bin")


def by_group(predictions: Predictions, groups: np.ndarray) -> pd.DataFrame:
    """The number of images, the accuracy and the mean confidence of each group."""
    outcomes = pd.DataFrame({"accuracy": predictions.correct, "confidence": predictions.confidence})
    grouped = outcomes.groupby(groups)
    return grouped.mean().assign(images=grouped.size())


def by_subtype(predictions: Predictions) -> pd.DataFrame:
    table = by_group(predictions, predictions.subtypes)
    return table[["confidence", "accuracy"]].rename_axis("subtype")
