"""Every number in the paper beside ours. Only the same benchmark and architecture can match."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.runs.model_names import PRETRAINED
from subtype_shift.runs.recipes import TUNABLE, usual_recipe
from subtype_shift.runs.run import Run, list_runs
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.evidence import Values, listed_sizes, measure
from subtype_shift.scorecard.paper import Claim
from subtype_shift.scorecard.quantities import (
    AGREES_SO_FAR,
    DIFFERS,
    MATCHES,
    NOT_RUN,
    SAME_DIRECTION,
    quantity,
    verdict,
)
from subtype_shift.study import Study

Cell = tuple[str, str]  # a benchmark and an architecture
VERDICTS = (MATCHES, AGREES_SO_FAR, SAME_DIRECTION, DIFFERS, NOT_RUN)
CLASS_LIST = "no run needed"  # stands for the architecture of a count that needs no run
TOPICS = {
    "datasets": "Datasets",
    "calibration": "RQ1: calibration",
    "corruption": "RQ2: corruption",
    "recalibration": "RQ3a: recalibration",
    "detection": "RQ3b: detection",
    "diversity": "Diversity",
    "controls": "Controls",
}


class Scored(NamedTuple):
    claim: Claim
    ours: dict[Cell, list[float]]  # for those of the claim's cells that have been run
    verdict: str
    commands: list[str]  # that would run the rest


def scoring_runs(study: Study) -> dict[Cell, Run]:
    """One full-length run for each of the paper's cells, chosen by its settings and never by its
    results: the study's own, or else the lowest seeds, the usual recipe, and the user's first."""
    own = [(run.record.split, run.record.spec) for run in study.runs()]

    def preference(run: Run) -> tuple[object, ...]:
        split, spec = run.record.split, run.record.spec
        unusual = spec.recipe != usual_recipe(spec.model, spec.recipe.size)
        return (split, spec) not in own, split.seed, spec.seed, unusual, run.shipped

    chosen: dict[Cell, Run] = {}
    for run in sorted(list_runs([study.store, SHIPPED_RESULTS]), key=preference):
        benchmark, spec = run.record.split.benchmark, run.record.spec
        in_paper = benchmark in paper.BENCHMARK_TITLES and spec.model in paper.architectures(
            benchmark
        )
        if in_paper and run.comparable and spec.protocol == "direct":
            chosen.setdefault((benchmark, spec.model), run)
    return chosen


def measure_cells(study: Study) -> dict[Cell, Values]:
    """Measured with the paper's bins, and with controls on the cell's own architecture."""
    measured = {}
    for cell, run in scoring_runs(study).items():
        split, spec = run.record.split, run.record.spec
        backbone = f"{spec.model}.a1_in1k"
        values = measure(
            Study(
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
        )
        same = backbone in PRETRAINED
        measured[cell] = {k: v for k, v in values.items() if same or "pretrained" not in k}
    return measured


def score(measured: Mapping[Cell, Values]) -> list[Scored]:
    """Give each of the paper's claims a verdict: the worst among its rows that have been run."""
    scored = []
    for claim in paper.claims():
        ours = {cell: found for cell in claim.cells if (found := _values(claim, cell, measured))}
        if not ours and claim.topic == "datasets" and claim.benchmarks != ("cifar100",):
            ours = _from_class_list(claim)
        verdicts = [verdict(claim, value) for values in ours.values() for value in values]
        worst = max(verdicts, key=VERDICTS.index, default=NOT_RUN)
        if worst == MATCHES and claim.models != "any" and len(ours) < len(claim.cells):
            worst = AGREES_SO_FAR
        # A number that is pooled over rows waits only for the rows that have no run.
        pooled = claim.quantity.startswith("has_largest") or claim.quantity.endswith("_tracks_gap")
        scored.append(Scored(claim, ours, worst, _commands(claim, measured if pooled else ours)))
    return scored


def _from_class_list(claim: Claim) -> dict[Cell, list[float]]:
    (benchmark,) = claim.benchmarks
    count = listed_sizes(benchmark).get(claim.quantity)
    return {} if count is None else {(benchmark, CLASS_LIST): [count]}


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


def _commands(claim: Claim, done: Collection[Cell]) -> list[str]:
    needs = quantity(claim.quantity).needs
    if claim.models == "any" and done:
        return []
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
            verbs = ["train", "corrupt"] if needs == "sweep" else ["train"]
            lines.append(" && ".join(f"subtype-shift {verb} {options}" for verb in verbs))
    return lines


def missing_commands(scored: list[Scored]) -> list[str]:
    """List the commands that would run what is missing from these claims."""
    return sorted({line for entry in scored for line in entry.commands})


def _run_names(claim: Claim, cell: Cell) -> list[str]:
    """Name the run behind each of a cell's values, with its benchmark if the claim has several."""
    benchmark, model = cell
    name = paper.ARCHITECTURES.get(model, model)
    if len(claim.benchmarks) > 1:
        name += f", {paper.BENCHMARK_TITLES[benchmark]}"
    if claim.quantity == "both_protocols_gap":
        return [f"{name}, direct", f"{name}, two-stage"]
    return [name]


def claims_frame(scored: list[Scored]) -> pd.DataFrame:
    """List the claims, with a row for each of our values: NaN for a claim that was not run.

    `claim` numbers the claims. A claim's rows are the benchmarks and architectures that it covers.
    """
    rows = []
    for number, (claim, ours, verdict_of_claim, _) in enumerate(scored):
        kind = quantity(claim.quantity)
        covered = 1 if claim.models == "any" else len(claim.cells)
        described = {
            "claim": number,
            "topic": TOPICS[claim.topic],
            "quantity": f"{kind.label} ({claim.where})",
            "measured in the paper on": claim.scope,
            "paper": str(claim),
            "pairs run": f"{min(len(ours), covered)} of {covered}",
            "verdict": verdict_of_claim,
            "digits": kind.unit.digits,
        }
        values = [
            pair
            for cell, found in ours.items()
            for pair in zip(_run_names(claim, cell), found, strict=True)
        ]
        for run, value in values or [("", np.nan)]:
            rows.append(described | {"our run": run, "value": value})
    return pd.DataFrame(rows)
