import base64
import re
import subprocess
import sys

import pandas as pd
import pytest

from subtype_shift import audit
from subtype_shift.analysis.gaps import HEADLINE_GAPS, compare
from subtype_shift.locations import PROJECT
from subtype_shift.report.text import points
from subtype_shift.scorecard.paper import claim
from subtype_shift.study import Study

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
EXAMPLES = [code for p in PAGES for code in re.findall(r"```python\n(.*?)```", p.read_text(), re.S)]


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_runs_and_uses_the_package(code, monkeypatch):
    monkeypatch.chdir(PROJECT)
    exec(code, namespace := {})
    assert {"corrupt", "compare", "audit", "audit_model", "forecast"} & namespace.keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https:)([^)#]+)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_what_the_docstrings_give():
    script = [sys.executable, PROJECT / "scripts/api_reference.py"]
    assert subprocess.check_output(script, text=True) == (PROJECT / "docs/api.md").read_text()


def test_the_readmes_figure_is_the_overviews():
    figure = base64.b64encode((PROJECT / "docs/finding.png").read_bytes()).decode()
    assert figure in (PROJECT / "notebooks/overview.ipynb").read_text()


def test_the_readme_quotes_the_examples_verdict():
    quoted = " ".join(re.findall(r"^> (.*)", PAGES[0].read_text(), re.M))
    assert quoted == audit(PROJECT / "examples/cifar100-resnet18.csv").verdict


@pytest.mark.parametrize("model", ["alexnet", "resnet18"])
def test_the_readmes_headline_is_what_the_shipped_runs_give(model):
    runs = Study(models=[model], split_seeds=[0, 1, 2]).runs()
    values = pd.DataFrame(compare(run.seen, run.unseen, resamples=0)["value"] for run in runs)
    ours = [values["gaps", gap].agg(["mean", "min", "max"]).map(points) for gap in HEADLINE_GAPS]
    cells = [points(values["test_seen", "accuracy"].mean())]
    cells += ["{} ({} to {})".format(*each) for each in ours]
    theirs = [str(claim(f"{gap}_gap", "cifar100", model)) for gap in HEADLINE_GAPS]
    assert f"| {runs[0].title}, ours | {' | '.join(cells)} |" in PAGES[0].read_text()
    assert f"| {runs[0].title}, the paper | | {' | '.join(theirs)} |" in PAGES[0].read_text()
