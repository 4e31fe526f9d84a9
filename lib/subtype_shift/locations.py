"""Where the project's own files and the user's runs are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the notebooks, site sources and shipped results inside the package.
IN_CHECKOUT = not (PACKAGE / "project").is_dir()
PROJECT = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE / "project"
SHIPPED_RESULTS = PROJECT / "results"
EXAMPLES = PROJECT / "examples"  # import paths are looked up here last


def runs_folder(chosen: Path | None = None) -> Path:
    """The folder for the user's runs. In a checkout it is the same from any working directory."""
    default = PROJECT / "runs" if IN_CHECKOUT else "runs"
    return Path(chosen or os.environ.get("SUBTYPE_SHIFT_RUNS") or default).expanduser().resolve()


def usable_cores() -> int:
    """Under a scheduler, fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
