"""RQ3a: calibrators fitted on `seen_val`, and carried over to unseen subtypes."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from subtype_shift.analysis import BINS
from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.resampling import RESAMPLES
from subtype_shift.predictions import Predictions

# Each takes the validation predictions, and returns a calibrator.
CALIBRATOR_FITS: dict[str, Callable[[Predictions], Any]] = {
    "none": lambda _: Temperature(1.0),
    "temperature": Temperature.fit,
    "vector": VectorScaling.fit,
}


def estimate_recalibration(
    calibrators: Mapping[str, Callable[[Predictions], Predictions]],
    seen: Predictions,
    unseen: Predictions,
    bins: int = BINS,
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    """Run `estimate_metrics` for ECE and accuracy under each fitted calibrator.

    `calibrators` is a dict such as `{"temperature": Temperature.fit(val)}`, whose keys fill the
    added column `calibrator`. The intervals leave out the uncertainty of fitting each one.
    """
    tables = {
        name: estimate_metrics(apply(seen), apply(unseen), ["ece", "accuracy"], bins, resamples)
        for name, apply in calibrators.items()
    }
    return pd.concat(tables, names=["calibrator"]).reset_index(level=0).reset_index(drop=True)
