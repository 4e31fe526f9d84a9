"""What a table's column names mean, and its content before any of it is checked."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from subtype_shift.data.delimited import folded, tidy
from subtype_shift.errors import SubtypeShiftError

MOST_ROWS, MOST_NUMBERS = 5_000_000, 200_000_000
TEXT_COLUMNS = ("split", "label", "subtype")
PREFIXED = re.compile(r"(logit|prob|feat(?:ure)?|score)(?:\s*_|\s)(.+)", re.IGNORECASE | re.DOTALL)
Kind = Literal["logit", "prob"]


@dataclass(frozen=True, eq=False)
class Columns:
    """`values` has a column for each of `classes`. `where` names a row as its owner would."""

    kind: Kind
    classes: list[str]
    values: np.ndarray
    text: Mapping[str, np.ndarray]
    where: Callable[[int], str]
    features: np.ndarray | None = None
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Header:
    """Positions in a table: of each text column, and by prefix and name of each numeric one."""

    text: dict[str, int]
    numeric: dict[str, dict[str, int]]
    ignored: list[str]

    @classmethod
    def read(cls, names: Sequence[object]) -> Self:
        header, counts = (
            cls({}, {p: {} for p in ("logit", "prob", "feat", "score")}, []),
            Counter[str](),
        )
        for place, name in enumerate(map(tidy, names)):
            if name.casefold() in TEXT_COLUMNS:
                header.text[name.casefold()] = place
                counts[name.casefold()] += 1
            elif found := PREFIXED.fullmatch(name):
                prefix = found[1].lower().removesuffix("ure")
                header.numeric[prefix][tidy(found[2])] = place
                counts[f"{prefix}_{tidy(found[2])}"] += 1
            elif name and not re.fullmatch(r"unnamed: \d+|index|__index_level_\d__", name.lower()):
                header.ignored.append(name)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise SubtypeShiftError(f"There are two columns named {repeated[0]!r}. Keep one.")
        header._check_complete()
        return header

    def _check_complete(self) -> None:
        others = f" The other columns are {_some(self.ignored)}." * bool(self.ignored)
        for name in TEXT_COLUMNS[:2]:
            if name not in self.text:
                raise SubtypeShiftError(f"There is no column named {name!r}.{others}")
        logits, probabilities = (list(self.numeric[kind]) for kind in ("logit", "prob"))
        if logits and probabilities:
            raise SubtypeShiftError(
                f"There are columns of both kinds, such as {'logit_' + logits[0]!r} and "
                f"{'prob_' + probabilities[0]!r}. Keep one kind; logits allow more."
            )
        if len(logits or probabilities) < 2:
            raise SubtypeShiftError(
                "There must be a column for each of two or more classes, named logit_<class> or "
                f"prob_<class>.{others}"
            )

    @property
    def kind(self) -> Kind:
        return "logit" if self.numeric["logit"] else "prob"

    @property
    def places(self) -> list[int]:
        """Of the classes' columns, then the features', then the scores'."""
        return [place for group in self.numeric.values() for place in group.values()]

    def columns(
        self, numbers: np.ndarray, text: Mapping[str, np.ndarray], where: Callable[[int], str]
    ) -> Columns:
        """`numbers` has a column for each of `places`."""
        classes, scores = list(self.numeric[self.kind]), list(self.numeric["score"])
        ends = [len(classes), len(self.places) - len(scores)]
        for place in np.flatnonzero(~np.isfinite(numbers[:, ends[0] :]).all(axis=0))[:1] + ends[0]:
            names = [f"{prefix}_{name}" for prefix, group in self.numeric.items() for name in group]
            name, row = (
                names[place].replace("feat_", "feature_", 1),
                np.isfinite(numbers[:, place]).argmin(),
            )
            raise SubtypeShiftError(
                f"{where(int(row))} has no finite number in the column {name!r}."
            )
        values, features, given = np.split(numbers, ends, axis=1)
        return Columns(
            self.kind,
            classes,
            values,
            text,
            where,
            features if features.shape[1] else None,
            dict(zip(map(folded, scores), given.T, strict=True)),
            self.ignored,
        )


def check_size(rows: int, numeric_columns: int) -> None:
    if rows > MOST_ROWS or rows * numeric_columns > MOST_NUMBERS:
        raise SubtypeShiftError(
            f"It is too large: about {rows:,} rows of {numeric_columns:,} numbers. The limits are "
            f"{MOST_ROWS:,} rows and {MOST_NUMBERS:,} numbers. Audit a random sample of the rows."
        )


def by_position(row: int) -> str:
    return f"Row {row} (counting from 0)"


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:8])) + ", …" * (len(names) > 8)
