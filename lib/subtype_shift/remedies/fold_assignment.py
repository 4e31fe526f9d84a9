"""Cross-validation over subtypes: which rows each fold trains on, validates on and holds out."""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.data.folds import FOLDS
from subtype_shift.data.splits import shuffle_key
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.delimited import folded

# The rows of a subtype that stays seen are dealt out in this order, again and again.
DEAL = np.array(["train", "test_seen", "seen_val", "train", "train", "train", "train"])


def assign_folds(
    labels: ArrayLike,
    subtypes: ArrayLike,
    groups: ArrayLike | None = None,
    n_splits: int = FOLDS,
    seed: int = 0,
) -> pd.DataFrame:
    """List the `fold`, the `row` and its `split`, for each row that each fold uses.

    Each class's subtypes take turns to be held out, as "test_unseen". A class's only subtype is
    never held out. Of the other rows, 5/7 are "train", 1/7 "seen_val" and 1/7 "test_seen".

    The rows of a group are never on two sides of training. If a group has both held-out and other
    rows, it is dealt out by the others, and its held-out rows are used only if it is tested.
    """
    rows = _checked_rows(labels, subtypes, groups)
    fold_of = _fold_of_subtypes(rows, n_splits, seed)
    group = pd.factorize(rows["group"])[0]
    rows["group"] = np.random.default_rng(seed).permutation(group.max() + 1)[group]
    parts = []
    for fold in range(n_splits):
        held_out = rows["subtype"].map(fold_of) == fold
        dealt = rows[~held_out].drop_duplicates("group").sort_values("group")
        turns = dealt.groupby("subtype").cumcount() % len(DEAL)
        split = rows["group"].map(pd.Series(DEAL[turns], dealt["group"])).fillna("test_seen")
        used = ~held_out | (split == "test_seen")
        split = split.mask(held_out, "test_unseen")[used]
        if lacking := set(rows["label"]) - set(rows["label"][used][split == "train"]):
            raise SubtypeShiftError(
                f"Fold {fold} would train on no row of {min(lacking)!r}, which has too few groups."
            )
        if lacking := {"seen_val", "test_seen", "test_unseen"} - set(split):
            raise SubtypeShiftError(
                f"Fold {fold} would have no {min(lacking)} rows. A subtype needs at least three "
                "rows, or three groups if there are groups."
            )
        parts.append(pd.DataFrame({"fold": fold, "row": split.index, "split": split}))
    return pd.concat(parts, ignore_index=True)


def _checked_rows(labels: ArrayLike, subtypes: ArrayLike, groups: ArrayLike | None) -> pd.DataFrame:
    """Names are compared as the audit compares them: as text, whatever their case."""
    count, columns = len(np.atleast_1d(labels)), {}
    given = {"label": labels, "subtype": subtypes} | ({} if groups is None else {"group": groups})
    for name, values in given.items():
        if np.shape(values) != (count,) or not count:
            raise SubtypeShiftError(
                f"Each of {count:,} rows needs one {name}, but the shape is {np.shape(values)}."
            )
        codes, unique = pd.factorize(np.asarray(values, object))
        columns[name] = np.array([*map(folded, unique), ""], object)[codes]
        if (blank := columns[name] == "").any():
            raise SubtypeShiftError(f"Row {blank.argmax()} (counting from 0) has no {name}.")
    return pd.DataFrame({"group": range(count), **columns})


def _fold_of_subtypes(rows: pd.DataFrame, n_splits: int, seed: int) -> dict[str, int]:
    if not (isinstance(n_splits, Integral) and n_splits > 1):
        raise SubtypeShiftError(f"There must be at least 2 folds, not {n_splits!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise SubtypeShiftError(f"The seed must be a whole number from 0, not {seed!r}.")
    pairs = rows[["label", "subtype"]].drop_duplicates()
    for subtype in pairs["subtype"][pairs["subtype"].duplicated()][:1]:
        raise SubtypeShiftError(
            f"The subtype {subtype!r} has more than one label. A subtype belongs to one class; "
            "if these are different subtypes, give them different names."
        )
    spare = pairs[pairs["label"].duplicated(keep=False)].to_numpy().tolist()
    if len(spare) < n_splits:
        raise SubtypeShiftError(
            f"{len(spare)} subtypes can be held out, which is too few for {n_splits} folds. A "
            "class needs two subtypes to spare one."
        )
    spare.sort(key=lambda pair: (pair[0], shuffle_key(seed, pair[1])))
    return {subtype: place % n_splits for place, (_, subtype) in enumerate(spare)}
