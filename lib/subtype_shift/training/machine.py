"""How a job uses its machine. Unlike a study's parameters, none of this names a run."""

from pathlib import Path
from typing import NamedTuple


class Machine(NamedTuple):
    device: str = "auto"
    micro_batch: int | None = None  # images in a pass; None finds what fits
    compile: bool | None = None  # None compiles the large models, on CUDA
    cache_dir: Path | None = None

    def cache(self, store: Path) -> Path:
        return self.cache_dir or store / "cache"


ANY_MACHINE = Machine()
