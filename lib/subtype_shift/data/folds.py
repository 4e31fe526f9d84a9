"""Cross-validation over subtypes: each fold holds some seen subtypes out, as if unseen.

`_take_turns` chooses them, for a study's manifest and for a user's rows alike. The other rows are
dealt out in two ways, because a manifest already has a validation split and a user's rows do not.
"""

from collections.abc import Iterator
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import shuffle_key
from subtype_shift.errors import SubtypeShiftError, TooFewSubtypesError
from subtype_shift.predictions import SPLITS
from subtype_shift.specs import FOLDS
from subtype_shift.tables.delimited import folded, tidy

TOO_FEW_SEEN_SUBTYPES = "No supertype has two seen subtypes, so no subtype can be held out."
LEFT_OUT, TRAIN, VAL, SEEN, HELD_OUT = range(-1, len(SPLITS))  # as codes of a Categorical of SPLITS
# The rows of a subtype that stays seen are dealt out in this order, again and again.
DEAL = np.array([TRAIN, SEEN, VAL, TRAIN, TRAIN, TRAIN, TRAIN], np.int8)


def _take_turns(classes: list[list[str]], n_splits: int, seed: int) -> dict[str, int]:
    """Give each subtype of each class a fold. Stored runs' manifests are derived from this."""
    order = partial(shuffle_key, seed)
    turns = [enumerate(sorted(subtypes, key=order)) for subtypes in classes]
    places = [pair for each in turns for pair in each]
    if all(len(subtypes) < n_splits for subtypes in classes):  # or a fold would hold nothing out
        places = list(enumerate(subtype for _, subtype in places))
    return {subtype: place % n_splits for place, subtype in places}


def fold_of_subtypes(manifest: Manifest) -> dict[str, int]:
    """Assign each seen subtype to a fold. A supertype's only seen subtype is in none."""
    members = manifest.rows("train").groupby("supertype")["subtype"].unique()
    spare = [list(subtypes) for subtypes in members if len(subtypes) > 1]
    return _take_turns(spare, min(FOLDS, max(map(len, spare), default=0)), manifest.spec.seed)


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
    keys = [shuffle_key(manifest.spec.seed, source) for source in table["source"]]
    order = ["subtype", "split", "shuffle_key"]  # seen_val sorts before train
    table = table.assign(shuffle_key=keys).sort_values(order, ignore_index=True)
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


class RowFolds:
    """The folds of a user's rows, held as a few integers for each row.

    By default there are `FOLDS` folds, or two if a class has two subtypes, so that every class
    that can spare a subtype holds one out in every fold.
    """

    n_splits: int
    classes: pd.Index
    label: np.ndarray
    subtype: np.ndarray
    group: np.ndarray  # numbered in a random order, in which they are dealt
    fold: np.ndarray  # the fold that holds the row out, or -1

    def __init__(
        self,
        labels: ArrayLike,
        subtypes: ArrayLike,
        groups: ArrayLike | None = None,
        n_splits: int | None = None,
        seed: int = 0,
    ) -> None:
        if not (n_splits is None or (isinstance(n_splits, Integral) and n_splits > 1)):
            raise SubtypeShiftError(f"There must be at least 2 folds, not {n_splits!r}.")
        if not (isinstance(seed, Integral) and seed >= 0):
            raise SubtypeShiftError(f"The seed must be a whole number from 0, not {seed!r}.")
        count = (np.shape(labels) or [0])[0]
        self.label, classes = _coded("label", labels, count)
        self.subtype, names = _coded("subtype", subtypes, count)
        self.classes, names = pd.Index([*map(tidy, classes)]), [*map(tidy, names)]
        group = np.arange(count) if groups is None else _coded("group", groups, count)[0]
        self.group = np.random.default_rng(seed).permutation(group.max() + 1)[group]

        label_of = np.empty(len(names), int)
        label_of[self.subtype] = self.label
        for subtype in self.subtype[label_of[self.subtype] != self.label][:1]:
            raise SubtypeShiftError(
                f"The subtype {names[subtype]!r} has more than one label. A subtype belongs to one "
                "class; if these are different subtypes, give them different names."
            )
        members = pd.Series(names).groupby(self.classes[label_of]).agg(list)
        spare = [subtypes for subtypes in members if len(subtypes) > 1]
        self.n_splits = n_splits or min([FOLDS, *map(len, spare)])
        if (total := sum(map(len, spare))) < self.n_splits:
            raise SubtypeShiftError(
                f"{total} subtypes can be held out, which is too few for {self.n_splits} folds. A "
                "class needs two subtypes to spare one."
            )
        fold_of = _take_turns(spare, self.n_splits, seed)
        self.fold = np.array([fold_of.get(name, -1) for name in names], np.int32)[self.subtype]

    def splits(self) -> Iterator[pd.Categorical]:
        """Yield each fold's split of every row, which is missing if the fold leaves the row out."""
        for fold in range(self.n_splits):
            split = self._dealt(fold)
            self._check_training(fold, split == TRAIN)
            # With groups, a subtype may get no training row. Then the model has not seen it.
            untrained = ~np.isin(self.subtype, self.subtype[split == TRAIN])
            split[untrained & (split != HELD_OUT)] = LEFT_OUT
            for code in (VAL, SEEN, HELD_OUT):
                if code not in split:
                    raise SubtypeShiftError(
                        f"Fold {fold} would have no {SPLITS[code]} rows. A subtype needs at least "
                        "three rows, or three groups if there are groups."
                    )
            yield pd.Categorical.from_codes(split, pd.Index(SPLITS))

    def train_and_test(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each fold's rows for scikit-learn. A class with one subtype is tested on a share
        of its rows: a score that left the class out would reward never predicting it."""
        turn = self._turns(self.fold < 0)[self.group]
        shared = (self.fold < 0) & np.isin(self.subtype, self.subtype[turn > 0])
        for fold in range(self.n_splits):
            test = (self._dealt(fold) == HELD_OUT) | (shared & (turn % self.n_splits == fold))
            train = (self.fold != fold) & ~np.isin(self.group, self.group[test])
            self._check_training(fold, train)
            if not test.any():
                raise SubtypeShiftError(f"Fold {fold} would test on no row: too few groups.")
            yield np.flatnonzero(train), np.flatnonzero(test)

    def _turns(self, rows: np.ndarray) -> np.ndarray:
        """Number the groups within each subtype. A group is of the subtype of its first row among
        the masked ones, and gets -1 if it has none."""
        groups, first = np.unique(self.group[rows], return_index=True)
        subtype = pd.Series(self.subtype[rows][first])
        turns = np.full(self.group.max() + 1, -1, np.int32)
        turns[groups] = subtype.groupby(subtype).cumcount()
        return turns

    def _dealt(self, fold: int) -> np.ndarray:
        """A group is never on two sides of training. If it has both held-out and other rows, it is
        dealt out by the others, and its held-out rows are used only if it is tested."""
        held_out = self.fold == fold
        turns = self._turns(~held_out)
        split = np.where(turns < 0, SEEN, DEAL[turns % len(DEAL)])[self.group]
        split[held_out] = np.where(split[held_out] == SEEN, HELD_OUT, LEFT_OUT)
        return split

    def _check_training(self, fold: int, train: np.ndarray) -> None:
        for name in self.classes.delete(pd.unique(self.label[train]))[:1]:
            raise SubtypeShiftError(
                f"Fold {fold} would train on no row of {name!r}, which has too few groups."
            )


def _coded(column: str, values: ArrayLike, count: int) -> tuple[np.ndarray, pd.Index]:
    """Each row's code, and each code's name. Names are compared as the audit compares them."""
    if np.shape(values) != (count,) or not count:
        raise SubtypeShiftError(
            f"Each of {count:,} rows needs one {column}, but the shape is {np.shape(values)}."
        )
    codes, spellings = pd.factorize(pd.Series(values))
    names = pd.Series([*map(folded, spellings)], dtype=object)
    if (blank := np.append(names == "", True)[codes]).any():
        raise SubtypeShiftError(f"Row {blank.argmax()} (counting from 0) has no {column}.")
    return pd.factorize(names)[0].astype(np.int32)[codes], spellings[~names.duplicated()]


def assign_folds(
    labels: ArrayLike,
    subtypes: ArrayLike,
    groups: ArrayLike | None = None,
    n_splits: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """List the `fold`, the `row` and its `split`, for each row that each fold uses."""
    parts = (
        pd.DataFrame({"fold": fold, "row": range(len(split)), "split": split}).dropna()
        for fold, split in enumerate(RowFolds(labels, subtypes, groups, n_splits, seed).splits())
    )
    return pd.concat(parts, ignore_index=True).astype({"split": str})
