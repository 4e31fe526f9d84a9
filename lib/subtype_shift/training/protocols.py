"""A trained model for a split and a spec: loaded if it exists, trained if not."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import Manifest
from subtype_shift.runs.record import CHECKPOINT_FILE
from subtype_shift.specs import RunSpec
from subtype_shift.training.checkpoints import load_checkpoint, save_checkpoint
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import choose_device, place, provenance
from subtype_shift.training.features import Evaluator
from subtype_shift.training.feeding import Labelled, labelled, labels_of
from subtype_shift.training.linear_probe import linear_probe
from subtype_shift.training.loop import History, ImageTrainer, fit, seed_everything, selected_epoch
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network_for, output_count

RESUME_FILE, HEAD_RESUME_FILE = "resume.safetensors", "resume_head.safetensors"
FITTED_SPLITS = ("train", "seen_val")


def load_model(
    folder: Path, spec: RunSpec, manifest: Manifest, device: torch.device
) -> tuple[Classifier, dict[str, Any]]:
    """A run's selected model, and notes on its training: history, epoch and provenance."""
    groups, notes = load_checkpoint(folder / CHECKPOINT_FILE)
    model = network_for(spec, output_count(spec, manifest), download=False)
    if spec.head:
        model.head = nn.Linear(model.feature_count, len(manifest.supertypes))
    model.keep_outputs(len(manifest.supertypes))
    model.load_state_dict(groups["model"])
    model.input_size = notes.get("input_size")
    return place(model, device), notes


def trained_model(
    folder: Path, spec: RunSpec, manifest: Manifest, catalog: Catalog, machine: Machine, cache: Path
) -> tuple[Classifier, dict[str, Any]]:
    """Like `load_model`, but it trains or resumes first if there is no checkpoint."""
    device, classes = choose_device(machine.device), len(manifest.supertypes)
    if (folder / CHECKPOINT_FILE).exists():
        return load_model(folder, spec, manifest, device)
    notes = provenance(device)
    seed_everything(spec.seed)
    model = place(network_for(spec, output_count(spec, manifest), download=True), device)
    if spec.protocol != "frozen":
        level = "subtype" if spec.head else "supertype"
        train, val = (labelled(manifest, catalog, split, device, level) for split in FITTED_SPLITS)
        trainer = ImageTrainer(model, spec, int(train.labels.max()) + 1, machine)
        history = fit(trainer, train, val, folder / RESUME_FILE)
        model.input_size = spec.recipe.input_size(selected_epoch(history))
        if trainer.micro_batch < spec.recipe.batch_size:
            notes["micro_batch"] = trainer.micro_batch
        del train, val, trainer  # their memory is needed for what follows
    if spec.head:
        notes["first_stage"] = history
    if spec.head or spec.protocol == "frozen":
        with Evaluator(model, catalog, folder, cache) as evaluator:
            head_spec = spec.model_copy(update={"recipe": spec.head or spec.recipe})
            history = fit_head(model, head_spec, manifest, evaluator)
    model.keep_outputs(classes)
    notes |= {
        "selected_epoch": selected_epoch(history),
        "history": history,
        "input_size": model.own_size if spec.pretrained else model.input_size,
    }
    save_checkpoint(folder / CHECKPOINT_FILE, {"model": model.state_dict()}, notes)
    for name in (RESUME_FILE, HEAD_RESUME_FILE):
        (folder / name).unlink(missing_ok=True)
    return model, notes


def fit_head(model: Classifier, spec: RunSpec, manifest: Manifest, evaluator: Evaluator) -> History:
    """Give `model` a new head. Its body only ever runs in evaluation mode, once over each image,
    so neither its weights nor its BatchNorm statistics can move."""
    evaluator.prefetch(manifest.table)
    train, val = (
        Labelled(evaluator.features(manifest.rows(s)), labels_of(manifest, s).to(model.device))
        for s in FITTED_SPLITS
    )
    model.head, history = linear_probe(train, val, spec, evaluator.folder / HEAD_RESUME_FILE)
    return history
