"""Temperatures and conformal thresholds that are fitted on held-out subtypes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from subtype_shift.analysis.calibration import log_losses
from subtype_shift.analysis.calibrators import Saveable, Temperature, checked_logits
from subtype_shift.analysis.detection import alarm_threshold
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.signals import (
    RIDGE,
    minimise,
    mixture,
    normal_ranks,
    signals,
    sorted_scores,
)
from subtype_shift.remedies.stand_ins import Outputs, correction_by_class

UNSEEN_SHARE = 0.5


def seen_temperature(split: Predictions, val: Predictions) -> Predictions:
    """Calibrate `split` by the temperature that is fitted on the same model's `seen_val`."""
    return Temperature.fit(val)(split)


def corrected_share(folds: Sequence[Outputs], unseen_share: float, allow: bool) -> float:
    """The held-out rows' weight in a fit: `unseen_share`, by the √(m/n) correction if `allow`."""
    if not (folds and 0 <= unseen_share <= 1):
        raise SubtypeShiftError(
            "It needs at least one cross-validation fold, and an unseen_share from 0 to 1."
        )
    return unseen_share * (float(correction_by_class(folds).mean()) if allow else 1)


@dataclass(frozen=True, eq=False)
class NoveltyTemperature(Saveable):
    """One model's temperature for each input, which depends on the input's novelty scores.

    `StandInTemperature.for_model` makes one. `reference` is the model's sorted validation scores.
    """

    temperature: float
    names: list[str]
    weights: np.ndarray
    reference: np.ndarray

    def __call__(self, split: Predictions) -> Predictions:
        factor = np.exp(normal_ranks(split, self.names, self.reference) @ self.weights)
        return replace(split, logits=split.logits / (self.temperature * factor[:, None]))

    def apply(self, logits: ArrayLike, scores: Mapping[str, ArrayLike] | None = None) -> np.ndarray:
        """Turn raw logits into calibrated probabilities. `scores` holds each of `names` other than
        "msp" and "energy", which come from the logits."""
        rows = checked_logits(logits)
        if lacking := sorted({*self.names} - {"msp", "energy", *(scores or {})}):
            raise SubtypeShiftError(f"It also needs these scores: {', '.join(lacking)}.")
        given = {name: np.asarray(score) for name, score in (scores or {}).items()}
        unlabelled, classes = np.zeros(len(rows), int), [""] * rows.shape[1]
        split = self(Predictions(rows, unlabelled, unlabelled, classes, given))
        return np.exp(split.log_probabilities)


@dataclass(frozen=True, eq=False)
class StandInTemperature(Saveable):
    """A temperature for a mixture of seen and unseen subtypes. It never changes an answer.

    Make one with `fit`. It multiplies a model's own validation temperature by a factor, so it
    carries over from the folds to another model. With `names`, the factor varies by input: its
    logarithm is linear in those novelty scores, with `weights`. If a fold has no validation
    temperature, as when every answer is right, `relative` is false and the factor is used alone.
    """

    names: list[str]
    weights: np.ndarray
    relative: bool = True

    @classmethod
    def fit(
        cls,
        folds: Sequence[Outputs],
        unseen_share: float = UNSEEN_SHARE,
        names: Sequence[str] = (),
        allow: bool = True,
    ) -> Self:
        """Minimise the NLL of a mixture of the folds' seen and held-out subtypes.

        Args:
            folds: an `Outputs` for each cross-validation model.
            unseen_share: the share of inputs that you expect to be of unseen subtypes.
            names: the novelty scores to use: "msp", "energy" and keys of `Predictions.scores`.
            allow: whether to multiply that share by the √(m/n) correction.
        """
        sides = mixture(folds, corrected_share(folds, unseen_share, allow))
        relative = not any(Temperature.fit(fold.val).caveat for fold in folds)
        starts = [seen_temperature(split, val) if relative else split for split, val, _ in sides]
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

        return cls(list(names), minimise(loss, len(names) + 1), relative)

    def __call__(self, split: Predictions, val: Predictions) -> Predictions:
        """Return the `Predictions` `split`, calibrated. `val` is the same model's on `seen_val`."""
        return self.for_model(val)(split)

    def for_model(self, val: Predictions) -> Temperature | NoveltyTemperature:
        """Return the `Temperature` or `NoveltyTemperature` to deploy with one model, from that
        model's validation `Predictions`."""
        start = Temperature.fit(val).value if self.relative else 1.0
        if not self.names:
            return Temperature(start * float(np.exp(self.weights[0])))
        return NoveltyTemperature(start, self.names, self.weights, sorted_scores(val, self.names))


def stand_in_threshold(folds: Sequence[Outputs], alpha: float, unseen_share: float) -> float:
    """Find the conformal threshold whose sets miss a share `alpha` of the folds' true labels.

    Held-out rows get `unseen_share` of the weight, and seen rows the rest. Use it on
    temperature-scaled `Predictions`. Unlike `threshold`, it has no guarantee, since unseen subtypes
    may differ from held-out ones.
    """
    sides = mixture(folds, unseen_share)
    scores = np.concatenate([log_losses(seen_temperature(split, val)) for split, val, _ in sides])
    return float(alarm_threshold(scores, np.concatenate([weights for *_, weights in sides]), alpha))
