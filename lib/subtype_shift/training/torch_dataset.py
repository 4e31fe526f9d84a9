"""A split as a torch Dataset, for a user's own training loop."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.data import Dataset

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.decoding import as_evaluated
from subtype_shift.data.manifest import Manifest
from subtype_shift.training.feeding import labels_of

Transform = Callable[[Tensor], Tensor]


class SplitDataset(Dataset[tuple[Tensor, int]]):
    """Pairs of a 3 × H × W image from 0 to 1 and its label, in the order of a run's predictions.

    `classes` names the labels. `labels` and `subtypes` have an entry for each image.
    """

    def __init__(
        self, manifest: Manifest, catalog: Catalog, split: str, transform: Transform | None
    ) -> None:
        rows = manifest.rows(split)
        self.classes, self.subtypes = manifest.supertypes, rows["subtype"].tolist()
        self.labels: list[int] = labels_of(manifest, split).tolist()
        self.pixels, self.transform = catalog.read(rows["source"].tolist()), transform

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[Tensor, int]:
        label, (pixels,) = self.labels[row], as_evaluated(self.pixels[[int(row)]])
        image = torch.from_numpy(pixels).permute(2, 0, 1).contiguous() / 255
        return self.transform(image) if self.transform else image, label
