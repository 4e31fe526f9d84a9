import os
import shutil
from pathlib import Path

import pytest

import miniatures
from subtype_shift.data import glyphs
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.jobs.work import train
from subtype_shift.study import Study
from subtype_shift.training.machine import Machine


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("SUBTYPE_SHIFT_TEST_DATA")):
        pytest.skip("SUBTYPE_SHIFT_TEST_DATA does not name a folder of real data")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def catalog():
    """Glyphs with few images, in place of the full benchmark within this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(glyphs, "IMAGES_PER_SUBTYPE", {"train": 20, "test": 6})
        small = glyphs.glyphs_catalog()
        smaller = BENCHMARKS["glyphs"]._replace(catalog=lambda _: small, images_per_subtype=20)
        patch.setitem(BENCHMARKS, "glyphs", smaller)
        yield small


@pytest.fixture(scope="session")
def shared_study(tmp_path_factory, catalog):
    study = Study(
        benchmark="glyphs",
        models=["small_cnn"],
        cheap_model="small_cnn",
        epochs=4,
        corruption_images=40,
        resamples=20,
        runs_dir=tmp_path_factory.mktemp("runs"),
    )
    train(study, Machine("cpu"))
    study.sweeps(Machine("cpu"))
    return study


@pytest.fixture
def study(shared_study, tmp_path):
    """A trained and swept study in a store of its own, which a test may damage."""
    shutil.copytree(shared_study.store, tmp_path / "runs")
    return shared_study.varied(runs_dir=tmp_path / "runs")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Keeps unpacked archives and lists of faults out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user-cache")))
        yield


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache folder, for one test."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return miniatures.tiny_imagenet(tmp_path_factory.mktemp("data") / "tiny-imagenet-200")


@pytest.fixture
def tiny_study(tiny_folder, tmp_path, own_cache):
    """Untrained, on its own copy of a miniature Tiny-ImageNet."""
    return Study(
        benchmark="tiny-imagenet",
        models=["small_cnn"],
        images_per_subtype=10,
        epochs=2,
        corruption_images=17,
        resamples=20,
        data=shutil.copytree(tiny_folder, tmp_path / "data"),
        runs_dir=tmp_path / "runs",
    )
