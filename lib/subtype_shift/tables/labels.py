"""Matching each row's label, and the model's answer, to a class."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.cells import is_blank, some
from subtype_shift.tables.columns import Columns
from subtype_shift.tables.delimited import folded

OPTION = "--classes (classes= in Python)"
ANSWER = "That column is the class that the model gave. Without it, the top class is the answer."
ANSWER_COLUMNS = ("prediction", "predictions", "y_pred")
BOOLEANS = {"false": "0", "true": "1"}


def with_both_classes(columns: Columns) -> Columns:
    """A binary model's one column, followed by a column for the other class."""
    (name,), labels = columns.classes, sorted(_texts(columns, "label"))
    if columns.given_classes:
        others = [each for each in columns.given_classes if each != name]
    else:
        name = name or next((text for text in labels if _as_number(text) == 1), "1")
        own = _matcher([name])
        others = list({_as_number(text): text for text in labels if not own(text)}.values())
    if len(others) > 1:
        raise SubtypeShiftError(
            f"There is one {columns.kind} column, as for a binary model, but the labels are "
            f"{some(labels)}. Give each class a column. If there are two, list them in {OPTION}: "
            "the class of label 0, then that of label 1."
        )
    other = others[0] if others else "0" if name == "1" else f"not {name}"
    values = columns.values.astype(np.float64)
    both = [values, 1 - values] if columns.kind == "prob" else [values / 2, -values / 2]
    return replace(columns, classes=[name, other], values=np.hstack(both))


def class_numbers(columns: Columns, name: str = "label") -> tuple[np.ndarray, list[str]]:
    """Each row's class as a column number, or -1 if it has none; and the classes' names."""
    classes, texts = list(columns.classes), _texts(columns, name)
    if not texts:
        return np.full(len(columns.values), -1), classes
    match, given = _matcher(classes), columns.given_classes or []
    by_name = {text: match(text) for text in texts}
    column_of = {each: number for number, each in enumerate(classes)}
    positions: dict[object, list[int]] = {n: [column_of[each]] for n, each in enumerate(given)}
    by_position = {text: positions.get(_as_number(text), []) for text in texts}
    named, numbered = (sum(map(bool, found.values())) for found in (by_name, by_position))
    if named == numbered == len(texts) and by_name != by_position and not columns.labels_are_names:
        raise SubtypeShiftError(
            f"The {name}s could be class names or positions in the list of classes. Leave the list "
            "out to mean column numbers, or in Python give the labels as text to mean names."
        )
    found, column = by_position if numbered > named else by_name, columns.text[name]
    for text in texts:
        if len(found[text]) != 1:
            row = columns.where(int(np.argmax(column == text)))
            raise SubtypeShiftError(f"{row} has the {name} {_fault(columns, text, found[text])}")
    for text in sorted(texts):  # headers are often in capitals, so the label's spelling wins
        (number,) = found[text]
        if classes[number] not in found and folded(text) == folded(classes[number]):
            classes[number] = text
    numbers = [found.get(text, [-1])[0] for text in column.categories]
    return np.array([*numbers, -1])[column.codes], classes


def given_answers(columns: Columns) -> tuple[np.ndarray | None, Columns]:
    """The model's answers as column numbers, if the table has them; and its other columns."""
    answers, text, ignored = None, dict(columns.text), list(columns.ignored)
    for name in filter(text.__contains__, ANSWER_COLUMNS):
        column = text.pop(name)
        if (found := _answers_in(columns, name)) is None:
            ignored.append(name)
            continue
        if (blank := is_blank(column)).any():
            raise SubtypeShiftError(f"{columns.where(int(blank.argmax()))} has no {name}. {ANSWER}")
        if answers is not None and (differ := found != answers).any():
            row = columns.where(int(differ.argmax()))
            raise SubtypeShiftError(f"{row} has two different predictions. Keep one column.")
        answers = found
    return answers, replace(columns, text=text, ignored=ignored)


def _answers_in(columns: Columns, name: str) -> np.ndarray | None:
    """None if the column is empty, holds scores, or only numbers the columns' top class."""
    if not (texts := _texts(columns, name)):
        return None
    try:
        return class_numbers(columns, name)[0]
    except SubtypeShiftError as error:
        numbers = list(map(_as_number, texts))
        if any(isinstance(number, float) and not number.is_integer() for number in numbers):
            return None
        column = columns.text[name]
        positions = np.array([*map(_as_number, column.categories), ""], object)[column.codes]
        if (positions == columns.values.argmax(axis=1)).all():
            return None
        raise SubtypeShiftError(f"{error} {ANSWER}") from None


def _fault(columns: Columns, text: str, candidates: list[int]) -> str:
    is_number = isinstance(_as_number(text), float)
    if candidates:
        return f"{text!r}, but more than one column could be its own."
    if is_number and columns.given_classes:
        return f"{text}, but there are {len(columns.classes)} classes, numbered from 0."
    fault = f"{text!r}, but there is no column {columns.kind + '_' + text!r}."
    if not columns.given_classes and (is_number or columns.numbered):
        return f"{fault} List the classes, in the model's order, in {OPTION}."
    return fault


def _texts(columns: Columns, name: str) -> list[str]:
    return [text for text in columns.text[name].categories if text] if name in columns.text else []


def _matcher(classes: Sequence[str]) -> Callable[[str], list[int]]:
    """Finds a label's classes: exactly if it can, then whatever its case, and then as a number,
    since a spreadsheet turns 007 into 7."""
    lookups: list[tuple[Callable[[str], object], dict[object, list[int]]]] = []
    for form in (str, folded, _as_number):
        lookups.append((form, {}))
        for number, name in enumerate(classes):
            lookups[-1][1].setdefault(form(name), []).append(number)
    return lambda text: next((known[f(text)] for f, known in lookups if f(text) in known), [])


def _as_number(text: str) -> object:
    """False is 0 and True is 1. Other words stay text."""
    try:
        return float(BOOLEANS.get(folded(text), text).replace(",", "."))
    except ValueError:
        return folded(text)
