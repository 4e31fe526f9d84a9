"""How often the audit's verdict and gate raise a false alarm, and how often they find a real shift.

Run `python benchmarks/false_alarms.py [AUDITS]`. The data are synthetic and seeded, so the true
probability that each answer is right is known.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from measuring import show
from subtype_shift.analysis.calibration import ece
from subtype_shift.auditing.verdict import SMALLEST_RISE, Verdict
from subtype_shift.predictions import Predictions
from subtype_shift.tables import Checked

LIMIT = 0.05  # --max-calibration-gap 5
SHIFT = 1.0  # in the log-odds of a right answer; it costs about 16 points of accuracy
RESAMPLES = 100


@dataclass(frozen=True)
class Design:
    """`spread`, `overconfidence` and `harder` are in log-odds."""

    seen_rows: int = 1000
    unseen_rows: int = 1000
    classes: int = 10
    subtypes: int = 1  # of each class, on each side
    named: bool = True  # whether the table has a subtype column
    spread: float = 0.0  # the standard deviation of the subtypes' difficulty
    overconfidence: float = 0.0  # on both sides
    harder: float = 0.0  # lowers unseen accuracy and confidence alike, which is no failure
    rare_share: float | None = None  # of the second of two classes


DESIGNS = {
    "1 subtype a class": Design(spread=0.7),
    "No subtype column": Design(subtypes=2, named=False, spread=0.7),
    "2 subtypes a class": Design(subtypes=2, spread=0.7),
    "2 classes, 2 subtypes each": Design(classes=2, subtypes=2, spread=0.7),
    "2 classes, 4 subtypes each": Design(classes=2, subtypes=4, spread=0.7),
    "Calibrated, 1,500 and 150 rows": Design(1500, 150),
    "Calibrated, 1,500 and 40 rows": Design(1500, 40, classes=2),
    "Overconfident, 1,500 and 150 rows": Design(1500, 150, overconfidence=0.7),
    "Harder but calibrated, 1,500 and 150 rows": Design(1500, 150, harder=1),
    "6% positives": Design(classes=2, rare_share=0.06),
}


def draw_split(
    design: Design, rows: int, harder: float, shift: float, generator: np.random.Generator
) -> tuple[Predictions, np.ndarray]:
    """Draw a split, and each row's true probability of being answered correctly."""
    classes, every = design.classes, np.arange(rows)
    log_odds = generator.normal(2 - harder, 1.2, rows)
    confidence = np.maximum(expit(log_odds), 1 / classes + 0.01)
    shares = None if design.rare_share is None else [1 - design.rare_share, design.rare_share]
    labels = generator.choice(classes, rows, p=shares)
    subtypes = labels * design.subtypes + generator.integers(design.subtypes, size=rows)
    difficulty = generator.normal(0, design.spread, classes * design.subtypes)[subtypes]
    odds = confidence / (1 - confidence) * np.exp(-difficulty - design.overconfidence - shift)
    chance = odds / (1 + odds)
    answers = np.where(generator.random(rows) < chance, labels, (labels + 1) % classes)
    logits = np.zeros((rows, classes))
    logits[every, answers] = np.log(confidence / (1 - confidence) * (classes - 1))
    names = list(map(str, range(classes)))
    return Predictions(logits, labels, subtypes if design.named else labels, names), chance


def one_audit(design: Design, shift: float, generator: np.random.Generator) -> dict[str, bool]:
    seen, on_seen = draw_split(design, design.seen_rows, 0, 0, generator)
    unseen, on_unseen = draw_split(design, design.unseen_rows, design.harder, shift, generator)
    table = Checked("logit", {"test_seen": seen, "test_unseen": unseen})
    seen, unseen = table.with_seen_mix().splits.values()
    verdict = Verdict(seen, unseen, resamples=RESAMPLES)
    found = verdict.finding in ("silent_overconfidence", "worse_calibration")
    general = found and verdict.scope == "new_subtypes"
    fails = not verdict.withheld and verdict.exceeds(LIMIT)

    # If subtypes differ, those drawn as unseen can really be worse, though new ones are not.
    true_gap = true_rise = 0.0
    if design.spread:
        sides = (seen, on_seen), (unseen, on_unseen)
        true_gap = np.diff([ece(s.confidence, chance, s.weights) for s, chance in sides]).item()
        true_rise = np.diff([s.weights @ (s.confidence - chance) for s, chance in sides]).item()
    return {
        "false verdict": general or (found and max(true_gap, true_rise) < SMALLEST_RISE),
        "false gate": fails and true_gap <= LIMIT,
        "false plain gate": verdict.these["value"]["ece", "gap"] > LIMIT >= true_gap,
        "found": found,
        "general": general,
        "fails": fails,
    }


def rates(design: Design, shift: float, audits: int) -> pd.Series:
    """The share of simulated audits with each outcome. "false" ones assume that `shift` is 0."""
    generator = np.random.default_rng(0)
    return pd.DataFrame([one_audit(design, shift, generator) for _ in range(audits)]).mean()


if __name__ == "__main__":
    audits = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    without_shift, with_shift = [], []
    for name, design in DESIGNS.items():
        null = rates(design, 0, audits).drop("general")
        power = rates(design, SHIFT, audits // 5)[["found", "general", "fails"]]
        without_shift.append([name, *(f"{100 * rate:.1f}" for rate in null)])
        with_shift.append([name, *(f"{100 * rate:.0f}" for rate in power)])
    false_alarms = "Wrong verdict", "Gate wrongly fails", "The same, with plain ECE"
    show(without_shift, "No shift (%)", *false_alarms, "Found", "Gate fails")
    show(with_shift, "Real shift (%)", "Detected", "Extended to new subtypes", "Gate fails")
