"""`subtype-shift import` stores everything or nothing."""

import errno
import os
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import audit_table
from subtype_shift.cli import main
from subtype_shift.study import Study


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUBTYPE_SHIFT_RUNS", str(tmp_path / "runs"))


def imported(table, *options):
    table.to_csv("table.csv", index=False)
    return main(["import", "table.csv", "--benchmark", "pets", "--model", "net", *options])


def fold_table(folds, mark):
    """Every row's score says which import it came from."""
    table = audit_table().assign(score_mark=mark)
    kind = table["subtype"].str[-1].astype(int)
    return pd.concat(
        table.assign(fold=fold, subtype=table["label"] + ((kind + 2 * fold) % 5).astype(str))
        for fold in range(folds)
    )


def marks():
    return [run.seen.scores["mark"][0] for run in Study(benchmark="pets", models="net").folds()]


def stored():
    return {path: path.read_bytes() for path in Path("runs").rglob("*") if path.is_file()}


@pytest.mark.parametrize("owner, step", [(os, "fsync"), (Path, "rename")])
def test_a_full_disk_at_any_step_keeps_the_old_folds(owner, step, monkeypatch, capsys):
    assert imported(audit_table()) == imported(fold_table(3, 1)) == 0
    before, real = stored(), getattr(owner, step)
    for failing in count():
        calls = count()

        def or_full(*arguments, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        monkeypatch.setattr(owner, step, or_full)
        if imported(fold_table(2, 2), "--replace") == 0:
            break
        assert stored() == before and "No space left" in capsys.readouterr().err
    assert failing >= 5 and marks() == [2, 2]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it kills a forked process")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("renames", range(5))
def test_a_kill_never_leaves_part_of_a_set_of_folds(renames):
    assert imported(audit_table()) == imported(fold_table(2, 1)) == 0
    if not (child := os.fork()):
        calls, rename = count(), Path.rename
        Path.rename = lambda *paths: os._exit(9) if next(calls) == renames else rename(*paths)
        try:
            imported(fold_table(3, 2), "--replace")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert marks() == ([] if renames else [1, 1])
    assert imported(fold_table(2, 3), *([] if renames else ["--replace"])) == 0
    assert marks() == [3, 3] and len(list(Path("runs/imported/pets").iterdir())) == 3


def test_predictions_and_a_score_from_features_survive():
    table = audit_table().assign(prediction="dog", feature_a=lambda rows: np.sin(rows.index))
    assert imported(table) == imported(fold_table(2, 1).assign(prediction="cat")) == 0
    (run,) = (study := Study(benchmark="pets", models="net")).runs()
    assert set(run.seen.predicted) == {1} and "mahalanobis" in run.seen.scores
    assert [set(fold.unseen.predicted) for fold in study.folds()] == [{0}, {0}]
