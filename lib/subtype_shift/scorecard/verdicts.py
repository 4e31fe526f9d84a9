"""Every number in the paper beside ours. Only the same benchmark and architecture can match."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import stats

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.class_lists import class_list, synsets
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.runs.model_names import BUILT_IN, PRETRAINED
from subtype_shift.runs.recipes import TUNABLE, usual_recipe
from subtype_shift.runs.run import Run, list_runs
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.evidence import Settings, cases, measure
from subtype_shift.scorecard.paper import Claim
from subtype_shift.scorecard.quantities import group_of, quantity
from subtype_shift.study import Study
from subtype_shift.study.other_benchmarks import with_next_splits

Cell = tuple[str, str]  # a benchmark and an architecture
Values = dict[str, float]
# A claim "agrees so far" on the cells that were run, while others were not.
VERDICTS = ("matches", "agrees so far", "same direction", "differs", "not run")
MATCHES, AGREES_SO_FAR, SAME_DIRECTION, DIFFERS, NOT_RUN = VERDICTS
TOPICS = {
    "datasets": "Datasets",
    "calibration": "RQ1: calibration",
    "corruption": "RQ2: corruption",
    "recalibration": "RQ3a: recalibration",
    "detection": "RQ3b: detection",
    "diversity": "Diversity",
    "controls": "Controls",
}


def judge_numbers(study: Study) -> pd.DataFrame:
    """Compare each number in the paper with ours, which is a mean over the splits that were run.

    Returns:
        A row for each of our values, or with NaN for a number that we have not run. `claim` counts
        the paper's numbers. Each has a `verdict`, the worst among its runs, and the `commands`
        that would run what it lacks.
    """
    return score({cell: _measure(cell, each) for cell, each in scoring_studies(study).items()})


def scoring_studies(study: Study) -> dict[Cell, Study]:
    """A full-length study for each of the paper's cells, chosen by its settings and never by its
    results: the study's own, or else the lowest seeds, the usual recipe, and the user's first."""
    own = [(run.record.split, run.record.spec) for run in study.runs()]

    def preference(run: Run) -> tuple[object, ...]:
        split, spec = run.record.split, run.record.spec
        unusual = spec.recipe != usual_recipe(spec.model, spec.recipe.size)
        return (split, spec) not in own, split.seed, spec.seed, unusual, run.shipped

    chosen: dict[Cell, Study] = {}
    unchosen = {cell for claim in paper.statements() for cell in claim.cells}
    for run in sorted(list_runs([study.store, SHIPPED_RESULTS]), key=preference):
        split, spec = run.record.split, run.record.spec
        cell, backbone = (split.benchmark, spec.model), f"{spec.model}.a1_in1k"
        if cell in unchosen and run.comparable and spec.protocol == "direct":
            unchosen.remove(cell)
            chosen[cell] = Study(
                benchmark=split.benchmark,
                split_seed=split.seed,
                val_fraction=split.val_fraction,
                models=(spec.model,),
                seed=spec.seed,
                cheap_model=spec.model,
                backbone=backbone if backbone in PRETRAINED else study.backbone,
                runs_dir=study.store,
                **spec.recipe.model_dump(include=set(TUNABLE)),
            )
    return chosen


def _measure(cell: Cell, study: Study) -> Values:
    """What the paper claims of a cell, with its bins, and with controls on the same network."""
    runs = with_next_splits(study)
    values: dict = {}
    for group in {group_of(claim.quantity) for claim in paper.statements() if cell in claim.cells}:
        found = cases(group, [study], runs[:1] if group == "sizes" else runs)
        frames = [measure(group, Settings(), *case) for case in found]
        values |= pd.concat(frames).groupby("quantity")["value"].mean().to_dict() if frames else {}
    return {name: value for name, value in values.items() if np.isfinite(value)}


def _listed_sizes(benchmark: str) -> Values:
    """Count what a large benchmark's frozen class list settles, without its images or a run."""
    if benchmark == "inat25":
        species = [last - first + 1 for first, last in class_list("inat25")["order"].values()]
        return {
            "supertypes": len(species),
            "subtypes": sum(species),
            "seen_subtypes": sum(species) - sum(species) // 2,
            "unseen_subtypes": sum(species) // 2,
            "species_threshold": min(species),
        }
    subtypes = pd.DataFrame(synsets(benchmark), columns=["subtype", "supertype", "side"])
    seen = subtypes.query("side == 'seen'")["supertype"].value_counts()
    return {
        "supertypes": len(seen),
        "seen_subtypes": seen.sum(),
        "unseen_subtypes": len(subtypes) - seen.sum(),
        **{f"seen_subtypes/{name}": count for name, count in seen.items()},
    }


def verdict(claim: Claim, value: float) -> str:
    """How one value of ours stands to a claim. An upper bound gets no tolerance."""
    kind, (low, high) = quantity(claim.quantity), claim.span
    absolute, relative = kind.unit[1:] if math.isfinite(low) else (0, 0)
    least = low - absolute - relative * abs(low) if math.isfinite(low) else low
    if least - 1e-9 <= value <= high + absolute + relative * abs(high) + 1e-9:
        return MATCHES
    null = kind.null
    if null is not None and (min(low, value) > null or max(high, value) < null):
        return SAME_DIRECTION
    return DIFFERS


def score(measured: Mapping[Cell, Values]) -> pd.DataFrame:
    rows = []
    for number, claim in enumerate(paper.statements()):
        found = {cell: values for cell in claim.cells if (values := _values(claim, cell, measured))}
        ours = [
            (_run_name(claim, cell) + protocol, value)
            for cell, values in found.items()
            for protocol, value in zip(("", ", two-stage"), values, strict=False)
        ]
        if not ours and claim.topic == "datasets" and claim.benchmarks != ("cifar100",):
            count = _listed_sizes(claim.benchmarks[0]).get(claim.quantity)
            ours = [] if count is None else [("no run needed", count)]
        run, covered = (bool(ours), 1) if claim.models == "any" else (len(found), len(claim.cells))
        worst = max((verdict(claim, v) for _, v in ours), key=VERDICTS.index, default=NOT_RUN)
        # A number that is pooled over cells waits only for the cells that have no run.
        pooled = claim.quantity.startswith("has_largest") or claim.quantity.endswith("_tracks_gap")
        done: Collection[Cell] = measured if pooled else found
        if claim.quantity.startswith("mean_"):
            part = claim.quantity.removeprefix("mean_")
            done = [cell for cell, values in measured.items() if part in values]
        described = {
            "claim": number,
            "topic": TOPICS[claim.topic],
            "quantity": f"{quantity(claim.quantity).label} ({claim.where})",
            "measured in the paper on": claim.scope,
            "paper": claim.with_unit,
            "pairs run": f"{run:d} of {covered}",
            "verdict": AGREES_SO_FAR if worst == MATCHES and run < covered else worst,
            "commands": commands(claim, done) if run < covered else [],
            "digits": quantity(claim.quantity).unit.digits,
        }
        rows += [described | {"our run": name, "value": v} for name, v in ours or [("", np.nan)]]
    return pd.DataFrame(rows).astype({"verdict": pd.CategoricalDtype(list(VERDICTS))})


def _run_name(claim: Claim, cell: Cell) -> str:
    several = len(claim.benchmarks) > 1
    return BUILT_IN[cell[1]] + (f", {BENCHMARKS[cell[0]].title}" if several else "")


def _values(claim: Claim, cell: Cell, measured: Mapping[Cell, Values]) -> list[float]:
    def of(name: str, cells: list[Cell]) -> list[float]:
        """Empty unless every one of the cells has it."""
        found = [measured[c][name] for c in cells if name in measured.get(c, {})]
        return found if len(found) == len(cells) else []

    name = claim.quantity
    if name.startswith("mean_"):
        parts = of(name.removeprefix("mean_"), claim.cells)
        return [float(np.mean(parts))] if parts else []
    if name.endswith("_tracks_gap"):
        gaps = of(name.replace("_tracks", ""), claim.cells), of("calibration_gap", claim.cells)
        return [float(stats.spearmanr(*gaps)[0])] if all(gaps) else []
    if name.startswith("has_largest"):
        gap = "temperature_gap" if "temperature" in name else "calibration_gap"
        rivals = of(gap, [(cell[0], model) for model in paper.architectures(cell[0])])
        return [float(measured[cell][gap] == max(rivals))] if rivals else []
    if name == "both_protocols_gap":
        second = of("two_stage_calibration_gap", [cell])
        return second and of("calibration_gap", [cell]) + second
    return of(name, [cell])


def commands(claim: Claim, done: Collection[Cell]) -> list[str]:
    """The commands that would run the rest of a claim's cells."""
    needs = group_of(claim.quantity)
    lines = []
    for benchmark in claim.benchmarks:
        which = "all" if claim.quantity.startswith("has_largest") else claim.models
        models = paper.architectures(benchmark, "primary" if which == "any" else which)
        if lacking := [model for model in models if (benchmark, model) not in done]:
            options = f"-p benchmark {benchmark} -p models {','.join(lacking)}"
            options += {
                "two_stage": " -p controls two_stage",
                "k_sweep": f" -p controls k_sweep -p cheap_model {lacking[0]}",
                "pretrained": f" -p controls pretrained -p backbone {lacking[0]}.a1_in1k",
            }.get(needs, "")
            options += "" if BENCHMARKS[benchmark].downloads else " --data DIR"
            verbs = ["train", "corrupt"] if needs == "corruption" else ["train"]
            lines.append(" && ".join(f"subtype-shift {verb} {options}" for verb in verbs))
    return lines
