"""A trained model for a split and its settings: loaded if it exists, trained if not."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import Manifest
from subtype_shift.runs.recipes import HEAD_RECIPE
from subtype_shift.runs.record import CHECKPOINT_FILE
from subtype_shift.specs import RunSpec
from subtype_shift.training.checkpoints import load_checkpoint, save_checkpoint
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.device import choose_device, place
from subtype_shift.training.feeding import Labelled, labelled
from subtype_shift.training.frozen import fit_head
from subtype_shift.training.loop import fit, selected_epoch
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network
from subtype_shift.training.provenance import provenance

RESUME_FILE, HEAD_RESUME_FILE = "resume.safetensors", "resume_head.safetensors"


def load_model(
    folder: Path, spec: RunSpec, class_count: int, device: torch.device
) -> tuple[Classifier, dict[str, Any]]:
    """A run's selected model, and notes on its training: history, epoch and provenance."""
    groups, notes = load_checkpoint(folder / CHECKPOINT_FILE)
    model = place(network(spec.model, class_count, spec.recipe.size), device)
    model.load_state_dict(groups["model"])
    model.input_size = notes.get("input_size")
    return model, notes


def trained_model(
    folder: Path, spec: RunSpec, manifest: Manifest, catalog: Catalog, machine: Machine
) -> tuple[Classifier, dict[str, Any]]:
    """Like `load_model`, but it trains or resumes first if there is no checkpoint."""
    device, classes = choose_device(machine.device), len(manifest.supertypes)
    if (folder / CHECKPOINT_FILE).exists():
        return load_model(folder, spec, classes, device)

    def fitted_splits(level: str) -> tuple[Labelled, Labelled]:
        train, val = (labelled(manifest, catalog, s, device, level) for s in ("train", "seen_val"))
        return train, val

    notes, two_stage = provenance(device), spec.protocol == "two_stage"
    subtypes = len(manifest.seen_subtypes)
    outputs = subtypes if two_stage else classes + subtypes * bool(spec.recipe.subtype_loss)
    torch.manual_seed(spec.seed)
    model = place(network(spec.model, outputs, spec.recipe.size, download=True), device)
    if spec.protocol != "frozen":
        splits = fitted_splits("subtype" if two_stage else "supertype")
        history, micro_batch = fit(model, spec, *splits, folder / RESUME_FILE, machine)
        notes["micro_batch"] = micro_batch if micro_batch < spec.recipe.batch_size else None
        del splits
    if two_stage:
        notes["first_stage"] = history
        spec = spec.model_copy(update={"recipe": HEAD_RECIPE})
    if spec.protocol != "direct":
        history = fit_head(model, spec, *fitted_splits("supertype"), folder / HEAD_RESUME_FILE)
    _drop_subtype_outputs(model.head, classes)
    notes |= {
        "selected_epoch": selected_epoch(history),
        "history": history,
        "input_size": model.input_size,
    }
    save_checkpoint(folder / CHECKPOINT_FILE, {"model": model.state_dict()}, notes)
    for name in (RESUME_FILE, HEAD_RESUME_FILE):
        (folder / name).unlink(missing_ok=True)
    return model, notes


def _drop_subtype_outputs(head: nn.Linear, classes: int) -> None:
    head.weight, head.bias = (nn.Parameter(part[:classes]) for part in (head.weight, head.bias))
    head.out_features = classes
