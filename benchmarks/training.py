"""Our training loop beside a stock torchvision one: the same model, images, batch and cores.

The images are random, which changes no timing. As many are held as a CIFAR-100 run has.
With --large it times the paper's networks at 224 px, on batches that are already on the device,
beside a stock loop with autocast.
"""

import argparse
import os
from collections.abc import Callable
from functools import partial
from itertools import islice

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from tqdm import tqdm

from measuring import isolated, peak_gigabytes, seconds
from subtype_shift.runs.recipes import LARGE, SMALL, run_spec, usual_recipe
from subtype_shift.training import device as devices
from subtype_shift.training import loop
from subtype_shift.training.augment import shifted
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network

IMAGES, CLASSES, BATCH = 27_000, 20, 128
# A model, its input size, and the steps timed at once on a CPU. A GPU takes a whole epoch.
CASES = [("alexnet", 32, 6), ("resnet9", 32, 10), ("resnet18", 32, 2), ("resnet18", 48, 1)]
# What keeps PyTorch, oneDNN and MKL to the instructions that most laptops have.
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
Loop = tuple[Callable[[], object], Callable[[], object]]  # some steps, and their input alone


class Pictures(Dataset):
    """What torchvision.datasets.CIFAR100 does, with the usual transforms."""

    def __init__(self, data: Labelled, size: int) -> None:
        self.images, self.labels = data.inputs.numpy(), data.labels.tolist()
        crop = transforms.RandomCrop(32, padding=4, padding_mode="reflect")
        scale = [transforms.Resize(size), transforms.ToTensor(), transforms.Normalize(0.5, 0.25)]
        self.transform = transforms.Compose([crop, transforms.RandomHorizontalFlip(), *scale])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[Tensor, int]:
        return self.transform(Image.fromarray(self.images[row])), self.labels[row]


def stock_parts(
    name: str, size: int, device: torch.device
) -> tuple[Classifier, torch.optim.Optimizer]:
    # PyTorch's defaults, which our loop changes.
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = False, True
    model = network(name, CLASSES, size).to(device)
    if usual_recipe(name, size).optimizer == "adamw":
        return model, torch.optim.AdamW(model.parameters())
    return model, torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=1e-3, nesterov=True)


def stock(name: str, size: int, data: Labelled, device: torch.device, steps: int) -> Loop:
    model, optimizer = stock_parts(name, 32, device)
    # On a CPU, workers would only take cores from the model. Spawned ones would each import torch.
    workers = {"num_workers": 8, "persistent_workers": True, "multiprocessing_context": "fork"}
    options = {} if device.type == "cpu" else workers | {"pin_memory": device.type == "cuda"}
    loader = DataLoader(Pictures(data, size), BATCH, True, **options)

    def train() -> float:
        for images, labels in islice(loader, steps):
            loss = F.cross_entropy(model.head(model.body(images.to(device))), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    return train, lambda: list(islice(loader, steps))


def ours(
    name: str, size: int, data: Labelled, device: torch.device, steps: int, variant: str
) -> Loop:
    if variant == "ours, float32":
        devices.training_dtype = lambda _: torch.float32
    model = devices.place(network(name, CLASSES), device)
    machine = Machine(compile=variant == "ours, compiled")
    trainer = loop.ImageTrainer(model, run_spec(name, 32, "direct", {}), CLASSES, machine)
    if variant == "ours, no graphs":
        trainer.replayable = lambda _: False
    images, labels = (values.to(device) for values in data[:2])
    part = Labelled(images[: steps * BATCH], labels[: steps * BATCH])
    batches = torch.randperm(IMAGES, device=device).split(BATCH)[:steps]
    return (
        lambda: trainer.run_epoch(
            part, 0 if size == 32 else SMALL[name].epochs - 1, tqdm(disable=True)
        ),
        lambda: [shifted(images[rows], 4, flip=True) for rows in batches][-1].cpu(),
    )


def measure(
    name: str, size: int, steps: int, variant: str, device: torch.device
) -> tuple[float, float, float]:
    """Images a second, the input's share of a step, and peak memory."""
    pixels = torch.randint(256, (IMAGES, 32, 32, 3), dtype=torch.uint8)
    steps = steps if device.type == "cpu" else IMAGES // BATCH
    arguments = name, size, Labelled(pixels, torch.randint(CLASSES, (IMAGES,))), device, steps
    train, feed = stock(*arguments) if variant == "stock" else ours(*arguments, variant)
    taken = seconds(train)
    return steps * BATCH / taken, seconds(feed) / taken, peak(device)


def peak(device: torch.device) -> float:
    """Gigabytes: on CUDA, of the GPU's memory since the last call."""
    if device.type != "cuda":
        return peak_gigabytes()
    most = torch.cuda.max_memory_allocated(device)
    torch.cuda.reset_peak_memory_stats(device)
    return most / 1e9


def measure_large(name: str, variant: str, device: torch.device) -> float:
    """Images a second. A CPU only rehearses it."""
    batch, steps = (2, 1) if device.type == "cpu" else (256, 5)
    spec = run_spec(name, 224, "direct", {"batch_size": batch})
    labels = torch.randint(CLASSES, (steps * batch,), device=device)
    if variant == "ours":
        pixels = torch.randint(256, (len(labels), 256, 256, 3), dtype=torch.uint8, device=device)
        model = devices.place(network(name, CLASSES, 224), device)
        trainer = loop.ImageTrainer(model, spec, CLASSES, Machine(compile=False))
        epoch = partial(trainer.run_epoch, Labelled(pixels, labels), 0, tqdm(disable=True))
        return len(labels) / seconds(epoch)
    model, optimizer = stock_parts(name, 224, device)
    images = torch.randn(batch, 3, 224, 224, device=device)

    def train() -> float:
        for targets in labels.split(batch):
            optimizer.zero_grad()
            with devices.mixed_precision(device):
                loss = F.cross_entropy(model.head(model.body(images)), targets)
            loss.backward()
            if spec.recipe.clip_norm:
                torch.nn.utils.clip_grad_norm_(model.parameters(), spec.recipe.clip_norm)
            optimizer.step()
        return loss.item()

    return len(labels) / seconds(train)


def row(*cells: str) -> None:
    """At once, so that a benchmark that is stopped keeps what it has measured."""
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def small_table(variants: list[str], device: torch.device) -> None:
    heading("Model", "Loop", "Images/s", "× stock", "Input's share", "Peak GB")
    # A GPU's peak can be reset, which saves starting a process for each row.
    measured = measure if device.type == "cuda" else partial(isolated, measure)
    for name, size, steps in CASES:
        speeds = {}
        for variant in variants:
            speeds[variant], share, memory = measured(name, size, steps, variant, device)
            ratio = speeds[variant] / speeds["stock"]
            figures = f"{speeds[variant]:.0f}", f"{ratio:.2f}", f"{share:.1%}", f"{memory:.2f}"
            row(f"{name}, {size} px", variant, *figures)


def large_table(device: torch.device) -> None:
    heading("Model, 224 px", "Ours, images/s", "Stock with autocast, images/s", "× stock")
    for name in LARGE:
        mine = measure_large(name, "ours", device)
        try:
            theirs = measure_large(name, "stock", device)
            row(name, f"{mine:.0f}", f"{theirs:.0f}", f"{mine / theirs:.2f}")
        except torch.OutOfMemoryError:  # ours splits the batch
            row(name, f"{mine:.0f}", "out of memory", "-")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", type=devices.choose_device)
    parser.add_argument("--compile", action="store_true", help="try torch.compile too")
    parser.add_argument("--avx2", action="store_true", help="without AVX-512 or bfloat16")
    parser.add_argument("--large", action="store_true", help="the networks at 224 px")
    options = parser.parse_args()
    lesser = "ours, no graphs" if options.device.type == "cuda" else "ours, float32"
    variants = ["stock", "ours", lesser, *["ours, compiled"] * options.compile]
    if options.avx2:
        os.environ.update(AVX2)  # the processes that measure inherit it
        variants = ["stock", "ours, float32"]
    precision = "AVX2" if options.avx2 else devices.training_dtype(options.device)
    print(devices.describe_hardware(options.device), precision)
    if options.large:
        large_table(options.device)
    else:
        small_table(variants, options.device)
