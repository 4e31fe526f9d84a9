"""CIFAR-100 (Krizhevsky 2009) as a catalog, the same from any of its published forms."""

import hashlib
import io
import pickletools
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from PIL import Image

from subtype_shift import files
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.download import download
from subtype_shift.errors import SubtypeShiftError

URL = "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz"
SHA256 = "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"
IMAGES_PER_SUBTYPE = {"train": 500, "test": 100}
FETCH_AGAIN = "Fetch the dataset again, or leave out --data to download it."

HIERARCHY = {
    "aquatic_mammals": "beaver dolphin otter seal whale",
    "fish": "aquarium_fish flatfish ray shark trout",
    "flowers": "orchid poppy rose sunflower tulip",
    "food_containers": "bottle bowl can cup plate",
    "fruit_and_vegetables": "apple mushroom orange pear sweet_pepper",
    "household_electrical_devices": "clock keyboard lamp telephone television",
    "household_furniture": "bed chair couch table wardrobe",
    "insects": "bee beetle butterfly caterpillar cockroach",
    "large_carnivores": "bear leopard lion tiger wolf",
    "large_man-made_outdoor_things": "bridge castle house road skyscraper",
    "large_natural_outdoor_scenes": "cloud forest mountain plain sea",
    "large_omnivores_and_herbivores": "camel cattle chimpanzee elephant kangaroo",
    "medium_mammals": "fox porcupine possum raccoon skunk",
    "non-insect_invertebrates": "crab lobster snail spider worm",
    "people": "baby boy girl man woman",
    "reptiles": "crocodile dinosaur lizard snake turtle",
    "small_mammals": "hamster mouse rabbit shrew squirrel",
    "trees": "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "vehicles_1": "bicycle bus motorcycle pickup_truck train",
    "vehicles_2": "lawn_mower rocket streetcar tank tractor",
}
SUPERTYPE_OF = {name: parent for parent, names in HIERARCHY.items() for name in names.split()}
# The dataset numbers both kinds of label alphabetically.
SUBTYPES, SUPERTYPES = sorted(SUPERTYPE_OF), sorted(HIERARCHY)
COARSE_OF_FINE = np.array([SUPERTYPES.index(SUPERTYPE_OF[name]) for name in SUBTYPES])
IMAGE_BYTES = 3 * 32 * 32


class Records(NamedTuple):
    pixels: np.ndarray  # uint8 NHWC
    fine: np.ndarray
    coarse: np.ndarray


def _from_planes(planes: np.ndarray) -> np.ndarray:
    return planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)


def decode_binary(content: bytes) -> Records:
    """`train.bin` or `test.bin`: a coarse label, a fine label and the pixels, per image."""
    rows = np.frombuffer(content, np.uint8).reshape(-1, 2 + IMAGE_BYTES)
    return Records(_from_planes(rows[:, 2:]), fine=rows[:, 1], coarse=rows[:, 0])


def decode_python(content: bytes) -> Records:
    """`train` or `test` of the Python archive.

    These are pickles. Loading one could run code, so we only list its instructions and pick out
    the literals: the integers that follow each label key, and the one long string of pixels.
    """
    labels: dict[str, list[int]] = {"fine_labels": [], "coarse_labels": []}
    key, planes = "", b""
    for opcode, value, _ in pickletools.genops(content):
        if isinstance(value, str | bytes | bytearray):
            literal = value.encode("latin-1") if isinstance(value, str) else bytes(value)
            if len(literal) >= IMAGE_BYTES:
                planes = literal
            elif literal != b"latin1":  # Python 3 writes this after each bytes key
                key = literal.decode("latin-1")
        elif opcode.name.startswith("BININT") and key in labels and value is not None:
            labels[key].append(value)
    pixels = _from_planes(np.frombuffer(planes, np.uint8))
    return Records(pixels, np.array(labels["fine_labels"]), np.array(labels["coarse_labels"]))


def decode_parquet(content: bytes) -> Records:
    """A Hugging Face shard, with a PNG in each row of `img`."""
    table = pq.ParquetFile(io.BytesIO(content)).read()
    pngs = (cell["bytes"] for cell in table["img"].to_pylist())
    pixels = np.stack([np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) for png in pngs])
    return Records(pixels, table["fine_label"].to_numpy(), table["coarse_label"].to_numpy())


DECODERS = {".bin": decode_binary, ".parquet": decode_parquet, "": decode_python}


def cifar100_catalog(data: Path | None) -> Catalog:
    """Read the archive or folder `data`, or download the official archive when it is None."""
    location = data or download(URL, SHA256)
    parts = [part for path in _find_files(location) for part in _read_file(path)]
    table = pd.DataFrame(
        [
            (_image_id(image), SUBTYPES[fine], SUPERTYPE_OF[SUBTYPES[fine]], pool)
            for pool, records in parts
            for image, fine in zip(records.pixels, records.fine, strict=True)
        ],
        columns=["source", "subtype", "supertype", "pool"],
    )
    _check_complete(table, location)
    return Catalog(table, np.concatenate([records.pixels for _, records in parts]))


def _image_id(image: np.ndarray) -> str:
    # The forms share no file names or row order, so only its pixels can identify an image.
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def _find_files(location: Path) -> list[Path]:
    if location.is_file():
        return [location]
    if not location.is_dir():
        raise SubtypeShiftError(f"{location} does not exist. Name CIFAR-100's folder with --data.")
    subfolders = ("", "cifar-100-binary", "cifar-100-python", "cifar100", "cifar100/cifar100")
    forms = (
        ["train.bin", "test.bin"],
        ["train", "test"],
        ["train*.parquet", "test*.parquet"],
        ["cifar-100-binary.tar*"],
        ["cifar-100-python.tar*"],
    )
    for patterns in forms:
        for folder in (location / name for name in subfolders):
            found = [path for glob in patterns for path in folder.glob(glob) if path.is_file()]
            if found:
                return sorted(found)
    raise SubtypeShiftError(
        f"{location} holds no CIFAR-100: expected cifar-100-binary or cifar-100-python, packed "
        f"or unpacked, or train*.parquet and test*.parquet. {FETCH_AGAIN}"
    )


def _read_file(path: Path) -> Iterator[tuple[str, Records]]:
    with files.reading(path, FETCH_AGAIN):
        for name, content in _members(path):
            records = DECODERS[name.suffix](content)
            _check_records(records)
            yield "train" if name.stem.startswith("train") else "test", records


def _members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if path.suffix in DECODERS:
        yield PurePosixPath(path.name), path.read_bytes()
        return
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            if name.stem in IMAGES_PER_SUBTYPE and (file := archive.extractfile(member)):
                yield name, file.read()
        archive.fileobj.read(-1)  # gzip verifies its checksum only at the very end of the stream


def _check_records(records: Records) -> None:
    if not len(records.fine) or records.pixels.shape != (len(records.fine), 32, 32, 3):
        raise ValueError("expected one 32 x 32 colour image per label")
    known = np.isin(records.fine, range(len(SUBTYPES))).all()
    if not known or not np.array_equal(COARSE_OF_FINE[records.fine], records.coarse):
        raise ValueError("its labels do not follow CIFAR-100's hierarchy")


def _check_complete(table: pd.DataFrame, location: Path) -> None:
    for pool, expected in IMAGES_PER_SUBTYPE.items():
        counts = table.loc[table["pool"] == pool, "subtype"].value_counts()
        for subtype in SUBTYPES:
            if (count := counts.get(subtype, 0)) != expected:
                raise SubtypeShiftError(
                    f"{location} is not the whole of CIFAR-100: it has {count} {pool} images of "
                    f"{subtype!r}, not {expected}. {FETCH_AGAIN}"
                )
