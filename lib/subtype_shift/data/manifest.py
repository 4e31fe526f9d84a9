"""A frozen four-way split, and its file `split_manifest.json`."""

import bz2
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, TEST_SPLITS
from subtype_shift.specs import SplitSpec

MANIFEST_FILE = "split_manifest.json"
PACKED = ".bz2"  # the shipped manifests have this after their name
COLUMNS = ["split", "supertype", "subtype", "source"]
BLOCK_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Manifest:
    """One row per image used, with the columns `COLUMNS`. Creating one checks for leaks."""

    spec: SplitSpec
    table: pd.DataFrame
    cross_validation: bool = False  # in a fold, a supertype may have no unseen subtype

    def __post_init__(self) -> None:
        if self.table["supertype"].nunique() < 2:
            raise SubtypeShiftError("Impossible split: it needs images of two or more supertypes.")
        # Sorting the ids group by group keeps the time in step with their number.
        groups: dict[Any, Any] = self.table.groupby(COLUMNS[:3]).indices
        sources = self.table["source"].array
        rows = [groups[key][sources[groups[key]].argsort()] for key in sorted(groups)]
        ordered = self.table[COLUMNS].take(np.concatenate(rows)).reset_index(drop=True)
        object.__setattr__(self, "table", ordered)
        self._check_coverage()
        self._check_leaks()

    def rows(self, split: str) -> pd.DataFrame:
        """The images of one split, in the order that its predictions have."""
        return self.table[self.table["split"] == split].reset_index(drop=True)

    @property
    def splits(self) -> tuple[str, ...]:
        """The splits that have images. "test_unseen" has none if every subtype is seen."""
        return SPLITS if (self.table["split"] == "test_unseen").any() else SPLITS[:-1]

    @property
    def supertypes(self) -> list[str]:
        return sorted(self.table["supertype"].unique())

    @property
    def seen_subtypes(self) -> list[str]:
        return sorted(self.table.loc[self.table["split"] != "test_unseen", "subtype"].unique())

    @property
    def unseen_subtypes(self) -> list[str]:
        return sorted(self.rows("test_unseen")["subtype"].unique())

    @property
    def seen_subtype_counts(self) -> pd.Series:
        """How many subtypes each supertype trains on."""
        return self.rows("train").groupby("supertype")["subtype"].nunique()

    @cached_property
    def digest(self) -> str:
        """`files.digest` of [spec, rows], computed in blocks to save memory."""
        spec = json.dumps(self.spec.model_dump(exclude_none=True), sort_keys=True)
        total = hashlib.sha256(f"[{spec}, [".encode())
        for start in range(0, len(self.table), BLOCK_ROWS):
            rows = json.dumps(self.table[start : start + BLOCK_ROWS].to_numpy().tolist())
            separator = ", " if start else ""
            total.update(f"{separator}{rows[1:-1]}".encode())
        total.update(b"]]")
        return total.hexdigest()

    def _check_coverage(self) -> None:
        some_stay_seen = self.cross_validation or self.spec.benchmark == "folders"
        for split in SPLITS[: -1 if some_stay_seen else None]:
            if absent := sorted(set(self.supertypes) - set(self.rows(split)["supertype"].unique())):
                raise SubtypeShiftError(
                    f"Impossible split: {split} has no image of the supertype {absent[0]!r}. "
                    "Change val_fraction or seen_per_supertype, or add images."
                )

    def _check_leaks(self) -> None:
        if both := sorted(set(self.seen_subtypes) & set(self.unseen_subtypes)):
            raise SubtypeShiftError(
                f"Leak: the subtype {both[0]!r} is both seen and unseen. Make the split again."
            )
        repeated = self.table[self.table["source"].duplicated(keep=False)]
        sources = {split: set(repeated["source"][repeated["split"] == split]) for split in SPLITS}
        for first, second in combinations(SPLITS, 2):
            # Nothing is fitted on either test split, so a copy shared by the two leaks nothing.
            if first not in TEST_SPLITS and (shared := sources[first] & sources[second]):
                raise SubtypeShiftError(
                    f"Leak: the image {min(shared)} is in both {first} and {second}. "
                    "Make the split again."
                )

    def _content(self) -> dict[str, Any]:
        return {
            "spec": self.spec.model_dump(),
            "digest": self.digest,
            "seen_subtypes": self.seen_subtypes,
            "unseen_subtypes": self.unseen_subtypes,
            "supertype_of": self.table.groupby("subtype")["supertype"].first().to_dict(),
            "images": {
                split: self.rows(split).groupby("subtype")["source"].agg(list).to_dict()
                for split in SPLITS
            },
        }

    def save(self, path: Path) -> None:
        files.write_json(path, self._content())

    @classmethod
    def load(cls, path: Path, next_step: str = "Make it again with `subtype-shift split`.") -> Self:
        """Read the file at `path`, or else its compressed form."""
        packed = path.with_name(path.name + PACKED)
        source = packed if packed.exists() and not path.exists() else path
        with files.reading(source, next_step):
            stored = source.read_bytes()
            content = json.loads(bz2.decompress(stored) if source == packed else stored)
            files.check_version(content["format_version"])
            rows = [
                (split, content["supertype_of"][subtype], subtype, source)
                for split in SPLITS
                for subtype, sources in dict(content["images"][split]).items()
                for source in sources
            ]
            manifest = cls(SplitSpec(**content["spec"]), pd.DataFrame(rows, columns=COLUMNS))
            for key in ("digest", "seen_subtypes", "unseen_subtypes"):
                if content[key] != getattr(manifest, key):
                    raise ValueError(f"its {key} and its image lists disagree")
            return manifest

    def check_same_as(self, path: Path) -> None:
        """Raise an error unless the manifest file at `path` has the same images in each split."""
        both = Manifest.load(path).table.merge(self.table, how="outer", indicator="found_in")
        faults = []
        for side, fault in {"left_only": "lacks", "right_only": "adds"}.items():
            if len(rows := both[both["found_in"] == side]):
                example = "{source} ({subtype}, {split})".format_map(rows.iloc[0])
                faults.append(f"{fault} {len(rows):,}, such as {example}")
        if faults:
            raise SubtypeShiftError(
                f"The dataset does not give the images that {path} lists: it "
                f"{', and '.join(faults)}. Use the --data, --hierarchy and --leave-out that the "
                "split was made from."
            )
