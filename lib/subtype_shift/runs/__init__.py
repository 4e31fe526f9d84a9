"""Finished runs, and the folder that stores them. Reading it needs no torch."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subtype_shift.runs.run import Run, benchmark_of

__all__ = ["Run", "benchmark_of"]


def __getattr__(name: str) -> object:
    """Imported on first use, so that reading a model's name does not load pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.run"), name)
