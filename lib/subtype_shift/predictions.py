"""One split's model outputs: the boundary between training and analysis."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_expit, logsumexp

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

SPLITS = ("train", "seen_val", "test_seen", "test_unseen")
TEST_SPLITS = SPLITS[2:]
BLOCK_CELLS = 65_536  # logits handled at once: small enough to stay in cache


def by_blocks(work: Callable[[slice], None], shape: tuple[int, ...]) -> None:
    """Call `work` on each block of a matrix's rows. NumPy releases the GIL, so all cores help."""
    size = max(64, 2 * BLOCK_CELLS // shape[1])
    blocks = [slice(start, start + size) for start in range(0, shape[0], size)]
    if len(blocks) == 1:
        return work(blocks[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(work, blocks))


def _top(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's top class, with its logit and its log-odds. It reads the logits once, and in
    float64 wherever there is arithmetic."""
    (count, classes), exact_type = logits.shape, np.result_type(logits, np.float32)
    position, logit, log_odds = (np.empty(count, kind) for kind in (np.intp, exact_type, float))
    countdown = np.arange(classes, dtype=np.min_scalar_type(classes))[::-1, None]

    @np.errstate(all="ignore")  # a class without rivals has infinite odds; NaN is refused later
    def work(rows: slice) -> None:
        by_class = np.array(logits[rows].T, exact_type, order="C")  # reduces fastest this way
        top, width = by_class.max(axis=0, out=logit[rows]), by_class.shape[1]
        # The first of the top classes, as argmax gives, which is slow on short rows.
        is_top = (by_class == top).view(np.uint8)
        position[rows] = classes - 1 - (is_top * countdown).max(axis=0)
        top_cells = position[rows] * width + np.arange(width)
        by_class.ravel()[top_cells] = -np.inf
        second = by_class.max(axis=0).astype(np.float64)
        second[second == -np.inf] = 0
        terms = by_class.astype(np.float64, copy=False)
        terms -= second
        terms.ravel()[top_cells] = 0  # exp(-inf) is slow, so count 1 here and take it off below
        rivals = _sum_in_any_order(np.exp(terms, out=terms)) - 1
        log_odds[rows] = top - second - np.log(rivals)

    by_blocks(work, logits.shape)
    return position, logit, log_odds


def _sum_in_any_order(terms: np.ndarray) -> np.ndarray:
    """Sum each column of numbers from 0 to 1, overwriting them. They are first rounded to a grid
    on which addition is exact, so rows that differ only in the order of their classes tie."""
    ceiling = 2.0 ** (len(terms) - 1).bit_length() / 2
    terms += ceiling
    terms -= ceiling
    return terms.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's outputs on one split, with the true labels.

    Args:
        logits: examples × classes. A logit of -inf is a probability of zero.
        labels: each example's true class, as a position in `classes`.
        subtypes: each example's subtype.
        classes: the classes' names.
        scores: an array for each novelty score, by name. Higher is more novel.
        class_mix: each class's relative weight in every metric and fit. By default the classes
            count equally, as in the paper. It is not stored in a run's files.
        answers: the class that the model gave for each example, as a position in `classes`, if
            that is not always its top class. Accuracy and confidence are then of these answers.
        opinion: a second model's `Predictions` on the same rows, for `SecondOpinion`. Not stored.
        zero_step: if the logits were read as probabilities, the table's smallest step, by which
            its zeros were filled in. A calibrator fills later zeros in the same way.
    """

    logits: np.ndarray
    labels: np.ndarray
    subtypes: np.ndarray
    classes: Sequence[str]
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    class_mix: np.ndarray | None = None
    answers: np.ndarray | None = None
    opinion: "Predictions | None" = None
    zero_step: float = 0
    top_class: np.ndarray = field(init=False, repr=False)
    top_logit: np.ndarray = field(init=False, repr=False)
    top_log_odds: np.ndarray = field(init=False, repr=False)

    def __post_init__(self) -> None:
        fields = vars(self)  # the way to set those of a frozen class
        fields.update({name: np.asarray(values) for name, values in self._arrays().items()})
        self._check_shapes()
        fields["top_class"], fields["top_logit"], fields["top_log_odds"] = _top(self.logits)
        faults = {
            "a logit that is NaN or +inf, or no finite logit": ~np.isfinite(self.top_logit),
            "a label that is not a class index": self._not_classes(self.labels),
            "an answer that is not a class index": self._not_classes(self.predicted),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise SubtypeShiftError(f"Row {rows.argmax()} (counting from 0) has {fault}.")
        for name in self._arrays().keys() & {"labels", "answers"}:
            fields[name] = fields[name].astype(np.intp, copy=False)
        fields["class_mix"] = self._checked(self.class_mix)

    def _arrays(self) -> dict[str, np.ndarray]:
        """The fields that have an entry for each row."""
        names = ("logits", "labels", "subtypes", *(() if self.answers is None else ["answers"]))
        return {name: getattr(self, name) for name in names}

    def _checked(self, class_mix: np.ndarray | None) -> np.ndarray | None:
        if class_mix is None:
            return None
        mix = np.asarray(class_mix, np.float64)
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
        for name, values in [*self._arrays().items(), *self.scores.items()][1:]:
            if np.shape(values) != shape[:1]:
                raise SubtypeShiftError(
                    f"There are {shape[0]} rows of logits, but {name} has shape {np.shape(values)}."
                )

    def _not_classes(self, positions: np.ndarray) -> np.ndarray:
        if positions.dtype.kind in "iu":  # much faster than the general case
            return (positions < 0) | (positions >= len(self.classes))
        return ~np.isin(positions, range(len(self.classes)))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def top_log_probability(self) -> np.ndarray:
        return log_expit(self.top_log_odds)

    @property
    def predicted(self) -> np.ndarray:
        """Each example's answer: from `answers`, or else its top class."""
        return self.top_class if self.answers is None else self.answers

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each example's answer is its label."""
        return self.predicted == self.labels

    @cached_property
    def confidence(self) -> np.ndarray:
        """The probability of each example's answer."""
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-self.log_odds))

    @cached_property
    def log_odds(self) -> np.ndarray:
        """Each answer's log-odds. They still rank rows whose confidence rounds to 1."""
        if self.answers is None:
            return self.top_log_odds
        odds = self.top_log_odds.copy()
        rows = np.flatnonzero(self.logits[np.arange(len(self)), self.answers] < self.top_logit)
        rivals, own = self.logits[rows].astype(np.float64), self.answers[rows]
        odds[rows] = rivals[np.arange(len(rows)), own]
        rivals[np.arange(len(rows)), own] = -np.inf
        odds[rows] -= logsumexp(np.sort(rivals), axis=1)  # sorted, so the classes' order is moot
        return odds

    @cached_property
    def log_probabilities(self) -> np.ndarray:
        return self.log_probabilities_of(slice(None))

    def log_probabilities_of(self, rows: slice) -> np.ndarray:
        """Compute every class's log-probability for a slice of the rows, to save memory."""
        values = self.logits[rows].astype(np.float64)
        values -= self.top_logit[rows, None]
        values += self.top_log_probability[rows, None]
        return values

    @cached_property
    def weights(self) -> np.ndarray:
        """Row weights that sum to one. Each class's total is in proportion to `class_mix`."""
        sizes = np.bincount(self.labels, minlength=len(self.classes))
        mix = np.ones(len(sizes)) if self.class_mix is None else self.class_mix
        return (mix / (sizes.clip(1) * mix[sizes > 0].sum()))[self.labels]

    def with_class_mix(self, class_mix: np.ndarray | None) -> Self:
        """Return a copy with other class weights, without rereading the logits."""
        other = copy.copy(self)
        vars(other).pop("weights", None)
        vars(other)["class_mix"] = self._checked(class_mix)
        return other

    def with_own_mix(self) -> Self:
        """Return a copy that weighs every row equally, in place of every class."""
        return self.with_class_mix(np.bincount(self.labels, minlength=len(self.classes)))

    def select(self, rows: np.ndarray) -> Self:
        """Select rows by position or by a mask."""
        scores = {name: values[rows] for name, values in self.scores.items()}
        arrays: dict[str, Any] = {name: values[rows] for name, values in self._arrays().items()}
        opinion = None if self.opinion is None else self.opinion.select(rows)
        return replace(self, scores=scores, opinion=opinion, **arrays)

    def save(self, path: Path) -> None:
        names = {"subtypes": self.subtypes.astype(str), "classes": np.array(self.classes, str)}
        step = {"zero_step": np.array(self.zero_step)} if self.zero_step else {}
        arrays = self._arrays() | names | step
        files.write_arrays(path, arrays | {f"score_{k}": v for k, v in self.scores.items()})

    @classmethod
    def load(cls, path: Path, next_step: str = "Restore it, or make it again.") -> Self:
        with files.reading(path, next_step):
            arrays = files.read_arrays(path)
            scores = {k.removeprefix("score_"): v for k, v in arrays.items() if "score_" in k}
            parts = arrays["logits"], arrays["labels"], arrays["subtypes"]
            classes, step = arrays["classes"].tolist(), float(arrays.get("zero_step", 0))
            return cls(*parts, classes, scores, answers=arrays.get("answers"), zero_step=step)


def pooled(parts: Sequence[Predictions]) -> Predictions:
    """Join several sets of rows, keeping the novelty scores that all of them have."""
    names = [name for name in parts[0].scores if all(name in part.scores for part in parts)]
    scores = {name: np.concatenate([part.scores[name] for part in parts]) for name in names}
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("logits", "labels", "subtypes")
    }
    if any(part.answers is not None for part in parts):
        arrays["answers"] = np.concatenate([part.predicted for part in parts])
    opinions = [part.opinion for part in parts if part.opinion is not None]
    opinion = pooled(opinions) if len(opinions) == len(parts) else None
    return replace(parts[0], scores=scores, opinion=opinion, **arrays)


class Outputs(NamedTuple):
    """One model's `Predictions` on the validation split and the two test splits. In a fold of
    cross-validation, `unseen` holds the held-out subtypes: seen ones that its model never saw."""

    val: Predictions
    seen: Predictions
    unseen: Predictions

    def paired(self) -> Self:
        """Drop the seen rows of the classes that have no rows in `unseen`."""
        return self._replace(seen=self.seen.select(np.isin(self.seen.labels, self.unseen.labels)))
