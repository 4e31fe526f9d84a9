"""IN-25 and the two BREEDS tasks, from ImageNet in the layouts that people have."""

import re
from collections import defaultdict
from pathlib import Path

from subtype_shift.data import folders
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.class_lists import WORDNET_ID, class_list, common_name, synsets
from subtype_shift.data.folders import Listing, Pool, images_in, stem
from subtype_shift.data.leaving_out import refuse
from subtype_shift.data.sources.imagenet_labels import LABEL_FILES, validation_labels
from subtype_shift.data.splits import lot
from subtype_shift.errors import SubtypeShiftError

UNSEEN_IMAGES = 50  # of each ImageNet-21K synset: as many as a class has in ImageNet-1K's val
EXPECTED = "ImageNet-1K's train and val folders, unpacked (and ImageNet-21K's, for imagenet25)"
CLASS_FOLDER = re.compile(rf"{WORDNET_ID.pattern}|\d{{5}}_.*")  # iNaturalist may lie beside it


def imagenet_catalog(request: Request) -> Catalog:
    layout = _Layout(folders.data_folder(request, EXPECTED))
    benchmark, pools, missing = request.spec.benchmark, [], {}
    wanted = synsets(benchmark)
    validation = layout.validation([wnid for wnid, *_ in wanted], request.leave_out)
    for wnid, supertype, side in wanted:
        if side == "seen":
            found = {"train": images_in(layout.train / wnid), "test": validation[wnid]}
        else:
            found = {
                "test": layout.sample_21k(wnid) if benchmark == "imagenet25" else validation[wnid]
            }
        pools += [Pool(wnid, supertype, side, pool, paths) for pool, paths in found.items()]
        if empty := [pool for pool, paths in found.items() if not paths]:
            where = " or ".join(empty).replace("test", "val")
            where = "ImageNet-21K" if (benchmark, side) == ("imagenet25", "unseen") else where
            missing[wnid] = f"{common_name(wnid)} ({supertype}) has no images in {where}"
    packed = " Unpack each synset's .tar into a folder of its name." * layout.has_packed_synsets
    title = f"{layout.root} lacks classes of the {len(class_list(benchmark))} supertypes"
    refuse(missing, f"{title}.{packed}".rstrip("."), request.leave_out)
    return folders.catalog_of(pools, request)


class _Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        found = [f for f in folders.search(root, CLASS_FOLDER) if not self._is_other(f)]
        self.label_files = [f.path / name for f in found for name in LABEL_FILES if name in f.files]
        self.has_packed_synsets = any(
            re.fullmatch(r"n\d{8}\.tar", n) for f in found for n in f.files
        )
        self.holders = [f.path for f in found if any(map(WORDNET_ID.fullmatch, f.folders))]
        flat = [f.path for f in found if any(n.startswith("ILSVRC2012_val_0") for n in f.files)]
        self.train = self._one_1k(self.holders, "train")
        self.val = self._one_1k(list(dict.fromkeys(self.holders + flat)), "val")

    def _is_other(self, found: Listing) -> bool:
        """Kaggle's boxes and Tiny-ImageNet have folders of the same names."""
        in_tiny = (found.path.parent / "wnids.txt").exists()
        return in_tiny or "Annotations" in found.path.relative_to(self.root).parts

    def _one_1k(self, candidates: list[Path], part: str) -> Path:
        named = [
            path
            for path in candidates
            if re.search(rf"(^|[_-]){part}(id|idation)?$", path.name.lower())
            and not re.search("2[12]k|winter21|fall11", str(path.relative_to(self.root)).lower())
        ]
        if one := folders.the_one(named, f"ImageNet-1K's {part} folder"):
            return one
        raise SubtypeShiftError(
            f"{self.root} has no ImageNet-1K folder named {part}. Give --data a folder with "
            f"{EXPECTED}. Each class's .tar must be unpacked too."
        )

    def validation(self, wnids: list[str], leave_out: frozenset[str]) -> dict[str, list[str]]:
        """Each class's images, whether the folder is sorted, flat, or half-way between."""
        found = defaultdict(list, {wnid: images_in(self.val / wnid) for wnid in wnids})
        if flat := images_in(self.val):
            labels = validation_labels(self.label_files, self.val)
            unlabelled = {
                stem(p): "is not in the label file" for p in flat if stem(p) not in labels
            }
            refuse(unlabelled, f"{self.val} has images without a label", leave_out)
            for path in flat:
                found[labels.get(stem(path), "")].append(path)
        return found

    def sample_21k(self, wnid: str) -> list[str]:
        """The same images under every seed, and however 21K-P has dealt them out."""
        paths = {stem(p): p for holder in self.holders for p in images_in(holder / wnid)}
        return [paths[name] for name in sorted(paths, key=lambda n: lot(0, n))[:UNSEEN_IMAGES]]
