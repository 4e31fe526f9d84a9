"""From a table's raw columns to each split's predictions, or an error that names the row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from subtype_shift.analysis.novelty import Mahalanobis
from subtype_shift.auditing.reading.columns import Columns, Kind
from subtype_shift.auditing.reading.probabilities import as_logits
from subtype_shift.data.delimited import folded, tidy
from subtype_shift.data.manifest import SPLITS, TEST_SPLITS
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import Predictions

MOST_FEATURES = 8192
Where = Callable[[int], str]


@dataclass(frozen=True, eq=False)
class Checked:
    """The splits' `subtypes` are positions in `subtype_names`, or their labels if that is empty."""

    kind: Kind
    splits: dict[str, Predictions]
    subtype_names: list[str]
    notes: list[str]
    skipped: dict[str, str]


def check(columns: Columns) -> Checked:
    """The result is the same for any order of the rows and of the columns."""
    where, notes = columns.where, []
    split_of = _splits(columns.text["split"], where)
    labels, classes = _labels(columns)
    logits = _logits(columns)
    subtypes, subtype_names = _subtypes(columns, split_of) or (None, [])
    order = np.array(sorted(range(len(classes)), key=lambda c: (classes[c].casefold(), classes[c])))
    labels, classes = np.argsort(order)[labels], [classes[c] for c in order]
    subtypes = labels if subtypes is None else subtypes

    shared = np.intersect1d(*(labels[split_of == SPLITS.index(name)] for name in TEST_SPLITS))
    tested = split_of >= SPLITS.index("test_seen")
    if not len(shared):
        raise SubtypeShiftError(
            "No label is in both test_seen and test_unseen, so nothing compares."
        )
    if len(lone := np.setdiff1d(labels[tested], shared)):
        names = ", ".join(classes[c] for c in lone[:5]) + ", …" * (len(lone) > 5)
        notes.append(
            f"Supertypes that are in only one test split would confound the gaps, so their test "
            f"rows are left out ({len(lone)}): {names}."
        )
    scores, skipped = _with_mahalanobis(columns, labels, split_of, notes)
    splits = {}
    for name in SPLITS[1:]:
        rows = np.flatnonzero(
            (split_of == SPLITS.index(name)) & (~tested | np.isin(labels, shared))
        )
        if len(rows):
            part = logits[np.ix_(rows, order)]
            found = Predictions(
                part, labels[rows], subtypes[rows], classes, {k: v[rows] for k, v in scores.items()}
            )
            splits[name] = found.select(
                np.lexsort((_content_key(part), found.subtypes, found.labels))
            )
    if columns.ignored:
        notes.append(f"These columns are not used: {', '.join(columns.ignored[:10])}.")
    return Checked(columns.kind, splits, subtype_names, notes, skipped)


def _content_key(logits: np.ndarray) -> np.ndarray:
    """Tells rows apart by their values. It is elementwise, so a row's position has no effect."""
    key = np.zeros(len(logits))
    for place, column in enumerate(logits.T[:64]):
        key += np.sqrt(2 + place) * column.clip(-1e9, 1e9)
    return key


def _distinct(column: np.ndarray, name: str, where: Where) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's distinct values, and those as tidy text."""
    codes, values = pd.factorize(column)
    texts = [
        tidy(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()
    ]
    if (empty := np.array([*(not text for text in texts), True])[codes]).any():
        hint = " pandas reads names such as NA as missing, unless keep_default_na=False."
        raise SubtypeShiftError(
            f"{where(int(empty.argmax()))} has no {name}." + hint * bool(codes.min() < 0)
        )
    return codes, texts


def _splits(column: np.ndarray, where: Where) -> np.ndarray:
    codes, texts = _distinct(column, "split", where)
    names = ["_".join(text.lower().replace("-", " ").replace("_", " ").split()) for text in texts]
    for code, name in enumerate(names):
        if name not in SPLITS:
            row = int((codes == code).argmax())
            raise SubtypeShiftError(f"{where(row)}: {unknown('split', texts[code], SPLITS)}")
    for name in TEST_SPLITS:
        if name not in names:
            raise SubtypeShiftError(
                f"The split {name} is empty: no row has it in the column 'split'."
            )
    return np.array([SPLITS.index(name) for name in names], np.int8)[codes]


def _labels(columns: Columns) -> tuple[np.ndarray, list[str]]:
    """Each row's class number, and the classes' names. A label is matched exactly if it can be,
    then whatever its case, and then as a number: a spreadsheet turns 007 into 7."""
    codes, texts = _distinct(columns.text["label"], "label", columns.where)
    classes, numbers = list(columns.classes), []
    lookups: list[tuple[Callable[[str], object], dict[object, list[int]]]] = []
    for form in (str, folded, _as_number):
        lookups.append((form, {}))
        for number, name in enumerate(classes):
            lookups[-1][1].setdefault(form(name), []).append(number)
    for code, text in enumerate(texts):
        found = next((known[form(text)] for form, known in lookups if form(text) in known), [])
        if len(found) != 1:
            fault = (
                "more than one column could be its own"
                if found
                else f"there is no column {columns.kind + '_' + text!r}"
            )
            row = int((codes == code).argmax())
            raise SubtypeShiftError(f"{columns.where(row)} has the label {text!r}, but {fault}.")
        numbers.append(found[0])
    exact = set(texts)
    for text, number in sorted(zip(texts, numbers, strict=True)):  # headers are often in capitals
        if classes[number] not in exact and folded(text) == folded(classes[number]):
            classes[number] = text
    return np.array(numbers)[codes], classes


def _as_number(text: str) -> object:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text


def _logits(columns: Columns) -> np.ndarray:
    values = columns.values
    if (bad := np.isnan(values) | (values > 1e30)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        fault = "NaN" if np.isnan(values[row, column]) else f"{values[row, column]:g}"
        name = f"{columns.kind}_{columns.classes[column]}"
        raise SubtypeShiftError(f"{columns.where(int(row))} has {fault} in the column {name!r}.")
    if columns.kind == "prob":
        return as_logits(values, columns.classes, columns.where)
    if (hopeless := np.isneginf(values).all(axis=1)).any():
        raise SubtypeShiftError(f"{columns.where(int(hopeless.argmax()))} has no finite logit.")
    return values


def _subtypes(columns: Columns, split_of: np.ndarray) -> tuple[np.ndarray, list[str]] | None:
    column = columns.text.get("subtype")
    if column is None or not any(tidy(value) for value in pd.Series(column).dropna().unique()):
        return None
    codes, texts = _distinct(column, "subtype", columns.where)
    spelling = {text.casefold(): text for text in sorted(texts)}
    numbers = {name: number for number, name in enumerate(sorted(spelling))}
    subtypes = np.array([numbers[text.casefold()] for text in texts])[codes]
    names, unseen = [spelling[name] for name in numbers], split_of == SPLITS.index("test_unseen")
    for subtype in np.intersect1d(subtypes[unseen], subtypes[~unseen])[:1]:
        first, second = (int(((subtypes == subtype) & side).argmax()) for side in (~unseen, unseen))
        raise SubtypeShiftError(
            f"The subtype {names[subtype]!r} is on both sides. {columns.where(first)} has it in "
            f"{SPLITS[split_of[first]]}, and {columns.where(second).lower()} in test_unseen. If "
            "they are different subtypes, give them different names."
        )
    return subtypes, names


def _with_mahalanobis(
    columns: Columns, labels: np.ndarray, split_of: np.ndarray, notes: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The table's own scores, with the distance added if it can be; and if not, the reason."""
    scores = {f"given {k}" if k in ("msp", "energy") else k: v for k, v in columns.scores.items()}
    if "mahalanobis" in scores:
        return scores, {}
    source, features = SPLITS[split_of.min()], columns.features
    rows = split_of == split_of.min()
    if features is None:
        reason = "it needs feature_<name> columns"
    elif source in TEST_SPLITS:
        reason = "it needs train or seen_val rows to be fitted on"
    elif features.shape[1] > min(MOST_FEATURES, rows.sum() - len(set(labels[rows]))):
        reason = (
            f"it needs more {source} rows than features, and {MOST_FEATURES:,} features at most"
        )
    else:
        notes.append(f"Mahalanobis is fitted on the {source} rows.")
        fitted = Mahalanobis.fit(features[rows], labels[rows])
        return scores | {"mahalanobis": fitted.score(features)}, {}
    return scores, {"mahalanobis": reason}
