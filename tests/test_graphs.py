"""Replayed steps give the weights that run steps do, bit for bit: on a GPU, and on posed graphs."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import posed_graphs
from subtype_shift.runs.recipes import run_spec, usual_recipe
from subtype_shift.training import device as devices
from subtype_shift.training import loop
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network

CPU = torch.device("cpu")


@pytest.fixture(params=["posed", "cuda"])
def device(request, monkeypatch):
    if request.param == "cuda":
        if not torch.cuda.is_available() or torch.cuda.get_device_capability() < (8, 0):
            pytest.skip("no GPU with bfloat16")
        return torch.device("cuda", 0)
    posed_graphs.pose(monkeypatch)
    monkeypatch.setattr(loop.ImageTrainer, "replayable", lambda *_: True)
    # The CPU's AdamW, unlike CUDA's, uses more of a Python rate's digits than a tensor holds.
    exact = loop.learning_rate
    monkeypatch.setattr(loop, "learning_rate", lambda *given: float(np.float32(exact(*given))))
    return CPU


@pytest.fixture
def fitted(device, tmp_path):
    """Trains for three epochs of batches of two sizes. ResNet-18's last epoch is enlarged."""
    batch, count = (4, 4 * 4 - 1) if device == CPU else (128, 128 * 12 - 5)

    def fit(name, file, prepare=lambda trainer: None):
        torch.manual_seed(0)
        images = torch.randint(256, (count, 32, 32, 3), dtype=torch.uint8).to(device)
        data = Labelled(images, torch.arange(count, device=device) % 5)
        changes = {"epochs": 3, "batch_size": batch, "learning_rate": 1e-3}
        if device == CPU and name == "resnet9":  # as ResNet-18 does, which is too slow here
            changes["final_size"] = 40
        spec = run_spec(name, 32, "direct", changes)
        trainer = loop.ImageTrainer(devices.place(network(name, 5), device), spec, 5, Machine())
        prepare(trainer)
        history = loop.fit(trainer, data, Labelled(images[:5], data.labels[:5]), tmp_path / file)
        last = loop.checkpoints.load_checkpoint(tmp_path / file)[0]
        return trainer.graphs, (last, [row | {"seconds": 0} for row in history])

    return fit


def eager(trainer):
    trainer.replayable = lambda _: False


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "device, name",
    [("posed", "alexnet"), ("posed", "resnet9"), *(("cuda", name) for name in loop.GRAPHED_MODELS)],
    indirect=["device"],
)
def test_a_replayed_run_and_a_resumed_one_equal_the_eager_run(fitted, name):
    def interrupted(trainer):
        def run_epoch(train, epoch, bar):
            loss = type(trainer).run_epoch(trainer, train, epoch, bar)
            if epoch == 1:
                raise KeyboardInterrupt
            return loss

        trainer.run_epoch = run_epoch

    _, expected = fitted(name, "eager", eager)
    graphs, found = fitted(name, "replayed")
    assert not graphs.failed and len(graphs.captured) >= 2
    assert_same(found, expected)
    with pytest.raises(KeyboardInterrupt):
        fitted(name, "resumed", interrupted)
    graphs, found = fitted(name, "resumed")
    assert graphs.captured
    assert_same(found, expected)


@pytest.mark.parametrize("fault", ["memory in capture", "memory after capture", "stall in capture"])
def test_a_failure_loses_no_step_and_no_draw(fitted, fault, capsys):
    def failing(trainer):
        graphs = trainer.graphs

        def forward(images):
            if graphs.captured and fault == "memory after capture" and not graphs.capturing:
                raise torch.OutOfMemoryError
            logits = trainer.model(images)
            if graphs.captured and graphs.capturing:  # the second, so one graph has been replayed
                if fault == "memory in capture":
                    raise torch.OutOfMemoryError
                logits.sum().item()
            return logits

        trainer.forward = forward

    graphs, found = fitted("resnet9", "failed", failing)
    assert graphs.failed and capsys.readouterr().err.count("CUDA graphs failed") == 1
    assert_same(found, fitted("resnet9", "eager", eager)[1])


class OnCuda(torch.Tensor):
    is_cuda = True


def replayable(name="resnet9", size=32, machine=None, inputs=None, **changes):
    spec = run_spec(name, size, "direct", changes)
    micro_batch, compiled = (machine or Machine())[1:3]
    trainer = SimpleNamespace(spec=spec, recipe=spec.recipe, device=CPU, compiled=compiled)
    trainer.micro_batch = micro_batch or spec.recipe.batch_size
    inputs = torch.zeros(1).as_subclass(OnCuda) if inputs is None else inputs
    return loop.ImageTrainer.replayable(trainer, Labelled(inputs, None))


def test_only_what_has_been_run_with_graphs_is_replayed(monkeypatch):
    monkeypatch.setattr(loop, "training_dtype", lambda _: torch.bfloat16)
    for name in loop.GRAPHED_MODELS:
        assert replayable(name) and replayable(name, epochs=96, batch_size=64)
        assert usual_recipe(name).optimizer != "muon" and not usual_recipe(name).clip_norm
    for other in [
        *({"name": name} for name in ("resnet9_fast", "narrow_vit", "resnet18.a1_in1k", "a.b:net")),
        *({"name": "resnet18", "size": size} for size in (64, 224)),
        *({field: 0.1} for field in ("clip_norm", "label_smoothing", "subtype_loss")),
        *({field: "own:code"} for field in ("loss", "augmentation")),
        *({"machine": machine} for machine in (Machine(micro_batch=8), Machine(compile=True))),
        *({"inputs": inputs} for inputs in (torch.zeros(1), "on disk")),
    ]:
        assert not replayable(**other), other
    monkeypatch.setattr(loop, "training_dtype", lambda _: torch.float16)
    assert not replayable()
