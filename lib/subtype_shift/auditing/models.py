"""Auditing a PyTorch model from its data loaders."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from subtype_shift.auditing.audit import Audit, audit
from subtype_shift.auditing.reading.from_memory import as_array
from subtype_shift.errors import SubtypeShiftError

Loader = Iterable[Sequence[Any]]


def audit_model(
    model: nn.Module,
    test_seen: Loader,
    test_unseen: Loader,
    seen_val: Loader | None = None,
    *,
    classes: Sequence[str] | None = None,
    outputs: Literal["logits", "probs"] = "logits",
    head: nn.Module | None = None,
) -> Audit:
    """Run a PyTorch model over data loaders, on its own device, and audit its answers.

    The model runs in evaluation mode, and is left in the mode that it had.

    Args:
        model: maps a batch of inputs to a tensor, or to an object with `.logits`.
        test_seen: yields `(inputs, labels)` or `(inputs, labels, subtypes)`. A label is the true
            class's position among the model's outputs, or its name in `classes`.
        test_unseen: the same, of subtypes that the model was not trained on.
        seen_val: the same, held out from training, for recalibration and conformal sets.
        classes: the name of each of the model's outputs.
        outputs: "probs" if the model ends in a softmax.
        head: the model's last layer. Its input is then used for the Mahalanobis score.
    """
    loaders = {"seen_val": seen_val, "test_seen": test_seen, "test_unseen": test_unseen}
    if outputs not in ("logits", "probs"):
        raise SubtypeShiftError(f"outputs is {outputs!r}. Choose 'logits' or 'probs'.")
    _check_same_numbering([loader for loader in loaders.values() if loader is not None])
    device = next(chain(model.parameters(), model.buffers()), torch.empty(0)).device
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    with _evaluating(model, head, parts):
        for split, loader in loaders.items():
            for batch in () if loader is None else loader:
                if not isinstance(batch, Sequence) or len(batch) not in (2, 3):
                    raise SubtypeShiftError(
                        f"{split} must yield (inputs, labels) or (inputs, labels, subtypes)."
                    )
                answer = model(batch[0].to(device) if hasattr(batch[0], "to") else batch[0])
                parts[outputs].append(as_array(getattr(answer, "logits", answer)).copy())
                parts["split"].append(np.full(len(parts[outputs][-1]), split))
                for name, values in zip(("labels", "subtypes"), batch[1:], strict=False):
                    parts[name].append(as_array(values))
    arrays: dict[str, Any] = {name: np.concatenate(values) for name, values in parts.items()}
    return audit(**arrays, classes=classes)


def _check_same_numbering(loaders: list[Loader]) -> None:
    """Each `ImageFolder` numbers its own folders, so one that lacks a class shifts the rest."""
    found = [getattr(getattr(loader, "dataset", None), "class_to_idx", None) for loader in loaders]
    plain = all(
        getattr(getattr(each, "dataset", None), "target_transform", None) is None
        for each in loaders
    )
    numberings = [numbering for numbering in found if numbering and plain]
    for name in {name for numbering in numberings for name in numbering}:
        if len({numbering[name] for numbering in numberings if name in numbering}) > 1:
            raise SubtypeShiftError(
                f"The loaders' datasets give the class {name!r} different numbers. Give each the "
                "same class folders, with allow_empty=True if need be."
            )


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
