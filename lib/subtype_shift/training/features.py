"""A model's logits and features on a catalog's images. A frozen backbone's features are cached."""

import hashlib
import uuid
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from filelock import FileLock
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.stored_rows import Rows, StoredRows
from subtype_shift.training.backbones import Pretrained
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import training_dtype
from subtype_shift.training.feeding import feed, images_of
from subtype_shift.training.inference import infer

CPU = torch.device("cpu")
SHARD_ROWS = 4096  # an interrupted job keeps the shards that it finished


class Evaluator(ExitStack):
    """Use it in a `with` block. Features are in scratch files in `folder` until that ends."""

    def __init__(self, model: Classifier, catalog: Catalog, folder: Path, cache: Path) -> None:
        super().__init__()
        self.model, self.catalog, self.folder = model, catalog, folder
        self.cache = None
        if isinstance(model, Pretrained) and model.frozen:
            self.cache = cache / "features" / _backbone_digest(model)

    def prefetch(self, used: pd.DataFrame) -> None:
        """If a split uses most of a catalog, cache the rest too, so other splits need nothing."""
        if self.cache and len(used) > len(self.catalog.table) / 2:
            self.features(self.catalog.table)

    def features(self, rows: pd.DataFrame) -> StoredRows:
        return self._cached(rows, self.cache) if self.cache else self.outputs(rows)[1]

    def outputs(self, rows: pd.DataFrame) -> tuple[np.ndarray, StoredRows]:
        """The logits and the features of a table's images."""
        if not self.cache:
            spill = self.enter_context(files.scratch_file(self.folder))
            return infer(self.model, images_of(self.catalog, rows, CPU), spill)
        features, head = self.features(rows), self.model.head
        assert head is not None
        with torch.inference_mode():
            batches = feed(features, torch.arange(len(rows)).split(1024), self.model.device)
            return np.concatenate([head(batch).cpu().numpy() for batch in batches]), features

    def _cached(self, rows: pd.DataFrame, folder: Path) -> StoredRows:
        keys = _image_keys(self.catalog.read(rows["source"].tolist()))
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            files.clear_scratch(folder)
            lacking = rows.assign(key=keys)[~keys.isin(self._index(folder)[1].index)]
            lacking = lacking.drop_duplicates("key")
            starts = range(0, len(lacking), SHARD_ROWS)
            for start in tqdm(starts, "extracting features", unit="shard", disable=not starts):
                part, shard = lacking[start : start + SHARD_ROWS], folder / uuid.uuid4().hex
                with files.atomic(shard.with_suffix(".f32")) as scratch:
                    infer(self.model, images_of(self.catalog, part, CPU), scratch)
                files.write_json(shard.with_suffix(".json"), {"images": part["key"].tolist()})
            counts, row_of = self._index(folder)
        stored = StoredRows.of(counts, (self.model.feature_count,), np.float32)
        return stored[row_of[keys].to_numpy()]

    def _index(self, folder: Path) -> tuple[dict[Path, int], pd.Series]:
        """The whole shards with their numbers of rows, and each image's row among them all."""
        counts, keys = {}, []
        for listing in sorted(folder.glob("*.json")):
            with files.reading(listing, f"Delete {folder}."):
                images, shard = files.read_json(listing)["images"], listing.with_suffix(".f32")
            size = 4 * len(images) * self.model.feature_count
            if shard.exists() and shard.stat().st_size == size:
                counts[shard] = len(images)
                keys += images
        return counts, pd.Series(range(len(keys)), keys).groupby(level=0).first()


def _image_keys(pixels: Rows) -> pd.Index:
    """Names that change with an image's pixels, as the name of a file of decoded images does."""
    if isinstance(pixels, StoredRows):
        names = [f"{pixels.row_shape[0]}/{path.stem}" for path in pixels.files]
        return pd.Index([f"{names[file]}/{row}" for file, row in pixels.places.tolist()])
    return pd.Index([hashlib.sha256(image.tobytes()).hexdigest()[:24] for image in pixels])


def _backbone_digest(model: Pretrained) -> str:
    """Of everything that decides a backbone's features, its weights included."""
    device, (mean, deviation, bgr) = model.device, model.colours
    settings = model.body, model.own_size, mean, deviation, *(["BGR"] if bgr else [])
    total = hashlib.sha256(repr((*settings, device.type, training_dtype(device))).encode())
    for tensor in model.body.state_dict().values():
        total.update(tensor.cpu().numpy().tobytes())
    return total.hexdigest()[:24]
