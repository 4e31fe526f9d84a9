"""From a command's options to its study."""

import argparse
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from subtype_shift.study.declared import LIST_OF, PLACES, DeclaredFields
from subtype_shift.study.parameters import read_parameter_file

if TYPE_CHECKING:
    from subtype_shift.study import Study


def given(arguments: argparse.Namespace, names: Sequence[str]) -> dict[str, object]:
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def study_of(arguments: argparse.Namespace) -> "Study":
    return study_with(parameters_of(arguments))


def study_with(values: Mapping[str, object]) -> "Study":
    check_declared(values)
    from subtype_shift.study import Study

    return Study.from_values(values)


def check_declared(values: Mapping[str, object]) -> None:
    """Refuse an unknown name or a wrong type, before the rest of the library is loaded."""
    # Lists of subtypes are left for later, since a pipe can be read only once.
    DeclaredFields.from_values({k: v for k, v in values.items() if k not in ("seen", "unseen")})


def parameters_of(arguments: argparse.Namespace) -> dict[str, object]:
    values: dict[str, object] = {}
    for path in arguments.file:
        values |= read_parameter_file(path)
    for one, many in LIST_OF.items():  # -p overrides a file's seeds, whichever way it gives them
        if dict(arguments.parameter).keys() & {one, many}:
            values = {name: value for name, value in values.items() if name not in (one, many)}
    return values | dict(arguments.parameter) | given(arguments, PLACES)
