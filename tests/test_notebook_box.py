"""What a notebook's page says about its notebook, its source and its repository."""

import html
import json
import re
import subprocess

import nbformat
import pytest

from subtype_shift import SubtypeShiftError
from subtype_shift.locations import PACKAGE, PROJECT
from subtype_shift.site.notebook_box import imported_modules, source_pages, with_box
from subtype_shift.site.repository import SETTING, repository_address, web_address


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


def test_a_name_leads_to_the_file_that_defines_it():
    cells = [
        "import os, subtype_shift.errors\nfrom subtype_shift import CORRUPTIONS, corrupt, files",
        "from subtype_shift.study import Study as S\nfrom subtype_shift.data import glyphs",
        "from subtype_shift.analysis.matching import match\nfrom . import subtype_shift",
        "!subtype_shift",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    assert imported_modules(json.dumps(notebook).encode()) == [
        *("analysis/matching.py", "corruptions/constants.py", "corruptions/engine.py"),
        *("data/glyphs.py", "errors.py", "files.py", "study/study.py"),
    ]


@pytest.mark.parametrize("repository", [None, "https://example.org/a"])
def test_a_lessons_box_links_to_exact_copies_of_its_modules(repository):
    name = "notebooks/learn/1_calibration.ipynb"
    content = (PROJECT / name).read_bytes()
    text = "".join(json.loads(with_box(content, name, repository, False))["cells"][0]["source"])
    assert text.startswith("# Lesson 1") and f"papermill {name} out.ipynb\n" in text
    assert re.findall(r"<(http.*?)>", text) == ([repository] if repository else [])
    pages = source_pages(content)
    assert re.findall(r"\(\.\./\.\./(source/.*?)\)", text) == list(pages)
    page = pages["source/analysis/calibration.py.html"].decode()
    copy = html.unescape(re.findall("<code>(.*)</code>", page, re.S)[0])
    assert copy == (PACKAGE / "analysis/calibration.py").read_text()
