"""The seeded four-way split: train, seen_val, test_seen and test_unseen."""

import hashlib
from functools import partial

import numpy as np
import pandas as pd

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import Manifest
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import SplitSpec

TEST_SHARE = 0.2


def lot(seed: int, name: str) -> str:
    """A name's place in a seeded shuffle. A hash, unlike a generator, ignores row order."""
    return hashlib.sha256(f"{seed}:{name}".encode()).hexdigest()


def make_split(catalog: Catalog, spec: SplitSpec) -> Manifest:
    """Draw the seen subtypes, then hold `val_fraction` of each one's training images out."""
    table = catalog.table.drop(columns="path", errors="ignore").assign(
        # The first 64 bits give the same order, and sort much faster than text.
        lot=np.fromiter((int(lot(spec.seed, s)[:16], 16) for s in catalog.table["source"]), "u8"),
        copied=catalog.table["source"].duplicated(keep=False),
    )
    # Copied images go last, so they are never drawn for seen_val or as replacements.
    table = table.sort_values(["copied", "lot", "subtype", "pool"], ignore_index=True)
    seen_names, unseen_names = _draw_subtypes(table, spec)
    seen, unseen = table["subtype"].isin(seen_names), table["subtype"].isin(unseen_names)
    tested = _test_pool_without_copies(table)
    if (table["pool"] == "any").all():  # no official test set, so we draw one
        images = table.groupby("subtype")["source"]
        share = (images.transform("size") * TEST_SHARE).round()
        tested = unseen | (images.cumcount(ascending=False) < share)

    fitted = table[~tested].groupby("subtype")["source"]
    held_out = fitted.cumcount() < (fitted.transform("size") * spec.val_fraction).round()
    in_val = held_out.reindex(table.index, fill_value=False)
    table["split"] = np.select(
        [tested & seen, tested, in_val], ["test_seen", "test_unseen", "seen_val"], "train"
    )
    used = table[seen | (unseen & tested)]
    if spec.train_per_supertype is not None:
        used = used.drop(_over_budget(used[used["split"] == "train"], spec.train_per_supertype))
    return Manifest(spec, used)


def _draw_subtypes(table: pd.DataFrame, spec: SplitSpec) -> tuple[list[str], list[str]]:
    """Seen subtypes come from the front of a seeded order and unseen ones from its back, so seen
    sets nest as their count grows, and a fixed number of unseen ones is always the same set."""
    if "side" in table and (table["side"] != "any").any():
        return _listed_subtypes(table, spec)
    if spec.seen_per_supertype == "official":
        raise SubtypeShiftError(
            f"{spec.benchmark} has no official seen subtypes. Set seen_per_supertype to a number, "
            "'half' or 'uneven'."
        )
    seen, unseen, odd_ones = [], [], 0
    for place, (supertype, subtypes) in enumerate(_shuffled(table, spec.seed).items()):
        room = len(subtypes) - (spec.unseen_per_supertype or 1)
        if room < 1:
            advice = "Lower unseen_per_supertype" if len(subtypes) > 1 else "It needs two or more"
            raise SubtypeShiftError(
                f"Impossible split: {supertype!r} has {len(subtypes)} subtype"
                f"{'s' * (len(subtypes) > 1)}, which leaves none to be seen. {advice}."
            )
        if spec.seen_per_supertype == "half":  # odd supertypes take turns to have the extra one
            odd_ones += len(subtypes) % 2
            count = (len(subtypes) + odd_ones % 2) // 2
        elif spec.seen_per_supertype == "uneven":
            count = 1 + place % room
        else:
            count = spec.seen_per_supertype
        if count < 1 or (count > room and spec.unseen_per_supertype is None):
            raise SubtypeShiftError(
                f"Impossible split: seen_per_supertype is {count}, but {supertype!r} has "
                f"{len(subtypes)} subtypes and needs one on each side. Choose 1 to {room}."
            )
        seen += subtypes[: min(count, room)]
        unseen += subtypes[count if spec.unseen_per_supertype is None else room :]
    return seen, unseen


def _listed_subtypes(table: pd.DataFrame, spec: SplitSpec) -> tuple[list[str], list[str]]:
    """A benchmark that fixes each subtype's side. A count can only narrow a side."""
    count = spec.seen_per_supertype
    if count != "official" and (isinstance(count, str) or count < 1):
        raise SubtypeShiftError(
            f"Impossible split: {spec.benchmark} fixes which subtypes may be seen, so "
            "seen_per_supertype must be 'official' or a number from 1."
        )
    seen, unseen = (_shuffled(table[table["side"] == s], spec.seed) for s in ("seen", "unseen"))
    most = None if count == "official" else count
    return (
        [name for names in seen.values() for name in names[:most]],
        [name for names in unseen.values() for name in names[::-1][: spec.unseen_per_supertype]],
    )


def _shuffled(table: pd.DataFrame, seed: int) -> dict[str, list[str]]:
    """Each supertype's subtypes, with both in their seeded order."""
    members, place = table.groupby("supertype")["subtype"].unique(), partial(lot, seed)
    return {name: sorted(members[name], key=place) for name in sorted(members.index, key=place)}


def _over_budget(train: pd.DataFrame, budget: int) -> pd.Index:
    """The rows to drop so that each supertype keeps `budget`, spread evenly over its subtypes."""
    sizes = train["supertype"].value_counts().sort_index()
    if sizes.min() < budget:
        raise SubtypeShiftError(
            f"Impossible split: train_per_supertype is {budget}, but {sizes.idxmin()!r} has only "
            f"{sizes.min()} training images. Lower it."
        )
    ordered = in_turns(train)
    return ordered.index[ordered.groupby("supertype").cumcount() >= budget]


def in_turns(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows by `lot`, with the subtypes taking turns, so that any head of it is even over them."""
    turn = rows.groupby("subtype")["lot"].rank(method="first")
    return rows.assign(turn=turn).sort_values(["turn", "lot"], kind="stable")


def _test_pool_without_copies(table: pd.DataFrame) -> pd.Series:
    """Mark the test pool, after each test image with a copy in the training pool has traded
    places with a training image of its subtype. That closes the leak and keeps every count."""
    tested = table["pool"] == "test"
    leaked = tested & table["source"].isin(table.loc[~tested & table["copied"], "source"])
    owed = leaked.groupby(table["subtype"]).transform("sum")
    place_in_pool = table.groupby(["subtype", "pool"]).cumcount()
    return (tested & ~leaked) | (~tested & ~table["copied"] & (place_in_pool < owed))
