"""What `subtype-shift runs` prints."""

from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from subtype_shift.analysis.gaps import compare, nested
from subtype_shift.analysis.matching import match, summary
from subtype_shift.data.sweeps import Sweep
from subtype_shift.runs import Run, benchmark_of
from subtype_shift.runs.recipes import LARGE, usual_recipe


def reading_order(run: Run) -> tuple[object, ...]:
    """Shipped runs first; within a benchmark, the paper's main runs and then the controls."""
    split, spec = run.record.split, run.record.spec
    control = spec.protocol != "direct" or spec.model not in LARGE or run.imported
    control = (
        control or spec.recipe.epochs != usual_recipe(spec.model, spec.recipe.size, "direct").epochs
    )
    shape = not run.comparable, not run.plain, run.scaled_down, str(split.seen_per_supertype)
    return not run.shipped, split.benchmark, *shape, control, split.seed, spec.model, spec.seed


def describe(run: Run, resamples: int = 0) -> dict[str, Any]:
    """A run's settings and metrics for JSON: fractions, with None for what is undefined."""
    all_seen = not run.has_split("test_unseen") and "test_unseen" not in run.manifest.splits
    record = run.record
    table = compare(run.seen, run.seen if all_seen else run.unseen, resamples=resamples)
    if all_seen:
        table.loc[["test_unseen", "gaps"]] = float("nan")
    description = {
        "benchmark": record.split.benchmark,
        "model": record.spec.model,
        "protocol": record.spec.protocol,
        "split_seed": record.split.seed,
        "seed": record.spec.seed,
        "epochs": None if run.imported else record.spec.recipe.epochs,
        "stand_in_fold": record.spec.stand_in_fold,
        "selected_epoch": record.selected_epoch,
        "hardware": record.hardware,
        "commit": record.commit,
        "split": record.split.model_dump(),
        "recipe": None if run.imported else run.spec.recipe.model_dump(),
        "synthetic": run.synthetic,
        "scaled_down": run.scaled_down,
        "extension": benchmark_of(run).standing == "extension"
        or (run.shipped and run.imported)
        or not run.plain,
        "shipped": run.shipped,
        "imported": run.imported,
        "folder": str(run.folder),
        "weights": "balanced",
        **nested(table["value"]),
    }
    if resamples:
        description["intervals"] = {end: nested(table[end]) for end in ("low", "high")}
    return description


def as_text(descriptions: Sequence[dict[str, Any]]) -> str:
    rows = [
        {
            **{name: run[name] for name in ("benchmark", "model", "protocol", "epochs")},
            "split/seed": f"{run['split_seed']}/{run['seed']}",
            "k": _seen_per_supertype(run),
            "seen acc": _points(run, "test_seen", "accuracy"),
            "unseen acc": _points(run, "test_unseen", "accuracy"),
            "acc gap": _points(run, "gaps", "accuracy"),
            "conf gap": _points(run, "gaps", "confidence"),
            "cal gap": _points(run, "gaps", "calibration"),
            "notes": _notes(run),
        }
        for run in descriptions
    ]
    return (
        tabulate(rows, headers="keys", floatfmt="z.1f")
        + "\nIn percent and percentage points, and every class counts equally. k is the number of "
        "seen subtypes per supertype."
    )


def _seen_per_supertype(run: dict[str, Any]) -> int | str | None:
    named = run["imported"] or run["split"]["seen"] or run["split"]["unseen"]
    return None if named else run["split"]["seen_per_supertype"]


def _notes(run: dict[str, Any]) -> str:
    notes = [note for note in ("shipped", "synthetic", "extension", "scaled_down") if run[note]]
    recipe = run["recipe"] or {}
    notes += [name for name in ("label_smoothing", "subtype_loss") if recipe.get(name)]
    if run["stand_in_fold"] is not None:
        notes.append(f"cross-validation fold {run['stand_in_fold']}")
    own_code = [recipe[name] for name in ("loss", "augmentation", "mixing") if recipe.get(name)]
    return ", ".join([*(note.replace("_", " ") for note in notes), *own_code])


def sweep_summary(run: Run, sweep: Sweep) -> str:
    found = summary(match(sweep, run.seen, run.unseen, resamples=0))
    text = (
        f"{run.title}: subtype shift costs {100 * found['accuracy_loss']:.1f} points of accuracy "
        f"and {100 * found['subtype_loss']:.1f} of confidence, with classes counted equally. "
    )
    if not found["matched_corruptions"]:
        return text + "No corruption can be matched to that."
    return text + (
        f"At that accuracy, {found['matched_corruptions']} of the 15 corruptions cost "
        f"{100 * found['corruption_loss']:.1f} of confidence on average."
    )


def _points(run: dict[str, Any], part: str, metric: str) -> str:
    if run[part][metric] is None:
        return ""
    text = f"{100 * run[part][metric]:z.1f}"
    if "intervals" in run:
        low, high = (100 * run["intervals"][end][part][metric] for end in ("low", "high"))
        text += f" [{low:z.1f}, {high:z.1f}]"
    return text
