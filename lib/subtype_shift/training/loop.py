"""The training loop, the same on CPU, CUDA and MPS. It sees only train and seen_val."""

import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.recipes import usual_recipe
from subtype_shift.specs import Recipe, RunSpec
from subtype_shift.training import checkpoints
from subtype_shift.training.augment import augmented
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import training_dtype
from subtype_shift.training.feeding import Inputs, Labelled, feed, fetch
from subtype_shift.training.inference import device_outputs, without_margin
from subtype_shift.training.machine import Machine
from subtype_shift.training.own_parts import own_augmentation, own_mixing
from subtype_shift.training.step import Stepper

History = list[dict[str, float]]
GRAPHED_MODELS = ("alexnet", "resnet9", "resnet18")
FREE_IN_GRAPHS = ("epochs", "batch_size", "learning_rate", "weight_decay")  # of their usual recipes


class Trainer(Stepper, ABC):
    """Runs epochs. A subclass says what the inputs are: images, or stored features."""

    @abstractmethod
    def prepare(self, batch: Tensor) -> Tensor:
        """A batch of stored inputs, as the model trains on it."""

    @abstractmethod
    def logits(self, inputs: Inputs) -> Iterator[Tensor]:
        """The model's logits in evaluation mode, a batch at a time, on any device."""

    def replayable(self, train: Labelled) -> bool:
        """Whether its steps are to be replayed from CUDA graphs."""
        return False

    def learn(self, batch: Tensor, *labels: Tensor) -> Tensor:
        return self.step(self.prepare(batch), *labels)

    def run_epoch(self, train: Labelled, epoch: int, bar: tqdm) -> float:
        """One pass over the shuffled inputs. Returns the mean loss."""
        recipe, count = self.recipe, epoch_size(len(train.labels), self.recipe)
        self.model.train()
        order = torch.randperm(count, device=self.device) % len(train.labels)
        batches = order.tensor_split(steps(count, recipe))
        total = torch.zeros((), device=self.device)
        with self.graphs.epoch(self.replayable(train)):
            for step, batch in enumerate(feed(train.inputs, batches, self.device)):
                rows = batches[step]
                inputs = [batch, train.labels[rows]]
                if recipe.subtype_loss and train.subtypes is not None:
                    inputs.append(train.subtypes[rows])
                rate = learning_rate(recipe, (epoch + (step + 0.5) / len(batches)) / recipe.epochs)
                shape = len(rows), recipe.input_size(epoch + 1)
                loss = self.graphs.run(self.learn, inputs, rate, shape)
                total += loss * len(rows)  # summed on the device: reading it would stall a GPU
                bar.update()
        return total.item() / count


class ImageTrainer(Trainer):
    model: Classifier

    def __init__(
        self, model: Classifier, spec: RunSpec, class_count: int, machine: Machine
    ) -> None:
        super().__init__(model, spec, class_count, machine)
        self.own_augmentation = own_augmentation(spec, self.device)
        self.own_mixing = own_mixing(spec, class_count, self.device)

    def learn(self, batch: Tensor, *labels: Tensor) -> Tensor:
        if self.own_mixing:
            return self.step(*self.own_mixing(self.prepare(batch), labels[0]))
        return super().learn(batch, *labels)

    def run_epoch(self, train: Labelled, epoch: int, bar: tqdm) -> float:
        self.model.input_size = self.recipe.input_size(epoch + 1)
        return super().run_epoch(train, epoch, bar)

    def replayable(self, train: Labelled) -> bool:
        """Only the kinds of training that have been run with graphs on a GPU."""
        name, recipe = self.spec.model, self.recipe
        numbers = {field: getattr(recipe, field) for field in FREE_IN_GRAPHS}
        return (
            name in GRAPHED_MODELS
            and recipe == usual_recipe(name).model_copy(update=numbers)
            and isinstance(train.inputs, Tensor)
            and train.inputs.is_cuda
            and training_dtype(self.device) == torch.bfloat16
            and self.micro_batch == recipe.batch_size
            and not self.compiled
        )

    def prepare(self, batch: Tensor) -> Tensor:
        if self.own_augmentation:
            return self.own_augmentation(without_margin(batch))
        return augmented(batch, self.recipe)

    def logits(self, inputs: Inputs) -> Iterator[Tensor]:
        return (logits for logits, _ in device_outputs(self.model, inputs))


def fit(trainer: Trainer, train: Labelled, val: Labelled, resume_file: Path) -> History:
    """Train, and leave the model at the epoch with the best balanced validation accuracy."""
    model, spec = trainer.model, trainer.spec
    best, history = _resume(trainer, resume_file) if resume_file.exists() else ({}, [])
    per_epoch = steps(epoch_size(len(train.labels), spec.recipe), spec.recipe)
    done, total = len(history) * per_epoch, spec.recipe.epochs * per_epoch
    with (
        tqdm(desc=spec.model, total=total, initial=done, unit="step", mininterval=1) as bar,
        checkpoints.Saver(resume_file) as saver,
    ):
        for epoch in range(len(history), spec.recipe.epochs):
            started = time.perf_counter()
            # A seed for each epoch lets a resumed run repeat without any saved generator state.
            seed_everything(int(files.digest([spec.seed, epoch])[:15], 16))
            train_loss = trainer.run_epoch(train, epoch, bar)
            scores = {"train_loss": train_loss, **_validate(trainer, val)}
            _check_not_diverged(scores, spec, epoch)
            history.append({"epoch": epoch + 1, **scores, "seconds": time.perf_counter() - started})
            if selected_epoch(history) == epoch + 1:
                best = _copied(model.state_dict(), trainer)
            saver.keep(*_state(trainer, best, history))
            bar.set_postfix(epoch=epoch + 1, loss=train_loss, seen_val=scores["val_accuracy"])
    model.load_state_dict(best)
    return history


def seed_everything(seed: int) -> None:
    """A user's code may draw from Python's or NumPy's global generator, as well as from torch's."""
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def selected_epoch(history: History) -> int:
    """The best epoch by validation accuracy; of equals, the latest."""
    return int(max(reversed(history), key=lambda row: row["val_accuracy"])["epoch"])


def epoch_size(input_count: int, recipe: Recipe) -> int:
    """The inputs in an epoch: all of them, repeated if need be to fill `fewest_steps`."""
    least = (recipe.fewest_steps or 0) * recipe.batch_size
    return input_count * max(1, math.ceil(least / input_count))


def steps(image_count: int, recipe: Recipe) -> int:
    """Never so many that a batch has one image, which BatchNorm cannot take."""
    return max(1, min(math.ceil(image_count / recipe.batch_size), image_count // 2))


def learning_rate(recipe: Recipe, progress: float) -> float:
    rising, falling = progress / recipe.warmup, (1 - progress) / (1 - recipe.warmup)
    return recipe.learning_rate * min(rising, falling)


def _validate(trainer: Trainer, val: Labelled) -> dict[str, float]:
    labels, totals, start = val.labels.cpu(), torch.zeros(3, dtype=torch.float64), 0
    weights = 1 / torch.bincount(labels)[labels].double()
    for batch in fetch(trainer.logits(val.inputs)):
        logits, rows = batch[:, : trainer.class_count].double(), slice(start, start + len(batch))
        loss = F.cross_entropy(logits, labels[rows], reduction="none")
        right, confidence = logits.argmax(1) == labels[rows], logits.softmax(1).amax(1)
        totals += torch.stack([loss, right, confidence]) @ weights[rows]
        start = rows.stop
    # Rounded, so that epochs with equally many right answers tie.
    means = (round(total, 12) for total in (totals / weights.sum()).tolist())
    return dict(zip(("val_loss", "val_accuracy", "val_confidence"), means, strict=True))


def _check_not_diverged(scores: dict[str, float], spec: RunSpec, epoch: int) -> None:
    # Guessing among a million classes costs 14, so a cross-entropy of 100 is an explosion.
    limit = math.inf if spec.recipe.loss else 100
    if not (abs(scores["train_loss"]) < limit and math.isfinite(scores["val_loss"])):
        raise SubtypeShiftError(
            f"{spec.model} diverged in epoch {epoch + 1}: the training loss is "
            f"{scores['train_loss']:.3g}. Lower learning_rate from {spec.recipe.learning_rate:g}."
        )


def _copied(tensors: dict[str, Tensor], trainer: Trainer) -> dict[str, Tensor]:
    """A large network needs its GPU's memory. For a replayed one, leaving the GPU is too slow."""
    home = trainer.device if trainer.graphs.active else "cpu"
    return {name: tensor.to(home, copy=True) for name, tensor in tensors.items()}


def _state(trainer: Trainer, best: dict[str, Tensor], history: History) -> checkpoints.Checkpoint:
    """What a resumed run needs, copied so that further training leaves it alone."""
    groups = {
        "model": _copied(trainer.model.state_dict(), trainer),
        "optimizer": _copied(checkpoints.optimizer_tensors(trainer.optimizer), trainer),
        "best": best,
    }
    scaler = trainer.scaler.state_dict()
    return groups, {"history": [*history], "scaler": scaler, "micro_batch": trainer.micro_batch}


def _resume(trainer: Trainer, path: Path) -> tuple[dict[str, Tensor], History]:
    groups, notes = checkpoints.load_checkpoint(path)
    trainer.model.load_state_dict(groups["model"])
    checkpoints.restore_optimizer(trainer.optimizer, groups["optimizer"])
    if notes["scaler"]:
        trainer.scaler.load_state_dict(notes["scaler"])
    if not trainer.machine.micro_batch:  # BatchNorm's statistics depend on it
        trainer.micro_batch = min(trainer.micro_batch, notes.get("micro_batch", math.inf))
    return groups["best"], notes["history"]
