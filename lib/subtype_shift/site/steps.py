"""The steps of a build: doing them side by side, and keeping their files for the next build."""

import os
import sys
import zipfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from subtype_shift import files
from subtype_shift.locations import usable_cores

MOST_BYTES = 300_000_000  # several whole builds
FORMAT_VERSION = 1  # part of each name, so that another format is never opened


def announce(line: str) -> None:
    print(f"{line}\n", end="", file=sys.stderr)  # in one piece, since threads share the terminal


def in_parallel[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """After a failure or Ctrl-C, the jobs that have not started are dropped."""
    with ThreadPoolExecutor(min(4, usable_cores() + 1)) as pool:
        return list(pool.map(work, jobs))


@dataclass(frozen=True)
class BuildCache:
    """A folder with a zip file for each key. Past `most_bytes`, the least recently used go."""

    folder: Path
    most_bytes: int = MOST_BYTES

    def get(self, key: str) -> dict[str, bytes] | None:
        """The files kept under a key, or None if they are absent or damaged."""
        with suppress(*files.DECODING_ERRORS, RuntimeError):
            with zipfile.ZipFile(self._path(key)) as archive:
                found = {name: archive.read(name) for name in archive.namelist()}
                whole = archive.comment == _seal(key, found)
            os.utime(self._path(key))
            return found if whole else None
        return None

    def put(self, key: str, contents: Mapping[str, bytes]) -> None:
        """Keep files under a key. If the disk refuses, the build goes on without."""
        try:
            with files.atomic(self._path(key)) as scratch, zipfile.ZipFile(scratch, "w") as archive:
                archive.comment = _seal(key, contents)
                for name, content in contents.items():
                    archive.writestr(name, content)
        except (OSError, ValueError) as error:
            announce(f"This step is not kept for the next build: {error}")
        with suppress(OSError):  # another build may be trimming too
            self._trim()

    def _path(self, key: str) -> Path:
        return self.folder / f"v{FORMAT_VERSION}-{key}.zip"

    def _trim(self) -> None:
        paths = [*self.folder.glob("v*-*.zip"), *self.folder.glob(".*.partial")]
        total = 0
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
            total += path.stat().st_size
            if total > self.most_bytes:
                path.unlink()


def _seal(key: str, contents: Mapping[str, bytes]) -> bytes:
    """A zip file has a checksum for each member, but none for its list of members."""
    return files.digest([key, sorted(contents)]).encode()
