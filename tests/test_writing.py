"""Outputs replace only their own earlier versions, and hold what they were given."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from helpers import audit_table
from subtype_shift import SubtypeShiftError
from subtype_shift.cli import main
from subtype_shift.tables.writing import OUTPUTS, check_outputs, write_blocks

LOG = pd.DataFrame({"batch": ["a", "b"], "prob_x": [0.25, 0.5], "prob_y": [0.75, 0.5]})
TEXTS = ["@airline", "+1 agree", "  padded  ", "007", "-1.5", 'a "b",\tc\nd', "é"]


def save(table, path):
    if path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("option", OUTPUTS)
def test_no_option_replaces_an_unrelated_file(tmp_path, option):
    for suffix in (*OUTPUTS[option][0], ".csv", ".txt", ""):
        for content in ("<!DOCTYPE html><p>Mine", '{"kind": "Monitor"}', "day,prob_x\n1,1\n"):
            (path := tmp_path / f"mine{suffix}").write_text(content)
            with pytest.raises(SubtypeShiftError, match=r"would replace|should end in"):
                check_outputs({option: path}, [])
    (path := tmp_path / f"empty{OUTPUTS[option][0][0]}").touch()
    check_outputs({option: path}, [])


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_log_with_the_columns_of_the_output_is_told_from_it(tmp_path, suffix):
    first, second = (save(LOG, tmp_path / f"day{n}{suffix}") for n in (1, 2))
    with pytest.raises(SubtypeShiftError, match=r"would replace .*day1"):
        check_outputs({"--calibrated": first}, [second])
    write_blocks([LOG], out := tmp_path / f"out{suffix}")
    check_outputs({"--calibrated": out}, [first, second])


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_users_own_outputs_are_not_taken_for_an_export_or_an_assignment(tmp_path, suffix):
    outputs = pd.DataFrame({"split": ["a"], "label": "b", "subtype": "c", "logit_b": 0.5})
    with pytest.raises(SubtypeShiftError, match="would replace"):
        check_outputs({"export --out": save(outputs, tmp_path / f"mine{suffix}")}, [])
    assignment = pd.DataFrame({"fold": [0], "row": 0, "split": "train"})
    write_blocks([assignment], path := tmp_path / f"folds{suffix}")
    check_outputs({"folds --out": path}, [])
    write_blocks([assignment.assign(logit_b=0.5)], path)
    with pytest.raises(SubtypeShiftError, match="would replace"):
        check_outputs({"folds --out": path}, [])


def test_an_input_is_safe_under_any_name(tmp_path):
    write_blocks([LOG], log := tmp_path / "log.csv")
    (soft := tmp_path / "soft.csv").symlink_to(log)
    (hard := tmp_path / "hard.csv").hardlink_to(log)
    (folder := tmp_path / "folder.csv").mkdir()
    for path in (log, soft, hard, folder, folder / ".." / "log.csv", log / "under.csv"):
        with pytest.raises(SubtypeShiftError):
            check_outputs({"--calibrated": path}, [log])
    with pytest.raises(SubtypeShiftError, match="a file of its own"):
        check_outputs({"--report": tmp_path / "a", "--calibrator": tmp_path / "a"}, [])


def test_a_command_runs_twice_and_spares_the_outputs_of_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audit_table(["a", "b"]).to_csv("t.csv")
    audit = ["audit", "t.csv", "--report", "r.html", "--calibrator", "c.json"]
    split = ["split", "glyphs", "--out", "m.json"]
    assert [main(command) for command in (audit, audit, split, split)] == [0] * 4
    assert main([*audit[:-1], "m.json"]) == main([*split[:-1], "c.json"]) == 1


@pytest.mark.parametrize("suffix", OUTPUTS["export --out"][0])
def test_each_format_holds_every_block(tmp_path, suffix):
    table = pd.DataFrame({"split": "a", "label": ["b", "c,d"], "subtype": "e", "logit_b": [0.1, 2]})
    write_blocks([table[:1], table[1:]], path := tmp_path / f"a{suffix}")
    check_outputs({"export --out": path}, [])
    if suffix == ".npz":
        found = pd.DataFrame(dict(np.load(path)))
    elif suffix == ".parquet":
        found = pd.read_parquet(path)
    else:
        found = pd.read_csv(path, sep="," if suffix == ".csv" else "\t")
    assert found.to_dict() == table.to_dict()


def test_text_is_inert_for_a_spreadsheet_or_unchanged_for_a_program(tmp_path, capsys):
    blocks = [pa.table({"=a": [text]}) for text in TEXTS]
    write_blocks(blocks, path := tmp_path / "a.csv")
    guarded = ["'@airline", "'+1 agree", *TEXTS[2:]]
    assert pd.read_csv(path, dtype=str).to_dict("list") == {"'=a": guarded}
    write_blocks(blocks, path, verbatim=True)
    assert pd.read_csv(path, dtype=str).to_dict("list") == {"=a": TEXTS}
    write_blocks(blocks, None, verbatim=True)
    assert capsys.readouterr().out == path.read_text("utf-8")


def test_a_column_of_lists_needs_parquet(tmp_path):
    table = pa.table({"fold": [0], "row": [0], "split": ["train"], "tokens": [[1, 2]]})
    with pytest.raises(SubtypeShiftError, match=r"Write a \.parquet"):
        write_blocks([table], tmp_path / "a.csv", verbatim=True)
    assert not list(tmp_path.iterdir())
    write_blocks([table], path := tmp_path / "a.parquet")
    check_outputs({"folds --out": path}, [])
