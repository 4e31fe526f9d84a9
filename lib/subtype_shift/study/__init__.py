"""The parameters that every notebook and command shares, and the runs that they name."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subtype_shift.study.study import Study

__all__ = ["Study"]


def __getattr__(name: str) -> object:
    """Imported on first use, so that checking a parameter does not load pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.study"), name)
