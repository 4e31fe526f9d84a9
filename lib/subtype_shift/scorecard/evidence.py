"""Our value for each quantity that the paper reports, in the paper's units."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import equal_width_bins
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.detection import detection
from subtype_shift.analysis.diversity import by_supertype
from subtype_shift.analysis.gaps import HEADLINE_GAPS, compare
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import fit_on_seen, transfer, with_oracle
from subtype_shift.data.sources.inaturalist import lineage
from subtype_shift.report.diversity import count_statistics
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.quantities import quantity
from subtype_shift.study import Study, controls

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
    fitted = with_oracle(fit_on_seen(run.predictions("seen_val")), run.unseen)
    ece = 100 * transfer(fitted, run.seen, run.unseen, bins, resamples=0)["value"]
    values = {
        "temperature_relief": 100
        - 100 * ece["temperature unseen"] / (ece["none unseen"] or np.nan),
        "temperature_ece_ratio": ece["temperature unseen"] / (ece["temperature seen"] or np.nan),
        "temperature_narrows": ece["temperature gap"] < ece["none gap"],
    }
    for method in ("temperature", "vector", "oracle"):
        values |= {f"{method}_{side}_ece": ece[f"{method} {side}"] for side in ("seen", "unseen")}
        values[f"{method}_gap"] = ece[f"{method} gap"]
        if isinstance(calibrator := fitted[method], Temperature):
            values["oracle_temperature" if method == "oracle" else method] = calibrator.value
    return values


def novelty(run: Run) -> Values:
    value = detection(run.seen, run.unseen, resamples=0)["value"]
    values = {str(name).replace(" ", "_"): number for name, number in value.items()}
    for score in ("msp", "energy"):
        values[f"{score}_correct_only_fall"] = (
            value[f"{score} auroc"] - value[f"{score} correct_only"]
        )
    return values | {"msp_tpr": 100 * value["msp tpr"]}


def _corruption(run: Run, study: Study) -> Values:
    if not run.has_sweep(study.sweep):
        return {}
    result = match(run.sweep(study.sweep), run.seen, run.unseen, resamples=0)
    return {
        "matched_corruptions": len(result.matched),
        "corruption_loss": 100 * result["all"]["value"],
        "subtype_loss": 100 * result["subtype"]["value"],
    }


def _diversity(run: Run, study: Study) -> Values:
    supertypes = by_supertype(run, study.bins).rename(index=lambda name: name.replace(" ", "_"))
    values: Values = {}
    for column in ("seen_subtypes", "seen_accuracy", "unseen_accuracy", "seen_ece", "unseen_ece"):
        scale = 1 if column == "seen_subtypes" else 100
        values |= {f"{column}/{name}": scale * value for name, value in supertypes[column].items()}
    for varied in controls.runs_of_uneven_diversity(study)[-1:]:
        values |= count_statistics(by_supertype(varied, study.bins))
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


def beside_paper(ours: Mapping[str, Values], names: Sequence[str]) -> pd.DataFrame:
    """Each of our titled sets of values, beside the widest range that the paper gives."""
    rows = []
    for name in names:
        kind, theirs = quantity(name), paper.widest(name)
        row = {"Quantity": kind.label, "The paper's": str(theirs), "On": theirs.scope}
        rows.append(row | {f"Ours: {title}": kind.show(v[name]) for title, v in ours.items()})
    return pd.DataFrame(rows)
