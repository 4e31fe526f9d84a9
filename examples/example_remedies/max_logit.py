"""The largest logit as a score (Hendrycks et al. 2022). Nothing is fitted."""

from collections.abc import Callable

import numpy as np

from subtype_shift.predictions import Predictions


def fit(val: Predictions) -> Callable[[Predictions], np.ndarray]:
    return lambda split: -split.top_logit  # higher is more novel
