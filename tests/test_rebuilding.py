"""A rebuild of the site does again what has changed, and nothing else."""

import json
import os
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from subtype_shift import SubtypeShiftError
from subtype_shift.site import chapter_inputs, rendering, search_index
from subtype_shift.site.build_cache import BuildCache
from subtype_shift.site.chapters import executed_chapters
from subtype_shift.site.page_inputs import page_keys
from subtype_shift.study import Study


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_damaged_entry_is_never_served(tmp_path):
    cache, contents = BuildCache(tmp_path), {"a": b"first", "in/b": b"second"}
    cache.put("key", contents)
    assert (cache.get("key"), cache.get("other")) == (contents, None)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        assert cache.get("key") is None
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        assert cache.get("key") in (None, contents)


def test_the_least_recently_used_entries_make_room(tmp_path):
    cache = BuildCache(tmp_path, most_bytes=2500)
    for age, key in enumerate("ab"):
        cache.put(key, {"file": bytes(1000)})
        os.utime(next(tmp_path.glob(f"*-{key}.zip")), (age, age))
    cache.get("a")
    cache.put("c", {"file": bytes(1000)})
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]


def test_a_cache_that_cannot_be_written_does_not_stop_the_build(tmp_path, capsys):
    (tmp_path / "file").touch()
    (cache := BuildCache(tmp_path / "file/site")).put("key", {"a": b""})
    assert cache.get("key") is None and "not kept" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name, counts",
    [
        ("library/analysis/gaps.py", True),
        ("library/report/explorer.html", True),
        ("params/new.yml", True),
        ("results/new.json", True),
        ("results/b/split/new/run.json", True),
        ("store/b/split/done/test_seen.npz", True),
        ("store/b/split/done/corruptions-9-seed0.npz", True),
        ("store/b/dataset.json", True),
        ("site-packages/numpy-9.dist-info/METADATA", True),
        ("my_method.py", True),
        ("my_helper.py", True),
        ("my_plots.py", True),
        ("unused.py", False),
        ("library/__pycache__/gaps.pyc", False),
        ("store/cache/features/shard.json", False),
        ("store/b/split/in-training/checkpoint.safetensors", False),
        ("store/b/split/done/.lock", False),
    ],
)
def test_what_a_chapter_depends_on(tmp_path, monkeypatch, name, counts):
    for place, folder in {
        "PACKAGE": "library",
        "PROJECT": "",
        "SHIPPED_RESULTS": "results",
    }.items():
        monkeypatch.setattr(chapter_inputs, place, tmp_path / folder)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site-packages")])
    monkeypatch.chdir(tmp_path)
    for present in ("store/b/split/done/run.json", "store/b/split/done/test_seen.npz"):
        write(tmp_path / present, "x = 0")
    write(tmp_path / "my_method.py", "import my_helper")
    study = Study(runs_dir=tmp_path / "store", grid=[{"calibrators": "my_method:fit"}])
    before = chapter_inputs.inputs_digest(study, ["my_plots"])
    assert chapter_inputs.inputs_digest(study.varied(bins=3), ["my_plots"]) != before
    write(tmp_path / name, "x = 12")
    assert (chapter_inputs.inputs_digest(study, ["my_plots"]) != before) == counts


def chapter(prose, *code):
    cells = [new_markdown_cell(prose), new_code_cell("bins = 1", metadata={"tags": ["parameters"]})]
    for source in code:
        cells += [new_markdown_cell(f"{prose} again"), new_code_cell(source)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})).encode()


def test_only_changed_code_is_executed_and_a_failure_loses_no_other_chapter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, cache = Study(bins=7, runs_dir=tmp_path / "store"), BuildCache(tmp_path / "cache")
    counted = "open('executions', 'a').write('x'); bins"
    stopping = "raise SystemExit(0)", "'never reached'"
    with pytest.raises(SubtypeShiftError, match=r"b\.ipynb failed.*ZeroDivisionError"):
        sources = {"a.ipynb": chapter("Old", counted), "b.ipynb": chapter("B", "1 / 0")}
        executed_chapters(sources, study, cache)
    reworded = f"# | fig-alt: new\n{counted}"
    sources = {"a.ipynb": chapter("New", reworded), "b.ipynb": chapter("B", *stopping)}
    first, second = executed_chapters(sources, study, cache).values()
    assert (tmp_path / "executions").read_text() == "x"
    expected = ["New", "bins = 1", "# Parameters\nbins = 7\n", "New again", reworded]
    assert [cell.source for cell in first.cells] == expected
    assert first.cells[-1].outputs[0].data["text/plain"] == "7"
    assert (second.cells[-1].source, second.cells[-1].outputs) == (stopping[0], [])
    nbformat.validate(first)


def test_outputs_are_not_kept_if_the_inputs_changed_meanwhile(tmp_path):
    code = "import os; open(os.environ['SUBTYPE_SHIFT_RUNS'] + '/new.json', 'w').close()"
    study, cache = Study(runs_dir=tmp_path), BuildCache(tmp_path / "cache")
    executed_chapters({"a.ipynb": chapter("A", code)}, study, cache)
    assert (tmp_path / "new.json").exists() and not cache.folder.exists()


BOOK = {
    "_quarto.yml": b"project: {type: book, output-dir: _site}\nformat: html\n"
    b"book: {title: T, chapters: [index.qmd, {part: P, chapters: [a.md, b.md, c.md]}]}",
    "index.qmd": b"# Home\n\nText",
    "a.md": b"# A\n\nSee [B](b.md).\n\n## Old section\n\nText",
    "b.md": b"---\ntoc: false\n---\n\n# B\n\nText",
    "c.md": b"# C\n\nText",
}


@pytest.mark.parametrize(
    "name, old, new, changed",
    [
        ("a.md", b"Text", b"Other", ["a.md"]),
        ("a.md", b"Old section", b"New section", ["a.md"]),
        ("shown.ipynb", b"", b"x", ["c.md"]),
        ("a.md", b"# A", b"# Z", "all"),
        ("b.md", b"toc: false", b"title: Z", "all"),
        ("a.md", b"Text", b"[@someone2020]", "all"),
        ("_quarto.yml", b"title: T", b"title: U", "all"),
        ("theme.scss", b"", b"x", "all"),
    ],
)
def test_which_pages_a_change_reaches(name, old, new, changed):
    book = BOOK | {"c.md": b"# C\n\n{{< embed shown.ipynb#figure >}}"}
    before = page_keys(book)
    after = page_keys(book | {name: book.get(name, b"").replace(old, new)})
    pages = [page for page in after.pages if after.pages[page] != before.pages[page]]
    assert (pages if after.shared == before.shared else "all") == changed


@pytest.mark.parametrize("link", [b"@fig-in-a", b"{{< include a.md >}}"])
def test_where_one_page_shows_part_of_another_any_change_reaches_all(link):
    book = BOOK | {"c.md": b"# C\n\n" + link}
    assert page_keys(book).shared != page_keys(book | {"a.md": BOOK["a.md"] + b"!"}).shared


def test_rendering_one_page_gives_the_same_site_as_rendering_all(tmp_path, capsys):
    cache, edited = (
        BuildCache(tmp_path / "a"),
        BOOK | {"a.md": BOOK["a.md"].replace(b"Old", b"New")},
    )
    rendering.web_pages(BOOK, cache)
    assert "Rendering c.md (4 of 4)" in capsys.readouterr().err
    site = rendering.web_pages(edited, cache)
    assert rendering.web_pages(edited, cache) == site
    assert capsys.readouterr().err.splitlines() == [
        "3 of 4 pages are up to date",
        "Rendering a.md",
        "4 of 4 pages are up to date",
    ]
    assert site == rendering.web_pages(edited, BuildCache(tmp_path / "b"))
    index = {entry["href"]: entry for entry in json.loads(site["search.json"])}
    assert list(index) == ["index.html", "a.html", "a.html#new-section", "b.html", "c.html"]
    assert index["a.html"]["text"] == "See B." and index["c.html"]["text"] == "Text"
    assert index["a.html#new-section"]["crumbs"][0] == "P"
    assert rendering.pdf(edited, cache, may_render=False) == {}


def test_search_looks_through_what_a_reader_sees():
    page = """<nav>Sidebar</nav><main><header><h1>Café &lt;b&gt;</h1></header>
    <div class="downloads">Download it</div><p>Opening</p>
    <section id="one" class="level2"><h2>One</h2>
    <details class="code-fold"><pre>folded</pre></details>
    <details class="code-fold" open><pre>shown</pre></details>
    <details><summary>Caption</summary> 12.5</details></section></main>"""
    entries = search_index.entries_of("a.html", page.encode())
    assert [(e["href"], e["title"], e["section"], e["text"]) for e in entries] == [
        ("a.html", "Café <b>", "", "Opening"),
        ("a.html#one", "Café <b>", "One", "One shown Caption 12.5"),
    ]
