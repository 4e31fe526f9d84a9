"""Taking the tables and figures out of an executed notebook."""

import base64
import io
import os
import re
from collections.abc import Iterator

import nbformat
import pandas as pd

from subtype_shift import files
from subtype_shift.report.tables import METADATA_KEY
from subtype_shift.tables.delimited import tidy

# Options that make a kernel keep each figure in three formats. `finish` has already laid it out.
VECTOR_FIGURES = [
    *(f"--InlineBackend.figure_formats={name}" for name in ("png", "svg", "pdf")),
    "--InlineBackend.print_figure_kwargs={'bbox_inches': None}",
]
FORMAT_NAMES = {"csv": "CSV", "tex": "LaTeX", "svg": "SVG", "pdf": "PDF"}


def _outputs(notebook: nbformat.NotebookNode) -> Iterator[tuple[str, list, nbformat.NotebookNode]]:
    """Yield each output with its name, and its cell's list of outputs.

    A table is named after the DataFrame that it shows, and a figure after its cell's label.
    """
    for number, cell in enumerate(notebook.cells):
        named = re.search(r"(?:^table\(\s*|^# \| label: )([\w-]+)", cell.source, re.MULTILINE)
        for output in list(cell.get("outputs", [])):
            yield named[1] if named else f"cell_{number}", cell.outputs, output


def read_tables(path: str | os.PathLike[str]) -> dict[str, pd.DataFrame]:
    """Read the numbers behind every table of a notebook that papermill has executed.

    Returns:
        Each table's DataFrame, by the name that it has in the notebook. The numbers are unrounded
        fractions, with a row for every run.
    """
    tables = {}
    for name, _, output in _outputs(nbformat.read(path, as_version=4)):
        if stored := output.get("metadata", {}).get(METADATA_KEY):
            files.check_version(stored["format_version"])
            as_text = dict.fromkeys(stored["text_columns"], tidy)
            tables[name] = pd.read_csv(io.StringIO(stored["csv"]), converters=as_text)
    return tables


def link_exports(notebook: nbformat.NotebookNode, folder: str, prefix: str) -> dict[str, bytes]:
    """Make files of a notebook's tables and vector figures, and add a link under each.

    Returns:
        Each file's content, by its path. `folder` is relative to the notebook, and `prefix` leads
        from the page that shows it to the notebook.
    """
    contents: dict[str, bytes] = {}
    for name, outputs, output in _outputs(notebook):
        stored, data = output.get("metadata", {}).get(METADATA_KEY, {}), output.get("data", {})
        found = {suffix: stored[suffix].encode() for suffix in ("csv", "tex") if stored}
        if "application/pdf" in data:
            found["svg"] = data.pop("image/svg+xml").encode()
            found["pdf"] = base64.b64decode(data.pop("application/pdf"))
        if found:
            contents |= {f"{folder}/{name}.{suffix}": found[suffix] for suffix in found}
            links = ", ".join(f"[{FORMAT_NAMES[s]}]({prefix}{folder}/{name}.{s})" for s in found)
            text = f'<div class="downloads">\n\nDownload as {links}\n\n</div>'
            outputs.append(nbformat.v4.new_output("display_data", {"text/markdown": text}))
    return contents
