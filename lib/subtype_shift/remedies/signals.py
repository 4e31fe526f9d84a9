"""Novelty scores on a scale that carries over from one model to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, ndtri

from subtype_shift.analysis.detection import novelty_scores
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.tables.rows import kind_of

RIDGE = 1e-3  # on the weights of the novelty scores, which are correlated
FOR_LOGS = "For a run's own logs, save a calibrator from its study with audit --max-error."


def signal_names(splits: Sequence[Predictions]) -> list[str]:
    """List the novelty scores that all the splits have. Probabilities do not give the energy."""
    logits = not any(split.zero_step or kind_of(split.logits) == "prob" for split in splits)
    return ["msp", *(["energy"] if logits else []), *shared_scores(splits)]


def shared_scores(splits: Sequence[Predictions]) -> list[str]:
    """List the names in every split's own `scores`."""
    return sorted(set.intersection(*(set(split.scores) for split in splits)))


def signals(split: Predictions, val: Predictions, names: Sequence[str]) -> np.ndarray:
    """Rank each row's novelty scores among the same model's validation rows. See `normal_ranks`."""
    return normal_ranks(split, names, sorted_scores(val, names))


def sorted_scores(val: Predictions, names: Sequence[str]) -> np.ndarray:
    """Sort each named novelty score. An infinite one becomes the largest float, for JSON."""
    scores = novelty_scores(val)
    return np.nan_to_num(np.array([np.sort(scores[name]) for name in names], np.float64))


def normal_ranks(split: Predictions, names: Sequence[str], reference: np.ndarray) -> np.ndarray:
    """Make a column of ones, and then a column for each score: its rank in `sorted_scores`, turned
    into a standard normal deviate."""
    scores = novelty_scores(split)
    if lacking := [f"score_{name}" for name in names if name not in scores]:
        raise SubtypeShiftError(
            f"It also needs these novelty scores: {', '.join(lacking)}. {FOR_LOGS}"
        )
    columns = [np.ones(len(split))]
    for name, ordered in zip(names, reference, strict=True):
        score = np.nan_to_num(np.asarray(scores[name], np.float64))
        rank = (ordered.searchsorted(score) + ordered.searchsorted(score, "right")) / 2
        columns.append(ndtri((rank + 0.5) / (len(ordered) + 1)))
    return np.column_stack(columns)


def mixture(
    folds: Sequence[Outputs], share: float
) -> list[tuple[Predictions, Predictions, np.ndarray]]:
    """List each fold's seen rows and then its held-out rows, with the fold's `seen_val` and the
    rows' weights. The held-out rows weigh `share` in all. A fold's weight is in proportion to its
    number of classes with a held-out subtype."""
    sizes = np.array([len(np.unique(fold.unseen.labels)) for fold in folds])
    return [
        (split, fold.val, part * size / sizes.sum() * split.weights)
        for fold, size in zip(map(Outputs.paired, folds), sizes, strict=True)
        for split, part in ((fold.seen, 1 - share), (fold.unseen, share))
    ]


@dataclass(frozen=True, eq=False)
class CombinedDetector:
    """A logistic regression that tells held-out subtypes from seen ones, on all the scores."""

    names: list[str]
    weights: np.ndarray

    @classmethod
    def fit(cls, folds: Sequence[Outputs], names: list[str]) -> Self:
        sides = mixture(folds, 0.5)
        inputs = np.vstack([signals(split, val, names) for split, val, _ in sides])
        held_out = np.concatenate([np.full(len(s), n % 2) for n, (s, *_) in enumerate(sides)])
        mass = np.concatenate([weights for *_, weights in sides])
        return cls(names, fit_logistic(inputs, held_out, mass))

    def __call__(self, split: Predictions, val: Predictions) -> np.ndarray:
        return signals(split, val, self.names) @ self.weights


def fit_logistic(inputs: np.ndarray, targets: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Find the weights of a logistic regression with a ridge. `mass` weighs the rows."""
    signed = inputs * np.where(targets, 1, -1)[:, None]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signed @ weights
        gradient = 2 * RIDGE * weights - (mass * expit(-margins)) @ signed
        return RIDGE * weights @ weights - mass @ log_expit(margins), gradient

    return minimise(loss, inputs.shape[1])


def minimise(loss: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int) -> np.ndarray:
    """Minimise a loss that returns its gradient too, to more digits than are printed."""
    from scipy.optimize import minimize  # slow to import, and an audit without folds needs none

    options = {"ftol": 1e-14, "gtol": 1e-8}
    return minimize(loss, np.zeros(size), jac=True, bounds=[(-3, 3)] * size, options=options).x
