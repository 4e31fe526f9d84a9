"""The seeded four-way split: train, seen_val, test_seen and test_unseen."""

import hashlib
from functools import partial

import numpy as np
import pandas as pd

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import Manifest
from subtype_shift.data.subtype_lists import named_sides, with_subtypes
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import SplitSpec

TEST_SHARE = 0.2


def shuffle_key(seed: int, name: str) -> str:
    """Return a sort key that shuffles names by `seed`, whatever order they come in."""
    return hashlib.sha256(f"{seed}:{name}".encode()).hexdigest()


def make_split(catalog: Catalog, spec: SplitSpec) -> Manifest:
    """Choose the seen subtypes, then hold out `val_fraction` of each one's training images."""
    spec = with_subtypes(spec, spec.seen, spec.unseen)
    # The first 64 bits give the same order, and sort much faster than text.
    keys = (int(shuffle_key(spec.seed, source)[:16], 16) for source in catalog.table["source"])
    table = catalog.table.drop(columns="path", errors="ignore").assign(
        shuffle_key=np.fromiter(keys, "u8"),
        copied=catalog.table["source"].duplicated(keep=False),
    )
    # Copied images go last, so they are never drawn for seen_val or as replacements.
    table = table.sort_values(["copied", "shuffle_key", "subtype", "pool"], ignore_index=True)
    seen_names, unseen_names = _choose_subtypes(table, spec)
    seen, unseen = table["subtype"].isin(seen_names), table["subtype"].isin(unseen_names)
    tested = _test_pool_without_copies(table)
    if (table["pool"] == "any").all():  # no official test set, so we draw one
        images = table.groupby("subtype")["source"]
        share = (images.transform("size") * TEST_SHARE).round()
        tested = unseen | (images.cumcount(ascending=False) < share)

    training = table[~tested].groupby("subtype")["source"]
    held_out = training.cumcount() < (training.transform("size") * spec.val_fraction).round()
    in_val = held_out.reindex(table.index, fill_value=False)
    table["split"] = np.select(
        [tested & seen, tested, in_val], ["test_seen", "test_unseen", "seen_val"], "train"
    )
    used = table[seen | (unseen & tested)]
    if spec.train_per_supertype is not None:
        used = used.drop(_over_budget(used[used["split"] == "train"], spec.train_per_supertype))
    return Manifest(spec, used)


def _choose_subtypes(table: pd.DataFrame, spec: SplitSpec) -> tuple[list[str], list[str]]:
    """Return the seen and the unseen subtypes: the user's, the benchmark's, or a seeded draw."""
    if spec.seen or spec.unseen:
        supertype_of = dict(zip(table["subtype"], table["supertype"], strict=True))
        return named_sides(spec, supertype_of, set(table["subtype"][table["pool"] != "test"]))
    if "side" in table and (table["side"] != "any").any():
        return _official_subtypes(table, spec)
    return _draw_subtypes(table, spec)


def _draw_subtypes(table: pd.DataFrame, spec: SplitSpec) -> tuple[list[str], list[str]]:
    """Seen subtypes come from the front of a seeded order and unseen ones from its back, so seen
    sets nest as their count grows, and a fixed number of unseen ones is always the same set."""
    if spec.seen_per_supertype == "official":
        raise SubtypeShiftError(
            f"{spec.benchmark} has no official seen subtypes. Set seen_per_supertype to a number, "
            "'half' or 'uneven'."
        )
    seen, unseen, odd_supertypes = [], [], 0
    for place, (supertype, subtypes) in enumerate(_shuffled(table, spec.seed).items()):
        if spec.seen_per_supertype == "all" or (len(subtypes) == 1 and spec.benchmark == "folders"):
            seen += subtypes
            continue
        most_seen = len(subtypes) - (spec.unseen_per_supertype or 1)
        if most_seen < 1:
            if len(subtypes) == 1:
                has, advice = "1 subtype", "It needs two or more"
            else:
                has, advice = f"{len(subtypes)} subtypes", "Lower unseen_per_supertype"
            raise SubtypeShiftError(
                f"Impossible split: {supertype!r} has {has}, which leaves none to be seen. "
                f"{advice}."
            )
        if spec.seen_per_supertype == "half":  # odd supertypes take turns to have the extra one
            odd_supertypes += len(subtypes) % 2
            count = (len(subtypes) + odd_supertypes % 2) // 2
        elif spec.seen_per_supertype == "uneven":
            count = 1 + place % most_seen
        else:
            count = spec.seen_per_supertype
        if count < 1 or (count > most_seen and spec.unseen_per_supertype is None):
            raise SubtypeShiftError(
                f"Impossible split: seen_per_supertype is {count}, but {supertype!r} has "
                f"{len(subtypes)} subtypes and needs one on each side. Choose 1 to {most_seen}."
            )
        seen += subtypes[: min(count, most_seen)]
        unseen += subtypes[count if spec.unseen_per_supertype is None else most_seen :]
    return seen, unseen


def _official_subtypes(table: pd.DataFrame, spec: SplitSpec) -> tuple[list[str], list[str]]:
    """Use the sides that the benchmark fixes. A count keeps only that many of each supertype."""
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
    members, place = table.groupby("supertype")["subtype"].unique(), partial(shuffle_key, seed)
    return {name: sorted(members[name], key=place) for name in sorted(members.index, key=place)}


def _over_budget(train: pd.DataFrame, budget: int) -> pd.Index:
    """The rows to drop so that each supertype keeps `budget`, spread evenly over its subtypes."""
    sizes = train["supertype"].value_counts().sort_index()
    if sizes.min() < budget:
        raise SubtypeShiftError(
            f"Impossible split: train_per_supertype is {budget}, but {sizes.idxmin()!r} has only "
            f"{sizes.min()} training images. Lower it."
        )
    ordered = interleaved(train)
    return ordered.index[ordered.groupby("supertype").cumcount() >= budget]


def interleaved(rows: pd.DataFrame) -> pd.DataFrame:
    """Order rows by `shuffle_key`, alternating subtypes, so any first n rows are balanced."""
    turn = rows.groupby("subtype")["shuffle_key"].rank(method="first")
    return rows.assign(turn=turn).sort_values(["turn", "shuffle_key"], kind="stable")


def _test_pool_without_copies(table: pd.DataFrame) -> pd.Series:
    """Mark the test pool, after each test image with a copy in the training pool has traded
    places with a training image of its subtype. That closes the leak and keeps every count."""
    tested = table["pool"] == "test"
    leaked = tested & table["source"].isin(table.loc[~tested & table["copied"], "source"])
    replacements = leaked.groupby(table["subtype"]).transform("sum")
    place_in_pool = table.groupby(["subtype", "pool"]).cumcount()
    return (tested & ~leaked) | (~tested & ~table["copied"] & (place_in_pool < replacements))
