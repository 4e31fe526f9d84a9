"""Every metric on seen and unseen subtypes, and the gaps between them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from subtype_shift.analysis import calibration, ranking, resampling
from subtype_shift.analysis.calibration import BINS
from subtype_shift.analysis.weighting import mean
from subtype_shift.predictions import Predictions

Metrics = dict[str, np.ndarray]
HEADLINE_GAPS = ("accuracy", "confidence", "calibration")
FALLS_WHEN_WORSE = ("accuracy", "confidence", "auroc")
GAP_NAMES = {"ece": "calibration", "ece_equal_mass": "calibration_equal_mass"}
UPPER_BOUNDS = {"nll": np.inf, "brier": 2.0}


def headline(predictions: Predictions, bins: int, weights: np.ndarray) -> Metrics:
    return {
        "accuracy": mean(predictions.correct, weights),
        "confidence": mean(predictions.confidence, weights),
        "ece": calibration.ece(predictions.confidence, predictions.correct, weights, bins),
    }


def _measurer(predictions: Predictions, bins: int) -> Callable[[np.ndarray], Metrics]:
    confidence, correct, rank = predictions.confidence, predictions.correct, predictions.log_odds
    nll, brier = calibration.log_losses(predictions), calibration.brier_losses(predictions)

    def measure(weights: np.ndarray) -> Metrics:
        aurc = ranking.aurc(rank, correct, weights)
        return headline(predictions, bins, weights) | {
            "ece_equal_mass": calibration.ece(confidence, correct, weights, bins, equal_mass=True),
            "mce": calibration.mce(confidence, correct, weights, bins),
            "nll": mean(nll, weights),
            "brier": mean(brier, weights),
            "auroc": ranking.auroc(rank, correct, weights),
            "aurc": aurc,
            "excess_aurc": aurc - ranking.best_aurc(correct, weights),
            "augrc": ranking.augrc(rank, correct, weights),
        }

    return measure


def split_metrics(predictions: Predictions, bins: int = BINS) -> Metrics:
    """The supertype-balanced metrics of one split, as fractions."""
    return _measurer(predictions, bins)(predictions.weights)


def gaps(seen: Metrics, unseen: Metrics) -> Metrics:
    """How far each metric moves from seen to unseen: a fall in accuracy, confidence and AUROC,
    and a rise in the errors, so that the paper's effect makes every gap positive."""
    with np.errstate(invalid="ignore"):  # NLL can be infinite on both sides
        return {
            GAP_NAMES.get(name, name): (seen[name] - unseen[name])
            * (1 if name in FALLS_WHEN_WORSE else -1)
            for name in seen
        }


def _replicates(
    predictions: Predictions, bins: int, resamples: int, seed: int, headline_only: bool
) -> Metrics:
    measure = (
        partial(headline, predictions, bins) if headline_only else _measurer(predictions, bins)
    )
    blocks = [measure(w) for w in resampling.resampled_weights(predictions, resamples, seed)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def headline_gaps(
    seen: Predictions, unseen: Predictions, on_seen: np.ndarray, on_unseen: np.ndarray, bins: int
) -> Metrics:
    """The three gaps alone, under given weights."""
    return gaps(headline(seen, bins, on_seen), headline(unseen, bins, on_unseen))


def change_in_gaps(
    before: tuple[Predictions, Predictions],
    after: tuple[Predictions, Predictions],
    bins: int = BINS,
    resamples: int = resampling.RESAMPLES,
) -> pd.DataFrame:
    """Two models' (seen, unseen) predictions of the same images: how the three gaps differ."""

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> Metrics:
        old, new = (headline_gaps(*pair, on_seen, on_unseen, bins) for pair in (before, after))
        return {name: new[name] - old[name] for name in old}

    return resampling.with_intervals(statistics, *before, resamples)


def _flatten(seen: Metrics, unseen: Metrics) -> dict[tuple[str, str], np.ndarray]:
    parts = {"test_seen": seen, "test_unseen": unseen, "gaps": gaps(seen, unseen)}
    return {(part, name): value for part in parts for name, value in parts[part].items()}


def compare(
    seen: Predictions,
    unseen: Predictions,
    bins: int = BINS,
    resamples: int = resampling.RESAMPLES,
    headline_only: bool = False,
) -> pd.DataFrame:
    """`value` and its 95% interval `low` to `high`, indexed by (part, metric).

    The parts are "test_seen", "test_unseen" and "gaps". An undefined statistic is NaN, and
    `resamples=0` leaves the intervals out. `headline_only` keeps those of accuracy, confidence and
    ECE, which take a tenth of the time.
    """
    values = _flatten(split_metrics(seen, bins), split_metrics(unseen, bins))
    table = pd.Series(values, dtype=float).rename_axis(["part", "metric"]).to_frame("value")
    if not resamples:
        return table
    replicates = _flatten(
        *(
            _replicates(s, bins, resamples, seed, headline_only)
            for seed, s in enumerate((seen, unseen))
        )
    )
    freedom = {
        "test_seen": resampling.degrees_of_freedom(seen),
        "test_unseen": resampling.degrees_of_freedom(unseen),
        "gaps": resampling.degrees_of_freedom(seen, unseen),
    }
    margins = np.array(
        [resampling.margin(replicates.get(key, np.empty(0)), freedom[key[0]]) for key in values]
    )
    highest = np.array([UPPER_BOUNDS.get(metric, 1.0) for _, metric in values])
    lowest = np.where([part == "gaps" for part, _ in values], -highest, 0)
    return table.assign(
        low=np.maximum(table["value"] - margins, lowest),
        high=np.minimum(table["value"] + margins, highest),
    )
