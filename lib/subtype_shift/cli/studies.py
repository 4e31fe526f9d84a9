"""Going: use `cli.options`, and `Study.from_values`."""

from subtype_shift.cli.options import given, parameters_of, study_of
from subtype_shift.study import Study

__all__ = ["check_declared", "given", "parameters_of", "study_of", "study_with"]
study_with = Study.from_values


def check_declared(values: object) -> None:
    """The study checks them."""
