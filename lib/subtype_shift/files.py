"""Writing and reading the files that this project stores."""

import errno
import hashlib
import json
import lzma
import math
import os
import tarfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from subtype_shift.errors import DamagedFileError, SubtypeShiftError

FORMAT_VERSION = 1
DECODING_ERRORS = (
    *(OSError, EOFError, KeyError, TypeError, ValueError, NotImplementedError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A path that is deleted afterwards. `clear_scratch` finds those of a killed process."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f".{uuid.uuid4().hex[:12]}.partial"
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def clear_scratch(folder: Path) -> None:
    """Only for whoever holds the folder's lock."""
    for leftover in folder.glob(".*.partial"):
        leftover.unlink()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is completely on disk."""
    try:
        with scratch_file(path.parent) as scratch:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise write_error(path, error.strerror) from None


def write_error(path: Path, cause: object) -> SubtypeShiftError:
    return SubtypeShiftError(
        f"Could not write {path} ({cause}). Make room on its disk, and run the same command again."
    )


@contextmanager
def reading(path: Path, next_step: str) -> Iterator[None]:
    """Turn a failure to read `path` into an error that names it and says what to do."""
    try:
        yield
    except SubtypeShiftError as error:
        raise SubtypeShiftError(f"{path}: {error}") from None
    except PermissionError:
        raise SubtypeShiftError(f"No permission to read {path}. Change its mode.") from None
    except FileNotFoundError:
        raise DamagedFileError(f"{path} is missing. {next_step}") from None
    except DECODING_ERRORS as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:120]
        raise DamagedFileError(f"{path} is damaged or incomplete ({cause}). {next_step}") from None


def check_version(version: int, newest: int = FORMAT_VERSION) -> None:
    if version not in range(1, newest + 1):
        raise SubtypeShiftError(
            f"its format is version {version}, and this release reads version {newest}. "
            "Upgrade subtype-shift."
        )


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def finite(value: float | None) -> float | None:
    """For JSON, which has no NaN or infinity."""
    return float(value) if value is not None and math.isfinite(value) else None


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
    write_text(path, text + "\n")


def read_json(path: Path, newest: int = FORMAT_VERSION) -> dict[str, Any]:
    content = dict(json.loads(path.read_bytes()))
    check_version(content.pop("format_version"), newest)
    return content


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    check_version(int(arrays.pop("format_version")))
    return arrays


def digest(content: object) -> str:
    """The SHA-256 of JSON-like content, the same on every platform and library version."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
