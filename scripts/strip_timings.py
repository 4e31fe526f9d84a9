"""Drop what execution records beside the outputs, so that a notebook's diff is its content.

That is the cells' timestamps, and the unrounded numbers behind each table.
"""

import sys

import nbformat

for path in sys.argv[1:]:
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop("subtype_shift", None)
    nbformat.write(notebook, path)
