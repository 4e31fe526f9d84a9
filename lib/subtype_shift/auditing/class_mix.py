"""How much each class counts in an audit."""

import numpy as np

from subtype_shift.predictions import Predictions


def with_seen_mix(splits: dict[str, Predictions]) -> dict[str, Predictions]:
    """Weigh every split's classes as they occur in test_seen.

    A class that is in seen_val but is not tested keeps its own share of seen_val: a calibrator
    fitted without it would be wrong for the model as a whole.
    """
    seen_counts = _class_counts(splits["test_seen"])
    tested = seen_counts > 0
    weighted = {}
    for name, split in splits.items():
        counts = _class_counts(split)
        shared = tested & (counts > 0)
        mix = counts.astype(np.float64)
        mix[shared] = counts[shared].sum() * seen_counts[shared] / seen_counts[shared].sum()
        weighted[name] = split.with_class_mix(mix)
    return weighted


def _class_counts(split: Predictions) -> np.ndarray:
    return np.bincount(split.labels, minlength=len(split.classes))
