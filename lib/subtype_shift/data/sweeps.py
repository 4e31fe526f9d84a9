"""A run's answers on corrupted copies of its test-seen images. Reading them needs no torch."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from subtype_shift import files
from subtype_shift.corruptions.constants import NAMES, SEVERITIES
from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import in_turns, lot

SWEEP_IMAGES = 2000
SWEEP_FILES = "*corruptions-*.npz"
# The clean images come first, then each corruption at each severity.
ARMS = (("clean", 0), *((name, severity) for name in NAMES for severity in SEVERITIES))


class SweepSpec(NamedTuple):
    images: int = SWEEP_IMAGES
    seed: int = 0

    @property
    def file_name(self) -> str:
        return f"corruptions-{self.images}-seed{self.seed}.npz"


@dataclass(frozen=True, eq=False)
class Sweep:
    """`rows` index test_seen. The other arrays have a column for each, and a row for each arm."""

    rows: np.ndarray
    confidence: np.ndarray
    correct: np.ndarray

    def save(self, path: Path) -> None:
        files.write_arrays(path, {field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path, next_step: str, finished: bool = True) -> Self:
        with files.reading(path, next_step):
            sweep = cls(**files.read_arrays(path))
            shape = (len(ARMS) if finished else len(sweep.correct), len(sweep.rows))
            if not sweep.confidence.shape == sweep.correct.shape == shape:
                raise ValueError(f"expected arrays of shape {shape}")
            return sweep


def sweep_rows(manifest: Manifest, spec: SweepSpec) -> np.ndarray:
    """A seeded sample of test_seen, even over supertypes and over the subtypes of each."""
    test: pd.DataFrame = manifest.rows("test_seen")
    test["lot"] = [lot(spec.seed, source) for source in test["source"]]
    each = math.ceil(spec.images / len(manifest.supertypes))
    return np.sort(in_turns(test).groupby("supertype").head(each).index)
