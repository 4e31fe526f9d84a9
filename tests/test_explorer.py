"""The explorer's numbers, and its sliders in a browser."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from helpers import random_predictions, rotated
from subtype_shift.report.explorer import explorer

SHARES = [tenths / 10 for tenths in range(11)]
SEEN, UNSEEN = random_predictions(0, 2000), random_predictions(1, 2000, skill=0.7)
CHOICES = pd.DataFrame({"Fixed": 1.0, "</script><b>": np.linspace(1.11, 3.11, 11)}, SHARES)
# Uses the explorer in a frame as narrow as a phone, leaves for another page, and comes Back.
VISIT = """<iframe width="358" height="900" src="explorer.html"></iframe><script>
const frame = document.querySelector("iframe"), states = [];
const all = (what) => [...frame.contentDocument.querySelectorAll(what)];
const note = () => states.push({
  sliders: all("input").map((slider) => Number(slider.value)),
  labels: all("label output").map((output) => parseFloat(output.value)),
  errors: all("figcaption span").map((span) => parseFloat(span.textContent.slice(4))),
  curves: all("polyline").map((line) => line.getAttribute("points")),
  layout: all("input, button, svg").map((part) => part.getBoundingClientRect()),
  buttons: all("button").map((button) => button.firstChild.textContent),
});
const move = (slider, value) => {
  all("input")[slider].value = value;
  all("input")[slider].dispatchEvent(new Event("input", { bubbles: true }));
  note();
};
const steps = [
  () => {
    note(); move(1, 99); move(0, 10); move(0, 3); all("button")[1].click(); note();
    frame.contentWindow.location.assign("other.html");
  },
  () => history.back(),
  () => { note(); document.title = JSON.stringify(states); },
];
frame.onload = () => setTimeout(steps.shift(), 50);
</script>"""


def test_the_oracle_makes_confidence_equal_the_mixtures_accuracy():
    seen, unseen = rotated(4, 9, 10), rotated(4, 5, 10)
    accuracy = 0.9 - 0.4 * np.array(SHARES)
    exact = 4 / np.log(2 * accuracy / (1 - accuracy))
    errors = explorer(seen, unseen, 15, pd.DataFrame({"exact": exact}, SHARES)).errors
    oracle = errors.query("method == 'Oracle' and split == 'seen'")["temperature"]
    assert list(oracle) == approx(exact, rel=0.04)  # half a step of the grid
    expected = np.c_[0.9 - accuracy, accuracy - 0.5, 0 * accuracy].ravel()
    assert list(errors.query("method == 'exact'")["value"]) == approx(expected, abs=1e-3)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
@pytest.mark.parametrize("kind", ["text/markdown", "text/javascript"])
def test_the_sliders_in_a_browser(tmp_path, kind):
    shown = explorer(SEEN, UNSEEN, 15, CHOICES)
    page = shown._repr_mimebundle_()[kind]
    if kind == "text/javascript":  # JupyterLab provides `element`
        page = f"<div></div><script>const element = document.querySelector('div'); {page}</script>"
    for name, text in {"explorer": page, "other": "Another page", "visit": VISIT}.items():
        (tmp_path / f"{name}.html").write_text(text)
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}"]
    options += ["--allow-file-access-from-files", "--virtual-time-budget=5000"]
    command = ["chromium", *options, (tmp_path / "visit.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    states = json.loads(re.search("<title>(.*)</title>", dom)[1])

    labels = [state["labels"] for state in states]
    assert labels[:5] == [[50, 1], [50, 8], [100, 8], [30, 8], [30, 1.71]] and len(labels) == 6
    for state in states:  # the last is after Back
        share, temperature = SHARES[state["sliders"][0]], state["labels"][1]
        assert state["labels"][0] == approx(100 * share)
        assert temperature == approx(shown.data["temperatures"][state["sliders"][1]])
        errors = explorer(SEEN, UNSEEN, 15, pd.DataFrame({"": temperature}, [share])).errors
        assert state["errors"] == approx(100 * errors["value"][:3].to_numpy(), abs=0.06)
        assert state["layout"] == states[0]["layout"]
    assert max(box["right"] for box in states[0]["layout"]) <= 358
    assert all(old != new for old, new in zip(*(s["curves"] for s in states[:2]), strict=True))
    assert states[0]["buttons"][1].replace("&lt;", "<").replace("&gt;", ">") == CHOICES.columns[1]
