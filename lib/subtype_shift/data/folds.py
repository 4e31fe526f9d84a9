"""Cross-validation over subtypes: each fold holds some seen subtypes out, as if unseen."""

from functools import partial

import numpy as np

from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import shuffle_key
from subtype_shift.errors import TooFewSubtypesError

FOLDS = 3
TOO_FEW_SEEN_SUBTYPES = "No supertype has two seen subtypes, so no subtype can be held out."


def fold_of_subtypes(manifest: Manifest) -> dict[str, int]:
    """Assign each seen subtype to a fold. A supertype's only seen subtype is in none."""
    order = partial(shuffle_key, manifest.spec.seed)
    members = manifest.rows("train").groupby("supertype")["subtype"].unique()
    return {
        subtype: place % FOLDS
        for subtypes in members
        if len(subtypes) > 1
        for place, subtype in enumerate(sorted(subtypes, key=order))
    }


def held_out_split(manifest: Manifest, fold: int) -> Manifest:
    """Return the split in which one fold's subtypes are unseen. It uses no test image.

    The old `seen_val` is the new test set. Each subtype also loses as many training images as it
    has there: to the new `seen_val` if it stays seen, and to `test_unseen` if it is held out.
    """
    folds = fold_of_subtypes(manifest)
    if fold not in folds.values():
        raise TooFewSubtypesError(
            f"Too few seen subtypes for stand_in_fold {fold}: a supertype needs {max(fold + 1, 2)}."
        )
    table = manifest.table.query("split in ['train', 'seen_val']")
    table = table.assign(
        shuffle_key=[shuffle_key(manifest.spec.seed, source) for source in table["source"]]
    )
    table = table.sort_values(
        ["subtype", "split", "shuffle_key"], ignore_index=True
    )  # seen_val first
    held_out, was_val = table["subtype"].map(folds) == fold, table["split"] == "seen_val"
    val_size = was_val.groupby(table["subtype"]).transform("sum")
    drawn = table.groupby("subtype").cumcount() < 2 * val_size
    # Copies of one image leave `train` together, and only if they are of one subtype.
    copies = table.assign(drawn=drawn).groupby("source")
    together = copies["drawn"].transform("all") & (copies["subtype"].transform("nunique") == 1)
    leaves_train = was_val | together
    table["split"] = np.select(
        [held_out, was_val, leaves_train], ["test_unseen", "test_seen", "seen_val"], "train"
    )
    return Manifest(manifest.spec, table[leaves_train | ~held_out], cross_validation=True)
