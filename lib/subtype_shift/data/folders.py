"""Finding class folders and their images. Nothing here opens an image."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.errors import SubtypeShiftError

# HEIC cannot be decoded, but is listed so that it is reported and not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif", ".heic"),
)
SEARCH_DEPTH = 6


class Listing(NamedTuple):
    """A folder's subfolders and files, without hidden ones."""

    path: Path
    folders: list[str]
    files: list[str]


class Pool(NamedTuple):
    """The training or the test images of one subtype."""

    subtype: str
    supertype: str
    side: str
    pool: str
    paths: list[str]


def listing(path: Path) -> Listing:
    with os.scandir(path) as found:
        entries = [e for e in found if not e.name.startswith((".", "__MACOSX", "@eaDir"))]
    folders = sorted(entry.name for entry in entries if entry.is_dir())
    return Listing(path, folders, [entry.name for entry in entries if not entry.is_dir()])


def data_folder(request: Request, expected: str) -> Path:
    if request.data is None:
        raise SubtypeShiftError(f"{request.spec.benchmark} needs --data: a folder with {expected}.")
    if not request.data.is_dir():
        fault = "is not a folder" if request.data.exists() else "does not exist"
        raise SubtypeShiftError(f"{request.data} {fault}. Give --data a folder with {expected}.")
    return request.data


def search(root: Path, class_folder: re.Pattern[str]) -> Iterator[Listing]:
    """List `root` and the folders below it, following links but not entering class folders."""
    level, visited = [root], set()
    for _ in range(SEARCH_DEPTH):
        below = []
        for path in level:
            if (real := path.resolve()) not in visited and os.access(real, os.R_OK | os.X_OK):
                visited.add(real)
                yield (found := listing(path))
                below += [path / name for name in found.folders if not class_folder.fullmatch(name)]
        level = below


def at_most_one(candidates: list[Path], what: str) -> Path | None:
    if len(candidates) > 1:
        raise SubtypeShiftError(
            f"Both {candidates[0]} and {candidates[1]} look like {what}. Give --data a folder that "
            "holds only one; it may hold links."
        )
    return candidates[0] if candidates else None


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def images_in(folder: Path) -> list[str]:
    """Return a folder's images in numeric order (2 before 10), or [] if it does not exist."""
    names = filter(is_image, listing(folder).files) if folder.is_dir() else []
    prefix = f"{folder}{os.sep}"
    return [prefix + name for name in sorted(names, key=lambda n: (n.rindex("."), n))]


def stem(path: str) -> str:
    return path[path.rfind(os.sep) + 1 : path.rindex(".")]


def image_id(pool: str, key: str, path: str) -> str:
    """Return an id that is the same in every layout of a dataset. `key` is the subtype's id."""
    return f"{pool}/{key}_{stem(path).removeprefix(f'{key}_')}"


def catalog_of(pools: Iterable[Pool], request: Request) -> Catalog:
    """Apply the cap on training images and then `leave_out`, so that leaving an image out never
    brings another in."""
    groups, counts, sources, paths = [], [], [], []
    for group in pools:
        cap = request.spec.images_per_subtype if group.pool == "train" else None
        key = group.subtype.partition("_")[0]
        ids = {image_id(group.pool, key, path): path for path in group.paths[:cap]}
        kept = request.leave_out.remaining(ids)
        if not request.leave_out.lists(group.subtype, key):
            groups.append(group[:4])
            counts.append(len(kept))
            sources += kept
            paths += [ids[name] for name in kept]
    table = pd.DataFrame(groups, columns=list(Pool._fields[:4]))
    table = table.loc[table.index.repeat(counts)].reset_index(drop=True)
    return Catalog(table.assign(source=sources, path=paths))
