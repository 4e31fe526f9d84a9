"""A user's own images: supertype/subtype/image, or class folders with a hierarchy file."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from subtype_shift import files
from subtype_shift.data import folders
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.delimited import tidy
from subtype_shift.data.hierarchy import read_hierarchy
from subtype_shift.data.leaving_out import refuse
from subtype_shift.errors import SubtypeShiftError

EXPECTED = "supertype/subtype/image, or with class folders and a hierarchy file"
SPLIT_FOLDERS = {"train", "val", "valid", "validation", "test"}
Class = tuple[str, str, Path]  # a supertype, a subtype, and a folder of its images


def own_catalog(request: Request) -> Catalog:
    table = _images(request)
    if dataset_id(table) != request.spec.dataset:
        raise SubtypeShiftError(
            f"The images in {request.data} are not those of dataset {request.spec.dataset}. Name "
            "those with --data, or leave the parameter `dataset` out."
        )
    if cap := request.spec.images_per_subtype:
        table = table.groupby("subtype").head(cap)
    return Catalog(table.assign(side="any", pool="any").reset_index(drop=True))


def identify(request: Request) -> str:
    """A name that changes with any image or label, and not with where the folder is."""
    return dataset_id(_images(request))


def dataset_id(table: pd.DataFrame) -> str:
    return files.digest([table[name].tolist() for name in ("source", "subtype", "supertype")])[:10]


def _images(request: Request) -> pd.DataFrame:
    """An image is named by its content, so that a copy can never be on both sides of a split."""
    root, faults = folders.data_folder(request, EXPECTED), dict[str, str]()
    top = folders.listing(root).folders
    # Folders such as train and val are pooled, since the split is ours to draw.
    roots = (
        [root / name for name in top]
        if top and {n.lower() for n in top} <= SPLIT_FOLDERS
        else [root]
    )
    found = _flat(roots, request.hierarchy, faults) if request.hierarchy else _nested(roots, faults)
    rows = []
    for supertype, subtype, folder in found:
        if subtype not in request.leave_out:
            rows += [(supertype, subtype, path) for path in _images_below(folder, set())]
    filled = {subtype for _, subtype, _ in rows}
    faults |= {
        subtype: f"{folder} has no images" for _, subtype, folder in found if subtype not in filled
    }
    if not rows:
        raise SubtypeShiftError(f"{root} has no images laid out as {EXPECTED}.")
    refuse(faults, f"Some of {root} has no place in the hierarchy", request.leave_out)

    table = pd.DataFrame(rows, columns=["supertype", "subtype", "path"])
    with ThreadPoolExecutor() as readers:
        table["source"] = list(readers.map(folders.fingerprint, table["path"]))
    table = table[~table["source"].isin(request.leave_out)].sort_values(["source", "path"])
    table = table.drop_duplicates(["source", "subtype"], ignore_index=True)
    copies = table[table["source"].duplicated(keep=False)].groupby("source")["path"].agg(" = ".join)
    refuse(
        dict(zip(copies.index, copies, strict=True)),
        "Some images are in more than one subtype",
        request.leave_out,
    )
    return table


def _nested(roots: list[Path], faults: dict[str, str]) -> list[Class]:
    parents = [
        folders.listing(root / name) for root in roots for name in folders.listing(root).folders
    ]
    for parent in parents:
        if loose := list(filter(folders.is_image, parent.files)):
            faults[f"{tidy(parent.path.name)}/"] = (
                f"{len(loose)} images, such as {loose[0]}, are in no subtype's folder"
            )
    found = [(tidy(p.path.name), tidy(name), p.path / name) for p in parents for name in p.folders]
    # Names such as "other" can recur, and are then told apart by their supertype.
    uses = Counter(subtype.casefold() for _, subtype in {row[:2] for row in found})
    return [(s, name if uses[name.casefold()] == 1 else f"{s}/{name}", f) for s, name, f in found]


def _flat(roots: list[Path], hierarchy: Path, faults: dict[str, str]) -> list[Class]:
    classes = [root / name for root in roots for name in folders.listing(root).folders]
    names = {folder.name for folder in classes}
    supertype_of = read_hierarchy(hierarchy, names)
    faults |= {
        tidy(name): f"this folder is not in {hierarchy.name}"
        for name in names - supertype_of.keys()
    }
    faults |= dict.fromkeys(
        supertype_of.keys() - names, f"{hierarchy.name} lists it, but it has no folder"
    )
    return [(supertype_of[f.name], tidy(f.name), f) for f in classes if f.name in supertype_of]


def _images_below(folder: Path, visited: set[Path]) -> Iterator[str]:
    if (real := folder.resolve()) not in visited:
        visited.add(real)
        yield from folders.images_in(folder)
        for name in folders.listing(folder).folders:
            yield from _images_below(folder / name, visited)
