"""The follow-up study, as a reader would edit it. nbval runs it as it is."""

import re
from pathlib import Path
from types import SimpleNamespace

import jupytext
import matplotlib.pyplot as plt
import pandas as pd

from subtype_shift.cli import main
from subtype_shift.locations import PROJECT

RENAMED = {"focal": "brier", "unit_length": "my_scaling", "nearest": "my_distance"}


def in_this_process(command, **_):
    return SimpleNamespace(returncode=main(command[1:]), stderr="")


def test_renamed_methods_label_the_tables_and_the_files_stay(tmp_path, monkeypatch):
    (home := tmp_path / "notebooks/examples").mkdir(parents=True)
    monkeypatch.chdir(home)
    cells = jupytext.read(PROJECT / "notebooks/examples/follow_up.pct.py").cells
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    for old, new in RENAMED.items():  # only where it is defined, and in the parameters
        sources = [source.replace(f"def {old}(", f"def {new}(") for source in sources]
        sources[0] = sources[0].replace(f":{old}", f":{new}")
    parameters, setup, *others = sources
    found = {}
    with plt.rc_context():
        exec(f"{parameters}\nepochs, seeds = 1, [0]\n{setup}", found)
        found["subprocess"] = SimpleNamespace(run=in_this_process)  # which has imported torch
        for source in [*others, setup]:
            if written := re.match(r"%%writefile (\S+)\n(.*)", source, re.DOTALL):
                Path(written[1]).write_text(written[2])
            else:
                exec(source, found)
    plt.close("all")

    assert Path.cwd() == tmp_path / "follow-up"
    assert "methods:my_scaling" in set(found["recalibration"]["calibrator"])
    assert "methods:my_distance" in set(found["detection"]["score"])
    latex = Path("gaps.tex").read_text()
    assert "mine:brier" in latex and "focal" not in latex
    assert set(pd.read_csv("gaps.csv")["loss"]) == {"cross-entropy", "mine:brier"}
    assert len(list(Path("runs").rglob("test_unseen.npz"))) == 2
