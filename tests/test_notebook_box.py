"""What a notebook's page gives first: its answer, its notebook and its repository."""

import re
import subprocess

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from subtype_shift import SubtypeShiftError
from subtype_shift.site.notebook_box import SETTING, as_page, box, repository_address, web_address


@pytest.mark.parametrize(
    "remote, address",
    [
        ("https://github.com/a/b.git", "https://github.com/a/b"),
        ("https://me:p@ss@git.example.org:8443/a/b/c", "https://git.example.org:8443/a/b/c"),
        ("git@github.com:a/b.git", "https://github.com/a/b"),
        ("ssh://git@gitlab.com/a/b", "https://gitlab.com/a/b"),
        ("git@cluster.example.org:a/b.git", None),
        ("https://example.org/a?token=secret", None),
        ("https://me:se/cret@example.org/a", None),
        ("https://example.org/<b>", None),
        ("http://localhost:3000/a/b", None),
        ("http://192.0.2.1/a/b", None),
        ("file:///home/me/b", None),
        ("/home/me/b.git", None),
        ("", None),
    ],
)
def test_only_a_web_address_without_credentials_is_shown(remote, address):
    assert web_address(remote) == address


def test_the_setting_comes_before_the_checkouts_own_remote(tmp_path, monkeypatch):
    monkeypatch.delenv(SETTING, raising=False)
    for arguments in (["init"], ["remote", "add", "origin", "https://token@example.org/a.git"]):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "installed").mkdir()
    assert repository_address(tmp_path) == "https://example.org/a"
    assert repository_address(tmp_path / "installed") is None
    for setting, address in [("https://example.org/b",) * 2, ("none", None)]:
        monkeypatch.setenv(SETTING, setting)
        assert repository_address(tmp_path) == address
    monkeypatch.setenv(SETTING, "https://me:secret@example.org/b")
    with pytest.raises(SubtypeShiftError, match=SETTING) as refusal:
        repository_address(tmp_path)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("repository", [None, "https://example.org/a"])
def test_a_lessons_box_gives_its_command_and_repository(repository):
    name = "notebooks/learn/1_calibration.ipynb"
    text = box(name, repository, False)
    assert f"papermill {name} out.ipynb\n" in text
    assert re.findall(r"<(http.*?)>", text) == ([repository] if repository else [])


@pytest.mark.parametrize("answered", [True, False], ids=["answered", "stopped early"])
def test_the_answer_comes_first(answered):
    outputs = [new_output("display_data", {"text/markdown": "**No.**"})]
    answer = new_code_cell("say(x)", metadata={"tags": ["answer"]}, outputs=outputs)
    cells = [new_markdown_cell("# Title\nOpening"), new_code_cell("x = 1")]
    cells += [new_markdown_cell("## Answer"), answer] if answered else []
    page = as_page(nbformat.writes(new_notebook(cells=cells)).encode(), "Box")
    shown = [
        cell.outputs[0].data["text/markdown"] if cell.get("outputs") else cell.source
        for cell in nbformat.reads(page.decode(), 4).cells
    ]
    if answered:
        assert shown.pop(1) == "**No.**" and shown.pop().endswith("\nsay(x)")
    assert shown == ["# Title", "Box\nOpening", "x = 1"]
