"""One optimiser step, in as many passes as the device needs."""

import math
import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch._dynamo.exc import TorchDynamoException

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import Recipe, RunSpec
from subtype_shift.training.device import mixed_precision, training_attention, training_dtype
from subtype_shift.training.graphs import Graphs
from subtype_shift.training.machine import Machine
from subtype_shift.training.muon import Muon
from subtype_shift.training.own_parts import own_loss

HOST_MICRO_BATCH = 32  # for large models off CUDA, where running out of memory cannot be caught


class Stepper:
    """A model with its optimiser. With a subtype loss, the head's outputs beyond `class_count` are
    the subtypes'."""

    def __init__(self, model: nn.Module, spec: RunSpec, class_count: int, machine: Machine) -> None:
        self.model, self.spec, self.recipe, self.class_count = model, spec, spec.recipe, class_count
        self.device, self.machine = next(model.parameters()).device, machine
        needs_scaling = training_dtype(self.device) == torch.float16
        self.scaler = torch.GradScaler(self.device.type, enabled=needs_scaling)
        self.optimizer = _optimizer(model, self.recipe, self.device)
        self.graphs = Graphs(self.optimizer, self.device)
        self.own_loss = own_loss(spec, class_count, self.device)
        large, on_cuda = getattr(model, "own_size", None) is not None, self.device.type == "cuda"
        usual = HOST_MICRO_BATCH if large and not on_cuda else self.recipe.batch_size
        self.micro_batch = min(machine.micro_batch or usual, self.recipe.batch_size)
        self.compiled = large and on_cuda if machine.compile is None else machine.compile
        self.forward = _compiled(model) if self.compiled else model

    def step(self, inputs: Tensor, labels: Tensor, subtypes: Tensor | None = None) -> Tensor:
        """Returns the mean loss. If a GPU runs out of memory, it tries again in smaller passes."""
        while True:
            try:
                loss = self._gradient(inputs, labels, subtypes)
                break
            except torch.OutOfMemoryError as error:
                if self.graphs.capturing:
                    raise
                if self.graphs.active:  # their memory goes first, since that changes no result
                    self.graphs.give_up(error)
                else:
                    self._halve_micro_batch()
            except TorchDynamoException as error:  # no Triton, no C compiler, or too old a GPU
                if not self.compiled:
                    raise
                cause = str(error).strip().splitlines()[0]
                print(
                    f"torch.compile failed, so training goes on without: {cause}", file=sys.stderr
                )
                self.forward, self.compiled = self.model, False
            torch.cuda.empty_cache()  # out here, the failed pass's tensors have been freed
        if self.recipe.clip_norm:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip_norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss

    def _halve_micro_batch(self) -> None:
        if self.micro_batch <= 2:
            raise SubtypeShiftError(
                f"{self.device} has too little free memory for this model, even two images at "
                "a time. Free it, or choose another --device."
            )
        self.micro_batch = max(2, self.micro_batch // 2)
        if self.compiled:
            self.forward = _compiled(self.model)

    def _gradient(self, inputs: Tensor, labels: Tensor, subtypes: Tensor | None) -> Tensor:
        self.optimizer.zero_grad()
        count, total = len(labels), torch.zeros((), device=self.device)
        # A batch that `mixing` enlarged stays whole, so that BatchNorm sees all its kinds together.
        needed = math.ceil(min(count, self.recipe.batch_size) / self.micro_batch)
        passes = max(1, min(needed, count // 2))  # BatchNorm needs two images
        for part in range(passes):
            rows = slice(count * part // passes, count * (part + 1) // passes)
            with mixed_precision(self.device), training_attention(self.device):
                logits = self.forward(inputs[rows]).float()
            loss = self._loss(logits, labels[rows], None if subtypes is None else subtypes[rows])
            loss = loss * (len(logits) / count)
            self.scaler.scale(loss).backward()
            total += loss.detach()
        return total

    def _loss(self, logits: Tensor, labels: Tensor, subtypes: Tensor | None) -> Tensor:
        smoothing, classes = self.recipe.label_smoothing or 0.0, self.class_count
        if self.own_loss:
            loss = self.own_loss(logits[:, :classes], labels)
        else:
            loss = F.cross_entropy(logits[:, :classes], labels, label_smoothing=smoothing)
        if self.recipe.subtype_loss and subtypes is not None:
            loss = loss + self.recipe.subtype_loss * F.cross_entropy(logits[:, classes:], subtypes)
        return loss


def _compiled(model: nn.Module) -> Callable[[Tensor], Tensor]:
    # PyTorch keeps eight graphs of a function, then stops compiling it. All our models share one.
    torch.compiler.reset()
    # Batches differ in size by one. A static graph for each size is faster than one dynamic graph.
    return torch.compile(model, dynamic=False)


def _optimizer(model: nn.Module, recipe: Recipe, device: torch.device) -> torch.optim.Optimizer:
    parameters, decay = model.parameters(), recipe.weight_decay
    if recipe.optimizer == "adamw":
        return torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
    if recipe.optimizer == "muon":
        return Muon(parameters, decay, training_dtype(device))
    return torch.optim.SGD(parameters, momentum=0.9, nesterov=True, weight_decay=decay, fused=True)
