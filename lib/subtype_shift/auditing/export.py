"""A run's predictions as a table that `audit` reads."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from subtype_shift.runs import Run
from subtype_shift.specs import SPLITS


def run_table(run: Run, features: Mapping[str, np.ndarray] | None = None) -> pd.DataFrame:
    """Make a table that `audit` reads, with a row for each validation and test image of a run.

    `features`, from `Study.features`, adds a column for each feature, and the rows of `train`.
    """
    frames = []
    for name in SPLITS if features else SPLITS[1:]:
        if not run.has_split(name) and (name == "train" or (name == "seen_val" and run.imported)):
            continue
        split = run.predictions(name)
        text = {
            "split": name,
            "label": np.array(split.classes)[split.labels],
            "subtype": split.subtypes,
        }
        logits = zip(split.classes, split.logits.astype(np.float32).T, strict=True)
        scores = {f"score_{score}": values for score, values in split.scores.items()}
        columns = text | {f"logit_{c}": values for c, values in logits} | scores
        if features:
            columns |= {f"feature_{n:04}": values for n, values in enumerate(features[name].T)}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)
