"""Executing the chapters for a study, unless an earlier build did, and exporting their results."""

import base64
import json
import logging
import os
import re
from collections import deque
from collections.abc import Mapping
from pathlib import PurePosixPath
from unittest.mock import patch

import nbformat
import papermill
from nbformat import NotebookNode

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.report.exports import named_outputs
from subtype_shift.report.tables import METADATA_KEY
from subtype_shift.site.chapter_inputs import inputs_digest
from subtype_shift.site.steps import BuildCache, announce, in_parallel
from subtype_shift.study import Study
from subtype_shift.study.fields import PLACES

INJECTED = "injected-parameters"  # papermill's tag for the cell that it adds
QUARTO_OPTIONS = re.compile(r"\A(# ?\|.*\n)*")  # comments such as a figure's label and alt text
EXECUTED = "executed.json"
# Options that make a kernel keep each figure in three formats. `finish` has already laid it out.
VECTOR_FIGURES = [
    *(f"--InlineBackend.figure_formats={name}" for name in ("png", "svg", "pdf")),
    "--InlineBackend.print_figure_kwargs={'bbox_inches': None}",
]
FORMAT_NAMES = {"csv": "CSV", "tex": "LaTeX", "svg": "SVG", "pdf": "PDF"}


def executed_chapters(
    sources: Mapping[str, bytes], study: Study, cache: BuildCache
) -> dict[str, NotebookNode]:
    """Give each chapter its outputs for the study. Only its code cells decide if it runs again."""
    notebooks = {name: nbformat.reads(content.decode(), 4) for name, content in sources.items()}
    inputs = inputs_digest(study)
    keys = {name: files.digest([inputs, _code(notebook)]) for name, notebook in notebooks.items()}
    kept = {name: found for name, key in keys.items() if (found := cache.get(key))}
    waiting = [name for name in notebooks if name not in kept]
    announce(f"{len(kept)} of {len(notebooks)} chapters are up to date")

    def execute(name: str) -> None:
        file_name = PurePosixPath(name).name
        announce(f"Executing {file_name} ({waiting.index(name) + 1} of {len(waiting)})")
        kept[name] = {EXECUTED: json.dumps(_execute(notebooks[name], file_name, study)).encode()}
        if inputs_digest(study) == inputs:  # or else the outputs are of unknown inputs
            cache.put(keys[name], kept[name])

    # The store travels in the environment, to keep the user's paths out of a published page.
    with patch.dict(os.environ, SUBTYPE_SHIFT_RUNS=str(study.store), OMP_NUM_THREADS="1"):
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
            # A chapter that `require` stopped ends with the reason that it gave.
            cell.outputs = [output for output in ran.outputs if "data" in output]
            coming.clear()
            break
    notebook.cells = [*cells, *coming]
    notebook.metadata.language_info = executed.metadata.language_info
    return notebook


def link_exports(notebook: NotebookNode, folder: str) -> dict[str, bytes]:
    """Make files of a notebook's tables and vector figures, and add a link under each.

    Returns:
        Each file's content, by its path in `folder`, which is relative to the notebook.
    """
    contents: dict[str, bytes] = {}
    for name, outputs, output in named_outputs(notebook):
        stored, data = output.get("metadata", {}).get(METADATA_KEY, {}), output.get("data", {})
        found = {suffix: stored[suffix].encode() for suffix in ("csv", "tex") if stored}
        if "application/pdf" in data:
            found["svg"] = data.pop("image/svg+xml").encode()
            found["pdf"] = base64.b64decode(data.pop("application/pdf"))
        if found:
            contents |= {f"{folder}/{name}.{suffix}": found[suffix] for suffix in found}
            links = ", ".join(f"[{FORMAT_NAMES[s]}]({folder}/{name}.{s})" for s in found)
            text = f'<div class="downloads">\n\nDownload as {links}\n\n</div>'
            outputs.append(nbformat.v4.new_output("display_data", {"text/markdown": text}))
    return contents
