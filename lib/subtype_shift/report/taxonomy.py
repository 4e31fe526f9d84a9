"""Taxonomic distance on the page."""

from collections.abc import Sequence

import pandas as pd

from subtype_shift.analysis.gaps import HEADLINE_GAPS
from subtype_shift.analysis.taxonomy import by_distance
from subtype_shift.report.display import estimate
from subtype_shift.study import Study

NOT_RUN = (
    "**Not run yet**, since it needs iNaturalist. This command fills it in:\n\n"
    "```\nsubtype-shift train -p benchmark inat25 -p models resnet50 --data DIR\n```"
)


def distance_table(studies: Sequence[Study]) -> pd.DataFrame:
    """For every run of those studies that are on iNaturalist."""
    rows = [
        (run.title, f"same {rank}", count, *(estimate(result.T["gaps", g]) for g in HEADLINE_GAPS))
        for study in studies
        if study.benchmark == "inat25"
        for run in study.runs()
        for rank, (count, result) in by_distance(
            run.seen, run.unseen, study.bins, study.resamples
        ).items()
    ]
    gaps = [f"{gap.capitalize()} gap" for gap in HEADLINE_GAPS]
    return pd.DataFrame(rows, columns=["Model", "Nearest seen species", "Species", *gaps])
