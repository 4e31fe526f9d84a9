"""Rendering the book with Quarto, as pages and as a PDF, unless an earlier build has them."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.site import search_index
from subtype_shift.site.build_cache import BuildCache
from subtype_shift.site.checks import IN_SCRATCH, files_in
from subtype_shift.site.page_inputs import page_keys
from subtype_shift.site.progress import announce

PDF = "subtype-shift.pdf"
SEARCH_INDEX = "search.json"
PAGE_KEYS = ".page-keys.json"  # kept in the cache beside the pages
# Quarto reads the whole book again for each page that is named, so many are quicker all at once.
MOST_CHANGED = 0.25

Files = Mapping[str, bytes]


def check_quarto() -> None:
    if not shutil.which("quarto") or _quarto("pandoc", "--version")[0]:
        raise SubtypeShiftError(
            "Quarto is missing or does not start. Activate the conda environment that has it, or "
            "install it from https://quarto.org."
        )


def web_pages(sources: Files, cache: BuildCache) -> dict[str, bytes]:
    """The files of the site. Pages that are the same as in an earlier build are not rendered."""
    shared, pages = page_keys(sources)
    key = files.digest(["html", _renderer(), shared])
    site = cache.get(key) or {}
    earlier = json.loads(site.pop(PAGE_KEYS, b"{}"))
    changed = [name for name in pages if pages[name] != earlier.get(name)]
    announce(f"{len(pages) - len(changed)} of {len(pages)} pages are up to date")
    if not changed:
        return site
    entries = json.loads(site.pop(SEARCH_INDEX, b"[]"))
    if len(changed) <= MOST_CHANGED * len(pages):
        announce(f"Rendering {', '.join(changed)}")
        site = _render(sources, "html", changed, _without(site, changed))
    else:
        site = _render(sources, "html", [], {})
    index: list[dict] = []
    for source in pages:
        name = _html_name(source)
        kept = [entry for entry in entries if entry["href"].partition("#")[0] == name]
        index += search_index.entries_of(name, site[name]) if source in changed else kept
    site[SEARCH_INDEX] = json.dumps(index).encode()
    cache.put(key, site | {PAGE_KEYS: json.dumps(pages).encode()})
    return site


def pdf(sources: Files, cache: BuildCache, may_render: bool = True) -> dict[str, bytes]:
    """The PDF by its name. It is one document, so any change renders all of it."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sources.items()}
    key = files.digest(["typst", _renderer(), digests])
    if found := cache.get(key):
        announce("The PDF is up to date")
        return found
    if not may_render:
        announce("The PDF is left out")
        return {}
    announce("Rendering the PDF")
    cache.put(key, found := {PDF: _render(sources, "typst", [], {})[PDF]})
    return found


def _without(site: Files, changed: Sequence[str]) -> dict[str, bytes]:
    """Drop some pages, with the figures that Quarto would leave behind."""
    pages = {_html_name(name) for name in changed}
    figures = tuple(f"{page.removesuffix('.html')}_files/" for page in pages)
    return {k: v for k, v in site.items() if k not in pages and not k.startswith(figures)}


def _html_name(source: str) -> str:
    return str(PurePosixPath(source).with_suffix(".html"))


def _renderer() -> list[object]:
    settings = {name: value for name, value in os.environ.items() if name.startswith("QUARTO_")}
    code = [Path(file).read_text("utf-8") for file in (__file__, search_index.__file__)]
    return [_quarto("--version"), settings, code]


def _render(sources: Files, to: str, pages: Sequence[str], site: Files) -> dict[str, bytes]:
    """Render `pages` into `site`, or the whole book if none is named."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in {**sources, **{f"_site/{k}": v for k, v in site.items()}}.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        whole_site = to == "html" and not pages
        status, log = _quarto("render", *pages, "--to", to, folder=scratch, show=whole_site)
        if status:
            raise SubtypeShiftError(f"Quarto failed:\n{log[-1500:]}")
        rendered = files_in(Path(scratch, "_site"))
    folder = f"{Path(scratch).resolve()}/".encode()  # Quarto names an embedded notebook in full
    return {k: v.replace(folder, b"") if k.endswith(".html") else v for k, v in rendered.items()}


def _quarto(*arguments: str, folder: str | None = None, show: bool = False) -> tuple[int, str]:
    """Return Quarto's exit status and output. With `show`, name each page that it starts."""
    # Quarto's hooks call `python`, which must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    log = []
    with subprocess.Popen(
        ["quarto", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path, IN_SCRATCH: "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout or ():
            log.append(line)
            if show and (step := re.search(r"\[ *(\d+)/(\d+)\] ([\w./-]+)", line)):
                announce(f"Rendering {step[3]} ({step[1]} of {step[2]})")
    return process.returncode, "".join(log)
