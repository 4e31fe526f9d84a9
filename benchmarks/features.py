"""A frozen backbone's features beside a stock timm loop: the same weights, images, size and cores.

Ours include naming each image and writing its features to the cache. A second split of the same
images then reads them back. The weights are fetched from Hugging Face if they are not yet cached.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from measuring import isolated, seconds, show
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.glyphs import glyphs_catalog
from subtype_shift.data.splits import make_split
from subtype_shift.runs.model_names import DINOV2, PRETRAINED
from subtype_shift.runs.recipes import run_spec
from subtype_shift.specs import SplitSpec
from subtype_shift.training import device as devices
from subtype_shift.training.features import Evaluator
from subtype_shift.training.models import network_for

SIZES = {PRETRAINED[0]: 96, DINOV2: 112}  # px, as in the shipped runs
BATCH, REPEATS = 128, 2


def few_glyphs() -> Catalog:
    """300 images: of each subtype, three in the training pool and two in the test pool."""
    catalog = glyphs_catalog()
    table = catalog.table
    rank = table.groupby(["subtype", "pool"]).cumcount()
    kept = table[rank < table["pool"].map({"train": 3, "test": 2})].reset_index(drop=True)
    return Catalog(kept, catalog.read(kept["source"]))


class Pictures(Dataset):
    def __init__(self, catalog: Catalog, model: torch.nn.Module, size: int) -> None:
        # The whole image, resized as in ours, so that the features can be compared.
        settings = {"input_size": (3, size, size), "crop_pct": 1.0, "interpolation": "bilinear"}
        self.transform = timm.data.create_transform(
            **timm.data.resolve_model_data_config(model) | settings
        )
        self.images = catalog.pixels

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> Tensor:
        return self.transform(Image.fromarray(self.images[row]))


def stock(name: str, catalog: Catalog, device: torch.device) -> tuple[float, np.ndarray]:
    """The seconds for all the images, and their features."""
    options = {"img_size": SIZES[name]} if name == DINOV2 else {}
    model = timm.create_model(name, pretrained=True, num_classes=0, **options).to(device).eval()
    # On a CPU, workers would only take cores from the model.
    workers = 0 if device.type == "cpu" else 8
    pictures = Pictures(catalog, model, SIZES[name])
    loader = DataLoader(pictures, BATCH, num_workers=workers, persistent_workers=workers > 0)
    found = []

    @torch.inference_mode()
    def extract() -> None:
        found[:] = [model(images.to(device)).cpu() for images in loader]

    return seconds(extract, REPEATS), torch.cat(found).numpy()


def ours(name: str, catalog: Catalog, device: torch.device) -> tuple[float, np.ndarray, float, int]:
    """As `stock`; then a second split's seconds, and how many of its images the backbone saw."""
    spec = run_spec(name, 32, "frozen", {"backbone_size": SIZES[name]})
    model = devices.place(network_for(spec, 10, download=True), device)
    splits = (SplitSpec(benchmark="glyphs", seed=seed, val_fraction=1 / 3) for seed in (0, 1))
    first, second = (make_split(catalog, split) for split in splits)
    with tempfile.TemporaryDirectory() as scratch:
        caches = [Path(scratch, str(index)) for index in range(REPEATS + 1)]
        unused = [Evaluator(model, catalog, Path(scratch), cache) for cache in caches]
        taken = seconds(lambda: unused.pop().prefetch(first.table), REPEATS)

        batches: list[int] = []
        model.body.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
        evaluator, started = (
            Evaluator(model, catalog, Path(scratch), caches[0]),
            time.perf_counter(),
        )
        np.asarray(evaluator.features(second.table))
        again, computed = time.perf_counter() - started, sum(batches)
        return taken, np.asarray(evaluator.features(catalog.table)), again, computed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", type=devices.choose_device)
    device, catalog, rows = parser.parse_args().device, few_glyphs(), []
    count = len(catalog.table)
    print(devices.describe_hardware(device), devices.training_dtype(device), f"{count} images")
    for name, size in SIZES.items():
        peer, expected = isolated(stock, name, catalog, device)
        taken, features, again, computed = isolated(ours, name, catalog, device)
        cosine = torch.cosine_similarity(torch.from_numpy(features), torch.from_numpy(expected))
        speeds = f"{count / peer:.0f}", f"{count / taken:.0f}", f"{peer / taken:.2f}"
        rows.append(
            (f"{name}, {size} px", *speeds, f"{cosine.mean():.3f}", computed, f"{again:.3f}")
        )
    show(
        rows,
        *("Backbone", "Stock images/s", "Our images/s", "× stock", "Cosine with stock's"),
        *("Second split: images computed", "Second split: seconds"),
    )
