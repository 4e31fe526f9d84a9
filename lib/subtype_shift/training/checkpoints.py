"""Training state on disk, as safetensors: opening a checkpoint never runs code."""

import json
import math
import signal
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from types import FrameType
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from subtype_shift import files

Groups = dict[str, dict[str, Tensor]]
Checkpoint = tuple[Groups, dict[str, Any]]  # tensors, and notes
SAVE_SECONDS = 60


class Saver:
    """Holds the latest epoch's state. It writes that once a minute, and however its block is left.

    Ctrl-C leaves the block by an exception, as does Slurm's warning, through submitit's handler.
    SIGTERM is made to do so too.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unsaved: Checkpoint | None = None
        self.due = self.signalled = -math.inf  # the first epoch is written, to find a full disk
        self.handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self.handlers[number] = signal.signal(number, self._on_signal)
        return self

    def keep(self, groups: Groups, notes: dict[str, Any]) -> None:
        self.unsaved = groups, notes
        # After a signal that another handler let pass, as submitit's does, a kill may follow.
        if time.monotonic() >= self.due or self.signalled > -math.inf:
            self._write()

    def _write(self) -> None:
        if self.unsaved:
            save_checkpoint(self.path, *self.unsaved)
            self.unsaved, self.due = None, time.monotonic() + SAVE_SECONDS

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if time.monotonic() < self.signalled + 1:  # a launcher passes on the Ctrl-C that we got too
            return
        self.signalled = time.monotonic()
        if not callable(usual := self.handlers[number]):
            sys.exit(128 + number)
        usual(number, frame)

    def __exit__(self, *error: object) -> None:
        try:
            self._write()
        finally:
            for number, handler in self.handlers.items():
                signal.signal(number, handler)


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


def load_checkpoint(path: Path) -> Checkpoint:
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
