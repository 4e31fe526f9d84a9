"""The labels of a flat ImageNet-1K validation folder, from the devkit or from Kaggle."""

import io
import tarfile
from pathlib import Path

import pandas as pd
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

KAGGLE, TRUTH = "LOC_val_solution.csv", "ILSVRC2012_validation_ground_truth.txt"
DEVKIT = "ILSVRC2012_devkit_t12"
LABEL_FILES = (KAGGLE, TRUTH, f"{DEVKIT}.tar.gz")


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
        except (tarfile.TarError, MatReadError, FileNotFoundError) as error:
            raise ValueError(error) from error


def _from_devkit(truth: bytes, meta: bytes) -> dict[str, str]:
    # The ground truth holds the devkit's own ids, which are not in the order of the WordNet ids.
    synsets = loadmat(io.BytesIO(meta), squeeze_me=True)["synsets"]
    wnid_of = {int(synset["ILSVRC2012_ID"]): str(synset["WNID"]) for synset in synsets}
    return {f"ILSVRC2012_val_{n:08d}": wnid_of[int(id_)] for n, id_ in enumerate(truth.split(), 1)}
