"""Getting a dataset into the user's cache folder: checksummed downloads, and unpacking."""

import hashlib
import shutil
import tarfile
import time
import zipfile
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

PAUSES = (1, 2, 4)  # seconds before each retry; a try that gets further starts the count again
RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
TIMEOUT = 30  # seconds of silence
NEXT_STEP = "Try again, or fetch it yourself and name its folder with --data."


class _TemporaryFailure(Exception):
    """Another try may succeed."""


def download(url: str, sha256: str) -> Path:
    """Return the cached file, fetching it first if need be. Only a verified file gets its name."""
    path = user_cache_path("subtype-shift") / url.rsplit("/", 1)[-1]
    if _matches(path, sha256):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not _matches(path, sha256):  # another process may have fetched it meanwhile
                partial = path.with_name(f"{path.name}.part")
                _fetch_with_retries(url, partial, sha256)
                partial.replace(path)
    except requests.exceptions.ProxyError:
        cause = "the proxy refused it or cannot be reached; check https_proxy and no_proxy"
    except (_TemporaryFailure, OSError) as error:
        cause = str(error)
    else:
        return path
    raise SubtypeShiftError(f"Could not download {url} to {path.parent}: {cause}. {NEXT_STEP}")


def _fetch_with_retries(url: str, partial: Path, sha256: str) -> None:
    partial.touch()
    failures, furthest = 0, 0
    while True:
        try:
            return _fetch(url, partial, sha256)
        except _TemporaryFailure:
            if (size := partial.stat().st_size) > furthest:
                failures, furthest = 0, size
            if failures == len(PAUSES):
                raise
            time.sleep(PAUSES[failures])
            failures += 1


def _fetch(url: str, partial: Path, sha256: str) -> None:
    """Complete and verify `partial`, or raise an error."""
    try:
        start, length = _append(url, partial)
    except (requests.exceptions.ProxyError, requests.exceptions.SSLError):
        raise
    except (requests.ConnectionError, requests.Timeout):
        raise _TemporaryFailure("the server cannot be reached") from None
    except urllib3.exceptions.HTTPError:
        start, length = 0, None
    if _matches(partial, sha256):
        return
    size = partial.stat().st_size
    if length is None or size < start + length:
        raise _TemporaryFailure(f"the connection was cut after {size:,} bytes, which are kept")
    partial.write_bytes(b"")
    if start:
        raise _TemporaryFailure("the part that was downloaded earlier is damaged")
    raise SubtypeShiftError(f"{url} arrived whole, but failed its checksum. {NEXT_STEP}")


def _append(url: str, partial: Path) -> tuple[int, int | None]:
    """Request the rest of the file. Return where the reply starts, and its length if stated."""
    start = partial.stat().st_size
    headers = {"Accept-Encoding": "identity", "Range": f"bytes={start}-"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as reply:
        if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return start, 0
        if reply.status_code in RETRIED_STATUSES:
            raise _TemporaryFailure(f"the server answered {reply.status_code} {reply.reason}")
        reply.raise_for_status()
        if reply.status_code != HTTPStatus.PARTIAL_CONTENT:  # the server cannot resume
            start = 0
        length = reply.raw.length_remaining
        total = None if length is None else start + length
        with (
            partial.open("ab" if start else "wb") as file,
            tqdm(desc=partial.stem, total=total, initial=start, unit="B", unit_scale=True) as bar,
        ):
            # Some servers label a .tar.gz as gzip-encoded, and decoding would change its checksum.
            for block in reply.raw.stream(decode_content=False):
                bar.update(file.write(block))
    return start, length


def _matches(path: Path, sha256: str) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def unpacked(archives: list[Path]) -> Path:
    """Unpack the archives into one folder, which appears only when complete, and return it."""
    identity = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in archives]
    folder = user_cache_path("subtype-shift") / f"unpacked-{files.digest(identity)[:10]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            scratch = folder.with_suffix(".partial")
            shutil.rmtree(scratch, ignore_errors=True)
            for path in archives:
                with files.reading(path, "Check that the disk has room, or fetch it again."):
                    _extract(path, scratch)
            scratch.rename(folder)
    return folder


def _extract(path: Path, folder: Path) -> None:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    else:
        with tarfile.open(path) as tar:
            tar.extractall(folder, filter="data")
