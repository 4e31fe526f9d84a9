"""What a launch would do, found without training or downloading anything."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from subtype_shift.data.cache import free_bytes
from subtype_shift.data.sweeps import ARMS
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs.job import Job
from subtype_shift.runs import benchmark_of
from subtype_shift.specs import RunSpec
from subtype_shift.study.dataset import Dataset, located

# Assumptions for one A100 in bfloat16, whose peak is 312 TFLOP/s. Nobody has measured them here.
SUSTAINED_FLOPS, MOST_IMAGES_PER_SECOND = 60e12, 6_000
SMALL_IMAGES_PER_SECOND = 30_000  # the limit below 224 px
BASIS = (
    "Basis: each model's operations, as counted by PyTorch, at three forward passes for each "
    f"training image; {SUSTAINED_FLOPS / 1e12:.0f} TFLOP/s, a fifth of an A100's peak; and at most "
    f"{MOST_IMAGES_PER_SECOND:,} images a second at 224 px, which is the only limit counted for a "
    "Hugging Face repository. These rates are assumed, not measured on a GPU, so allow a factor of "
    "two."
)


class Survey(NamedTuple):
    """A job's dataset, as far as its file names tell."""

    fault: str | None
    training_images: int
    to_decode: dict[Path, int]  # bytes, by shard
    digest: str | None = None  # of its manifest


def survey(jobs: Sequence[Job]) -> dict[str, Survey]:
    """By job key. Jobs on one split share one look at the disk."""
    found: dict[object, Survey] = {}
    for job in jobs:
        if _data_of(job) not in found:
            found[_data_of(job)] = _survey_of(job)
    return {job.key: found[_data_of(job)] for job in jobs}


def _data_of(job: Job) -> object:
    return job.study.split, job.study.size, job.study.data, job.study.leave_out, job.study.manifest


def _survey_of(job: Job) -> Survey:
    study, benchmark = located(job.study), benchmark_of(job.study.benchmark)
    usual = benchmark.training_images
    if study.train_per_supertype:
        usual = min(usual, 25 * study.train_per_supertype)
    if job.study.specs[0].protocol == "imported" or (benchmark.downloads and not study.data):
        return Survey(None, usual, {})
    try:
        dataset = Dataset(study)
        shards = dataset.cache(job.machine).lacking() if benchmark.from_files else {}
    except (SubtypeShiftError, OSError) as error:
        return Survey(str(error), usual, {})
    return Survey(None, len(dataset.manifest.rows("train")), shards, dataset.manifest.digest)


def check_same_data(jobs: Sequence[Job]) -> None:
    """A run is found by its settings, so one on other images must not pass for finished."""
    given = [job for job in jobs if job.study.data and benchmark_of(job.study.benchmark).subtypes]
    done = [(job, run) for job in given if (run := job.run) and not (run.shipped or run.imported)]
    surveys = survey([job for job, _ in done])
    for job, run in done:
        if surveys[job.key].digest not in (None, run.record.manifest_digest):
            raise SubtypeShiftError(
                f"{run.folder} has these settings, but other images than --data and --leave-out "
                "now give. Move it away, or choose another --runs-dir."
            )


def cache_need(surveys: dict[str, Survey]) -> int:
    """The bytes that all the jobs together will add to the cache."""
    return sum({k: v for found in surveys.values() for k, v in found.to_decode.items()}.values())


def gpu_hours(job: Job, training_images: int) -> float:
    (spec,) = job.study.specs
    if spec.protocol == "imported":
        return 0
    forward = _forward_operations(spec.model_copy(update={"seed": 0, "stand_in_fold": None}))
    most = MOST_IMAGES_PER_SECOND if spec.recipe.size == 224 else SMALL_IMAGES_PER_SECOND
    training, inference = (max(n * forward / SUSTAINED_FLOPS, 1 / most) for n in (3, 1))
    seconds = len(ARMS) * job.study.corruption_images * inference if job.sweep else 0
    if job.train:
        epochs = 0 if spec.protocol == "frozen" else spec.recipe.epochs
        seconds += training_images * (epochs * training + 2 * inference)
    return seconds / 3600


@cache
def _forward_operations(spec: RunSpec) -> int:
    from subtype_shift.training.models import forward_operations  # loads torch

    return forward_operations(spec)


def dry_run(jobs: Sequence[Job], remaining: Sequence[Job]) -> str:
    surveys, left = survey(remaining), {job.key: job for job in remaining}
    hours = {key: gpu_hours(job, surveys[key].training_images) for key, job in left.items()}
    rows = [
        (number, job.title, "finished", "")
        if job.key not in left
        else (
            number,
            job.title,
            "no data" if surveys[job.key].fault else "to run",
            f"{hours[job.key]:.2f}",
        )
        for number, job in enumerate(jobs, 1)
    ]
    lines = [tabulate(rows, ["", "job", "state", "GPU-hours"], disable_numparse=True), ""]
    faults = {
        found.fault: left[key].study.benchmark for key, found in surveys.items() if found.fault
    }
    lines += [f"Missing data for {benchmark}: {fault}" for fault, benchmark in faults.items()]
    downloads = {
        j.study.benchmark
        for j in remaining
        if benchmark_of(j.study.benchmark).downloads and not located(j.study).data
    }
    lines += [f"{name} will be downloaded, unless it has been." for name in sorted(downloads)]
    if needed := cache_need(surveys):
        free = free_bytes(jobs[0].machine.cache(jobs[0].study.store))
        lines.append(
            f"The image cache needs {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free."
        )
    total = f"about {sum(hours.values()):,.1f} GPU-hours"
    return "\n".join([*lines, f"{len(remaining)} of {len(jobs)} jobs are left: {total}.", BASIS])
