"""What a table's column names mean, and its content as numbers and names."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, Self

import numpy as np
import pandas as pd

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.cells import (
    Cells,
    Where,
    as_matrix,
    as_names,
    as_numbers,
    holds_lists,
    is_blank,
    some,
)
from subtype_shift.tables.delimited import folded, tidy

MOST_ROWS, MOST_NUMBERS = 5_000_000, 200_000_000
PREFIXED = re.compile(r"(logit|prob|feat(?:ure)?|score)(?:\s*_|\s)(.+)", re.IGNORECASE | re.DOTALL)
# Columns without a class in their name: a list in each cell, or a binary model's one number.
UNNAMED = {
    **dict.fromkeys(("logit", "logits"), "logit"),
    **dict.fromkeys(("prob", "probs", "probability", "probabilities"), "prob"),
    "features": "feature",
}
NUMBERED = re.compile(r"((top|rank)[ _-]?)?\d*", re.IGNORECASE)
PLURALS = {"labels": "label", "splits": "split", "subtypes": "subtype"}
Kind = Literal["logit", "prob"]


@dataclass(frozen=True)
class Request:
    """The text columns that a caller uses, and the classes in the model's order if it has them."""

    text: Sequence[str]
    classes: Sequence[str] | None
    whole: bool = False  # every row will be held at once, so chunks would save no memory


@dataclass(frozen=True, eq=False)
class Columns:
    """Some rows of a table. `values` has a column for each of `classes`."""

    kind: Kind
    classes: list[str]
    values: np.ndarray
    text: Mapping[str, pd.Categorical]
    where: Where
    features: np.ndarray | None
    feature_names: list[str]
    scores: Mapping[str, np.ndarray]
    ignored: Sequence[str]
    given_classes: list[str] | None  # in the model's order, which integer labels refer to
    numbered: bool  # the table gives its classes as numbers or positions, and not by name
    labels_are_names: bool  # the format has types, and stores them as text
    rows_in_file: int  # perhaps an estimate; 0 if unknown

    def select(self, rows: np.ndarray) -> Self:
        """Select rows by position. Messages still name them as their source does."""
        where = self.where  # not `self`, whose arrays would then stay in memory
        return replace(
            self,
            values=self.values[rows],
            text={
                name: names[rows].remove_unused_categories() for name, names in self.text.items()
            },
            where=lambda row: where(int(rows[row])),
            features=None if self.features is None else self.features[rows],
            scores={name: score[rows] for name, score in self.scores.items()},
        )


class Header:
    """Positions in a table: of each text column, and by prefix and name of each numeric one.

    An `UNNAMED` column has the empty name, and counts only if no column has its prefix.
    """

    def __init__(self, names: Sequence[object], request: Request) -> None:
        self.names, self.request = [tidy(name) for name in names], request
        self.text: dict[str, int] = {}
        self.numeric: dict[str, dict[str, int]] = {
            prefix: {} for prefix in ("logit", "prob", "feature", "score")
        }
        self._place_columns()
        logits, probabilities = (list(self.numeric[kind].values()) for kind in ("logit", "prob"))
        if logits and probabilities:
            raise SubtypeShiftError(
                f"There are both logits and probs, such as {self.names[logits[0]]!r} and "
                f"{self.names[probabilities[0]]!r}. Keep one kind; logits allow more."
            )
        if not logits and not probabilities:
            raise SubtypeShiftError(
                "There must be a column for each class, named logit_<class> or prob_<class>, or "
                f"one column of lists, named logits or probs.{other_columns(self.ignored)}"
            )
        self.kind: Kind = "logit" if logits else "prob"

    def _place_columns(self) -> None:
        keys = [name.casefold() for name in self.names]
        counts = Counter[str]()
        for place, key in enumerate(keys):
            key = key if PLURALS.get(key) in keys else PLURALS.get(key, key)
            if key in self.request.text:
                self.text[key] = place
                counts[key] += 1
            elif found := PREFIXED.fullmatch(self.names[place]):
                prefix = "feature" if found[1].lower() == "feat" else found[1].lower()
                name = folded(found[2]) if prefix == "score" else tidy(found[2])
                self.numeric[prefix][name] = place
                counts[f"{prefix}_{name}"] += 1
        taken = {prefix for prefix, group in self.numeric.items() if group}
        if taken & {"logit", "prob"}:
            taken |= {"logit", "prob"}
        for place, key in enumerate(keys):
            if key in UNNAMED and UNNAMED[key] not in taken:
                self.numeric[UNNAMED[key]][""] = place
                counts[UNNAMED[key]] += 1
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise SubtypeShiftError(f"There are two columns named {repeated[0]!r}. Keep one.")

    @property
    def numeric_places(self) -> list[int]:
        return [place for group in self.numeric.values() for place in group.values()]

    @property
    def ignored(self) -> list[str]:
        used = {*self.text.values(), *self.numeric_places}
        index = re.compile(r"|unnamed: \d+|index|__index_level_\d__", re.IGNORECASE)
        return [n for p, n in enumerate(self.names) if p not in used and not index.fullmatch(n)]

    def columns(
        self, cells: Callable[[int], Cells], where: Where, rows_in_file: int, typed: bool = True
    ) -> Columns:
        """Read the rows whose column at each position is `cells(position)`."""

        def matrix(group: Mapping[str, int]) -> np.ndarray:
            if "" in group:
                return as_matrix(cells(group[""]), self.names[group[""]], where)
            numbers = (as_numbers(cells(p), self.names[p], where) for p in group.values())
            return _side_by_side(numbers, len(group))

        values, ignored = matrix(self.numeric[self.kind]), self.ignored
        text = {name: as_names(cells(place), name) for name, place in self.text.items()}
        scores = {name: matrix({name: p})[:, 0] for name, p in self.numeric["score"].items()}
        group = dict(sorted(self.numeric["feature"].items()))
        if "" in group and not holds_lists(cells(group[""])):
            ignored.append(self.names[group.pop("")])
        features = matrix(group) if group else None
        classes, given = self._classes(values.shape[1])
        named = typed and "label" in text and isinstance(next(iter(cells(self.text["label"]))), str)
        found = Columns(
            kind=self.kind,
            classes=classes,
            values=values,
            text=text,
            where=where,
            features=features,
            feature_names=list(group),
            scores=scores,
            ignored=ignored,
            given_classes=given,
            numbered=all(map(NUMBERED.fullmatch, self.numeric[self.kind])),
            labels_are_names=named,
            rows_in_file=rows_in_file,
        )
        if "label" not in self.request.text or not np.isnan(values[:, 0]).any():
            return found  # outputs to calibrate must keep every row
        # A spreadsheet's empty rows, which pandas fills with NaN.
        empty = np.all([np.isnan(values).all(axis=1), *map(is_blank, text.values())], axis=0)
        return found.select(np.flatnonzero(~empty))

    def _classes(self, width: int) -> tuple[list[str], list[str] | None]:
        """The class of each column of values, and the caller's classes spelt in the same way."""
        names, given = list(self.numeric[self.kind]), self.request.classes
        if names == [""] and width > 1:
            names = [str(number) for number in range(width)]
        if given is None:
            return names, None
        spelling = {folded(name): name for name in names}
        spelt = [name if name in names else spelling.get(folded(name), name) for name in given]
        numbered = {str(number): name for number, name in enumerate(given)}
        if len(given) != max(width, 2):
            hint = f": {some([n for n in names if n not in spelt])} is not among them"
            raise SubtypeShiftError(
                f"The model's outputs have {width} columns, but there are {len(given)} classes"
                f"{hint if 0 < len(set(names) - set(spelt)) < width else ''}."
            )
        if set(names) <= set(spelt) and "" not in self.numeric[self.kind]:
            return names, spelt
        if stray := [name for name in names if name and name not in numbered]:
            name = next((name for name in stray if name not in spelt), stray[0])
            raise SubtypeShiftError(f"The column '{self.kind}_{name}' is not one of the classes.")
        return [numbered[name or "1"] for name in names], list(given)


def _side_by_side(columns: Iterator[np.ndarray], count: int) -> np.ndarray:
    """Make a matrix of columns without holding more than one of them beside it."""
    first = next(columns)
    by_column = np.empty((count, len(first)), first.dtype)
    for place, column in enumerate(chain([first], columns)):
        if column.itemsize > by_column.itemsize:  # float64 after float32
            narrow, by_column = by_column, np.empty(by_column.shape, column.dtype)
            by_column[:place] = narrow[:place]
        by_column[place] = column
    return by_column.T


def check_size(rows: int, numeric_columns: int) -> None:
    if rows > MOST_ROWS or rows * numeric_columns > MOST_NUMBERS:
        raise SubtypeShiftError(
            f"It is too large: about {rows:,} rows of {numeric_columns:,} numbers. The limits are "
            f"{MOST_ROWS:,} rows and {MOST_NUMBERS:,} numbers. Audit a random sample of the rows."
        )


def by_position(first: int) -> Where:
    """For rows that have no line numbers, in a chunk that starts at the row `first`."""
    return lambda row: f"Row {first + row} (counting from 0)"


def named_features(names: Sequence[str], features: np.ndarray | None) -> list[str]:
    """Features that were given as a matrix have no names, so they are numbered."""
    if features is not None and list(names) == [""]:
        return [str(place) for place in range(features.shape[1])]
    return list(names)


def other_columns(ignored: Sequence[str]) -> str:
    return f" The other columns are {some(list(map(repr, ignored)))}." if ignored else ""
