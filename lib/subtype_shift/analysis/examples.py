"""Choosing the few test images that illustrate a run, by rule and not by eye."""

import numpy as np
import pandas as pd

from subtype_shift.predictions import Predictions

SUBTYPES_SHOWN = 3  # at most, on each side of a supertype


def per_example(seen: Predictions, unseen: Predictions) -> pd.DataFrame:
    """A row for each test example. `row` is its position in its own split."""
    frames = {
        name: pd.DataFrame(
            {
                "supertype": np.array(split.classes)[split.labels],
                "subtype": split.subtypes,
                "predicted": np.array(split.classes)[split.predicted],
                "confidence": split.confidence,
                "correct": split.correct,
                "weight": split.weights,
            }
        )
        for name, split in {"test_seen": seen, "test_unseen": unseen}.items()
    }
    return pd.concat(frames, names=["split", "row"]).reset_index()


def typical_examples(seen: Predictions, unseen: Predictions) -> pd.DataFrame:
    """Rows of `per_example` for the supertypes at the three quartiles of accuracy loss.

    A subtype is shown as right if it mostly is, and otherwise by its most common wrong answer. Of
    the images with that answer, the one of median confidence is chosen.
    """
    images = per_example(seen, unseen)
    accuracy = images.pivot_table(index="supertype", columns="split", values="correct")
    by_loss = (accuracy["test_seen"] - accuracy["test_unseen"]).sort_values(kind="stable").index
    chosen = []
    for supertype in by_loss[[len(by_loss) * quartile // 4 for quartile in (1, 2, 3)]].unique():
        for _, side in images[images["supertype"] == supertype].groupby("split"):
            for _, group in list(side.groupby("subtype"))[:SUBTYPES_SHOWN]:
                usual = group[group["correct"] == group["correct"].mode()[0]]
                usual = usual[usual["predicted"] == usual["predicted"].mode()[0]]
                chosen.append(usual.sort_values("confidence", kind="stable").index[len(usual) // 2])
    return images.loc[chosen].reset_index(drop=True)
