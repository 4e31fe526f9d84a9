"""What `subtype-shift remedies` prints."""

from typing import Any

from tabulate import tabulate

from subtype_shift.files import finite
from subtype_shift.remedies.comparison import MOST_RESAMPLES, ORACLE, Comparison

COLUMNS = {
    "ece_seen": "ECE seen",
    "ece_unseen": "ECE unseen",
    "accuracy_seen": "acc seen",
    "accuracy_unseen": "acc unseen",
    "stand_in_worse_ece": "worse ECE in the folds",
}
NOTES = {"recommended": "recommended", "oracle": "uses unseen labels"}


def describe(comparison: Comparison) -> list[dict[str, Any]]:
    """Fractions, with None for what is undefined. A method that cannot be run has `unavailable`."""
    estimates = comparison.estimates(min(comparison.study.resamples, MOST_RESAMPLES))
    metrics, rows = list(estimates.index.unique(1)), []
    for method in comparison.methods:
        row: dict[str, Any] = {
            "method": method.name,
            "training": method.training,
            "calibration": method.calibration,
            "oracle": method == ORACLE,
            "recommended": method == comparison.recommended,
            "unavailable": comparison.lacking(method),
        }
        if row["unavailable"]:
            rows.append(row | dict.fromkeys([*metrics, "stand_in_worse_ece"]))
            continue
        value, low, high = (
            {k: finite(v) for k, v in estimates[end][method.name].items()} for end in estimates
        )
        fitted = comparison.fitted.get(method)
        row |= value | {"stand_in_worse_ece": fitted and finite(fitted.worse_ece)}
        rows.append(row | comparison.cost(method) | {"intervals": {"low": low, "high": high}})
    return rows


def as_text(comparison: Comparison, rows: list[dict[str, Any]]) -> str:
    lines = [
        {"method": row["method"]}
        | {title: row[name] and 100 * row[name] for name, title in COLUMNS.items()}
        | {"notes": ", ".join(note for name, note in NOTES.items() if row[name])}
        for row in rows
        if not row["unavailable"]
    ]
    reasons: dict[str, list[str]] = {}
    for row in (row for row in rows if row["unavailable"]):
        reasons.setdefault(row["unavailable"], []).append(row["method"])
    run, share = comparison.run, comparison.study.unseen_share
    return "\n".join(
        [
            tabulate(lines, "keys", floatfmt=".1f", missingval="–"),
            f"{run.title} on {run.source}, in percentage points, for {share:.0%} of unseen inputs.",
            *(f"No result for {', '.join(names)}.\n  {why}" for why, names in reasons.items()),
        ]
    )
