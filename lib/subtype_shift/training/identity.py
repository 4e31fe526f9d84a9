"""What identifies a network besides its run's spec: the shapes of a user's own, which may come from
a file that it reads, and the preprocessing of a backbone from a repository or a folder.

These functions may run the user's code, so give them only runs whose model a study names.
"""

import sys
from functools import cache

from safetensors import SafetensorError, safe_open

from subtype_shift import files
from subtype_shift.data.manifest import Manifest
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs import Run
from subtype_shift.runs.model_names import Model
from subtype_shift.runs.record import CHECKPOINT_FILE
from subtype_shift.specs import RunSpec
from subtype_shift.training.user_code import reads_settings, reread_settings, source_digest


def network_of(spec: RunSpec, manifest: Manifest) -> str | None:
    """What a run that was trained now would record as its `network`."""
    if (library := Model.named(spec.model).library) != "user":
        return "own preprocessing" if library in ("hub", "folder") else None
    if not source_digest(spec.model):
        return None
    import torch

    from subtype_shift.training.models import network_for, output_count

    reread_settings(spec.model)
    with torch.random.fork_rng(devices=[]):
        body = network_for(spec, output_count(spec, manifest), download=False).body
    return files.digest({name: list(t.shape) for name, t in body.state_dict().items()})[:16]


def fault_of(run: Run) -> str | None:
    """Why training now would not make this run's network. A run outlives its code and weights, so
    without them it has no fault."""
    model = Model.named(run.spec.model)
    if run.imported or model.library in ("ours", "timm"):
        return None
    try:
        if model.library == "user":
            then, now = run.record.network or _saved_shapes(run), network_of(run.spec, run.manifest)
            if then and now and then != now:
                return f"{run.folder} was trained when {model.name} had other shapes."
        elif not run.record.network and not _was_preprocessed_right(model, run.spec.sources):
            return f"{run.folder} was trained with the wrong preprocessing for {model.name}."
    except SubtypeShiftError as error:
        _say_once(f"Using {run.folder} without checking that its network is still right: {error}")
    return None


def usable_runs(runs: list[Run]) -> list[Run]:
    """Those without a fault, among runs of one spec. To read a network's only run, its code is
    imported only if that reads settings."""
    if not runs or runs[0].imported:
        return runs
    model = Model.named(runs[0].spec.model)
    if model.library == "user" and len(runs) == 1 and not reads_settings(model.name):
        return runs
    if model.pretrained:  # a run that replaced an older one needs no check
        runs = [run for run in runs if run.record.network] or runs
    faults = {run: fault_of(run) for run in runs}
    if not (usable := [run for run in runs if not faults[run]]):
        for fault in faults.values():
            _say_once(f"{fault} It is kept, but not used.")
    return usable


def _saved_shapes(run: Run) -> str | None:
    """For a record that does not have them."""
    try:
        with safe_open(run.folder / CHECKPOINT_FILE, "np") as file:
            keys = [key for key in file.offset_keys() if key.startswith("model/body.")]
            shapes = {k.removeprefix("model/body."): file.get_slice(k).get_shape() for k in keys}
    except (OSError, SafetensorError):
        return None
    return files.digest(shapes)[:16]


@cache
def _was_preprocessed_right(model: Model, _version: object) -> bool:
    from subtype_shift.training.backbones import was_preprocessed_right  # loads torch

    return was_preprocessed_right(model)


@cache
def _say_once(text: str) -> None:
    print(text, file=sys.stderr)
