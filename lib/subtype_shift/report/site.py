"""Executing the notebooks for a study and rendering them as the site."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
import yaml

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import PROJECT, usable_cores
from subtype_shift.report.exports import VECTOR_FIGURES, link_exports
from subtype_shift.report.output_folder import check_folder, write_folder
from subtype_shift.report.site_checks import COMMAND, book_notebooks, files_in, notebook_fault
from subtype_shift.study import Study
from subtype_shift.study.fields import PLACES

SOURCE_FOLDERS = ("docs", "notebooks", "site")
SOURCE_FILES = ("_quarto.yml", "index.qmd")


def check_can_build(out: Path) -> None:
    """Refuse now what would otherwise be refused after hours of training."""
    notebooks = [path.relative_to(PROJECT).as_posix() for path in book_notebooks(PROJECT)]
    check_folder(out, ["index.html", *notebooks], COMMAND)
    if not shutil.which("quarto") or _run(["quarto", "pandoc", "--version"], Path.cwd()).returncode:
        raise SubtypeShiftError(
            "Quarto is missing or does not start. Activate the conda environment that has it, or "
            "install it from https://quarto.org."
        )


def build(study: Study, out: Path) -> Path:
    """Put the site and its executed notebooks in `out`, which is touched only on success."""
    study.runs()  # a missing run is clearer here than from inside a notebook
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        for folder in SOURCE_FOLDERS:
            leave = shutil.ignore_patterns(".*", "*.py", "__pycache__", "runs")
            shutil.copytree(PROJECT / folder, stage / folder, ignore=leave)
        for file in SOURCE_FILES:
            shutil.copyfile(PROJECT / file, stage / file)
        notebooks = book_notebooks(stage)
        # Lessons and examples are the same for every study, so they keep their committed outputs.
        chapters = [path for path in notebooks if path.parent.name == "notebooks"]
        contents: dict[str, bytes] = {}
        with ThreadPoolExecutor(min(4, usable_cores())) as pool:
            for exports in pool.map(partial(execute, study=study), chapters):
                contents |= {f"notebooks/{name}": content for name, content in exports.items()}
        print("Rendering the site", file=sys.stderr)
        if (render := _run(["quarto", "render"], stage)).returncode:
            raise SubtypeShiftError(f"Quarto failed:\n{render.stdout[-1500:]}")
        contents |= {path.relative_to(stage).as_posix(): path.read_bytes() for path in notebooks}
        write_folder(out, files_in(stage / "_site") | contents, COMMAND)
    return out.resolve() / "index.html"


def execute(path: Path, study: Study) -> dict[str, bytes]:
    """Run a notebook in place with papermill, and return the files of its tables and figures."""
    print(f"Executing {path.name}\n", end="", file=sys.stderr)
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, setup := nbformat.v4.new_code_cell(VECTOR_FIGURES))
    nbformat.write(notebook, path)
    # The store travels in the environment, to keep the user's paths out of a published page.
    first, *others = study.members
    parameters = first.model_dump(mode="json", exclude_defaults=True, exclude=set(PLACES))
    if others:
        parameters["grid"] = [s.model_dump(mode="json", exclude={*PLACES, "grid"}) for s in others]
    command = [sys.executable, "-m", "papermill", str(path), str(path)]
    command += ["--parameters_yaml", yaml.safe_dump(parameters)] if parameters else []
    # It runs in the user's working directory, where their own code is.
    result = _run(command, Path.cwd(), SUBTYPE_SHIFT_RUNS=str(study.store), OMP_NUM_THREADS="1")
    notebook = nbformat.read(path, as_version=4)
    if result.returncode:
        cause = notebook_fault(notebook, errors_only=True) or result.stdout[-1500:]
        raise SubtypeShiftError(f"{path.name} failed, so the site was not built. {cause}")
    notebook.cells = _until_stopped([c for c in notebook.cells if c.source != setup.source])
    del notebook.metadata["papermill"]  # it names the scratch folder
    # The overview is shown on the first page, one folder further up.
    exports = link_exports(
        notebook, f"exports/{path.stem}", "notebooks/" if path.stem == "overview" else ""
    )
    nbformat.write(notebook, path)
    return exports


def _until_stopped(cells: list[nbformat.NotebookNode]) -> list[nbformat.NotebookNode]:
    """A chapter that called `stop` ends with the reason that it gave."""
    for place, cell in enumerate(cells):
        if any(output.get("ename") == "SystemExit" for output in cell.get("outputs", [])):
            cell.outputs = [output for output in cell.outputs if "data" in output]
            return cells[: place + 1]
    return cells


def _run(command: list[str], folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    # Quarto's hooks call `python`, which must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
