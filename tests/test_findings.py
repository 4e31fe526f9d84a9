"""Each of the ten headline verdicts, on made-up runs that should confirm it and refute it."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from helpers import predictions
from subtype_shift.data.sweeps import ARMS, Sweep
from subtype_shift.scorecard import evidence, findings
from subtype_shift.scorecard.findings import FAILS, FINDINGS, HOLDS
from subtype_shift.scorecard.quantities import group_of

SETTINGS, CLASSES, ROWS = evidence.Settings(resamples=50), 8, 1600
LABELS = np.arange(ROWS) % CLASSES


def split(accuracy, confidence, ranks_errors=False):
    """Each class is right in exactly its share `accuracy` of rows, at this mean confidence."""
    place = (np.arange(ROWS) // CLASSES + 0.5) / (ROWS // CLASSES)
    wrong = place > np.broadcast_to(accuracy, CLASSES)[LABELS]
    order = place if ranks_errors else np.random.default_rng(0).permutation(place)
    top = confidence + 0.04 * (0.5 - order)
    probabilities = np.repeat(((1 - top) / (CLASSES - 1))[:, None], CLASSES, axis=1)
    probabilities[np.arange(ROWS), (LABELS + wrong) % CLASSES] = top
    return predictions(np.log(probabilities), LABELS)


@dataclass(eq=False)
class FakeRun:
    unseen: object
    seen: object = field(default_factory=lambda: split(0.8, 0.8))
    confidence_lost_per_severity: float = 0
    record = SimpleNamespace(dispersion=None, imported=None)
    shipped = False
    seen_subtype_counts = pd.Series(range(1, CLASSES + 1), [f"class{n}" for n in range(CLASSES)])

    def has_split(self, name):
        return True

    has_sweep = has_split

    def predictions(self, name):
        return self.seen

    def sweep(self, spec):
        """Every severity costs 10 points of accuracy."""
        severities = [severity for _, severity in ARMS]
        correct = {s: split(0.8 - 0.1 * s, 0.8).correct for s in set(severities)}
        confidence = 0.8 - self.confidence_lost_per_severity * np.array(severities)[:, None]
        return Sweep(
            np.arange(ROWS), np.tile(confidence, ROWS), np.array([correct[s] for s in severities])
        )


def silent(**changes):
    return FakeRun(split(0.45, 0.75), **changes)


def detectable():
    run = silent()
    run.seen = replace(run.seen, scores={"mahalanobis": np.zeros(ROWS)})
    run.unseen = replace(run.unseen, scores={"mahalanobis": np.ones(ROWS)})
    return run


calibrated, unchanged, worse = (
    FakeRun(split(*pair)) for pair in [(0.45, 0.45), (0.8, 0.8), (0.2, 0.8)]
)
overconfident = split(0.8, 0.95)
# Class c has c + 1 seen subtypes.
uneven = replace(
    split(0.8, 0.8), subtypes=(10 * LABELS + np.arange(ROWS) // CLASSES % (LABELS + 1)).astype(str)
)
rising = np.linspace(0.2, 0.7, CLASSES)
CASES = {  # runs that confirm the finding, and then sets of runs that refute it
    "calibration_gap": (
        [silent()],
        [calibrated],
        [unchanged],
        [FakeRun(split(0.4, 0.5))],
    ),
    "nll_rises": ([silent()], [FakeRun(split(0.8, 0.8), split(0.45, 0.75))]),
    "auroc_gap": (
        [silent(seen=split(0.8, 0.8, ranks_errors=True))],
        [FakeRun(split(0.45, 0.75, ranks_errors=True))],
    ),
    "corruption_loss": (
        [silent(confidence_lost_per_severity=0.08)],
        [silent(confidence_lost_per_severity=0.001)],
    ),
    "temperature_gap": (
        [FakeRun(split(0.45, 0.85), overconfident)],
        [FakeRun(split(0.9, 0.95), overconfident)],
        [FakeRun(split(0.45, 0.6), split(0.8, 0.6))],
    ),
    "msp_auroc": ([FakeRun(split(0.45, 0.8))], [detectable()]),
    "diversity_rho": (
        [FakeRun(split(rising, 0.75), uneven)],
        [FakeRun(split(rising[::-1], 0.75), uneven)],
    ),
    "k4_gap": ([worse, silent()], [silent(), worse]),
    "two_stage_change": ([silent(), silent()], [silent(), worse], [worse, silent()]),
    "pretrained_calibration_gap": (
        [worse, silent()],
        [silent(), worse],
        [worse, FakeRun(split(0.8, 0.8), overconfident)],
    ),
}


@pytest.mark.parametrize("finding", FINDINGS, ids=lambda finding: finding.claim)
def test_a_finding_can_hold_and_can_fail(finding):
    measured = (
        evidence.measure(group_of(finding.claim), SETTINGS, *runs) for runs in CASES[finding.claim]
    )
    confirming, *refuting = (findings.outcome(finding, each)["verdict"] for each in measured)
    assert (confirming, set(refuting)) == (HOLDS, {FAILS})
