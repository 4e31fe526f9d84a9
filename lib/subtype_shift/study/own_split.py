"""The parameters that a manifest file stands for."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from subtype_shift import files
from subtype_shift.runs.commands import unusual_settings
from subtype_shift.specs import SplitSpec

SPLIT_PARAMETERS = tuple("split_seed" if n == "seed" else n for n in SplitSpec.model_fields)


class SplitFile(NamedTuple):
    parameters: dict[str, object]
    digest: str


def read_split_file(path: Path) -> SplitFile:
    with files.reading(path, "manifest should name a file that `subtype-shift split` wrote."):
        return _read(path.resolve(), path.stat().st_mtime_ns)


@cache
def _read(path: Path, _modified: int) -> SplitFile:
    content = files.read_json(path)
    spec = SplitSpec(**content["spec"])
    stated = {"benchmark": spec.benchmark} | unusual_settings(spec) | {"split_seed": spec.seed}
    stated.pop("seed", None)
    return SplitFile(stated, content["digest"])
