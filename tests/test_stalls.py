"""No training step or evaluation batch makes the host wait for the device.

The stalls are counted on the posed device and, where there is a GPU, by PyTorch's own debug mode.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch.nn.utils import clip_grad
from tqdm import tqdm

from posed_mps import MPS, PosedMps
from subtype_shift import CORRUPTIONS, corrupt
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.runs.recipes import run_spec
from subtype_shift.training import corruption_sweep, feeding, inference, loop
from subtype_shift.training.device import place
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network

BATCH = 4
HOMES = pytest.mark.parametrize("home", ["device", "memory", "disk"])


class Watched(NamedTuple):
    device: torch.device
    stalls: Callable[[], int]  # so far

    def during(self, work):
        """The stalls of a second call. The first may put constants on the device."""
        work()
        before = self.stalls()
        work()
        return self.stalls() - before

    def per_batch(self, work_on):
        """`work_on(count)` gives a function that works through `count` images."""
        return (self.during(work_on(3 * BATCH)) - self.during(work_on(BATCH))) / 2

    def allowed(self, home):
        """A batch that is not on the device must be copied. Only CUDA does so in the background."""
        return int(home != "device" and self.device.type != "cuda")


@pytest.fixture(params=["posed", "cuda"])
def watched(request, monkeypatch):
    monkeypatch.setattr(inference, "inference_batch", lambda *_: BATCH)
    if request.param == "posed":
        with PosedMps() as mode:
            yield Watched(MPS, lambda: len(mode.stalls))
        return
    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        yield Watched(
            torch.device("cuda", 0),
            lambda: sum("synchronizing CUDA operation" in str(each.message) for each in caught),
        )
        torch.cuda.set_sync_debug_mode("default")


@pytest.fixture
def split(watched, tmp_path):
    def make(count, home, side=32):
        pixels = torch.randint(256, (count, side, side, 3), dtype=torch.uint8)
        pixels.numpy().tofile(path := tmp_path / f"{count}.raw")
        stored = StoredRows.of({path: count}, (side, side, 3), np.uint8)
        images = {"device": pixels.to(watched.device), "memory": pixels, "disk": stored}[home]
        return Labelled(images, torch.arange(count, device=watched.device) % 2)

    return make


def trainer_on(device, size=32, name="small_cnn", **changes):
    spec = run_spec(name, size, "direct", {"batch_size": BATCH} | changes)
    return loop.ImageTrainer(place(network(name, 2, size), device), spec, 2, Machine())


@pytest.mark.parametrize(
    "stall",
    [
        lambda x: x.sum().item(),
        lambda x: bool(x.any()),
        lambda x: x.cpu(),
        lambda x: x[x > 0],
        lambda x: x[[1, 0]],
        lambda x: x[torch.arange(2)],
        lambda x: x.new_tensor([1, 2]),
        lambda x: torch.equal(x, x + 1),
        lambda x: torch.ones(2).to(x.device),
        lambda x: torch.ones(2).copy_(x),
        lambda x: torch.tensor([1, 2], device=x.device),
    ],
)
def test_each_kind_of_stall_is_counted(watched, stall):
    values = torch.ones(2, device=watched.device)
    assert watched.during(lambda: stall(values)) > 0
    assert watched.during(lambda: (values * 2)[values.long()].sum()) == 0


@pytest.mark.parametrize(
    "home, size, changes",
    [
        ("device", 32, {}),
        ("device", 32, {"optimizer": "adamw", "clip_norm": 0.01, "label_smoothing": 0.1}),
        ("device", 32, {"optimizer": "muon"}),
        ("device", 32, {"name": "resnet9"}),  # replayed, on CUDA
        ("memory", 32, {}),
        ("disk", 224, {}),
    ],
)
def test_a_training_step(watched, split, home, size, changes, monkeypatch):
    def on_one_device(lists):
        return {(watched.device, torch.float32): (lists, None)}

    if watched.device == MPS:  # clipping asks C++ for the device, which sees through the pose
        monkeypatch.setattr(clip_grad, "_group_tensors_by_device_and_dtype", on_one_device)
    trainer = trainer_on(watched.device, size, **changes)

    def epoch(count):
        train = split(count, home, 256 if size == 224 else size)
        return lambda: trainer.run_epoch(train, 0, tqdm(disable=True))

    assert watched.per_batch(epoch) == watched.allowed(home)
    if limit := changes.get("clip_norm"):
        gradient = torch.cat([p.grad.flatten() for p in trainer.model.parameters()])
        assert gradient.norm().item() == pytest.approx(limit, rel=1e-3)


@HOMES
def test_a_validation_batch(watched, split, home):
    trainer = trainer_on(watched.device)

    def validation(count):
        val = split(count, home)
        return lambda: loop._validate(trainer, val)

    assert watched.per_batch(validation) == watched.allowed(home)


@HOMES
def test_a_batch_of_predictions(watched, split, home, tmp_path):
    model = trainer_on(watched.device).model

    def predictions(count):
        images = split(count, home).inputs
        return lambda: inference.infer(model, images, tmp_path / "features")

    assert watched.per_batch(predictions) == watched.allowed(home)


@HOMES
def test_a_batch_of_a_sweep(watched, split, home):
    model = trainer_on(watched.device).model

    def answers(count):
        images = split(count, home).inputs
        return lambda: corruption_sweep._answers(model, images, "motion_blur", 3, 0)

    assert watched.per_batch(answers) == watched.allowed(home)


@pytest.mark.parametrize("name", CORRUPTIONS)
@pytest.mark.parametrize("size", [32, 224])
def test_a_corruption(watched, name, size):
    images = torch.zeros(1, 3, size, size, dtype=torch.uint8, device=watched.device)
    assert watched.during(lambda: corrupt(images, name, 5, start=0)) == 0


def test_results_wait_on_the_device_only_up_to_a_limit(watched, monkeypatch):
    monkeypatch.setattr(feeding, "FETCH_BYTES", 24)
    rows = torch.arange(14.0, device=watched.device)
    parts = list(feeding.fetch(rows.split(2)))
    assert [len(part) for part in parts] == [6, 6, 2] and all(part.is_cpu for part in parts)
    assert torch.cat(parts).tolist() == list(range(14))
