"""Decoding each image file once, into raw pixels on disk.

A shard is a file with one subtype's training or test images. So splits and benchmarks share the
shards that they have in common, and an interrupted build keeps those that it finished.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.decoding import STORED_SIZES, UnreadableImageError, decode
from subtype_shift.data.leaving_out import LeaveOut
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import usable_cores

DECODER_VERSION = 1  # part of every shard's name
SPARE_BYTES = 200_000_000  # a full cache should not leave the disk without room for a checkpoint


class Cache:
    """The shards that hold some images of a catalog of files."""

    def __init__(self, catalog: Catalog, sources: pd.Series, image_size: int, root: Path) -> None:
        self.size = STORED_SIZES[image_size]
        self.folder = root / f"{self.size}px"
        table, pools = catalog.table, ["subtype", "pool"]
        needed = table.assign(used=table["source"].isin(sources)).groupby(pools)["used"]
        self.table = table[needed.transform("any")].sort_values([*pools, "source"])
        groups = self.table.groupby(pools)
        self.shards = {self._name(rows["path"].tolist()): rows for _, rows in groups}

    def _name(self, paths: list[str]) -> Path:
        """A changed file gives another name, so stale pixels are never read."""
        identity = [DECODER_VERSION, [(path, _stamp(path)) for path in paths]]
        return self.folder / f"{files.digest(identity)[:24]}.rgb"

    def lacking(self) -> dict[Path, int]:
        """The shards still to write, and their sizes in bytes."""
        sizes = {shard: len(rows) * self.size**2 * 3 for shard, rows in self.shards.items()}
        return {s: size for s, size in sizes.items() if not s.exists() or s.stat().st_size != size}

    def decoded(self, leave_out: LeaveOut) -> Catalog:
        """The catalog with its pixels. One process builds at a time, and the others wait."""
        if self.lacking():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):
                files.clear_scratch(self.folder)
                check_room(sum(self.lacking().values()), self.folder)
                leave_out.refuse_others(self._build(), "Some images cannot be read")
        counts = {shard: len(rows) for shard, rows in self.shards.items()}
        pixels = StoredRows.of(counts, (self.size, self.size, 3), np.uint8)
        return Catalog(self.table.reset_index(drop=True), pixels)

    def _build(self) -> dict[str, str]:
        """Write every lacking shard that can be written, and return what could not be read."""
        lacking = list(self.lacking())
        with ThreadPoolExecutor(usable_cores()) as pool:  # Pillow releases the GIL
            results = pool.map(self._write, lacking)
            shown = tqdm(results, "decoding", len(lacking), unit="shard", disable=not lacking)
            return dict(fault for faults in shown for fault in faults.items())

    def _write(self, shard: Path) -> dict[str, str]:
        rows, faults = self.shards[shard], {}
        with suppress(UnreadableImageError), files.atomic(shard) as new, new.open("wb") as file:
            for source, path in zip(rows["source"], rows["path"], strict=True):
                try:
                    file.write(decode(path, self.size).tobytes())
                except UnreadableImageError as error:
                    faults[source] = str(error)
            if faults:
                raise UnreadableImageError  # so that the shard is not stored
        return faults


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of a million files is slow)
    except OSError:
        return None  # decoding will report it
    return status.st_size, status.st_mtime_ns


def check_room(needed: int, folder: Path) -> None:
    if needed and needed + SPARE_BYTES > (free := free_bytes(folder)):
        raise SubtypeShiftError(
            f"Too little disk for the cache of decoded images: it needs "
            f"{(needed + SPARE_BYTES) / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f} GB "
            "free. Make room, or choose another place with --cache-dir."
        )


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
