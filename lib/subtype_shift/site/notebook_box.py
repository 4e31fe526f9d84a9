"""The box under a page's title, which leads to its notebook and to the code that it uses."""

import html
import json
import posixpath
from pathlib import Path
from typing import Any

from subtype_shift.locations import PACKAGE
from subtype_shift.site.chapters import INJECTED
from subtype_shift.site.notebook_imports import code_imports, notebook_imports

PARAMETERS_FILE = "notebooks/parameters.yml"
# Quarto would send a link to a notebook on to its page, but for `data-noresolveinput`.
BOX = """\
<div class="downloads notebook-box">

This page is the notebook `{name}`.
<a href="{file}" download data-noresolveinput>Download it</a>.

<details><summary>Run it yourself, or read its source</summary>

**Get the code.** {get_code}

**Run it** from the top folder of the code{with_parameters}:

```sh
papermill {name} out.ipynb{options}
```

**Read its source.** It imports these modules of the library: {modules}.

</details>

</div>
"""
SOURCE_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}</title>
<body style="font-family: system-ui, sans-serif; margin: 1rem auto; padding: 0 1rem; width: 54rem; \
max-width: 100%; box-sizing: border-box">
<h1 style="font-size: 1.1rem; overflow-wrap: anywhere">{name}</h1>
<p>This is the code that <a href="{home}">the site</a> was built with.</p>
<pre style="overflow-x: auto"><code>{code}</code></pre>
"""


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
        modules=", ".join(
            f"[`{module}`]({_link(_page_of(module), name)})" for module in imported_modules(content)
        ),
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


def source_pages(content: bytes) -> dict[str, bytes]:
    """A page with a copy of each module that a notebook imports, by its path in the site."""
    return {
        _page_of(module): SOURCE_PAGE.format(
            name=f"subtype_shift/{module}",
            home=_link("index.html", _page_of(module)),
            code=html.escape((PACKAGE / module).read_text("utf-8")),
        ).encode()
        for module in imported_modules(content)
    }


def imported_modules(content: bytes) -> list[str]:
    """The library's files that define what a notebook imports, such as "analysis/gaps.py"."""
    ours = (name for name in notebook_imports(content) if name.startswith(f"{PACKAGE.name}."))
    paths = set(map(_defining_file, ours))
    return sorted(path.relative_to(PACKAGE).as_posix() for path in paths if path.is_file())


def _defining_file(dotted: str) -> Path:
    """Follow a name through the packages that only pass it on. Nothing is imported."""
    *module, name = dotted.split(".")
    place = PACKAGE.parent.joinpath(*module)
    for path in (place.with_suffix(".py"), place / f"{name}.py"):
        if path.is_file() or not place.is_dir():
            return path
    origin = dict(code_imports((place / "__init__.py").read_text("utf-8"))).get(name, "")
    passed_on = origin != dotted and origin.startswith(f"{PACKAGE.name}.")
    return _defining_file(origin) if passed_on else place / "__init__.py"


def _page_of(module: str) -> str:
    return f"source/{module}.html"


def _link(target: str, page: str) -> str:
    return posixpath.relpath(target, posixpath.dirname(page))
