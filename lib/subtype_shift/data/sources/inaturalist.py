"""iNat-25, from iNaturalist 2021. A subtype is a species' folder, which spells out its taxonomy."""

import re
from pathlib import Path

from subtype_shift.data import folders
from subtype_shift.data.catalog import Catalog, Request
from subtype_shift.data.class_lists import class_list
from subtype_shift.data.folders import Listing, Pool, images_in
from subtype_shift.errors import SubtypeShiftError

SPECIES = re.compile(r"\d{5}(_[^_]+){7}")
CLASS_FOLDER = re.compile(rf"{SPECIES.pattern}|n\d{{8}}")  # ImageNet may lie beside it
RANKS = ("kingdom", "phylum", "class", "order", "family", "genus")
EXPECTED = "iNaturalist 2021's train_mini and val folders, unpacked"


def lineage(species: str, rank: str) -> str:
    """Return the taxa from kingdom to `rank`, since a genus name can recur in another kingdom."""
    return "_".join(species.split("_")[1 : RANKS.index(rank) + 2])


def inaturalist_catalog(request: Request) -> Catalog:
    root = folders.data_folder(request, EXPECTED)
    found = [
        f for f in folders.search(root, CLASS_FOLDER) if any(map(SPECIES.fullmatch, f.folders))
    ]
    parts = {"train": _species(found, "train_mini", root), "test": _species(found, "val", root)}
    rank, pools, missing = request.spec.rank or "order", [], dict[str, str]()
    for supertype, (first, last) in class_list("inat25")[rank].items():
        for number in (f"{index:05d}" for index in range(first, last + 1)):
            for pool, species in parts.items():
                if number in species and (paths := images_in(species[number])):
                    name = species[number].name
                    _check_taxon(name, rank, supertype)
                    pools.append(Pool(name, supertype, "any", pool, paths))
                else:
                    where = "train_mini" if pool == "train" else "val"
                    missing.setdefault(number, f"this species of {supertype} is not in {where}")
    request.leave_out.refuse_others(missing, f"{root} lacks species")
    return folders.catalog_of(pools, request)


def _species(found: list[Listing], name: str, root: Path) -> dict[str, Path]:
    """The species folders of `train_mini` or `val`, by their number."""
    named = {
        f.path: f for f in found if f.path.name.lower().removeprefix("2021_") in (name, f"{name}id")
    }
    if not (one := folders.at_most_one(list(named), f"iNaturalist's {name}")):
        raise SubtypeShiftError(
            f"{root} has no {name} of species. Give --data a folder with {EXPECTED}."
        )
    return {folder[:5]: one / folder for folder in named[one].folders if SPECIES.fullmatch(folder)}


def _check_taxon(species: str, rank: str, supertype: str) -> None:
    if not lineage(species, rank).endswith(f"_{supertype}"):
        raise SubtypeShiftError(
            f"In iNaturalist 2021, species {species[:5]} is of {supertype}, but the folder is "
            f"named {species}. Use the 2021 edition, with its own folder names."
        )
