"""The 224 px input pipeline beside `ImageFolder`, and training's memory as a dataset grows.

Every contender makes the same thing on the same cores: shuffled batches of resized crops of 25% to
100%, flipped at random and normalised to float32.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder
from torchvision.io import decode_jpeg

from measuring import isolated, peak_gigabytes, seconds, show
from photographs import miniature
from subtype_shift.data.decoding import decode
from subtype_shift.jobs import work
from subtype_shift.locations import usable_cores
from subtype_shift.runs.recipes import usual_recipe
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset
from subtype_shift.training.augment import augmented
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import choose_device, describe_hardware, place
from subtype_shift.training.feeding import feed, images_of
from subtype_shift.training.machine import Machine

BATCH, RECIPE = 64, usual_recipe("resnet50", 224)
Epoch = Callable[[], int]  # returns the number of images


def noise_pictures(folder: Path) -> Path:
    """A folder of pictures that stand in for photographs, at ImageNet's usual size."""
    folder.mkdir()
    coarse = np.random.default_rng(0).integers(256, size=(48, 48, 64, 3), dtype=np.uint8)
    for number, pixels in enumerate(coarse):
        Image.fromarray(pixels).resize((500, 375)).save(folder / f"{number}.jpg", quality=95)
    return folder


def image_folder(study: Study, device: torch.device) -> Epoch:
    crop = transforms.RandomResizedCrop(224, scale=(RECIPE.crop_area, 1))
    steps = [
        crop,
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(0.5, 0.25),
    ]
    folder = ImageFolder(study.data / "train", transforms.Compose(steps), allow_empty=True)
    loader = DataLoader(
        folder, BATCH, shuffle=True, num_workers=usable_cores(), persistent_workers=True,
        multiprocessing_context="fork", pin_memory=device.type == "cuda",
    )  # fmt: skip
    return lambda: sum(len(images.to(device)) for images, _ in loader)


def _finisher(device: torch.device) -> Callable[[torch.Tensor], int]:
    normaliser = place(Classifier(torch.nn.Identity(), 1, 2), device)
    return lambda batch: len(normaliser.features(augmented(batch, RECIPE)))


def raw_cache(study: Study, device: torch.device) -> Epoch:
    catalog, finish = Dataset(study).decoded(Machine()), _finisher(device)
    images = images_of(catalog, catalog.table.query("pool == 'train'"), device)
    return lambda: sum(map(finish, feed(images, torch.randperm(len(images)).split(BATCH), device)))


def jpeg_cache(study: Study, device: torch.device) -> Epoch:
    """The alternative: small JPEGs, decoded in batches, by the GPU if there is one."""
    files, finish = [], _finisher(device)
    for path in Dataset(study).catalog.table.query("pool == 'train'")["path"]:
        Image.fromarray(decode(path, 256)).save(content := io.BytesIO(), "JPEG", quality=95)
        files.append(torch.from_numpy(np.array(content.getbuffer())))

    def batch(rows: torch.Tensor) -> torch.Tensor:
        images = decode_jpeg([files[row] for row in rows], device=device)
        return torch.stack([image.permute(1, 2, 0) for image in images])

    return lambda: sum(finish(batch(rows)) for rows in torch.randperm(len(files)).split(BATCH))


def speed(
    contender: Callable[..., Epoch], study: Study, device: torch.device
) -> tuple[float, float]:
    """Images a second in the first epoch, with any decoding, and in later ones."""

    def finished() -> int:
        count = epoch()
        torch.zeros(1, device=device).item()  # waits for a GPU
        return count

    started = time.perf_counter()
    epoch = contender(study, device)
    count = finished()
    return count / (time.perf_counter() - started), count / seconds(finished)


def training_memory(study: Study, device: str) -> tuple[int, float]:
    (run,) = work.train(study, Machine(device))
    return len(run.manifest.table), peak_gigabytes()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photographs",
        type=Path,
        nargs="?",
        help="a folder of full-size photographs (default: noise)",
    )
    parser.add_argument("--speed-only", action="store_true", help="do not measure memory")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    device = choose_device(options.device)
    print(describe_hardware(device))
    if not options.photographs:
        print(
            "The pictures are smoothed noise, which may decode at another speed than photographs."
        )
    with tempfile.TemporaryDirectory() as scratch:
        photographs = options.photographs or noise_pictures(Path(scratch, "noise"))
        settings = miniature(photographs, Path(scratch, "a"), supertypes=12, images=64)
        study = Study(**settings, models=["small_cnn"], epochs=1, protocol="two_stage")
        contenders = {
            "ImageFolder": image_folder,
            "Raw cache (ours)": raw_cache,
            "JPEG cache": jpeg_cache,
        }
        found = {name: isolated(speed, each, study, device) for name, each in contenders.items()}
        rows = [
            (name, f"{first:.0f}", f"{later:.0f}", f"{later / found['ImageFolder'][1]:.1f}")
            for name, (first, later) in found.items()
        ]
        show(rows, "Pipeline", "First epoch, images/s", "Later, images/s", "× ImageFolder")

        if not options.speed_only:
            larger = miniature(photographs, Path(scratch, "b"), supertypes=12, images=640)
            peaks = [
                isolated(training_memory, s, options.device)
                for s in (study, study.varied(**larger))
            ]
            rows = [(f"{n:,}", f"{n * 256**2 * 3 / 1e9:.2f}", f"{peak:.2f}") for n, peak in peaks]
            show(rows, "Images", "Cache, GB", "Peak memory, GB")
