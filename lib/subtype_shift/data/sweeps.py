"""A run's predictions on corrupted copies of its test-seen images. Reading them needs no torch."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from subtype_shift import files
from subtype_shift.corruptions.constants import NAMES, SEVERITIES
from subtype_shift.data.manifest import Manifest
from subtype_shift.data.splits import interleaved, shuffle_key

SWEEP_IMAGES = 2000
SWEEP_FILES = "*corruptions-*.npz"
# An arm is one (corruption, severity) condition. The clean images come first.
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
    """Return a seeded sample of test_seen, balanced over supertypes and over their subtypes."""
    test: pd.DataFrame = manifest.rows("test_seen")
    test["shuffle_key"] = [shuffle_key(spec.seed, source) for source in test["source"]]
    each = math.ceil(spec.images / len(manifest.supertypes))
    return np.sort(interleaved(test).groupby("supertype").head(each).index)
