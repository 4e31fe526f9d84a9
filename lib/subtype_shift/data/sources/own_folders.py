"""A user's own images: supertype/subtype/image, or class folders with a hierarchy file."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from subtype_shift import files
from subtype_shift.data import folders
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.copies import image_digests
from subtype_shift.data.hierarchy import read_hierarchy
from subtype_shift.data.leaving_out import LeaveOut
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import tidy

EXPECTED = "supertype/subtype/image, or with class folders and a hierarchy file"
SPLIT_WORD = re.compile(r"train(ing)?|test(ing)?|eval(uation)?|val(id(ation)?)?|dev|hold.?out")
Class = tuple[str, str, Path]  # a supertype, a subtype, and a folder of its images
Faults = dict[str, str]  # what is wrong, by the id that `leave_out` would list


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
    """Return a digest that changes with any image or label, and not with where the folder is."""
    return dataset_id(_images(request))


def dataset_id(table: pd.DataFrame) -> str:
    return files.digest([table[name].tolist() for name in ("source", "subtype", "supertype")])[:10]


def _images(request: Request) -> pd.DataFrame:
    root, faults = folders.data_folder(request, EXPECTED), Faults()
    top = [folder for part in _pooled(root, faults) for folder in _subfolders(part)]
    found = _flat(top, request.hierarchy, faults) if request.hierarchy else _nested(top, faults)
    rows = [
        (supertype, subtype, path)
        for supertype, subtype, folder in found
        if not request.leave_out.lists(subtype)
        for path in images_below(folder, set())
    ]
    filled = {subtype for _, subtype, _ in rows}
    faults |= {
        subtype: f"{folder} has no images" for _, subtype, folder in found if subtype not in filled
    }
    if not rows:
        raise SubtypeShiftError(f"{root} has no images laid out as {EXPECTED}.")
    request.leave_out.refuse_others(faults, f"Some of {root} has no place in the hierarchy")
    table = pd.DataFrame(rows, columns=["supertype", "subtype", "path"])
    return _without_copies(table.join(image_digests(table["path"], root)), request.leave_out)


def _without_copies(table: pd.DataFrame, leave_out: LeaveOut) -> pd.DataFrame:
    """Keep one file of each image, so that no copy can be on the other side of a split.

    An image's id, `source`, is the smallest file digest among its copies.
    """
    left_out = table.loc[~table["file"].isin(leave_out.remaining(table["file"])), "pixels"]
    table = table[~table["pixels"].isin(left_out)].sort_values(["file", "path"])
    table = table.assign(source=table.groupby("pixels")["file"].transform("first"))
    table = table.drop_duplicates(["source", "subtype"], ignore_index=True)
    copies = table[table["source"].duplicated(keep=False)].groupby("source")["path"].agg(" = ".join)
    leave_out.refuse_others(
        dict(zip(copies.index, copies, strict=True)), "Some images are in more than one subtype"
    )
    return table.drop(columns=["file", "pixels"])


def _pooled(folder: Path, faults: Faults) -> list[Path]:
    """Return the folder's parts (such as train and test) if it has any, or else the folder.

    The parts are pooled because we draw our own split. Images beside them are a fault.
    """
    children = _subfolders(folder)
    parts = _split_folders(children)
    for other in children:
        if parts and other not in parts and any(images_below(other, set())):
            faults[f"{tidy(other.name)}/"] = (
                f"{other} is beside {' and '.join(part.name for part in parts)}, so it is neither "
                f"a class nor a part to pool. To pool it, merge it into {parts[0].name}"
            )
    return parts or [folder]


def _split_folders(children: list[Path]) -> list[Path]:
    """Pick out names such as `training` and `val2`, or pairs such as `seg_train` and `seg_test`."""
    words = {child: found for child in children if (found := SPLIT_WORD.search(child.name.lower()))}
    rest_of_name = {
        child: re.sub(r"[\W\d_]", "", SPLIT_WORD.sub("", found.string))
        for child, found in words.items()
    }
    # A pair has two different words, so `strain_1` and `strain_2` are classes.
    uses = Counter(rest for rest, _ in {(rest_of_name[c], found[0]) for c, found in words.items()})
    parts = [child for child, rest in rest_of_name.items() if not rest or uses[rest] > 1]
    if len(parts) == 1 and len(children) > 1:
        # `train` beside `car` is a class, unless its images lie deeper than a class's would.
        is_class = any(map(folders.images_in, [parts[0], *_subfolders(parts[0])]))
        return [] if is_class else parts
    return parts


def _nested(supertypes: list[Path], faults: Faults) -> list[Class]:
    found = []
    for folder in supertypes:
        for part in _pooled(folder, faults):
            found += [(tidy(folder.name), tidy(child.name), child) for child in _subfolders(part)]
            if loose := folders.images_in(part):
                faults[f"{tidy(folder.name)}/"] = (
                    f"{len(loose)} images, such as {loose[0]}, are in no subtype's folder"
                )
    # Names such as "other" can recur, and are then told apart by their supertype.
    uses = Counter(subtype.casefold() for _, subtype in {row[:2] for row in found})
    return [(s, name if uses[name.casefold()] == 1 else f"{s}/{name}", f) for s, name, f in found]


def _flat(classes: list[Path], hierarchy: Path, faults: Faults) -> list[Class]:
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


def _subfolders(folder: Path) -> list[Path]:
    return [folder / name for name in folders.listing(folder).folders]


def images_below(folder: Path, visited: set[Path]) -> Iterator[str]:
    if (real := folder.resolve()) not in visited:
        visited.add(real)
        yield from folders.images_in(folder)
        for child in _subfolders(folder):
            yield from images_below(child, visited)
