"""Isotonic regression of each class against the rest (Zadrozny and Elkan 2002), by scikit-learn."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.isotonic import IsotonicRegression

from subtype_shift.predictions import Predictions


def fit(val: Predictions) -> Callable[[Predictions], Predictions]:
    curves = [
        IsotonicRegression(y_min=1e-6, out_of_bounds="clip").fit(own, val.labels == k, val.weights)
        for k, own in enumerate(np.exp(val.log_probabilities).T)
    ]

    def calibrate(split: Predictions) -> Predictions:
        columns = zip(curves, np.exp(split.log_probabilities).T, strict=True)
        chances = np.column_stack([curve.predict(own) for curve, own in columns])
        return replace(split, logits=np.log(chances))  # the softmax then makes them sum to one

    return calibrate
