"""The frozen class lists in params/lists/."""

import re
from functools import cache
from typing import Any

import yaml

from subtype_shift.locations import PROJECT

WORDNET_ID = re.compile(r"n\d{8}")
WORDNET_LISTS = ("tiny-imagenet", "living17", "nonliving26", "imagenet25")


@cache
def class_list(name: str) -> dict[str, Any]:
    """Read one of the lists of subtypes in params/lists/, such as "outside_imagenet"."""
    return yaml.load((PROJECT / "params" / "lists" / f"{name}.yml").read_bytes(), yaml.CSafeLoader)


def synsets(name: str) -> list[tuple[str, str, str]]:
    """Each subtype's WordNet id, supertype and side: "seen", "unseen", or "any" if it is drawn."""
    return [
        (wnid, supertype, side)
        for supertype, sides in class_list(name).items()
        for side, members in sides.items()
        for wnid in members
    ]


@cache
def _wordnet_names() -> dict[str, str]:
    lists = (sides for name in WORDNET_LISTS for sides in class_list(name).values())
    return {wnid: name for sides in lists for side in sides.values() for wnid, name in side.items()}


def common_name(subtype: str) -> str:
    """Return the readable name of a WordNet id or an iNaturalist folder, or else `subtype`."""
    if WORDNET_ID.fullmatch(subtype):
        return _wordnet_names().get(subtype, subtype)
    species = re.fullmatch(r"\d{5}(?:_[^_]+){5}_([^_]+)_([^_]+)", subtype)
    return " ".join(species.groups()) if species else subtype
