import bz2
import resource
import shlex
from functools import cache

import numpy as np
import pytest

from subtype_shift import files
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.cli.main import _parser
from subtype_shift.cli.options import study_of
from subtype_shift.data.manifest import MANIFEST_FILE, Manifest
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.predictions import SPLITS
from subtype_shift.runs import Run, recipes
from subtype_shift.runs.recipes import HEAD_RECIPE
from subtype_shift.runs.run import list_runs, split_for
from subtype_shift.runs.store import exclusive, imported_folder, run_folder
from subtype_shift.study import Study
from subtype_shift.study.controls import CONTROLS, finished
from subtype_shift.training import loop
from subtype_shift.training.machine import Machine

CHANGES = [
    {"seed": 1},
    {"split_seed": 1},
    {"epochs": 5},
    {"batch_size": 32},
    {"learning_rate": 1e-5},
    {"weight_decay": 0},
    {"val_fraction": 0.2},
    {"seen_per_supertype": "uneven"},
    {"unseen_per_supertype": 1, "train_per_supertype": 18},
    {"protocol": "two_stage"},
    {"label_smoothing": 0.1, "stand_in_fold": 0},
    {"benchmark": "inat25", "rank": "family", "image_size": 64, "seen_per_supertype": 3},
    {"benchmark": "tiny-imagenet", "images_per_subtype": 500},
    {"models": "resnet18.a1_in1k"},
    {"models": "resnet18.a1_in1k", "backbone_size": 64, "backbone_training": "fine_tuned"},
    {"models": "Facebook/dinov2-small"},
    {"models": "absent:Net", "loss": "absent:focal", "augmentation": "absent:jitter"},
    {"seen": '["a, b", "c"]'},
]


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_a_changed_setting_finds_no_run_and_gets_the_right_command(shared_study, change):
    changed = shared_study.varied(**change)
    with pytest.raises(SubtypeShiftError, match="Train with") as error:
        changed.runs()
    words = shlex.split(str(error.value).splitlines()[-1])
    meant = study_of(_parser().parse_args(words[1:]))
    assert (meant.split, meant.specs, meant.store) == (changed.split, changed.specs, changed.store)


@pytest.mark.parametrize(
    "name", ["test_unseen.npz", "run.json", "examples.npz", "../split_manifest.json"]
)
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file_is_named_and_rebuilt_without_training(study, monkeypatch, name, kept):
    (run,) = study.runs()
    logits, path = run.unseen.logits, (run.folder / name).resolve()
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(SubtypeShiftError, match=f"{path.name} is damaged.*subtype-shift train"):
        (run,) = study.runs()
        _ = run.unseen, run.manifest, run.thumbnails()
    monkeypatch.delattr(loop.Trainer, "run_epoch")
    (run,) = work.train(study, Machine("cpu"))
    np.testing.assert_array_equal(run.unseen.logits, logits)
    assert run.has_sweep(study.sweep)


def test_new_weights_discard_the_old_sweep(study):
    (study.runs()[0].folder / "checkpoint.safetensors").unlink()
    (run,) = work.train(study, Machine("cpu"))
    assert not run.has_sweep(study.sweep)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    files.write_json(tmp_path / "a.json", {"a": 1})
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a.json") as scratch:
        scratch.write_text("{")
        raise KeyboardInterrupt
    assert [files.read_json(path) for path in tmp_path.iterdir()] == [{"a": 1}]


def test_a_full_disk_at_a_checkpoint_is_named_and_leaves_nothing_behind(study):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
    try:
        with pytest.raises(SubtypeShiftError, match=r"write .*resume.safetensors.*Make room"):
            work.train(study.varied(epochs=1), Machine("cpu"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name for path in study.store.rglob(".*")} <= {".lock"}


def test_a_head_of_another_recipe_is_never_reused(study, monkeypatch):
    staged = study.varied(protocol="two_stage", epochs=1)
    (run,) = work.train(staged, Machine("cpu"))
    with monkeypatch.context() as patch:
        patch.setattr(recipes, "HEAD_RECIPE", HEAD_RECIPE.model_copy(update={"fewest_steps": 64}))
        assert staged.missing() and Study(models="resnet18.a1_in1k").missing()

    # Earlier releases did not record the head's recipe, and 0.1.0 gave small sets fewer steps.
    old, record = run.folder.rename(run.folder.with_name("small_cnn-old")), run.record.model_dump()
    record["spec"]["head"] = None
    files.write_json(old / "run.json", record | {"versions": {"subtype-shift": "0.2.0"}})
    assert [run.folder for run in staged.runs() + work.train(staged)] == [old, old]
    files.write_json(old / "run.json", record | {"versions": {"subtype-shift": "0.1.0"}})
    assert staged.missing() and Run.open(old).unseen


def test_two_writers_cannot_share_a_run(study):
    with (
        exclusive(study.runs()[0].folder),
        pytest.raises(SubtypeShiftError, match="Another"),
    ):
        work.train(study, Machine("cpu"))


def test_the_reference_runs_reach_their_targets():
    for run, target in zip(Study().runs(), (0.64, 0.78), strict=True):
        assert run.shipped and run.comparable and len(run.sweep(Study().sweep).rows) >= 2000
        assert [len(run.predictions(split)) for split in SPLITS] == [27_000, 3000, 6000, 4000]
        assert split_metrics(run.seen)["accuracy"] >= target


@pytest.mark.parametrize("control", [name for name in CONTROLS if name != "remedies"])
def test_every_control_is_shipped(control):
    """Of the remedies' other trainings only the metrics are, which test_leaderboard.py checks."""
    variants = CONTROLS[control](Study())
    assert len(finished(variants)) == len(variants)


def test_shipped_runs_keep_their_names_and_their_size():
    manifest_in = cache(lambda folder: Manifest.load(folder / MANIFEST_FILE))
    for run in list_runs([SHIPPED_RESULTS]):
        if run.imported:
            assert imported_folder(SHIPPED_RESULTS, run.record.split, run.spec) == run.folder
            continue
        whole = manifest_in(run.folder.parent)
        assert run_folder(SHIPPED_RESULTS, whole, run.record.spec) == run.folder
        assert (
            run.unseen.subtypes.tolist()
            == split_for(whole, run.record.spec).rows("test_unseen")["subtype"].tolist()
        )
    assert (
        sum(path.stat().st_size for path in SHIPPED_RESULTS.rglob("*.*") if path.is_file()) < 50e6
    )


def test_a_compressed_manifest_reads_like_a_plain_one_and_damage_is_named(tmp_path):
    run = Study(benchmark="tiny-imagenet").runs()[0]
    stored = (run.folder.parent / f"{MANIFEST_FILE}.bz2").read_bytes()
    (tmp_path / f"{MANIFEST_FILE}.bz2").write_bytes(stored[:-50])
    with pytest.raises(SubtypeShiftError, match=r"json\.bz2 is damaged"):
        Manifest.load(tmp_path / MANIFEST_FILE)
    (tmp_path / MANIFEST_FILE).write_bytes(bz2.decompress(stored))
    assert Manifest.load(tmp_path / MANIFEST_FILE).digest == run.manifest.digest
