"""The lessons' exercises, and the interactive view. nbval guards the lessons' outputs."""

import ast
import json
import re
import shutil
import subprocess

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pytest

from helpers import random_predictions
from subtype_shift.analysis.calibration import ece, log_losses
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.locations import PROJECT
from subtype_shift.predictions import Predictions
from subtype_shift.report.explorer import TEMPERATURES, explorer
from subtype_shift.teaching import EXERCISES, check

LESSONS = sorted(PROJECT.glob("notebooks/learn/*.pct.py"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name)
def test_every_solution_passes_its_check_and_a_wrong_answer_does_not(path):
    namespace, solved = {}, []
    for cell in jupytext.read(path).cells:
        assert not re.search(r"@(fig|tbl|sec)-|:::|\{#", cell.source)  # JupyterLab shows these raw
        if cell.cell_type == "code":
            # Within these tests there are too few glyphs for lesson 3's claims to hold.
            steps = [s for s in ast.parse(cell.source).body if not isinstance(s, ast.Assert)]
            exec(ast.unparse(steps), namespace)
        for solution, call in re.findall(r"```python\n(.*)\n(check.*?)\n```", cell.source, re.S):
            exec(solution, namespace)
            assert eval(call, namespace).data == "**Right.**"
            assert "Not yet" in eval(call, namespace | {"answer": namespace["answer"] + 0.002}).data
            solved.append(call.split('"')[1])
    plt.close("all")
    assert solved == [name for name in EXERCISES if name[0] == path.name[0]] != []


def test_an_answer_of_the_wrong_kind_is_told_so():
    assert "waiting" in check("1.1", None).data and "one number" in check("1.1", [1, 2]).data
    assert "not in percent" in check("1.1", 40).data


def test_an_answer_may_be_rounded_but_not_misrounded():
    right = [
        answer
        for answer in (2.7, 2.69, 2.692, 2.6923, 3, 2.6, 2.68, 2.71)
        if check("5.1", answer).data == "**Right.**"
    ]
    assert right == [2.7, 2.69, 2.692, 2.6923]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_sliders_move_the_diagrams_in_a_browser(tmp_path):
    seen, unseen = random_predictions(0, 2000), random_predictions(1, 2000, skill=0.7)
    (tmp_path / "notebooks").mkdir()
    moves = """<script>
    const states = [["temperature", 24], ["share", 30]].map(([name, value]) => {
      const slider = document.getElementById(name);
      slider.value = value;
      slider.dispatchEvent(new Event("input", { bubbles: true }));
      if (name === "share") document.getElementById("best").click();
      const read = (what, part) => [...document.querySelectorAll(what)].map(part);
      return [Number(document.getElementById("temperature").value),
        read("figcaption span", (span) => parseFloat(span.textContent.slice(4))),
        read("polyline", (line) => line.getAttribute("points"))];
    });
    document.title = JSON.stringify(states);
    </script>"""
    page = tmp_path / "notebooks/page.html"
    page.write_text(explorer(seen, unseen, 15).data + moves)
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}"]
    command = ["chromium", *options, page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    states = json.loads(re.search("<title>(.*)</title>", dom)[1])

    both = Predictions(
        *(
            np.concatenate([getattr(s, k) for s in (seen, unseen)])
            for k in ("logits", "labels", "subtypes")
        ),
        seen.classes,
    )
    for (step, errors, _), share in zip(states, (0, 0.3), strict=True):
        scaled = Temperature(TEMPERATURES[step])(both)
        weights = [np.r_[(1 - s) * seen.weights, s * unseen.weights] for s in (0, 1, share)]
        assert errors == pytest.approx(
            100 * ece(scaled.confidence, scaled.correct, weights), abs=0.06
        )
    losses = [weights[2] @ log_losses(Temperature(value)(both)) for value in TEMPERATURES]
    assert (states[0][0], states[1][0]) == (24, np.argmin(losses))
    assert all(old != new for old, new in zip(states[0][2], states[1][2], strict=True))
