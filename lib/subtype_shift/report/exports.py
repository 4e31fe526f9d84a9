"""Taking the tables out of an executed notebook."""

import io
import os
import re
from collections.abc import Iterator

import nbformat
import pandas as pd

from subtype_shift import files
from subtype_shift.report.tables import METADATA_KEY
from subtype_shift.tables.delimited import tidy


def named_outputs(
    notebook: nbformat.NotebookNode,
) -> Iterator[tuple[str, list, nbformat.NotebookNode]]:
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
    for name, _, output in named_outputs(nbformat.read(path, as_version=4)):
        if stored := output.get("metadata", {}).get(METADATA_KEY):
            files.check_version(stored["format_version"])
            as_text = dict.fromkeys(stored["text_columns"], tidy)
            frame = pd.read_csv(io.StringIO(stored["csv"]), converters=as_text)
            tables[name] = frame.drop(columns=stored.get("added_columns", []))
    return tables
