"""Compare ways to shrink the gap without unseen data, and recommend a calibrator."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from subtype_shift.cli import options
from subtype_shift.files import finite

if TYPE_CHECKING:
    from subtype_shift.remedies.comparison import Comparison

COLUMNS = {
    "ece_seen": "ECE seen",
    "ece_unseen": "ECE unseen",
    "accuracy_seen": "acc seen",
    "accuracy_unseen": "acc unseen",
    "stand_in_expected_ece": "expected ECE in the folds",
}
NOTES = {"recommended": "recommended", "oracle": "uses unseen labels"}


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_study(parser)
    options.add_data(parser)
    options.add_store(parser)
    add = parser.add_argument
    add(
        "--unseen-share",
        metavar="SHARE",
        help="of the inputs you expect, from 0 to 1 (default: 0.5)",
    )
    add("--calibrator", type=Path, metavar="FILE.json", help="save the recommended calibrator")
    add("--json", action="store_true", help="every metric, with intervals")


def run(arguments: argparse.Namespace) -> None:
    if arguments.unseen_share is not None:
        arguments.parameter = [*arguments.parameter, ("unseen_share", arguments.unseen_share)]
    study = options.study_of(arguments)
    from subtype_shift.remedies.comparison import Comparison
    from subtype_shift.tables.writing import check_outputs

    check_outputs({"--calibrator": arguments.calibrator}, arguments.file)
    rows = _rows(comparison := Comparison(study))
    if arguments.calibrator:
        comparison.calibrator(comparison.recommended).save(arguments.calibrator)
    print(json.dumps(rows, indent=2) if arguments.json else _text(comparison, rows))


def _rows(comparison: "Comparison") -> list[dict[str, Any]]:
    """Fractions, with None for what is undefined. A method that cannot be run has `unavailable`."""
    from subtype_shift.analysis.resampling import MOST_RESAMPLES
    from subtype_shift.remedies.comparison import ORACLE

    found = comparison.estimates(min(comparison.study.resamples, MOST_RESAMPLES))
    found["key"] = (found["metric"] + "_" + found["split"]).str.removesuffix("_both")
    in_folds, rows = comparison.cross_validation(), []
    for method in comparison.methods:
        own = found[found["method"] == method.name].set_index("key").reindex(found["key"].unique())
        value, low, high = (
            {str(key): finite(number) for key, number in own[end].items()}
            for end in ("value", "low", "high")
        )
        errors = in_folds[in_folds["method"] == method.name].set_index("split")["value"]
        reason = comparison.lacking(method)
        rows.append(
            {
                "method": method.name,
                **method._asdict(),
                "oracle": method == ORACLE,
                "recommended": method == comparison.recommended,
                "unavailable": reason,
                **value,
                "stand_in_worse_ece": finite(errors.max()),
                "stand_in_expected_ece": finite(errors.get("expected")),
                **({} if reason else {"intervals": {"low": low, "high": high}}),
            }
        )
    return rows


def _text(comparison: "Comparison", rows: list[dict[str, Any]]) -> str:
    from tabulate import tabulate

    lines, reasons = [], dict[str, list[str]]()
    for row in rows:
        if row["unavailable"]:
            reasons.setdefault(row["unavailable"], []).append(row["method"])
            continue
        numbers = {title: row[name] and 100 * row[name] for name, title in COLUMNS.items()}
        notes = ", ".join(note for name, note in NOTES.items() if row[name])
        lines.append({"method": row["method"], **numbers, "notes": notes})
    run, choice = comparison.run, comparison.choices["plain"]
    how = "as they occur" if run.imported else "equally"
    return "\n".join(
        [
            tabulate(lines, "keys", floatfmt=".1f", missingval="–"),
            f"{run.title} on {run.source}, in percentage points, with classes weighted {how}.",
            ("" if choice.folds else "Without folds, only seen_val can judge. ") + choice.reason,
            *(f"No result for {', '.join(names)}.\n  {why}" for why, names in reasons.items()),
        ]
    )
