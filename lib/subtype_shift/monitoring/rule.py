"""The rule that turns a batch's fall in confidence into an estimate of its accuracy.

It is difference of confidences (Guillory et al. 2021), with a slope from held-out subtypes or from
the reference, and a baseline that follows the batch's class mix. docs/monitor.md has the formulas.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import ndtri, stdtrit

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.resampling import NORMAL_95
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.confidence import softmax_by_class
from subtype_shift.monitoring.totals import (
    BUCKETS,
    Totals,
    copies_per_row,
    group_buckets,
    output_buckets,
    proportion_interval,
    regrets,
)
from subtype_shift.predictions import Outputs, Predictions, pooled
from subtype_shift.remedies.stand_ins import correction_by_class
from subtype_shift.specs import Frozen

FEWEST_ROWS, MOST_CLASSES = 50, 5000
# A rare class's probability is small even on its own rows, so its coefficients are large. A
# stronger ridge would shrink them, and a batch rich in that class would raise a false alarm.
RIDGE, COEFFICIENT_SD = 0.03, 1.5
FAR_BEYOND = 1.5  # times the largest fall of any fold
FAR_ABOVE = 0.1  # of the way from the expected confidence to certainty
# Means of the shipped image runs on splits 0 to 2, for a monitor without folds: the slope times
# the gap in confidence between right and wrong answers; that gap; and, as shares of the seen
# accuracy, the loss on unseen subtypes and the sd of the rule's error on one of them.
SLOPE_BY_GAP, USUAL_GAP, USUAL_LOSS, USUAL_SD = 0.85, 0.3, 0.46, 0.24
WORTH_SUBTYPES = 15  # the slope varies between those runs as if measured on so many subtypes

STUCK = "{:.0%} of the rows have the same output. The model or its input may be stuck."
OTHER_ANSWERS = (
    "The predictions do not follow from the probabilities as the reference's do. Fit the monitor "
    "on a reference that has the same prediction column."
)
RISEN = (
    "Confidence is far higher than on the reference, which new subtypes would not cause. The model "
    "or the scale of its logits may have changed."
)
BEYOND_FOLDS = (
    "Confidence fell by more than the slope can turn into an accuracy. Look for a cause other than "
    "new subtypes, such as damaged inputs or a changed model."
)
ROUGH = "Confidence fell by more than new subtypes are known to cause, so the estimate is rough."


class Baseline(Frozen):
    """What to expect of one model on seen subtypes, under any class mix.

    A batch's mean probabilities reveal its class mix (Lipton et al. 2018), so what is expected of
    it is linear in them. The lists have a coefficient, or a coefficient's variance, for each class.
    """

    rows: PositiveInt
    effective_rows: PositiveFloat  # fewer, if the rows come in groups
    temperature: PositiveFloat
    mean_probabilities: list[float]
    accuracy: list[float]  # of the model's answers
    top_accuracy: list[float]  # of the top class, which a model with a threshold may not answer
    regret: list[float]  # the top probability minus the answer's
    confidence: list[float]
    confidence_variances: list[NonNegativeFloat]
    accuracy_variances: list[NonNegativeFloat]  # of `accuracy` minus `confidence`
    fall_variance: NonNegativeFloat  # of one row's expected confidence minus its confidence
    repeats: NonNegativeFloat  # the largest share of a class's answers that have the same output

    @classmethod
    def fit(cls, seen: Predictions, groups: np.ndarray | None = None) -> Self:
        """Regress each class's accuracy and confidence on its mean probabilities. The temperature
        is fitted to the rows as they are, since a deployed model's classes need not be balanced."""
        if (classes := len(seen.classes)) > MOST_CLASSES:
            raise SubtypeShiftError(f"There are {classes:,} classes. The most is {MOST_CLASSES:,}.")
        temperature = Temperature.fit(seen.with_own_mix()).value
        probabilities, labels = softmax_by_class(seen.logits, temperature), seen.labels
        top, highest = seen.logits.argmax(axis=1), probabilities.max(axis=0)
        targets = seen.correct, top == labels, regrets(probabilities, seen.answers), highest
        values = np.vstack([probabilities, *targets])
        means, sizes = values.mean(axis=1), np.bincount(labels, minlength=classes).clip(1)
        by_class = group_sums(labels, values - means[:, None], classes) / sizes**0.5
        inputs, mix = by_class[:classes], means[:classes]
        inverse = np.linalg.inv(inputs @ inputs.T + RIDGE * np.eye(classes))
        slopes = by_class[classes:] @ inputs.T @ inverse
        accuracy, top_accuracy, regret, confidence = (
            slopes + (means[classes:] - slopes @ mix)[:, None]
        )
        falls, copies = confidence @ probabilities - highest, 1.0
        if groups is not None:
            sums = group_sums(group_buckets(groups), np.array([falls**0, falls]), BUCKETS)
            copies = copies_per_row(sums[0], sums[1], falls.var())

        inverse -= mix @ inverse  # probabilities sum to one, so only differences matter
        noise, bias = np.square(inverse @ inputs), np.square(RIDGE * COEFFICIENT_SD * inverse)

        def variances(residuals: np.ndarray, usual: float) -> list[float]:
            """Each class has its own spread, which is the `usual` one if it has few rows."""
            centred = residuals - (group_sums(labels, residuals, classes) / sizes)[labels]
            spread = copies * (group_sums(labels, centred**2, classes) + usual) / sizes
            return ((noise @ spread + bias.sum(axis=1)) / (1 - mix).clip(1e-9)).tolist()

        alike = group_sums(
            top * BUCKETS + output_buckets(top, highest), falls**0, classes * BUCKETS
        )
        alike = alike.reshape(classes, BUCKETS)
        return cls(
            rows=len(seen),
            effective_rows=len(seen) / copies,
            temperature=temperature,
            mean_probabilities=mix.tolist(),
            accuracy=accuracy.tolist(),
            top_accuracy=top_accuracy.tolist(),
            regret=regret.tolist(),
            confidence=confidence.tolist(),
            confidence_variances=variances(falls, 0.05),
            accuracy_variances=variances(seen.correct - accuracy @ probabilities + falls, 0.25),
            fall_variance=falls.var(),
            repeats=((alike.max(axis=1) - 1).clip(0) / (alike.sum(axis=1) + 5)).max(),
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
    source: Literal["folds", "reference"] = "folds"

    @classmethod
    def of_reference(cls, confidence: np.ndarray, correct: np.ndarray) -> Self:
        """If right and wrong answers each kept their confidence, the slope would be 1 over the gap
        between them. It is a little less, since right answers on new subtypes are less sure."""
        right, wrong, accuracy = confidence[correct], confidence[~correct], correct.mean()
        count = len(wrong) + 2  # two of the usual gap, for a reference with hardly any errors
        gap = ((right.mean() - wrong).sum() + 2 * USUAL_GAP) / count
        noise = np.r_[wrong, [right.mean() - USUAL_GAP] * 2].var() / count + right.var() / len(
            right
        )
        if not gap > NORMAL_95 * np.sqrt(noise):
            raise SubtypeShiftError(
                "On the reference, wrong answers are not clearly less confident than right ones, "
                "so confidence says little of accuracy. Give more rows, or folds."
            )
        slope = SLOPE_BY_GAP / gap
        doubt = 1 / WORTH_SUBTYPES + noise / (gap * USUAL_SD / USUAL_LOSS) ** 2
        return cls(
            slope=slope,
            unseen_fall=USUAL_LOSS * accuracy / slope,
            largest_fall=1.5 * USUAL_LOSS * accuracy / slope,  # the most of any of those runs
            subtypes=max(2, round(1 / doubt)),
            subtype_sd=USUAL_SD * accuracy,
            source="reference",
        )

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


def _held_out_rows(fold: Outputs) -> pd.DataFrame:
    """Each held-out row's `fall` in confidence and `loss` of accuracy, from the fold's baseline."""
    baseline, unseen = Baseline.fit(pooled([fold.val, fold.seen])), fold.unseen
    probabilities = softmax_by_class(unseen.logits, baseline.temperature)
    loss = np.array(baseline.accuracy) @ probabilities - unseen.correct
    names = {"label": unseen.labels, "subtype": unseen.subtypes}
    return pd.DataFrame({"fall": baseline.falls(probabilities), "loss": loss, **names})


class Estimate(NamedTuple):
    """The last four are NaN if the rule does not apply to the batch, and `note` then says why."""

    effective_rows: float
    expected_accuracy: float  # on seen subtypes, under this batch's class mix
    alarm: bool  # confidence fell by more than chance and the class mix explain, or no estimate
    note: str
    accuracy: float = np.nan
    low: float = np.nan
    high: float = np.nan
    unseen_share: float = np.nan

    def with_groups(self, share: float, explained: float) -> "Estimate":
        """Allow for a `share` of rows in new groups, which may have any accuracy. Those beyond the
        share that the reference `explained` lose at least what unseen subtypes usually do."""
        if not share:
            return self
        expected, new = self.expected_accuracy, share - explained
        accuracy = np.minimum(self.accuracy, expected * (1 - USUAL_LOSS * new))
        # They are all wrong at the low end. The loss that confidence showed may be theirs.
        counted = np.clip(expected - self.accuracy, 0, share * (1 - self.low))
        return self._replace(
            alarm=True,
            accuracy=accuracy,
            low=np.clip(self.low - share + counted, 0, accuracy),
            high=self.high + share * (1 - self.high),
            unseen_share=np.maximum(self.unseen_share, new),
        )


def grown_class(baseline: Baseline, batch: Totals, rows: float, tail: float) -> int | None:
    """The class whose share grew most, if the mix of `rows` effective rows has clearly changed."""
    mix, usual = batch.means().probabilities, np.array(baseline.mean_probabilities)
    size = 1 / (1 / rows + 1 / baseline.effective_rows)
    # The arcsine gives a share the same variance, whatever its size.
    z = 2 * np.sqrt(size) * np.subtract(*np.arcsin(np.sqrt(np.clip([mix, usual], 0, 1))))
    return int((mix - usual).argmax()) if abs(z).max() > -ndtri(tail / len(mix)) else None


def estimate(baseline: Baseline, response: Response, batch: Totals, tail: float) -> Estimate:
    """Estimate a batch's accuracy. `tail` is the chance of a false alarm that it is allowed."""
    mean, rows = batch.means(), float(batch.rows)
    mix, fall, extra_slope = mean.probabilities, float(mean.falls), response.slope - 1
    variance = float(mean.squared_falls) - fall**2
    rows /= copies_per_row(batch.group_rows, batch.group_falls, variance)
    expected, usual = float(np.clip(mix @ baseline.accuracy, 0, 1)), mix @ baseline.confidence
    sampling = 1 / rows + 1 / baseline.effective_rows
    moved = np.square(mix - baseline.mean_probabilities)
    variance = max(variance, baseline.fall_variance, 1e-12)
    sd = float(np.sqrt(variance * sampling + moved @ baseline.confidence_variances))  # of `fall`
    z, by_chance = -float(ndtri(tail)), float(NORMAL_95 * sd)
    # Chance moves accuracy as much as confidence. Only the rest of the fall is put down to new
    # subtypes and gets the steeper slope (the non-negative garrote of Breiman 1995).
    shift = fall - sd**2 / fall if fall > sd else 0.0
    loss = fall + extra_slope * min(shift, response.largest_fall)
    accuracy = float(np.clip(expected - loss, 0, 1))

    # The interval covers the estimate without that limit, and takes no credit for a clear rise.
    ends = np.clip([accuracy, expected - max(fall, -by_chance) - extra_slope * shift], 0, 1)
    outcomes: float = max(accuracy * (1 - accuracy), expected * (1 - expected), 2 * sampling)
    outcomes += float(mean.squared_gaps - (mix @ baseline.accuracy - usual) ** 2)
    noise = NORMAL_95**2 * (outcomes * sampling + moved @ baseline.accuracy_variances)
    # The batch's new subtypes, taken to be one of each class, differ from the held-out ones.
    luck = (stdtrit(response.subtypes - 1, 0.975) * response.subtype_sd) ** 2
    luck *= (1 / response.subtypes + mix @ mix) * min(1, (shift / response.unseen_fall) ** 2)
    # The true shift may be larger than `shift` by chance, or smaller, but is never below zero.
    errors = extra_slope * np.array([by_chance, -min(by_chance, shift)])
    usual_regret = max(0, float(mix @ baseline.regret))
    more_regret = float(mean.regret - mean.answered * usual_regret)
    below, above = np.sqrt(noise + luck + np.square([errors.max(), errors.min()]))
    low, high = np.clip([ends.min() - below - max(0, more_regret), ends.max() + above], 0, 1)

    strict, commonest = max(z, 3), mean.outputs.max()
    regret_sd = np.sqrt(max(float(mean.regret), usual_regret) * sampling)  # a regret is at most 1
    repeats, _ = proportion_interval(commonest, rows, 0.001)
    faults = {
        # A forest's outputs repeat even when it works, so the limit follows the reference's.
        STUCK.format(commonest): repeats > 0.1 + 0.9 * baseline.repeats**0.5,
        OTHER_ANSWERS: abs(more_regret) - strict * regret_sd > 0.01 + abs(fall),
        RISEN: -fall - strict * sd > FAR_ABOVE * (1 - usual),
        # The slope may also lead below guessing, with an interval too wide to support that.
        BEYOND_FOLDS: fall - z * sd > FAR_BEYOND * response.largest_fall
        or (fall > z * sd and accuracy < 1 / len(mix) < high),
    }
    if fault := next(filter(faults.get, faults), ""):
        return Estimate(rows, expected, True, fault)
    note = ROUGH if fall - by_chance > response.largest_fall else ""
    share = min(1, shift / response.unseen_fall)
    return Estimate(rows, expected, bool(fall > z * sd), note, accuracy, low, high, share)
