"""RQ2: what each corruption costs in confidence when it costs as much accuracy as subtype shift."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import mean, shares
from subtype_shift.corruptions.constants import FAMILIES, FAMILY_OF, NAMES, SEVERITIES
from subtype_shift.data.sweeps import ARMS, Sweep
from subtype_shift.predictions import Predictions

TIE = 1e-12  # equal counts of right answers must tie, in whatever order they were summed


def interpolate(accuracy_loss: ArrayLike, values: ArrayLike, target: ArrayLike) -> np.ndarray:
    """`values` where `accuracy_loss` first crosses `target`, along the last axis.

    The curve is taken in its own order, and NaN means that no adjacent pair brackets the target.
    """
    excess = np.asarray(accuracy_loss, float) - np.asarray(target, float)[..., None]
    excess[np.abs(excess) < TIE] = 0
    brackets = excess[..., :-1] * excess[..., 1:] <= 0
    pair = brackets.argmax(axis=-1)[..., None] + [0, 1]
    before, after = np.moveaxis(np.take_along_axis(excess, pair, -1), -1, 0)
    ends = np.take_along_axis(np.broadcast_to(values, excess.shape), pair, -1)
    along = np.divide(before, before - after, out=np.zeros_like(before), where=before != after)
    return np.where(brackets.any(axis=-1), ends[..., 0] + along * np.diff(ends)[..., 0], np.nan)


def corruption_losses(sweep: Sweep, seen: Predictions) -> pd.DataFrame:
    """Compute the `accuracy_loss` and `confidence_loss` of each `corruption` and `severity`,
    measured from the same images without corruption."""
    weights = seen.select(sweep.rows).weights
    table = pd.DataFrame(ARMS[1:], columns=["corruption", "severity"])
    table.insert(0, "family", table["corruption"].map(FAMILY_OF))
    return table.assign(
        accuracy_loss=_losses(sweep.correct.astype(float) @ weights).ravel(),
        confidence_loss=_losses(sweep.confidence.astype(float) @ weights).ravel(),
    )


def match(
    sweep: Sweep, seen: Predictions, unseen: Predictions, resamples: int = RESAMPLES
) -> pd.DataFrame:
    """Estimate the confidence lost to each shift, at the accuracy that subtype shift loses.

    Each resample repeats the whole procedure, the choice of corruptions included.

    Returns:
        The columns `shift`, `metric`, `value`, `low` and `high`. The shift "subtype" has an
        `accuracy_loss` and a `confidence_loss`. Each corruption, each family and "all" have a
        `confidence_loss` and its `excess` over the subtype shift's, which are NaN without a match.
    """
    sample = seen.select(sweep.rows)
    outcomes = [sweep.correct.astype(float), sweep.confidence.astype(float)]
    groups = {"all": NAMES, **FAMILIES, **{name: (name,) for name in NAMES}}
    members = np.array([np.isin(NAMES, names) for names in groups.values()], float).T

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[tuple, np.ndarray]:
        accuracy, confidence = (shares(on_seen, len(sample)) @ arms.T for arms in outcomes)
        target = accuracy[..., 0] - mean(unseen.correct, on_unseen)
        subtype = confidence[..., 0] - mean(unseen.confidence, on_unseen)
        reachable = np.where(target > TIE, target, np.nan)[..., None]
        losses = interpolate(_losses(accuracy), _losses(confidence), reachable)
        values = {("subtype", "accuracy_loss"): target, ("subtype", "confidence_loss"): subtype}
        with np.errstate(invalid="ignore"):  # a group without a match has no mean
            means = (np.nan_to_num(losses) @ members) / (np.isfinite(losses) @ members)
        for name, loss in zip(groups, means.T, strict=True):
            values[name, "confidence_loss"], values[name, "excess"] = loss, loss - subtype
        return values

    return with_intervals(
        statistics, sample, unseen, resamples=resamples, names=["shift", "metric"]
    ).reset_index()


def summary(matched: pd.DataFrame) -> dict[str, float]:
    """From one run's `match`: the `accuracy_loss` that was matched, the confidence lost at it
    (`subtype_loss` and `corruption_loss`), and the number of `matched_corruptions`."""
    loss = matched.set_index(["metric", "shift"])["value"].sort_index()
    return {
        "accuracy_loss": loss["accuracy_loss", "subtype"],
        "subtype_loss": loss["confidence_loss", "subtype"],
        "corruption_loss": loss["confidence_loss", "all"],
        "matched_corruptions": loss["confidence_loss"][list(NAMES)].count(),
    }


def _losses(by_arm: np.ndarray) -> np.ndarray:
    losses = by_arm[..., :1] - by_arm[..., 1:]
    return losses.reshape(*losses.shape[:-1], len(NAMES), len(SEVERITIES))
