"""A split whose seen and unseen subtypes the user names."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from subtype_shift.data.class_lists import WORDNET_LISTS, common_name, synsets
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import SplitSpec
from subtype_shift.tables.name_lists import name_key, typed_names

Names = Iterable[str] | str | Path | None


def subtype_names(given: Names) -> tuple[str, ...] | None:
    """Return sorted, normalised names from a list, a text file, or names with commas between."""
    if given is None:
        return None
    names = typed_names(given) if isinstance(given, str | Path) else given
    if not (keys := set(map(name_key, names)) - {""}):
        raise SubtypeShiftError(f"The list of subtypes {str(given)!r} is empty.")
    return tuple(sorted(keys))


def with_subtypes(spec: SplitSpec, seen: Names, unseen: Names) -> SplitSpec:
    """Return `spec` with these lists in place of its counts of seen and unseen subtypes.

    Order, letter case, and a common name in place of a WordNet id all give the same spec, and so
    the same run. With neither list, `spec` is returned as it is.
    """
    if seen is None and unseen is None:
        return spec
    lists = {"seen": subtype_names(seen), "unseen": subtype_names(unseen)}
    if spec.benchmark in WORDNET_LISTS:
        wnids = [wnid for wnid, *_ in synsets(spec.benchmark)]
        lists = {side: tuple(_look_up(names, wnids, side)) or None for side, names in lists.items()}
    counts = {"seen_per_supertype": "official", "unseen_per_supertype": None}
    return spec.model_copy(update=lists | counts)


def named_sides(
    spec: SplitSpec, supertype_of: Mapping[str, str], trainable: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the seen and the unseen subtypes. A list that is absent takes all the others.

    `trainable` holds the subtypes that have training images.
    """
    seen = _look_up(spec.seen, supertype_of, "seen")
    unseen = _look_up(spec.unseen, supertype_of, "unseen")
    if both := sorted(set(seen) & set(unseen)):
        raise SubtypeShiftError(f"{_label(both[0])} is in both seen and unseen. Choose one side.")
    if test_only := [name for name in seen if name not in trainable]:
        raise SubtypeShiftError(
            f"{_label(test_only[0])} cannot be seen: {spec.benchmark} has only test images of it."
        )
    seen = seen or sorted(set(trainable) - set(unseen))
    unseen = unseen or sorted(supertype_of.keys() - set(seen))
    # In a user's own folders, a class may have no unseen subtype.
    needed = {"seen": seen} if spec.benchmark == "folders" else {"seen": seen, "unseen": unseen}
    for side, names in needed.items():
        if lacking := sorted(set(supertype_of.values()) - {supertype_of[n] for n in names}):
            raise SubtypeShiftError(
                f"Impossible split: no subtype of {', '.join(map(repr, lacking))} is {side}. "
                "Every supertype needs one."
            )
    return seen, unseen


def _look_up(names: Iterable[str] | None, subtypes: Iterable[str], side: str) -> list[str]:
    """Return the subtypes that `names` mean, sorted. Each is an id or a common name."""
    meanings = defaultdict(set)
    for subtype in subtypes:
        for spelling in (subtype, common_name(subtype)):
            meanings[name_key(spelling)].add(subtype)
    found = set()
    for key in map(name_key, names or ()):
        if key not in meanings:
            guess = difflib.get_close_matches(key, meanings, n=1)
            hint = f"Did you mean {guess[0]!r}?" if guess else f"One is {min(meanings)!r}."
            raise SubtypeShiftError(f"Unknown subtype {key!r} in {side}. {hint}")
        if len(meanings[key]) > 1:
            options = " or ".join(sorted(meanings[key]))
            raise SubtypeShiftError(f"{key!r} in {side} could mean {options}. Write one of those.")
        found |= meanings[key]
    return sorted(found)


def _label(subtype: str) -> str:
    name = common_name(subtype)
    return f"The subtype {subtype!r}" if name == subtype else f"The subtype {subtype!r} ({name})"
