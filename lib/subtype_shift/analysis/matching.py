"""RQ2: what each corruption costs in confidence when it costs as much accuracy as subtype shift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.analysis.resampling import RESAMPLES, with_intervals
from subtype_shift.analysis.weighting import mean, shares
from subtype_shift.corruptions.constants import FAMILIES, NAMES, SEVERITIES
from subtype_shift.data.sweeps import ARMS, Sweep
from subtype_shift.predictions import Predictions


def interpolate(accuracy_loss: ArrayLike, values: ArrayLike, target: ArrayLike) -> np.ndarray:
    """`values` where `accuracy_loss` first crosses `target`, along the last axis.

    The curve is taken in its own order, and NaN means that no adjacent pair brackets the target.
    """
    excess = np.asarray(accuracy_loss, float) - np.asarray(target, float)[..., None]
    excess[np.abs(excess) < 1e-12] = 0  # equal counts must tie, in whatever order they were summed
    brackets = excess[..., :-1] * excess[..., 1:] <= 0
    pair = brackets.argmax(axis=-1)[..., None] + [0, 1]
    before, after = np.moveaxis(np.take_along_axis(excess, pair, -1), -1, 0)
    ends = np.take_along_axis(np.broadcast_to(values, excess.shape), pair, -1)
    along = np.divide(before, before - after, out=np.zeros_like(before), where=before != after)
    return np.where(brackets.any(axis=-1), ends[..., 0] + along * np.diff(ends)[..., 0], np.nan)


@dataclass(frozen=True, eq=False)
class Matching:
    """Losses are fractions, measured from the clean arm.

    `curves` has `accuracy_loss` and `confidence_loss` by corruption and severity. `estimates` has
    `value`, `low` and `high` for "accuracy_loss" and "subtype" (the subtype shift's two losses),
    and for the matched confidence loss of each corruption, each family and "all". "NAME excess" is
    that loss less the subtype shift's. What was not matched is NaN.
    """

    curves: pd.DataFrame
    estimates: pd.DataFrame
    images: int

    def __getitem__(self, name: str) -> pd.Series:
        return self.estimates.T[name]

    @property
    def matched(self) -> list[str]:
        return [name for name in NAMES if np.isfinite(self[name]["value"])]


def match(
    sweep: Sweep, seen: Predictions, unseen: Predictions, resamples: int = RESAMPLES
) -> Matching:
    """Each resample repeats the whole procedure, the choice of corruptions included."""
    sample = seen.select(sweep.rows)
    outcomes = [sweep.correct.astype(float), sweep.confidence.astype(float)]

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[str, np.ndarray]:
        accuracy, confidence = (shares(on_seen, len(sample)) @ arms.T for arms in outcomes)
        target = accuracy[..., 0] - mean(unseen.correct, on_unseen)
        subtype = confidence[..., 0] - mean(unseen.confidence, on_unseen)
        reachable = np.where(target > 1e-12, target, np.nan)[..., None]
        losses = interpolate(_losses(accuracy), _losses(confidence), reachable)
        groups = {"all": NAMES, **FAMILIES, **{name: (name,) for name in NAMES}}
        means = {name: _mean_of_matched(losses, members) for name, members in groups.items()}
        excess = {f"{name} excess": value - subtype for name, value in means.items()}
        return {"accuracy_loss": target, "subtype": subtype, **means, **excess}

    accuracy, confidence = (_losses(arms @ sample.weights).ravel() for arms in outcomes)
    index = pd.MultiIndex.from_tuples(ARMS[1:], names=["corruption", "severity"])
    curves = pd.DataFrame({"accuracy_loss": accuracy, "confidence_loss": confidence}, index)
    return Matching(curves, with_intervals(statistics, sample, unseen, resamples), len(sample))


def _losses(by_arm: np.ndarray) -> np.ndarray:
    losses = by_arm[..., :1] - by_arm[..., 1:]
    return losses.reshape(*losses.shape[:-1], len(NAMES), len(SEVERITIES))


def _mean_of_matched(losses: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    chosen = losses[..., [NAMES.index(name) for name in names]]
    with np.errstate(invalid="ignore"):
        return np.nansum(chosen, axis=-1) / np.isfinite(chosen).sum(axis=-1)
