"""What CUDA and MPS need, as far as it can be checked without them."""

import numpy as np
import pytest
import torch
from pytest import approx
from torch._dynamo.testing import CompileCounter
from torch.utils.data import DataLoader

from posed_mps import MpsFault, PosedMps
from subtype_shift import audit_model
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work
from subtype_shift.runs.recipes import run_spec, usual_recipe
from subtype_shift.training import loop
from subtype_shift.training.augment import augmented
from subtype_shift.training.device import choose_device, place
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network
from subtype_shift.training.protocols import load_model
from subtype_shift.training.step import Stepper


@pytest.fixture
def mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with PosedMps() as mode:
        yield mode


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.double(),
        lambda x: x.to(torch.float64),
        lambda x: x.take(x.long()),
        lambda x: x.numpy(),
        lambda x: x + torch.ones(2),
        lambda x: torch.ones(2).to(x.device, non_blocking=True),
        lambda x: torch.nn.BatchNorm2d(2).to(x.device)(x.permute(0, 3, 1, 2)),
    ],
)
def test_the_posed_device_catches_each_known_fault(mps, fault):
    with pytest.raises(MpsFault):
        fault(torch.ones(2, 2, 2, 2, device="mps"))


def test_training_a_sweep_and_an_audit_run_on_mps(shared_study, tmp_path, mps):
    study = shared_study.varied(runs_dir=tmp_path, epochs=2, corruption_images=10)
    (run,) = work.train(study)
    assert "MPS" in run.record.hardware and {"batch_norm", "backward"} <= mps.used
    assert run.record.history[-1]["train_loss"] < run.record.history[0]["train_loss"]
    sweep = study.sweeps()[run]
    assert sweep.confidence[0] == approx(run.seen.confidence[sweep.rows], abs=1e-3)
    work.detect(study)
    assert "subtype_head" in run.with_detectors("test_seen").scores

    model, _ = load_model(run.folder, run.spec, run.manifest, choose_device())
    datasets = (study.torch_dataset(s, lambda x: 255 * x) for s in ("test_seen", "test_unseen"))
    found = audit_model(model, *(DataLoader(dataset, 64) for dataset in datasets)).to_dict()
    assert found["test_seen"]["confidence"] == approx(split_metrics(run.seen)["confidence"], 1e-4)


def test_image_files_a_head_and_resized_crops_run_on_mps(tiny_study, mps):
    (run,) = work.train(tiny_study.varied(protocol="two_stage", epochs=1))
    assert np.isfinite(run.unseen.logits).all()
    stored = torch.zeros(2, 256, 256, 3, dtype=torch.uint8, device="mps")
    assert augmented(stored, usual_recipe("resnet50", 224)).shape == (2, 3, 224, 224)
    assert "grid_sample" in mps.used


def test_a_driver_that_is_too_old_is_named(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device().type != "cuda" and "driver" in capsys.readouterr().err
    with pytest.raises(SubtypeShiftError, match="driver may be too old"):
        choose_device("cuda")


def test_predictions_on_cuda_do_not_use_tf32(monkeypatch):
    for name in ("allow_tf32", "deterministic"):
        monkeypatch.setattr(torch.backends.cudnn, name, True)
    model = network("small_cnn", 2)
    monkeypatch.setattr(model, "to", lambda _: model)
    place(model, torch.device("cuda"))
    assert not torch.backends.cudnn.allow_tf32


def compiled_stepper(monkeypatch, backend, width=4):
    compile_, model = torch.compile, torch.nn.Sequential(torch.nn.Linear(3, width))
    with monkeypatch.context() as patch:
        patch.setattr(
            torch, "compile", lambda m, **options: compile_(m, backend=backend, **options)
        )
        return Stepper(model, run_spec("small_cnn", 32, "direct", {}), 2, Machine(compile=True))


def test_the_tenth_model_of_a_process_gets_a_static_graph_for_each_batch_size(monkeypatch):
    counter = CompileCounter()
    for width in range(2, 12):
        before, stepper = counter.frame_count, compiled_stepper(monkeypatch, counter, width)
        for count in (5, 6, 7) if width == 11 else (5,):
            stepper.step(torch.ones(count, 3), torch.zeros(count, dtype=torch.long))
    assert counter.frame_count - before == 3  # a dynamic graph would serve both 6 and 7


def test_training_goes_on_where_compiling_fails(monkeypatch, capsys):
    def without_triton(*_):
        raise RuntimeError("Cannot find a working triton installation")

    stepper = compiled_stepper(monkeypatch, without_triton)
    assert stepper.step(torch.ones(4, 3), torch.zeros(4, dtype=torch.long)) > 0
    assert "torch.compile failed" in capsys.readouterr().err


def test_a_resumed_run_keeps_its_halved_micro_batch(shared_study, tmp_path, monkeypatch):
    study, run_epoch = shared_study.varied(runs_dir=tmp_path, epochs=2), loop.Trainer.run_epoch

    def short_of_memory_then_killed(trainer, train, epoch, bar):
        if epoch:
            raise KeyboardInterrupt
        trainer._halve_micro_batch()
        return run_epoch(trainer, train, epoch, bar)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "run_epoch", short_of_memory_then_killed)
        work.train(study, Machine("cpu"))
    assert work.train(study, Machine("cpu"))[0].record.micro_batch == 32
