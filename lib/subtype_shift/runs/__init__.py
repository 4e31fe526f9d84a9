"""Finished training runs, and the folder that stores them. Reading it needs no torch."""

from subtype_shift.runs.run import Run

__all__ = ["Run"]
