"""Getting batches to the device and results back, without making the host wait for each batch.

A GPU works through a queue while the host adds to it. Reading a result, or copying from ordinary
memory, stalls the host until the queue is empty, and the GPU is then idle until it is refilled.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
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
FETCH_BYTES = 1 << 26  # of results that may wait on a GPU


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
    if not batches:
        return
    # The row numbers go to where the inputs are in one copy, and not one for each batch.
    home = inputs.device if isinstance(inputs, Tensor) else torch.device("cpu")
    batches = torch.cat(list(batches)).to(home).split([len(rows) for rows in batches])
    pinned = device.type == "cuda" and home.type == "cpu"  # so that the copy runs in the background
    if isinstance(inputs, Tensor):
        for rows in batches:
            yield to_device(inputs[rows].pin_memory() if pinned else inputs[rows], device)
        return
    depth, dtype = READ_AHEAD.get(device.type, 1), getattr(torch, np.dtype(inputs.dtype).name)

    def read(rows: np.ndarray) -> Tensor:
        batch = torch.empty((len(rows), *inputs.row_shape), dtype=dtype, pin_memory=pinned)
        inputs[rows].read_into(batch.numpy())
        return batch

    waiting: deque[Future[Tensor]] = deque()
    with ThreadPoolExecutor(depth) as readers:
        for rows in batches:
            waiting.append(readers.submit(read, rows.numpy()))
            if len(waiting) > depth:
                yield to_device(waiting.popleft().result(), device)
        while waiting:
            yield to_device(waiting.popleft().result(), device)


def fetch(batches: Iterable[Tensor]) -> Iterator[Tensor]:
    """The same rows on the CPU, in order. From a GPU, many batches are joined into one copy."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if batch.is_cpu or size >= FETCH_BYTES:
            yield torch.cat(waiting).cpu()
            waiting, size = [], 0
    if waiting:
        yield torch.cat(waiting).cpu()
