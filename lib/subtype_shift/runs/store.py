"""Where runs are kept, and how they are found by their settings.

A trained run is in STORE/BENCHMARK/splitSEED-DIGEST/MODEL-DIGEST, and an imported one in
STORE/imported/BENCHMARK/MODEL-DIGEST.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from subtype_shift import files
from subtype_shift.data.manifest import Manifest
from subtype_shift.errors import DamagedFileError, SubtypeShiftError
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.runs.record import CHECKPOINT_FILE, RECORD_FILE
from subtype_shift.runs.run import Run, list_runs
from subtype_shift.specs import RunSpec, SplitSpec

IMPORTED = "imported"


def folder_name(name: str) -> str:
    """A user's text as one part of a path. Names may collide, since run.json has them in full."""
    return re.sub(r"^\.|[^\w.-]", "_", name[-60:], flags=re.ASCII)


def run_folder(store: Path, manifest: Manifest, spec: RunSpec, network: str | None = None) -> Path:
    """Any change to the settings, the data or the network gives another folder."""
    split = f"split{manifest.spec.seed}-{manifest.digest[:10]}"
    name = _run_name(manifest.digest + (network or ""), spec)
    return store / manifest.spec.benchmark / split / name


def runs_beside(folder: Path, spec: RunSpec) -> Iterator[Run]:
    """The readable runs of `spec` on the same data as `folder`, whatever a release named them."""
    for record in sorted(folder.parent.glob(f"{folder_name(spec.model)}-*/{RECORD_FILE}")):
        with suppress(DamagedFileError):
            if (run := Run.open(record.parent)).spec == spec:
                yield run


def imported_folder(store: Path, split: SplitSpec, spec: RunSpec) -> Path:
    name = _run_name(split.model_dump(exclude_none=True), spec)
    return store / IMPORTED / folder_name(split.benchmark) / name


def _run_name(data: object, spec: RunSpec) -> str:
    digest = files.digest([data, spec.model_dump(exclude_none=True)])
    return f"{folder_name(spec.model)}-{digest[:10]}"


def imported_names(store: Path, benchmark: str | None = None) -> set[str]:
    """The benchmarks that have imported runs; or, given one of them, its imported models.
    The shipped runs count too."""
    pattern = f"{IMPORTED}/{folder_name(benchmark) if benchmark else '*'}/*"
    runs = list_runs([store, SHIPPED_RESULTS], pattern)
    if benchmark is None:
        return {run.record.split.benchmark for run in runs}
    return {run.spec.model for run in runs if run.record.split.benchmark == benchmark}


def find_run(
    store: Path,
    split: SplitSpec,
    spec: RunSpec,
    manifest_digest: str | None = None,
    usable: Callable[[list[Run]], list[Run]] = list,
) -> Run | None:
    """The user's run with exactly these settings, or else the shipped one. `usable` may drop some
    of the runs that have them."""
    imported = spec.protocol == "imported"
    parent = f"{split.benchmark}/split{split.seed}-*"
    if imported:
        parent = f"{IMPORTED}/{folder_name(split.benchmark)}"
    for place in (store, SHIPPED_RESULTS):
        named = list_runs([place], f"{parent}/{folder_name(spec.model)}-*")
        found = [
            run
            for run in named
            if run.record.split == split and _matches(run.spec, spec)
            if imported or manifest_digest in (None, run.record.manifest_digest)
        ]
        if len(found := usable(found)) > 1:
            cause = "copies of the dataset"
            if found[0].record.manifest_digest == found[1].record.manifest_digest:
                cause = "versions of code that is not here now"
            raise SubtypeShiftError(
                f"{found[0].folder} and {found[1].folder} have the same settings, but were trained "
                f"with different {cause}. Move one of them away."
            )
        if found:
            return found[0]
        if imported and any(r.record.split == split and _same_model(r.spec, spec) for r in named):
            break  # the shipped folds of that name are not those of the user's model
    return None


def _same_model(first: RunSpec, second: RunSpec) -> bool:
    """Whether two specs differ only in their cross-validation fold."""
    return first == second.model_copy(update={"stand_in_fold": first.stand_in_fold})


def _matches(stored: RunSpec, wanted: RunSpec) -> bool:
    """Code that is absent has an empty digest, which matches any version of it."""
    sources = tuple((name, d or stored.digest_of(name)) for name, d in wanted.sources or ())
    return stored == wanted.model_copy(update={"sources": sources or None})


def is_whole(folder: Path) -> bool:
    """Whether a trained run in the user's store is finished, with every file readable."""
    try:
        run = Run.open(folder)
        run.thumbnails()
        for split in run.manifest.splits:
            run.predictions(split)
    except DamagedFileError:
        return False
    return (folder / CHECKPOINT_FILE).exists()


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold a run's folder for writing. The system frees the lock if the process is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            files.clear_scratch(folder)
            yield
    except Timeout:
        raise SubtypeShiftError(
            f"Another process is working on {folder}. Wait for it, or stop it."
        ) from None
