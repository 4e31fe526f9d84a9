"""One image under every corruption, as the RQ2 chapter shows it."""

import numpy as np

from subtype_shift import files
from subtype_shift.corruptions.constants import NAMES, SEVERITIES
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.runs.run import RESTORE_SHIPPED

SHIPPED_GALLERY = SHIPPED_RESULTS / "corruption-gallery.npz"


def corrupted_versions(image: np.ndarray) -> dict[str, np.ndarray]:
    """By corruption, an RGB image at each severity, with the shape (severities, height, width, 3).

    Those of the shipped runs' example image are shipped too, so that reading them needs no torch.
    """
    with files.reading(SHIPPED_GALLERY, RESTORE_SHIPPED):
        shipped = files.read_arrays(SHIPPED_GALLERY)
        if np.array_equal(shipped["clean"], image):
            return {name: shipped[name] for name in NAMES}
    return compute_versions(image)


def compute_versions(image: np.ndarray) -> dict[str, np.ndarray]:
    import torch

    from subtype_shift.corruptions.engine import corrupt

    batch = torch.from_numpy(image).permute(2, 0, 1)[None]
    versions = {name: [corrupt(batch, name, level) for level in SEVERITIES] for name in NAMES}
    return {name: torch.cat(each).permute(0, 2, 3, 1).numpy() for name, each in versions.items()}
