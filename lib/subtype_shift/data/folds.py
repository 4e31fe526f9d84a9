"""An auxiliary split, in which some seen subtypes stand in for unseen ones."""

import numpy as np

from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import lot
from subtype_shift.errors import TooFewSubtypesError

FOLDS = 3
TOO_FEW = "No supertype has two seen subtypes, so none can be held out to stand in for unseen ones."


def fold_of_subtypes(manifest: Manifest) -> dict[str, int]:
    """A supertype's seen subtypes take turns. A lone one is never held out."""
    members = manifest.rows("train").groupby("supertype")["subtype"].unique()
    return {
        subtype: place % FOLDS
        for subtypes in members
        if len(subtypes) > 1
        for place, subtype in enumerate(sorted(subtypes, key=lambda s: lot(manifest.spec.seed, s)))
    }


def stand_in_split(manifest: Manifest, fold: int) -> Manifest:
    """Made of `train` and `seen_val` alone, so no test image has any say.

    The old `seen_val` is the new test set. Each subtype also gives up as many training images as it
    has there: to the new `seen_val` if it stays seen, and to `test_unseen` if it stands in.
    """
    folds = fold_of_subtypes(manifest)
    if fold not in folds.values():
        raise TooFewSubtypesError(
            f"Too few seen subtypes for stand_in_fold {fold}: a supertype needs {max(fold + 1, 2)}."
        )
    table = manifest.table.query("split in ['train', 'seen_val']")
    table = table.assign(lot=[lot(manifest.spec.seed, source) for source in table["source"]])
    table = table.sort_values(["subtype", "split", "lot"], ignore_index=True)  # seen_val first
    held_out, was_val = table["subtype"].map(folds) == fold, table["split"] == "seen_val"
    val_size = was_val.groupby(table["subtype"]).transform("sum")
    drawn = table.groupby("subtype").cumcount() < 2 * val_size
    # Copies of one image leave `train` together, and only if they are sure of the same side.
    copies = table.assign(drawn=drawn).groupby("source")
    together = copies["drawn"].transform("all") & (copies["subtype"].transform("nunique") == 1)
    given_up = was_val | together
    table["split"] = np.select(
        [held_out, was_val, given_up], ["test_unseen", "test_seen", "seen_val"], "train"
    )
    return Manifest(manifest.spec, table[given_up | ~held_out], auxiliary=True)
