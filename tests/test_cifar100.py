import hashlib
import io
import pickle
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from subtype_shift.cli import main
from subtype_shift.data import download
from subtype_shift.data.sources import cifar100
from subtype_shift.data.sources.cifar100 import COARSE_OF_FINE, cifar100_catalog
from subtype_shift.data.splits import make_split
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS
from subtype_shift.specs import SplitSpec
from subtype_shift.study import Study

SPEC = SplitSpec(benchmark="cifar100", val_fraction=0.5)
COUNTS = {"train": 2, "test": 1}


def png(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "PNG")
    return {"bytes": buffer.getvalue(), "path": None}


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    """A miniature of the dataset in each published form."""
    root, generator = tmp_path_factory.mktemp("forms"), np.random.default_rng(0)
    binary, python, parquet = (root / n for n in ("cifar-100-binary", "cifar-100-python", "hub"))
    for folder in (binary, python, parquet):
        folder.mkdir()
    for pool, count in COUNTS.items():
        fine = np.tile(np.arange(100), count)
        coarse, pixels = (
            COARSE_OF_FINE[fine],
            generator.integers(256, size=(len(fine), 32, 32, 3), dtype="u1"),
        )
        planes = pixels.transpose(0, 3, 1, 2).reshape(len(fine), -1)
        (binary / f"{pool}.bin").write_bytes(np.c_[coarse, fine, planes].astype("u1").tobytes())
        content = {
            b"fine_labels": fine.tolist(),
            b"coarse_labels": coarse.tolist(),
            b"data": planes,
        }
        (python / pool).write_bytes(pickle.dumps(content, protocol=2))
        columns = {
            "img": [png(p) for p in pixels[::-1]],
            "fine_label": fine[::-1],
            "coarse_label": coarse[::-1],
        }
        pq.write_table(pa.table(columns), parquet / f"{pool}-00000-of-00001.parquet")
    for folder in (binary, python):
        with tarfile.open(root / f"{folder.name}.tar.gz", "w:gz") as archive:
            archive.add(folder, folder.name)
    return root


@pytest.fixture
def miniature(monkeypatch):
    monkeypatch.setattr(cifar100, "IMAGES_PER_SUBTYPE", COUNTS)


def test_every_form_gives_the_same_split_and_pixels(forms, miniature):
    catalogs = [cifar100_catalog(path) for path in [forms, *forms.iterdir()]]
    assert len(catalogs) == 6
    assert len({make_split(catalog, SPEC).digest for catalog in catalogs}) == 1
    sources = catalogs[0].table["source"]
    assert all((catalog.read(sources) == catalogs[0].pixels).all() for catalog in catalogs)


@pytest.mark.parametrize(
    "name",
    [
        "cifar-100-binary.tar.gz",
        "cifar-100-binary/train.bin",
        "cifar-100-python/train",
        "hub/train-00000-of-00001.parquet",
    ],
)
def test_a_truncated_file_is_named(forms, tmp_path, name):
    damaged = tmp_path / (forms / name).name
    damaged.write_bytes((forms / name).read_bytes()[:-1000])
    with pytest.raises(SubtypeShiftError, match=f"{damaged.name} is damaged.*Fetch"):
        cifar100_catalog(tmp_path)


def test_missing_and_incomplete_datasets(forms, tmp_path):
    for path, cause in {
        tmp_path / "x": "not exist",
        tmp_path: "holds no",
        forms: "not the whole",
    }.items():
        with pytest.raises(SubtypeShiftError, match=cause):
            cifar100_catalog(path)


def test_a_pickle_is_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "train").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(SubtypeShiftError):
        cifar100_catalog(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_the_download_is_checked_and_cached(forms, miniature, tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=forms))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    name = "cifar-100-binary.tar.gz"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(cifar100, "URL", f"http://127.0.0.1:{server.server_port}/{name}")
    with pytest.raises(SubtypeShiftError, match="checksum"):
        cifar100_catalog(None)
    monkeypatch.setattr(cifar100, "SHA256", hashlib.sha256((forms / name).read_bytes()).hexdigest())
    assert len(cifar100_catalog(None).table) == 300
    server.shutdown()
    server.server_close()
    assert len(cifar100_catalog(None).table) == 300


def test_the_real_dataset_gives_the_shipped_split(test_data):
    manifest = make_split(cifar100_catalog(test_data / "data" / "cifar100"), Study().split)
    assert [len(manifest.rows(split)) for split in SPLITS] == [27_000, 3000, 6000, 4000]
    assert manifest.digest == Study().runs()[0].manifest.digest


def test_leave_out_is_refused_and_not_ignored(forms, miniature, tmp_path, capsys):
    (listed := tmp_path / "out.txt").write_text("shark\n")
    options = ["--data", str(forms), "--val-fraction", "0.5", "--out", str(tmp_path)]
    assert main(["split", "cifar100", *options, "--leave-out", str(listed)]) == 1
    assert "leave_out is for datasets of image files" in capsys.readouterr().err
