import html
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from functools import partial

import nbformat
import pytest
from bs4 import BeautifulSoup
from hatchling.builders.wheel import WheelBuilder

from browser import browsing, serving
from miniatures import own_folders
from subtype_shift.analysis.matching import match
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT
from subtype_shift.report.exports import read_tables
from subtype_shift.site import building as site
from subtype_shift.site import checks as site_checks
from subtype_shift.study import Study

BIBLIOGRAPHY = PROJECT / "site/references.bib"
SUPERTYPES = ["<b onclick=x>$a$|", "{{< meta title >}}", "@fig-none *ü*"]
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")


def run(*command, **options):
    return subprocess.run(
        [sys.executable, "-m", *command], capture_output=True, text=True, **options
    )


@pytest.fixture(scope="module")
def users_site(tmp_path_factory):
    """A site built by an installed wheel from a user's folders, and the command that built it."""
    tmp_path = tmp_path_factory.mktemp("user")
    (wheel,) = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    assert list(tmp_path.glob("installed/subtype_shift/project/results/cifar100/*/*/run.json"))
    own_folders(
        tmp_path / "photos", {f"[{name}]({n})": name for name in SUPERTYPES for n in range(3)}
    )
    (tmp_path / "mine.yml").write_text(
        "benchmark: folders\ndata: photos\nimage_size: 32\nmodels: small_cnn\nepochs: 2\n"
        "resamples: 20\ncorruption_images: 12\ngrid:\n- {benchmark: glyphs, epochs: 1}"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed"), "SUBTYPE_SHIFT_RUNS": ""}
    arguments = ["reproduce", "-f", "mine.yml", "--out", "built"]
    reproduce = partial(run, "subtype_shift", *arguments, cwd=tmp_path, env=environment)
    result = reproduce()
    assert result.returncode == 0, result.stderr
    return tmp_path / "built", reproduce


def test_a_wheel_takes_a_users_folders_to_their_site(users_site):
    tmp_path, reproduce = users_site[0].parent, users_site[1]
    pages = {page.name: page.read_text() for page in tmp_path.glob("built/**/*.html")}
    for text in ("Your images, scaled down", "Glyphs (synthetic)", 'alt="For each model'):
        assert text in pages["index.html"]
    assert "This site is a study of" in pages["index.html"] and "shark" not in pages["index.html"]
    for name in ("table_1.csv", "table_1.tex", "figure-2.svg", "figure-2.pdf"):
        assert (
            f'href="../notebooks/exports/rq1_calibration/{name}"' in pages["rq1_calibration.html"]
        )
        assert (tmp_path / "built/notebooks/exports/rq1_calibration" / name).stat().st_size > 200
    for page in ("rq1_calibration", "1_calibration", "follow_up"):
        for text in (f'{page}.ipynb" download', f"{page}.ipynb out.ipynb"):
            assert text in pages[f"{page}.html"]
    built = site_checks.files_in(tmp_path / "built")
    index = {entry["href"]: entry["text"] for entry in json.loads(built["search.json"])}
    assert "This site is a study of" in index["index.html"]
    assert "Hendrycks" in index["site/references.html"]  # the last page
    unchanged = reproduce()
    assert unchanged.returncode == 0 and not re.search("Executing|Rendering", unchanged.stderr)
    assert site_checks.files_in(tmp_path / "built") == built
    edited = tmp_path / "built/notebooks/conformal.ipynb"
    edited.write_text(mine := edited.read_text().replace("guarantee", "promise"))
    again = reproduce()
    assert "conformal.ipynb would be overwritten" in again.stderr and edited.read_text() == mine
    assert all(html.escape(name) in pages["diversity.html"] for name in SUPERTYPES)
    assert not any(str(tmp_path) in page or "<b onclick" in page for page in pages.values())
    for fold in ("the parameters", "the imports and setup", "the code that draws this figure"):
        assert f"<summary>Show {fold}</summary>" in pages["rq1_calibration.html"]
    assert '<div id="explorer">' in pages["explorer.html"]
    references = BeautifulSoup(pages["references.html"], "html.parser")
    assert len(references.select("main .csl-entry")) == BIBLIOGRAPHY.read_text().count("\n@") + 1
    assert not references.select('main :is([style*="none"], .hidden) .csl-entry')


def test_the_pdf_is_short_and_has_no_manual_or_lesson(users_site):
    pdf = (users_site[0] / "subtype-shift.pdf").read_bytes()
    assert 20 < len(re.findall(rb"/Type ?/Page\b", pdf)) <= 90
    bookmarks = {title.decode() for title in re.findall(rb"/Title ?\(([ -~]*?)\)\s*/", pdf)}
    assert {"Discussion", "Glossary", "References"} <= bookmarks
    assert not {"Usage", "Contributing", "Answer"} & bookmarks
    assert not any(title.startswith("Lesson") for title in bookmarks)


@needs_chromium
@pytest.mark.parametrize("served", [False, True], ids=["from disk", "served"])
def test_a_download_is_saved_and_the_sidebar_opens_by_keyboard(users_site, tmp_path, served):
    built, page = users_site[0], "notebooks/rq1_calibration.html"
    names = ["table_1.csv", "table_1.tex", "figure-2.svg", "figure-2.pdf", "parameters.yml"]
    with serving(built) as server, browsing(tmp_path) as browser:
        browser.open(address := f"{server if served else built.as_uri()}/{page}")
        for name in [*names, "rq1_calibration.ipynb", "subtype-shift.pdf"]:
            (original,) = built.rglob(name)
            browser.evaluate(f"document.querySelector('a[href$=\"{name}\"]').click()")
            assert browser.saved(name) == original.read_bytes()
        assert browser.evaluate("location.href") == address

        for _ in range(50):
            browser.press("Tab")
            if browser.evaluate("document.activeElement.innerText.trim()") == "Use it":
                break
        manual = "document.querySelector('#quarto-sidebar a[href$=\"usage.html\"]')"
        for key, opens in [("Enter", True), (" ", False)]:
            assert browser.evaluate(f"{manual}.checkVisibility()") != opens
            browser.press(key)
            browser.wait_for("!document.querySelector('.collapsing')")
            assert browser.evaluate(f"{manual}.checkVisibility()") == opens


def test_papermill_writes_rq2_to_stdout_from_any_folder(tmp_path):
    result = run(
        "papermill",
        PROJECT / "notebooks/rq2_corruption.ipynb",
        "-p",
        "models",
        "alexnet",
        cwd=tmp_path,
    )
    notebook = nbformat.reads(result.stdout, as_version=4)
    assert site_checks.notebook_fault(notebook) is None
    assert "The excess is" in notebook.cells[-1].outputs[0].data["text/markdown"]
    (tmp_path / "out.ipynb").write_text(result.stdout)
    excesses = read_tables(tmp_path / "out.ipynb")["by_corruption"]
    assert set(excesses["model"]) & {"AlexNet", "ResNet-18"} == {"AlexNet"}
    (run_, sweep), *_ = Study(models=["alexnet"]).sweeps().items()
    matched = match(sweep, run_.seen, run_.unseen, resamples=0)
    expected = matched.query("level == 'corruption' and metric == 'excess'")["value"].max()
    assert (excesses["value"] - expected).abs().min() < 1e-12  # unrounded


def test_papermill_fails_on_a_misspelt_parameter(tmp_path):
    result = run(
        "papermill", PROJECT / "notebooks/overview.ipynb", tmp_path / "o.ipynb", "-p", "bnis", "5"
    )
    assert result.returncode and "Unknown parameter 'bnis'. Did you mean 'bins'?" in result.stderr


@pytest.fixture
def broken_project(tmp_path, monkeypatch):
    project = tmp_path / "project"
    for folder in site.SOURCE_FOLDERS:
        (project / folder).mkdir(parents=True)
    (project / "index.qmd").touch()
    (project / "_quarto.yml").write_text("- notebooks/bad.ipynb\n")
    notebook = nbformat.read(PROJECT / "notebooks/overview.ipynb", as_version=4)
    notebook.cells = [nbformat.v4.new_code_cell("1 / 0")]
    nbformat.write(notebook, project / "notebooks/bad.ipynb")
    monkeypatch.setattr(site, "PROJECT", project)
    return project


def test_a_failed_notebook_never_reaches_the_site(broken_project, tmp_path):
    with pytest.raises(SubtypeShiftError, match=r"bad\.ipynb failed.*ZeroDivisionError"):
        site.build(Study(), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_bare_render_refuses_an_unexecuted_notebook(broken_project, monkeypatch):
    monkeypatch.chdir(broken_project)
    with pytest.raises(SystemExit, match=r"bad\.ipynb cannot be published"):
        site_checks.main("before")


@pytest.mark.parametrize(
    "content",
    ["?@fig-gone", "<strong>nobody2020?</strong>", '<script src="https://example.org/a.js">'],
)
def test_a_broken_or_online_page_is_found(tmp_path, content):
    (tmp_path / "page.html").write_text(
        content + '<a href="https://example.org">a link is fine</a>'
    )
    (tmp_path / "search.json").write_text('[{"href": "page.html#section"}]')
    assert len(list(site_checks.page_faults(tmp_path))) == 1


def test_a_page_that_search_lacks_is_found(tmp_path):
    for name in ("first.html", "last.html"):
        (tmp_path / name).touch()
    (tmp_path / "search.json").write_text('[{"href": "first.html"}]')
    (fault,) = site_checks.page_faults(tmp_path)
    assert fault.startswith("last.html is missing from the search index")


def test_a_users_own_site_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SubtypeShiftError, match=r"index\.html would be overwritten"):
        site.check_can_build(tmp_path)
