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
from subtype_shift.training.device import to_device

Inputs = Tensor | StoredRows  # NHWC images, or rows of features
READ_AHEAD = {"cuda": 4}  # batches; elsewhere the readers would only take cores from the model


class Labelled(NamedTuple):
    inputs: Inputs
    labels: Tensor  # on the training device
    subtypes: Tensor | None = None  # for a recipe with a subtype loss


def images_of(catalog: Catalog, rows: pd.DataFrame, device: torch.device) -> Inputs:
    """A small dataset moves to the device whole. One of files stays on disk."""
    pixels = catalog.read(rows["source"].tolist())
    if isinstance(pixels, StoredRows):
        return pixels
    return torch.from_numpy(pixels).contiguous().to(device)


def labelled(
    manifest: Manifest, catalog: Catalog, split: str, device: torch.device, level: str = "supertype"
) -> Labelled:
    """A split's images, labelled at `level`: "supertype", or "subtype" for the seen splits."""
    images = images_of(catalog, manifest.rows(split), device)
    labels, subtypes = (labels_of(manifest, split, each).to(device) for each in (level, "subtype"))
    return Labelled(images, labels, subtypes)


def labels_of(manifest: Manifest, split: str, level: str = "supertype") -> Tensor:
    """Each image's position among the supertypes, or among the seen subtypes."""
    names = manifest.seen_subtypes if level == "subtype" else manifest.supertypes
    return torch.from_numpy(pd.Index(names).get_indexer(pd.Index(manifest.rows(split)[level])))


def feed(inputs: Inputs, batches: Sequence[Tensor], device: torch.device) -> Iterator[Tensor]:
    """The rows that each of `batches` names. Only a few batches are in memory at once."""
    if isinstance(inputs, Tensor):
        yield from (inputs[rows.to(inputs.device)].to(device) for rows in batches)
        return
    depth, dtype = READ_AHEAD.get(device.type, 1), getattr(torch, np.dtype(inputs.dtype).name)

    def read(rows: np.ndarray) -> Tensor:
        shape = (len(rows), *inputs.row_shape)
        batch = torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")
        inputs[rows].read_into(batch.numpy())
        return batch

    waiting: deque[Future[Tensor]] = deque()
    # Fetched from the device now: doing it between steps would stall a GPU.
    wanted = [rows.cpu().numpy() for rows in batches]
    with ThreadPoolExecutor(depth) as readers:
        for rows in wanted:
            waiting.append(readers.submit(read, rows))
            if len(waiting) > depth:
                yield to_device(waiting.popleft().result(), device)
        while waiting:
            yield to_device(waiting.popleft().result(), device)
