"""A user's own parts of training, each tried on a small batch before it is used."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import RunSpec
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.user_code import check_shape, expecting, load

NETWORK = "take the number of classes, and return an nn.Module from images to logits"
LOSS = "take logits and labels, and return their mean loss as a tensor of one number"
AUGMENTATION = "take a batch of images from 0 to 1, and return one of the same shape"
MIXING = "take images and one-hot targets, and return images and their class probabilities"
TRIAL_BATCH = 4


class OwnNetwork(Classifier):
    """The user's module, whole. It gets contiguous images from 0 to 1.

    Its features are the input of its last `nn.Linear`, or its logits if it has none. It has a
    separate `head` only after two-stage training.
    """

    memory_format = torch.contiguous_format  # `view`, as people write it, needs this layout

    def __init__(self, path: str, digest: str | None, class_count: int, image_size: int) -> None:
        make = load(path, digest)
        with expecting(path, NETWORK):
            if not isinstance(body := _build(make, class_count), nn.Module):
                raise SubtypeShiftError(f"It returned a {type(body).__name__}.")
            images = torch.rand(TRIAL_BATCH, 3, image_size, image_size)
            with torch.no_grad():
                logits, features = _with_features(body.eval(), images)
            check_shape(logits, (TRIAL_BATCH, class_count), Tensor)
            if not any(parameter.requires_grad for parameter in body.parameters()):
                raise SubtypeShiftError("It has no parameters to train.")
            if logits.min() >= 0 and torch.allclose(logits.sum(1), torch.ones(1), atol=1e-4):
                raise SubtypeShiftError("It returns probabilities. Remove its softmax.")
        super().__init__(body, features.shape[1], class_count)
        self.head, self.output_count = None, class_count

    def normalised(self, images: Tensor) -> Tensor:
        return images

    def features(self, images: Tensor) -> Tensor:
        return _with_features(self.body, self.prepared(images))[1]

    def logits_and_features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if self.head is not None:
            return super().logits_and_features(images)
        logits, features = _with_features(self.body, self.prepared(images))
        return logits[:, : self.output_count], features

    def forward(self, images: Tensor) -> Tensor:
        return self.body(self.prepared(images)) if self.training else super().forward(images)

    def keep_outputs(self, count: int) -> None:
        self.output_count = count


def _build(make: Callable[..., Any], class_count: int) -> object:
    """Libraries take the count as `num_classes`. In first place, torchvision and timm would read it
    as a request for pretrained weights."""
    names = list(inspect.signature(make).parameters)
    by_name = "num_classes" in names or names[:1] in (["weights"], ["pretrained"])
    return make(num_classes=class_count) if by_name else make(class_count)


def _with_features(body: nn.Module, images: Tensor) -> tuple[Tensor, Tensor]:
    inputs: list[Tensor] = []

    def keep_last(_: nn.Module, given: tuple[Tensor, ...]) -> None:
        if given and given[0].shape[:-1] == images.shape[:1]:
            inputs[:] = given[:1]

    layers = [layer for layer in body.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(keep_last) for layer in layers]
    try:
        logits = body(images)
    finally:
        for hook in hooks:
            hook.remove()
    return logits, inputs[0] if inputs else logits


def own_loss(spec: RunSpec, class_count: int, device: torch.device) -> Callable[..., Tensor] | None:
    if not (path := spec.recipe.loss):
        return None
    loss = _function(path, spec, LOSS, device)
    with expecting(path, LOSS):
        logits = torch.randn(TRIAL_BATCH, class_count, device=device, requires_grad=True)
        labels = torch.arange(TRIAL_BATCH, device=device) % class_count
        value = loss(
            logits, F.one_hot(labels, class_count).float() if spec.recipe.mixing else labels
        )
        check_shape(value, (), Tensor)
        value.backward()
    return loss


def own_augmentation(spec: RunSpec, device: torch.device) -> Callable[[Tensor], Tensor] | None:
    """As a function on images from 0 to 255, which is what our networks take."""
    if not (path := spec.recipe.augmentation):
        return None
    theirs, size = _function(path, spec, AUGMENTATION, device), spec.recipe.size

    def augment(images: Tensor) -> Tensor:
        with expecting(path, AUGMENTATION):
            changed = theirs(images.contiguous() / 255)
            check_shape(changed, tuple(images.shape), Tensor)
            if not changed.is_floating_point():
                raise SubtypeShiftError(f"It returned {changed.dtype}, not floats.")
        return changed * 255

    augment(torch.randint(256, (TRIAL_BATCH, 3, size, size), device=device))
    return augment


def own_mixing(
    spec: RunSpec, class_count: int, device: torch.device
) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None:
    """As a function on images from 0 to 255 and their labels. It may add images."""
    if not (path := spec.recipe.mixing):
        return None
    theirs, size = _function(path, spec, MIXING, device), spec.recipe.size

    def mix(images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        with expecting(path, MIXING):
            mixed = theirs(images.contiguous() / 255, F.one_hot(labels, class_count).float())
            if not isinstance(mixed, tuple | list) or len(mixed) != 2:
                raise SubtypeShiftError(f"It returned a {type(mixed).__name__}, not a pair.")
            check_shape(mixed[0], (len(mixed[0]), *images.shape[1:]), Tensor)
            check_shape(mixed[1], (len(mixed[0]), class_count), Tensor)
            if not all(part.is_floating_point() for part in mixed):
                raise SubtypeShiftError("It returned whole numbers, not floats.")
        return mixed[0] * 255, mixed[1]

    labels = torch.arange(TRIAL_BATCH, device=device) % class_count
    mix(torch.randint(256, (TRIAL_BATCH, 3, size, size), device=device), labels)
    return mix


def _function(path: str, spec: RunSpec, behaviour: str, device: torch.device) -> Callable[..., Any]:
    """A class is called without arguments to make it."""
    function = load(path, spec.digest_of(path))
    with expecting(path, behaviour):
        if inspect.isclass(function):
            function = function()
        if isinstance(function, nn.Module):
            if any(parameter.requires_grad for parameter in function.parameters()):
                raise SubtypeShiftError("It has parameters, and only the network's are trained.")
            function.to(device)
    return function
