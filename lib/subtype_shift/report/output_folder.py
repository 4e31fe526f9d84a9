"""Writing results into a user's folder, replacing only what we wrote and nobody has changed."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError


def write_folder(folder: Path, contents: Mapping[str, bytes], command: str) -> None:
    """Write files into `folder`, and remove those of an earlier call that are no longer wanted.

    A hidden record in the folder holds the SHA-256 of each file written. A file that matches
    neither the record nor its new content is the user's, and is never replaced or removed.

    Args:
        folder: made if it does not exist.
        contents: each file's bytes, by its path relative to `folder`, written with slashes.
        command: names the record, so that two commands can share a folder.

    Raises:
        SubtypeShiftError: before anything is written, if a file of the user's is in the way.
    """
    record = _record_path(folder, command)
    earlier = _read_record(record)
    wanted = {name: [hashlib.sha256(content).hexdigest()] for name, content in contents.items()}
    ours = {name: earlier.get(name, []) + wanted.get(name, []) for name in earlier | wanted}
    for name in wanted:
        _refuse_if_in_the_way(folder / name, ours[name])
    # Both versions are recorded first, so that an interrupted call leaves no file unaccounted for.
    files.write_json(record, {"sha256": ours})
    for name, content in contents.items():
        if _digest(folder / name) not in wanted[name]:
            with files.atomic(folder / name) as scratch:
                scratch.write_bytes(content)
    for name in earlier.keys() - wanted.keys():
        path = folder / name
        if path.resolve().is_relative_to(folder.resolve()) and _digest(path) in earlier[name]:
            path.unlink()
    files.write_json(record, {"sha256": wanted})


def check_folder(folder: Path, names: Iterable[str], command: str) -> None:
    """Refuse as `write_folder` would, without writing. Call it before slow work.

    The new contents are not known yet, so any file of these names that is not ours is refused.
    """
    record = _record_path(folder, command)
    _refuse_if_under_a_file(record)
    earlier = _read_record(record)
    for name in names:
        _refuse_if_in_the_way(folder / name, earlier.get(name, []))


def _record_path(folder: Path, command: str) -> Path:
    return folder / f".subtype-shift-{command}.json"


def _read_record(record: Path) -> dict[str, list[str]]:
    if not record.exists():
        return {}
    with files.reading(record, "Delete it, or choose another folder."):
        return {
            name: list(known) for name, known in dict(files.read_json(record)["sha256"]).items()
        }


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_if_in_the_way(path: Path, our_digests: list[str]) -> None:
    if path.exists(follow_symlinks=False) and _digest(path) not in our_digests:
        raise SubtypeShiftError(
            f"{path} would be overwritten, but subtype-shift did not write it, or it has been "
            "changed since. Move or delete it, or choose another folder."
        )
    _refuse_if_under_a_file(path)


def _refuse_if_under_a_file(path: Path) -> None:
    for parent in path.parents:
        if parent.is_file():
            raise SubtypeShiftError(f"{parent} is a file, where a folder is needed.")
