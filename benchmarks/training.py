"""Our training loop beside a stock torchvision one: the same model, images, batch and cores.

The images are random, which changes no timing. As many are held as a CIFAR-100 run has.
"""

import argparse
import os
from collections.abc import Callable
from itertools import islice

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from tqdm import tqdm

from measuring import isolated, peak_gigabytes, seconds, show
from subtype_shift.runs.recipes import SMALL, run_spec
from subtype_shift.training import device as devices
from subtype_shift.training import loop
from subtype_shift.training.augment import shifted
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network

IMAGES, CLASSES, BATCH = 27_000, 20, 128
# A model, its input size, and the steps timed at once on a CPU. A GPU takes 20 times as many.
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


def stock(name: str, size: int, data: Labelled, device: torch.device, steps: int) -> Loop:
    model = network(name, CLASSES).to(device)
    if SMALL[name].optimizer == "sgd":
        optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=1e-3, nesterov=True)
    else:
        optimizer = torch.optim.AdamW(model.parameters())
    # On a CPU, workers would only take cores from the model.
    workers = 0 if device.type == "cpu" else 8
    loader = DataLoader(
        Pictures(data, size), BATCH, True, num_workers=workers, persistent_workers=workers > 0
    )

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
    steps *= 1 if device.type == "cpu" else 20
    arguments = name, size, Labelled(pixels, torch.randint(CLASSES, (IMAGES,))), device, steps
    train, feed = stock(*arguments) if variant == "stock" else ours(*arguments, variant)
    taken = seconds(train)
    return steps * BATCH / taken, seconds(feed) / taken, peak_gigabytes()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", type=devices.choose_device)
    parser.add_argument("--compile", action="store_true", help="try torch.compile too")
    parser.add_argument("--avx2", action="store_true", help="without AVX-512 or bfloat16")
    options = parser.parse_args()
    variants = ["stock", "ours", "ours, float32", *["ours, compiled"] * options.compile]
    if options.avx2:
        os.environ.update(AVX2)  # the processes that measure inherit it
        variants = ["stock", "ours, float32"]
    precision = "AVX2" if options.avx2 else devices.training_dtype(options.device)
    print(devices.describe_hardware(options.device), precision)
    rows = []
    for name, size, steps in CASES:
        results = {v: isolated(measure, name, size, steps, v, options.device) for v in variants}
        for variant, (speed, share, memory) in results.items():
            figures = f"{speed:.0f}", f"{speed / results['stock'][0]:.2f}", f"{share:.1%}"
            rows.append((f"{name}, {size} px", variant, *figures, f"{memory:.2f}"))
    show(rows, "Model", "Loop", "Images/s", "× stock", "Input's share", "Peak GB")
