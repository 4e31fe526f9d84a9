"""Our value for each quantity. The paper's numbers and its findings are both judged by these."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from subtype_shift.analysis import BINS
from subtype_shift.analysis.calibration import equal_width_bins
from subtype_shift.analysis.detection import estimate_detection, novelty_auroc, novelty_scores
from subtype_shift.analysis.diversity import paired_change, regression, spearman, triage
from subtype_shift.analysis.gaps import GAP_NAMES, HEADLINE, change_in_gaps, estimate_metrics
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import CALIBRATOR_FITS, estimate_recalibration
from subtype_shift.analysis.repeats import ESTIMATE
from subtype_shift.analysis.resampling import with_intervals
from subtype_shift.data.sources.inaturalist import lineage
from subtype_shift.data.sweeps import SweepSpec
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.quantities import group_of, quantity
from subtype_shift.study import Study
from subtype_shift.study.controls import K_VALUES
from subtype_shift.study.shipped import BACKBONE_SWEEP
from subtype_shift.study.tidy import collect, supertypes_of

Values = dict[str, float | np.ndarray]  # each a number, or its value, low and high


class Settings(NamedTuple):
    bins: int = BINS
    resamples: int = 0  # for the quantities that a finding rests on
    sweep: SweepSpec = Study().sweep
    correct_prior: bool = False


def _rows(table: pd.DataFrame, *keys: str) -> dict:
    rows = table.set_index(list(keys))[ESTIMATE]
    return dict(zip(rows.index, rows.to_numpy(), strict=True))


def sizes(_: Settings, run: Run) -> Values:
    manifest = run.manifest
    seen, unseen = len(manifest.seen_subtypes), len(manifest.unseen_subtypes)
    values: Values = {}
    if manifest.spec.benchmark == "inat25":
        species = manifest.table.drop_duplicates("subtype")
        values["kingdoms"] = len({lineage(name, "kingdom") for name in species["subtype"]})
        values["species_threshold"] = species["supertype"].value_counts().min()
    return values | {
        "supertypes": len(manifest.supertypes),
        "subtypes": seen + unseen,
        "seen_subtypes": seen,
        "unseen_subtypes": unseen,
        "train_images": len(manifest.rows("train")),
        "test_images": len(run.seen),
    }


def calibration(settings: Settings, run: Run) -> Values:
    bins, names = settings.bins, [*HEADLINE, "ece_equal_mass", "nll", "brier", "auroc"]
    table = estimate_metrics(run.seen, run.unseen, names, bins, settings.resamples)
    found = _rows(table, "metric", "split")
    aurc = _rows(estimate_metrics(run.seen, run.unseen, ["aurc"], bins, 0), "split")
    values = {f"{GAP_NAMES.get(name, name)}_gap": found[name, "gap"] for name in names}
    for side, split in {"seen": run.seen, "unseen": run.unseen}.items():
        values |= {f"{side}_{name}": found[name, side] for name in HEADLINE}
        in_top_bin = equal_width_bins(split.confidence, bins) == bins - 1
        values[f"{side}_top_bin"] = split.weights @ in_top_bin
    return values | {
        "confidence_beyond_half": values["confidence_gap"] - values["accuracy_gap"][0] / 2,
        "binning_difference": abs(found["ece", "gap"][0] - found["ece_equal_mass", "gap"][0]),
        **{f"{name}_rises": found[name, "gap"][0] > 0 for name in ("nll", "brier")},
        "aurc_ratio": aurc["unseen"][0] / (aurc["seen"][0] or np.nan),
    }


def corruption(settings: Settings, run: Run) -> Values:
    shipped = [BACKBONE_SWEEP] if run.shipped else []
    for spec in filter(run.has_sweep, [settings.sweep, *shipped]):
        table = match(run.sweep(spec), run.seen, run.unseen, settings.resamples)
        found = _rows(table, "shift", "metric")
        return {
            "matched_corruptions": found["all", "matches"],
            "corruption_loss": found["all", "confidence_loss"],
            "subtype_loss": found["subtype", "confidence_loss"],
            "corruption_excess": found["all", "excess"],
        }
    return {}


def recalibration(settings: Settings, run: Run) -> Values:
    if not run.has_split("seen_val"):
        return {}
    fitted = {name: fit(run.predictions("seen_val")) for name, fit in CALIBRATOR_FITS.items()}
    fitted["oracle"] = CALIBRATOR_FITS["temperature"](run.unseen)
    values: dict[str, np.ndarray] = {}
    for name, fit in fitted.items():
        resamples = settings.resamples if name in ("temperature", "vector") else 0
        table = estimate_recalibration({name: fit}, run.seen, run.unseen, settings.bins, resamples)
        ece = _rows(table[table["metric"] == "ece"], "split")
        values |= {f"{name}_{side}_ece": ece[side] for side in ("seen", "unseen")}
        values[f"{name}_gap"] = ece["gap"]
    value = {name: row[0] for name, row in values.items()}
    narrowing, after = value["none_gap"] - value["temperature_gap"], value["temperature_unseen_ece"]
    return values | {
        "temperature": fitted["temperature"].value,
        "oracle_temperature": fitted["oracle"].value,
        "temperature_relief": 1 - after / (value["none_unseen_ece"] or np.nan),
        "temperature_ece_ratio": after / (value["temperature_seen_ece"] or np.nan),
        "temperature_narrows": narrowing > 0,
        "temperature_narrowing": np.full(3, narrowing),  # in one run, its sign alone is tested
    }


def detection(settings: Settings, run: Run) -> Values:
    table = estimate_detection(run.seen, run.unseen, resamples=0)
    if run.record.imported and run.record.imported.probabilities:  # they have no energy
        table = table[table["score"] != "energy"]
    found = table.pivot(index="score", columns="metric", values="value")
    best = str(found["novelty_auroc"].idxmax())
    scores = novelty_scores(run.seen)[best], novelty_scores(run.unseen)[best]
    estimate = with_intervals(
        lambda *weights: {best: novelty_auroc(*scores, *weights)},
        *(run.seen, run.unseen),
        resamples=settings.resamples,
    )
    values = {"best_auroc": estimate.clip(0, 1).to_numpy()[0]}
    for score, row in found.iterrows():
        values[f"{score}_auroc"], values[f"{score}_tpr"] = row["novelty_auroc"], row["tpr"]
        values[f"{score}_correct_only"] = row["correct_only_auroc"]
        values[f"{score}_correct_only_fall"] = row["novelty_auroc"] - row["correct_only_auroc"]
    return values


def diversity(settings: Settings, run: Run) -> Values:
    counts = pd.Series(run.seen.subtypes).groupby(run.seen.labels).nunique()
    if counts.nunique() < 2 or len(counts) < 5:  # no ranking of four can be significant
        return {}
    table = supertypes_of(run, settings.bins, settings.correct_prior)
    rho, t = spearman(table, "seen_subtypes")[0], regression(table)["t"]
    freedom = len(table) - 2  # this margin is less than |ρ| exactly when p < 0.05
    margin = stdtrit(freedom, 0.975) * np.sqrt((1 - rho**2) / freedom)
    return {
        "diversity_rho": np.clip([rho, rho - margin, rho + margin], -1, 1),
        "diversity_t": t["inverse_root"],
        "seen_accuracy_t": t["seen_accuracy"],
        "overconfidence": table["overconfidence"].mean(),
        "triaged_overconfidence": triage(table),
    }


def supertypes(settings: Settings, run: Run) -> Values:
    table = supertypes_of(run, settings.bins).melt("supertype")
    return {f"{column}/{name.replace(' ', '_')}": value for name, column, value in table.to_numpy()}


def k_sweep(settings: Settings, fewest: Run, most: Run) -> Values:
    ends = {"k1_gap": fewest, "k4_gap": most}
    plain = settings._replace(resamples=0)
    tables = (supertypes_of(run).set_index("supertype") for run in ends.values())
    values = {name: calibration(plain, run)["calibration_gap"] for name, run in ends.items()}
    return values | {"k_change": paired_change(*tables).to_numpy()}


def _control(name: str, settings: Settings, before: Run, after: Run) -> Values:
    pairs = (before.seen, before.unseen), (after.seen, after.unseen)
    change = _rows(change_in_gaps(*pairs, settings.bins, settings.resamples), "metric")["ece"]
    found = calibration(settings, after) | detection(settings._replace(resamples=0), after)
    found |= {"change": change, "change_size": abs(change[0])}
    return {f"{name}_{key}": value for key, value in found.items()}


OF_A_RUN = (sizes, calibration, corruption, recalibration, detection, diversity, supertypes)
MEASURES: dict[str, Callable[..., Values]] = {each.__name__: each for each in (*OF_A_RUN, k_sweep)}
MEASURES |= {name: partial(_control, name) for name in ("two_stage", "pretrained")}


def measure(group: str, settings: Settings, *runs: Run) -> pd.DataFrame:
    """Estimate a group of quantities from one of its `cases`."""
    found = MEASURES[group](settings, *runs)
    rows = [each if np.ndim(each) else (each, np.nan, np.nan) for each in found.values()]
    return pd.DataFrame(rows, columns=ESTIMATE, dtype=float).assign(quantity=list(found))


def cases(group: str, studies: Sequence[Study], runs: Sequence[Run]) -> list[tuple[Run, ...]]:
    """What a group is measured on: each of the runs, or each pair of the studies' controls."""
    if MEASURES[group] in OF_A_RUN:
        return [(run,) for run in runs]
    if group != "k_sweep":
        return [pair for study in studies for pair in study.pairs(group)]
    sweeps = (study.control_runs(group) for study in studies)
    return [(sweep[0], sweep[-1]) for sweep in sweeps if len(sweep) == len(K_VALUES)]


def beside_paper(
    runs: Sequence[Run], quantities: Sequence[str], bins: int = BINS, correct_prior: bool = False
) -> pd.DataFrame:
    """List each run's `value` of the named quantities of `claims`, beside the widest range that the
    `paper` gives. Show it with `table(..., points=True)`. `correct_prior` is `supertypes_of`'s."""
    settings = Settings(bins, correct_prior=correct_prior)

    def rows(run: Run) -> pd.DataFrame:
        found = pd.concat(measure(group, settings, run) for group in set(map(group_of, quantities)))
        value = dict(zip(found["quantity"], found["value"], strict=True))
        return pd.DataFrame(
            {"quantity": quantity(name).label, "paper": paper.widest(name).with_unit}
            | {"measured in the paper on": paper.widest(name).scope}
            | {"value": value.get(name, np.nan), "digits": quantity(name).unit.digits}
            for name in quantities
        )

    return collect(runs, rows)
