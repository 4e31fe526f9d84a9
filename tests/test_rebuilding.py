"""A rebuild of the site does again what has changed, and nothing else."""

import json
import os
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from subtype_shift import SubtypeShiftError
from subtype_shift.jobs.work import train
from subtype_shift.locations import PROJECT
from subtype_shift.site import building, chapter_inputs
from subtype_shift.site.chapters import executed_chapters
from subtype_shift.site.checks import files_in
from subtype_shift.site.steps import BuildCache
from subtype_shift.study import Study
from subtype_shift.training.machine import Machine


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
        ("params/groupings/random.csv", True),
        ("examples/example_remedies/focal.py", True),
        ("my_hierarchy.csv", True),
        ("results/new.json", True),
        ("results/b/split/new/run.json", True),
        ("store/b/split/done/test_seen.npz", True),
        ("store/b/split/done/corruptions-9-seed0.npz", True),
        ("store/b/dataset.json", True),
        ("site-packages/numpy-9.dist-info/METADATA", True),
        ("my_method.py", True),
        ("mine/helper.py", True),
        ("my_plots.py", True),
        ("notes.txt", False),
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
    write(tmp_path / "my_method.py", "import mine.helper")
    grouping = (PROJECT / "params/groupings/random.csv").read_text()
    write(tmp_path / "my_hierarchy.csv", grouping)
    grid = [{"calibrators": "my_method:fit"}, {"hierarchy": "my_hierarchy.csv"}]
    study = Study(runs_dir=tmp_path / "store", grid=grid)
    before = chapter_inputs.inputs_digest(study)
    assert chapter_inputs.inputs_digest(study.varied(bins=3)) != before
    write(tmp_path / name, grouping.replace("apple", "Apple") if "hierarchy" in name else "x = 12")
    assert (chapter_inputs.inputs_digest(study) != before) == counts


def test_a_chapter_depends_on_which_of_a_networks_runs_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(
        tmp_path / "sized.py",
        "from torch import nn\ndef Net(classes):\n    n = int(open('width.txt').read())\n"
        "    return nn.Sequential(nn.Flatten(), nn.Linear(3072, n), nn.Linear(n, classes))",
    )

    def digest(width):
        write(tmp_path / "width.txt", width)
        study = Study(benchmark="glyphs", models="sized:Net", epochs=1, runs_dir=tmp_path / "runs")
        train(study, Machine("cpu"))
        return chapter_inputs.inputs_digest(study)

    digest("4")
    assert digest("8") != digest("4") == digest("4")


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


ANSWER = """# | label: answer
stored = {"subtype_shift": {"csv": "a,b", "tex": "a & b"}}
display({"text/markdown": f"Answer {6 * bins}"}, raw=True, metadata=stored)"""
BOOK = {
    "_quarto.yml": """
project: {type: book, output-dir: _site, post-render: python -m subtype_shift.site.checks after}
book:
  title: T
  chapters:
    - index.qmd
    - notebooks/a.ipynb
    - docs/b.md
    - docs/last.md
filters: [site/filters.lua]
notebook-view: false
format: html
""",
    "index.qmd": "# Home\n\n- Listed\n\n{{< embed notebooks/a.ipynb#answer >}}\n\n## Start\n\nText",
    "docs/b.md": "# B\n\nSee [A](../notebooks/a.ipynb).\n\n## Old section\n\nText",
    "docs/last.md": "# Last\n\nThe end",
    "site/filters.lua": (PROJECT / "site/filters.lua").read_text(),
}


def test_a_rebuilt_site_equals_a_fresh_one_and_search_covers_it(tmp_path, monkeypatch, capsys):
    def build(name):
        building.build(Study(bins=7), tmp_path / name, tmp_path / f"{name}-cache", pdf=False)
        return files_in(tmp_path / name), capsys.readouterr().err

    monkeypatch.setattr(building, "PROJECT", project := tmp_path / "project")
    notebook = nbformat.reads(chapter("# A", ANSWER).decode(), 4)
    notebook.cells[2].source = "Opening"
    notebook.cells[3].metadata["tags"] = ["answer"]
    notebook.cells[3:3] = map(new_markdown_cell, ["## Method\n\nText", "## Answer"])
    for name, text in (BOOK | {"notebooks/a.ipynb": nbformat.writes(notebook)}).items():
        write(project / name, text)
    first, _ = build("kept")
    unchanged, log = build("kept")
    assert unchanged == first and "Executing" not in log and "Rendering" not in log
    write(project / "docs/b.md", BOOK["docs/b.md"].replace("Old", "New"))
    notebook.cells[2].source = "Reworded"
    nbformat.write(notebook, project / "notebooks/a.ipynb")
    rebuilt, log = build("kept")
    assert "Executing" not in log and "subtype-shift.pdf" not in rebuilt
    assert rebuilt == build("fresh")[0]
    index = {entry["href"]: entry["text"] for entry in json.loads(rebuilt["search.json"])}
    assert {href.partition("#")[0] for href in index} == {n for n in rebuilt if n.endswith(".html")}
    assert "New section" in index["docs/b.html"] and b"Old section" not in rebuilt["search.json"]
    assert "The end" in index["docs/last.html"] and "Listed" in index["index.html"]
    assert "Reworded" in index["notebooks/a.html"] and "Answer 42" in index["notebooks/a.html"]
    page = rebuilt["notebooks/a.html"].decode()
    assert page.index("Answer 42") < page.index("notebook-box") and ">Answer<" not in page
    assert json.loads(rebuilt["notebooks/a.ipynb"])["cells"][-1]["outputs"]  # it is as it was run
    assert (
        "Answer 42" in index["index.html"] and rebuilt["notebooks/exports/a/answer.csv"] == b"a,b"
    )
    assert b'href="./notebooks/exports/a/answer.csv"' in rebuilt["index.html"]
    assert b'href="../notebooks/exports/a/answer.csv"' in rebuilt["notebooks/a.html"]
