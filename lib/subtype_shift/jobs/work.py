"""From a study's settings to finished runs in the store."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.analysis.examples import typical_examples
from subtype_shift.analysis.novelty import Mahalanobis, dispersion
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.decoding import as_evaluated
from subtype_shift.data.manifest import MANIFEST_FILE, SPLITS, Manifest
from subtype_shift.data.sweeps import SWEEP_FILES
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.feature_scores import run_detectors
from subtype_shift.runs.record import (
    CHECKPOINT_FILE,
    DETECTORS_FILE,
    EXAMPLES_FILE,
    RECORD_FILE,
    RunRecord,
)
from subtype_shift.runs.run import Run, split_for
from subtype_shift.runs.store import exclusive, is_whole, run_folder
from subtype_shift.specs import RunSpec
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset, located, remember
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.corruption_sweep import run_sweep
from subtype_shift.training.device import choose_device
from subtype_shift.training.feeding import labelled
from subtype_shift.training.inference import infer
from subtype_shift.training.machine import Machine
from subtype_shift.training.protocols import trained_model

ANY_MACHINE = Machine()


def train(study: Study, machine: Machine = ANY_MACHINE) -> list[Run]:
    """Finish each run in the study's store: start it, resume it, repair it or just return it."""
    choose_device(machine.device)
    dataset, runs = _dataset(study), []
    for spec in study.specs:
        folder, split = (
            run_folder(study.store, dataset.manifest, spec),
            split_for(dataset.manifest, spec),
        )
        catalog = None if is_whole(folder) else dataset.decoded(machine)
        with exclusive(folder):
            dataset.manifest.save(folder.parent / MANIFEST_FILE)
            if catalog and not is_whole(folder):
                _finish(folder, spec, split, dataset.manifest.digest, catalog, machine)
        runs.append(Run.open(folder))
    return runs


def sweep(study: Study, machine: Machine = ANY_MACHINE) -> None:
    """Run the corruption experiment for each of the study's runs that lacks it."""
    device = choose_device(machine.device)
    for run, catalog in reopened(study, study.unswept(), "A new corruption sweep", machine):
        run_sweep(run, study.sweep, catalog, device)


def detect(study: Study, machine: Machine = ANY_MACHINE) -> None:
    """Add the remedies' novelty scores to each of the study's runs that lacks them."""
    lacking = [run for run in study.finished() if not run.has_detectors]
    for run, catalog in reopened(study, lacking, "Scoring novelty", machine):
        run_detectors(run, catalog, choose_device(machine.device))


def reopened(
    study: Study, runs: Sequence[Run], purpose: str, machine: Machine
) -> Iterator[tuple[Run, Catalog]]:
    """Each finished run with its images, held for writing, to make more from its checkpoint."""
    for run in runs:
        if not (run.folder / CHECKPOINT_FILE).exists():
            raise SubtypeShiftError(
                f"{purpose} needs {run.title}'s checkpoint, and "
                f"{'shipped runs have none' if run.shipped else 'it is missing'}. "
                f"Train it with: {study.command('train', run.record.spec)}"
            )
    if runs:
        catalog = _dataset(study).decoded(machine)
        for run in runs:
            with exclusive(run.folder):
                yield run, catalog


def _dataset(study: Study) -> Dataset:
    dataset = Dataset(located(study))
    remember(dataset.study)
    return dataset


def _finish(
    folder: Path, spec: RunSpec, split: Manifest, digest: str, catalog: Catalog, machine: Machine
) -> None:
    (folder / RECORD_FILE).unlink(missing_ok=True)
    if not (folder / CHECKPOINT_FILE).exists():  # other weights would make these stale
        for stale in [*folder.glob(SWEEP_FILES), folder / DETECTORS_FILE]:
            stale.unlink(missing_ok=True)
    model, notes = trained_model(folder, spec, split, catalog, machine)
    with files.scratch_file(folder) as spill:
        predictions, spread = _predict_every_split(model, split, catalog, spill)
    for name in SPLITS:
        predictions[name].save(folder / f"{name}.npz")
    _save_examples(folder / EXAMPLES_FILE, predictions, split, catalog)
    record = RunRecord(
        split=split.spec,
        manifest_digest=digest,
        spec=spec,
        parameter_count=sum(parameter.numel() for parameter in model.parameters()),
        dispersion=spread,
        **notes,
    )
    files.write_json(folder / RECORD_FILE, record.model_dump())


def _predict_every_split(
    model: Classifier, manifest: Manifest, catalog: Catalog, spill: Path
) -> tuple[dict[str, Predictions], list[float]]:
    """Each split's predictions, and the dispersion of the training features."""
    predictions = {}
    for split in tqdm(SPLITS, desc="predicting", unit="split"):
        images, targets, _ = labelled(manifest, catalog, split, torch.device("cpu"))
        (logits, features), labels = infer(model, images, spill), targets.numpy()
        if split == "train":  # which comes first
            mahalanobis, spread = Mahalanobis.fit(features, labels), dispersion(features, labels)
        scores = {"mahalanobis": mahalanobis.score(features).astype(np.float32)}
        subtypes = manifest.rows(split)["subtype"].to_numpy(str)
        predictions[split] = Predictions(logits, labels, subtypes, manifest.supertypes, scores)
    return predictions, spread


def _save_examples(
    path: Path, predictions: dict[str, Predictions], manifest: Manifest, catalog: Catalog
) -> None:
    chosen = typical_examples(predictions["test_seen"], predictions["test_unseen"])
    splits, rows = chosen["split"].tolist(), chosen["row"].tolist()
    sources = [manifest.rows(split)["source"][row] for split, row in zip(splits, rows, strict=True)]
    pixels = as_evaluated(catalog.read(sources))
    if not BENCHMARKS[manifest.spec.benchmark].credit:  # its terms forbid passing images on
        pixels = pixels[:, :0, :0]
    files.write_arrays(path, {"split": splits, "row": rows, "pixels": pixels})
