"""CPU tensors that claim to be on Apple's MPS, and that fail where MPS is known to.

A tensor is "on the device" if its storage is marked, so views of it are too. The values are real,
and the code under test takes the same branches as on a Mac.

It also lists the stalls: the calls for which the host would wait until a GPU had emptied its queue.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

MPS = torch.device("mps", 0)
PROPERTIES = {Tensor.device: MPS, Tensor.is_cpu: False, Tensor.is_mps: True}
MAY_MIX_DEVICES = {"copy_", "__set__", "__setitem__", "_has_compatible_shallow_copy_type"}
# These return a Python value, or a tensor whose shape depends on values.
READ_VALUES = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__contains__"),
    *("__format__", "__repr__", "equal", "allclose", "is_nonzero", "nonzero", "argwhere"),
    *("bincount", "unique", "unique_consecutive", "masked_select"),
}
FROM_PYTHON = {"tensor", "as_tensor", "asarray", "new_tensor"}


class MpsFault(AssertionError):
    pass


def on_device(tensor):
    return hasattr(tensor.untyped_storage(), "posed")


def marked(result):
    for tensor in tensors_in(result):
        if tensor.dtype == torch.float64:
            raise MpsFault("MPS has no float64")
        tensor.untyped_storage().posed = True
    return result


def tensors_in(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def stall_of(name, args):
    """How a call that involves the device stalls, or None."""
    if name in READ_VALUES or (name == "where" and len(args) == 1):
        return "read"
    if name in FROM_PYTHON and not (isinstance(args[-1], Tensor) and on_device(args[-1])):
        return "upload"
    if name in ("__getitem__", "__setitem__", "copy_"):
        if not on_device(args[0]):
            return "read"
        parts = args[1] if isinstance(args[1], tuple) else [args[1]]
        if any(isinstance(part, list | np.ndarray) for part in parts):
            return "upload"
        if any(tensor.ndim and not on_device(tensor) for tensor in tensors_in(args[1:])):
            return "upload"
        masks = [index for index in tensors_in(parts) if index.dtype == torch.bool]
        scalars = [index for index in tensors_in(parts) if not index.ndim and on_device(index)]
        if name != "copy_" and (masks or scalars):
            return "read"
    return None


class PosedMps(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.used = set()  # the names of the functions that ran on the device
        self.stalls = []  # "read" or "upload", for each

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if function in (Tensor.to, Tensor.cpu):
            return self.move(function, *args, **kwargs)
        inputs = tensors_in((args, kwargs))
        posed = any(map(on_device, inputs))
        if posed and (descriptor := getattr(function, "__self__", None)) in PROPERTIES:
            return PROPERTIES[descriptor]
        if posed:
            self.used.add(name)
            self.check(function, name, args, inputs)
        if name != "_parse_to" and kwargs.get("device") is not None:
            posed = torch.device(kwargs["device"]).type == "mps"
            kwargs = kwargs | {"device": "cpu"}
        if posed and (stall := stall_of(name, args)):
            self.stalls.append(stall)
        result = function(*args, **kwargs)
        return marked(result) if posed and name != "copy_" else result

    def move(self, function, tensor, *args, copy=False, **kwargs):
        if function is Tensor.cpu:
            args = ("cpu",)
        device, dtype, non_blocking, layout = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], Tensor) and on_device(args[0]):
            device = MPS
        posed = on_device(tensor) if device is None else device.type == "mps"
        crosses = posed != on_device(tensor)
        if crosses and non_blocking:
            raise MpsFault("a non_blocking copy can read freed memory (pytorch#189690)")
        if crosses:
            self.stalls.append("upload" if posed else "read")
        layout = layout or torch.preserve_format
        moved = tensor.to(dtype or tensor.dtype, copy=copy or crosses, memory_format=layout)
        return marked(moved) if posed else moved

    def check(self, function, name, args, inputs):
        if name == "take":
            raise MpsFault("take has no MPS kernel")
        if name in ("numpy", "__array__"):
            raise MpsFault("NumPy cannot read a tensor on the device")
        if function is F.batch_norm and not args[0].is_contiguous():
            raise MpsFault("BatchNorm is wrong in channels-last (pytorch#175189, pytorch#174345)")
        indexes_device = name == "__getitem__" and on_device(args[0])
        on_host = [tensor for tensor in inputs if tensor.ndim and not on_device(tensor)]
        if on_host and not indexes_device and name not in MAY_MIX_DEVICES:
            raise MpsFault(f"{name} got tensors on two devices")
