"""Executing the chapters for a study, unless an earlier build has their outputs."""

import json
import logging
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

import nbformat
from nbformat import NotebookNode

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.report.exports import VECTOR_FIGURES
from subtype_shift.site.build_cache import BuildCache
from subtype_shift.site.chapter_inputs import inputs_digest
from subtype_shift.site.notebook_imports import notebook_imports
from subtype_shift.site.progress import announce, in_parallel
from subtype_shift.study import Study
from subtype_shift.study.fields import PLACES

INJECTED = "injected-parameters"  # papermill's tag for the cell that it adds
QUARTO_OPTIONS = re.compile(r"\A(# ?\|.*\n)*")  # comments such as a figure's label and alt text
EXECUTED = "executed.json"


def executed_chapters(
    sources: Mapping[str, bytes], study: Study, cache: BuildCache
) -> dict[str, NotebookNode]:
    """Give each chapter its outputs for the study. Only its code cells decide if it runs again."""
    notebooks = {name: nbformat.reads(content.decode(), 4) for name, content in sources.items()}
    imported = {
        module
        for content in sources.values()
        for dotted in notebook_imports(content)
        for module in (dotted, dotted.rpartition(".")[0] or dotted)
    }
    inputs = inputs_digest(study, imported)
    keys = {name: files.digest([inputs, _code(notebook)]) for name, notebook in notebooks.items()}
    kept = {name: found for name, key in keys.items() if (found := cache.get(key))}
    waiting = [name for name in notebooks if name not in kept]
    announce(f"{len(kept)} of {len(notebooks)} chapters are up to date")

    def execute(name: str) -> None:
        file_name = PurePosixPath(name).name
        announce(f"Executing {file_name} ({waiting.index(name) + 1} of {len(waiting)})")
        kept[name] = {EXECUTED: json.dumps(_execute(notebooks[name], file_name, study)).encode()}
        if inputs_digest(study, imported) == inputs:  # or else the outputs are of unknown inputs
            cache.put(keys[name], kept[name])

    # The store travels in the environment, to keep the user's paths out of a published page.
    with _environment(SUBTYPE_SHIFT_RUNS=str(study.store), OMP_NUM_THREADS="1"):
        in_parallel(execute, waiting)
    return {
        name: _with_outputs(notebook, nbformat.from_dict(json.loads(kept[name][EXECUTED])))
        for name, notebook in notebooks.items()
    }


def notebook_parameters(study: Study) -> dict[str, object]:
    """What the notebooks are given. The study's paths are left out, since pages show these."""
    first, *others = study.members
    parameters = first.model_dump(mode="json", exclude_defaults=True, exclude=set(PLACES))
    if others:
        parameters["grid"] = [s.model_dump(mode="json", exclude={*PLACES, "grid"}) for s in others]
    return parameters


def _code(notebook: NotebookNode) -> list[object]:
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    code = [(QUARTO_OPTIONS.sub("", cell.source), _tags(cell)) for cell in cells]
    return [notebook.metadata.get("kernelspec"), *code]


def _tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def _execute(notebook: NotebookNode, name: str, study: Study) -> NotebookNode:
    """Run a copy with papermill, in the user's working directory, where their own code is."""
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)  # it warns of undeclared parameters
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    copy = nbformat.from_dict(notebook | {"cells": [c for c in code if INJECTED not in _tags(c)]})
    try:
        return papermill.execute_notebook(
            copy,
            None,
            notebook_parameters(study),
            progress_bar=False,
            extra_arguments=[*VECTOR_FIGURES, "--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        raise SubtypeShiftError(
            f"{name} failed, so the site was not built. {error.ename}: {error.evalue}"
        ) from None


def _with_outputs(notebook: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """Put the outputs into the notebook as it is now. No time or random id comes with them, so a
    chapter that gives the same outputs again has the same page."""
    coming = deque(cell for cell in notebook.cells if INJECTED not in _tags(cell))
    cells = []
    for ran in (cell for cell in executed.cells if cell.cell_type == "code"):
        if INJECTED in _tags(ran):
            cell = nbformat.from_dict(ran | {"id": INJECTED, "metadata": {"tags": [INJECTED]}})
        else:
            while (cell := coming.popleft()).cell_type != "code":
                cells.append(cell)
        cell.update(outputs=ran.outputs, execution_count=ran.execution_count)
        cells.append(cell)
        if any(output.get("ename") == "SystemExit" for output in ran.outputs):
            # A chapter that called `stop` ends with the reason that it gave.
            cell.outputs = [output for output in ran.outputs if "data" in output]
            coming.clear()
            break
    notebook.cells = [*cells, *coming]
    notebook.metadata.language_info = executed.metadata.language_info
    return notebook


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
