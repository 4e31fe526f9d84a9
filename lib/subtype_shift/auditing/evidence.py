"""The estimates behind the verdict. docs/audit.md gives the method and its false-alarm rates.

Each table here is indexed by (metric, split), with the columns `value` and `margin`, which is half
the width of a 95% interval.
"""

import numpy as np
import pandas as pd
from scipy.special import erf

from subtype_shift.analysis.calibration import equal_width_bins
from subtype_shift.analysis.gaps import HEADLINE, estimate_metrics, gaps
from subtype_shift.analysis.resampling import NORMAL_95
from subtype_shift.predictions import Predictions

METRICS = (*HEADLINE, "overconfidence")


def effective_rows(split: Predictions) -> float:
    """Kish's effective sample size: how many equally weighted rows would be as precise."""
    return float(1 / np.square(split.weights).sum())


def for_these_subtypes(seen: Predictions, unseen: Predictions, bins: int) -> pd.DataFrame:
    """Estimate the metrics, with margins that allow only for which rows were sampled."""
    on_seen, on_unseen = _split_estimates(seen, bins), _split_estimates(unseen, bins)
    gap = gaps({k: v[0] for k, v in on_seen.items()}, {k: v[0] for k, v in on_unseen.items()})
    rows = {}
    for metric in METRICS:
        rows[metric, "seen"], rows[metric, "unseen"] = on_seen[metric], on_unseen[metric]
        margin = np.hypot(on_seen[metric][1], on_unseen[metric][1])
        rows[metric, "gap"] = np.array([gap[metric], margin])
    index = pd.MultiIndex.from_tuples(rows, names=["metric", "split"])
    return pd.DataFrame(list(rows.values()), index, ["value", "margin"])


def _split_estimates(split: Predictions, bins: int) -> dict[str, np.ndarray]:
    """Each metric is a weighted mean over rows, which gives it a standard error."""
    excess = split.confidence - split.correct
    bin_of, errors, _ = _bin_errors(split, bins)
    per_row = {
        "accuracy": split.correct,
        "confidence": split.confidence,
        "ece": np.where(errors >= 0, 1, -1)[bin_of] * excess,
        "overconfidence": excess,
    }
    return {metric: _mean_and_margin(split, values) for metric, values in per_row.items()}


def _mean_and_margin(split: Predictions, values: np.ndarray) -> np.ndarray:
    mean = split.weights @ values
    standard_error = np.linalg.norm(split.weights * (values - mean))
    # The rule of three: n rows that all agree still leave room for a share of 3 / n that do not.
    return np.array([mean, max(NORMAL_95 * standard_error, 3 / effective_rows(split))])


def for_new_subtypes(
    seen: Predictions, unseen: Predictions, these: pd.DataFrame, bins: int, resamples: int
) -> pd.DataFrame:
    """Widen the margins of `for_these_subtypes` to allow for which subtypes were sampled too."""
    table = estimate_metrics(seen, unseen, METRICS, bins, resamples).set_index(["metric", "split"])
    margins = np.maximum(table["high"] - table["value"], table["value"] - table["low"])
    return these.assign(margin=np.maximum(these["margin"], margins))


def corrected_calibration_gap(seen: Predictions, unseen: Predictions, bins: int) -> float:
    """Estimate the rise in ECE without the part that is due to a smaller or noisier sample.

    ECE sums the absolute errors of its bins, so noise inflates it. Each bin of the less noisy split
    is given the other's noise, which inflates both alike. That understates a large gap, for which
    a second lower estimate is closer: unseen ECE is at least the size of the mean overconfidence.
    """
    (_, seen_errors, seen_noise), (_, unseen_errors, unseen_noise) = (
        _bin_errors(split, bins) for split in (seen, unseen)
    )
    noise = np.maximum(seen_noise, unseen_noise)
    seen_ece = _mean_absolute(seen_errors, noise - seen_noise).sum()
    unseen_ece = _mean_absolute(unseen_errors, noise - unseen_noise).sum()
    return float(max(unseen_ece - seen_ece, abs(unseen_errors.sum()) - np.abs(seen_errors).sum()))


def clear_ece(split: Predictions, bins: int) -> float:
    """A lower bound on ECE: what is left after its margin, and all that noise adds to its bins."""
    ece, margin = _split_estimates(split, bins)["ece"]
    *_, noise = _bin_errors(split, bins)
    return float(ece - margin - _mean_absolute(np.zeros_like(noise), noise).sum())


def _bin_errors(split: Predictions, bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's bin; each bin's weighted sum of confidence minus correctness; and its variance."""
    bin_of = equal_width_bins(split.confidence, bins)
    terms = split.weights * (split.confidence - split.correct)
    return bin_of, np.bincount(bin_of, terms, bins), np.bincount(bin_of, terms**2, bins)


def _mean_absolute(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The mean of |X| for a normal X."""
    scale = np.sqrt(2 * variance).clip(1e-12)
    return scale / np.sqrt(np.pi) * np.exp(-((mean / scale) ** 2)) + mean * erf(mean / scale)


def at_chance(seen: Predictions) -> bool:
    """Whether the seen rows fail to show that the model's outputs are related to the labels."""
    accuracy, margin = _mean_and_margin(seen, seen.correct)
    shares = np.bincount(seen.labels, seen.weights, len(seen.classes))
    if accuracy - margin <= 1 / len(seen.classes):
        return True
    if accuracy - margin > shares.max() or np.count_nonzero(shares) == 1:
        return False
    # A useful model of rare events may always answer with the commonest class. So compare the
    # probability that it gives to the true label with what shuffled labels would get.
    lift = np.exp(seen.log_probabilities)
    lift -= seen.weights @ lift
    lift -= (lift @ shares)[:, None]
    shuffled_sd = np.sqrt(seen.weights**2 @ lift**2 @ shares)
    return bool(seen.weights @ lift[np.arange(len(seen)), seen.labels] <= NORMAL_95 * shuffled_sd)
