"""On iNaturalist, how the gaps grow with an unseen species' distance from the seen ones."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from subtype_shift.analysis import BINS
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.data.sources.inaturalist import lineage
from subtype_shift.predictions import Predictions

DISTANCES = ("genus", "family", "order")  # nearest first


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
