"""Missing classes and unreadable images stop a run, until the user names them in `leave_out`."""

from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError

LINES_SHOWN = 50


def read_leave_out(path: Path | None) -> frozenset[str]:
    """An id on each line. What follows a tab is a note."""
    if path is None:
        return frozenset()
    with files.reading(path, "leave_out should name a UTF-8 text file with an id on each line."):
        lines = path.read_text("utf-8-sig").splitlines()
    return frozenset(line.strip().partition("\t")[0].strip() for line in lines) - {""}


def refuse(faults: Mapping[str, str], summary: str, leave_out: frozenset[str]) -> None:
    """Raise an error that lists the faults, by id, unless the user has left them all out."""
    lines = [f"{name}\t{faults[name]}" for name in sorted(faults.keys() - leave_out)]
    if not lines:
        return
    everything = [*lines, *sorted(leave_out)]  # so that the new file replaces the old
    listing = user_cache_path("subtype-shift") / f"leave_out-{files.digest(everything)[:10]}.txt"
    files.write_text(listing, "\n".join(everything) + "\n")
    shown = [line.replace("\t", ": ") for line in lines[:LINES_SHOWN]]
    shown += [f"and {len(lines) - LINES_SHOWN:,} more"] * (len(lines) > LINES_SHOWN)
    raise SubtypeShiftError(
        "\n  ".join([f"{summary} ({len(lines):,}):", *shown])
        + f"\nPut them right, or go on without them: --leave-out {listing}"
    )
