"""The box under a page's title, which leads to its notebook and to the code that it uses."""

import ast
import html
import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from subtype_shift.locations import PACKAGE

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
    """Add the box to a notebook, under the title in its first Markdown cell.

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
    return json.dumps(notebook).encode()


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
    cells = [cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code"]
    imports = (found for cell in cells for found in _imports("".join(cell["source"])))
    paths = {_defining_file(module, name) for module, name, _ in imports}
    return sorted(path.relative_to(PACKAGE).as_posix() for path in paths if path.is_file())


def _imports(code: str) -> Iterator[tuple[str, str, str]]:
    """Yield the module, the name and its alias, for each import from the library."""
    with suppress(SyntaxError):  # a cell with IPython's own syntax
        for node in ast.walk(ast.parse(code)) if PACKAGE.name in code else ():
            if isinstance(node, ast.ImportFrom | ast.Import):
                for alias in node.names:
                    parent = [node.module] if isinstance(node, ast.ImportFrom) else []
                    module, _, name = ".".join(map(str, [*parent, alias.name])).rpartition(".")
                    if module.partition(".")[0] == PACKAGE.name:
                        yield module, name, alias.asname or name


def _defining_file(module: str, name: str) -> Path:
    """Follow a name through the packages that only pass it on. Nothing is imported."""
    place = PACKAGE.parent.joinpath(*module.split("."))
    for path in (place.with_suffix(".py"), place / f"{name}.py"):
        if path.is_file() or not place.is_dir():
            return path
    for origin, original, alias in _imports((place / "__init__.py").read_text("utf-8")):
        if alias == name:
            return _defining_file(origin, original)
    return place / "__init__.py"


def _page_of(module: str) -> str:
    return f"source/{module}.html"


def _link(target: str, page: str) -> str:
    return posixpath.relpath(target, posixpath.dirname(page))
