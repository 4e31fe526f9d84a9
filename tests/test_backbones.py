"""Pretrained backbones, as tiny models saved in folders."""

import json
import shutil
import socket
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import timm
import torch
import transformers as hf

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.training import backbones, features, pipeline
from subtype_shift.training.checkpoints import load_checkpoint
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network_for

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}
TINY = SMALL | {"patch_size": 8, "image_size": 32}
TOWERS = {"vision_config": TINY, "text_config": SMALL}
SWIN = {"embed_dim": 8, "depths": [2] * 4, "num_heads": [1] * 4}
MOBILE = {"hidden_sizes": [8] * 3, "neck_hidden_sizes": [4, 4, 4, 8, 8, 8, 16]}
CPU = Machine("cpu")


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


def made(kind, settings):
    torch.manual_seed(0)
    return getattr(hf, kind)(getattr(hf, kind).config_class(**settings)).eval()


def save_nested(processor, folder):
    """As transformers 5 saves a processor that has a tokenizer too."""
    content = {"image_processor": json.loads(processor.to_json_string())}
    (folder / "processor_config.json").write_text(json.dumps(content))


@pytest.mark.parametrize(
    "kind, settings, family, options, saving",
    [
        ("CLIPModel", TOWERS, "CLIP", {"image_mean": [0.1, 0.2, 0.3]}, "nested"),
        ("SiglipModel", TOWERS, "Siglip", {}, "nested"),
        ("CLIPModel", TOWERS, "CLIP", {}, None),
        ("SiglipVisionModel", TINY, "Siglip", {}, None),
        ("CLIPForImageClassification", TOWERS, "CLIP", {}, "alone"),
        ("SiglipForImageClassification", TOWERS, "Siglip", {}, "alone"),
        ("MobileViTModel", MOBILE | {"initializer_range": 0.45}, "MobileViT", {}, "alone"),  # BGR
        ("ViTModel", TINY, "ViT", {"do_normalize": False}, "alone"),
        ("ViTModel", TINY, "ViT", {"do_rescale": False, "image_std": [60, 50, 40]}, "alone"),
        ("ViTModel", TINY, "ViT", {"image_mean": 0.4, "image_std": 0.3}, "alone"),
        ("ViTModel", TINY, "EfficientNet", {"rescale_offset": True}, "alone"),
        ("SwinModel", SWIN, "ViT", {}, "alone"),  # at 96 px, its last windows would not fit
    ],
)
def test_features_are_those_of_transformers_own_processor_and_model(
    tmp_path, kind, settings, family, options, saving
):
    (theirs := made(kind, settings)).save_pretrained(tmp_path)
    processor = getattr(hf, f"{family}ImageProcessor")(**options)
    if saving:
        save_nested(processor, tmp_path) if saving == "nested" else processor.save_pretrained(
            tmp_path
        )
    size, asked = (224, None) if kind == "SwinModel" else (32, 32)
    ours = built(tmp_path, backbone_size=asked, backbone_training="fine_tuned")
    images = torch.randint(256, (2, 3, size, size), dtype=torch.uint8)
    given = processor(images, do_resize=False, do_center_crop=False, return_tensors="pt")
    expected = getattr(theirs, "vision_model", theirs)(given["pixel_values"]).pooler_output
    assert ours.own_size == size and expected.std() > 0.01
    torch.testing.assert_close(ours.prepared(images), given["pixel_values"], rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(ours.features(images), expected, rtol=1e-3, atol=1e-3)


def test_a_timm_folder_gets_timms_own_colours(tmp_path):
    overlay = {"mean": (0.1, 0.2, 0.3), "std": (0.6, 0.5, 0.4), "crop_pct": 1}
    theirs = timm.create_model("test_vit", pretrained_cfg_overlay=overlay)
    timm.models.save_for_hf(theirs, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    images = torch.randint(256, (2, 3, 160, 160))
    ours = built(tmp_path, backbone_size=160)
    torch.testing.assert_close(ours.prepared(images), transform(images / 255))


def test_a_classifiers_checkpoint_gives_its_class_token_and_not_a_random_pooler(tmp_path):
    (theirs := made("ViTForImageClassification", TINY)).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.5], "image_std": [0.5]}')
    images = torch.randint(256, (2, 3, 16, 16), dtype=torch.uint8)
    expected = theirs.vit(images / 127.5 - 1, interpolate_pos_encoding=True).last_hidden_state[:, 0]
    ours = built(tmp_path, backbone_size=18, backbone_training="fine_tuned")
    torch.testing.assert_close(ours.features(images), expected)


def test_missing_vision_weights_and_unusual_processors_are_refused(tmp_path):
    theirs = made("CLIPModel", TOWERS)
    kept = {name: t for name, t in theirs.state_dict().items() if "post_layernorm" not in name}
    theirs.save_pretrained(tmp_path, state_dict=kept)
    with pytest.raises(SubtypeShiftError, match=r"no weights for vision_model\.post_layernorm"):
        built(tmp_path)
    hf.Siglip2ImageProcessor().save_pretrained(tmp_path)  # it cuts images into patches
    with pytest.raises(SubtypeShiftError, match="Siglip2ImageProcessor does more than resize"):
        built(tmp_path)


def test_no_service_is_asked_to_convert_a_repositorys_weights(tmp_path, monkeypatch):
    """The repository is a local folder without safetensors, and the service is a mock."""
    hf.ViTConfig(**TINY).save_pretrained(tmp_path)
    hf.ViTImageProcessor().save_pretrained(tmp_path)

    def served(path_or_repo_id, filenames, **_):
        return [str(tmp_path / name) for name in filenames if (tmp_path / name).exists()] or None

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It went online."))
    monkeypatch.setattr("transformers.utils.hub.cached_files", served)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: tmp_path / name)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr(
        "transformers.modeling_utils.auto_conversion", ask := Mock(side_effect=OSError)
    )
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    with pytest.raises(SubtypeShiftError, match=r"model\.safetensors"):
        built("someone/pickled")
    assert not ask.called
    with pytest.raises(OSError):
        hf.AutoModel.from_pretrained("someone/pickled", use_safetensors=True)
    assert ask.called


@pytest.mark.parametrize(
    "processor, right",
    [
        (hf.ViTImageProcessor(), True),
        (hf.ViTImageProcessor(do_normalize=False), False),
        (hf.MobileViTImageProcessor(image_mean=[0] * 3, image_std=[1] * 3), False),  # only BGR
    ],
)
def test_an_older_run_is_reused_only_if_its_preprocessing_was_right(
    shared_study, tmp_path, capsys, processor, right
):
    made("ViTModel", TINY).save_pretrained(folder := tmp_path / "vit")
    processor.save_pretrained(folder)
    study = shared_study.varied(models=str(folder), backbone_size=32, epochs=1)
    study = study.varied(runs_dir=tmp_path / "runs")
    with pytest.MonkeyPatch.context() as older:
        colours = backbones.Colours(list(processor.image_mean), list(processor.image_std))
        older.setattr(backbones, "_colours", lambda _: colours)
        older.setattr(pipeline, "network_of", lambda *_: None)
        (old,) = work.train(study, CPU)
    assert study.finished() == [old] * right
    assert ("wrong preprocessing" in capsys.readouterr().err) != right
    (new,) = work.train(study, CPU)
    assert np.array_equal(new.unseen.logits, Run.open(old.folder).unseen.logits) == right
    if not right:
        with pytest.raises(SubtypeShiftError, match="wrong preprocessing"):
            study.features(old)
    shutil.rmtree(folder)
    assert study.runs() == [new] and (new == old) == right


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
    runs = work.train(study.varied(split_seeds=[0, 1], seeds=[0, 1]), CPU)
    work.train(study.varied(stand_in_fold=0), CPU)
    assert len(runs) == 4 and runs[0].title == "My Backbone" and len(counts) == 1

    # A sweep runs the backbone itself, so it shows that the cache gave each image its own row.
    last = study.varied(split_seed=1, seed=1, corruption_images=10)
    sweep = last.sweeps(CPU)[runs[-1]]
    np.testing.assert_allclose(sweep.confidence[0], runs[-1].seen.confidence[sweep.rows], atol=5e-3)

    shutil.rmtree(timm_folder)
    assert study.runs() == runs[:1]
    timm.models.save_for_hf(timm.create_model("test_vit"), timm_folder, safe_serialization=True)
    assert study.missing()
    work.train(study, CPU)
    assert len(counts) == 2


def test_only_fine_tuning_moves_the_backbone(tiny_study, timm_folder):
    weights = []
    for training in ("frozen", "fine_tuned"):
        study = tiny_study.varied(models=str(timm_folder), backbone_size=32, epochs=1)
        (run,) = work.train(study.varied(backbone_training=training), CPU)
        assert run.record.input_size == 32 and run.spec.protocol == training
        weights.append(load_checkpoint(run.folder / "checkpoint.safetensors")[0]["model"])
    frozen, tuned = (each["body.patch_embed.proj.weight"] for each in weights)
    assert torch.equal(frozen, built(timm_folder).body.patch_embed.proj.weight)
    assert 0 < (tuned - frozen).abs().max() < 0.01
