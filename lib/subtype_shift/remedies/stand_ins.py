"""Auxiliary models' answers on the seen subtypes that they were not trained on."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from subtype_shift.analysis.breakdowns import by_group
from subtype_shift.analysis.calibration import BINS
from subtype_shift.analysis.gaps import HEADLINE_GAPS, compare
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.predictions import Predictions


class Outputs(NamedTuple):
    """One model's `Predictions`. In a fold, `unseen` holds the stand-ins: seen subtypes that this
    model was not trained on."""

    val: Predictions
    seen: Predictions
    unseen: Predictions

    def paired(self) -> Self:
        """Without the seen images of supertypes that have nothing on the other side."""
        return self._replace(seen=self.seen.select(np.isin(self.seen.labels, self.unseen.labels)))


def pooled(parts: Sequence[Predictions]) -> Predictions:
    """One split's rows from several folds, with the scores that all have."""
    names = [name for name in parts[0].scores if all(name in part.scores for part in parts)]
    logits, labels, subtypes = (
        np.concatenate([getattr(part, field) for part in parts])
        for field in ("logits", "labels", "subtypes")
    )
    scores = {name: np.concatenate([part.scores[name] for part in parts]) for name in names}
    return Predictions(logits, labels, subtypes, parts[0].classes, scores)


def allowance(folds: Sequence[Outputs]) -> pd.Series:
    """By label, how much of the stand-ins' gap to expect of the full model.

    An auxiliary model knows only m of a supertype's n seen subtypes. The paper's guide is that harm
    falls as 1 / sqrt(n), so the factor is sqrt(m / n). Nothing in it is fitted.
    """
    rows = []
    for fold in folds:
        kept, held_out = (pd.Series(s.subtypes).groupby(s.labels).nunique() for s in fold[1:])
        rows.append(((kept / (kept + held_out)) ** 0.5).dropna())
    return pd.concat(rows).groupby(level=0).mean()


def forecast(
    folds: Sequence[Outputs], bins: int = BINS, resamples: int = RESAMPLES
) -> pd.DataFrame:
    """Forecast the three gaps on unseen subtypes, from seen subtypes alone.

    Args:
        folds: an `Outputs` for each auxiliary model.
        bins: of ECE.
        resamples: behind the 95% intervals.

    Returns:
        For each gap: the `raw` value on the stand-ins, and `value`, `low` and `high` after allowing
        for the auxiliary models' fewer subtypes. It covers the supertypes that have stand-ins.
    """
    seen, unseen = _pooled_pairs(folds)
    raw = (
        compare(seen, unseen, bins, resamples, headline_only=True)
        .T["gaps"]
        .T.loc[list(HEADLINE_GAPS)]
    )
    return (raw * allowance(folds).mean()).assign(raw=raw["value"])


def gaps_by_supertype(seen: Predictions, unseen: Predictions) -> pd.DataFrame:
    """By label, the fall in `accuracy` and the rise in `overconfidence`."""
    fall = (by_group(seen, seen.labels) - by_group(unseen, unseen.labels)).dropna()
    return fall[["accuracy"]].assign(overconfidence=fall["accuracy"] - fall["confidence"])


def forecast_by_supertype(folds: Sequence[Outputs]) -> pd.DataFrame:
    """By label, the forecast fall in `accuracy` and rise in `overconfidence`. A supertype with one
    seen subtype has no row."""
    return gaps_by_supertype(*_pooled_pairs(folds)).mul(allowance(folds), axis=0)


def _pooled_pairs(folds: Sequence[Outputs]) -> tuple[Predictions, Predictions]:
    pairs = [fold.paired() for fold in folds]
    return pooled([pair.seen for pair in pairs]), pooled([pair.unseen for pair in pairs])
