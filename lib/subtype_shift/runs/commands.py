"""From a run's specs back to the parameters, and the command, that ask for it."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path

from subtype_shift.data.benchmarks import BENCHMARKS, usual_split
from subtype_shift.locations import runs_folder
from subtype_shift.runs.recipes import TUNABLE, UNKNOWN_RECIPE, usual_recipe
from subtype_shift.specs import RunSpec, SplitSpec


def unusual_settings(split: SplitSpec) -> dict[str, object]:
    """The fields in which a split differs from its benchmark's usual one."""
    if split.benchmark in BENCHMARKS:
        usual = usual_split(split.benchmark)
    else:  # it was imported
        usual = SplitSpec(benchmark=split.benchmark, seen_per_supertype="official")
    return {name: value for name, value in split if value != getattr(usual, name)}


def settings_of(split: SplitSpec, spec: RunSpec) -> dict[str, object]:
    """The parameters that ask for a run: its benchmark, its model and whatever is not usual."""
    changed = {"benchmark": split.benchmark, **unusual_settings(split)}
    if spec.protocol == "two_stage":
        changed["protocol"] = spec.protocol
    if spec.protocol == "fine_tuned":
        changed["backbone_training"] = spec.protocol
    changed |= spec.model_dump(include={"seed", "stand_in_fold"}, exclude_defaults=True)
    if split.seed:
        changed |= {"split_seed": split.seed, "seed": spec.seed}
    usual = UNKNOWN_RECIPE
    if spec.protocol != "imported":
        usual = usual_recipe(spec.model, spec.recipe.size, spec.protocol)
        if spec.recipe.size != BENCHMARKS[split.benchmark].image_size:
            changed["image_size"] = spec.recipe.size
    for name in (*TUNABLE, "backbone_size"):
        if (value := getattr(spec.recipe, name)) != getattr(usual, name):
            changed[name] = value
    return changed | {"models": spec.model}


def command_line(
    verb: str, split: SplitSpec, spec: RunSpec, store: Path | None, options: Iterable[str] = ()
) -> str:
    """A run that we did not train is made by `import`, in place of `train`."""
    words, settings = ["subtype-shift", verb], settings_of(split, spec)
    if verb == "train" and spec.protocol == "imported":
        benchmark, model = settings.pop("benchmark"), settings.pop("models")
        words[1:] = ["import", "TABLE", "--benchmark", str(benchmark), "--model", str(model)]
        settings.pop("stand_in_fold", None)  # the table's fold column gives it
    for name, value in settings.items():
        words += ["-p", name, json.dumps(value) if isinstance(value, tuple) else str(value)]
    if store and store != runs_folder():
        words += ["--runs-dir", str(store)]
    return shlex.join([*words, *options])
