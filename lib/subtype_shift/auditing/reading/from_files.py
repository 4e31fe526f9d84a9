"""A table from a file, whose kind is told by its first bytes."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from subtype_shift import files
from subtype_shift.auditing.reading.columns import Columns, Header, check_size
from subtype_shift.auditing.reading.from_memory import from_arrays, from_frame
from subtype_shift.auditing.reading.from_text import read_text
from subtype_shift.errors import SubtypeShiftError

NOT_READ = (
    ".xlsx",
    ".xls",
    ".ods",
    ".pkl",
    ".pickle",
    ".pt",
    ".pth",
    ".npy",
    ".json",
    ".gz",
    ".zip",
)


def read_file(path: Path) -> Columns:
    if not path.is_file():
        raise SubtypeShiftError("It is a folder." if path.is_dir() else "There is no such file.")
    if path.suffix.lower() in NOT_READ:
        raise SubtypeShiftError(
            f"A {path.suffix} file is not read. Save it as CSV, TSV, Parquet or NPZ."
        )
    with path.open("rb") as file:
        start = file.read(4)
    reader = {b"PAR1": _read_parquet, b"PK\x03\x04": _read_npz}.get(start, read_text)
    try:
        return reader(path)
    except (SubtypeShiftError, PermissionError):
        raise
    except (*files.DECODING_ERRORS, pa.ArrowException) as error:
        raise SubtypeShiftError(f"It is damaged or incomplete ({str(error)[:120]}).") from None


def _read_parquet(path: Path) -> Columns:
    with pq.ParquetFile(path) as file:
        names = file.schema_arrow.names
        header = Header.read(names)
        check_size(file.metadata.num_rows, len(header.places))
        table = file.read([names[place] for place in (*header.text.values(), *header.places)])
    frame = table.to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True)
    return replace(from_frame(frame), ignored=header.ignored)


def _read_npz(path: Path) -> Columns:
    with zipfile.ZipFile(path) as archive:
        room = 0
        for member in archive.namelist():
            shape, dtype = _array_header(archive, member)
            if dtype.hasobject:
                raise SubtypeShiftError(
                    f"{member.removesuffix('.npy')!r} holds Python objects, which only unpickling "
                    "could load. Save it with .astype(str)."
                )
            # Text counts too, at a number for every 16 characters.
            room += math.prod(shape) * (dtype.itemsize // 64 if dtype.kind in "SUV" else 1)
            if shape and shape[0]:
                check_size(shape[0], room // shape[0])
    with np.load(path, allow_pickle=False) as arrays:
        return from_arrays(dict(arrays))


def _array_header(archive: zipfile.ZipFile, member: str) -> tuple[tuple[int, ...], np.dtype]:
    with archive.open(member) as file:
        formats = np.lib.format
        first = formats.read_magic(file) == (1, 0)
        shape, _, dtype = (
            formats.read_array_header_1_0 if first else formats.read_array_header_2_0
        )(file)
    return shape, dtype
