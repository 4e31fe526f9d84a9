"""Numbers as people and spreadsheets write them."""

from collections.abc import Callable, Sequence

import numpy as np

from subtype_shift.errors import SubtypeShiftError


def parse_numbers(
    rows: Sequence[Sequence[object]], names: Sequence[object], where: Callable[[int], str]
) -> np.ndarray:
    """A block of cells as float64, with decimal points or decimal commas."""
    try:
        return np.array(rows, dtype=np.float64)
    except (ValueError, TypeError):
        pass
    numbers = np.empty((len(rows), len(names)))
    for row, cells in enumerate(rows):
        try:
            numbers[row] = list(map(_number, cells))
        except ValueError:
            name, cell = next(
                (n, c) for n, c in zip(names, cells, strict=True) if not _is_number(c)
            )
            fault = (
                f"has {str(cell)[:40]!r}, which is not a number,"
                if str(cell).strip()
                else "is empty"
            )
            raise SubtypeShiftError(f"{where(row)} {fault} in the column {name!r}.") from None
    return numbers


def _number(cell: object) -> float:
    text = str(cell).replace(",", ".").replace("−", "-").strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _is_number(cell: object) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True
