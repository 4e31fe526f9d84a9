"""One optimiser step, in as many passes as the device needs."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import Recipe
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import training_dtype
from subtype_shift.training.machine import Machine

HOST_MICRO_BATCH = 32  # for large models off CUDA, where running out of memory cannot be caught


class Stepper:
    """A model with its optimiser. With a subtype loss, the head's outputs beyond `class_count` are
    the subtypes'."""

    def __init__(
        self, model: Classifier, recipe: Recipe, class_count: int, machine: Machine
    ) -> None:
        self.model, self.recipe, self.class_count = model, recipe, class_count
        self.device = model.head.weight.device
        self.dtype = training_dtype(self.device)
        self.scaler = torch.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        self.optimizer = _optimizer(model, recipe)
        large, on_cuda = model.own_size is not None, self.device.type == "cuda"
        usual = HOST_MICRO_BATCH if large and not on_cuda else recipe.batch_size
        self.micro_batch = min(machine.micro_batch or usual, recipe.batch_size)
        compiled = large and on_cuda if machine.compile is None else machine.compile
        self.forward = torch.compile(model) if compiled else model

    def step(self, images: Tensor, labels: Tensor, subtypes: Tensor | None = None) -> Tensor:
        """Returns the mean loss. If a GPU runs out of memory, it tries again in smaller passes."""
        while (loss := self._try_gradient(images, labels, subtypes)) is None:
            if self.micro_batch <= 2:
                raise SubtypeShiftError(
                    f"{self.device} has too little free memory for this model, even two images at "
                    "a time. Free it, or choose another --device."
                )
            self.micro_batch = max(2, self.micro_batch // 2)
            torch.cuda.empty_cache()
        if self.recipe.clip_norm:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip_norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss

    def _try_gradient(
        self, images: Tensor, labels: Tensor, subtypes: Tensor | None
    ) -> Tensor | None:
        self.optimizer.zero_grad()
        count, total = len(labels), torch.zeros((), device=self.device)
        passes = max(1, min(math.ceil(count / self.micro_batch), count // 2))  # BatchNorm needs two
        try:
            for part in range(passes):
                rows = slice(count * part // passes, count * (part + 1) // passes)
                with torch.autocast(self.device.type, self.dtype, self.dtype != torch.float32):
                    logits = self.forward(images[rows])
                    loss = self._loss(
                        logits, labels[rows], None if subtypes is None else subtypes[rows]
                    )
                loss = loss * (len(logits) / count)
                self.scaler.scale(loss).backward()
                total += loss.detach()
        except torch.OutOfMemoryError:
            return None  # leaving here frees the failed pass's tensors
        return total

    def _loss(self, logits: Tensor, labels: Tensor, subtypes: Tensor | None) -> Tensor:
        smoothing, classes = self.recipe.label_smoothing or 0.0, self.class_count
        loss = F.cross_entropy(logits[:, :classes], labels, label_smoothing=smoothing)
        if self.recipe.subtype_loss and subtypes is not None:
            loss = loss + self.recipe.subtype_loss * F.cross_entropy(logits[:, classes:], subtypes)
        return loss


def _optimizer(model: Classifier, recipe: Recipe) -> torch.optim.Optimizer:
    parameters, decay = model.parameters(), recipe.weight_decay
    if recipe.optimizer == "adamw":
        return torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
    return torch.optim.SGD(parameters, momentum=0.9, nesterov=True, weight_decay=decay, fused=True)
