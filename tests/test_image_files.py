"""Decoding, the cache, and training from it."""

import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.data import cache
from subtype_shift.data.decoding import UnreadableImageError, as_evaluated, decode, open_rgb
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import work as launch
from subtype_shift.study.dataset import Dataset
from subtype_shift.training.machine import Machine

RED, BLUE, GREY, WHITE = (200, 30, 30), (30, 30, 200), (120,) * 3, (255,) * 3


def flag(top=RED, bottom=BLUE, size=(90, 60)):
    image = Image.new("RGB", size, top)
    image.paste(bottom, (0, size[1] // 2, *size))
    return image


def save_rotated(path):
    (exif := Image.Exif())[0x0112] = 6  # to be shown turned clockwise
    flag().rotate(90, expand=True).save(path, exif=exif)


def save_mistyped_exif(path):
    """Turned as above, and with text in XResolution, which should be a fraction."""
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    flag().rotate(90, expand=True).save(path, exif=exif)


def save_transparent(path):
    image = flag().convert("RGBA")
    image.paste((0, 0, 0, 0), (0, 30, 90, 60))
    image.save(path, "PNG")


ODD_FILES = {
    "greyscale": (lambda path: flag(GREY, WHITE).convert("L").save(path), GREY, WHITE),
    "cmyk": (lambda path: flag().convert("CMYK").save(path), RED, BLUE),
    "rgba": (save_transparent, RED, WHITE),
    "rotated": (save_rotated, RED, BLUE),
    "mistyped exif": (save_mistyped_exif, RED, BLUE),
    "garbled exif": (lambda path: flag().save(path, "PNG", exif=b"Exif\0\0nonsense"), RED, BLUE),
    "png": (lambda path: flag().save(path, "PNG"), RED, BLUE),
    "palette": (lambda path: flag().quantize(4).save(path, "GIF"), RED, BLUE),
    "16-bit": (lambda p: Image.new("I;16", (9, 9), 120 * 257).save(p, "PNG"), GREY, GREY),
    "large": (lambda path: flag(size=(3000, 2000)).save(path), RED, BLUE),
}


@pytest.mark.parametrize("kind", ODD_FILES)
def test_an_odd_file_looks_as_it_should(tmp_path, kind):
    save, top, bottom = ODD_FILES[kind]
    save(tmp_path / "a.JPEG")
    pixels = decode(str(tmp_path / "a.JPEG"), 64)
    assert pixels.shape == (64, 64, 3)
    np.testing.assert_allclose(pixels[[8, 8, 56], [8, 56, 8]], [top, top, bottom], atol=6)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_each_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation, name):
    (exif := Image.Exif())[0x0112] = orientation
    noise = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        expected = ImageOps.exif_transpose(image)
    np.testing.assert_array_equal(open_rgb(str(tmp_path / name)), expected)


def test_any_failure_in_pillow_names_the_file(tmp_path, monkeypatch):
    flag().save(tmp_path / "a.png")
    monkeypatch.setattr(Image.Image, "convert", lambda *_: struct.pack("H", -1))
    with pytest.raises(UnreadableImageError, match=r"a\.png: .*65535"):
        decode(str(tmp_path / "a.png"), 32)


def test_evaluation_sees_what_torchvisions_resize_and_crop_give(tmp_path):
    from torchvision.transforms import functional

    noise = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((400, 320), Image.Resampling.BICUBIC).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        expected = functional.center_crop(functional.resize(image, 256), 224)
    ours = as_evaluated(decode(str(tmp_path / "a.png"), 256)[None])[0]
    np.testing.assert_allclose(ours, np.asarray(expected), atol=2)


def paths_in(study, split):
    dataset = Dataset(study)
    paths = dataset.catalog.table.set_index("source")["path"]
    return [Path(path) for path in paths[dataset.manifest.rows(split)["source"]]]


def pixels_of(study, split="train"):
    dataset = Dataset(study)
    return np.asarray(dataset.decoded(Machine()).read(dataset.manifest.rows(split)["source"]))


def test_the_cache_holds_each_image_and_decodes_it_once(tiny_study, monkeypatch):
    paths, decoded = paths_in(tiny_study, "train"), []
    expected = [decode(str(path), 64) for path in paths]
    monkeypatch.setattr(cache, "decode", lambda *given: decoded.append(given) or decode(*given))
    with ThreadPoolExecutor(2) as jobs:
        for pixels in jobs.map(pixels_of, [tiny_study] * 2):
            np.testing.assert_array_equal(pixels, expected)
    assert len(decoded) == len(set(decoded)) == 44 * 10 + 88 * 2

    shard = next((tiny_study.store / "cache").glob("*/*.rgb"))
    shard.write_bytes(shard.read_bytes()[:100])
    np.testing.assert_array_equal(pixels_of(tiny_study), expected)
    assert shard.stat().st_size != 100

    flag().save(paths[0])
    expected[0] = decode(str(paths[0]), 64)
    np.testing.assert_array_equal(pixels_of(tiny_study), expected)
    assert len(decoded) <= 44 * 10 + 88 * 2 + 20


def test_unreadable_images_are_all_listed_before_training(tiny_study):
    bad = [paths_in(tiny_study, split)[0] for split in ("train", "seen_val", "test_unseen")]
    for path, content in zip(bad, [b"", b"<html>", bad[2].read_bytes()[:900]], strict=True):
        path.write_bytes(content)
    with pytest.raises(SubtypeShiftError, match=r"cannot be read \(3\)") as error:
        launch.train(tiny_study)
    assert all(str(path) in str(error.value) for path in bad)
    assert not list(tiny_study.store.glob("tiny-imagenet/*/*"))
    study = tiny_study.varied(leave_out=re.split("--leave-out ", str(error.value))[1])
    (run,) = launch.train(study)
    assert len(run.manifest.table) == 44 * 10 + 88 * 2 - 3
    assert study.varied(data=None, leave_out=None).sweeps()  # the store remembers both


def test_too_little_disk_is_found_before_decoding(tiny_study, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=cache.SPARE_BYTES + 616 * 64 * 64 * 3 - 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.delattr(cache, "decode")
    with pytest.raises(SubtypeShiftError, match=r"Too little disk.*--cache-dir"):
        launch.train(tiny_study)


@pytest.mark.parametrize("size", [64, 224])
def test_a_model_learns_from_folders_and_keeps_no_imagenet_pixel(tiny_study, size):
    (run,) = launch.train(tiny_study.varied(image_size=size, epochs=5, batch_size=32))
    assert split_metrics(run.seen)["accuracy"] > 0.5
    assert [pixels.size for pixels in run.thumbnails().values()] == [0] * len(run.thumbnails())
    assert run.scaled_down and not list(run.folder.glob(".*.partial"))


def test_unseen_images_have_no_say_in_training(tiny_study, tmp_path):
    (first,) = launch.train(tiny_study)
    for number, path in enumerate(paths_in(tiny_study, "test_unseen")):
        flag(top=(number, 0, 0), size=(64 + number, 64)).save(path)
    (second,) = launch.train(tiny_study.varied(runs_dir=tmp_path / "second"))
    np.testing.assert_array_equal(first.seen.logits, second.seen.logits)
    assert not np.array_equal(first.unseen.logits, second.unseen.logits)
