"""In a folder, we replace only what we wrote and nobody changed."""

import json

import pytest

from subtype_shift import SubtypeShiftError, files
from subtype_shift.report.output_folder import check_folder, write_folder


def visible(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_our_files_are_replaced_or_removed_and_the_users_are_kept(tmp_path):
    write_folder(tmp_path, {"a": b"1", "in/stale": b"1", "edited": b"1"}, "test")
    write_folder(tmp_path, {"other": b"1"}, "another-command")
    (tmp_path / "edited").write_bytes(b"mine")
    (tmp_path / "same").write_bytes(b"2")
    write_folder(tmp_path, {"a": b"2", "same": b"2"}, "test")
    assert visible(tmp_path) == {"a": b"2", "same": b"2", "edited": b"mine", "other": b"1"}


@pytest.mark.parametrize("mine, name", [("ours", "ours"), ("new", "new"), ("new", "new/inside")])
def test_a_users_file_in_the_way_stops_everything(tmp_path, mine, name):
    write_folder(tmp_path, {"a": b"1", "ours": b"1"}, "test")
    (tmp_path / mine).write_bytes(b"mine")
    before = visible(tmp_path)
    with pytest.raises(SubtypeShiftError, match=f"{mine} (would|is a file)"):
        write_folder(tmp_path, {"a": b"2", name: b"2"}, "test")
    check_folder(tmp_path, ["a", "absent"], "test")
    for folder, names in ((tmp_path, [name]), (tmp_path / mine, [])):
        with pytest.raises(SubtypeShiftError, match=f"{mine} (would|is a file)"):
            check_folder(folder, names, "test")
    assert visible(tmp_path) == before


def test_an_interrupted_call_does_not_block_the_next(tmp_path, monkeypatch):
    write_folder(tmp_path, {"a": b"1", "b": b"1"}, "test")
    atomic = files.atomic
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(files, "atomic", lambda path: 1 / 0 if path.name == "b" else atomic(path))
        write_folder(tmp_path, {"a": b"2", "b": b"2"}, "test")
    assert visible(tmp_path) == {"a": b"2", "b": b"1"}
    write_folder(tmp_path, {"a": b"3", "b": b"3"}, "test")
    assert visible(tmp_path) == {"a": b"3", "b": b"3"}


def test_a_record_cannot_remove_a_file_outside_its_folder(tmp_path):
    (tmp_path / "outside").write_bytes(b"1")
    write_folder(tmp_path / "out", {"outside": b"1"}, "test")
    record = tmp_path / "out/.subtype-shift-test.json"
    record.write_text(record.read_text().replace("outside", "../outside"))
    write_folder(tmp_path / "out", {}, "test")
    assert (tmp_path / "outside").exists()
    record.write_text(json.dumps({"format_version": 1, "sha256": 5}))
    with pytest.raises(SubtypeShiftError, match="damaged"):
        write_folder(tmp_path / "out", {}, "test")
