"""The paper's main findings, each as a test that our runs pass or fail.

Like the scorecard's tolerances, these tests were fixed before any real run had finished.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.analysis.repeats import ENOUGH_SPLITS, ESTIMATE, over_repeats
from subtype_shift.analysis.resampling import MOST_RESAMPLES
from subtype_shift.report.display import experiment_name
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.scorecard.evidence import Settings, cases, measure
from subtype_shift.scorecard.quantities import group_of
from subtype_shift.study import Study
from subtype_shift.study.shipped import read_result, shipped_runs

HOLDS, UNCLEAR, FAILS = VERDICTS = "holds", "inconclusive", "does not hold"
REPRODUCED, EXTENSION_ONLY, MIXED, CONTRADICTED, NOT_RUN = STANDINGS = (
    "Reproduced",
    "Supported, but not on the paper's benchmark and network",
    "Inconclusive in at least one experiment",
    "Fails in at least one experiment",
    "Not run",
)
POSITIVE, NEGATIVE = (0, np.inf), (-np.inf, 0)
PROTOCOL_BOUND = paper.widest("two_stage_change_size").span[1]


class Finding(NamedTuple):
    statement: str
    claim: str  # the claims about this quantity say where the paper tested the finding
    metric: str  # the name of the first quantity of `needs`, which is the one shown
    needs: Mapping[str, tuple[float, float]]  # the range that each quantity must lie in
    digits: int | None = None  # None for a fraction that is shown in percentage points


FINDINGS = [
    Finding(
        "Accuracy falls, and confidence barely follows",
        "calibration_gap",
        "Confidence gap minus half the accuracy gap",
        {"confidence_beyond_half": NEGATIVE, "accuracy_gap": POSITIVE, "calibration_gap": POSITIVE},
    ),
    Finding(
        "Calibration error rises, whichever formula measures it",
        "nll_rises",
        "Calibration gap, equal-mass bins",
        dict.fromkeys(["calibration_equal_mass_gap", "nll_gap", "brier_gap"], POSITIVE),
    ),
    Finding(
        "Confidence gets worse at telling right answers from wrong ones",
        "auroc_gap",
        "Fall in failure AUROC",
        {"auroc_gap": POSITIVE},
        3,
    ),
    Finding(
        "At equal accuracy, corruption lowers confidence more than unseen subtypes do",
        "corruption_loss",
        "Extra confidence lost to corruption",
        {"corruption_excess": POSITIVE},
    ),
    Finding(
        "A correction to confidence, fitted on seen subtypes, helps but is not enough",
        "temperature_gap",
        "Calibration gap after temperature scaling",
        dict.fromkeys(["temperature_gap", "vector_gap", "temperature_narrowing"], POSITIVE),
    ),
    Finding(
        "Standard detectors of unfamiliar inputs are weak",
        "msp_auroc",
        "Best novelty AUROC",
        {"best_auroc": (-np.inf, 0.8)},
        3,
    ),
    Finding(
        "Classes with few seen subtypes suffer most",
        "diversity_rho",
        "Spearman's ρ of k and overconfidence",
        {"diversity_rho": NEGATIVE},
        2,
    ),
    Finding(
        "More seen subtypes help, even with no more images",
        "k4_gap",
        "Change in overconfidence from k = 1 to 4",
        {"k_change": NEGATIVE},
    ),
    Finding(
        "Learning the subtypes before the classes makes little difference",
        "two_stage_change",
        "Change in the calibration gap",
        {"two_stage_change": (-PROTOCOL_BOUND, PROTOCOL_BOUND)},
    ),
    Finding(
        "Pretraining reduces the rise in calibration error, but does not remove it",
        "pretrained_calibration_gap",
        "Change in the calibration gap",
        {"pretrained_change": NEGATIVE, "pretrained_calibration_gap": POSITIVE},
    ),
]


def between(row: Mapping, above: float, below: float) -> str:
    """It holds if the whole interval is in range, and is inconclusive if only the value is."""
    if not above < row["value"] < below:
        return FAILS
    return HOLDS if above < row["low"] and row["high"] < below else UNCLEAR


def outcome(finding: Finding, estimates: pd.DataFrame) -> dict:
    """The worst `verdict` on what a finding needs, and its main estimate. Empty if undefined."""
    needed = estimates.set_index("quantity").reindex(list(finding.needs))[ESTIMATE]
    if needed["value"].isna().any():
        return {}
    rows = needed.to_dict("records")
    found = (between(row, *ends) for row, ends in zip(rows, finding.needs.values(), strict=True))
    return {"verdict": max(found, key=VERDICTS.index), "metric": finding.metric} | rows[0]


def judge_findings(study: Study) -> pd.DataFrame:
    """Test the paper's ten main findings on every experiment that bears on them.

    An experiment is one way of training one model on one benchmark, averaged over its splits and
    seeds. The study's are used, with its controls, and every shipped one if it shows any.

    Returns:
        A row for each `finding` and experiment. It has the `verdict`, the kind of `evidence`
        ("reproduction", "extension", "synthetic" or "scaled down"), the test's main estimate, and
        the finding's `standing`, which rests on its reproductions alone if it has any.
    """
    studies, runs = study.on_each_benchmark(), study.runs_to_show()
    controls = ("two_stage", "pretrained", "repeats", "uneven")
    runs += [run for each in studies for name in controls for run in each.control_runs(name)]
    runs += shipped_runs("all") if any(run.shipped for run in runs) else []
    settings = Settings(study.bins, min(study.resamples, MOST_RESAMPLES), study.sweep)
    groups = dict.fromkeys(group_of(finding.claim) for finding in FINDINGS)
    measured = {
        name: list(_measured(name, settings, cases(name, studies, runs))) for name in groups
    }
    rows = []
    for finding in FINDINGS:
        experiments = (
            _on_most_splits(finding, *each) for each in measured[group_of(finding.claim)]
        )
        tests = [
            {"benchmark": run.source, "model": experiment_name(run), "splits": splits}
            | {"evidence": _evidence(run, finding), **found, "digits": finding.digits}
            for run, splits, estimates in experiments
            if (found := outcome(finding, estimates))
        ]
        summary = {"finding": finding.statement, "standing": standing(tests)}
        rows += [summary | test for test in tests or [{}]]
    return pd.DataFrame(rows).astype({"standing": pd.CategoricalDtype(list(STANDINGS))})


def _measured(
    group: str, settings: Settings, every_case: Sequence[tuple[Run, ...]]
) -> Iterator[tuple[Run, int, pd.DataFrame]]:
    """Yield a run of each experiment, its number of splits, and its estimates over them."""
    experiments: dict[tuple, dict] = defaultdict(dict)
    for case in every_case:  # a user's run comes before a shipped one with its settings
        run = case[-1]
        experiments[run.source, experiment_name(run)].setdefault(
            (run.record.split.seed, run.spec.seed), case
        )
    for repeats in experiments.values():
        many = len({split for split, _ in repeats}) >= ENOUGH_SPLITS
        for resamples in [0] * many + [settings.resamples]:  # some splits may lack the quantity
            used = settings._replace(resamples=resamples)
            frames = {seeds: measure(group, used, *case) for seeds, case in repeats.items()}
            splits = len({split for (split, _), frame in frames.items() if len(frame)})
            if splits >= ENOUGH_SPLITS:
                break
        if splits:
            stacked = pd.concat(frames, names=["split_seed", "seed"]).reset_index([0, 1])
            yield next(iter(repeats.values()))[-1], splits, over_repeats(stacked)


def _on_most_splits(
    finding: Finding, run: Run, splits: int, estimates: pd.DataFrame
) -> tuple[Run, int, pd.DataFrame]:
    """CLINC150 is shipped with the runs of one split, and the three gaps of ten. A finding that
    needs only those gaps is judged on the ten."""
    if run.shipped and run.record.split.benchmark == "clinc150":
        rows = read_result("clinc150-diversity", "forecasts")
        rows = rows[(rows["model"] == run.title) & (rows["n"] == run.seen_subtype_counts.max())]
        gaps = rows.pivot(index="split_seed", columns="metric", values="truth").add_suffix("_gap")
        gaps["confidence_beyond_half"] = gaps["confidence_gap"] - gaps["accuracy_gap"] / 2
        if set(finding.needs) <= set(gaps):
            stacked = gaps.reset_index().melt("split_seed", var_name="quantity")
            return run, len(gaps), over_repeats(stacked)
    return run, splits, estimates


def _evidence(run: Run, finding: Finding) -> str:
    if run.synthetic or run.shortened:
        return "synthetic" if run.synthetic else "scaled down"
    cell = run.record.split.benchmark, run.spec.model
    tested = any(c.quantity == finding.claim and cell in c.cells for c in paper.statements())
    return "reproduction" if tested and run.comparable else "extension"


def standing(tests: Sequence[Mapping[str, object]]) -> str:
    reproductions = [test for test in tests if test["evidence"] == "reproduction"]
    found = {test["verdict"] for test in reproductions or tests}
    if found == {HOLDS}:
        return REPRODUCED if reproductions else EXTENSION_ONLY
    return CONTRADICTED if FAILS in found else MIXED if found else NOT_RUN
