"""Fitting every remedy, and recommending one. No function here receives a test split."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import StandInTemperature, seen_temperature
from subtype_shift.remedies.second_opinion import SecondOpinion, cross_fitted_opinion
from subtype_shift.remedies.signals import signal_names
from subtype_shift.remedies.stand_ins import Outputs, pooled

PLAIN, BACKBONE, BASELINE = "plain", "backbone", "temperature"
CALIBRATIONS = (BASELINE, "stand_in_temperature", "novelty_temperature")
SEEN_TOLERANCE = 0.01  # of ECE: a smaller rise on seen subtypes is taken for noise
Calibrate = Callable[[Predictions, Predictions], Predictions]  # a split, and its model's `seen_val`


class SeenSide(NamedTuple):
    """One way of training: the full model's validation answers, and its cross-validation folds."""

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


SECOND_OPINION = Method(PLAIN, "second_opinion")


class Fitted(NamedTuple):
    calibrate: Calibrate  # a second opinion takes the backbone's answers in place of `seen_val`
    worse_ece: float  # max(seen ECE, held-out ECE), each fold under a fit on the other folds
    accuracies: np.ndarray  # on `seen_val`, and on the folds' seen and held-out rows


def fit_calibration(
    calibration: str, folds: Sequence[Outputs], names: list[str], share: float, allow: bool
) -> Calibrate:
    if calibration == BASELINE:
        return seen_temperature
    scores = names if calibration == "novelty_temperature" else []
    return StandInTemperature.fit(folds, share, scores, allow)


def fit_methods(trainings: Mapping[str, SeenSide], share: float, bins: int) -> dict[Method, Fitted]:
    """Fit each calibration to each way of training, and the second opinion if there is a backbone.
    Without two folds, fit only the baseline."""
    fitted = {}
    for training, side in trainings.items():
        if len(side.folds) < 2:
            fitted[Method(training, BASELINE)] = Fitted(
                seen_temperature, np.nan, np.full(3, np.nan)
            )
            continue
        for calibration in CALIBRATIONS:
            fitted[Method(training, calibration)] = _judged(
                fit_calibration(calibration, side.folds, side.names, share, allow=True),
                [side.val, *cross_fitted(calibration, side.folds, side.names, share)],
                bins,
            )
    if all(Method(each, CALIBRATIONS[1]) in fitted for each in (PLAIN, BACKBONE)):
        plain, backbone = trainings[PLAIN], trainings[BACKBONE]
        fitted[SECOND_OPINION] = _judged(
            SecondOpinion.fit(plain.folds, backbone.folds, plain.val, backbone.val, share),
            [plain.val, *cross_fitted_opinion(plain.folds, backbone.folds, share)],
            bins,
        )
    return fitted


def _judged(calibrate: Calibrate, tried: list[Predictions], bins: int) -> Fitted:
    """`tried` holds `seen_val`, and then the folds' calibrated seen and held-out rows."""
    scores = [split_metrics(split, bins, ["accuracy", "ece"]) for split in tried]
    accuracies = np.array([score["accuracy"] for score in scores]).round(9)
    return Fitted(calibrate, max(float(score["ece"]) for score in scores[1:]), accuracies)


def cross_fitted(
    calibration: str, folds: list[Outputs], names: list[str], share: float
) -> list[Predictions]:
    """Calibrate each fold by a fit on the other folds, and pool the seen and the held-out rows.

    The √(m/n) correction does not apply, since every fold's model has equally few subtypes.
    """
    seen, held_out = [], []
    for place, fold in enumerate(map(Outputs.paired, folds)):
        others = folds[:place] + folds[place + 1 :]
        calibrate = fit_calibration(calibration, others, names, share, allow=False)
        seen.append(calibrate(fold.seen, fold.val))
        held_out.append(calibrate(fold.unseen, fold.val))
    return [pooled(seen), pooled(held_out)]


def recommend(fitted: Mapping[Method, Fitted]) -> Method:
    """Choose the method with the lowest max(seen ECE, held-out ECE), among those that are at least
    as accurate as the baseline on `seen_val` and on the folds' seen and held-out rows."""
    baseline = Method(PLAIN, BASELINE)
    least = fitted[baseline].accuracies
    safe = [method for method, found in fitted.items() if (found.accuracies >= least).all()]
    return min(safe, key=lambda method: fitted[method].worse_ece, default=baseline)


def judge_calibrations(
    folds: list[Outputs], names: list[str], share: float, bins: int
) -> pd.DataFrame:
    """Compute each calibration's `seen` and `held_out` ECE, and mark one as `recommended`.

    That is the one with the lowest held-out ECE, among those that are no worse than the `seen_val`
    temperature on seen subtypes. Unlike `recommend`, it is safe at any share of unseen inputs.
    """
    errors = {
        calibration: [
            float(split_metrics(split, bins, ["ece"])["ece"])
            for split in cross_fitted(calibration, folds, names, share)
        ]
        for calibration in CALIBRATIONS
    }
    table = pd.DataFrame(errors, ["seen", "held_out"]).T
    safe = table[table["seen"] <= table["seen"][BASELINE] + SEEN_TOLERANCE]
    return table.assign(recommended=table.index == safe["held_out"].idxmin())
