"""The columns that say which run an estimate is of, and averaging over repeated runs."""

import numpy as np
import pandas as pd

MODEL = ["benchmark", "model"]
REPEAT = ["split_seed", "seed", "repeat"]  # `repeat` is both seeds as one label, for figures
RUN = [*MODEL, *REPEAT]
ESTIMATE = ["value", "low", "high"]


def over_repeats(estimates: pd.DataFrame) -> pd.DataFrame:
    """Average estimates over the runs that differ only in `seed` and `split_seed`.

    `sd_seeds` is the standard deviation over training seeds, pooled over splits. `sd_splits` is the
    standard deviation of the splits' means. Each is NaN without repeats. `low` to `high` spans the
    intervals of all the runs.
    """
    keys = [name for name in estimates if name not in (*REPEAT, *ESTIMATE)]
    frame = estimates.reindex(columns=[*keys, "split_seed", *ESTIMATE])
    frame = frame.astype(dict.fromkeys(ESTIMATE, float))
    per_split = frame.groupby([*keys, "split_seed"], sort=False, dropna=False).agg(
        value=("value", "mean"), low=("low", "min"), high=("high", "max"), variance=("value", "var")
    )
    summary = (
        per_split.reset_index()
        .groupby(keys, sort=False, dropna=False)
        .agg(
            value=("value", "mean"),
            low=("low", "min"),
            high=("high", "max"),
            sd_seeds=("variance", "mean"),
            sd_splits=("value", "std"),
        )
    )
    return summary.assign(sd_seeds=np.sqrt(summary["sd_seeds"])).reset_index()
