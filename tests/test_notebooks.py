"""The notebooks' sources, and what they say about odd runs. nbval guards their real outputs."""

import ast
import re
from dataclasses import replace

import jupytext
import numpy as np
import pytest
from IPython.display import Markdown
from subtype_shift.report.controls import compared_runs

from subtype_shift.data.manifest import SPLITS
from subtype_shift.data.sweeps import Sweep
from subtype_shift.locations import PROJECT
from subtype_shift.report.display import banner, escape, points
from subtype_shift.report.site_checks import book_notebooks, notebook_fault
from subtype_shift.study import Study

NOTEBOOKS = book_notebooks(PROJECT)
CHAPTERS = [path for path in NOTEBOOKS if path.parent.name != "learn"]
EACH = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def shown(name, study):
    """The text that a notebook's script displays for a study, without starting a kernel."""
    namespace, texts = {}, []
    for cell in jupytext.read(PROJECT / "notebooks" / f"{name}.pct.py").cells:
        if "parameters" in cell.metadata.get("tags", []):
            namespace |= study.model_dump()
        elif cell.cell_type == "code":
            for statement in ast.parse(cell.source).body:
                run = eval if isinstance(statement, ast.Expr) else exec
                if isinstance(output := run(ast.unparse(statement), namespace), Markdown):
                    texts.append(output.data)
    return "\n".join(texts)


@EACH
def test_a_chapter_takes_every_parameter(path):
    (cell,) = (c for c in jupytext.read(path).cells if "parameters" in c.metadata.get("tags", []))
    exec(cell.source, {}, defaults := {})
    assert defaults.keys() == Study.model_fields.keys() and Study.from_values(defaults) == Study()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_executed_and_paired(path):
    notebook, script = jupytext.read(path), jupytext.read(path.with_suffix(".pct.py"))
    assert notebook_fault(notebook) is None
    assert not path.with_suffix(".py").exists()  # Quarto would skip the notebook
    assert [cell.source for cell in notebook.cells] == [cell.source for cell in script.cells]
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        assert all(output.output_type != "stream" for output in cell.outputs)
        if any("image/png" in output.data for output in cell.outputs):
            assert "fig-alt:" in cell.source


def test_the_book_has_every_notebook_and_maps_every_table_and_figure():
    assert set(NOTEBOOKS) == {
        *PROJECT.glob("notebooks/*.ipynb"),
        *PROJECT.glob("notebooks/learn/*.ipynb"),
    }
    mapped = re.findall(r"^\| (\w+ \d+) \|", (PROJECT / "site/map.qmd").read_text(), re.MULTILINE)
    assert mapped == [f"Table {n}" for n in range(1, 13)] + [f"Figure {n}" for n in range(1, 7)]


def overwrite(study, logits_of):
    ((run, sweep),) = study.sweeps().items()
    for name in SPLITS:
        split = run.predictions(name)
        replace(split, logits=logits_of(split)).save(run.folder / f"{name}.npz")
    sample = study.runs()[0].seen.select(sweep.rows)
    unharmed = (np.tile(values, (76, 1)) for values in (sample.confidence, sample.correct))
    Sweep(sweep.rows, *unharmed).save(run.folder / study.sweep.file_name)


ODD_MODELS = {
    "perfect": lambda split: 9.0 * np.eye(10)[split.labels],
    "constant": lambda split: np.zeros((len(split), 10)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ODD_MODELS)
@EACH
def test_what_is_undefined_is_said_in_words(study, path, model):
    overwrite(study, ODD_MODELS[model])
    text = shown(path.stem, study)
    assert "do not reproduce the paper" in text
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
    if path.stem == "rq2_corruption":
        assert "no accuracy, so there is nothing to match" in text


def test_rq2_says_when_no_corruption_reaches_the_target(study):
    overwrite(study, lambda split: split.logits)
    text = shown("rq2_corruption", study)
    assert "No corruption has two adjacent severities" in text
    assert text.count("too mild at every severity") == 15 and "nan" not in text.lower()


def test_a_missing_control_gives_its_command(study):
    text = shown("controls", study)
    assert "-p protocol two_stage" in text and "No control has been run yet" in text


@pytest.mark.parametrize("name", ["<b>x</b>", "a|b", "$x$", "[a](b)", "*a*_b_", "@fig-1", "`x`"])
def test_a_class_name_stays_text(name):
    assert re.fullmatch(r"(?:[a-z0-9-]|&#\d+;)+", escape(name))


def test_the_last_bit_cannot_change_a_printed_number():
    assert {points(0.3785 + step * 1e-16) for step in range(-3, 4)} == {"37.9"}


def test_a_banner_names_the_runs_behind_its_tables():
    tiny = banner(compared_runs(Study(benchmark="tiny-imagenet"))).data
    assert "of ResNet-9 (20 epochs) on" in tiny and "seed 0 and training seeds 0 and 1" in tiny
    cifar = banner(compared_runs(Study())).data
    assert "AlexNet (40 epochs), AlexNet (40 epochs, two-stage)," in cifar
