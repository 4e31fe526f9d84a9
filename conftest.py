"""Checks see the shipped runs only, whatever the user has trained. nbval's kernels inherit this."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

_empty_store = tempfile.TemporaryDirectory()
os.environ["SUBTYPE_SHIFT_RUNS"] = _empty_store.name

# Property tests are seeded and quick, so that a failure repeats.
settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config: pytest.Config) -> None:
    """The follow-up study keeps its files under `start`. nbval's kernels get an empty one, so that
    they neither meet an earlier run's files nor replace the user's."""
    if config.getoption("nbval", default=False):
        scratch = tempfile.TemporaryDirectory()
        config.add_cleanup(scratch.cleanup)
        startup = Path(scratch.name, "startup.py")
        startup.write_text(f"import pathlib\nstart = pathlib.Path({scratch.name!r})\n")
        os.environ["PYTHONSTARTUP"] = str(startup)
