"""Rank the ways to shrink the gap without unseen data, and recommend a calibrator."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from subtype_shift.cli import options
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.files import finite

if TYPE_CHECKING:
    from subtype_shift.remedies.leaderboard import Leaderboard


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
    add("--latex", type=Path, metavar="FILE.tex", help="write the table as LaTeX")
    add(
        "--calibrator",
        type=Path,
        metavar="FILE.json",
        help="compare the study's own one run, and save its recommended calibrator",
    )
    add("--json", action="store_true", help="every metric, with intervals")


def run(arguments: argparse.Namespace) -> None:
    if arguments.unseen_share is not None:
        arguments.parameter = [*arguments.parameter, ("unseen_share", arguments.unseen_share)]
    study = options.study_of(arguments)
    from subtype_shift.remedies.leaderboard import Leaderboard
    from subtype_shift.report.tables import table
    from subtype_shift.tables.writing import check_outputs

    check_outputs(
        {"--calibrator": arguments.calibrator, "--latex": arguments.latex}, arguments.file
    )
    if arguments.calibrator and len(study.repeats) > 1:
        raise SubtypeShiftError("A calibrator is for one run. Give one split_seed and one seed.")
    board = Leaderboard(study, one_model=bool(arguments.calibrator))
    shown = table(board.ranking, board.caption, columns="metric", points=True)
    if arguments.calibrator:
        (comparison,) = board.comparisons
        comparison.calibrator(comparison.recommended).save(arguments.calibrator)
    if arguments.latex:
        shown.to_latex(arguments.latex)
    if arguments.json:
        print(json.dumps(_rows(board), indent=2))
    else:
        print(shown.to_text(), "", board.caption, *_notes(board), sep="\n")


def _rows(board: "Leaderboard") -> list[dict[str, Any]]:
    """Fractions, with None for what is undefined. A method that cannot be run has `unavailable`."""
    from subtype_shift.remedies.methods import ORACLE

    found, lacking, rows = board.means, board.lacking, []
    found = found.assign(key=(found["metric"] + "_" + found["split"]).str.removesuffix("_both"))
    keys = dict.fromkeys([*found["key"], "stand_in_worse_ece", "stand_in_expected_ece"])
    for name, method in board.methods.items():
        own = found[found["method"] == name].set_index("key").reindex(list(keys))
        value, low, high = (
            {str(key): finite(number) for key, number in own[end].drop("recommended").items()}
            for end in ("value", "low", "high")
        )
        rows.append(
            {
                "method": name,
                **method._asdict(),
                "oracle": method == ORACLE,
                "recommended": method == board.recommended,
                "unavailable": lacking.get(name),
                **value,
                **({} if name in lacking else {"intervals": {"low": low, "high": high}}),
            }
        )
    return rows


def _notes(board: "Leaderboard") -> list[str]:
    first, *others = board.comparisons
    choice, reasons = first.choices["plain"], dict[str, list[str]]()
    for name, reason in board.lacking.items():
        reasons.setdefault(reason, []).append(board.methods[name].title)
    why = ("" if choice.folds else "Without folds, only seen_val can judge. ") + choice.reason
    return [
        f"Recommended: {board.recommended.title}. {'It is chosen most often.' if others else why}",
        *(f"No result for {'; '.join(names)}.\n{reason}" for reason, names in reasons.items()),
    ]
