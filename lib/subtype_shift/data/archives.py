"""Unpacking a dataset's archives into the user's cache folder, once."""

import shutil
import tarfile
import zipfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from subtype_shift import files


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
        return
    try:
        with tarfile.open(path) as tar:
            tar.extractall(folder, filter="data")
    except tarfile.TarError as error:
        raise ValueError("not a whole tar archive") from error
