"""The parameters that every notebook and command shares, and the runs that they name."""

from subtype_shift.study.study import Study

__all__ = ["Study"]
