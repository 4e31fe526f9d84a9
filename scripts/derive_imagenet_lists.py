"""Derive the IN-25 and Tiny-ImageNet class lists from WordNet 3.0, and freeze them in params/."""

import argparse
from functools import cache
from pathlib import Path

import yaml
from timm.data import ImageNetInfo

from subtype_shift.locations import PROJECT

# The 25 broad categories of Hendrycks and Dietterich (2019), as WordNet ids.
ROOTS = {
    "amphibian": "n01627424", "appliance": "n02729837", "aquatic mammal": "n02062017",
    "bear": "n02131653", "beverage": "n07881800", "big cat": "n02127808", "bird": "n01503061",
    "building": "n02913152", "cat": "n02121620", "clothing": "n03051540", "dog": "n02084071",
    "electronic equipment": "n03278248", "fish": "n02512053", "footwear": "n03380867",
    "fruit": "n13134947", "fungus": "n12992868", "geological formation": "n09287968",
    "hoofed animal": "n02370806", "insect": "n02159955", "musical instrument": "n03800933",
    "primate": "n02469914", "reptile": "n01661091", "utensil": "n04516672",
    "vegetable": "n07707451", "vehicle": "n04576211",
}  # fmt: skip
CREDIT = (
    "# Written by scripts/derive_imagenet_lists.py. Ids and names are from WordNet 3.0,\n"
    "# Copyright 2006 by Princeton University (https://wordnet.princeton.edu).\n"
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nouns", type=Path, help="WordNet's data.noun")
parser.add_argument("tiny", type=Path, help="Tiny-ImageNet's wnids.txt")
arguments = parser.parse_args()

names, children = {}, {}
for line in arguments.nouns.read_text().splitlines():
    if not line.startswith(" "):
        fields = line.partition("|")[0].split()
        wnid = f"n{fields[0]}"
        names[wnid] = fields[4].replace("_", " ")
        children[wnid] = [f"n{fields[i + 1]}" for i, field in enumerate(fields) if field == "~"]


@cache
def descendants(wnid: str) -> set[str]:
    return set(children[wnid]).union(*map(descendants, children[wnid]))


def named(wnids: set[str]) -> dict[str, str]:
    return {wnid: names[wnid] for wnid in wnids}


def freeze(name: str, rule: str, lists: dict) -> None:
    text = yaml.safe_dump(lists, default_flow_style=None, width=96)
    (PROJECT / "params" / "lists" / f"{name}.yml").write_text(f"# {rule}\n{CREDIT}{text}")


in_1k, in_22k = (set(ImageNetInfo(name).label_names()) for name in ("imagenet-1k", "imagenet-22k"))
leaves = {
    supertype: {s for s in descendants(root) & in_22k if not descendants(s) & in_22k}
    for supertype, root in ROOTS.items()
}
freeze(
    "imagenet25",
    "Synsets with no descendant in ImageNet-22K: seen if in ImageNet-1K, and unseen if not.",
    {k: {"seen": named(v & in_1k), "unseen": named(v - in_1k)} for k, v in leaves.items()},
)

tiny = set(arguments.tiny.read_text().split())
members = {supertype: descendants(root) & tiny for supertype, root in ROOTS.items()}
freeze(
    "tiny-imagenet",
    "Tiny-ImageNet's classes under each IN-25 supertype that has two or more of them.",
    {supertype: {"any": named(found)} for supertype, found in members.items() if len(found) > 1},
)
