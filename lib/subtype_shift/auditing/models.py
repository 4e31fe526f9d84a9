"""Auditing a PyTorch model from its data loaders."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from subtype_shift.auditing.audit import Audit, audit
from subtype_shift.auditing.loader_labels import label_of, named_labels, numbering_of
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.from_memory import as_array

Loader = Iterable[Sequence[Any] | Mapping[str, Any]]
TARGET_KEYS = ("labels", "label", "subtypes", "subtype")


def audit_model(
    model: nn.Module,
    test_seen: Loader,
    test_unseen: Loader,
    seen_val: Loader | None = None,
    *,
    classes: Sequence[str] | None = None,
    outputs: Literal["logits", "probs"] = "logits",
    head: nn.Module | None = None,
    weights: Literal["seen", "balanced"] = "seen",
    unseen_share: float | None = None,
) -> Audit:
    """Run a PyTorch model over data loaders, on its own device, and audit its answers.

    The model runs in evaluation mode, and is left in the mode that it had.

    Args:
        model: maps a batch of inputs to a tensor, to a tuple that holds the logits, or to a
            dictionary or an object with `logits`. A binary model may have one output.
        test_seen: yields `(inputs, labels)`, `(inputs, labels, subtypes)`, or a dictionary of the
            model's arguments with `labels` and optionally `subtypes`. If its dataset names its
            classes, as `ImageFolder` does, labels are matched by name. Otherwise a label is the
            true class's position among the model's outputs, or its name in `classes`.
        test_unseen: the same, of subtypes that the model was not trained on.
        seen_val: validation examples of seen subtypes, for recalibration and conformal sets.
        classes: the name of each of the model's outputs. By default, those of `test_seen`.
        outputs: "probs" if the model ends in a softmax or a sigmoid.
        head: the model's last layer. Its input is then used for the Mahalanobis score.
        weights: as for `audit`.
        unseen_share: as for `audit`.
    """
    if outputs not in ("logits", "probs"):
        raise SubtypeShiftError(f"outputs is {outputs!r}. Choose 'logits' or 'probs'.")
    given = {"test_seen": test_seen, "seen_val": seen_val, "test_unseen": test_unseen}
    loaders = {split: loader for split, loader in given.items() if loader is not None}
    numberings = {k: numbering_of(getattr(v, "dataset", None)) for k, v in loaders.items()}
    expected = max(map(len, numberings.values())) if classes is None else len(classes)
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    labels = {}
    with _evaluating(model, head, parts):
        for split, loader in loaders.items():
            batches = []
            for batch in loader:
                answer, subtypes = _run(model, batch, split)
                parts[outputs].append(as_array(_logits_in(answer, expected, outputs)).copy())
                batches.append(_flat(label_of(batch)))
                if subtypes is not None:
                    parts["subtypes"].append(_flat(subtypes))
            if not batches:
                raise SubtypeShiftError(f"{split} yields no batches.")
            labels[split] = np.concatenate(batches)
    arrays: dict[str, Any] = {name: np.concatenate(values) for name, values in parts.items()}
    width = max(2, arrays[outputs][0].size)
    arrays["labels"], classes = named_labels(labels, numberings, classes, width)
    arrays["split"] = np.repeat(list(labels), [len(values) for values in labels.values()])
    return audit(**arrays, classes=classes, weights=weights, unseen_share=unseen_share)


def _run(model: nn.Module, batch: object, split: str) -> tuple[Any, Any]:
    """The model's answer to a batch, and the batch's subtypes if it has any."""
    if isinstance(batch, Mapping) and label_of(batch) is not None:
        inputs = {key: value for key, value in batch.items() if key not in TARGET_KEYS}
        subtypes = batch.get("subtypes", batch.get("subtype"))
    elif isinstance(batch, Sequence) and len(batch) in (2, 3):
        inputs, subtypes = batch[0], batch[2] if len(batch) == 3 else None
    else:
        raise SubtypeShiftError(
            f"{split} must yield (inputs, labels), (inputs, labels, subtypes), or dictionaries "
            "with the key 'labels'."
        )
    if not isinstance(inputs, Mapping):
        return model(_moved(inputs, model)), subtypes
    inputs = {key: _moved(value, model) for key, value in inputs.items()}
    parameters = inspect.signature(model.forward).parameters
    tensors = {key: value for key, value in inputs.items() if isinstance(value, Tensor)}
    if named := {key: value for key, value in inputs.items() if key in parameters}:
        return model(**named), subtypes
    if len(tensors) == 1 and isinstance(batch, Mapping):  # such as {"image": ..., "label": ...}
        return model(*tensors.values()), subtypes
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):  # a wrapped model
        return model(**tensors), subtypes
    return model(inputs), subtypes


def _moved(value: Any, model: nn.Module) -> Any:  # noqa: ANN401 (any input)
    """On the model's device and, if both are floating-point, in its precision."""
    weight = next(chain(model.parameters(), model.buffers()), None)
    if weight is None or not hasattr(value, "to"):
        return value
    if isinstance(value, Tensor) and value.is_floating_point() and weight.is_floating_point():
        return value.to(weight.device, weight.dtype)
    return value.to(weight.device)


def _logits_in(answer: Any, expected: int, outputs: str) -> Any:  # noqa: ANN401 (any output)
    """Among several tensors, the one so named; or else the first with `expected` columns."""
    named = answer.get if isinstance(answer, Mapping) else lambda key: getattr(answer, key, None)
    for key in (outputs, "logits"):
        if (found := named(key)) is not None:
            return found
    if not isinstance(answer, Mapping | tuple | list):
        return answer
    values = answer.values() if isinstance(answer, Mapping) else answer
    tensors = [value for value in values if getattr(value, "ndim", 0) in (1, 2)]  # not the loss
    widths = [tensor.shape[1] for tensor in tensors if tensor.ndim == 2]
    if expected in widths:
        return next(tensor for tensor in tensors if tensor.shape[1:] == (expected,))
    if not tensors or (tensors[0].ndim == 2 and widths[0] > min(widths)):  # perhaps features
        raise SubtypeShiftError(
            f"The model returns tensors with {widths} columns, and it is unclear which holds the "
            "logits. Give classes=, or wrap the model so that it returns only the logits."
        )
    return tensors[0]


def _flat(values: object) -> np.ndarray:
    """A batch of labels, which for a binary model is often a column."""
    array = as_array(values).copy()
    return array[:, 0] if array.shape[1:] == (1,) else array


@contextmanager
def _evaluating(
    model: nn.Module, head: nn.Module | None, parts: dict[str, list[np.ndarray]]
) -> Iterator[None]:
    def keep_features(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        parts["features"].append(as_array(inputs[0].flatten(1)).copy())

    modes = {module: module.training for module in model.modules()}
    hook = None if head is None else head.register_forward_pre_hook(keep_features)
    try:
        model.eval()
        with torch.no_grad():
            yield
    finally:
        for module, training in modes.items():
            module.training = training
        if hook:
            hook.remove()
