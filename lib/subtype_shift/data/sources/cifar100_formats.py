"""Decoders for the three forms in which CIFAR-100 is published."""

import io
import pickletools
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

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
