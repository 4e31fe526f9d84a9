"""Fitting every method, and recommending one. Nothing here is handed a test split."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import StandInTemperature, seen_temperature
from subtype_shift.remedies.signals import signal_names
from subtype_shift.remedies.stand_ins import Outputs, pooled

PLAIN, BASELINE = "plain", "temperature"
CALIBRATIONS = (BASELINE, "stand_in_temperature", "novelty_temperature")
Calibrate = Callable[[Predictions, Predictions], Predictions]  # a split, and its model's seen-val


class SeenSide(NamedTuple):
    """All that may be known about one way of training before it meets an unseen subtype."""

    val: Predictions
    folds: list[Outputs]

    @property
    def names(self) -> list[str]:
        return signal_names([self.val, *(fold.val for fold in self.folds)])


class Method(NamedTuple):
    training: str
    calibration: str

    @property
    def name(self) -> str:
        return self.calibration if self.training == PLAIN else "+".join(self)


class Fitted(NamedTuple):
    calibrate: Calibrate
    worse_ece: float  # of the seen images and the stand-ins, when fitted on the other folds
    accuracies: np.ndarray  # on seen-val, and on the folds' two sides


def _fit(
    calibration: str, folds: Sequence[Outputs], names: list[str], share: float, allow: bool
) -> Calibrate:
    if calibration == BASELINE:
        return seen_temperature
    return StandInTemperature.fit(
        folds, share, names * (calibration == "novelty_temperature"), allow
    )


def fit_methods(trainings: Mapping[str, SeenSide], share: float, bins: int) -> dict[Method, Fitted]:
    """Each calibration of each training. Without two folds, only the baseline can be judged."""
    fitted = {}
    for training, side in trainings.items():
        if len(side.folds) < 2:
            fitted[Method(training, BASELINE)] = Fitted(
                seen_temperature, np.nan, np.full(3, np.nan)
            )
            continue
        for calibration in CALIBRATIONS:
            tried = [side.val, *_cross_fitted(calibration, side, share)]
            scores = [split_metrics(split, bins, ["accuracy", "ece"]) for split in tried]
            fitted[Method(training, calibration)] = Fitted(
                _fit(calibration, side.folds, side.names, share, allow=True),
                max(float(score["ece"]) for score in scores[1:]),
                np.array([score["accuracy"] for score in scores]).round(9),
            )
    return fitted


def _cross_fitted(calibration: str, side: SeenSide, share: float) -> list[Predictions]:
    """Each fold under a fit on the others. No allowance is due, since all have as few subtypes."""
    seen, stand_ins = [], []
    for place, fold in enumerate(map(Outputs.paired, side.folds)):
        others = side.folds[:place] + side.folds[place + 1 :]
        calibrate = _fit(calibration, others, side.names, share, allow=False)
        seen.append(calibrate(fold.seen, fold.val))
        stand_ins.append(calibrate(fold.unseen, fold.val))
    return [pooled(seen), pooled(stand_ins)]


def recommend(fitted: Mapping[Method, Fitted]) -> Method:
    """The least worse ECE, of the methods that lose no accuracy anywhere that we can look."""
    baseline = Method(PLAIN, BASELINE)
    least = fitted[baseline].accuracies
    safe = [method for method, found in fitted.items() if (found.accuracies >= least).all()]
    return min(safe, key=lambda method: fitted[method].worse_ece, default=baseline)
