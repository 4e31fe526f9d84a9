"""Quarto's pre- and post-render hooks.

Left to itself, Quarto exits 0 on a notebook that failed half-way and on a broken reference.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMAND = "reproduce"  # names the record of the files that we wrote
IN_SCRATCH = "SUBTYPE_SHIFT_SCRATCH_RENDER"  # set while `reproduce` renders in a folder of its own


def book_notebooks(project: Path) -> list[Path]:
    """The notebooks that the book lists or embeds. A user's scratch notebooks are not."""
    text = "".join((project / name).read_text("utf-8") for name in ("index.qmd", "_quarto.yml"))
    names = re.findall(r"(?:embed|-) (notebooks/\S+\.ipynb)", text)
    return [project / name for name in dict.fromkeys(names)]


def files_in(site: Path) -> dict[str, bytes]:
    """Each file's content by its relative path, without hidden files."""
    paths = (path for path in site.rglob("[!.]*") if path.is_file())
    return {path.relative_to(site).as_posix(): path.read_bytes() for path in paths}


def notebook_fault(notebook: dict[str, Any]) -> str | None:
    cells = [c for c in notebook["cells"] if c["cell_type"] == "code" and "".join(c["source"])]
    for output in (output for cell in cells for output in cell["outputs"]):
        if output["output_type"] == "error":
            return f"{output['ename']}: {output['evalue']}"
    if any(cell["execution_count"] is None for cell in cells):
        return "It has cells that were never executed."
    return None


def notebook_faults(project: Path) -> Iterator[str]:
    for path in book_notebooks(project):
        if fault := notebook_fault(json.loads(path.read_bytes())):
            yield f"{path.name} cannot be published. {fault} Fix it, then run `make notebooks`."


def page_faults(site: Path) -> Iterator[str]:
    index = site / "search.json"
    entries = json.loads(index.read_bytes()) if index.exists() else []
    searched = {site / entry["href"].partition("#")[0] for entry in entries}
    for page in sorted(site.rglob("*.html")):
        if page not in searched:  # Quarto 1.9 starts to index before its last write has ended
            yield f"{page.name} is missing from the search index. Build the site again."
        html = page.read_text(encoding="utf-8")
        for reference in re.findall(r"\?@[\w-]+|<strong>[\w-]+\?</strong>", html):
            yield f"{page.name} has the broken reference or citation {reference}."
        for address in re.findall(
            r'<(?:script|img|link)\b[^>]*(?:src|href)="((?:https?:)?//[^"]+)', html
        ):
            yield f"{page.name} loads {address}, so it would not work offline."


def main(hook: str) -> None:
    if hook == "after" and IN_SCRATCH not in os.environ:
        from subtype_shift.report.output_folder import write_folder

        # This lets `subtype-shift reproduce --out _site` replace these files.
        write_folder(Path("_site"), files_in(Path("_site")), COMMAND)
    faults = list(notebook_faults(Path()) if hook == "before" else page_faults(Path("_site")))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(sys.argv[1])
