"""Getting batches to the device: by indexing if they live there, or else read ahead from disk."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import Manifest
from subtype_shift.data.stored_rows import StoredRows

Images = Tensor | StoredRows  # NHWC
READ_AHEAD = {"cuda": 4}  # batches; elsewhere the readers would only take cores from the model


class Labelled(NamedTuple):
    images: Images
    labels: Tensor  # on the training device
    subtypes: Tensor | None = None  # for a recipe with a subtype loss


def images_of(catalog: Catalog, rows: pd.DataFrame, device: torch.device) -> Images:
    """A small dataset moves to the device whole. One of files stays on disk."""
    pixels = catalog.read(rows["source"].tolist())
    if isinstance(pixels, StoredRows):
        return pixels
    return torch.from_numpy(pixels).contiguous().to(device)


def labelled(
    manifest: Manifest, catalog: Catalog, split: str, device: torch.device, level: str = "supertype"
) -> Labelled:
    """A split's images, labelled at `level`: "supertype", or "subtype" for the seen splits."""
    rows = manifest.rows(split)
    images = images_of(catalog, rows, device)

    def numbers(column: str, names: list[str]) -> Tensor:
        return torch.from_numpy(pd.Index(names).get_indexer(pd.Index(rows[column]))).to(device)

    subtypes = numbers("subtype", manifest.seen_subtypes)
    return Labelled(
        images, subtypes if level == "subtype" else numbers(level, manifest.supertypes), subtypes
    )


def feed(images: Images, batches: Sequence[Tensor], device: torch.device) -> Iterator[Tensor]:
    """The rows that each of `batches` names. Only a few batches are in memory at once."""
    if isinstance(images, Tensor):
        yield from (images[rows.to(images.device)].to(device) for rows in batches)
        return
    depth, dtype = READ_AHEAD.get(device.type, 1), getattr(torch, np.dtype(images.dtype).name)

    def read(rows: np.ndarray) -> Tensor:
        shape = (len(rows), *images.row_shape)
        batch = torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")
        images[rows].read_into(batch.numpy())
        return batch

    waiting: deque[Future[Tensor]] = deque()
    # Fetched from the device now: doing it between steps would stall a GPU.
    wanted = [rows.cpu().numpy() for rows in batches]
    with ThreadPoolExecutor(depth) as readers:
        for rows in wanted:
            waiting.append(readers.submit(read, rows))
            if len(waiting) > depth:
                yield waiting.popleft().result().to(device, non_blocking=True)
        while waiting:
            yield waiting.popleft().result().to(device, non_blocking=True)
