"""A GPU gives what the CPU does. With SUBTYPE_SHIFT_TEST_DEVICE=cpu, the tests are rehearsed."""

import copy
import os

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from subtype_shift import CORRUPTIONS, corrupt
from subtype_shift.corruptions.weather import FROST_PACKAGE
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.recipes import run_spec
from subtype_shift.training import augment
from subtype_shift.training.corruption_sweep import _answers
from subtype_shift.training.device import choose_device, place
from subtype_shift.training.feeding import feed
from subtype_shift.training.inference import infer
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network
from subtype_shift.training.step import Stepper

CPU = torch.device("cpu")


@pytest.fixture
def device():
    name = os.environ.get("SUBTYPE_SHIFT_TEST_DEVICE")
    if not name and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return choose_device(name or "cuda")


def noise(count, size=32):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (count, size, size, 3), dtype=torch.uint8, generator=generator)


def twins(name, device, size=32):
    """The same network on the CPU and on the device."""
    torch.manual_seed(0)
    model = network(name, 5, size)
    return place(copy.deepcopy(model), CPU), place(model, device)


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corruptions(device, name):
    for size, severity in [(32, 1), (32, 5), (64, 3), (224, 1), (224, 5)]:
        images = noise(2, size).permute(0, 3, 1, 2)
        try:
            expected = corrupt(images, name, severity)
        except SubtypeShiftError as error:
            if FROST_PACKAGE not in str(error):
                raise
            pytest.skip(str(error))
        found = corrupt(images.to(device), name, severity)
        difference = (found.cpu().float() - expected).abs()
        # Rounding moves a value by a level, or by more where it crosses one of snow's thresholds.
        assert found.device == device and difference.mean() < 0.5, (size, severity)
        assert (difference > 2).float().mean() < 0.001, (size, severity)
        assert name != "jpeg_compression" or not difference.any(), (size, severity)


@pytest.mark.parametrize(
    "name, size",
    [
        *((name, 32) for name in ("alexnet", "resnet18", "convnext_tiny_adapted", "narrow_vit")),
        ("resnet18", 224),
    ],
)
def test_logits_and_features(device, name, size, tmp_path):
    images, found = noise(4, size), []
    for model in twins(name, device, size):
        logits, features = infer(model, images, tmp_path / "features")
        found.append((logits, np.asarray(features)))
    for expected, ours in zip(*found, strict=True):
        assert relative_error(ours, expected) < 1e-3


@pytest.mark.parametrize("name", ["resnet9", "narrow_vit"])
def test_gradients_in_float32(device, name):
    images, labels, gradients = noise(8).permute(0, 3, 1, 2), torch.arange(8) % 5, []
    for model in twins(name, device):
        F.cross_entropy(model(images.to(model.device)), labels.to(model.device)).backward()
        gradients.append(torch.cat([p.grad.flatten() for p in model.parameters()]).cpu())
    assert relative_error(gradients[1], gradients[0]) < 0.02


def test_a_sweep(device):
    on_cpu, on_device = (
        _answers(model, noise(300).to(model.device), "gaussian_noise", 3, 0)
        for model in twins("small_cnn", device)
    )
    np.testing.assert_allclose(on_device[0], on_cpu[0], atol=1e-4)
    assert np.mean(on_device[1] == on_cpu[1]) > 0.99


def test_resized_crops(device):
    images = noise(8, 256).permute(0, 3, 1, 2)
    boxes = augment.random_boxes(8, 256, 0.25, flip=True, device=device)
    found = augment.resized_at_once(images.to(device), boxes, 224).cpu()
    assert (found.int() - augment.resized_one_by_one(images, boxes.cpu(), 224)).abs().max() <= 2


@pytest.mark.parametrize("home", ["memory", "disk"])
def test_batches_copied_in_the_background_arrive_whole(device, home, tmp_path):
    images = noise(200, 64)
    images.numpy().tofile(path := tmp_path / "pixels")
    inputs = images if home == "memory" else StoredRows.of({path: 200}, (64, 64, 3), np.uint8)
    order = torch.randperm(200, device=device)
    arrived = torch.cat(list(feed(inputs, order.split(8), device)))
    assert arrived.device == device and torch.equal(arrived.cpu(), images[order.cpu()])


def test_compiled_steps_give_the_same_losses(device):
    if device == CPU:
        pytest.skip("models are compiled only on CUDA")
    images, labels = noise(16).permute(0, 3, 1, 2).to(device), torch.arange(16, device=device) % 5
    losses = []
    for compiled in (False, True):
        _, model = twins("small_cnn", device)
        spec = run_spec("small_cnn", 32, "direct", {})
        stepper = Stepper(model, spec, 5, Machine(compile=compiled))
        losses.append([stepper.step(images, labels).item() for _ in range(3)])
        assert stepper.compiled == compiled, "torch.compile failed"
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
