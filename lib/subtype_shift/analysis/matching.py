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
    sweep: Sweep,
    seen: Predictions,
    unseen: Predictions,
    resamples: int = RESAMPLES,
    diluted: bool = False,
) -> pd.DataFrame:
    """Estimate the confidence lost to each shift, at the accuracy that subtype shift loses.

    `sweep` is from `Study.sweeps`. Each resample repeats the whole procedure, the choice of
    corruptions included. The paper leaves out a corruption that never crosses that accuracy. With
    `diluted`, it is matched too, by mixing clean seen images into whichever shift is the harsher.

    Returns:
        The columns `level`, `shift`, `metric`, `value`, `low` and `high`. `level` says whether
        `shift` is "subtype", a "corruption", a "family" of them, or "all" 15. The metrics are:

        - `accuracy_loss`: that of subtype shift, at which the corruptions are matched.
        - `confidence_loss`, and its `excess` over subtype shift's. Both are NaN without a match.
        - `matches`: how many of the shift's corruptions have a match.
        - `ratio`: the confidence lost for each point of accuracy lost, over all severities.
    """
    sample = seen.select(sweep.rows)
    outcomes = [sweep.correct.astype(float), sweep.confidence.astype(float)]
    groups = {("all", "all"): NAMES} | {("family", k): names for k, names in FAMILIES.items()}
    groups |= {("corruption", name): (name,) for name in NAMES}
    members = np.array([np.isin(NAMES, names) for names in groups.values()], float).T

    def statistics(on_seen: np.ndarray, on_unseen: np.ndarray) -> dict[tuple, np.ndarray]:
        accuracy, confidence = (shares(on_seen, len(sample)) @ arms.T for arms in outcomes)
        target = accuracy[..., 0] - mean(unseen.correct, on_unseen)
        subtype = confidence[..., 0] - mean(unseen.confidence, on_unseen)
        curves = _losses(accuracy), _losses(confidence)
        wanted = _if_positive(target)[..., None]
        losses = interpolate(*curves, wanted)
        excess = losses - subtype[..., None]
        if diluted:  # both losses of a mixture are in proportion to its share of shifted images
            reach = _if_positive(np.minimum(wanted, curves[0].max(axis=-1)))
            from_clean = [np.insert(curve, 0, 0, axis=-1) for curve in curves]
            losses = np.where(
                np.isnan(losses), interpolate(from_clean[0], from_clean[1], reach), losses
            )
            excess = losses - subtype[..., None] * reach / wanted
        matches = np.isfinite(losses) @ members
        means, excess = (
            np.nan_to_num(v) @ members / _if_positive(matches) for v in (losses, excess)
        )
        accuracy, confidence = (curve.sum(axis=-1) @ members for curve in curves)
        ratios = confidence / _if_positive(accuracy)
        values = {
            ("subtype", "subtype", "accuracy_loss"): target,
            ("subtype", "subtype", "confidence_loss"): subtype,
            ("subtype", "subtype", "ratio"): subtype / _if_positive(target),
        }
        by_metric = {
            "confidence_loss": means,
            "excess": excess,
            "matches": matches,
            "ratio": ratios,
        }
        for place, key in enumerate(groups):
            values |= {(*key, metric): found[..., place] for metric, found in by_metric.items()}
        return values

    table = with_intervals(
        statistics, sample, unseen, resamples=resamples, names=["level", "shift", "metric"]
    ).reset_index()
    table.loc[table["metric"].isin(["matches", "ratio"]), ["low", "high"]] = np.nan
    return table


def summary(matched: pd.DataFrame) -> dict[str, float]:
    """From one run's `match`: the `accuracy_loss` that was matched, the confidence lost at it
    (`subtype_loss` and `corruption_loss`), and the number of `matched_corruptions`."""
    loss = matched.set_index(["metric", "shift"])["value"].sort_index()
    return {
        "accuracy_loss": loss["accuracy_loss", "subtype"],
        "subtype_loss": loss["confidence_loss", "subtype"],
        "corruption_loss": loss["confidence_loss", "all"],
        "matched_corruptions": int(loss["matches", "all"]),
    }


def _losses(by_arm: np.ndarray) -> np.ndarray:
    losses = by_arm[..., :1] - by_arm[..., 1:]
    return losses.reshape(*losses.shape[:-1], len(NAMES), len(SEVERITIES))


def _if_positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > TIE, values, np.nan)
