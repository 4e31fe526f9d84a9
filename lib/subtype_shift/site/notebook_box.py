"""The box under a page's title, which leads to its notebook and to the code's repository."""

import json
import os
import posixpath
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.site.chapters import INJECTED

PARAMETERS_FILE = "notebooks/parameters.yml"
# Quarto would send a link to a notebook on to its page, but for `data-noresolveinput`.
BOX = """\
<div class="downloads notebook-box">

This page is the notebook `{name}`.
<a href="{file}" download data-noresolveinput>Download it</a>.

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


def with_box(content: bytes, name: str, repository: str | None, has_parameters: bool) -> bytes:
    """Add the box to a notebook, under the title in its first Markdown cell, and label its folds.

    Args:
        content: the notebook's file.
        name: its path in the project.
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
    box = BOX.format(
        name=name,
        file=posixpath.basename(name),
        get_code=get_code,
        with_parameters=parameters if has_parameters else "",
        options=f" -f {posixpath.basename(PARAMETERS_FILE)}" if has_parameters else "",
    )
    notebook = json.loads(content)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            title, _, rest = "".join(cell["source"]).partition("\n")
            cell["source"] = f"{title}\n\n{box}\n{rest}".splitlines(keepends=True)
            break
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and (summary := _fold_label(cell)):
            cell["source"] = [f"# | code-summary: {summary}\n", *cell["source"]]
    return json.dumps(notebook).encode()


def _fold_label(cell: dict[str, Any]) -> str | None:
    """What a folded cell holds, if that is more particular than "the code"."""
    source, tags = "".join(cell["source"]), cell.get("metadata", {}).get("tags", [])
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
