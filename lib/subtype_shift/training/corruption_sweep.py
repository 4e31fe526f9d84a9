"""The corruption experiment: test-seen images are corrupted on their way to the model."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from subtype_shift.corruptions.engine import corrupt
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.sweeps import ARMS, Sweep, SweepSpec, sweep_rows
from subtype_shift.errors import DamagedFileError
from subtype_shift.runs import Run
from subtype_shift.runs.store import exclusive
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import choose_device
from subtype_shift.training.feeding import Inputs, fetch, images_of
from subtype_shift.training.inference import evaluation_batches
from subtype_shift.training.machine import Machine
from subtype_shift.training.protocols import load_model


def add_sweep(run: Run, spec: SweepSpec, catalog: Catalog, machine: Machine) -> None:
    with exclusive(run.folder):
        run_sweep(run, spec, catalog, choose_device(machine.device))


def run_sweep(run: Run, spec: SweepSpec, catalog: Catalog, device: torch.device) -> None:
    """Write the run's sweep, going on from the last severity that an earlier try finished."""
    path, resume_file = run.folder / spec.file_name, run.folder / f"resume-{spec.file_name}"
    model, _ = load_model(run.folder, run.spec, run.manifest, device)
    rows = sweep_rows(run.manifest, spec)
    images = images_of(catalog, run.manifest.rows("test_seen").iloc[rows], device)
    labels = run.seen.labels[rows]
    try:
        sweep = Sweep.load(resume_file, "", finished=False)
    except DamagedFileError:
        sweep = Sweep(rows, np.empty((0, len(rows)), np.float16), np.empty((0, len(rows)), bool))
    done = len(sweep.correct)
    for arm in tqdm(ARMS[done:], f"corrupting for {run.title}", len(ARMS), initial=done):
        confidence, predicted = _answers(model, images, *arm, spec.seed)
        sweep = Sweep(
            rows,
            np.vstack([sweep.confidence, confidence.astype(np.float16)]),
            np.vstack([sweep.correct, predicted == labels]),
        )
        sweep.save(resume_file)
    resume_file.replace(path)


def _answers(
    model: Classifier, images: Inputs, name: str, severity: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's confidence and predicted class."""
    confidence, predicted = torch.empty(len(images)), torch.empty(len(images), dtype=torch.long)
    rows = slice(0, 0)
    for probabilities in fetch(_probabilities(model, images, name, severity, seed)):
        rows = slice(rows.stop, rows.stop + len(probabilities))
        confidence[rows], predicted[rows] = probabilities.max(1)
    return confidence.numpy(), predicted.numpy()


@torch.inference_mode()
def _probabilities(
    model: Classifier, images: Inputs, name: str, severity: int, seed: int
) -> Iterator[Tensor]:
    model.eval()
    start = 0
    for batch in evaluation_batches(model, images):
        if severity:
            batch = corrupt(batch, name, severity, seed, start=start)
        yield model(batch).softmax(1)
        start += len(batch)
