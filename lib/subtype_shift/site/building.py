"""Building a study's site: executing the notebooks, rendering them, and writing the result."""

import base64
import json
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import nbformat
import yaml

from subtype_shift.locations import PROJECT
from subtype_shift.report.output_folder import check_folder, write_folder
from subtype_shift.site.chapters import executed_chapters, link_exports, notebook_parameters
from subtype_shift.site.checks import COMMAND, book_notebooks
from subtype_shift.site.notebook_box import PARAMETERS_FILE, as_page, box, repository_address
from subtype_shift.site.rendering import FORMATS, check_quarto, rendered
from subtype_shift.site.steps import BuildCache, in_parallel
from subtype_shift.study import Study

SOURCE_FOLDERS = ("docs", "notebooks", "site")
SOURCE_FILES = ("_quarto.yml", "index.qmd")
OVERVIEW = "notebooks/overview.ipynb"  # it has no page of its own: the first page embeds it
DOWNLOADS = "site_libs/downloads.js"  # site/page.html loads it


def check_can_build(out: Path) -> None:
    """Refuse now what would otherwise be refused after hours of training."""
    check_folder(out, ["index.html", *_notebooks()], COMMAND)
    repository_address(PROJECT)
    check_quarto()


def build(study: Study, out: Path, cache_dir: Path | None = None, pdf: bool = True) -> Path:
    """Put the site and its executed notebooks in `out`, which is touched only on success.

    Each finished step is kept in `cache_dir`, by default the store's `cache`, and is done again
    only when something that it depends on has changed. Without `pdf`, the PDF is left out unless
    the kept one is up to date.
    """
    study.runs()  # a missing run is clearer here than from inside a notebook
    cache = BuildCache((cache_dir or study.store / "cache") / "site")
    sources = _sources()
    printed = dict(sources)
    contents: dict[str, bytes] = {}
    notebooks = {name: sources[name] for name in _notebooks()}
    # Lessons and examples are the same for every study, so they keep their committed outputs.
    chapters = {name: content for name, content in notebooks.items() if name.count("/") == 1}
    for name, notebook in executed_chapters(chapters, study, cache).items():
        printed[name] = nbformat.writes(notebook).encode()  # while it has its vector figures
        exports = link_exports(notebook, f"exports/{PurePosixPath(name).stem}")
        contents |= {f"notebooks/{path}": content for path, content in exports.items()}
        notebooks[name] = nbformat.writes(notebook).encode()
        # Quarto makes a link from the top relative to the page, which may be one that embeds it.
        sources[name] = notebooks[name].replace(b"](exports/", b"](/notebooks/exports/")
    if parameters := notebook_parameters(study):
        contents[PARAMETERS_FILE] = yaml.safe_dump(parameters).encode()
    repository = repository_address(PROJECT)
    for name in notebooks.keys() - {OVERVIEW}:
        has_parameters = bool(parameters) and name in chapters
        sources[name] = as_page(sources[name], box(name, repository, has_parameters))
        printed[name] = as_page(printed[name])
    books = {"html": sources, "typst": _in_print(printed)}
    web, paper = in_parallel(
        lambda to: rendered(books[to], to, cache, pdf or to == "html"), FORMATS
    )
    downloads = paper | contents | notebooks
    write_folder(out, web | downloads | {DOWNLOADS: _as_script(downloads)}, COMMAND)
    return out.resolve() / "index.html"


def _in_print(sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """The book with only the parts, or pages of parts, that `in-print` in its settings names."""
    settings = yaml.safe_load(sources["_quarto.yml"])
    wanted, left_out = set(settings.get("in-print", [])), set()
    for part in settings["book"]["chapters"]:
        if isinstance(part, dict) and part["part"] not in wanted:
            left_out |= set(part["chapters"]) - wanted
            part["chapters"] = [page for page in part["chapters"] if page in wanted]
    settings["book"]["chapters"] = [
        part for part in settings["book"]["chapters"] if isinstance(part, str) or part["chapters"]
    ]
    kept = {name: content for name, content in sources.items() if name not in left_out}
    return kept | {"_quarto.yml": yaml.safe_dump(settings, sort_keys=False).encode()}


def _as_script(downloads: Mapping[str, bytes]) -> bytes:
    """A page opened from disk may not save or read the files beside it, but it may run a script."""
    packed = {name: base64.b64encode(zlib.compress(downloads[name])).decode() for name in downloads}
    return f"window.downloads = {json.dumps(packed, sort_keys=True)};\n".encode()


def _notebooks() -> list[str]:
    return [path.relative_to(PROJECT).as_posix() for path in book_notebooks(PROJECT)]


def _sources() -> dict[str, bytes]:
    """What Quarto is given. It would take a notebook's paired script for a page."""
    paths = [PROJECT / name for name in SOURCE_FILES]
    paths += [path for name in SOURCE_FOLDERS for path in (PROJECT / name).rglob("*")]
    named = {path.relative_to(PROJECT).as_posix(): path for path in paths if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in named.items()
        if "/." not in name and path.suffix not in (".py", ".pyc")
    }
