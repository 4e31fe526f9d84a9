"""Pretrained backbones, as tiny models saved in folders."""

import shutil
import sys

import numpy as np
import pytest
import timm
import torch

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work
from subtype_shift.study import Study
from subtype_shift.training import features
from subtype_shift.training.checkpoints import load_checkpoint
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network_for

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 14}


def built(name, **parameters):
    return network_for(Study(models=[str(name)], **parameters).specs[0], 3, download=False).eval()


@pytest.fixture
def timm_folder(tmp_path):
    torch.manual_seed(0)
    model = timm.create_model("test_vit")
    timm.models.save_for_hf(model, tmp_path / "My Backbone", safe_serialization=True)
    return tmp_path / "My Backbone"


@pytest.mark.parametrize("asked, used", [(None, 98), (56, 56)])
def test_dinov2_runs_at_the_size_that_is_asked_for(asked, used):
    assert built("timm/vit_small_patch14_dinov2.lvd142m", backbone_size=asked).own_size == used


def test_a_size_that_a_backbone_cannot_take_is_refused():
    with pytest.raises(SubtypeShiftError, match=r"cannot take 64 px.*backbone_size to 256"):
        built("eca_halonext26ts.c1_in1k", backbone_size=64)


def test_a_classifiers_checkpoint_gives_its_class_token_and_not_a_random_pooler(tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.ViTConfig(**TINY, intermediate_size=16, image_size=56)
    (theirs := transformers.ViTForImageClassification(config).eval()).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.5], "image_std": [0.5]}')
    images = torch.randint(256, (2, 3, 28, 28), dtype=torch.uint8)
    expected = theirs.vit(images / 127.5 - 1, interpolate_pos_encoding=True).last_hidden_state[:, 0]
    ours = built(tmp_path, backbone_size=30, backbone_training="fine_tuned")
    torch.testing.assert_close(ours.features(images), expected)


def test_a_folder_that_cannot_be_used_says_why(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"model_type": "vit"}')
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(SubtypeShiftError, match=r"weights as \.safetensors"):
        built(tmp_path)
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(SubtypeShiftError, match="pip install transformers"):
        built(tmp_path)


def test_frozen_features_are_computed_once(shared_study, timm_folder, tmp_path, monkeypatch):
    study = shared_study.varied(models=str(timm_folder), backbone_size=32, epochs=1)
    study, infer, counts = study.varied(runs_dir=tmp_path / "runs"), features.infer, []
    monkeypatch.setattr(features, "infer", lambda *a: counts.append(len(a[1])) or infer(*a))
    runs = work.train(study.varied(split_seeds=[0, 1], seeds=[0, 1]), Machine("cpu"))
    work.train(study.varied(stand_in_fold=0), Machine("cpu"))
    assert len(runs) == 4 and runs[0].title == "My Backbone" and len(counts) == 1

    # A sweep runs the backbone itself, so it shows that the cache gave each image its own row.
    last = study.varied(split_seed=1, seed=1, corruption_images=10)
    sweep = last.sweeps(Machine("cpu"))[runs[-1]]
    np.testing.assert_allclose(sweep.confidence[0], runs[-1].seen.confidence[sweep.rows], atol=5e-3)

    shutil.rmtree(timm_folder)
    assert study.runs() == runs[:1]
    timm.models.save_for_hf(timm.create_model("test_vit"), timm_folder, safe_serialization=True)
    assert study.missing()
    work.train(study, Machine("cpu"))
    assert len(counts) == 2


def test_only_fine_tuning_moves_the_backbone(tiny_study, timm_folder):
    weights = []
    for training in ("frozen", "fine_tuned"):
        study = tiny_study.varied(models=str(timm_folder), backbone_size=32, epochs=1)
        (run,) = work.train(study.varied(backbone_training=training), Machine("cpu"))
        assert run.record.input_size == 32 and run.spec.protocol == training
        weights.append(load_checkpoint(run.folder / "checkpoint.safetensors")[0]["model"])
    frozen, tuned = (each["body.patch_embed.proj.weight"] for each in weights)
    assert torch.equal(frozen, built(timm_folder).body.patch_embed.proj.weight)
    assert 0 < (tuned - frozen).abs().max() < 0.01
