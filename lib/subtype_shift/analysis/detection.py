"""RQ3b: how well a score tells unseen subtypes from seen ones. Unseen is the positive class."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.analysis.ranking import auroc
from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import group_sums, shares
from subtype_shift.predictions import Predictions

FALSE_ALARMS = 0.05


def novelty_scores(predictions: Predictions) -> dict[str, np.ndarray]:
    """Higher is more novel. MSP is given as minus its log-odds, which keeps its order exact."""
    energy = predictions.top_log_probability - predictions.top_logit  # minus the log-sum-exp
    return {"msp": -predictions.top_log_odds, "energy": energy, **predictions.scores}


def novelty_auroc(
    seen: ArrayLike,
    unseen: ArrayLike,
    on_seen: ArrayLike | None = None,
    on_unseen: ArrayLike | None = None,
) -> np.ndarray:
    """From each split's scores and weights."""
    seen, unseen = np.asarray(seen), np.asarray(unseen)
    weights = np.concatenate([shares(on_seen, len(seen)), shares(on_unseen, len(unseen))], axis=-1)
    return auroc(np.hstack([seen, unseen]), np.arange(weights.shape[-1]) >= len(seen), weights)


def alarm_threshold(
    seen: ArrayLike, on_seen: ArrayLike | None = None, false_alarms: float = FALSE_ALARMS
) -> np.ndarray:
    """The lowest seen score that no more than `false_alarms` of the seen split exceeds."""
    seen = np.asarray(seen)
    order = np.argsort(seen)
    below = shares(on_seen, len(seen))[..., order].cumsum(axis=-1)
    return seen[order][(below >= 1 - false_alarms - 1e-12).argmax(axis=-1)]


def true_positive_rate(
    seen: ArrayLike,
    unseen: ArrayLike,
    on_seen: ArrayLike | None = None,
    on_unseen: ArrayLike | None = None,
) -> np.ndarray:
    """The share of the unseen split above the seen split's `alarm_threshold`."""
    flagged = np.asarray(unseen) > alarm_threshold(seen, on_seen)[..., None]
    return (flagged * shares(on_unseen, flagged.shape[-1])).sum(axis=-1)


def estimate_detection(
    seen: Predictions, unseen: Predictions, resamples: int = RESAMPLES
) -> pd.DataFrame:
    """Estimate how well each novelty score tells unseen subtypes from seen ones.

    Returns:
        The columns `score`, `metric`, `value`, `low` and `high`. The metrics are `novelty_auroc`,
        `tpr` (at a false positive rate of 5%) and `correct_only_auroc` (among right answers).
    """
    first, second = novelty_scores(seen), novelty_scores(unseen)

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[tuple, np.ndarray]:
        values, right = {}, (_correct_only(seen, on_seen), _correct_only(unseen, on_unseen))
        for name in first:
            scores = first[name], second[name]
            values[name, "novelty_auroc"] = novelty_auroc(*scores, on_seen, on_unseen)
            values[name, "tpr"] = true_positive_rate(*scores, on_seen, on_unseen)
            with np.errstate(invalid="ignore"):  # undefined for a split with no right answer
                values[name, "correct_only_auroc"] = novelty_auroc(*scores, *right)
        return values

    table = with_intervals(statistics, seen, unseen, resamples=resamples, names=["score", "metric"])
    return table.clip(0, 1).reset_index()


def detection(seen: Predictions, unseen: Predictions, resamples: int = RESAMPLES) -> pd.DataFrame:
    """Like `estimate_detection`, but with the score and the metric joined in the index, as in
    "energy auroc", "energy tpr" and "energy correct_only"."""
    table = estimate_detection(seen, unseen, resamples)
    short = {"novelty_auroc": "auroc", "correct_only_auroc": "correct_only"}
    return table.set_index(table.pop("score") + " " + table.pop("metric").replace(short))


def _correct_only(split: Predictions, weights: np.ndarray) -> np.ndarray:
    """Weights on the right answers alone. Each supertype that has any keeps its share."""
    kept = weights * split.correct
    before, after = (group_sums(split.labels, w, len(split.classes)) for w in (weights, kept))
    factor = np.divide(before, after, out=np.zeros_like(after), where=after > 0)
    return kept * factor[..., split.labels]
