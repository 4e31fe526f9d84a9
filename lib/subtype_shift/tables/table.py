"""Reading a table, whole or a chunk at a time, from whatever holds it."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import union_categoricals

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, TEST_SPLITS, Outputs, Predictions
from subtype_shift.tables.checking import Checked, check
from subtype_shift.tables.columns import Columns, Request, check_size, named_features, other_columns
from subtype_shift.tables.delimited import folded, naming_errors, tidy
from subtype_shift.tables.from_files import read_file
from subtype_shift.tables.from_memory import as_array, from_arrays, from_frame
from subtype_shift.tables.labels import ANSWER_COLUMNS
from subtype_shift.tables.mistakes import refuse_probabilities
from subtype_shift.tables.rows import CheckedRows, check_rows, kind_of
from subtype_shift.tables.sources import (
    Part,
    Source,
    parts_of,
    source_paths,
    split_name,
    split_of_file,
)


def read_table(
    table: Source,
    classes: Sequence[str] | None = None,
    *,
    required: Sequence[str] = TEST_SPLITS,
    keep: Sequence[str] = (),
    features: bool = False,
) -> Checked:
    """Read and check a whole table of labelled model outputs.

    Args:
        table: a path, a DataFrame or a mapping of arrays; a list of paths; or a mapping from each
            split's name to any of the first three.
        classes: the classes' names, in the order of the model's outputs.
        required: the splits that must have rows.
        keep: other columns to read if the table has them, such as "fold" and "group".
        features: whether to return the features, which may take much memory.
    """
    request = _request(["split", "label", "subtype", *keep], classes)
    columns, naming = _whole(table, request, _with_split)
    with naming:
        return check(check_rows(columns), required, features)


def read_folds(
    folds: Source | Sequence[Outputs] | Checked,
    classes: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    features: bool = False,
) -> Checked:
    """Read cross-validation over subtypes, into the result's `folds`: from a table with a `fold`
    column, or from each fold's `Outputs`. A table's classes are weighted as in its test_seen rows.
    The other arguments are those of `read_table`."""
    if isinstance(folds, Checked):
        table = folds
    elif isinstance(folds, list | tuple) and folds and isinstance(folds[0], Outputs):
        table = Checked(kind_of(folds[0].val.logits), {}, folds=list(folds))
    else:
        table = read_table(cast(Source, folds), classes, keep=["fold", *keep], features=features)
        table = table.with_seen_mix()
    if not table.folds:
        raise SubtypeShiftError(
            "The folds' table needs the columns fold and subtype, and each fold's test_unseen must "
            "hold subtypes that the other folds train on. `subtype-shift folds` and cross_predict "
            "make such folds."
        )
    return table


def read_reference(
    reference: Source | Predictions | Checked,
    classes: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    features: bool = False,
) -> Checked:
    """Read the deployed model's outputs on labelled rows that it was not trained on, into the
    result's `val`, whose classes are in the model's order. A table's rows count equally.

    Of a table with splits, those are the "seen_val" rows. Their features are always returned. With
    `features`, the subtypes and the "train" rows are read too. The rest is as for `read_table`.
    """
    if isinstance(reference, Checked):
        return reference
    if isinstance(reference, Predictions):
        return Checked(kind_of(reference.logits), {"seen_val": reference})
    wanted, several = SPLITS[:2] if features else ["seen_val"], len(parts_of(reference)) > 1

    def labelled_rows(chunk: Columns, part: Part) -> Columns:
        chunk = _with_split(chunk, part, "seen_val", by_name=several)
        split = chunk.text["split"]
        is_wanted = [split_name(name) in wanted for name in split.categories]
        return chunk.select(np.flatnonzero(np.array([*is_wanted, False])[split.codes]))

    text = ["split", "label", "fold", *keep, *(["subtype"] if features else [])]
    columns, naming = _whole(reference, _request(text, classes), labelled_rows)
    with naming:
        if not len(columns.values):
            raise SubtypeShiftError("The reference has splits, but no seen_val rows.")
        others = dict(columns.text)
        if len(set(others.pop("fold", ()))) > 1:
            raise SubtypeShiftError(
                "The reference has several folds. It must hold the deployed model's own outputs. "
                "If it does, remove the column fold."
            )
        table = check(check_rows(replace(columns, text=others)), wanted, True, True)
    return replace(table, splits={"seen_val": table.val.with_own_mix()})


def read_outputs(
    outputs: Source | ArrayLike, classes: Sequence[str] | None = None, step: float | None = None
) -> CheckedRows:
    """Read outputs to calibrate: a table, or an array of logits. No label is read, the rows keep
    their order, and the classes are in the model's. `step` is as for `check_rows`."""
    first = outputs[0] if isinstance(outputs, list | tuple) and outputs else outputs
    if not isinstance(first, str | os.PathLike | pd.DataFrame | Mapping):
        outputs = {"logits": outputs}
    columns, naming = _whole(cast(Source, outputs), _request([], classes), lambda chunk, _: chunk)
    with naming:
        rows = check_rows(columns, representative=False, step=step)
        if columns.kind == "logit":
            refuse_probabilities(columns.values, "The logits")
    return rows.in_order([rows.classes[place] for place in rows.model_order])


def _whole(
    table: Source, request: Request, prepare: Callable[[Columns, Part], Columns]
) -> tuple[Columns, AbstractContextManager[None]]:
    """Join a table's prepared chunks. The context puts a lone file's name in later errors."""
    for path, count in Counter(path.resolve() for path in source_paths(table)).items():
        if count > 1:
            raise SubtypeShiftError(f"{path} is given twice.")
    parts, chunks, names, rows = parts_of(table), list[Columns](), list[str](), 0
    for part in parts:
        with _naming(part):
            for chunk in _chunks(part, replace(request, whole=True)):
                rows += len(chunk.values)
                width = len(chunk.classes) + len(chunk.scores)
                width += 0 if chunk.features is None else chunk.features.shape[1]
                check_size(max(rows, chunk.rows_in_file), width)
                chunk = prepare(chunk, part)
                chunks.append(_aligned(chunk, chunks[0]) if chunks else chunk)
                names.append(f" of {part.name}" if len(parts) > 1 and part.name else "")
    return _joined(chunks, names), _naming(parts[0]) if len(parts) == 1 else nullcontext()


def read_chunks(
    table: Source,
    classes: Sequence[str] | None = None,
    *,
    keep: Sequence[str] = (),
    labels: bool = True,
    labels_are_names: bool = False,
    step: float | None = None,
) -> Iterator[CheckedRows]:
    """Read and check model outputs of any length, in chunks of bounded size. No label is needed.

    The text columns in `keep`, if the table has them, are in each chunk's `columns.text` under
    their case-folded names. Each file's first chunk is searched for mistaken columns. With
    `labels_are_names`, labels that could be either names or positions are taken for names.
    Without `labels`, none is read. `step` is as for `check_rows`.
    """
    request = _request(["label", *keep] if labels else keep, classes)
    for part in parts_of(table):
        with _naming(part):
            for number, chunk in enumerate(_chunks(part, request)):
                chunk = replace(chunk, labels_are_names=labels_are_names or chunk.labels_are_names)
                yield check_rows(chunk, representative=number == 0, step=step)


def _request(text: Sequence[str], classes: Sequence[str] | None) -> Request:
    if isinstance(classes, str):
        raise SubtypeShiftError(f"classes must be a list of names, not the text {classes!r}.")
    names = None if classes is None else [tidy(name) for name in as_array(list(classes)).ravel()]
    for name, count in Counter(names).items():
        if count > 1 or not name:
            raise SubtypeShiftError(f"Each class needs a name of its own, which {name!r} is not.")
    return Request([*map(folded, text), *ANSWER_COLUMNS], names)


def _naming(part: Part) -> AbstractContextManager[None]:
    return naming_errors(part.name) if part.name else nullcontext()


def _chunks(part: Part, request: Request) -> Iterator[Columns]:
    if isinstance(part.content, Path):
        yield from read_file(part.content, request)
    elif isinstance(part.content, pd.DataFrame):
        yield from_frame(part.content, request)
    else:
        yield from_arrays(part.content, request)


def _with_split(chunk: Columns, part: Part, default: str = "", by_name: bool = True) -> Columns:
    """The split is the one that the caller gave; or else the column's; or else the file name's."""
    others, split = other_columns(chunk.ignored), part.split
    if "label" not in chunk.text:
        raise SubtypeShiftError(f"There is no column named 'label'.{others}")
    if "split" in chunk.text:
        if split is None:
            return chunk
        for name in {*map(split_name, chunk.text["split"].categories)} & {*SPLITS} - {split}:
            raise SubtypeShiftError(f"It is given as {split}, but its column 'split' has {name}.")
    elif split is None and by_name and isinstance(part.content, Path):
        split = split_of_file(part.content)
        others += " If it holds one split, name it after that, as in test_seen.csv."
    if not (split := split or default):
        raise SubtypeShiftError(f"There is no column named 'split'.{others}")
    codes, names = np.zeros(len(chunk.values), np.int8), pd.Index([split], dtype=object)
    return replace(chunk, text={**chunk.text, "split": pd.Categorical.from_codes(codes, names)})


def _aligned(chunk: Columns, first: Columns) -> Columns:
    """With its classes in the order of the first chunk, whose columns it must share."""

    def names(columns: Columns) -> set[str]:
        features = named_features(columns.feature_names, columns.features)
        groups = {columns.kind: columns.classes, "feature": features, "score": columns.scores}
        return {*columns.text, *(f"{k}_{name}" for k, group in groups.items() for name in group)}

    if odd := sorted(names(chunk) ^ names(first)):
        raise SubtypeShiftError(f"The column {odd[0]!r} is in only some of the files or rows.")
    if chunk.given_classes != first.given_classes:
        raise SubtypeShiftError("Its list of classes differs from that of the first file.")
    if chunk.classes == first.classes:
        return chunk
    order = [chunk.classes.index(name) for name in first.classes]
    return replace(chunk, classes=first.classes, values=chunk.values[:, order])


def _joined(chunks: list[Columns], sources: list[str]) -> Columns:
    first, wheres = chunks[0], [chunk.where for chunk in chunks]
    if len(chunks) == 1:
        return first
    starts = np.cumsum([0, *(len(chunk.values) for chunk in chunks)])

    def where(row: int) -> str:
        number = int(np.searchsorted(starts, row, side="right")) - 1
        return wheres[number](row - int(starts[number])) + sources[number]

    features = [chunk.features for chunk in chunks if chunk.features is not None]
    return replace(
        first,
        values=np.concatenate([chunk.values for chunk in chunks]),
        text={name: union_categoricals([c.text[name] for c in chunks]) for name in first.text},
        where=where,
        features=np.concatenate(features) if features else None,
        scores={name: np.concatenate([c.scores[name] for c in chunks]) for name in first.scores},
        ignored=list(dict.fromkeys(name for chunk in chunks for name in chunk.ignored)),
        labels_are_names=all(chunk.labels_are_names for chunk in chunks),
    )
