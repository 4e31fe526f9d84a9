"""Copy the first figure of the overview notebook to docs/finding.png, which the README shows."""

import base64

import nbformat

from subtype_shift.locations import PROJECT

cells = nbformat.read(PROJECT / "notebooks/overview.ipynb", as_version=4).cells
(cell,) = (cell for cell in cells if cell.source.startswith("# | label: finding\n"))
(PROJECT / "docs/finding.png").write_bytes(base64.b64decode(cell.outputs[0].data["image/png"]))
