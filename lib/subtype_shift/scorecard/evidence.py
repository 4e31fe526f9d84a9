"""Our value for each quantity that the paper reports, in the paper's units."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import equal_width_bins
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.detection import detection
from subtype_shift.analysis.diversity import regression, spearman, triage
from subtype_shift.analysis.gaps import HEADLINE, HEADLINE_GAPS, compare
from subtype_shift.analysis.matching import match, summary
from subtype_shift.analysis.recalibration import (
    CALIBRATOR_FITS,
    estimate_recalibration,
    temperature_of,
)
from subtype_shift.data.class_lists import class_list, synsets
from subtype_shift.data.sources.inaturalist import lineage
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.quantities import quantity
from subtype_shift.study import Study, controls
from subtype_shift.study.tidy import collect, supertypes_of

Values = dict[str, float]


def measure(study: Study) -> Values:
    """Everything that the study's last model and its controls can say. What is undefined, or
    lacks a run, is left out."""
    run = study.runs()[-1]
    alone = study.varied(models=[run.record.spec.model])
    values = sizes(run) | calibration(run, study.bins) | recalibration(run, study.bins)
    values |= novelty(run) | _corruption(run, study) | _diversity(run, study) | _controls(alone)
    return {name: float(value) for name, value in values.items() if np.isfinite(value)}


def sizes(run: Run) -> Values:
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


def listed_sizes(benchmark: str) -> Values:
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


def calibration(run: Run, bins: int) -> Values:
    value = compare(run.seen, run.unseen, bins, resamples=0)["value"]
    gap = value["gaps"]
    values = {f"{name}_gap": 100 * gap[name] for name in HEADLINE_GAPS}
    for side, split in {"seen": run.seen, "unseen": run.unseen}.items():
        for metric in ("accuracy", "confidence", "ece"):
            values[f"{side}_{metric}"] = 100 * value[f"test_{side}", metric]
        values[f"{side}_top_bin"] = (
            100 * split.weights @ (equal_width_bins(split.confidence, bins) == bins - 1)
        )
    return values | {
        "binning_difference": 100 * abs(gap["calibration"] - gap["calibration_equal_mass"]),
        **{f"{name}_gap": gap[name] for name in ("auroc", "nll", "brier")},
        **{f"{name}_rises": gap[name] > 0 for name in ("nll", "brier")},
        "aurc_ratio": value["test_unseen", "aurc"] / (value["test_seen", "aurc"] or np.nan),
    }


def recalibration(run: Run, bins: int) -> Values:
    fitted = {name: fit(run.predictions("seen_val")) for name, fit in CALIBRATOR_FITS.items()}
    fitted["oracle"] = Temperature.fit(run.unseen)
    table = estimate_recalibration(fitted, run.seen, run.unseen, bins, resamples=0)
    ece = 100 * table.query("metric == 'ece'").set_index(["calibrator", "split"])["value"]
    after = ece["temperature"]
    values = {
        "temperature": temperature_of(fitted["temperature"]),
        "oracle_temperature": temperature_of(fitted["oracle"]),
        "temperature_relief": 100 - 100 * after["unseen"] / (ece["none", "unseen"] or np.nan),
        "temperature_ece_ratio": after["unseen"] / (after["seen"] or np.nan),
        "temperature_narrows": after["gap"] < ece["none", "gap"],
    }
    for method in ("temperature", "vector", "oracle"):
        values |= {f"{method}_{side}_ece": ece[method, side] for side in ("seen", "unseen")}
        values[f"{method}_gap"] = ece[method, "gap"]
    return values


def novelty(run: Run) -> Values:
    value = detection(run.seen, run.unseen, resamples=0)["value"]
    if run.record.imported and run.record.imported.probabilities:  # they have no energy
        value[value.index.str.startswith("energy ")] = np.nan
    values = {str(name).replace(" ", "_"): number for name, number in value.items()}
    for score in ("msp", "energy"):
        values[f"{score}_correct_only_fall"] = (
            value[f"{score} auroc"] - value[f"{score} correct_only"]
        )
    return values | {"msp_tpr": 100 * value["msp tpr"]}


def _corruption(run: Run, study: Study) -> Values:
    if not run.has_sweep(study.sweep):
        return {}
    found = summary(match(run.sweep(study.sweep), run.seen, run.unseen, resamples=0))
    return {name: 100 * value if "loss" in name else value for name, value in found.items()}


def count_statistics(supertypes: pd.DataFrame) -> Values:
    """What the paper reports about the number of seen subtypes, from `supertypes_of` a run."""
    t = regression(supertypes)["t"]
    return {
        "diversity_rho": spearman(supertypes, "seen_subtypes")[0],
        "diversity_t": t["inverse_root"],
        "seen_accuracy_t": t["seen_accuracy"],
        "overconfidence": 100 * supertypes["overconfidence"].mean(),
        "triaged_overconfidence": 100 * triage(supertypes),
    }


def _diversity(run: Run, study: Study) -> Values:
    supertypes = supertypes_of(run, study.bins).set_index("supertype")
    supertypes = supertypes.rename(index=lambda name: name.replace(" ", "_"))
    values: Values = {}
    for column in ("seen_subtypes", "seen_accuracy", "unseen_accuracy", "seen_ece", "unseen_ece"):
        scale = 1 if column == "seen_subtypes" else 100
        values |= {f"{column}/{name}": scale * value for name, value in supertypes[column].items()}
    for varied in controls.runs_of_uneven_diversity(study)[-1:]:
        values |= count_statistics(supertypes_of(varied, study.bins))
    for swept in controls.finished(controls.k_sweep(study)):
        k = swept.record.split.seen_per_supertype
        values[f"k{k}_gap"] = calibration(swept, study.bins)["calibration_gap"]
    return values


def _controls(study: Study) -> Values:
    values: Values = {}
    if len(pair := controls.finished(controls.protocols(study))) == 2:
        direct, two_stage = (calibration(run, study.bins) for run in pair)
        change = two_stage["calibration_gap"] - direct["calibration_gap"]
        values |= {f"two_stage_{name}": value for name, value in two_stage.items()}
        values |= {"two_stage_change": change, "two_stage_change_size": abs(change)}
    for run in controls.finished(controls.pretrained(study)):
        found = calibration(run, study.bins) | novelty(run)
        values |= {f"pretrained_{name}": value for name, value in found.items()}
    return values


def beside_paper(
    runs: Sequence[Run], measure: Callable[[Run], Values], names: Sequence[str]
) -> pd.DataFrame:
    """List each run's `value` of the named quantities, in the paper's units, beside the widest
    range that the `paper` gives and the runs that this range is over."""

    def rows(run: Run) -> pd.DataFrame:
        values = measure(run)
        return pd.DataFrame(
            {
                "quantity": quantity(name).label,
                "paper": str(paper.widest(name)),
                "measured in the paper on": paper.widest(name).scope,
                "value": float(values.get(name, np.nan)),
                "digits": quantity(name).unit.digits,
            }
            for name in names
        )

    return collect(runs, rows)


def reported_gaps(run: Run) -> pd.DataFrame:
    """List the `paper`'s three gaps, as fractions by `metric`, for the run's benchmark, model and
    protocol. They are NaN where it prints none, and for a run that is not comparable."""
    prefix = "two_stage_" if run.record.spec.protocol == "two_stage" else ""
    cell = run.record.split.benchmark, run.record.spec.model
    claims = [paper.claim(f"{prefix}{gap}_gap", *cell) for gap in HEADLINE_GAPS]
    values = [
        claim.span[0] / 100 if run.comparable and claim and len(claim.cells) == 1 else np.nan
        for claim in claims
    ]
    return pd.DataFrame({"metric": HEADLINE, "paper": values})
