"""The shipped results that some chapters always show, whatever their parameters."""

import pandas as pd

from subtype_shift import files
from subtype_shift.data.sweeps import SweepSpec
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.runs import Run
from subtype_shift.runs.model_names import DINOV2
from subtype_shift.runs.recipes import LARGE, usual_recipe
from subtype_shift.runs.run import list_runs

BACKBONES = (DINOV2, "resnet50.a1_in1k")
BACKBONE_SWEEP = SweepSpec(1000, 0)  # half the usual number of images


def shipped_runs(name: str) -> list[Run]:
    """List one set of the runs that come with the project.

    Args:
        name: "architectures" (the paper's five, on Tiny-ImageNet at 224 px), "backbones" (a linear
            head on each of two frozen backbones, on CIFAR-100's first split), "models" (each model
            on each dataset, trained in the usual way, with all its repeats), "with_folds" (those
            that have cross-validation folds), or "all": every run but the folds themselves, the
            remedies' trainings and those that are scaled down.
    """
    everything = list_runs([SHIPPED_RESULTS])
    stored = [run for run in everything if run.plain]
    first = [run for run in stored if run.record.split.seed == 0]
    if name == "architectures":
        large = {run.spec.model: run for run in first if run.spec.recipe.size == 224}
        return [large[model] for model in LARGE]
    if name == "backbones":
        return [run for model in BACKBONES for run in first if run.spec.model == model]
    if name == "models":
        return [run for run in stored if run.imported or _is_usual(run)]
    if name == "with_folds":
        folded = {_training(run) for run in everything if run.auxiliary}
        return [r for r in stored if (r.imported or r.comparable) and _training(r) in folded]
    if name == "all":
        return [run for run in stored if not run.scaled_down]
    names = ["architectures", "backbones", "models", "with_folds", "all"]
    raise SubtypeShiftError(unknown("set of runs", name, names))


def _training(run: Run) -> tuple[object, ...]:
    """What a run shares with its folds: the split's folder, the model, the seed and the recipe."""
    return run.folder.parent, run.spec.model, run.spec.seed, run.spec.recipe.model_dump_json()


def _is_usual(run: Run) -> bool:
    spec = run.spec
    superseded = run.record.split.benchmark == "tiny-imagenet" and spec.recipe.size < 224
    lengthened = spec.recipe.epochs > usual_recipe(spec.model, spec.recipe.size).epochs
    return run.comparable and not (superseded or lengthened or spec.protocol == "two_stage")


def read_result(name: str, table: str) -> pd.DataFrame:
    """Read one table of a shipped summary, such as "sweep" of results/clinc150-diversity.json.

    The frame is long: if the file has a column for each metric, they become `metric` and `value`.
    """
    found = files.read_json(SHIPPED_RESULTS / f"{name}.json")[table]
    frame = pd.DataFrame(found if isinstance(found, dict) else {table: found})
    if "value" in frame or frame.select_dtypes(float).empty:
        return frame
    return frame.melt(list(frame.select_dtypes(exclude=float)), var_name="metric")
