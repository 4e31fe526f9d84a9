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

# Images a second in training and in evaluation, measured on an H100 without graphs or compiling.
# Evaluation was not timed at 32 px, so there it is taken to be as slow as training.
RATES = {
    ("alexnet", 32): (29_200, 29_200),
    ("resnet9", 32): (17_900, 17_900),
    ("resnet18", 32): (10_700, 10_700),
    ("alexnet", 224): (23_100, 14_800),  # training is limited by reading the images
    ("resnet18", 224): (10_900, 5_600),
    ("resnet50", 224): (3_900, 2_200),
    ("vit_b_16", 224): (2_100, 1_000),
    ("convnext_tiny", 224): (2_600, 2_500),
}
RESNET50_OPERATIONS, VALIDATION_SHARE = 8.2e9, 1 / 9  # for one image; of the training images
BASIS = (
    "Basis: images a second as measured on one H100, without CUDA graphs or torch.compile, for the "
    "paper's five architectures at 224 px and three small networks. Any other model gets "
    "ResNet-50's rates, scaled by its operations, and at most ResNet-18's. An older GPU is slower."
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
    training, evaluation = _rates(spec.model_copy(update={"seed": 0, "stand_in_fold": None}))
    seconds = len(ARMS) * job.study.corruption_images / evaluation if job.sweep else 0
    if job.train:
        epochs = 0 if spec.protocol == "frozen" else spec.recipe.epochs
        epoch = 1 / training + VALIDATION_SHARE / evaluation
        seconds += training_images * (epochs * epoch + 2 / evaluation)
    return seconds / 3600


@cache
def _rates(spec: RunSpec) -> tuple[float, ...]:
    if measured := RATES.get((spec.model, spec.recipe.size)):
        return measured
    from subtype_shift.training.models import forward_operations  # loads torch

    scale = RESNET50_OPERATIONS / (forward_operations(spec) or RESNET50_OPERATIONS)
    pairs = zip(RATES["resnet50", 224], RATES["resnet18", 224], strict=True)
    return tuple(min(scale * rate, most) for rate, most in pairs)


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
