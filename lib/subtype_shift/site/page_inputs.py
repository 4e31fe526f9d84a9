"""What each page of the site depends on, so that only changed pages need rendering."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import yaml

from subtype_shift import files

# A page's front matter and first heading give its title, which the other pages' sidebars show.
OPENING = re.compile(r"(---\n.*?\n---\n)?.*?(^# [^\n]*|\Z)", re.S | re.M)
CITATION = re.compile(r"(?<!\w)@[\w-]+")
CROSS_REFERENCE = re.compile(r"@[A-Za-z]{2,4}-\w")  # such as @fig-name and @sec-name
EMBED = re.compile(r"{{< *embed +([^\s#>]+)")
INCLUDE = re.compile(r"{{< *include\b")


class PageKeys(NamedTuple):
    shared: str  # changes with anything that may alter other pages, or all of them
    pages: dict[str, str]  # by the path of the page's source


def page_keys(sources: Mapping[str, bytes]) -> PageKeys:
    """Digest a Quarto book, given each file's content by its path."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sources.items()}
    book = yaml.safe_load(sources["_quarto.yml"])["book"]
    listed = _strings([book["chapters"], book.get("appendices", [])])
    texts = {name: _markdown(name, sources[name]) for name in listed if name in sources}
    embeds = {
        name: [_resolved(path, name) for path in EMBED.findall(text)]
        for name, text in texts.items()
    }
    own = {*texts, *(path for paths in embeds.values() for path in paths)}
    citations = sorted({found for text in texts.values() for found in CITATION.findall(text)})
    if any(map(CROSS_REFERENCE.match, citations)) or any(map(INCLUDE.search, texts.values())):
        own = set()  # then one page can show a part of any other
    shared = [
        {name: digest for name, digest in digests.items() if name not in own},
        {name: next(OPENING.finditer(text))[0] for name, text in texts.items()},
        citations,
    ]
    pages = {name: files.digest([digests.get(n) for n in (name, *embeds[name])]) for name in texts}
    return PageKeys(files.digest(shared), pages)


def _strings(tree: object) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, list | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _strings(branch)


def _markdown(name: str, content: bytes) -> str:
    """A page's text. A notebook's is that of its text cells and of its Markdown outputs."""
    if not name.endswith(".ipynb"):
        return content.decode(errors="replace")
    parts = []
    for cell in json.loads(content)["cells"]:
        shown = (output.get("data", {}) for output in cell.get("outputs", []))
        parts += [data["text/markdown"] for data in shown if "text/markdown" in data]
        parts += [] if cell["cell_type"] == "code" else [cell["source"]]
    return "\n".join("".join(part) for part in parts)


def _resolved(path: str, page: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), path)).lstrip("/")
