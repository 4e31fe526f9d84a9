"""Tiny-ImageNet-200 (Le and Yang 2015) under the IN-25 supertypes. The paper does not use it."""

from collections import defaultdict
from pathlib import Path

from subtype_shift import files
from subtype_shift.data import folders
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.class_lists import common_name, synsets
from subtype_shift.data.copies import image_digests
from subtype_shift.data.download import download, unpacked
from subtype_shift.data.folders import Pool, image_id, images_in, stem
from subtype_shift.data.sources.imagenet import CLASS_FOLDER
from subtype_shift.errors import SubtypeShiftError

URL = "https://cs231n.stanford.edu/tiny-imagenet-200.zip"
SHA256 = "6198c8ae015e2b3e007c7841da39ec069199b9aa3bfa943a462022fe5e43c821"
TRAINING_IMAGES, USUAL_CAP = 500, 250
ARCHIVES = (["tiny-imagenet-200.zip"], ["train.tar*", "val.tar*"])


def tiny_imagenet_catalog(request: Request) -> Catalog:
    root = _root(request._replace(data=request.data or download(URL, SHA256)))
    validation, missing = _validation(root / "val")
    cap, pools = min(request.spec.images_per_subtype or TRAINING_IMAGES, TRAINING_IMAGES), []
    for wnid, supertype, side in synsets("tiny-imagenet"):
        # By number, so that a partial copy and the full download give the same images.
        present = {stem(path): path for path in _class_images(root / "train" / wnid)}
        names = [f"{wnid}_{number}" for number in range(cap)]
        found = {
            "train": [present[name] for name in names if name in present],
            "test": validation[wnid],
        }
        pools += [Pool(wnid, supertype, side, pool, paths) for pool, paths in found.items()]
        if not all(found.values()):
            where = "val" if found["train"] else "train"
            missing[wnid] = f"{common_name(wnid)} ({supertype}) has no images in {where}"
        elif not request.leave_out.lists(wnid):
            advice = f"is not there, and images_per_subtype is {cap}"
            missing |= {f"train/{name}": advice for name in names if name not in present}
    request.leave_out.refuse_others(missing, f"{root} lacks classes or images")
    table = folders.catalog_of(pools, request).table
    # A few images recur in another class or pool. One id keeps them on one side of the split.
    pixels = image_digests(table["path"], root)["pixels"]
    return Catalog(table.assign(source=table.groupby(pixels)["source"].transform("min")))


def _root(request: Request) -> Path:
    if request.data and request.data.is_file():
        return _root(request._replace(data=unpacked([request.data])))
    data = folders.data_folder(request, "tiny-imagenet-200, packed or not")
    found = list(folders.search(data, CLASS_FOLDER))
    roots = [f.path for f in found if "wnids.txt" in f.files and "train" in f.folders]
    if root := folders.at_most_one(roots, "Tiny-ImageNet"):
        return root
    for folder in (f.path for f in found if f.path == data or "tiny" in f.path.name.lower()):
        for patterns in ARCHIVES:
            archives = [path for pattern in patterns for path in sorted(folder.glob(pattern))[:1]]
            small = all(path.stat().st_size < 1e9 for path in archives)  # others share these names
            if len(archives) == len(patterns) and small:
                return _root(request._replace(data=unpacked(archives)))
    raise SubtypeShiftError(
        f"{data} holds no Tiny-ImageNet: expected tiny-imagenet-200.zip, or a folder with "
        "wnids.txt, train and val. Leave out --data to download it."
    )


def _class_images(folder: Path) -> list[str]:
    """Many people have moved the images up a level, for torchvision's `ImageFolder`."""
    return images_in(folder / "images") + images_in(folder)


def _validation(val: Path) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each class's validation images, and the annotated images that are missing."""
    annotations = val / "val_annotations.txt"
    with files.reading(annotations, "Unpack the dataset again."):
        rows = [line.split() for line in annotations.read_text("utf-8-sig").splitlines()]
        class_of = {stem(name): wnid for name, wnid, *_ in filter(None, rows)}
    wanted = {wnid for wnid, *_ in synsets("tiny-imagenet")}
    places = [val, *(parent / wnid for wnid in wanted for parent in (val, val / "images"))]
    present = {stem(path): path for place in places for path in _class_images(place)}
    found, missing = defaultdict(list), {}
    for name, wnid in class_of.items():
        if name in present:
            found[wnid].append(present[name])
        elif wnid in wanted:
            missing[image_id("test", wnid, f"{name}.JPEG")] = f"is not in {val}"
    return found, missing
