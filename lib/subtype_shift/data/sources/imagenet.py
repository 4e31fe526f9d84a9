"""IN-25 and the two BREEDS tasks, from ImageNet in the layouts that people have."""

import io
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from subtype_shift import files
from subtype_shift.data import folders
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.class_lists import WORDNET_ID, common_name, synsets
from subtype_shift.data.decoding import image_size
from subtype_shift.data.folders import Listing, Pool, images_in, stem
from subtype_shift.data.leaving_out import LeaveOut
from subtype_shift.data.splits import shuffle_key
from subtype_shift.data.subtype_lists import named_sides
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import SplitSpec

UNSEEN_IMAGES = 50  # of each ImageNet-21K synset: as many as a class has in ImageNet-1K's val
SHAPE_SAMPLE = 30  # images whose sizes are read, to tell whether a folder was resized
EXPECTED = "ImageNet-1K's train and val folders, unpacked (and ImageNet-21K's, for imagenet25)"
CLASS_FOLDER = re.compile(rf"{WORDNET_ID.pattern}|\d{{5}}_.*")  # iNaturalist may lie beside it
KAGGLE, TRUTH = "LOC_val_solution.csv", "ILSVRC2012_validation_ground_truth.txt"
DEVKIT = "ILSVRC2012_devkit_t12"
LABEL_FILES = (KAGGLE, TRUTH, f"{DEVKIT}.tar.gz")


def imagenet_catalog(request: Request) -> Catalog:
    wanted = _synsets_used(request.spec)
    layout = _Layout(folders.data_folder(request, EXPECTED))
    validation = layout.validation([wnid for wnid, *_ in wanted], request.leave_out)
    only_21k, pools, missing = _only_in_21k(request.spec.benchmark), [], {}
    samples = layout.sample_21k([wnid for wnid, *_ in wanted if wnid in only_21k], validation)
    for wnid, supertype, side in wanted:
        found = {"train": images_in(layout.train / wnid)} if side == "seen" else {}
        found["test"] = samples[wnid] if wnid in only_21k else validation[wnid]
        pools += [Pool(wnid, supertype, side, pool, paths) for pool, paths in found.items()]
        if empty := [pool for pool, paths in found.items() if not paths]:
            where = (
                "ImageNet-21K" if wnid in only_21k else " or ".join(empty).replace("test", "val")
            )
            missing[wnid] = f"{common_name(wnid)} ({supertype}) has no images in {where}"
    summary = f"{layout.root} lacks classes of {request.spec.benchmark}"
    if layout.has_packed_synsets:
        summary += ". Unpack each synset's .tar into a folder of its name"
    request.leave_out.refuse_others(missing, summary)
    return folders.catalog_of(pools, request)


def _only_in_21k(benchmark: str) -> set[str]:
    """Return the synsets that ImageNet-1K lacks. They can be tested on, but not trained on."""
    if benchmark != "imagenet25":
        return set()
    return {wnid for wnid, _, side in synsets(benchmark) if side == "unseen"}


def _synsets_used(spec: SplitSpec) -> list[tuple[str, str, str]]:
    """Return (WordNet id, supertype, side) rows: the official ones, or those the user named."""
    if not (spec.seen or spec.unseen):
        return synsets(spec.benchmark)
    supertype_of = {wnid: supertype for wnid, supertype, _ in synsets(spec.benchmark)}
    sides = named_sides(spec, supertype_of, supertype_of.keys() - _only_in_21k(spec.benchmark))
    return [
        (wnid, supertype_of[wnid], side)
        for side, wnids in zip(("seen", "unseen"), sides, strict=True)
        for wnid in wnids
    ]


def _shapes(classes: Iterable[list[str]]) -> str | None:
    """Tell from the first few images whether a dataset was resized to one square size.

    The answer is a phrase for an error message, or None if too few images can be opened.
    """
    sample = islice(chain.from_iterable(classes), SHAPE_SAMPLE)
    sizes = [size for path in sample if (size := image_size(path))]
    if len(sizes) < 2:
        return None
    width, height = sizes[0]
    if width == height and len(set(sizes)) == 1:
        return f"all been resized to {width} x {height} px"
    return "their original shapes"


class _Layout:
    """Where the parts of ImageNet are under one folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        found = [f for f in folders.search(root, CLASS_FOLDER) if not self._is_other_dataset(f)]
        self.label_files = [f.path / name for f in found for name in LABEL_FILES if name in f.files]
        self.has_packed_synsets = any(
            re.fullmatch(r"n\d{8}\.tar", n) for f in found for n in f.files
        )
        self.synset_parents = [f.path for f in found if any(map(WORDNET_ID.fullmatch, f.folders))]
        flat = [f.path for f in found if any(n.startswith("ILSVRC2012_val_0") for n in f.files)]
        self.train = self._folder_of_1k(self.synset_parents, "train")
        self.val = self._folder_of_1k(list(dict.fromkeys(self.synset_parents + flat)), "val")

    def _is_other_dataset(self, found: Listing) -> bool:
        """Kaggle's boxes and Tiny-ImageNet have folders of the same names."""
        in_tiny = (found.path.parent / "wnids.txt").exists()
        return in_tiny or "Annotations" in found.path.relative_to(self.root).parts

    def _folder_of_1k(self, candidates: list[Path], part: str) -> Path:
        named = [
            path
            for path in candidates
            if re.search(rf"(^|[_-]){part}(id|idation)?$", path.name.lower())
            and not re.search("2[12]k|winter21|fall11", str(path.relative_to(self.root)).lower())
        ]
        if one := folders.at_most_one(named, f"ImageNet-1K's {part} folder"):
            return one
        raise SubtypeShiftError(
            f"{self.root} has no ImageNet-1K folder named {part}. Give --data a folder with "
            f"{EXPECTED}. Each class's .tar must be unpacked too."
        )

    def validation(self, wnids: list[str], leave_out: LeaveOut) -> dict[str, list[str]]:
        """Return each class's images, whether the folder has class folders, is flat, or both."""
        found = defaultdict(list, {wnid: images_in(self.val / wnid) for wnid in wnids})
        if flat := images_in(self.val):
            labels = validation_labels(self.label_files, self.val)
            unlabelled = {
                stem(p): "is not in the label file" for p in flat if stem(p) not in labels
            }
            leave_out.refuse_others(unlabelled, f"{self.val} has images without a label")
            for path in flat:
                found[labels.get(stem(path), "")].append(path)
        return found

    def sample_21k(
        self, wnids: list[str], validation: dict[str, list[str]]
    ) -> dict[str, list[str]]:
        """Choose each synset's test images from ImageNet-21K, the same under every seed.

        Folders that were resized unlike ImageNet-1K are not used, since a model would react to
        the resizing, and that would be measured as subtype shift.
        """
        if not wnids:
            return {}
        shapes_1k, usable, resized = _shapes(validation.values()), [], {}
        for parent in self.synset_parents:
            shapes = _shapes(images_in(parent / wnid) for wnid in wnids)
            if shapes and shapes_1k and shapes != shapes_1k:
                resized[parent] = shapes
            else:
                usable.append(parent)
        samples = {}
        for wnid in wnids:
            paths = {stem(path): path for parent in usable for path in images_in(parent / wnid)}
            for parent, shapes in resized.items():
                if not paths and (parent / wnid).is_dir():
                    raise SubtypeShiftError(
                        f"The images in {parent} have {shapes}, but ImageNet-1K's have "
                        f"{shapes_1k}. That difference would be measured as subtype shift. Use the "
                        "originals of both: for ImageNet-21K, winter21_whole and not 21K-P."
                    )
            chosen = sorted(paths, key=lambda name: shuffle_key(0, name))[:UNSEEN_IMAGES]
            samples[wnid] = [paths[name] for name in chosen]
        return samples


def validation_labels(found: list[Path], val: Path) -> dict[str, str]:
    """Each image's WordNet id, by its name without the extension."""
    if not found:
        raise SubtypeShiftError(
            f"{val} is not sorted into class folders, so it needs labels. Put {DEVKIT} (packed or "
            f"not) or Kaggle's {KAGGLE} in the --data folder."
        )
    path = found[0]
    with files.reading(path, "Fetch it again."):
        if path.name == KAGGLE:
            table = pd.read_csv(path, dtype=str)
            return dict(zip(table["ImageId"], table["PredictionString"].str[:9], strict=True))
        try:
            if path.name == TRUTH:
                return _from_devkit(path.read_bytes(), path.with_name("meta.mat").read_bytes())
            with tarfile.open(path) as archive:
                members = (archive.extractfile(f"{DEVKIT}/data/{n}") for n in (TRUTH, "meta.mat"))
                return _from_devkit(*(member.read() for member in members if member))
        except (MatReadError, FileNotFoundError) as error:
            raise ValueError(error) from error


def _from_devkit(truth: bytes, meta: bytes) -> dict[str, str]:
    # The ground truth holds the devkit's own ids, which are not in the order of the WordNet ids.
    synsets = loadmat(io.BytesIO(meta), squeeze_me=True)["synsets"]
    wnid_of = {int(synset["ILSVRC2012_ID"]): str(synset["WNID"]) for synset in synsets}
    return {f"ILSVRC2012_val_{n:08d}": wnid_of[int(id_)] for n, id_ in enumerate(truth.split(), 1)}
