"""What follows a page's title: its answer, and a box that leads to its notebook and the code."""

import json
import os
import posixpath
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.site.chapters import INJECTED, QUARTO_OPTIONS

PARAMETERS_FILE = "notebooks/parameters.yml"
ANSWER, ANSWER_HEADING = "answer", "## Answer"  # the tag of a cell, and the Markdown cell above it
# Quarto would send a link to a notebook on to its page, but for `data-noresolveinput`.
BOX = """\
<div class="downloads notebook-box">

<a href="{file}" download data-noresolveinput>Download this notebook</a>

<details><summary>Run it yourself</summary>

**Get the code.** {get_code}

**Run it** from the top folder of the code{with_parameters}:

```sh
papermill {name} out.ipynb{options}
```

</details>

</div>
"""
SETTING = "SUBTYPE_SHIFT_REPOSITORY"
# The host ends in letters, which rules out localhost and IP addresses. No character here means
# anything to a shell, to Markdown or to HTML.
WEB_ADDRESS = re.compile(r"https?://([a-z\d-]+\.)+[a-z]+(:\d+)?(/[\w.~%+-]+)+/?", re.ASCII | re.I)
# These hosts serve a repository on the web under the same name as over SSH.
OVER_SSH = re.compile(r"^(?:ssh://)?git@(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)[:/]")


def box(name: str, repository: str | None, has_parameters: bool) -> str:
    """The Markdown of a notebook's box.

    Args:
        name: the notebook's path in the project.
        repository: where the code can be had, if that is known.
        has_parameters: whether it was executed with those in `PARAMETERS_FILE`.
    """
    install = f"[install it]({_link('docs/usage.md', name)}#install)"
    get_code = (
        "The notebook needs the subtype-shift library. This site was built without the address of "
        f"a repository, so ask its publisher for a copy, and {install}."
    )
    if repository:
        get_code = f"Clone <{repository}> with git, and {install}."
    parameters = f", with [this study's parameters]({_link(PARAMETERS_FILE, name)}) saved there"
    return BOX.format(
        name=name,
        file=posixpath.basename(name),
        get_code=get_code,
        with_parameters=parameters if has_parameters else "",
        options=f" -f {posixpath.basename(PARAMETERS_FILE)}" if has_parameters else "",
    )


def as_page(content: bytes, notebook_box: str = "") -> bytes:
    """Put a notebook's answer and then its box under its title, and label its folded code."""
    notebook = json.loads(content)
    cells = notebook["cells"]
    for cell in cells:
        cell["source"] = "".join(cell["source"])
    answer = _take_answer(cells)
    for cell in cells:
        if cell["cell_type"] == "code" and (summary := _fold_label(cell)):
            cell["source"] = f"# | code-summary: {summary}\n{cell['source']}"
    place = next(place for place, cell in enumerate(cells) if cell["cell_type"] == "markdown")
    title, _, rest = cells[place]["source"].partition("\n")
    opening = cells[place] | {"id": "under-the-title", "source": f"{notebook_box}\n{rest}"}
    cells[place : place + 1] = [cells[place] | {"source": title}, *answer, opening]
    for cell in cells:
        cell["source"] = cell["source"].splitlines(keepends=True)
    return json.dumps(notebook).encode()


def _take_answer(cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Remove the answer's output and heading, and return a cell that shows the output alone.

    The code stays in its place. A chapter that stopped early has no such cell.
    """
    for cell in cells:
        if ANSWER in cell["metadata"].get("tags", []) and cell.get("outputs"):
            source = f"# | echo: false\n# | classes: {ANSWER}\n{cell['source']}"
            shown = cell | {"id": ANSWER, "source": source}
            code = QUARTO_OPTIONS.sub("", cell["source"])
            summary = "# | code-summary: Show the code that writes the answer"
            cell.update(source=f"{summary}\n{code}", outputs=[], metadata={})
            cells[:] = [each for each in cells if each["source"].strip() != ANSWER_HEADING]
            return [shown]
    return []


def _fold_label(cell: dict[str, Any]) -> str | None:
    """What a folded cell holds, if that is more particular than "the code"."""
    source, tags = cell["source"], cell["metadata"].get("tags", [])
    if "parameters" in tags:
        return "Show the parameters"
    if INJECTED in tags:
        return "Show this study's parameters"
    if source.startswith(("import ", "from ")):
        return "Show the imports and setup"
    if source.startswith("# | label:") and "finish(" in source:
        return "Show the code that draws this figure"
    return None


def _link(target: str, page: str) -> str:
    return posixpath.relpath(target, posixpath.dirname(page))


def repository_address(project: Path) -> str | None:
    """The address in the setting, or else the checkout's `origin` if that is on the web."""
    if not (setting := os.environ.get(SETTING, "").strip()):
        return web_address(_origin(project))
    if setting.lower() == "none":
        return None
    if not WEB_ADDRESS.fullmatch(setting):  # it is not quoted, since it may hold a password
        raise SubtypeShiftError(
            f"{SETTING} should be a web address such as https://github.com/OWNER/NAME, with no "
            "user name or password, or the word none."
        )
    return setting


def web_address(remote: str) -> str | None:
    """A git remote without its user name and password, or None if it is not on the web."""
    address = re.sub(r"^(https?://)[^/]*@", r"\1", OVER_SSH.sub(r"https://\1/", remote))
    return address.removesuffix(".git") if WEB_ADDRESS.fullmatch(address) else None


def _origin(project: Path) -> str:
    """An installed package has none, even if it lies inside some other repository."""
    if not (project / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "-C", str(project), "config", "--get", "remote.origin.url"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
