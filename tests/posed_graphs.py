"""CUDA graphs on the CPU: operations are recorded with their tensors, and replayed without Python.

As on a GPU, a capture changes no tensor and uses no random draw, a Python number is fixed at its
value in the capture, and reading a tensor's value is an error.
"""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from posed_mps import tensors_in


def address(tensor):
    return tensor.untyped_storage().data_ptr()


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.before, self.made = [], {}, {}

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing")
        if operation.namespace != "aten" or torch.Tag.inplace_view in operation.tags:
            return operation(*args, **kwargs)
        for tensor in tensors_in((args, kwargs)):
            if address(tensor) not in self.made and address(tensor) not in self.before:
                storage = tensor.untyped_storage()
                self.before[address(tensor)] = storage, storage.clone()
        result = operation(*args, **kwargs)
        for tensor in tensors_in(result):
            if address(tensor) not in self.before:
                self.made[address(tensor)] = tensor.untyped_storage()
        self.operations.append(
            (operation, *tree_map_only(Tensor, Tensor.detach, (args, kwargs, result)))
        )
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, result in self.operations:
            fresh = tensors_in(operation(*args, **kwargs))
            for slot, values in zip(tensors_in(result), fresh, strict=True):
                if address(slot) != address(values):
                    slot.copy_(values)


class Generator:
    """A failed capture leaves its state wrong, until that is replaced."""

    def clone_state(self):
        return torch.get_rng_state()

    def graphsafe_set_state(self, state):
        torch.set_rng_state(state)


@contextmanager
def capture(graph, stream):
    draws = torch.get_rng_state()
    try:
        with graph:
            yield
        torch.set_rng_state(draws)
    finally:
        for storage, values in graph.before.values():
            storage.copy_(values)
        for storage in graph.made.values():
            storage.fill_(255)  # NaN


def pose(monkeypatch):
    monkeypatch.setattr("subtype_shift.training.graphs._generator", lambda _: Generator())
    parts = {"CUDAGraph": Graph, "graph": capture, "stream": nullcontext}
    for name, part in (parts | {"Stream": Mock(), "current_stream": Mock()}).items():
        monkeypatch.setattr(torch.cuda, name, part)
