"""Temperatures and conformal thresholds that are fitted on held-out subtypes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from subtype_shift.analysis.calibration import log_losses
from subtype_shift.analysis.calibrators import Calibrator, Temperature
from subtype_shift.analysis.detection import alarm_threshold
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.remedies.signals import (
    RIDGE,
    minimise,
    mixture,
    normal_ranks,
    signal_names,
    signals,
    sorted_scores,
)
from subtype_shift.remedies.stand_ins import correction_by_class
from subtype_shift.tables import Checked, CheckedRows

MOST_FITTED_LOGITS, FEWEST_FITTED_ROWS = 200_000, 2000  # in a split of a fold


def held_out_weight(folds: Sequence[Outputs], share: float, corrected: bool) -> float:
    return share * (float(correction_by_class(folds).mean()) if corrected else 1)


@dataclass(frozen=True, eq=False)
class NoveltyTemperature(Calibrator):
    """A temperature for each input, fitted as a `StandInTemperature` is. It changes no answer.

    Its logarithm is linear in the novelty scores `names`: "msp", "energy" (of logits only), and
    any that the model and its folds all have. `reference` is the sorted validation scores.
    """

    temperature: float
    names: list[str]
    weights: np.ndarray
    reference: np.ndarray
    needs_folds = True

    @classmethod
    def _fit(cls, reference: Checked, table: Checked, share: float, corrected: bool) -> Self:
        names = signal_names([reference.val, *(fold.val for fold in table.folds)])
        factor = StandInTemperature.on_folds(table.folds, share, corrected, names)
        return cls(**vars(factor.for_model(reference.val)))

    def __call__(self, split: Predictions) -> Predictions:
        factor = np.exp(normal_ranks(split, self.names, self.reference) @ self.weights)
        return replace(split, logits=split.logits / (self.temperature * factor[:, None]))

    def _predictions_of(self, rows: CheckedRows) -> Predictions:
        # One row of logits may look like log-probabilities by chance.
        is_clear = len(rows.logits) > 1 or rows.columns.kind == "prob"
        if "energy" in self.names and rows.kind == "prob" and is_clear:
            raise SubtypeShiftError("It was fitted on logits, and probabilities lack their energy.")
        return rows.unlabelled()


@dataclass(frozen=True, eq=False)
class StandInTemperature(Calibrator):
    """One temperature, `value`, for a mixture of seen and unseen subtypes. It changes no answer.

    It is the model's own validation temperature times a factor, which minimises the NLL of the
    folds' seen and held-out rows, and carries over to any model. The factor's logarithm is linear
    in the novelty scores `names`, if any, with `weights`. If a fold has no validation temperature,
    as when every answer is right, `relative` is false and the factor is used alone.
    """

    names: list[str]
    weights: np.ndarray
    relative: bool = True
    value: float | None = None
    needs_folds = True

    @classmethod
    def _fit(cls, reference: Checked, table: Checked, share: float, corrected: bool) -> Self:
        factor = cls.on_folds(table.folds, share, corrected, [])
        return replace(factor, value=vars(factor.for_model(reference.val))["value"])

    @classmethod
    def on_folds(
        cls, folds: Sequence[Outputs], share: float, corrected: bool, names: list[str]
    ) -> Self:
        weight = held_out_weight(folds, share, corrected)
        folds = [Outputs(*map(_thinned, fold)) for fold in folds]
        sides, own_fits = mixture(folds, weight), {f.val: Temperature.fit(f.val) for f in folds}
        relative = not any(fitted.caveat for fitted in own_fits.values())
        starts = [own_fits[val](split) if relative else split for split, val, _ in sides]
        logits = np.vstack([split.logits for split in starts], dtype=np.float64).clip(-1e6)
        inputs = np.vstack([signals(split, val, names) for split, val, _ in sides])
        own = np.arange(len(logits)), np.concatenate([split.labels for split, *_ in sides])
        mass = np.concatenate([weights for *_, weights in sides]) * (logits[own] > -1e6)
        ridge = np.r_[0, np.full(len(names), RIDGE)]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = logits * np.exp(-inputs @ weights)[:, None]
            log_p = log_softmax(scaled, axis=1)
            slope = scaled[own] - (np.exp(log_p) * scaled).sum(axis=1)
            gradient = 2 * ridge * weights + mass * slope @ inputs
            return ridge @ weights**2 - mass @ log_p[own], gradient

        return cls(names, minimise(loss, len(names) + 1), relative)

    def __call__(self, split: Predictions, val: Predictions | None = None) -> Predictions:
        """Return `split` calibrated. For another model, give its `Predictions` on `seen_val`."""
        if val is not None:
            return self.for_model(val)(split)
        if self.value is None:
            raise SubtypeShiftError("This file is of the folds alone: call for_model(val) first.")
        return Temperature(self.value)(split)

    def for_model(self, val: Predictions) -> Temperature | NoveltyTemperature:
        """Carry the factor over to the model whose validation `Predictions` are `val`."""
        start = Temperature.fit(val).value if self.relative else 1.0
        if not self.names:
            return Temperature(start * float(np.exp(self.weights[0])), zero_step=val.zero_step)
        ranked = sorted_scores(val, self.names)
        return NoveltyTemperature(start, self.names, self.weights, ranked, zero_step=val.zero_step)


def _thinned(split: Predictions) -> Predictions:
    """The fit has a handful of weights, so an even sample of each class is enough."""
    most = max(MOST_FITTED_LOGITS // len(split.classes), FEWEST_FITTED_ROWS)
    if len(split) <= most:
        return split
    place = pd.Series(split.labels).groupby(split.labels).cumcount().to_numpy()
    return split.select(place % (1 + len(split) // most) == 0)


def stand_in_threshold(folds: Sequence[Outputs], alpha: float, unseen_share: float) -> float:
    """Find the conformal threshold whose sets miss a share `alpha` of the folds' true labels.

    Held-out rows get `unseen_share` of the weight, and seen rows the rest. Use it on
    temperature-scaled `Predictions`. Unlike `threshold`, it has no guarantee, since unseen subtypes
    may differ from held-out ones.
    """
    sides = mixture(folds, unseen_share)
    scores = np.hstack([log_losses(Temperature.fit(val)(split)) for split, val, _ in sides])
    return float(alarm_threshold(scores, np.concatenate([weights for *_, weights in sides]), alpha))
