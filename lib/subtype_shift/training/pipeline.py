"""From a split and a spec to a finished run in a store."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, repeat
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.analysis.breakdowns import typical_examples
from subtype_shift.analysis.novelty import Mahalanobis, dispersion
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.decoding import STORED_SIZES, as_evaluated, decode
from subtype_shift.data.manifest import MANIFEST_FILE, Manifest
from subtype_shift.data.sweeps import SWEEP_FILES
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import usable_cores
from subtype_shift.predictions import Predictions
from subtype_shift.runs import record
from subtype_shift.runs.run import Run, benchmark_of, split_for
from subtype_shift.runs.store import exclusive, is_whole, run_folder, runs_beside
from subtype_shift.specs import RunSpec
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import choose_device
from subtype_shift.training.features import Evaluator
from subtype_shift.training.feeding import labels_of
from subtype_shift.training.identity import fault_of, network_of
from subtype_shift.training.inference import device_outputs
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network_for
from subtype_shift.training.own_parts import own_augmentation, own_loss, own_mixing
from subtype_shift.training.protocols import load_model, trained_model

BLOCK_IMAGES = 512


def train_run(
    split: Manifest, spec: RunSpec, store: Path, images: Callable[[], Catalog], machine: Machine
) -> Run:
    """Start, resume, repair or just return a run. `images` is called only if they are needed."""
    network = network_of(spec, used := split_for(split, spec))
    folder = run_folder(store, split, spec, network)
    folder = next((run.folder for run in runs_beside(folder, spec) if not fault_of(run)), folder)
    catalog = None if is_whole(folder) else images()
    with exclusive(folder):
        split.save(folder.parent / MANIFEST_FILE)
        if catalog and not is_whole(folder):
            _discard_stale_files(folder)
            cache = machine.cache(store)
            model, notes = trained_model(folder, spec, used, catalog, machine, cache)
            with Evaluator(model, catalog, folder, cache) as evaluator:
                notes["dispersion"] = _save_predictions(evaluator, used)
            notes["parameter_count"] = sum(parameter.numel() for parameter in model.parameters())
            done = record.RunRecord(
                split=split.spec, manifest_digest=split.digest, spec=spec, network=network, **notes
            )
            files.write_json(folder / record.RECORD_FILE, done.model_dump())
    return Run.open(folder)


def try_out(spec: RunSpec, class_count: int = 10) -> None:
    """Build whatever a spec takes from the user, which checks it. Nothing is downloaded."""
    if spec.digest_of(spec.model) is not None:
        network_for(spec, class_count, download=False)
    own_loss(spec, class_count, torch.device("cpu"))
    own_augmentation(spec, torch.device("cpu"))
    own_mixing(spec, class_count, torch.device("cpu"))


def run_features(run: Run, catalog: Catalog, machine: Machine) -> dict[str, np.ndarray]:
    """Each split's penultimate features, from the run's checkpoint, and the training labels."""
    model, manifest = _model_of(run, machine.device), run.manifest
    with Evaluator(model, catalog, run.folder, machine.cache(run.store)) as evaluator:
        found = {s: np.asarray(evaluator.features(manifest.rows(s))) for s in manifest.splits}
    return found | {"train_labels": labels_of(manifest, "train").numpy()}


def file_outputs(
    run: Run, paths: list[str], device: str
) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    """Yield blocks of image files, with their logits and features. They are decoded as the run's
    own images were, and nothing is cached."""
    model, size = _model_of(run, device), STORED_SIZES[run.spec.recipe.size]
    with ThreadPoolExecutor(usable_cores()) as pool:
        for block in batched(tqdm(paths, "predicting", unit="image"), BLOCK_IMAGES):
            pixels = torch.from_numpy(np.stack(list(pool.map(decode, block, repeat(size)))))
            parts = zip(*device_outputs(model, pixels), strict=True)
            logits, features = (torch.cat(part).cpu().numpy() for part in parts)
            yield list(block), logits, features


def _model_of(run: Run, device: str) -> Classifier:
    if fault := fault_of(run):
        raise SubtypeShiftError(f"{fault} Train it again with: {run.command('train')}")
    return load_model(run.folder, run.spec, run.manifest, choose_device(device))[0]


def _discard_stale_files(folder: Path) -> None:
    (folder / record.RECORD_FILE).unlink(missing_ok=True)
    if not (folder / record.CHECKPOINT_FILE).exists():  # then there will be other weights
        for pattern in (SWEEP_FILES, record.DETECTORS_FILE, record.OWN_SCORE_FILES):
            for stale in folder.glob(pattern):
                stale.unlink()


def _save_predictions(evaluator: Evaluator, manifest: Manifest) -> list[float]:
    """Write each split's predictions, and return the dispersion of the training features."""
    predictions = {}
    for split in tqdm(manifest.splits, desc="predicting", unit="split"):
        rows, labels = manifest.rows(split), labels_of(manifest, split).numpy()
        logits, features = evaluator.outputs(rows)
        if split == "train":  # which comes first
            mahalanobis, spread = Mahalanobis.fit(features, labels), dispersion(features, labels)
        scores = {"mahalanobis": mahalanobis.score(features).astype(np.float32)}
        subtypes = rows["subtype"].to_numpy(str)
        predictions[split] = Predictions(logits, labels, subtypes, manifest.supertypes, scores)
        predictions[split].save(evaluator.folder / f"{split}.npz")
    _save_examples(evaluator.folder, predictions, manifest, evaluator.catalog)
    return spread


def _save_examples(
    folder: Path, predictions: dict[str, Predictions], manifest: Manifest, catalog: Catalog
) -> None:
    seen = predictions["test_seen"]
    chosen = typical_examples(seen, predictions.get("test_unseen", seen))
    chosen = chosen[chosen["split"].isin(manifest.splits)]
    splits, rows = chosen["split"].tolist(), chosen["row"].tolist()
    sources = [manifest.rows(split)["source"][row] for split, row in zip(splits, rows, strict=True)]
    pixels = as_evaluated(catalog.read(sources))
    if not benchmark_of(manifest.spec.benchmark).credit:  # its terms forbid passing images on
        pixels = pixels[:, :0, :0]
    arrays = {"split": splits, "row": rows, "pixels": pixels}
    files.write_arrays(folder / record.EXAMPLES_FILE, arrays)
