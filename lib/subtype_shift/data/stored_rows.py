"""An array whose rows stay in files until they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np

from subtype_shift.errors import DamagedFileError


@dataclass(frozen=True, eq=False)
class StoredRows:
    """Indexing gives another `StoredRows`, and `np.asarray` reads one.

    The files are read rather than mapped, so a process's memory does not grow with them.
    """

    files: Sequence[Path]  # each holds raw rows, back to back
    places: np.ndarray  # each row's file number, and its position in that file
    row_shape: tuple[int, ...]
    dtype: type[np.generic]

    @classmethod
    def of(
        cls, counts: dict[Path, int], row_shape: tuple[int, ...], dtype: type[np.generic]
    ) -> Self:
        """Every row of the files, in their order."""
        numbers = np.repeat(np.arange(len(counts)), list(counts.values()))
        positions = np.concatenate([np.arange(count) for count in counts.values()])
        return cls(list(counts), np.c_[numbers, positions], row_shape, dtype)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.row_shape

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> Self:
        return replace(self, places=self.places[rows])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        return self.read_into(np.empty(self.shape, self.dtype))

    def read_into(self, array: np.ndarray) -> np.ndarray:
        wanted = sorted(zip(self.places.tolist(), range(len(self)), strict=True))
        for number, members in groupby(wanted, key=lambda member: member[0][0]):
            with self.files[number].open("rb", buffering=0) as file:
                for (_, position), row in members:
                    target = array[row]
                    file.seek(position * target.nbytes)
                    if file.readinto(target.data) != target.nbytes:
                        raise DamagedFileError(f"{file.name} was cut short. Run the command again.")
        return array


Rows = np.ndarray | StoredRows
