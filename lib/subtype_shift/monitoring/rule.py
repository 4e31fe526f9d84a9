"""The rule that turns a batch's fall in confidence into an estimate of its accuracy.

It is difference of confidences (Guillory et al. 2021), with a slope that is measured on held-out
subtypes and a baseline that follows the batch's class mix. docs/monitor.md gives the formulas.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from scipy.special import stdtrit

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.resampling import NORMAL_95
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.confidence import softmax_by_class
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs, correction_by_class, pooled, with_own_mix
from subtype_shift.specs import Frozen

FEWEST_ROWS, MOST_CLASSES = 50, 5000
RIDGE = 3.0  # draws the baseline of a class with few rows towards that of all classes
SMALLEST_RISE = 0.01  # in confidence, that is worth a warning


class Baseline(Frozen):
    """What to expect of one model on seen subtypes, under any class mix.

    A batch's mean probabilities reveal its class mix (Lipton et al. 2018), so its expected
    accuracy and confidence are linear in them. `accuracy` and `confidence` are the coefficients.
    """

    rows: PositiveInt
    temperature: PositiveFloat
    mean_probabilities: list[float]
    accuracy: list[float]
    confidence: list[float]
    leverage: list[NonNegativeFloat]  # how fast the baseline's error grows with each class's share
    fall_variance: NonNegativeFloat  # of one row's expected confidence minus its confidence

    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        lists = self.mean_probabilities, self.accuracy, self.confidence, self.leverage
        if len(set(map(len, lists))) > 1:
            raise ValueError("its lists differ in length")
        return self

    @classmethod
    def fit(cls, seen: Predictions, temperature: float) -> Self:
        """Ridge regression of each class's accuracy and confidence on its mean probabilities."""
        classes = len(seen.classes)
        if classes > MOST_CLASSES:
            raise SubtypeShiftError(f"There are {classes:,} classes. The most is {MOST_CLASSES:,}.")
        probabilities = softmax_by_class(seen.logits, temperature)
        values = np.vstack([probabilities, seen.correct, probabilities.max(axis=0)])
        means, sizes = values.mean(axis=1), np.bincount(seen.labels, minlength=classes)
        by_class = group_sums(seen.labels, values - means[:, None], classes) / sizes.clip(1) ** 0.5
        inputs, targets = by_class[:classes], by_class[classes:]
        inverse = np.linalg.inv(inputs @ inputs.T + RIDGE * np.eye(classes))
        slopes = targets @ inputs.T @ inverse
        accuracy, confidence = slopes + (means[classes:] - slopes @ means[:classes])[:, None]
        falls = confidence @ probabilities - values[-1]
        # A class whose confidence varies more than the average's has a less certain baseline.
        squares = group_sums(seen.labels, falls**2, classes) / sizes.clip(1)
        spread = (squares / max(falls.var(), 1e-12)).clip(1)
        variances = np.square(inverse @ inputs) @ (spread - 1) + inverse.diagonal()
        return cls(
            rows=len(seen),
            temperature=temperature,
            mean_probabilities=means[:classes].tolist(),
            accuracy=accuracy.tolist(),
            confidence=confidence.tolist(),
            # Probabilities sum to one, so the direction in which all of them rise is left out.
            leverage=((variances * classes - 1 / RIDGE) / (classes - 1)).tolist(),
            fall_variance=falls.var(),
        )

    def falls(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's expected confidence minus its confidence, from `softmax_by_class`."""
        return np.array(self.confidence) @ probabilities - probabilities.max(axis=0)


class Response(Frozen):
    """How confidence and accuracy fall on held-out subtypes."""

    slope: NonNegativeFloat  # the fall in accuracy divided by the fall in confidence
    unseen_fall: PositiveFloat  # in confidence, expected of a batch that is all unseen
    largest_fall: PositiveFloat  # of any fold: the slope was not measured beyond it
    subtypes: PositiveInt
    subtype_sd: NonNegativeFloat  # of the rule's error on one held-out subtype

    @classmethod
    def fit(cls, folds: Sequence[Outputs]) -> Self:
        rows = pd.concat(_held_out_rows(fold).assign(fold=n) for n, fold in enumerate(folds))
        fall, seen_rows = rows["fall"].mean(), sum(len(f.val) + len(f.seen) for f in folds)
        if not fall > NORMAL_95 * rows["fall"].std() * np.sqrt(1 / len(rows) + 1 / seen_rows):
            raise SubtypeShiftError(
                f"Confidence does not clearly fall on the held-out subtypes: it moves by "
                f"{-100 * fall:+z.1f} points. A monitor of confidence could not notice new "
                "subtypes, so check this model with labels."
            )
        slope = max(0, rows["loss"].mean() / fall)
        rows["error"] = rows["loss"] - slope * rows["fall"]
        by_subtype = rows.groupby(["fold", "label", "subtype"])["error"].agg(["mean", "size"])
        if (count := len(by_subtype)) < 2:
            raise SubtypeShiftError("The folds hold out only one subtype. An interval needs two.")
        variance = np.average(by_subtype["mean"] ** 2, weights=by_subtype["size"])
        return cls(
            slope=slope,
            unseen_fall=fall * correction_by_class(folds).mean(),
            largest_fall=rows.groupby("fold")["fall"].mean().max(),
            subtypes=count,
            subtype_sd=np.sqrt(variance * count / (count - 1)),
        )


def natural_temperature(val: Predictions) -> Temperature:
    """Fitted to the rows as they are, since a deployed model's classes need not be balanced."""
    return Temperature.fit(with_own_mix(val))


def _held_out_rows(fold: Outputs) -> pd.DataFrame:
    """Each held-out row's `fall` in confidence and `loss` of accuracy, from the fold's baseline."""
    seen, unseen = pooled([fold.val, fold.seen]), fold.unseen
    baseline = Baseline.fit(seen, natural_temperature(seen).value)
    probabilities = softmax_by_class(unseen.logits, baseline.temperature)
    loss = np.array(baseline.accuracy) @ probabilities - unseen.correct
    names = {"label": unseen.labels, "subtype": unseen.subtypes}
    return pd.DataFrame({"fall": baseline.falls(probabilities), "loss": loss, **names})


class Estimate(NamedTuple):
    accuracy: float
    low: float
    high: float
    expected_accuracy: float  # on seen subtypes, under this batch's class mix
    unseen_share: float
    alarm: bool  # confidence has fallen by more than chance and the class mix explain
    beyond_folds: bool  # it has clearly fallen by more than in any fold
    risen: bool  # it is far higher than the reference's, which new subtypes would not cause


def estimate(
    baseline: Baseline, response: Response, rows: int, mix: np.ndarray, fall: float, variance: float
) -> Estimate:
    """Estimate a batch's accuracy from its mean probabilities `mix`, and from the mean and the
    `variance` of its rows' falls in confidence."""
    expected, extra_slope = float(np.clip(mix @ baseline.accuracy, 0, 1)), response.slope - 1
    moved = np.square(mix - baseline.mean_probabilities) @ baseline.leverage
    sampling = 1 / rows + 1 / baseline.rows + float(moved)
    noise = max(variance, baseline.fall_variance, 1e-12) * sampling  # the variance of `fall`
    # Chance moves accuracy as much as confidence. Only the rest of the fall is put down to new
    # subtypes and gets the steeper slope (the non-negative garrote of Breiman 1995).
    shift = fall - noise / fall if fall > np.sqrt(noise) else 0.0
    extrapolated = expected - fall - extra_slope * shift
    accuracy = expected - fall - extra_slope * min(shift, response.largest_fall)
    ends = np.clip([extrapolated, accuracy], 0, 1)
    accuracy = float(ends[1])

    outcomes: float = max(accuracy * (1 - accuracy), expected * (1 - expected), 2 * sampling)
    # The batch's new subtypes, taken to be one of each class, differ from the held-out ones.
    luck = (stdtrit(response.subtypes - 1, 0.975) * response.subtype_sd) ** 2
    luck *= (1 / response.subtypes + mix @ mix) * min(1, (shift / response.unseen_fall) ** 2)
    # The true shift may be larger than `shift` by chance, or smaller, but is never below zero.
    by_chance = NORMAL_95 * np.sqrt(noise)
    errors = extra_slope * np.array([by_chance, -min(by_chance, shift)])
    below = np.sqrt(NORMAL_95**2 * outcomes * sampling + luck + errors.max() ** 2)
    above = np.sqrt(NORMAL_95**2 * outcomes * sampling + luck + errors.min() ** 2)
    return Estimate(
        accuracy=accuracy,
        low=float(max(0, ends.min() - below)),
        high=float(min(1, ends.max() + above)),
        expected_accuracy=expected,
        unseen_share=float(min(1, shift / response.unseen_fall)),
        alarm=bool(fall > by_chance),
        beyond_folds=bool(fall - by_chance > response.largest_fall),
        risen=bool(-fall > max(2 * by_chance, SMALLEST_RISE)),
    )
