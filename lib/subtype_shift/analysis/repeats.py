"""The columns that say which run an estimate is of, and averaging over repeated runs."""

import pandas as pd
from scipy.special import stdtrit

MODEL = ["benchmark", "model"]
REPEAT = ["split_seed", "seed", "repeat"]  # `repeat` is both seeds as one label, for figures
RUN = [*MODEL, *REPEAT]
ESTIMATE = ["value", "low", "high"]
# With fewer, a t interval is often wider than one run's own: at four splits, one time in five.
ENOUGH_SPLITS = 5


def over_repeats(estimates: pd.DataFrame) -> pd.DataFrame:
    """Average estimates over the runs that differ only in `seed` and `split_seed`.

    Each split counts once, however many seeds it has. `low` to `high` is a 95% interval for the
    mean over draws of the split, on this dataset:

    - With five splits or more, it is the t interval over the splits. The runs need no intervals.
    - With fewer, it is the mean of the runs' own intervals, widened if the runs disagree by more
      than that. Without such intervals, two splits or more still get the t interval.

    It never reaches beyond all the runs' own intervals, so what each run shows, the mean shows.
    `sd_seeds` is the standard deviation over training seeds, pooled over splits, and `sd_splits`
    is that of the splits' means. Each is NaN without repeats.
    """
    keys = [name for name in estimates if name not in (*REPEAT, *ESTIMATE)]
    group = estimates.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    runs = estimates.reindex(columns=["split_seed", *ESTIMATE]).astype(float).assign(group=group)
    runs = runs.dropna(subset="value")
    by_run, by_split = runs.groupby("group"), runs.groupby(["group", "split_seed"], dropna=False)
    splits = by_split[ESTIMATE].mean().groupby("group")
    mean, count = splits.mean(), splits.size()
    # Seeds share their test subtypes, so their spread can widen an interval but never make one.
    spread = _spread(splits["value"]).where(count > 1, _spread(by_run["value"]), axis=0)
    has_own = by_run[["low", "high"]].count().min(axis=1) == by_run.size()
    few = count < ENOUGH_SPLITS
    low = mean["low"].clip(upper=spread[["low", "min"]].max(axis=1))
    high = mean["high"].clip(lower=spread[["high", "max"]].min(axis=1))
    low = low.where(few, spread["low"].clip(lower=by_run["low"].min()))
    high = high.where(few, spread["high"].clip(upper=by_run["high"].max()))
    summary = mean.assign(
        low=low.where(has_own, spread["low"].where(count > 1)),
        high=high.where(has_own, spread["high"].where(count > 1)),
        sd_seeds=by_split["value"].var().groupby("group").mean() ** 0.5,
        sd_splits=splits["value"].std(),
    )
    return estimates[keys].drop_duplicates().reset_index(drop=True).join(summary)


def _spread(values: "pd.api.typing.SeriesGroupBy") -> pd.DataFrame:
    """Each group's range, and the 95% t interval for its mean."""
    found = values.agg(["mean", "sem", "size", "min", "max"])
    margin = stdtrit(found["size"] - 1, 0.975) * found["sem"]
    return found.assign(low=found["mean"] - margin, high=found["mean"] + margin)
