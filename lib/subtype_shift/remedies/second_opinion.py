"""Setting a network's confidence in each answer by what a frozen backbone's head says of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logsumexp, softmax

from subtype_shift.analysis.calibrators import Saveable, Temperature
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import UNSEEN_SHARE, corrected_share
from subtype_shift.remedies.signals import (
    fit_logistic,
    mixture,
    normal_ranks,
    signal_names,
    sorted_scores,
)
from subtype_shift.remedies.stand_ins import Outputs, pooled

MOST_LOG_ODDS = 15  # a probability of exactly 0 or 1 counts as this sure


@dataclass(frozen=True, eq=False)
class SecondOpinion(Saveable):
    """A logistic regression for whether a network's answer is right. It never changes an answer.

    It consults a second model: a linear head on a frozen pretrained backbone, whose `Predictions`
    are called the opinion. The regression's inputs are each model's log-odds of the network's
    answer, and the backbone's novelty scores, `names`. `temperatures` holds each model's validation
    temperature, and `reference` the backbone's sorted validation scores. Make one with `fit`.
    """

    names: list[str]
    weights: np.ndarray
    temperatures: np.ndarray
    reference: np.ndarray

    @classmethod
    def fit(
        cls,
        folds: Sequence[Outputs],
        opinions: Sequence[Outputs],
        val: Predictions,
        val_opinion: Predictions,
        unseen_share: float = UNSEEN_SHARE,
        allow: bool = True,
    ) -> Self:
        """Fit it on a mixture of the folds' seen and held-out subtypes, for one deployed network.

        Args:
            folds: an `Outputs` for each cross-validation model of the network.
            opinions: the same for the backbone, with its head refitted for each fold.
            val: the deployed network's answers on `seen_val`.
            val_opinion: those of the backbone's head that is trained on all the seen subtypes.
            unseen_share: the share of inputs that you expect to be of unseen subtypes.
            allow: whether to apply the √(m/n) correction to that share.
        """
        share = corrected_share(folds, unseen_share, allow)
        if len(opinions) != len(folds):
            raise SubtypeShiftError("It needs the backbone's outputs for each of the folds.")
        vals = [(val, val_opinion), *((f.val, o.val) for f, o in zip(folds, opinions, strict=True))]
        names = signal_names([opinion for _, opinion in vals])
        temperatures = np.array([[Temperature.fit(each).value for each in pair] for pair in vals])
        deployed, *of_folds = (
            cls(names, np.empty(0), own, sorted_scores(opinion, names))
            for own, (_, opinion) in zip(temperatures, vals, strict=True)
        )
        sides, theirs = mixture(folds, share), mixture(opinions, share)
        inputs = [
            of_folds[place // 2]._inputs(split, theirs[place][0])
            for place, (split, *_) in enumerate(sides)
        ]
        correct = np.concatenate([split.correct for split, *_ in sides])
        mass = np.concatenate([weights for *_, weights in sides])
        return replace(deployed, weights=fit_logistic(np.vstack(inputs), correct, mass))

    def __call__(self, split: Predictions, opinion: Predictions) -> Predictions:
        """Return the network's `Predictions` `split`, calibrated with the backbone's `opinion`.
        With K classes, confidence stays above 1/K."""
        chance = expit((self._inputs(split, opinion) @ self.weights).clip(-20, 20))
        floor = (1 + chance / 100) / len(split.classes)  # it rises a little, to keep the ranking
        rivals = softmax(_rival_logits(split, split.predicted, self.temperatures[0]), axis=1)
        logits = _with_confidence(rivals, split.predicted, np.maximum(chance, floor))
        return replace(split, logits=logits)

    def _inputs(self, split: Predictions, opinion: Predictions) -> np.ndarray:
        same_classes = list(split.classes) == list(opinion.classes)
        if not (same_classes and np.array_equal(split.labels, opinion.labels)):
            raise SubtypeShiftError("The backbone's outputs are not of the same rows and classes.")
        if lacking := sorted({*self.names} - {*signal_names([opinion])}):
            raise SubtypeShiftError(f"The backbone lacks these scores: {', '.join(lacking)}.")
        own, support = (
            _log_odds(model, split.predicted, temperature)
            for model, temperature in zip((split, opinion), self.temperatures, strict=True)
        )
        ranks = normal_ranks(opinion, self.names, self.reference)
        return np.column_stack([own, support, ranks])


def _rival_logits(model: Predictions, answers: np.ndarray, temperature: float) -> np.ndarray:
    logits = model.logits.astype(np.float64).clip(-1e6) / temperature
    logits[np.arange(len(model)), answers] = -np.inf
    return logits


def _log_odds(model: Predictions, answers: np.ndarray, temperature: float) -> np.ndarray:
    own = model.logits[np.arange(len(model)), answers].astype(np.float64) / temperature
    odds = own - logsumexp(_rival_logits(model, answers, temperature), axis=1)
    return odds.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)


def _with_confidence(rivals: np.ndarray, answers: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Make logits that give each answer its confidence. The other classes divide the rest by their
    shares in `rivals`, which are evened out as far as is needed to keep the answer on top."""
    odds, even = confidence / (1 - confidence), 1 / (rivals.shape[1] - 1)
    room, excess = odds - even, rivals.max(axis=1) - even
    kept = 0.999 * room / np.maximum(room, excess)
    shares = even + kept[:, None] * (rivals - even)
    shares[np.arange(len(shares)), answers] = odds
    return np.log(shares)


def cross_fitted_opinion(
    folds: list[Outputs], opinions: list[Outputs], share: float
) -> list[Predictions]:
    """Calibrate each fold by a fit on the other folds, and pool the seen and the held-out rows."""
    seen, held_out = [], []
    for place, (fold, opinion) in enumerate(zip(folds, opinions, strict=True)):
        others, theirs = (each[:place] + each[place + 1 :] for each in (folds, opinions))
        calibrate = SecondOpinion.fit(others, theirs, fold.val, opinion.val, share, allow=False)
        seen.append(calibrate(fold.paired().seen, opinion.paired().seen))
        held_out.append(calibrate(fold.unseen, opinion.unseen))
    return [pooled(seen), pooled(held_out)]
