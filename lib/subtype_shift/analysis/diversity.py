"""Which supertypes and subtypes collapse, and can the seen side tell in advance?"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from subtype_shift.analysis import BINS
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.data.sources.inaturalist import lineage
from subtype_shift.predictions import Predictions

DISTANCES = ("genus", "family", "order")  # nearest first


def prior_corrected(predictions: Predictions, training_sizes: np.ndarray) -> Predictions:
    """The logits that Bayes's rule gives when the classes are equally common, as in the test."""
    return replace(predictions, logits=predictions.logits - np.log(training_sizes))


def by_supertype(
    seen: Predictions, unseen: Predictions, val: Predictions | None = None, bins: int = BINS
) -> pd.DataFrame:
    """Measure each supertype that both test splits have, the largest fall in accuracy first.

    `overconfidence` is mean confidence minus accuracy on unseen subtypes. `margin` is the mean
    difference between the two largest probabilities on `val`.
    """
    rows = {}
    for label in np.intersect1d(seen.labels, unseen.labels):
        first, second = (split.select(split.labels == label) for split in (seen, unseen))
        rows[seen.classes[label]] = {
            "seen_accuracy": first.correct.mean(),
            "unseen_accuracy": second.correct.mean(),
            "seen_ece": float(ece(first.confidence, first.correct, bins=bins)),
            "unseen_ece": float(ece(second.confidence, second.correct, bins=bins)),
            "overconfidence": second.confidence.mean() - second.correct.mean(),
        }
    table = pd.DataFrame(rows).T.rename_axis("supertype").assign(margin=np.nan)
    if val is not None:
        margins = np.diff(np.sort(np.exp(val.log_probabilities))[:, -2:])[:, 0]
        table["margin"] = pd.Series(margins).groupby(np.array(val.classes)[val.labels]).mean()
    fall = (table["seen_accuracy"] - table["unseen_accuracy"]).round(12)
    return table.loc[fall.sort_values(ascending=False, kind="stable").index]


def paired_change(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """The mean change in overconfidence, with a 95% t interval over the supertypes."""
    change = after["overconfidence"] - before["overconfidence"]
    value, margin = change.mean(), stats.t.ppf(0.975, len(change) - 1) * change.sem()
    return pd.Series({"value": value, "low": value - margin, "high": value + margin})


def spearman(table: pd.DataFrame, predictor: str) -> tuple[float, float]:
    """A predictor's rank correlation with overconfidence, and the p-value. NaN if undefined."""
    pair = table[[predictor, "overconfidence"]].round(12)  # equal shares must tie
    if len(pair) < 3 or pair.nunique().min() < 2:
        return np.nan, np.nan
    rho, p_value = stats.spearmanr(pair)
    return float(rho), float(p_value)


def regression(table: pd.DataFrame) -> pd.DataFrame:
    """Least squares of overconfidence on 1 / sqrt(n_j) and seen accuracy: each `slope` and `t`.

    They are NaN if a predictor is constant, the two are collinear, or no freedom is left.
    """
    from statsmodels.regression.linear_model import OLS  # slow to import

    design = np.c_[table["seen_subtypes"] ** -0.5, table["seen_accuracy"], np.ones(len(table))]
    rows = ["inverse_root", "seen_accuracy", "intercept"]
    if len(table) <= 3 or np.linalg.matrix_rank(design) < 3:
        return pd.DataFrame(np.nan, rows, ["slope", "t"])
    fit = OLS(table["overconfidence"].to_numpy(), design).fit()
    return pd.DataFrame({"slope": fit.params, "t": fit.tvalues}, rows)


def triage(table: pd.DataFrame) -> float:
    """Mean overconfidence in the half of the supertypes with most seen subtypes. Those tied at
    the cut share its places equally. NaN if all have the same number."""
    counts = table["seen_subtypes"]
    if counts.nunique() < 2:
        return np.nan
    better, tied = counts.rank(method="min", ascending=False) - 1, counts.map(counts.value_counts())
    kept = ((len(table) / 2 - better) / tied).clip(0, 1)
    return float(np.average(table["overconfidence"], weights=kept))


def shared_ranks(seen: Iterable[str], unseen: Iterable[str]) -> dict[str, str]:
    """For each unseen species, the lowest rank that it shares with a seen one."""
    taxa = {lineage(species, rank) for species in seen for rank in DISTANCES}
    return {
        species: next(rank for rank in DISTANCES if lineage(species, rank) in taxa)
        for species in unseen
    }


def gaps_by_distance(
    seen: Predictions, unseen: Predictions, bins: int = BINS, resamples: int = RESAMPLES
) -> pd.DataFrame:
    """Run `estimate_metrics` on the unseen `species` of each `shared_rank`.

    Distances are not spread evenly over the supertypes, so each is compared with the seen images
    of those supertypes that have it.
    """
    species, species_of = np.unique(unseen.subtypes, return_inverse=True)
    ranks = np.array(list(shared_ranks(np.unique(seen.subtypes), species).values()))
    tables = []
    for rank in (rank for rank in DISTANCES if rank in ranks):
        at_rank = unseen.select(ranks[species_of] == rank)
        relatives = seen.select(np.isin(seen.labels, at_rank.labels))
        table = estimate_metrics(relatives, at_rank, bins=bins, resamples=resamples)
        tables.append(table.assign(shared_rank=rank, species=(ranks == rank).sum()))
    return pd.concat(tables, ignore_index=True)
