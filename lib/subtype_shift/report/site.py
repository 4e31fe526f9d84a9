"""Executing the notebooks for a study and rendering them as the site."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import nbformat
import papermill
import yaml

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT, usable_cores
from subtype_shift.report.exports import VECTOR_FIGURES, link_exports
from subtype_shift.report.notebook_box import PARAMETERS_FILE, source_pages, with_box
from subtype_shift.report.output_folder import check_folder, write_folder
from subtype_shift.report.repository import repository_address
from subtype_shift.report.site_checks import COMMAND, book_notebooks, files_in
from subtype_shift.study import Study
from subtype_shift.study.fields import PLACES

SOURCE_FOLDERS = ("docs", "notebooks", "site")
SOURCE_FILES = ("_quarto.yml", "index.qmd")
PDF = "subtype-shift.pdf"


def check_can_build(out: Path) -> None:
    """Refuse now what would otherwise be refused after hours of training."""
    notebooks = [path.relative_to(PROJECT).as_posix() for path in book_notebooks(PROJECT)]
    check_folder(out, ["index.html", *notebooks], COMMAND)
    repository_address(PROJECT)
    if not shutil.which("quarto") or _quarto(Path.cwd(), "pandoc", "--version").returncode:
        raise SubtypeShiftError(
            "Quarto is missing or does not start. Activate the conda environment that has it, or "
            "install it from https://quarto.org."
        )


def build(study: Study, out: Path) -> Path:
    """Put the site and its executed notebooks in `out`, which is touched only on success."""
    study.runs()  # a missing run is clearer here than from inside a notebook
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "project")
        for folder in SOURCE_FOLDERS:
            leave = shutil.ignore_patterns(".*", "*.py", "__pycache__")
            shutil.copytree(PROJECT / folder, stage / folder, ignore=leave)
        for file in SOURCE_FILES:
            shutil.copyfile(PROJECT / file, stage / file)
        notebooks = book_notebooks(stage)
        # Lessons and examples are the same for every study, so they keep their committed outputs.
        chapters = [path for path in notebooks if path.parent.name == "notebooks"]
        contents: dict[str, bytes] = {}
        # The store travels in the environment, to keep the user's paths out of a published page.
        with _environment(SUBTYPE_SHIFT_RUNS=str(study.store), OMP_NUM_THREADS="1"):
            for exports in _in_parallel(partial(execute, study=study), chapters):
                contents |= {f"notebooks/{name}": content for name, content in exports.items()}
        contents |= {path.relative_to(stage).as_posix(): path.read_bytes() for path in notebooks}
        if parameters := _parameters(study):
            contents[PARAMETERS_FILE] = yaml.safe_dump(parameters).encode()
        repository = repository_address(PROJECT)
        for path in notebooks:
            if path.stem != "overview":  # it has no page of its own
                name, varied = path.relative_to(stage).as_posix(), parameters and path in chapters
                path.write_bytes(with_box(contents[name], name, repository, bool(varied)))
                contents |= source_pages(contents[name])
        print("Rendering the site and its PDF", file=sys.stderr)
        copy = shutil.copytree(stage, Path(scratch, "for-pdf"))  # Quarto needs a folder to itself
        web, paper = _in_parallel(_render, [(stage, "html"), (copy, "typst")])
        write_folder(out, web | {PDF: paper[PDF]} | contents, COMMAND)
    return out.resolve() / "index.html"


def execute(path: Path, study: Study) -> dict[str, bytes]:
    """Run a notebook in place with papermill, and return the files of its tables and figures.

    It runs in the user's working directory, where their own code is.
    """
    print(f"Executing {path.name}\n", end="", file=sys.stderr)
    logging.getLogger("papermill").setLevel(logging.ERROR)  # it warns of undeclared parameters
    try:
        notebook = papermill.execute_notebook(
            str(path),
            None,
            _parameters(study),
            progress_bar=False,
            extra_arguments=[*VECTOR_FIGURES, "--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        raise SubtypeShiftError(
            f"{path.name} failed, so the site was not built. {error.ename}: {error.evalue}"
        ) from None
    notebook.cells = _until_stopped(notebook.cells)
    del notebook.metadata["papermill"]  # it names the scratch folder
    # The overview is shown on the first page, one folder further up.
    prefix = "notebooks/" if path.stem == "overview" else ""
    exports = link_exports(notebook, f"exports/{path.stem}", prefix)
    nbformat.write(notebook, path)
    return exports


def _parameters(study: Study) -> dict[str, object]:
    """What the notebooks are given. The study's paths are left out, since pages show these."""
    first, *others = study.members
    parameters = first.model_dump(mode="json", exclude_defaults=True, exclude=set(PLACES))
    if others:
        parameters["grid"] = [s.model_dump(mode="json", exclude={*PLACES, "grid"}) for s in others]
    return parameters


def _until_stopped(cells: list[nbformat.NotebookNode]) -> list[nbformat.NotebookNode]:
    """A chapter that called `stop` ends with the reason that it gave."""
    for place, cell in enumerate(cells):
        if any(output.get("ename") == "SystemExit" for output in cell.get("outputs", [])):
            cell.outputs = [output for output in cell.outputs if "data" in output]
            return cells[: place + 1]
    return cells


def _render(job: tuple[Path, str]) -> dict[str, bytes]:
    project, output_format = job
    if (result := _quarto(project, "render", "--to", output_format)).returncode:
        raise SubtypeShiftError(f"Quarto failed:\n{result.stdout[-1500:]}")
    return files_in(project / "_site")


def _quarto(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    # Quarto's hooks call `python`, which must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return subprocess.run(
        ["quarto", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def _in_parallel[Job, Result](work: Callable[[Job], Result], jobs: list[Job]) -> list[Result]:
    """After a failure or Ctrl-C, the jobs that have not started are dropped."""
    with ThreadPoolExecutor(min(4, usable_cores() + 1)) as pool:
        return list(pool.map(work, jobs))


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
