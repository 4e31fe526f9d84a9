"""A digest of everything that a chapter's outputs depend on, besides its own code."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from subtype_shift import files
from subtype_shift.locations import PACKAGE, PROJECT, SHIPPED_RESULTS
from subtype_shift.runs.model_names import Model
from subtype_shift.runs.record import RECORD_FILE
from subtype_shift.study import Study
from subtype_shift.study.fields import PLACES
from subtype_shift.training.user_code import IMPORT_PATH, source_digest

RUN_DEPTH = 3  # a run's folder is this far below its store


def inputs_digest(study: Study) -> str:
    members = [member.model_dump(mode="json") for member in study.members]
    return files.digest(
        {
            "study": [members, str(study.store), str(Path.cwd())],
            "packages": [sys.version, os.path.realpath(sys.prefix), _installed()],
            "library": _contents(_files_under(PACKAGE, but=PACKAGE / "project")),
            "params": _contents(_files_under(PROJECT / "params")),
            "examples": _contents(_files_under(PROJECT / "examples")),
            "named files": _contents(_named_files(study)),
            "runs": [_stored(store) for store in (study.store, SHIPPED_RESULTS)],
            # A user's network can have several runs, if a settings file decides its shapes.
            "found": [str(run.folder) for member in study.members for run in member.finished()],
            "own code": {name: _own_code(name) for name in _texts(members)},
            "own modules": _contents(filter(Path.is_file, Path.cwd().glob("*.py"))),
        }
    )


def _installed() -> list[str]:
    """The names in site-packages. Each package has a folder there with its version in its name."""
    folders = [Path(place) for place in sys.path if place.endswith("-packages")]
    names = {path.name for folder in folders for path in folder.glob("*")}
    return sorted(names - {"__pycache__"})


def _stored(store: Path) -> dict[str, object]:
    """JSON files count by their content. Arrays and weights can be huge, so by size and times."""
    paths = [
        path
        for path in _files_under(store, but=store / "cache")
        if len(path.parts) - len(store.parts) != RUN_DEPTH + 1
        or path.with_name(RECORD_FILE).exists()  # a run in training changes no page
    ]
    large = {path: path.stat() for path in paths if path.suffix in (".npz", ".safetensors")}
    return _contents(path for path in paths if path.suffix == ".json") | {
        str(path): (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for path, stat in large.items()
    }


def _named_files(study: Study) -> Iterator[Path]:
    """Those that define a split, such as a hierarchy. A dataset itself is too large to read."""
    for member in study.members:
        paths = (member.hierarchy, member.leave_out, member.manifest)
        yield from (path for path in paths if path and path.is_file())


def _own_code(value: str) -> str | None:
    """The digest of a parameter's value, if it names the user's code or a folder of weights."""
    if IMPORT_PATH.fullmatch(value):
        return source_digest(value)
    return Model.named(value).folder_digest() if value.startswith("/") else None


def _texts(members: list[dict[str, object]]) -> Iterator[str]:
    for member in members:
        for name, value in member.items():
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, str) and name not in PLACES)


def _files_under(top: Path, but: Path | None = None) -> Iterator[Path]:
    for parent, folders, names in os.walk(top, followlinks=True):
        folders[:] = [
            name for name in folders if name != "__pycache__" and Path(parent, name) != but
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def _contents(paths: Iterable[Path]) -> dict[str, object]:
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
