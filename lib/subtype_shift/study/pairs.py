"""Pairs of runs that answer the same images and differ in one choice of training."""

from collections.abc import Sequence

import pandas as pd

from subtype_shift.analysis.gaps import change_in_gaps
from subtype_shift.runs import Run
from subtype_shift.study import controls
from subtype_shift.study.tidy import collect

Pair = tuple[Run, Run]


protocol_pairs = controls.protocol_pairs


def paired_changes(pairs: Sequence[Pair], bins: int, resamples: int) -> pd.DataFrame:
    """Estimate how the three gaps change within each pair. A row is labelled by the second run."""
    first = {after: before for before, after in pairs}

    def change(after: Run) -> pd.DataFrame:
        before = first[after]
        return change_in_gaps(
            (before.seen, before.unseen), (after.seen, after.unseen), bins, resamples
        )

    return collect(first, change)
