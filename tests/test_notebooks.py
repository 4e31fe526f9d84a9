"""The notebooks' sources, and what they say about odd runs. nbval guards their real outputs."""

import ast
import dis
import re
from contextlib import suppress
from dataclasses import replace

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pytest
from IPython.display import Markdown

from subtype_shift.data.sweeps import Sweep
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT
from subtype_shift.predictions import SPLITS
from subtype_shift.report import display
from subtype_shift.report.tables import Table
from subtype_shift.site.checks import book_notebooks, notebook_fault
from subtype_shift.study import Study
from subtype_shift.study.parameters import INJECTED_HEADING, notebook_study

NOTEBOOKS = [PROJECT / name for name in book_notebooks(PROJECT)]
CONTENTS = PROJECT / "notebooks/start_here.ipynb"  # for JupyterLab; the site has its sidebar
CHAPTERS = [path for path in NOTEBOOKS if path.parent.name == "notebooks"]
EACH = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def shown(name, study, setup_again=False):
    """The text that a notebook's script displays for a study, without starting a kernel."""
    cells = jupytext.read(PROJECT / "notebooks" / f"{name}.pct.py").cells
    parameters, setup, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    values = study.model_dump(mode="json", exclude_defaults=True).items()
    injected = INJECTED_HEADING + "".join(f"{name} = {value!r}\n" for name, value in values)
    namespace, outputs = session(parameters, injected), []
    with pytest.MonkeyPatch.context() as patch, plt.rc_context(), suppress(SystemExit):
        patch.setattr(display, "display", outputs.append)
        for statement in ast.parse("\n".join([setup, *rest])).body:
            run = eval if isinstance(statement, ast.Expr) else exec
            outputs.append(run(ast.unparse(statement), namespace))
        if setup_again:
            exec(setup, namespace)
            assert notebook_study(namespace) == study
    plt.close("all")
    tables = [output for output in outputs if isinstance(output, Table)]
    texts = [output.data for output in outputs if isinstance(output, Markdown)]
    return "\n".join([*texts, *(t._repr_mimebundle_()[0]["text/markdown"] for t in tables)])


def parameters_cell(path):
    (cell,) = (c for c in jupytext.read(path).cells if "parameters" in c.metadata.get("tags", []))
    return cell.source


@EACH
def test_a_chapter_declares_a_few_parameters_with_their_defaults_and_a_comment(path):
    heading, *lines = parameters_cell(path).splitlines()
    exec("\n".join(lines), {}, defaults := {})
    assert heading.startswith("# Parameters. ") and all("  # " in line for line in lines)
    assert len(defaults) <= 10 and Study.from_values(defaults) == Study()
    for line in lines:
        if line.startswith(("benchmark =", "models =", "split_seed =", "seed =")):
            assert line.endswith("(needs training)")


@EACH
def test_no_later_cell_rebinds_a_parameter(path):
    def bound(source):
        steps = dis.get_instructions(compile(source, path.name, "exec"))
        return {step.argval for step in steps if step.opname in ("STORE_NAME", "STORE_GLOBAL")}

    parameters, *later = (c.source for c in jupytext.read(path).cells if c.cell_type == "code")
    assert "seed" in bound("for seed in []: pass")
    assert not bound(parameters) & bound("\n".join(later))


@EACH
def test_a_chapter_ends_with_its_one_answer_and_shows_one_banner(path):
    *_, heading, answer = cells = jupytext.read(path).cells
    assert [cell for cell in cells if "answer" in cell.metadata.get("tags", [])] == [answer]
    assert heading.source == "## Answer" and answer.outputs[0].data["text/markdown"]
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    assert sum(o.data.get("text/markdown", "").count("> Computed from") for o in outputs) <= 1


def session(*cells):
    """The namespace of a kernel that has run these cells."""
    namespace = {"In": list(cells)}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def test_only_the_parameters_cells_set_parameters():
    cell = parameters_cell(PROJECT / "notebooks/conformal.ipynb")
    assert notebook_study(session(cell, "rank = 6; data = [1, 2]")) == Study()
    injected = "# Parameters\nepochs = 3\nmodels = '[\"resnet9\"]'\n"
    namespace = session(cell, injected, "epochs = range(3)")
    assert notebook_study(namespace) == Study(epochs=3, models=["resnet9"])


def test_a_misspelt_parameter_is_an_error_until_its_cell_is_corrected():
    cell = parameters_cell(PROJECT / "notebooks/conformal.ipynb")
    with pytest.raises(SubtypeShiftError, match="Did you mean 'bins'"):
        notebook_study(session(cell + "\nbnis = 30"))
    assert notebook_study(session(cell + "\nbnis = 30", cell + "\nbins = 30")).bins == 30


@EACH
def test_a_table_shows_a_named_frame_and_a_figure_is_followed_by_words(path):
    cells, names = jupytext.read(path).cells, []
    for cell, following in zip(cells, [*cells[1:], None], strict=True):
        outputs = cell.get("outputs", [])
        if any("image/png" in output.data for output in outputs):
            assert following.cell_type == "markdown" and not following.source.startswith("#")
            assert re.search(r"\b(sns|plt)\.", cell.source) and "finish(" in cell.source
            names += re.findall(r"# \| label: (\S+)", cell.source) or [None]
        for node in ast.walk(ast.parse(cell.source)) if cell.cell_type == "code" else ():
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "table":
                names.append(getattr(node.args[0], "id", None))
    assert None not in names and len(set(names)) == len(names)  # they name the exported files


@pytest.mark.parametrize("path", [*NOTEBOOKS, CONTENTS], ids=lambda path: path.stem)
def test_a_notebook_reads_well_outside_the_site(path):
    cells = jupytext.read(path).cells
    texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
    texts += [
        o.get("data", {}).get("text/markdown", "") for c in cells for o in c.get("outputs", [])
    ]
    assert not re.findall(r"\{#|\[@|@(?:fig|tbl|sec)-|:::|tbl-colwidths|\{=html", "".join(texts))
    assert not any(re.search(r"(fig|tbl)-cap:", cell.source) for cell in cells)
    for target in re.findall(r"\]\((?!https:)([^)#]+)", "".join(texts)):
        assert (path.parent / target).exists()


@pytest.mark.parametrize("path", [*NOTEBOOKS, CONTENTS], ids=lambda path: path.stem)
def test_a_notebook_is_executed_and_paired(path):
    notebook, script = jupytext.read(path), jupytext.read(path.with_suffix(".pct.py"))
    assert notebook_fault(notebook) is None
    assert not path.with_suffix(".py").exists()  # Quarto would skip the notebook
    assert [cell.source for cell in notebook.cells] == [cell.source for cell in script.cells]
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        if cell.source.startswith("%%writefile"):
            continue
        assert all(output.output_type != "stream" for output in cell.outputs)
        if any("image/png" in output.data for output in cell.outputs):
            assert "fig-alt:" in cell.source


def test_the_book_has_every_notebook_and_maps_every_table_and_figure():
    assert {*NOTEBOOKS, CONTENTS} == {
        *PROJECT.glob("notebooks/*.ipynb"),
        *PROJECT.glob("notebooks/[!.]*/*.ipynb"),
    }
    mapped = dict(re.findall(r"\[(\w+ \d+)\]\(\S+#(\S+)\)", (PROJECT / "site/map.qmd").read_text()))
    assert [*mapped] == [f"Table {n}" for n in range(1, 13)] + [f"Figure {n}" for n in range(1, 7)]
    for name, anchor in mapped.items():
        assert anchor.startswith(f"{anchor_of(name)}-")


def anchor_of(heading):
    """As Pandoc makes it."""
    return "-".join(re.sub(r"[^\w\s.-]", "", heading).lower().split())


def prose(path):
    if path.suffix != ".ipynb":
        return path.read_text()
    return "\n".join(c.source for c in jupytext.read(path).cells if c.cell_type == "markdown")


@pytest.mark.parametrize(
    "path",
    [PROJECT / "index.qmd", *sorted(PROJECT.glob("site/*.qmd")), *CHAPTERS],
    ids=lambda path: path.stem,
)
def test_a_link_to_a_section_finds_its_heading(path):
    for page, anchor in re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)\)", prose(path)):
        headings = re.findall(r"(?m)^#+ (.*)", prose(path.parent / page if page else path))
        assert anchor in map(anchor_of, headings), page


def test_each_number_that_was_not_run_has_its_own_command():
    cells = jupytext.read(PROJECT / "notebooks/scorecard.ipynb").cells
    text = "\n".join(o.data["text/markdown"] for cell in cells for o in cell.get("outputs", []))
    not_run = int(re.search(r"(?m)^\| All .*?(\d+) \|$", text)[1])
    assert text.count("```sh\nsubtype-shift train -p benchmark") >= not_run > 0


def test_the_contents_page_links_every_notebook():
    (cell,) = jupytext.read(CONTENTS).cells
    linked = re.findall(r"\]\((\S+\.ipynb)\)", cell.source)
    assert sorted(CONTENTS.parent / name for name in linked) == sorted(NOTEBOOKS)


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
    text = shown(path.stem, study, setup_again=model == "perfect")
    assert "do not count as reproducing" in text
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
    if path.stem == "rq2_corruption":
        assert "no accuracy, so there is nothing to match" in text


def test_rq2_says_when_no_corruption_reaches_the_target(study):
    overwrite(study, lambda split: split.logits)
    text = shown("rq2_corruption", study)
    assert "no corruption crosses" in text and "In 0 of 1 cases" in text


def test_a_missing_control_gives_its_command(study):
    text = shown("controls", study)
    assert "-p protocol two_stage" in text and "No control has been run yet" in text


def test_a_banner_names_the_runs_behind_its_tables_in_one_line():
    runs = Study(models=["resnet9"], seeds=[0, 1], benchmark="tiny-imagenet").runs()
    assert display.banner([*Study().runs(), *runs]).data == (
        "> Computed from AlexNet and ResNet-18 on **CIFAR-100** (split seed 0); ResNet-9 on "
        "**Tiny-ImageNet (extension)** (split seed 0, training seeds 0 and 1)."
    )
    uneven = [*Study().runs(), *Study(models=["alexnet"], split_seed=1).runs()]
    assert "not all for every model" in display.banner(uneven).data
    text = display.banner([Study().control_runs(name)[0] for name in ("longer", "k_sweep")]).data
    assert "AlexNet (epochs = 160)" in text and "Some of these runs use less data" in text
    assert "do not count as reproducing" in text and "\n" not in text


def test_the_book_imports_few_names_and_all_are_in_the_api_reference():
    names = set()
    for path in NOTEBOOKS:
        code = "\n".join(c.source for c in jupytext.read(path).cells if c.cell_type == "code")
        for node in ast.walk(ast.parse(re.sub(r"(?m)^%.*", "", code))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("subtype_shift"):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Import):
                assert not any(alias.name.startswith("subtype_shift") for alias in node.names)
    documented = re.findall(r"^### `(\w+)`", (PROJECT / "docs/api.md").read_text(), re.MULTILINE)
    assert names - set(documented) == set() and len(names) <= 70
