"""An audit's tables. Names in them are raw: each format makes them safe in its own way."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.auditing.findings import Findings
from subtype_shift.report.gap_tables import LABELS, SCORES, cell
from subtype_shift.report.recalibration_tables import METHODS

# Other columns of numbers are in percentage points, with one decimal.
DIGITS = {
    "Images": 0,
    "T": 2,
    "AUROC": 3,
    "AUROC, right answers": 3,
    "Seen size": 2,
    "Unseen size": 2,
}


class Table(NamedTuple):
    title: str
    note: str
    frame: pd.DataFrame
    digits: int = 1

    def decimals(self, column: str) -> int:
        return DIGITS.get(column, self.digits)


def tables(found: Findings) -> dict[str, Table]:
    return dict(_tables(found))


def _tables(found: Findings) -> Iterator[tuple[str, Table]]:
    note = "In percentage points, with each gap's 95% interval. Every supertype counts equally."
    headline = 100 * _metrics(found, "accuracy", "confidence", "ece")
    yield "gaps", Table("The three gaps", note, headline.reset_index(names="Metric"))
    others = _metrics(found, "nll", "brier", "auroc", "aurc")[["Seen", "Unseen", "Gap"]]
    note = "Higher is better for failure AUROC, and lower for the rest."
    yield "scores", Table("Other scores", note, others.reset_index(names="Metric"), digits=3)
    note = "On unseen subtypes, in percentage points. Overconfidence is confidence less accuracy."
    yield (
        "supertypes",
        Table("Supertypes, worst first", note, _groups(found.supertypes, "Supertype")),
    )
    if "subtypes" not in found.skipped:
        yield (
            "subtypes",
            Table("Unseen subtypes, worst first", note, _groups(found.subtypes, "Subtype")),
        )
    if "recalibration" not in found.skipped:
        note = "Fitted on seen_val. The oracle uses the unseen labels, so nobody can deploy it."
        yield "recalibration", Table("What recalibration would buy", note, _recalibration(found))
    note = "An AUROC of 0.5 is chance. Caught is the percentage flagged at 5% of false alarms."
    yield "detection", Table("Detection of unseen subtypes", note, _detection(found))
    if "conformal" not in found.skipped:
        note = "How often a set holds the truth, in percent, with its threshold set on seen_val."
        yield "conformal", Table("Conformal coverage", note, _conformal(found))


def _metrics(found: Findings, *metrics: str) -> pd.DataFrame:
    rows = {
        LABELS[metric]: [
            *(
                cell(found.comparison, side, metric)["value"]
                for side in ("test_seen", "test_unseen")
            ),
            *cell(found.comparison, "gaps", metric),
        ]
        for metric in metrics
    }
    return pd.DataFrame(rows, ["Seen", "Unseen", "Gap", "Gap, low", "Gap, high"]).T


def _groups(groups: pd.DataFrame, kind: str) -> pd.DataFrame:
    shares = groups.columns.difference(["supertype", "images"])
    shown = groups.assign(**{name: 100 * groups[name] for name in shares})
    shown["images"] = shown.pop("images")
    return shown.rename(columns=lambda n: n.replace("_", " ").capitalize()).reset_index(names=kind)


def _recalibration(found: Findings) -> pd.DataFrame:
    rows = [
        (
            METHODS[name],
            calibrator.value if isinstance(calibrator, Temperature) else float("nan"),
            *(100 * found.recalibration[f"{name} {part}"] for part in ("seen", "unseen", "gap")),
        )
        for name, calibrator in found.calibrators.items()
    ]
    return pd.DataFrame(rows, columns=["Calibrator", "T", "Seen ECE", "Unseen ECE", "Gap"])


def _detection(found: Findings) -> pd.DataFrame:
    value = found.novelty
    rows = [
        (
            SCORES.get(name, name),
            value[f"{name} auroc"],
            value[f"{name} correct_only"],
            100 * value[f"{name} tpr"],
        )
        for name in found.score_names
    ]
    return pd.DataFrame(rows, columns=["Score", "AUROC", "AUROC, right answers", "Caught"])


def _conformal(found: Findings) -> pd.DataFrame:
    value = found.coverage["value"]
    columns = {
        f"{side.capitalize()} {measure}": scale * value[f"test_{side}", measure]
        for measure, scale in (("coverage", 100), ("size", 1))
        for side in ("seen", "unseen")
    }
    return pd.DataFrame(columns).rename(index=lambda a: 100 * (1 - a)).reset_index(names="Promised")
