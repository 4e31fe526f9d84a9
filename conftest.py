"""Checks see the shipped runs only, whatever the user has trained. nbval's kernels inherit this."""

import os
import tempfile

from hypothesis import settings

_empty_store = tempfile.TemporaryDirectory()
os.environ["SUBTYPE_SHIFT_RUNS"] = _empty_store.name

# Property tests are seeded and quick, so that a failure repeats.
settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")
