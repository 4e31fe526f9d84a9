"""`corrupt` beside imagecorruptions-imaug, on one core each, averaged over the five severities.

The images are synthetic glyphs, enlarged for 224 px. Each side gets them in its own layout. The
peer takes one image at a time, so where it is slow it is timed on only the first few.
"""

import argparse
import os
import warnings
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from measuring import isolated, peak_gigabytes, seconds, show
from subtype_shift import CORRUPTIONS, SubtypeShiftError, corrupt
from subtype_shift.data.glyphs import glyphs_catalog
from subtype_shift.training.device import choose_device, describe_hardware

BATCH, GPU_COPIES = {32: 256, 224: 10}, 16
PEER_SECONDS, REPEATS = 0.1, 5  # for one pass over the severities, and the passes that are timed


def ours(images: Tensor, device: torch.device) -> dict[str, float]:
    """Seconds an image, for each corruption that can run."""
    on_gpu = device.type != "cpu"
    images = images.repeat(GPU_COPIES if on_gpu else 1, 1, 1, 1).to(device)
    start = 0 if on_gpu else None  # as in a sweep; without it, the CPU would checksum each image

    def severities(name: str) -> float:
        results = [corrupt(images, name, severity, start=start) for severity in range(1, 6)]
        return results[-1][0, 0, 0, 0].item()  # waits for a GPU

    times = {}
    for name in CORRUPTIONS:
        try:
            times[name] = seconds(partial(severities, name), REPEATS) / 5 / len(images)
        except SubtypeShiftError as error:  # frost, without its photographs
            print(f"Skipped: {error}")
    return times


def peer(images: np.ndarray) -> dict[str, float]:
    """The same for the peer, or nothing if it is not installed."""
    warnings.simplefilter("ignore")
    try:
        import cv2
        import imagecorruptions
    except ImportError as error:
        print(f"Skipped: the peer, imagecorruptions-imaug, cannot be imported ({error}).")
        return {}

    cv2.setNumThreads(1)

    def severities(name: str, count: int) -> list[np.ndarray]:
        return [imagecorruptions.corrupt(i, s, name) for s in range(1, 6) for i in images[:count]]

    times = {}
    for name in CORRUPTIONS:
        fitting = int(PEER_SECONDS / seconds(partial(severities, name, 1), 1))
        count = min(max(2, fitting), len(images))
        times[name] = seconds(partial(severities, name, count), REPEATS) / 5 / count
    return times


def cells(mine: float | None, theirs: float | None) -> list[str]:
    """Both times in milliseconds, and their ratio. A dash stands for what was skipped."""
    ratio = f"{theirs / mine:.1f}" if mine and theirs else "-"
    return [f"{1000 * time:.3g}" if time else "-" for time in (mine, theirs)] + [ratio]


def streamed(count: int, batch_size: int) -> float:
    """Peak memory while `count` 224 px images pass through, the corruptions taking turns."""
    for turn, start in enumerate(range(0, count, batch_size)):
        batch = torch.randint(256, (batch_size, 3, 224, 224), dtype=torch.uint8)
        corrupt(batch, CORRUPTIONS[turn % 15], 5, start=start)
    return peak_gigabytes()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", type=choose_device)
    parser.add_argument("--speed-only", action="store_true", help="do not measure memory")
    parser.add_argument("--batch", type=int, help="images in a call, in place of 256 and 10")
    options = parser.parse_args()
    device = options.device
    os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
    torch.set_num_threads(1)
    print(describe_hardware(device))

    if not options.speed_only:  # first, because a child's peak starts from its parent's
        loads = [(240, 16), (2400, 16), (2400, 160)]
        peaks = [(*load, f"{isolated(streamed, *load):.2f}") for load in loads]
        show(peaks, "Images", "Batch", "Peak GB")

    glyphs = torch.from_numpy(glyphs_catalog().pixels[::56]).permute(0, 3, 1, 2)
    rows = {name: [name] for name in (*CORRUPTIONS, "all 15")}
    for size, count in BATCH.items():
        images = F.interpolate(
            glyphs[: max(2, options.batch or count)], size, mode="bilinear"
        ).contiguous()
        pictures = images.permute(0, 2, 3, 1).contiguous().numpy()
        mine, theirs = isolated(ours, images[: options.batch], device), isolated(peer, pictures)
        for times in (mine, theirs):
            if len(times) == len(CORRUPTIONS):
                times["all 15"] = sum(times.values())
        for name, row in rows.items():
            row += cells(mine.get(name), theirs.get(name))
    headers = [f"{size} px: {h}" for size in BATCH for h in ("ours, ms", "peer, ms", "× faster")]
    show(list(rows.values()), "Corruption", *headers)
