"""Each of the ten headline verdicts, on made-up runs that should confirm it and refute it."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from helpers import predictions
from subtype_shift.data.sweeps import ARMS, Sweep
from subtype_shift.scorecard import findings
from subtype_shift.scorecard.findings import FAILS, FINDINGS, HOLDS
from subtype_shift.study import Study

STUDY, CLASSES, ROWS = Study(resamples=50), 8, 1600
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
    record = SimpleNamespace(dispersion=None)
    seen_subtype_counts = pd.Series(range(1, CLASSES + 1), [f"class{n}" for n in range(CLASSES)])

    def has_split(self, name):
        return True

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
rising = np.linspace(0.2, 0.7, CLASSES)
CASES = {  # runs that confirm the finding, and then sets of runs that refute it
    findings.confidence_barely_follows: (
        [silent()],
        [calibrated],
        [unchanged],
        [FakeRun(split(0.4, 0.5))],
    ),
    findings.not_due_to_binning: ([silent()], [FakeRun(split(0.8, 0.8), split(0.45, 0.75))]),
    findings.errors_are_ranked_worse: (
        [silent(seen=split(0.8, 0.8, ranks_errors=True))],
        [FakeRun(split(0.45, 0.75, ranks_errors=True))],
    ),
    findings.corruption_costs_more: (
        [silent(confidence_lost_per_severity=0.08)],
        [silent(confidence_lost_per_severity=0.001)],
    ),
    findings.recalibration_leaves_a_gap: (
        [FakeRun(split(0.45, 0.85), overconfident)],
        [FakeRun(split(0.9, 0.95), overconfident)],
        [FakeRun(split(0.45, 0.6), split(0.8, 0.6))],
    ),
    findings.novelty_scores_are_weak: ([FakeRun(split(0.45, 0.8))], [detectable()]),
    findings.few_subtypes_suffer_most: (
        [FakeRun(split(rising, 0.75))],
        [FakeRun(split(rising[::-1], 0.75))],
    ),
    findings.more_subtypes_help: ([worse, silent()], [silent(), worse]),
    findings.protocol_changes_little: ([silent(), silent()], [silent(), worse], [worse, silent()]),
    findings.pretraining_helps: (
        [worse, silent()],
        [silent(), worse],
        [worse, FakeRun(split(0.8, 0.8), overconfident)],
    ),
}


@pytest.mark.parametrize("finding", FINDINGS, ids=lambda finding: finding.test.__name__)
def test_a_finding_can_hold_and_can_fail(finding):
    confirming, *refuting = CASES[finding.test]
    assert finding.test(STUDY, *confirming).verdict == HOLDS
    assert [finding.test(STUDY, *runs).verdict for runs in refuting] == [FAILS] * len(refuting)
