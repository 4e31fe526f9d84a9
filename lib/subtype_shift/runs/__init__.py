"""Finished runs, and the folder that stores them. Reading it needs no torch."""

from subtype_shift.runs.run import Run, benchmark_of

__all__ = ["Run", "benchmark_of"]
