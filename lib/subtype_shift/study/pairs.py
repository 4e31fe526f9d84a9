"""Pairs of runs that answer the same images and differ in one choice of training."""

from collections.abc import Sequence
from itertools import batched

import pandas as pd

from subtype_shift.analysis.gaps import change_in_gaps
from subtype_shift.runs import Run
from subtype_shift.study import controls
from subtype_shift.study.study import Study
from subtype_shift.study.tidy import collect

Pair = tuple[Run, Run]


def protocol_pairs(study: Study) -> list[Pair]:
    """List (direct, two-stage) for each model that has both runs."""
    pairs = (controls.finished(pair) for pair in batched(controls.protocols(study), 2))
    return [(pair[0], pair[1]) for pair in pairs if len(pair) == 2]


def paired_changes(pairs: Sequence[Pair], bins: int, resamples: int) -> pd.DataFrame:
    """Estimate how the three gaps change within each pair. A row is labelled by the second run."""
    first = {after: before for before, after in pairs}

    def change(after: Run) -> pd.DataFrame:
        before = first[after]
        return change_in_gaps(
            (before.seen, before.unseen), (after.seen, after.unseen), bins, resamples
        )

    return collect(first, change)
