"""One split's model outputs: the boundary between training and analysis."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

BLOCK_CELLS = 65_536  # logits handled at once: small enough to stay in cache


def _by_blocks(per_row: Callable[[np.ndarray], np.ndarray], logits: np.ndarray) -> np.ndarray:
    """Apply a function to blocks of rows in threads. NumPy releases the GIL, so all cores work."""
    blocks = np.array_split(logits, min(len(logits), 1 + logits.size // BLOCK_CELLS // 2))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.concatenate(list(pool.map(per_row, blocks)))


def _log_odds(logits: np.ndarray) -> np.ndarray:
    # Sorted, so that rows which differ only in the order of their classes tie exactly.
    ordered = np.sort(logits).T.astype(np.float64, order="C")
    rivals, second = ordered[:-1], np.nan_to_num(ordered[-2], neginf=0)
    rivals -= second
    with np.errstate(divide="ignore"):  # a class without rivals has infinite odds
        return ordered[-1] - second - np.log(np.exp(rivals, out=rivals).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Predictions:
    """`logits` has a row per image and a column per class; `labels` index into `classes`.

    `scores` holds novelty scores, higher for more novel. A logit of -inf is a probability of zero.
    `class_mix` gives each class's relative weight in every metric and fit. By default the classes
    count equally, as in the paper. It is a choice of the analysis, so `save` does not store it.
    """

    logits: np.ndarray
    labels: np.ndarray
    subtypes: np.ndarray
    classes: Sequence[str]
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    class_mix: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("logits", "labels", "subtypes"):
            object.__setattr__(self, name, np.asarray(getattr(self, name)))
        self._check_shapes()
        faults = {
            "a logit that is NaN or +inf, or no finite logit": ~np.isfinite(self.top_logit),
            "a label that is not a class index": self._bad_labels(),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise SubtypeShiftError(f"Row {rows.argmax()} (counting from 0) has {fault}.")
        object.__setattr__(self, "labels", self.labels.astype(np.intp, copy=False))
        if self.class_mix is not None:
            object.__setattr__(self, "class_mix", self._checked_class_mix())

    def _checked_class_mix(self) -> np.ndarray:
        mix = np.asarray(self.class_mix, np.float64)
        if mix.shape != (len(self.classes),) or not (np.isfinite(mix) & (mix >= 0)).all():
            raise SubtypeShiftError(
                f"class_mix needs a weight of 0 or more for each of {len(self.classes)} classes."
            )
        if not mix[self.labels].any():
            raise SubtypeShiftError("class_mix gives no weight to any class that has rows.")
        return mix

    def _check_shapes(self) -> None:
        shape = self.logits.shape
        if len(shape) != 2 or shape[0] < 1 or shape[1] < 2 or shape[1] != len(self.classes):
            raise SubtypeShiftError(
                f"The logits have shape {shape}. They need at least one row, and a column for "
                f"each of two or more classes ({len(self.classes)} are named)."
            )
        for name, values in {
            "labels": self.labels,
            "subtypes": self.subtypes,
            **self.scores,
        }.items():
            if np.shape(values) != shape[:1]:
                raise SubtypeShiftError(
                    f"There are {shape[0]} rows of logits, but {name} has shape {np.shape(values)}."
                )

    def _bad_labels(self) -> np.ndarray:
        if self.labels.dtype.kind in "iu":  # much faster than the general case
            return (self.labels < 0) | (self.labels >= len(self.classes))
        return ~np.isin(self.labels, range(len(self.classes)))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def top_logit(self) -> np.ndarray:
        return self.logits[np.arange(len(self.logits)), self.predicted]

    @cached_property
    def log_probabilities(self) -> np.ndarray:
        return log_softmax(self.logits.astype(np.float64), axis=1)

    @cached_property
    def predicted(self) -> np.ndarray:
        return _by_blocks(lambda block: block.argmax(axis=1), self.logits)

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each image's top class is its label."""
        return self.predicted == self.labels

    @cached_property
    def confidence(self) -> np.ndarray:
        """Each image's largest probability."""
        return expit(self.log_odds)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """The top class's log-odds. They rank rows as confidence does, but never round to 1."""
        return _by_blocks(_log_odds, self.logits)

    @cached_property
    def weights(self) -> np.ndarray:
        """Row weights that sum to one. They follow `class_mix` among the classes with rows."""
        sizes = np.bincount(self.labels, minlength=len(self.classes))
        mix = np.ones(len(sizes)) if self.class_mix is None else self.class_mix
        return (mix / (sizes.clip(1) * mix[sizes > 0].sum()))[self.labels]

    def select(self, rows: np.ndarray) -> Self:
        """Select rows by position or by a mask."""
        scores = {name: values[rows] for name, values in self.scores.items()}
        logits, labels, subtypes = self.logits[rows], self.labels[rows], self.subtypes[rows]
        return replace(self, logits=logits, labels=labels, subtypes=subtypes, scores=scores)

    def save(self, path: Path) -> None:
        arrays = {
            "logits": self.logits,
            "labels": self.labels,
            "subtypes": self.subtypes.astype(str),
            "classes": np.array(self.classes, dtype=str),
        }
        files.write_arrays(path, arrays | {f"score_{k}": v for k, v in self.scores.items()})

    @classmethod
    def load(cls, path: Path, next_step: str = "Restore it, or make it again.") -> Self:
        with files.reading(path, next_step):
            arrays = files.read_arrays(path)
            scores = {k.removeprefix("score_"): v for k, v in arrays.items() if "score_" in k}
            classes = arrays["classes"].tolist()
            return cls(arrays["logits"], arrays["labels"], arrays["subtypes"], classes, scores)
