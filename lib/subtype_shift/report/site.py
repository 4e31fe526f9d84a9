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
from subtype_shift.locations import PROJECT
from subtype_shift.report.site_checks import MARKER, book_notebooks, notebook_fault
from subtype_shift.study.study import PLACES, Study

SOURCE_FOLDERS = ("docs", "notebooks", "site")
SOURCE_FILES = ("_quarto.yml", "index.qmd")
WRITTEN = (*SOURCE_FOLDERS, "site_libs", "index.html", "search.json", "subtype-shift.pdf")


def check_can_build(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise SubtypeShiftError(f"{out} is a file. Give --out a folder.")
    if not (out / MARKER).exists() and (taken := [n for n in WRITTEN if (out / n).exists()]):
        raise SubtypeShiftError(
            f"{out} already holds {taken[0]}, which the site would overwrite. Choose another --out."
        )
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
            leave = shutil.ignore_patterns(".*", "*.py", "__pycache__")
            shutil.copytree(PROJECT / folder, stage / folder, ignore=leave)
        for file in SOURCE_FILES:
            shutil.copyfile(PROJECT / file, stage / file)
        notebooks = book_notebooks(stage)
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            # The lessons are the same for every study, so they keep their committed outputs.
            chapters = [path for path in notebooks if path.parent.name != "learn"]
            list(pool.map(partial(execute, study=study), chapters))
        print("Rendering the site", file=sys.stderr)
        if (render := _run(["quarto", "render"], stage)).returncode:
            raise SubtypeShiftError(f"Quarto failed:\n{render.stdout[-1500:]}")
        for notebook in notebooks:
            shutil.copyfile(notebook, stage / "_site" / notebook.relative_to(stage))
        shutil.copytree(stage / "_site", out, dirs_exist_ok=True)
    return out.resolve() / "index.html"


def execute(notebook: Path, study: Study) -> None:
    """Run a notebook in place with papermill."""
    print(f"Executing {notebook.name}\n", end="", file=sys.stderr)
    # The store travels in the environment, to keep the user's paths out of a published page.
    first, *others = study.members
    parameters = first.model_dump(mode="json", exclude_defaults=True, exclude=set(PLACES))
    if others:
        parameters["grid"] = [s.model_dump(mode="json", exclude={*PLACES, "grid"}) for s in others]
    command = [sys.executable, "-m", "papermill", notebook.name, notebook.name]
    command += ["--parameters_yaml", yaml.safe_dump(parameters)] if parameters else []
    result = _run(
        command, notebook.parent, SUBTYPE_SHIFT_RUNS=str(study.store), OMP_NUM_THREADS="1"
    )
    if result.returncode:
        cause = notebook_fault(nbformat.read(notebook, as_version=4), errors_only=True)
        raise SubtypeShiftError(
            f"{notebook.name} failed, so the site was not built. {cause or result.stdout[-1500:]}"
        )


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
