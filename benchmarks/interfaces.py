"""Time the command's start and a whole notebook, each beside its peer; with --site, rebuilds too.

Every time is of a whole process. --site takes several minutes, and edits only a scratch copy.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import nbformat

from measuring import seconds, show
from subtype_shift.locations import PROJECT
from subtype_shift.site.building import SOURCE_FILES, SOURCE_FOLDERS

CHAPTER = "notebooks/rq2_corruption.ipynb"
COMMANDS = {"--help": 0, "train -p bnis 10": 1}  # with their exit statuses


def python(*arguments: object, status: int = 0, **variables: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if result.returncode != status:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")


def row(work: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [work, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{ours / theirs:.2f}"]


def starting() -> list[list[str]]:
    peer, rows = seconds(partial(python, "-c", "import pandas"), 5), []
    for line, status in COMMANDS.items():
        ours = seconds(partial(python, "-m", "subtype_shift", *line.split(), status=status), 5)
        rows.append(row(f"`subtype-shift {line}`", ours, "`import pandas`", peer))
    return rows


def notebook(scratch: Path) -> list[str]:
    empty = nbformat.read(PROJECT / CHAPTER, as_version=4)
    empty.cells = [nbformat.v4.new_code_cell("import pandas, seaborn")]
    nbformat.write(empty, scratch / "empty.ipynb")
    ours, peer = (
        seconds(partial(python, "-m", "papermill", path, scratch / "out.ipynb"))
        for path in (PROJECT / CHAPTER, scratch / "empty.ipynb")
    )
    return row(f"`papermill {CHAPTER}`", ours, "a notebook that imports pandas and seaborn", peer)


def rebuilding(copy: Path) -> list[list[str]]:
    for name in (*SOURCE_FOLDERS, "lib", "params", "results"):
        shutil.copytree(PROJECT / name, copy / name)
    for name in SOURCE_FILES:
        shutil.copyfile(PROJECT / name, copy / name)

    def build(*options: str, edit: bool = False) -> float:
        if edit:
            chapter = nbformat.read(copy / CHAPTER, as_version=4)
            chapter.cells.append(nbformat.v4.new_markdown_cell("An edit."))
            nbformat.write(chapter, copy / CHAPTER)
        started = time.perf_counter()
        arguments = ["reproduce", "--out", copy / "_site", *options]
        python("-m", "subtype_shift", *arguments, PYTHONPATH=str(copy / "lib"))
        return time.perf_counter() - started

    full = build()
    times = {
        "no change": build(),
        "a change to one chapter's text": build(edit=True),
        "a change to one chapter's text, with `--no-pdf`": build("--no-pdf", edit=True),
    }
    return [row(f"Rebuilding after {what}", t, "a full build", full) for what, t in times.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", action="store_true", help="also build and rebuild the site")
    with_site = parser.parse_args().site
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SUBTYPE_SHIFT_RUNS"] = str(Path(folder, "runs"))
        rows = [*starting(), notebook(Path(folder))]
        rows += rebuilding(Path(folder, "project")) if with_site else []
    show(rows, "Work", "Seconds", "Peer", "Its seconds", "Ours ÷ peer")
