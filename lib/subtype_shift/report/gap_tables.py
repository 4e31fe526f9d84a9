"""RQ1's tables and conclusions: the paper's Tables 1, 8 and 9, and its numbers beside ours."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import ece_floor
from subtype_shift.analysis.gaps import GAP_NAMES, HEADLINE_GAPS
from subtype_shift.report.display import escape, estimate, number, plain, points
from subtype_shift.runs import Run
from subtype_shift.scorecard.paper import claim

Results = Mapping[Run, pd.DataFrame]  # each run's `compare` table

LABELS = {
    "accuracy": "Accuracy",
    "confidence": "Confidence",
    "ece": "ECE",
    "ece_equal_mass": "ECE, equal mass",
    "mce": "MCE",
    "nll": "NLL",
    "brier": "Brier",
    "auroc": "Failure AUROC",
    "aurc": "AURC",
    "excess_aurc": "Excess AURC",
    "augrc": "AUGRC",
}
SCORES = {"msp": "MSP", "energy": "Energy", "mahalanobis": "Mahalanobis"}
IN_POINTS = ("accuracy", "confidence", "ece", "ece_equal_mass", "mce")


def cell(result: pd.DataFrame, part: str, metric: str) -> pd.Series:
    """The value and interval of a metric, or of its gap."""
    return result.T[part, GAP_NAMES.get(metric, metric) if part == "gaps" else metric]


def metric_table(results: Results, *metrics: str) -> pd.DataFrame:
    parts = {"Seen": "test_seen", "Unseen": "test_unseen", "Gap": "gaps"}
    rows = [
        {"Model": run.title if metric == metrics[0] else "", "Metric": LABELS[metric]}
        | {
            k: estimate(cell(result, part, metric), metric in IN_POINTS)
            for k, part in parts.items()
        }
        for run, result in results.items()
        for metric in metrics
    ]
    return pd.DataFrame(rows)


def stacked(tables: Mapping[Run, Mapping[str, pd.DataFrame]]) -> pd.DataFrame:
    """A figure's tables of fractions, one under another, in points."""
    parts = {(run.title, key): rows for run, by in tables.items() for key, rows in by.items()}
    joined = pd.concat(parts, names=["model", "curve"]).map(points).reset_index()
    shown = joined.map(lambda text: escape(plain(str(text))))
    return shown.rename(columns=lambda name: plain(name).capitalize())


def floor_note(run: Run, bins: int) -> str:
    seen, unseen = (
        points(ece_floor(s.confidence, s.weights, bins)) for s in (run.seen, run.unseen)
    )
    return (
        f"With **{run.title}**'s confidences and this many images, a perfectly calibrated model "
        f"would score about {seen} points on the seen split and {unseen} on the unseen one."
    )


def gaps_beside_paper(results: Results) -> pd.DataFrame:
    """The three gaps, and the paper's for the same benchmark, architecture and protocol."""
    rows = []
    for run, result in results.items():
        benchmark, spec = run.record.split.benchmark, run.record.spec
        for gap in HEADLINE_GAPS:
            ours, theirs, inside = cell(result, "gaps", gap), "–", "not comparable"
            name = "two_stage_" * (spec.protocol == "two_stage") + f"{gap}_gap"
            if found := claim(name, benchmark, spec.model):
                theirs, (low, high) = str(found), found.span
                if run.comparable:
                    inside = (
                        "yes"
                        if 100 * ours["low"] <= high and low <= 100 * ours["high"]
                        else "**no**"
                    )
            title = run.title if gap == "accuracy" else ""
            rows.append((title, gap.capitalize(), estimate(ours), theirs, inside))
    return pd.DataFrame(rows, columns=["Model", "Gap", "Ours", "The paper's", "In our interval"])


def moved(gap: pd.Series, positive: str, negative: str) -> str:
    """A gap in words: "falls by 3.0 points" or "rises by 3.0 points"."""
    return f"{positive if gap['value'] >= 0 else negative} by {points(abs(gap['value']))} points"


def finding(run: Run, result: pd.DataFrame) -> str:
    return verdict(f"**{run.title}**", result)


def verdict(model: str, result: pd.DataFrame) -> str:
    """What the three gaps say, in words that follow their intervals."""
    accuracy, confidence, ece = (cell(result, "gaps", m) for m in ("accuracy", "confidence", "ece"))
    if not accuracy["low"] > 0 and ece["low"] > 0:
        reading = "The loss of accuracy is not clear of zero, but calibration is clearly worse."
    elif not accuracy["low"] > 0:
        reading = "Neither the loss of accuracy nor that of calibration is clear of zero."
    elif ece["low"] > 0 and confidence["value"] < accuracy["value"]:
        reading = "This is silent overconfidence."
    else:
        reading = "That does not establish silent overconfidence."
    return (
        f"On unseen subtypes, {model}'s accuracy {moved(accuracy, 'falls', 'rises')}, its "
        f"confidence {moved(confidence, 'falls', 'rises')}, and its calibration error "
        f"{moved(ece, 'rises', 'falls')}. {reading}"
    )


def ranking_finding(result: pd.DataFrame) -> str:
    gap = cell(result, "gaps", "auroc")
    if np.isnan(gap["value"]):
        return "Failure AUROC is undefined, since one split lacks either right or wrong answers."
    seen, unseen = (number(cell(result, p, "auroc")["value"]) for p in ("test_seen", "test_unseen"))
    direction = "a worse" if gap["low"] > 0 else "a better" if gap["high"] < 0 else "much the same"
    return f"Confidence is {direction} guide to its errors there: AUROC {unseen}, against {seen}."
