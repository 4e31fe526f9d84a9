"""Rendering the book with Quarto, as pages or as a PDF, unless an earlier build has them."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.site.checks import IN_SCRATCH, files_in
from subtype_shift.site.steps import BuildCache, announce

PDF = "subtype-shift.pdf"
FORMATS = {"html": "the pages", "typst": "the PDF"}


def check_quarto() -> None:
    if not shutil.which("quarto") or _quarto("pandoc", "--version").returncode:
        raise SubtypeShiftError(
            "Quarto is missing or does not start. Activate the conda environment that has it, or "
            "install it from https://quarto.org."
        )


def rendered(
    sources: Mapping[str, bytes], to: str, cache: BuildCache, may_render: bool = True
) -> dict[str, bytes]:
    """The book's files in one of `FORMATS`. A change to any source renders all of them."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sources.items()}
    settings = {name: value for name, value in os.environ.items() if name.startswith("QUARTO_")}
    renderer = [_quarto("--version").stdout, settings, Path(__file__).read_text("utf-8")]
    if found := cache.get(key := files.digest([to, digests, renderer])):
        announce(f"Keeping {FORMATS[to]}, since nothing has changed")
        return found
    announce(f"{'Rendering' if may_render else 'Leaving out'} {FORMATS[to]}")
    if not may_render:
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in sources.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        if (result := _quarto("render", "--to", to, folder=scratch)).returncode:
            raise SubtypeShiftError(f"Quarto failed:\n{result.stdout[-1500:]}")
        made = files_in(Path(scratch, "_site"))
    if to == "typst":  # without the files that Quarto copies beside it
        made = {PDF: made[PDF]}
    folder = f"{Path(scratch).resolve()}/".encode()  # Quarto names an embedded notebook in full
    made = {k: v.replace(folder, b"") if k.endswith(".html") else v for k, v in made.items()}
    cache.put(key, made)
    return made


def _quarto(*arguments: str, folder: str | None = None) -> subprocess.CompletedProcess[str]:
    # Quarto's hooks call `python`, which must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return subprocess.run(
        ["quarto", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path, IN_SCRATCH: "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
