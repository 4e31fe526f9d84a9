"""Matching data loaders' labels to a model's outputs, by the names of the datasets' classes.

Each `ImageFolder` numbers its own folders, so one that lacks a class shifts the numbers after it.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, Dataset, Subset

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import folded

Numbering = dict[int, str]  # the name of each label; empty if the dataset does not say
PROBES = 32


def numbering_of(dataset: Any) -> Numbering:  # noqa: ANN401 (any dataset)
    """Looks inside `Subset`, `ConcatDataset`, and any other wrapper that keeps the labels."""
    if isinstance(dataset, ConcatDataset):
        parts = [numbering_of(part) for part in dataset.datasets]
        merged = {number: name for part in parts for number, name in part.items()}
        for number, name in (pair for part in parts for pair in part.items()):
            if merged[number] != name:
                raise SubtypeShiftError(
                    f"The parts of a ConcatDataset give the label {number} to both {name!r} and "
                    f"{merged[number]!r}. Give each the same class folders, with allow_empty=True."
                )
        return merged if all(parts) else {}
    if getattr(dataset, "target_transform", None) is not None:
        return {}
    if numbers := getattr(dataset, "class_to_idx", None):
        names = {number: str(name) for name, number in numbers.items()}
        return names if len(names) == len(numbers) else {}  # else folders share a supertype
    if type(dataset) is Subset:
        return numbering_of(dataset.dataset)
    inner = [
        each for each in getattr(dataset, "__dict__", {}).values() if isinstance(each, Dataset)
    ]
    names = numbering_of(inner[0]) if len(inner) == 1 else {}
    return names if names and _keeps_labels(dataset, inner[0]) else {}


def _keeps_labels(wrapper: Any, inner: Any) -> bool:  # noqa: ANN401
    """A wrapper may only transform the inputs, or it may turn subtypes into supertypes."""
    with suppress(TypeError, LookupError, ValueError, NotImplementedError):
        rows = getattr(wrapper, "indices", range(len(inner)))
        places = np.unique(np.linspace(0, len(rows) - 1, PROBES, dtype=int)).tolist()
        return len(wrapper) == len(rows) and all(
            label_of(wrapper[place]) == label_of(inner[rows[place]]) for place in places
        )
    return False


def label_of(item: Any) -> Any:  # noqa: ANN401
    """Of one example, or of a batch."""
    return item.get("labels", item.get("label")) if isinstance(item, Mapping) else item[1]


def named_labels(
    labels: Mapping[str, np.ndarray],
    numberings: Mapping[str, Numbering],
    classes: Sequence[str] | None,
    outputs: int,
) -> tuple[np.ndarray, Sequence[str] | None]:
    """Every split's labels, as names if any dataset has names; and the classes in output order."""
    # More names than outputs: the labels were replaced, as CIFAR-100's often are by supertypes.
    named = {
        split: names
        for split, names in numberings.items()
        if 0 < len(names) <= outputs and labels[split].dtype.kind in "iu"
    }
    if not named or (classes is not None and len(classes) != outputs):
        return np.concatenate(list(labels.values())), classes
    titles = None if classes is None else [str(name) for name in classes]
    given = {folded(name) for name in titles or ()}
    first = next(iter(named.values()))
    if titles and all(folded(name) in given for name in first.values()):
        order = dict(enumerate(titles))
    else:  # any names given are other names for the datasets' classes, in the same order
        order = _output_order(list(named.values()), outputs, titles is not None)
    titles = titles or [order.get(number, str(number)) for number in range(outputs)]
    title_of = {folded(name): titles[number] for number, name in order.items()}
    title_of |= {name: titles[number] for number, name in order.items()}
    parts = []
    for split, values in labels.items():
        distinct, places = np.unique(values, return_inverse=True)
        found = []
        for value in distinct.tolist():
            if split in named:
                name = named[split].get(value, str(value))
                found.append(title_of.get(name) or title_of.get(folded(name)))
            else:
                name = str(value)
                found.append(
                    value if isinstance(value, str) else dict(enumerate(titles)).get(value)
                )
            if found[-1] is None:
                raise SubtypeShiftError(
                    f"{split} has the class {name!r}, which is not one of the model's classes. "
                    "Name its folders as those of test_seen, or list the classes in classes=."
                )
        parts.append(np.array(found)[places])
    return np.concatenate(parts), titles


def _output_order(numberings: list[Numbering], outputs: int, confirmed: bool) -> Numbering:
    """The first dataset with a class for every output is taken to be numbered as in training."""
    for names in numberings:
        numbers = sorted(names)
        # Gaps show that the user numbered the classes by the model's outputs.
        if numbers[-1] < outputs and (len(names) == outputs or numbers[-1] >= len(names)):
            break
    else:
        raise SubtypeShiftError(
            f"The model has {outputs} classes, but no dataset has a folder for each, so their "
            "order is unknown. List the folders' names in the model's order in classes=."
        )
    in_order = [names[number] for number in numbers]
    if not confirmed and len({re.sub(r"\d+$", "#", name) for name in in_order}) == 1:
        by_value = sorted(in_order, key=lambda name: (len(name), name))
        if by_value != in_order:
            raise SubtypeShiftError(
                f"The class folders are sorted as text ({', '.join(in_order[:4])}, …), which may "
                "not be the model's order. Pass classes=dataset.classes if it was trained on these "
                f"folders, or else list their names in its order: classes={by_value[:3]!r} + ..."
            )
    return names
