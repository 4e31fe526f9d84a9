"""Training state on disk, as safetensors: opening a checkpoint never runs code."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from subtype_shift import files

Groups = dict[str, dict[str, Tensor]]


def save_checkpoint(path: Path, groups: Groups, notes: dict[str, Any]) -> None:
    # Copied, since safetensors refuses tensors that share memory, as tied weights do.
    tensors = {
        f"{group}/{name}": tensor.detach().to(
            "cpu", copy=True, memory_format=torch.contiguous_format
        )
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    metadata = {"format_version": str(files.FORMAT_VERSION), "notes": json.dumps(notes)}
    with files.atomic(path) as scratch:
        try:
            save_file(tensors, scratch, metadata)
        except SafetensorError as error:  # it reports a full disk as its own kind of error
            raise files.write_error(path, error) from None


def load_checkpoint(path: Path) -> tuple[Groups, dict[str, Any]]:
    groups: Groups = defaultdict(dict)
    with files.reading(path, "Delete the run's folder and train it again."):
        try:
            with safe_open(path, "pt") as file:
                files.check_version(int(file.metadata()["format_version"]))
                for key in file.keys():  # noqa: SIM118 (not iterable)
                    group, name = key.split("/", 1)
                    groups[group][name] = file.get_tensor(key).clone()
                return groups, json.loads(file.metadata()["notes"])
        except SafetensorError as error:
            raise ValueError(error) from error


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    state = optimizer.state_dict()["state"]
    return {f"{index}/{name}": value for index in state for name, value in state[index].items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    parameters = optimizer.param_groups[0]["params"]
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, value in tensors.items():
        index, name = key.split("/")
        if value.ndim:  # fused kernels walk raw memory, so state must have its parameter's layout
            value = torch.empty_like(parameters[int(index)]).copy_(value)
        state[int(index)][name] = value
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
