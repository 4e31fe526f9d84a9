"""Missing classes and unreadable images stop a run, until the user names them in `leave_out`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from platformdirs import user_cache_path

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.name_lists import name_key, read_names

FAULTS_SHOWN, UNMATCHED_SHOWN = 50, 5


class LeaveOut:
    """The ids of subtypes and images to do without. It records which of them were looked up."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = {name_key(name): name for name in names}
        self.matched: set[str] = set()

    def lists(self, *ids: str) -> bool:
        """Return whether any of the ids is to be left out."""
        found = self.names.keys() & map(name_key, ids)
        self.matched |= found
        return bool(found)

    def remaining(self, ids: Iterable[str]) -> list[str]:
        """Return the ids that are not to be left out."""
        return [name for name in ids if not self.lists(name)] if self.names else list(ids)

    def summary(self) -> str:
        """Say how many entries took effect. One list may serve several datasets, so an entry that
        matches nothing is named but is not an error."""
        text = f"leaving out {len(self.matched):,} of its {len(self.names):,} entries."
        if unmatched := [name for key, name in self.names.items() if key not in self.matched]:
            examples = ", ".join(map(repr, unmatched[:UNMATCHED_SHOWN]))
            text += f" The rest match no subtype or image of this dataset, such as {examples}."
        return text

    def refuse_others(self, faults: Mapping[str, str], heading: str) -> None:
        """Raise an error that lists the faults, by id, unless they are all to be left out."""
        lines = [f"{name}\t{faults[name]}" for name in self.remaining(sorted(faults))]
        if not lines:
            return
        everything = [*lines, *sorted(self.names.values())]  # so that the new file replaces the old
        path = user_cache_path("subtype-shift") / f"leave_out-{files.digest(everything)[:10]}.txt"
        files.write_text(path, "\n".join(everything) + "\n")
        shown = [line.replace("\t", ": ") for line in lines[:FAULTS_SHOWN]]
        if len(lines) > FAULTS_SHOWN:
            shown.append(f"and {len(lines) - FAULTS_SHOWN:,} more")
        raise SubtypeShiftError(
            "\n  ".join([f"{heading} ({len(lines):,}):", *shown])
            + f"\nPut them right, or go on without them: --leave-out {path}"
        )


def read_leave_out(path: Path | None) -> LeaveOut:
    return LeaveOut(read_names(path) if path else ())
