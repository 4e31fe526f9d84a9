"""The paper's main findings, each as a test that our runs pass or fail.

Like the scorecard's tolerances, these tests were fixed before any real run had finished.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.analysis.detection import detection
from subtype_shift.analysis.diversity import by_supertype, paired_change, spearman
from subtype_shift.analysis.gaps import compare
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import fit_on_seen, transfer
from subtype_shift.report.controls import paired_changes, protocol_pairs
from subtype_shift.report.display import estimate, number, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.study import Study, controls

HOLDS, UNCLEAR, FAILS = "holds", "same direction, but not clear", "**does not hold**"
USABLE_AUROC, NEUTRAL_CHANGE = 0.8, 0.06


class Outcome(NamedTuple):
    run: Run
    verdict: str
    evidence: str


def between(row: pd.Series, above: float = -np.inf, below: float = np.inf) -> str:
    """It holds if the whole interval is in range, and is unclear if only the estimate is."""
    if not above < row["value"] < below:
        return FAILS
    return HOLDS if above < row["low"] and row["high"] < below else UNCLEAR


def worst(*verdicts: str) -> str:
    return max(verdicts, key=(HOLDS, UNCLEAR, FAILS).index)


class Findings:
    """A method for each finding. It yields an outcome for each run that can test it."""

    def __init__(self, study: Study) -> None:
        self.study, self.runs = study, study.runs()
        self.gaps = {run: self._gaps(run) for run in self.runs}

    def _gaps(self, run: Run) -> pd.DataFrame:
        return compare(run.seen, run.unseen, self.study.bins, self.study.resamples).T["gaps"]  # type: ignore[return-value]

    def overconfidence(self) -> Iterator[Outcome]:
        for run, gaps in self.gaps.items():
            accuracy, confidence = gaps["accuracy"], gaps["confidence"]
            barely = between(confidence, below=accuracy["value"] / 2)
            verdict = worst(between(accuracy, 0), between(gaps["calibration"], 0), barely)
            evidence = f"accuracy gap {estimate(accuracy)}, confidence gap {estimate(confidence)}"
            yield Outcome(run, verdict, evidence)

    def binning(self) -> Iterator[Outcome]:
        for run, gaps in self.gaps.items():
            verdict = worst(
                *(between(gaps[m], 0) for m in ("calibration_equal_mass", "nll", "brier"))
            )
            yield Outcome(
                run, verdict, f"equal-mass gap {estimate(gaps['calibration_equal_mass'])}"
            )

    def ranking(self) -> Iterator[Outcome]:
        for run, gaps in self.gaps.items():
            if pd.notna((fall := gaps["auroc"])["value"]):
                yield Outcome(
                    run, between(fall, 0), f"AUROC falls {estimate(fall, in_points=False)}"
                )

    def corruption(self) -> Iterator[Outcome]:
        for run in (run for run in self.runs if run.has_sweep(self.study.sweep)):
            result = match(run.sweep(self.study.sweep), run.seen, run.unseen, self.study.resamples)
            if result.matched:
                evidence = (
                    f"excess {estimate(result['all excess'])}, {len(result.matched)} corruptions"
                )
                yield Outcome(run, between(result["all excess"], 0), evidence)

    def recalibration(self) -> Iterator[Outcome]:
        for run in self.runs:
            fitted = fit_on_seen(run.predictions("seen_val"))
            result = transfer(fitted, run.seen, run.unseen, self.study.bins, self.study.resamples).T
            before, after = result["none gap"]["value"], result["temperature gap"]
            narrows = HOLDS if after["value"] < before else FAILS
            verdict = worst(narrows, between(after, 0), between(result["vector gap"], 0))
            yield Outcome(run, verdict, f"gap {points(before)} → {estimate(after)}")

    def detection(self) -> Iterator[Outcome]:
        for run in self.runs:
            result = detection(run.seen, run.unseen, self.study.resamples).filter(
                like="auroc", axis=0
            )
            best = result.T[result["value"].idxmax()]
            yield Outcome(
                run, between(best, below=USABLE_AUROC), f"best AUROC {estimate(best, False)}"
            )

    def diversity(self) -> Iterator[Outcome]:
        for run in controls.runs_of_uneven_diversity(self.study):
            rho, p_value = spearman(by_supertype(run), "seen_subtypes")
            if not np.isnan(rho):
                verdict = FAILS if rho >= 0 else HOLDS if p_value < 0.05 else UNCLEAR
                yield Outcome(run, verdict, f"ρ = {number(rho, 2)}, p = {p_value:.2g}")

    def k_sweep(self) -> Iterator[Outcome]:
        runs = controls.finished(controls.k_sweep(self.study))
        if len(runs) == len(controls.K_VALUES):
            change = paired_change(by_supertype(runs[0]), by_supertype(runs[-1]))
            evidence = f"overconfidence changes {estimate(change)} from k = 1 to 4"
            yield Outcome(runs[0], between(change, below=0), evidence)

    def protocol(self) -> Iterator[Outcome]:
        for (run, _), change in paired_changes(protocol_pairs(self.study), self.study).items():
            gap = change.T["calibration"]
            verdict = between(gap, -NEUTRAL_CHANGE, NEUTRAL_CHANGE)
            yield Outcome(run, verdict, f"gap changes {estimate(gap)}")

    def pretraining(self) -> Iterator[Outcome]:
        for (_, run), change in paired_changes(
            controls.pretraining_pairs(self.study), self.study
        ).items():
            gap, left = change.T["calibration"], self._gaps(run)["calibration"]
            evidence = f"gap changes {estimate(gap)}, leaving {points(left['value'])}"
            yield Outcome(run, worst(between(gap, below=0), between(left, 0)), evidence)


# The finding, its test, and a quantity whose claims say where the paper tested it.
FINDINGS: list[tuple[str, Callable[[Findings], Iterator[Outcome]], str]] = [
    ("Accuracy falls, and confidence barely follows", Findings.overconfidence, "calibration_gap"),
    ("The gap is no artefact of binning", Findings.binning, "nll_rises"),
    ("Confidence ranks errors worse", Findings.ranking, "auroc_gap"),
    ("Matched corruption costs more confidence", Findings.corruption, "corruption_loss"),
    ("Recalibration narrows the gap but leaves it open", Findings.recalibration, "temperature_gap"),
    ("Novelty scores are weak", Findings.detection, "msp_auroc"),
    ("Supertypes with few seen subtypes suffer most", Findings.diversity, "diversity_rho"),
    ("More seen subtypes help at a fixed budget", Findings.k_sweep, "k4_gap"),
    ("The two-stage protocol changes little", Findings.protocol, "two_stage_change"),
    ("Pretraining helps but does not cure", Findings.pretraining, "pretrained_calibration_gap"),
]


def _standing(run: Run, quantity: str) -> str:
    if run.synthetic or run.shortened:
        return "synthetic" if run.synthetic else "scaled down"
    tested = paper.claim(quantity, run.record.split.benchmark, run.record.spec.model)
    return "reproduction" if tested and run.comparable else "extension"


def verdict_table(study: Study) -> pd.DataFrame:
    findings, rows = Findings(study), []
    for statement, test, quantity in FINDINGS:
        lines = [
            (run.title, verdict, _standing(run, quantity), evidence)
            for run, verdict, evidence in test(findings)
        ] or [("–", "not run, or undefined", "–", "see its chapter")]
        rows += [(statement * (place == 0), *line) for place, line in enumerate(lines)]
    columns = ["The paper's finding", "Model", "Verdict", "Counts as", "Our evidence"]
    return pd.DataFrame(rows, columns=columns)
