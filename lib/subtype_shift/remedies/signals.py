"""Novelty scores on a scale that carries over from one model to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, ndtri

from subtype_shift.analysis.detection import novelty_scores
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs

RIDGE = 1e-3  # on the weights of signals, which are correlated


def signal_names(splits: Sequence[Predictions]) -> list[str]:
    """The scores that all the splits have."""
    return ["msp", "energy", *sorted(set.intersection(*(set(split.scores) for split in splits)))]


def signals(split: Predictions, val: Predictions, names: Sequence[str]) -> np.ndarray:
    """Images × (1 + scores). After a constant, each score's rank among the same model's seen-val
    images, as a normal deviate."""
    scores, reference = novelty_scores(split), novelty_scores(val)
    columns = [np.ones(len(split))]
    for name in names:
        ordered = np.sort(reference[name])
        rank = (
            ordered.searchsorted(scores[name]) + ordered.searchsorted(scores[name], "right")
        ) / 2
        columns.append(ndtri((rank + 0.5) / (len(ordered) + 1)))
    return np.column_stack(columns)


def mixture(
    folds: Sequence[Outputs], share: float
) -> list[tuple[Predictions, Predictions, np.ndarray]]:
    """Each fold's two sides, each with its model's seen-val and its images' weights. The stand-ins
    weigh `share` in all, and a fold weighs as much as it has supertypes with stand-ins."""
    sizes = np.array([len(np.unique(fold.unseen.labels)) for fold in folds])
    return [
        (split, fold.val, part * size / sizes.sum() * split.weights)
        for fold, size in zip(map(Outputs.paired, folds), sizes, strict=True)
        for split, part in ((fold.seen, 1 - share), (fold.unseen, share))
    ]


@dataclass(frozen=True, eq=False)
class CombinedDetector:
    """A logistic regression that tells stand-ins from seen images, on all the scores."""

    names: list[str]
    weights: np.ndarray

    @classmethod
    def fit(cls, folds: Sequence[Outputs], names: list[str]) -> Self:
        sides = mixture(folds, 0.5)
        signed = np.vstack(
            [signals(s, val, names) * (-1) ** (n + 1) for n, (s, val, _) in enumerate(sides)]
        )
        mass = np.concatenate([weights for *_, weights in sides])

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            margins = signed @ weights
            gradient = 2 * RIDGE * weights - (mass * expit(-margins)) @ signed
            return RIDGE * weights @ weights - mass @ log_expit(margins), gradient

        return cls(names, converged(loss, len(names) + 1))

    def __call__(self, split: Predictions, val: Predictions) -> np.ndarray:
        return signals(split, val, self.names) @ self.weights


def converged(loss: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int) -> np.ndarray:
    """The minimum of a loss that comes with its gradient, to more digits than are printed."""
    options = {"ftol": 1e-14, "gtol": 1e-8}
    return minimize(loss, np.zeros(size), jac=True, bounds=[(-3, 3)] * size, options=options).x
