"""Cataloguing and splitting many files, beside `ImageFolder`'s scan, which only lists them."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measuring import isolated, peak_gigabytes, show
from subtype_shift.data.catalog import Request
from subtype_shift.data.class_lists import synsets
from subtype_shift.data.folders import Pool, catalog_of
from subtype_shift.data.splits import make_split
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset

FILES = 500_000


def pools(root: Path, count: int) -> list[Pool]:
    """Living-17 with about `count` images, a tenth of them for validation."""
    sizes = {"train": count * 9 // 10 // 34, "val": count // 10 // 68}
    return [
        Pool(
            wnid,
            supertype,
            side,
            part.replace("val", "test"),
            [f"{root}/{part}/{wnid}/{wnid}_{n}.JPEG" for n in range(size)],
        )
        for wnid, supertype, side in synsets("living17")
        for part, size in sizes.items()
        if side == "seen" or part == "val"
    ]


def from_files(root: Path) -> None:
    Dataset(Study(benchmark="living17", data=root)).manifest.save(root / "manifest.json")


def from_names(root: Path, count: int) -> None:
    spec = Study(benchmark="living17").split
    make_split(catalog_of(pools(root, count), Request(spec)), spec).save(root / "manifest.json")


def scan(root: Path) -> None:
    from torchvision.datasets import ImageFolder

    for part in ("train", "val"):
        ImageFolder(root / part)


def measured(work: Callable[..., None], *arguments: object) -> tuple[str, str]:
    started = time.perf_counter()
    work(*arguments)
    return f"{time.perf_counter() - started:.1f}", f"{peak_gigabytes():.2f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for pool in pools(root, FILES):
            Path(pool.paths[0]).parent.mkdir(parents=True)
            for path in pool.paths:
                os.close(os.open(path, os.O_CREAT))
        rows = [
            (
                f"ImageFolder's scan of {FILES:,} files, with its imports",
                *isolated(measured, scan, root),
            ),
            (f"Catalogue, split and save {FILES:,} files", *isolated(measured, from_files, root)),
            *(
                (f"The same from {count:,} names", *isolated(measured, from_names, root, count))
                for count in (FILES, 10 * FILES)
            ),
        ]
    show(rows, "Job", "Seconds", "Peak GB")
