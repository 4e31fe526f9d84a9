import ast
import base64
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import subtype_shift
from subtype_shift import audit
from subtype_shift.locations import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
EXAMPLES = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"^```py(?:thon)?\n(.*?)^```", page.read_text(), re.S | re.M))
}


# The examples of extending.md need its shell commands, so test_extending.py runs them.
@pytest.mark.parametrize("page", sorted(EXAMPLES.keys() - {"extending.md"}))
def test_a_pages_examples_run_in_order_and_give_numbers(page, tmp_path, monkeypatch, capsys):
    for folder in ("examples", "notebooks"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SUBTYPE_SHIFT_RUNS", str(tmp_path / "runs"))
    names = {}
    for code in EXAMPLES[page]:
        if file := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / file[1]).write_text(code)
        exec(compile(code, page, "exec"), names)
    printed = capsys.readouterr().out
    assert not re.search(r"\bnan\b|^None$| object at 0x", printed, re.M)
    arrays = [value for value in names.values() if hasattr(type(value), "ndim")]
    assert re.search(r"\d", printed) or arrays
    assert all(np.size(np.asarray(array)) for array in arrays)
    if "probabilities" in names:
        assert np.asarray(names["probabilities"]).sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_import_only_what_the_api_reference_lists(page):
    nodes = (node for code in EXAMPLES[page] for node in ast.walk(ast.parse(code)))
    imports = (n for n in nodes if isinstance(n, ast.ImportFrom) and "subtype_shift" in n.module)
    imported = {alias.name for node in imports for alias in node.names}
    listed = re.findall(r"^### `?(\w+)", (PROJECT / "docs/api.md").read_text(), re.M)
    assert imported and imported - {*listed, *subtype_shift.__all__} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https:)([^)#]+)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_links_to_the_docs_sections_lead_to_headings():
    anchors = {
        page: {
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^##+ (.*)", page.read_text(), re.M)
        }
        for page in PAGES
    }
    sources = [*PAGES, *PROJECT.glob("notebooks/**/*.pct.py"), *PROJECT.glob("site/*.qmd")]
    assert [
        f"{source.name}: {path}#{anchor}"
        for source in [*sources, PROJECT / "index.qmd"]
        for path, anchor in re.findall(r"\]\(([\w./]+\.md)#([^)]+)\)", source.read_text())
        if anchor not in anchors.get((source.parent / path).resolve(), ())
    ] == []


def test_the_api_reference_is_what_the_docstrings_give():
    script = [sys.executable, PROJECT / "scripts/api_reference.py"]
    assert subprocess.check_output(script, text=True) == (PROJECT / "docs/api.md").read_text()


def test_the_readmes_figure_is_the_overviews():
    figure = base64.b64encode((PROJECT / "docs/finding.png").read_bytes()).decode()
    assert figure in (PROJECT / "notebooks/overview.ipynb").read_text()


def test_the_readme_quotes_the_examples_verdict():
    quoted = " ".join(re.findall(r"^> (.*)", PAGES[0].read_text(), re.M))
    assert quoted and audit(PROJECT / "examples/cifar100-resnet18.csv").verdict.startswith(quoted)


def test_the_audit_guide_opens_with_a_pytorch_example_that_reaches_a_verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide, names = (PROJECT / "docs/audit.md").read_text(), {}
    assert guide.index("pip install") < guide.index("import torch") < 800
    exec(EXAMPLES["audit.md"][0], names)
    assert names["result"].finding == "silent_overconfidence"
    assert "<p>No, not on the subtypes tested." in (tmp_path / "report.html").read_text()
    quoted, given = (
        [int(share) for share in re.findall(r"(\d+)%", text)]
        for text in (" ".join(re.findall(r"^> (.*)", guide, re.M)), names["result"].verdict)
    )
    assert quoted == pytest.approx(given, abs=2)  # processors round differently


def test_the_docs_stay_short():
    assert sum(len(page.read_text().split()) for page in PAGES[1:]) <= 20_000
