"""The `subtype-shift` command."""

from subtype_shift.cli.main import main

__all__ = ["main"]
