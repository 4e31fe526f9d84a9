"""Jobs as processes on this machine, one to a GPU."""

import os
import shlex
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import submitit

from subtype_shift.jobs.job import Job, Outcome, outcome
from subtype_shift.locations import usable_cores

NO_TIME_LIMIT = 60 * 24 * 365  # minutes; submitit wants one


def run_locally(jobs: Sequence[Job], folder: Path, at_once: int | None) -> Iterator[Outcome]:
    gpus = _gpus(jobs[0].machine.device)
    slots = min(at_once or len(gpus) or 1, len(jobs))
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, usable_cores() // slots))
    waiting, running = deque(jobs), dict[int, tuple[Job, submitit.Job]]()
    try:
        while waiting or running:
            for slot in range(slots):
                if slot in running and running[slot][1].done():
                    yield outcome(*running.pop(slot))
                if slot not in running and waiting:
                    job, gpu = waiting.popleft(), gpus[slot % len(gpus)] if gpus else None
                    running[slot] = job, _start(job, folder, gpu, threads)
            time.sleep(0.2)
    finally:
        for _, process in running.values():
            process.cancel()


def _gpus(device: str) -> list[str]:
    """The GPUs to use, by the names that CUDA_VISIBLE_DEVICES knows them by."""
    import torch

    from subtype_shift.training.device import choose_device

    chosen, count = choose_device(device), torch.cuda.device_count()
    if chosen.type != "cuda":
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else list(map(str, range(count)))
    return [names[chosen.index]] if ":" in device else names


def _start(job: Job, folder: Path, gpu: str | None, threads: str) -> submitit.Job:
    settings = {"OMP_NUM_THREADS": threads, "CUDA_VISIBLE_DEVICES": gpu or ""}
    executor = submitit.LocalExecutor(
        folder / f"{job.key}-{time.time_ns()}",
        python=shlex.join(
            ["env", *(f"{name}={value}" for name, value in settings.items()), sys.executable]
        ),
    )
    executor.update_parameters(timeout_min=NO_TIME_LIMIT, stderr_to_stdout=True)
    return executor.submit(
        replace(job, machine=job.machine._replace(device="cuda")) if gpu else job
    )
