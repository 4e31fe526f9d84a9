"""A user's own code, named by an import path such as `mine:Net`. This module needs no torch."""

import ast
import importlib
import importlib.util
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, reduce
from pathlib import Path
from typing import Any

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.locations import EXAMPLES, PACKAGE

IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
EXTENDS_PATH = re.compile(r"sys\.path\b|addsitedir\(|from sys import .*\bpath\b")
READS_SETTINGS = re.compile(r"(open|load|read|file|from_pretrained|getenv)\w*\(|\benviron\b")
_imported_versions: dict[str, str] = {}  # the source digest of each module, when it was imported
_added_late: set[Path] = set()  # to sys.path, by code that no digest waits for


def check_import_path(path: str) -> str:
    if not IMPORT_PATH.fullmatch(path) or ".py:" in path or path.startswith("__main__:"):
        raise ValueError(
            f"{path!r} is not an import path. Put the code in a file, and write mine:Net for "
            "the name Net in mine.py."
        )
    return path


def source_digest(path: str) -> str:
    """A digest of the module that `path` names, and of the user's other modules that it imports.

    Comments and layout do not count. It is empty if there is no such module. No code is run, unless
    it extends `sys.path`: then only importing it tells which files it uses.
    """
    module = path.partition(":")[0]
    if _mentions(module, EXTENDS_PATH):
        with suppress(Exception, SystemExit):  # `load` reports it
            _import(module)
    return _digest(module)


def reads_settings(path: str) -> bool:
    """Whether the user's code looks as if it reads a file or an environment variable."""
    return _mentions(path.partition(":")[0], READS_SETTINGS)


def reread_settings(path: str) -> None:
    """Have the next `load` run the module again, if it may have read settings when it last ran."""
    if reads_settings(path):
        _imported_versions.pop(path.partition(":")[0], None)


def load(path: str, digest: str | None = None) -> Callable[..., Any]:
    """Import what `path` names, as its files are now. They must still have `digest`, if given."""
    module, _, name = path.partition(":")
    if not (current := source_digest(path)):
        raise SubtypeShiftError(
            f"Cannot import {path}: there is no module {module} in {Path.cwd()} or on PYTHONPATH."
        )
    if digest not in (None, current):
        raise SubtypeShiftError(f"The code of {path} has changed. Run `subtype-shift train` again.")
    with expecting(path, "be importable"):
        target: Any = reduce(getattr, name.split("."), _import(module))
    if not callable(target):
        raise SubtypeShiftError(f"{path} should be a function or a class, but it is {target!r}.")
    return target


@contextmanager
def expecting(path: str, behaviour: str) -> Iterator[None]:
    """Turn any failure of a user's code into an error that names it and says what it should do."""
    before = {*sys.path, str(Path.cwd())}
    try:
        yield
    except (Exception, SystemExit) as error:
        theirs = {str(file) for file in _source_files(path.partition(":")[0]).values()}
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in theirs]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        kind = "" if isinstance(error, SubtypeShiftError) else f"{type(error).__name__}: "
        raise SubtypeShiftError(f"{path} should {behaviour}. {kind}{error}{place}") from error
    finally:
        _added_late.update(Path(entry).absolute() for entry in set(sys.path) - before)


def check_shape(output: object, shape: tuple[int, ...], kind: type[Any]) -> None:
    if not isinstance(output, kind):
        raise SubtypeShiftError(f"It returned a {type(output).__name__}, not a {kind.__name__}.")
    if (found := tuple(output.shape)) != shape:
        raise SubtypeShiftError(f"It returned the shape {found}, not {shape}.")


def _import(module: str) -> object:
    if sys.path[0] != str(Path.cwd()):
        sys.path.insert(0, str(Path.cwd()))
    if (
        (file := _file_of(module))
        and file.is_relative_to(EXAMPLES)
        and str(EXAMPLES) not in sys.path
    ):
        sys.path.append(str(EXAMPLES))
    if _imported_versions.get(module) != _digest(module):
        # Python would go on using the code from before an edit, from memory or from its bytecode.
        for name, file in _source_files(module).items():
            if not _is_library(file):
                sys.modules.pop(name, None)
                with suppress(OSError):
                    Path(importlib.util.cache_from_source(str(file))).unlink()
        importlib.invalidate_caches()
    imported = importlib.import_module(module)
    _imported_versions[module] = _digest(module)
    return imported


def _digest(module: str) -> str:
    texts = {name: _parsed(file.read_bytes())[0] for name, file in _source_files(module).items()}
    return files.digest(texts)[:16] if texts else ""


def _mentions(module: str, pattern: re.Pattern[str]) -> bool:
    own = (file for file in _source_files(module).values() if not _is_library(file))
    return any(pattern.search(_parsed(file.read_bytes())[0]) for file in own)


def _source_files(module: str) -> dict[str, Path]:
    """By module name. Imports are followed through the user's files, but not into libraries."""
    if not (first := _file_of(module)):
        return {}
    found, waiting = {module: first}, [] if _is_library(first) else [module]
    while waiting:
        for name in _imports_of(current := waiting.pop(), found[current]):
            if name not in found and (file := _file_of(name)) and not _is_library(file):
                found[name] = file
                waiting.append(name)
    return found


def _imports_of(module: str, file: Path) -> set[str]:
    """Every module that importing this one may run, with the packages that hold them."""
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    names = [module]
    for name in _parsed(file.read_bytes())[1]:
        with suppress(ImportError):
            names.append(importlib.util.resolve_name(name, package))
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}


@cache
def _parsed(source: bytes) -> tuple[str, list[str]]:
    """The code in a standard layout, and the names that it imports."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # importing it will report the line
        return source.hex(), []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            names += [prefix + alias.name for alias in node.names]
    return ast.unparse(tree), names


def _file_of(module: str) -> Path | None:
    parts, roots = module.split("."), [Path(entry).absolute() for entry in sys.path]
    with suppress(ImportError, ValueError):  # an editable install need not be on sys.path
        if (top := importlib.util.find_spec(parts[0])) and top.origin and top.has_location:
            roots.append(Path(top.origin).parents[1 if top.submodule_search_locations else 0])
    roots = [Path.cwd(), *(root for root in roots if root not in _added_late), EXAMPLES]
    stems = (root.joinpath(*parts).absolute() for root in roots)
    candidates = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return next((file for file in candidates if file.is_file()), None)


def _is_library(file: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return (
        installed
        or file.is_relative_to(sysconfig.get_path("stdlib"))
        or file.is_relative_to(PACKAGE)
    )
