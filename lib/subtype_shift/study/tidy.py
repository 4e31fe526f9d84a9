"""Long DataFrames of numbers for any set of runs. The first columns say which run a row is of."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from subtype_shift.analysis import BINS, diversity
from subtype_shift.analysis.breakdowns import per_example
from subtype_shift.analysis.repeats import ESTIMATE, MODEL, RUN
from subtype_shift.predictions import Predictions
from subtype_shift.runs import Run

__all__ = ["MODEL", "RUN", "answers_of", "collect", "collect_splits", "supertypes_of"]


def collect(runs: Iterable[Run], measure: Callable[[Run], pd.DataFrame | Mapping]) -> pd.DataFrame:
    """Call `measure` on each run, and stack the results.

    `measure` returns a DataFrame, or a dict for a single row. The columns `benchmark`, `model`,
    `split_seed`, `seed` and `repeat` (a label such as "split 0, seed 1") come before its own.
    """
    frames = []
    for run in runs:
        found = measure(run)
        frame = found if isinstance(found, pd.DataFrame) else pd.DataFrame([found])
        seeds = run.record.split.seed, run.record.spec.seed
        labels: tuple[str | int, ...] = (
            run.source,
            run.title,
            *seeds,
            "split {}, seed {}".format(*seeds),
        )
        frames.append(frame.assign(**dict(zip(RUN, labels, strict=True)))[[*RUN, *frame]])
    if not frames:
        return pd.DataFrame(columns=[*RUN, "metric", "split", *ESTIMATE])
    return pd.concat(frames, ignore_index=True)


def collect_splits(
    runs: Iterable[Run], measure: Callable[[Predictions], pd.DataFrame | Mapping]
) -> pd.DataFrame:
    """Like `collect`, but call `measure` on each run's two test splits, and add `split`."""

    def both(run: Run) -> pd.DataFrame:
        found = {"seen": measure(run.seen), "unseen": measure(run.unseen)}
        frames = {
            k: v if isinstance(v, pd.DataFrame) else pd.DataFrame([v]) for k, v in found.items()
        }
        return pd.concat(frames, names=["split"]).reset_index("split")

    return collect(runs, both)


def answers_of(runs: Iterable[Run]) -> pd.DataFrame:
    """List every answer of the runs on their two test splits.

    After the columns of `collect` come `split` ("seen" or "unseen"), `row`, `supertype`, `subtype`,
    `predicted`, `confidence`, `correct` and `weight`. A split's weights sum to one, and give every
    supertype the same share.
    """
    answers = collect(runs, lambda run: per_example(run.seen, run.unseen))
    return answers.assign(split=answers["split"].str.removeprefix("test_"))


def supertypes_of(run: Run, bins: int = BINS, correct_prior: bool = False) -> pd.DataFrame:
    """Measure each of a run's supertypes, and add what training says about it: its number of
    `seen_subtypes`, and the `dispersion` of its features."""
    val = [run.predictions("seen_val")] if run.has_split("seen_val") else []
    splits = [run.seen, run.unseen, *val]
    if correct_prior:
        sizes = run.manifest.rows("train").groupby("supertype").size().to_numpy()
        splits = [diversity.prior_corrected(split, sizes) for split in splits]
    table = diversity.by_supertype(splits[0], splits[1], splits[2] if val else None, bins)
    table.insert(0, "seen_subtypes", run.seen_subtype_counts)
    dispersion = pd.Series(run.record.dispersion or np.nan, list(run.seen.classes), dtype=float)
    return table.assign(dispersion=dispersion).reset_index()
