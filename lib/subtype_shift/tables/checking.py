"""From a whole table's checked rows to each split's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import SPLITS, TEST_SPLITS, Outputs, Predictions
from subtype_shift.tables.cells import is_blank, some
from subtype_shift.tables.columns import Columns, Kind
from subtype_shift.tables.delimited import folded
from subtype_shift.tables.mistakes import FEWEST_ROWS, refuse_probabilities
from subtype_shift.tables.rows import CheckedRows
from subtype_shift.tables.sources import split_name

NO_UNSEEN = (
    "If you have no unseen subtypes, cross-validate over the seen ones: `subtype-shift folds` or "
    "subtype_shift.cross_predict holds some out in turn, and audit then forecasts the gaps."
)
UNIT_RANGE = (
    "Every logit is between 0 and 1. If they are sigmoid outputs or cosine similarities, the "
    "confidences here are wrong: give the values that go into the model's softmax."
)
TIES = (
    "In {:,} rows, classes tie for the top, and the first by name is taken as the answer. If the "
    "model chooses otherwise, give its answers in a column named prediction."
)
STRAY_FOLD = (
    "The column fold is not used. A forecast needs a subtype column, and folds that each hold out "
    "subtypes which the others train on."
)


@dataclass(frozen=True, eq=False)
class Checked:
    """The splits' `subtypes` are positions in `subtype_names`, or their labels if that is empty.

    `kept` has, for each split, the other columns that were asked for, row for row, as text, and
    `features` has its features, if asked for. Those two also have "train", if there are such rows.
    `folds` is empty unless "fold" was asked for and is of cross-validation over subtypes.
    `rounding` and `one_column` are as in `CheckedRows`.
    """

    kind: Kind
    splits: dict[str, Predictions]
    subtype_names: Sequence[str] = ()
    notes: Sequence[str] = ()
    kept: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    features: dict[str, np.ndarray] = field(default_factory=dict)
    train_labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    train_subtypes: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    feature_names: Sequence[str] = ()
    folds: list[Outputs] = field(default_factory=list)
    fold_names: Sequence[str] = ()
    rounding: float = 0
    one_column: bool = False

    @property
    def val(self) -> Predictions:
        return self.splits["seen_val"]

    def with_seen_mix(self) -> Self:
        """Weigh the classes of every split and fold as they occur in test_seen.

        A class that is in seen_val but is not tested keeps its own share of seen_val: a calibrator
        fitted without it would be wrong for the model as a whole.
        """
        seen, splits = self.splits["test_seen"], {}
        seen_counts = np.bincount(seen.labels, minlength=len(seen.classes))
        for name, split in self.splits.items():
            mix = np.bincount(split.labels, minlength=len(seen.classes)).astype(np.float64)
            shared = (seen_counts > 0) & (mix > 0)
            mix[shared] = mix[shared].sum() * seen_counts[shared] / seen_counts[shared].sum()
            splits[name] = split.with_class_mix(mix)
        folds = [
            Outputs(*(split.with_class_mix(splits["seen_val"].class_mix) for split in fold))
            for fold in self.folds
        ]
        return replace(self, splits=splits, folds=folds)

    def check_same_classes(self, reference: Predictions) -> None:
        """Refuse a deployed model whose classes are not those of these folds."""
        for fold in self.folds:
            if odd := {*map(folded, fold.val.classes)} ^ {*map(folded, reference.classes)}:
                raise SubtypeShiftError(
                    f"The folds and the reference have different classes: {some(sorted(odd), 6)}."
                )


def check(
    found: CheckedRows, required: Sequence[str], with_features: bool, in_model_order: bool = False
) -> Checked:
    """The result is the same for any order of the rows. The classes are sorted by name, so that
    the order of the columns is moot too, unless they are wanted `in_model_order`."""
    columns, classes, notes = found.columns, found.classes, list[str]()
    split_of = _splits(columns, required)
    _complete(columns, "label")
    if "fold" in columns.text and not _is_cross_validation(columns, split_of):
        columns = replace(columns, text={k: v for k, v in columns.text.items() if k != "fold"})
        notes.append(STRAY_FOLD)
    by_name = sorted(range(len(classes)), key=lambda c: (classes[c].casefold(), classes[c]))
    order = np.array(found.model_order if in_model_order else by_name)
    labels, classes = np.argsort(order)[found.labels], [classes[c] for c in order]
    answers = _own_answers(found, order, split_of, notes)
    kept = {
        name: np.asarray(_complete(columns, name), object)
        for name in columns.text.keys() - {"split", "label", "subtype"}
    }
    fold_of = columns.text["fold"].codes if "fold" in kept else np.zeros(len(labels), np.int8)
    subtypes, subtype_names = _subtypes(columns, split_of, fold_of) or (labels, [])
    used = _comparable_rows(labels, split_of, classes, notes)
    if columns.kind == "logit" and found.logits.min() >= 0 and found.logits.max() <= 1:
        notes.append(UNIT_RANGE)
    splits, train = {}, np.flatnonzero(split_of == SPLITS.index("train"))
    rows_of = {"train": train} if len(train) else {}
    content = _content_key(found.logits, order[:64]) + (0 if answers is None else answers)
    for name in SPLITS[1:]:
        if len(rows := np.flatnonzero((split_of == SPLITS.index(name)) & used)):
            rows = rows[np.argsort(content[rows])]
            keys = _narrow(subtypes[rows]), _narrow(labels[rows])
            rows = rows_of[name] = rows[np.lexsort(keys)]
            logits = _taken(found.logits, rows)[:, order]
            if columns.kind == "logit" and len(rows) >= FEWEST_ROWS:
                refuse_probabilities(logits, f"The logits of {name}")
            scores = {score: values[rows] for score, values in found.scores.items()}
            given = None if answers is None else answers[rows]
            parts = logits, labels[rows], subtypes[rows], classes, scores
            splits[name] = Predictions(*parts, answers=given, zero_step=found.step)
    tied = sum(((s.logits == s.top_logit[:, None]).sum(axis=1) > 1).sum() for s in splits.values())
    if found.answers is None and tied > 0.01 * len(labels):
        notes.append(TIES.format(tied))
    if absent := [classes[c] for c in np.flatnonzero(np.bincount(labels, None, len(order)) == 0)]:
        notes.append(f"Classes with a column but no rows ({len(absent)}): {some(absent, 5)}.")
    if columns.ignored:
        notes.append(f"Unused columns of the input: {some(columns.ignored, 10)}.")
    features = columns.features if with_features else None
    kept_of = {split: {k: v[rows] for k, v in kept.items()} for split, rows in rows_of.items()}
    fold_names = sorted(set(kept.get("fold", ())))
    return Checked(
        found.kind,
        splits,
        subtype_names,
        notes,
        kept_of,
        features={} if features is None else {k: features[rows] for k, rows in rows_of.items()},
        train_labels=labels[train],
        train_subtypes=subtypes[train],
        feature_names=columns.feature_names,
        folds=[_fold(name, splits, kept_of) for name in fold_names],
        fold_names=fold_names,
        rounding=found.rounding,
        one_column=found.one_column,
    )


def _own_answers(
    found: CheckedRows, order: np.ndarray, split_of: np.ndarray, notes: list[str]
) -> np.ndarray | None:
    """The table's answers as positions in `order`, unless they only repeat the top class."""
    if found.answers is None:
        return None
    answers, scored = np.argsort(order)[found.answers], split_of != SPLITS.index("train")
    if not (differ := (answers != found.logits[:, order].argmax(axis=1))[scored]).any():
        return None
    notes.append(
        f"Accuracy and confidence are of the table's predictions, which are not the top class in "
        f"{differ.sum():,} of {len(differ):,} rows."
    )
    return answers


def _fold(
    name: str, splits: dict[str, Predictions], kept: dict[str, dict[str, np.ndarray]]
) -> Outputs:
    parts = []
    for split in SPLITS[1:]:
        if split not in splits or not (rows := kept[split]["fold"] == name).any():
            raise SubtypeShiftError(f"Fold {name} has no {split} rows. Every fold needs all three.")
        parts.append(splits[split].select(rows))
    fold = Outputs(*parts)
    if not np.isin(fold.unseen.labels, fold.seen.labels).all():
        raise SubtypeShiftError(
            f"In fold {name}, a class has test_unseen rows but no test_seen rows. Every class "
            "must stay in training: `subtype-shift folds` makes such folds."
        )
    return fold


def _is_cross_validation(columns: Columns, split_of: np.ndarray) -> bool:
    """Whether some subtype is both seen and unseen, as when folds take turns to hold it out."""
    if "subtype" not in columns.text:
        return False
    subtypes, unseen = columns.text["subtype"], split_of == SPLITS.index("test_unseen")
    named = ~is_blank(subtypes)
    return bool(np.isin(subtypes.codes[unseen & named], subtypes.codes[~unseen]).any())


def _content_key(logits: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Tells rows apart by their values. It is elementwise, so a row's position has no effect."""
    terms = (np.sqrt(2 + n) * logits[:, c].clip(-1e9, 1e9) for n, c in enumerate(columns))
    return sum(terms, np.zeros(len(logits)))


def _narrow(numbers: np.ndarray) -> np.ndarray:
    """In the smallest type that holds them. NumPy sorts 16-bit integers in linear time."""
    return numbers.astype(np.min_scalar_type(numbers.max()))


def _taken(logits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`logits[rows]`, which is slow if they are stored column by column, as a file's are."""
    return logits.T.take(rows, axis=1).T if logits.flags.f_contiguous else logits[rows]


def _complete(columns: Columns, name: str) -> pd.Categorical:
    """A text column that must have a value in every row."""
    column = columns.text[name]
    if (blank := is_blank(column)).any():
        message = f"{columns.where(row := int(blank.argmax()))} has no {name}."
        if column.codes[row] < 0:
            message += " pandas reads names such as NA as missing, unless keep_default_na=False."
        raise SubtypeShiftError(message)
    return column.remove_unused_categories() if "" in column.categories else column


def _splits(columns: Columns, required: Sequence[str]) -> np.ndarray:
    """Each row's position in `SPLITS`."""
    column = _complete(columns, "split")
    names = [split_name(text) for text in column.categories]
    for name, text in zip(names, column.categories, strict=True):
        if name not in SPLITS:
            row = columns.where(int(np.argmax(column == text)))
            raise SubtypeShiftError(f"{row}: {unknown('split', text, SPLITS)}")
    for name in required:
        if name not in names:
            fault = f"The split {name} is empty: there are only rows of {some(sorted(set(names)))}."
            raise SubtypeShiftError(f"{fault} {NO_UNSEEN}" if name == "test_unseen" else fault)
    return np.array([SPLITS.index(name) for name in names], np.int8)[column.codes]


def _comparable_rows(
    labels: np.ndarray, split_of: np.ndarray, classes: list[str], notes: list[str]
) -> np.ndarray:
    """Every row but the test rows of a class that only one of the two test splits has."""
    seen, unseen = (np.unique(labels[split_of == SPLITS.index(name)]) for name in TEST_SPLITS)
    if not len(seen) or not len(unseen):
        return np.ones(len(labels), bool)
    if len(lone := np.setxor1d(seen, unseen)) == len(seen) + len(unseen):
        raise SubtypeShiftError(
            "No label is in both test_seen and test_unseen, so the two cannot be compared."
        )
    if len(lone):
        notes.append(
            f"Supertypes that are in only one test split would confound the gaps, so their test "
            f"rows are left out ({len(lone)}): {some([classes[c] for c in lone], 5)}."
        )
    return (split_of < SPLITS.index("test_seen")) | ~np.isin(labels, lone)


def _subtypes(
    columns: Columns, split_of: np.ndarray, fold_of: np.ndarray
) -> tuple[np.ndarray, list[str]] | None:
    """Each row's subtype number, and their names. In a fold, none may be both seen and unseen."""
    if "subtype" not in columns.text or is_blank(columns.text["subtype"]).all():
        return None
    column = _complete(columns, "subtype")
    spelling = {text.casefold(): text for text in sorted(column.categories)}
    numbers = {name: number for number, name in enumerate(sorted(spelling))}
    subtypes = np.array([numbers[text.casefold()] for text in column.categories])[column.codes]
    names, unseen = [spelling[name] for name in numbers], split_of == SPLITS.index("test_unseen")
    pairs = subtypes + len(names) * fold_of.astype(np.intp)
    for pair in np.intersect1d(pairs[unseen], pairs[~unseen])[:1]:
        first, second = (int(((pairs == pair) & side).argmax()) for side in (~unseen, unseen))
        other = columns.where(second)
        raise SubtypeShiftError(
            f"The subtype {names[subtypes[first]]!r} is on both sides. {columns.where(first)} has "
            f"it in {SPLITS[split_of[first]]}, and {other[0].lower()}{other[1:]} in test_unseen. "
            "If they are different subtypes, give them different names."
        )
    return subtypes, names
