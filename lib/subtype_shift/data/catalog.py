"""A dataset as a table of images, before any split."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from subtype_shift.data.leaving_out import LeaveOut
from subtype_shift.data.stored_rows import Rows
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import SplitSpec


class Request(NamedTuple):
    """The settings that a dataset's reader needs to make its catalog."""

    spec: SplitSpec
    data: Path | None = None
    leave_out: LeaveOut = LeaveOut()
    hierarchy: Path | None = None


@dataclass(frozen=True, eq=False)
class Catalog:
    """One row per image: `source`, `subtype`, `supertype` and `pool`: "train", "test" or "any".

    `source` identifies the picture, so two rows with one source are copies of each other.
    `pixels` is uint8 NHWC, in the table's order. A catalog of files has none until it is decoded,
    and adds each image's `path` and its subtype's `side`: "seen", "unseen", or "any" to draw it.
    """

    table: pd.DataFrame
    pixels: Rows | None = None

    def regrouped(self, supertype_of: Mapping[str, str]) -> "Catalog":
        """Keep the subtypes that are named, under their new supertypes."""
        assert self.pixels is not None
        table = self.table.assign(supertype=self.table["subtype"].map(supertype_of)).dropna()
        return Catalog(table.reset_index(drop=True), self.pixels[table.index.tolist()])

    def read(self, sources: Iterable[str]) -> Rows:
        assert self.pixels is not None, "decode the catalog first"
        row_of = {source: row for row, source in enumerate(self.table["source"].tolist())}
        try:
            return self.pixels[[row_of[source] for source in sources]]
        except KeyError as error:
            raise SubtypeShiftError(
                f"The dataset has no image {error}, which the split lists. "
                "Use the copy of the dataset that the split was made from."
            ) from None
