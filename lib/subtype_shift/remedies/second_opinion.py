"""Setting a network's confidence in each answer by what a frozen backbone's head says of it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from subtype_shift.analysis.calibrators import Calibrator, Temperature, places_in, with_numbers
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, Outputs, Predictions
from subtype_shift.remedies.calibrators import held_out_weight
from subtype_shift.remedies.signals import (
    FOR_LOGS,
    fit_logistic,
    mixture,
    normal_ranks,
    shared_scores,
    sorted_scores,
)
from subtype_shift.tables import Checked, CheckedRows
from subtype_shift.tables.columns import named_features

MOST_LOG_ODDS = 15  # a probability of exactly 0 or 1 counts as this sure
# Of a backbone run's eight novelty scores, only these lowered the ECE on the design splits.
PAYING_SCORES = ["subtype_head", "subtype_mahalanobis"]


@dataclass(frozen=True, eq=False)
class Head:
    """A logistic regression on the directions of the features that tell the seen subtypes apart.
    Its novelty score is the relative Mahalanobis distance to the nearest of them."""

    centre: np.ndarray
    projection: np.ndarray  # after it, each subtype has unit variance
    centroids: np.ndarray
    spread: np.ndarray
    coefficients: np.ndarray  # a row for each class, ending in its bias
    classes: list[str]
    feature_names: list[str]

    @classmethod
    def fit(cls, table: Checked, rows: np.ndarray | slice) -> Self:
        """Fit it to some of a table's train rows."""
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import
        from sklearn.linear_model import LogisticRegression

        features, labels = table.features["train"][rows], table.train_labels[rows]
        subtypes, classes = table.train_subtypes[rows], list(table.val.classes)
        if len(set(labels)) < len(classes) or len(labels) <= len(set(subtypes)) + features.shape[1]:
            raise SubtypeShiftError(
                "Each fold and the reference need train rows of every class, and more train rows "
                "than features and subtypes together."
            )
        if not pd.DataFrame(features).groupby(subtypes).var().any(axis=None):
            raise SubtypeShiftError("The features do not vary within any subtype's train rows.")
        found = LinearDiscriminantAnalysis().fit(features.astype(np.float64), subtypes)
        points, centroids = ((x - found.xbar_) @ found.scalings_ for x in (features, found.means_))
        head = LogisticRegression(max_iter=1000).fit(points, labels)
        weights = np.column_stack([head.coef_, head.intercept_])
        if len(classes) == 2:  # scikit-learn gives only the second class's log-odds
            weights = np.vstack([-weights, weights]) / 2
        arrays = found.xbar_, found.scalings_, centroids, points.std(axis=0), weights
        return cls(*arrays, classes, named_features(table.feature_names, features))

    def beside(self, split: Predictions, features: np.ndarray) -> Predictions:
        """Return `split` with this head's `opinion` of its rows."""
        points = (features - self.centre) @ self.projection
        nearest = (np.square(self.centroids).sum(axis=1) - 2 * points @ self.centroids.T).min(1)
        novelty = nearest + np.square(points) @ (1 - self.spread**-2.0)
        coefficients = self.coefficients[places_in(self.classes, split.classes)]
        logits = points @ coefficients[:, :-1].T + coefficients[:, -1]
        scores = {"relative_subtype_mahalanobis": novelty}
        opinion = Predictions(logits, split.labels, split.subtypes, split.classes, scores)
        return replace(split, opinion=opinion)


def _with_heads(reference: Checked, table: Checked) -> tuple[Head, Predictions, list[Outputs]]:
    """Fit a head for the deployed model and one for each fold, and add their opinions."""
    if not (
        "train" in table.features and "train" in reference.features and reference.subtype_names
    ):
        raise SubtypeShiftError(
            "The model's table and the folds' both need train rows, a subtype column and a frozen "
            "backbone's feature_<name> columns. Predictions need an `opinion` instead."
        )
    head, folds = Head.fit(reference, slice(None)), []
    if head.feature_names != named_features(table.feature_names, table.features["train"]):
        raise SubtypeShiftError("The folds and the reference have different feature columns.")
    for name, fold in zip(table.fold_names, table.folds, strict=True):
        rows = {split: table.kept[split]["fold"] == name for split in SPLITS}
        features = (table.features[split][rows[split]] for split in SPLITS[1:])
        folds.append(Outputs(*map(Head.fit(table, rows["train"]).beside, fold, features)))
    return head, head.beside(reference.val, reference.features["seen_val"]), folds


@dataclass(frozen=True, eq=False)
class SecondOpinion(Calibrator):
    """A logistic regression for whether a model's answer is right. It changes no answer.

    It consults a second model: a linear head on a frozen pretrained backbone. From tables with that
    backbone's features, it fits its own `head`. `Predictions` bring the second model's outputs as
    their `opinion`. The regression's inputs are each model's log-odds of the answer, and the
    opinion's own `scores`, in `names`. `temperatures` holds each model's validation temperature,
    and `reference` the opinion's sorted validation scores.
    """

    names: list[str]
    weights: np.ndarray
    temperatures: np.ndarray
    reference: np.ndarray
    head: Head | None = None
    needs_folds = needs_features = True

    @classmethod
    def _fit(cls, reference: Checked, table: Checked, share: float, corrected: bool) -> Self:
        head, val, folds = None, reference.val, table.folds
        if val.opinion is None:
            head, val, folds = _with_heads(reference, table)
        vals = [val, *(fold.val for fold in folds)]
        names, unweighted = cls._scores_of(list(map(_opinion_of, vals))), {}
        for own in vals:
            temperatures = np.array([Temperature.fit(v).value for v in (own, _opinion_of(own))])
            ranked = sorted_scores(_opinion_of(own), names)
            unweighted[own] = cls(names, np.empty(0), temperatures, ranked, head)
        sides = mixture(folds, held_out_weight(folds, share, corrected))
        inputs = np.vstack([unweighted[own]._inputs(split) for split, own, _ in sides])
        correct = np.concatenate([split.correct for split, *_ in sides])
        mass = np.concatenate([weights for *_, weights in sides])
        return replace(unweighted[val], weights=fit_logistic(inputs, correct, mass))

    @staticmethod
    def _scores_of(opinions: list[Predictions]) -> list[str]:
        """MSP and energy add nothing to the opinion's log-odds."""
        shared = shared_scores(opinions)
        return PAYING_SCORES if set(PAYING_SCORES) <= set(shared) else shared

    def __call__(self, split: Predictions, opinion: Predictions | None = None) -> Predictions:
        """Return `split` calibrated by `opinion`, which by default is its own field of that name.
        An answer that is the top of K classes stays so, with a confidence above 1/K."""
        inputs = self._inputs(split if opinion is None else replace(split, opinion=opinion))
        chance = expit((inputs @ self.weights).clip(-20, 20))
        floor = (1 + chance / 100) / len(split.classes)  # it rises a little, to keep the ranking
        rivals = softmax(_rival_logits(split, split.predicted, self.temperatures[0]), axis=1)
        logits = _with_confidence(rivals, split.predicted, np.maximum(chance, floor))
        if (rows := np.flatnonzero(split.predicted != split.top_class)).size:
            rivals[rows, split.predicted[rows]] = chance[rows] / (1 - chance[rows])
            logits[rows] = np.log(rivals[rows].clip(1e-300))
        return replace(split, logits=logits)

    def _inputs(self, split: Predictions) -> np.ndarray:
        opinion = _opinion_of(split)
        own, support = (
            _log_odds(model, split.predicted, temperature)
            for model, temperature in zip((split, opinion), self.temperatures, strict=True)
        )
        return np.column_stack([own, support, normal_ranks(opinion, self.names, self.reference)])

    def _predictions_of(self, rows: CheckedRows) -> Predictions:
        if self.head is None:
            return rows.unlabelled()
        names, features = rows.columns.feature_names, rows.columns.features
        if features is None or named_features(names, features) != self.head.feature_names:
            raise SubtypeShiftError("It needs the feature columns that it was fitted on.")
        return self.head.beside(rows.unlabelled(), features)

    @classmethod
    def _from_json(cls, content: dict[str, Any]) -> Self:
        if content["kind"] == "FeatureSecondOpinion":  # release 0.3 had the head's fields on top
            head = {each.name: content.pop(each.name) for each in fields(Head)}
            content |= {"kind": cls.__name__, "head": head}
        if content.get("head"):
            content["head"] = Head(**with_numbers(Head, content["head"]))
        return super()._from_json(content)


def _opinion_of(split: Predictions) -> Predictions:
    """The opinion is weighted as the model's own rows are."""
    if (opinion := split.opinion) is None:
        raise SubtypeShiftError(
            "It needs the backbone's outputs, as the `opinion` of Predictions. If it was fitted on "
            f"tables, give it a table with the backbone's features instead. {FOR_LOGS}"
        )
    if list(split.classes) != list(opinion.classes) or not np.array_equal(
        split.labels, opinion.labels
    ):
        raise SubtypeShiftError("The backbone's outputs are not of the same rows and classes.")
    return opinion.with_class_mix(split.class_mix)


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
