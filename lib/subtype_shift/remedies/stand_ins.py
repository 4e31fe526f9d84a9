"""Cross-validation models' answers on held-out subtypes, and the forecast that they give."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from subtype_shift.analysis import BINS
from subtype_shift.analysis.breakdowns import by_group
from subtype_shift.analysis.gaps import HEADLINE, HEADLINE_GAPS, estimate_metrics
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.predictions import Outputs, Predictions, pooled


def correction_by_class(folds: Sequence[Outputs]) -> pd.Series:
    """Compute the √(m/n) correction of each label that has a held-out subtype.

    A cross-validation model is trained on only m of a class's n seen subtypes, so its gaps are
    larger than the full model's. The paper finds that a gap falls as 1/√n. Nothing here is fitted.
    """
    rows = []
    for fold in folds:
        kept, held_out = (pd.Series(s.subtypes).groupby(s.labels).nunique() for s in fold[1:])
        rows.append(((kept / (kept + held_out)) ** 0.5).dropna())
    return pd.concat(rows).groupby(level=0).mean()


def forecast(
    folds: Sequence[Outputs], bins: int = BINS, resamples: int = RESAMPLES, new_per_class: int = 2
) -> pd.DataFrame:
    """Forecast the accuracy, confidence and calibration gaps, from seen subtypes alone.

    Args:
        folds: an `Outputs` for each cross-validation model.
        bins: the number of ECE's bins.
        resamples: the number of bootstrap resamples.
        new_per_class: how many new subtypes of each class the interval is for. Fewer give a wider
            interval, since some subtypes are much harder than others.

    Returns:
        For each gap: the `raw` value on the held-out subtypes, the `value` after the √(m/n)
        correction, and the 95% prediction interval `low` to `high`. Classes without a held-out
        subtype are left out.
    """
    seen, unseen = _pooled_pairs(folds)
    raw = estimate_metrics(seen, unseen, HEADLINE, bins, resamples).query("split == 'gap'")
    raw = raw.set_axis(pd.Index(HEADLINE_GAPS, name="metric"))
    correction = correction_by_class(folds).mean()
    held_out = pd.Series(unseen.subtypes).groupby(unseen.labels).nunique().mean()
    # Three independent errors: the luck of the held-out subtypes, that of the new ones, and the
    # correction, which is only a guide and is taken to be uncertain by its own size.
    widening = np.sqrt(correction**2 + held_out / new_per_class)
    margin = widening * np.maximum(raw["high"] - raw["value"], raw["value"] - raw["low"])
    value = correction * raw["value"]
    doubt = (raw["value"] - value).abs()
    # The calibration gap is about the accuracy gap minus the confidence gap. The correction can err
    # on those two in opposite directions, and their difference then inherits both errors.
    doubt["calibration"] = max(doubt["calibration"], doubt["accuracy"] + doubt["confidence"])
    margin = np.hypot(margin, doubt)
    ends = {"low": (value - margin).clip(lower=-1), "high": (value + margin).clip(upper=1)}
    return pd.DataFrame({"value": value, **ends, "raw": raw["value"]})


def forecast_by_supertype(folds: Sequence[Outputs]) -> pd.DataFrame:
    """Forecast each supertype's fall in `accuracy` and rise in `overconfidence`, indexed by its
    position in `classes`. One with a single seen subtype has no row."""
    seen, unseen = _pooled_pairs(folds)
    fall = (by_group(seen, seen.labels) - by_group(unseen, unseen.labels)).dropna()
    gaps = fall[["accuracy"]].assign(overconfidence=fall["accuracy"] - fall["confidence"])
    return gaps.mul(correction_by_class(folds), axis=0)


def _pooled_pairs(folds: Sequence[Outputs]) -> tuple[Predictions, Predictions]:
    pairs = [Outputs(*fold).paired() for fold in folds]
    return pooled([pair.seen for pair in pairs]), pooled([pair.unseen for pair in pairs])
