"""A table and its classes, as the command line names them."""

from collections.abc import Sequence

from subtype_shift.auditing.reading.table import Source


def table_argument(words: Sequence[str]) -> Source:
    return words[0] if len(words) == 1 else list(words)


def class_names(argument: str) -> list[str]:
    return argument.split(",")
