"""The paper's main findings, each as a test that our runs pass or fail.

Like the scorecard's tolerances, these tests were fixed before any real run had finished.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.analysis.detection import estimate_detection
from subtype_shift.analysis.diversity import by_supertype, paired_change, spearman
from subtype_shift.analysis.gaps import HEADLINE, change_in_gaps, estimate_metrics
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import CALIBRATOR_FITS, estimate_recalibration
from subtype_shift.analysis.repeats import ESTIMATE
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.study import Study, controls
from subtype_shift.study.pairs import protocol_pairs
from subtype_shift.study.tidy import collect, supertypes_of

HOLDS, UNCLEAR, FAILS = "holds", "inconclusive", "does not hold"
USABLE_AUROC = 0.8


class Outcome(NamedTuple):
    verdict: str
    metric: str  # the number that the verdict mainly rests on
    estimate: pd.Series  # its `value`, `low` and `high`
    digits: int | None = None  # None for a fraction that is shown in percentage points
    baseline: float = np.nan  # a second number, if the estimate means little without it


def between(row: pd.Series, above: float = -np.inf, below: float = np.inf) -> str:
    """It holds if the whole interval is in range, and is inconclusive if only the value is."""
    if not above < row["value"] < below:
        return FAILS
    return HOLDS if above < row["low"] and row["high"] < below else UNCLEAR


def worst(*verdicts: str) -> str:
    return max(verdicts, key=(HOLDS, UNCLEAR, FAILS).index)


def _rows(estimates: pd.DataFrame, key: str) -> dict[str, pd.Series]:
    return {str(name): row for name, row in estimates.set_index(key)[ESTIMATE].iterrows()}


@lru_cache(maxsize=16)  # three findings share it
def _gaps(run: Run, bins: int, resamples: int) -> dict[str, pd.Series]:
    names = [*HEADLINE, "ece_equal_mass", "nll", "brier", "auroc"]
    table = estimate_metrics(run.seen, run.unseen, names, bins, resamples)
    return _rows(table[table["split"] == "gap"], "metric")


def _changes(study: Study, before: Run, after: Run) -> dict[str, pd.Series]:
    pairs = (before.seen, before.unseen), (after.seen, after.unseen)
    return _rows(change_in_gaps(*pairs, study.bins, study.resamples), "metric")


def confidence_barely_follows(study: Study, run: Run) -> Outcome:
    gap = _gaps(run, study.bins, study.resamples)
    barely = between(gap["confidence"], below=gap["accuracy"]["value"] / 2)
    verdict = worst(between(gap["accuracy"], 0), between(gap["ece"], 0), barely)
    metric = f"Confidence gap, where the accuracy gap is {100 * gap['accuracy']['value']:.1f}"
    return Outcome(verdict, metric, gap["confidence"], baseline=gap["accuracy"]["value"])


def not_due_to_binning(study: Study, run: Run) -> Outcome:
    gap = _gaps(run, study.bins, study.resamples)
    verdict = worst(*(between(gap[name], 0) for name in ("ece_equal_mass", "nll", "brier")))
    return Outcome(verdict, "Calibration gap, equal-mass bins", gap["ece_equal_mass"])


def errors_are_ranked_worse(study: Study, run: Run) -> Outcome:
    fall = _gaps(run, study.bins, study.resamples)["auroc"]
    return Outcome(between(fall, 0), "Fall in failure AUROC", fall, 3)


def corruption_costs_more(study: Study, run: Run) -> Outcome:
    matched = match(run.sweep(study.sweep), run.seen, run.unseen, study.resamples)
    excess = _rows(matched[matched["metric"] == "excess"], "shift")["all"]
    return Outcome(between(excess, 0), "Extra confidence lost to corruption", excess)


def recalibration_leaves_a_gap(study: Study, run: Run) -> Outcome:
    fitted = {name: fit(run.predictions("seen_val")) for name, fit in CALIBRATOR_FITS.items()}
    table = estimate_recalibration(fitted, run.seen, run.unseen, study.bins, study.resamples)
    gap = _rows(table.query("metric == 'ece' and split == 'gap'"), "calibrator")
    narrows = HOLDS if gap["temperature"]["value"] < gap["none"]["value"] else FAILS
    verdict = worst(narrows, between(gap["temperature"], 0), between(gap["vector"], 0))
    metric = "Calibration gap after temperature scaling"
    return Outcome(verdict, metric, gap["temperature"], baseline=gap["none"]["value"])


def novelty_scores_are_weak(study: Study, run: Run) -> Outcome:
    table = estimate_detection(run.seen, run.unseen, study.resamples)
    aurocs = _rows(table[table["metric"] == "novelty_auroc"], "score")
    best = max(aurocs.values(), key=lambda row: row["value"])
    return Outcome(between(best, below=USABLE_AUROC), "Best novelty AUROC", best, 3)


def few_subtypes_suffer_most(study: Study, run: Run) -> Outcome:
    rho, p_value = spearman(supertypes_of(run), "seen_subtypes")
    verdict = FAILS if rho >= 0 else HOLDS if p_value < 0.05 else UNCLEAR
    metric = f"Spearman's ρ of k and overconfidence (p = {p_value:.2g})"
    return Outcome(verdict, metric, pd.Series({"value": rho}), 2)


def more_subtypes_help(study: Study, fewest: Run, most: Run) -> Outcome:
    change = paired_change(*(by_supertype(run.seen, run.unseen) for run in (fewest, most)))
    return Outcome(between(change, below=0), "Change in overconfidence from k = 1 to 4", change)


def protocol_changes_little(study: Study, direct: Run, two_stage: Run) -> Outcome:
    change = _changes(study, direct, two_stage)["ece"]
    limit = paper.widest("two_stage_change_size").span[1] / 100
    return Outcome(between(change, -limit, limit), "Change in the calibration gap", change)


def pretraining_helps(study: Study, scratch: Run, pretrained: Run) -> Outcome:
    change = _changes(study, scratch, pretrained)["ece"]
    left = _gaps(pretrained, study.bins, study.resamples)["ece"]
    verdict = worst(between(change, below=0), between(left, 0))
    return Outcome(verdict, "Change in the calibration gap", change)


def _each_run(study: Study) -> list[tuple[Run]]:
    return [(run,) for run in study.runs()]


def _swept_runs(study: Study) -> list[tuple[Run]]:
    return [(run,) for run in study.runs() if run.has_sweep(study.sweep)]


def _uneven_runs(study: Study) -> list[tuple[Run]]:
    return [(run,) for run in controls.runs_of_uneven_diversity(study)]


def _ends_of_k_sweep(study: Study) -> list[tuple[Run, Run]]:
    runs = controls.finished(controls.k_sweep(study))
    return [(runs[0], runs[-1])] if len(runs) == len(controls.K_VALUES) else []


class Finding(NamedTuple):
    statement: str
    test: Callable[..., Outcome]  # of the study and one case's runs
    quantity: str  # the claims about it say where the paper tested the finding
    measure: str  # what the test's estimate is, for a reader who has not met its name
    reported: str  # the paper's value of that, for `paper.with_numbers`
    cases: Callable[[Study], Sequence[tuple[Run, ...]]] = _each_run
    baseline: str = ""  # what the test's baseline is, if it has one


FINDINGS = [
    Finding(
        "Accuracy falls, and confidence barely follows",
        confidence_barely_follows,
        "calibration_gap",
        "The fall in confidence",
        "{confidence_gap on cifar100}, against {accuracy_gap on cifar100}, on CIFAR-100",
        baseline="a fall in accuracy",
    ),
    Finding(
        "Calibration error rises, whichever formula measures it",
        not_due_to_binning,
        "nll_rises",
        "Its rise by a second formula, which groups the images differently,",
        "{calibration_gap on cifar100} on CIFAR-100 by the usual formula, and says that the two "
        "formulas differ by {binning_difference}",
    ),
    Finding(
        "Confidence gets worse at telling right answers from wrong ones",
        errors_are_ranked_worse,
        "auroc_gap",
        "The fall in AUROC",
        "{auroc_gap} on four of its five benchmarks",
    ),
    Finding(
        "At equal accuracy, noise or blur lowers confidence more than unseen subtypes do",
        corruption_costs_more,
        "corruption_loss",
        "The extra fall in confidence",
        "{mean_corruption_loss minus mean_subtype_loss}",
        _swept_runs,
    ),
    Finding(
        "A correction to confidence, fitted on seen subtypes, helps but is not enough",
        recalibration_leaves_a_gap,
        "temperature_gap",
        "The rise in calibration error that remains",
        "{temperature_gap} after the correction",
        baseline="an uncorrected rise",
    ),
    Finding(
        "Standard detectors of unfamiliar inputs are weak",
        novelty_scores_are_weak,
        "msp_auroc",
        "The best detector's AUROC",
        "{msp_auroc}, for its simplest detector",
    ),
    Finding(
        "Classes with few seen subtypes suffer most",
        few_subtypes_suffer_most,
        "diversity_rho",
        "The rank correlation between a class's number of seen subtypes and its overconfidence",
        "{diversity_rho}",
        _uneven_runs,
    ),
    Finding(
        "More seen subtypes help, even with no more images",
        more_subtypes_help,
        "k4_gap",
        "Overconfidence with four seen subtypes in each class, minus that with one,",
        "{k4_gap minus k1_gap} for a related measure, the rise in calibration error",
        _ends_of_k_sweep,
    ),
    Finding(
        "Learning the subtypes before the classes makes little difference",
        protocol_changes_little,
        "two_stage_change",
        "The rise in calibration error with that first step, minus the rise without it,",
        "{two_stage_change on cifar100} on CIFAR-100",
        protocol_pairs,
    ),
    Finding(
        "Pretraining reduces the rise in calibration error, but does not remove it",
        pretraining_helps,
        "pretrained_calibration_gap",
        "The rise with pretraining, minus the rise without it,",
        "{pretrained_calibration_gap minus calibration_gap on imagenet25}",
        controls.pretraining_pairs,
    ),
]


def _evidence(run: Run, quantity: str) -> str:
    if run.synthetic or run.shortened:
        return "synthetic" if run.synthetic else "scaled down"
    tested = paper.claim(quantity, run.record.split.benchmark, run.record.spec.model)
    return "reproduction" if tested and run.comparable else "extension"


def judge_findings(studies: Sequence[Study]) -> pd.DataFrame:
    """Test each `finding` on every run that can test it.

    Each row has the `verdict`, the kind of `evidence` that the run is ("reproduction", "extension",
    "synthetic" or "scaled down"), the estimate that the verdict mainly rests on, and any `baseline`
    to read it against.
    """
    frames = []
    for finding in FINDINGS:
        rows: dict[Run, dict] = {}
        for study, runs in ((each, runs) for each in studies for runs in finding.cases(each)):
            verdict, metric, estimate, digits, baseline = finding.test(study, *runs)
            if pd.notna(estimate["value"]):
                rows[runs[-1]] = {
                    "finding": finding.statement,
                    "verdict": verdict,
                    "evidence": _evidence(runs[-1], finding.quantity),
                    "metric": metric,
                    **estimate.to_dict(),
                    "digits": digits,
                    "baseline": baseline,
                }
        frames += [collect(rows, rows.__getitem__)] if rows else []
    table = pd.concat(frames, ignore_index=True)
    return table[["finding", *table.columns.drop("finding")]]
