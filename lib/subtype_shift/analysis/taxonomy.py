"""On iNaturalist, how the gaps grow with an unseen species' distance from the seen ones."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import BINS
from subtype_shift.analysis.gaps import compare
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


def by_distance(
    seen: Predictions, unseen: Predictions, bins: int = BINS, resamples: int = RESAMPLES
) -> dict[str, tuple[int, pd.DataFrame]]:
    """For each distance that occurs, its number of species and their `compare` table.

    Distances are not spread evenly over the supertypes, so each is compared with the seen images
    of those supertypes that have it.
    """
    species, species_of = np.unique(unseen.subtypes, return_inverse=True)
    ranks = np.array(list(shared_ranks(np.unique(seen.subtypes), species).values()))
    results = {}
    for rank in (rank for rank in DISTANCES if rank in ranks):
        far = unseen.select(ranks[species_of] == rank)
        home = seen.select(np.isin(seen.labels, far.labels))
        results[rank] = int((ranks == rank).sum()), compare(home, far, bins, resamples)
    return results
