"""A user's hierarchy file: which supertype each class folder, or each subtype, belongs to."""

from collections.abc import Collection
from pathlib import Path

from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.tables.delimited import Record, folded, naming_errors, readings, records, tidy

SUPERTYPE_WORDS = {"supertype", "superclass", "parent", "coarse", "coarse_label", "group"}


def read_hierarchy(path: Path, folders: Collection[str]) -> dict[str, str]:
    """Each listed class's supertype. A class is given its folder's name, if it has one.

    The header is optional, and the columns may come in either order: the subtypes' column is the
    one that names the folders.
    """
    with naming_errors(path):
        candidates = [
            [(line, list(map(tidy, cells))) for line, cells in records(path, reading)]
            for reading in readings(path)
        ]
        return _hierarchy(candidates, folders)


def read_grouping(path: Path, subtypes: Collection[str]) -> dict[str, str]:
    """New supertypes for a benchmark's subtypes. Those that the file does not list are not used."""
    grouping = read_hierarchy(path, subtypes)
    if strangers := sorted(grouping.keys() - set(subtypes)):
        raise SubtypeShiftError(f"{path}: {unknown('subtype', strangers[0], subtypes)}")
    return grouping


def _hierarchy(candidates: list[list[Record]], folders: Collection[str]) -> dict[str, str]:
    folder_of = {folded(name): name for name in folders} | {tidy(name): name for name in folders}

    def folder(cells: list[str], column: int) -> str | None:
        name = cells[column] if column < len(cells) else ""
        return folder_of.get(name) or folder_of.get(name.casefold())

    def matches(choice: tuple[list[Record], int]) -> int:
        return len({folder(cells, choice[1]) for _, cells in choice[0] if len(cells) > 1} - {None})

    rows, column = choice = max(((r, c) for r in candidates for c in range(8)), key=matches)
    if not matches(choice):
        raise SubtypeShiftError(
            "No column of it names the class folders or subtypes. It needs two columns: a subtype, "
            f"such as {min(folders, default='')!r}, and its supertype."
        )
    first = next(n for n, (_, cells) in enumerate(rows) if len(cells) > 1 and folder(cells, column))
    parent = _supertype_column(rows[:first], rows[first:], column)
    parents = {folded(cells[parent]) for _, cells in rows[first:] if parent < len(cells)}
    # A line above the first folder is a title or a header, unless it names a known supertype.
    above = [
        r
        for r in rows[:first]
        if len(r[1]) > max(parent, column) and folded(r[1][parent]) in parents
    ]
    hierarchy, spelling = dict[str, str](), dict[str, str]()
    for line, cells in above + rows[first:]:
        if len(cells) <= max(parent, column) or not (cells[parent] and cells[column]):
            raise SubtypeShiftError(f"Line {line} needs both a subtype and a supertype.")
        subtype, supertype = folder(cells, column) or cells[column], cells[parent]
        supertype = spelling.setdefault(supertype.casefold(), supertype)
        if hierarchy.setdefault(subtype, supertype) != supertype:
            raise SubtypeShiftError(
                f"Line {line} puts {subtype!r} under {supertype!r}, but it is already under "
                f"{hierarchy[subtype]!r}."
            )
    return hierarchy


def _supertype_column(above: list[Record], rows: list[Record], subtypes: int) -> int:
    """The one that the header names, or else the only other one that is not an index."""
    header = [folded(cell) for cell in above[-1][1]] if above else []
    named = [n for n, word in enumerate(header) if word in SUPERTYPE_WORDS and n != subtypes]
    for line, cells in rows:
        if len(header) > 1 and named and any(cells[len(header) :]):
            raise SubtypeShiftError(
                f"Line {line} has more fields than the header. A name that contains the separator "
                "must be in quotes."
            )
    used = sorted({n for _, cells in rows for n, cell in enumerate(cells) if cell} - {subtypes})
    if len(used) > 1 and all(cells[0].isdecimal() for _, cells in rows):
        used = [n for n in used if n]
    if len(found := named or used) != 1:
        line = next((line for line, cells in rows if sum(map(bool, cells)) != 2), rows[0][0])
        raise SubtypeShiftError(
            f"Line {line} does not have two fields. Put a name that contains the separator in "
            "quotes; with more columns, head one `supertype`."
        )
    return found[0]
