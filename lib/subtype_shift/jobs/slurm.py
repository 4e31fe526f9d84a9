"""Jobs as a Slurm array, watched through the queue so that no accounting is needed."""

import getpass
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import submitit
from filelock import FileLock
from submitit.core.utils import FailedJobError, FailedSubmissionError

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs.job import Job, Outcome, outcome

GPU_RESOURCES = {"gres": "gpu:1", "cpus-per-task": "8", "mem": "32G"}
# Slurm warns of pre-emption with USR2, which would kill a job that is still importing. So the
# signal is ignored until submitit has installed its handler.
PYTHON = shlex.join(["sh", "-c", 'trap "" USR2; exec "$0" "$@"', sys.executable])
MINUTES, REQUEUES = 24 * 60, 20
POLL_SECONDS, MOST_POLL_SECONDS, PATIENCE_SECONDS = 1, 30, 600
# Reasons for waiting that only another request can end. Limits per user or group do end.
NEVER_STARTS = re.compile(
    r"Partition(TimeLimit|Config|NodeLimit)|BadConstraints|JobHoldMaxRequeue|launch failed"
    r"|Invalid(Account|QOS)|(Account|QOS)NotAllowed|Job's (account|QOS) not "
    r"|(QOS|Assoc)Max\w*Per(Job|Node)|QOSMin|DependencyNeverSatisfied"
)
# Those of Slurm's variables that the user or the site sets, and that do not describe a job.
KEPT_VARIABLES = ("SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTERS", "SBATCH_")


class Queued(NamedTuple):
    account: str
    partitions: str
    reason: str  # for waiting

    @property
    def never_starts(self) -> bool:
        # A cluster without accounting calls "no account" invalid, and then runs the job anyway.
        if self.reason == "InvalidAccount" and self.account == "(null)":
            return False
        # With several partitions, the reason may hold for only one of them.
        return "," not in self.partitions and bool(NEVER_STARTS.match(self.reason))


def run_on_slurm(
    jobs: Sequence[Job], folder: Path, at_once: int | None, options: Mapping[str, str]
) -> Iterator[Outcome]:
    """Jobs outlive this process. Called again, it waits for those that are still queued."""
    if not (shutil.which("sbatch") and shutil.which("squeue")):
        raise SubtypeShiftError("Slurm's sbatch and squeue are not here. Use --executor local.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        queue = _queue()
        ids = {job.key: id_ for job in jobs if (id_ := _last_id(job, folder)) in queue}
        ids |= _submit([job for job in jobs if job.key not in ids], folder, at_once, options)
    arrays = " ".join(dict.fromkeys(id_.partition("_")[0] for id_ in ids.values()))
    print(
        f"Waiting for Slurm. The logs are in {folder}. To stop: scancel {arrays}", file=sys.stderr
    )
    watched, pause = {ids[job.key]: job for job in jobs}, float(POLL_SECONDS)
    reported = {"None"}
    while watched:
        time.sleep(pause := min(1.1 * pause, MOST_POLL_SECONDS))
        queue = _queue()
        for id_ in list(watched):
            if id_ not in queue:
                yield outcome(watched.pop(id_), submitit.SlurmJob(folder, id_))
            elif queue[id_].never_starts:
                subprocess.run(["scancel", id_], check=False)
                fault = f"Slurm would never start it ({queue[id_].reason})."
                yield Outcome(watched.pop(id_), f"{fault} Change the request with --slurm.")
            elif (reason := queue[id_].reason) not in reported:
                reported.add(reason)
                print(f"Slurm's reason for holding a job back: {reason}", file=sys.stderr)


def _submit(
    jobs: Sequence[Job], folder: Path, at_once: int | None, options: Mapping[str, str]
) -> dict[str, str]:
    if not jobs:
        return {}
    resources = {} if jobs[0].machine.device == "cpu" else dict(GPU_RESOURCES)
    # Slurm refuses a request that asks for one thing in two ways.
    for name, prefix in {"gres": "gpus", "mem": "mem-per", "cpus-per-task": "cpus-per"}.items():
        if any(option.startswith(prefix) for option in options):
            resources.pop(name, None)
    executor = submitit.SlurmExecutor(folder, max_num_timeout=REQUEUES, python=PYTHON)
    executor.update_parameters(
        job_name="subtype-shift",
        time=MINUTES,
        array_parallelism=at_once or len(jobs),
        stderr_to_stdout=True,
        wckey=None,
        setup=["export HF_HUB_OFFLINE=1"],  # the launcher has fetched what the jobs need
        # Without ntasks, `exclusive` would start the job once for each share of a node's cores.
        additional_parameters={"requeue": True, "ntasks": 1, **resources}
        | {name: value or True for name, value in options.items()},
    )
    try:
        with _outside_any_job():
            submitted = executor.submit_array(jobs)
    except (FailedJobError, FailedSubmissionError) as error:
        raise SubtypeShiftError(
            f"Slurm refused the jobs. Change the request with --slurm.\n{str(error).strip()}"
        ) from None
    ids = {job.key: queued.job_id for job, queued in zip(jobs, submitted, strict=True)}
    for key, id_ in ids.items():
        files.write_json(folder / f"{key}.json", {"job": id_})
    return ids


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Hide the variables of a job that we run in, which the new jobs would take for their own."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(KEPT_VARIABLES)}
    with submitit.helpers.clean_env():  # it hides SLURM_CONF too (submitit#1814)
        os.environ.update(kept)
        yield


def _last_id(job: Job, folder: Path) -> str:
    note = folder / f"{job.key}.json"
    with files.reading(note, "Delete it."):
        return files.read_json(note)["job"] if note.exists() else ""


def _queue() -> dict[str, Queued]:
    """The user's unfinished jobs, by id. If the controller is busy, this tries again."""
    command = [
        "squeue",
        "--noheader",
        "--array",
        "--all",
        "--format=%i|%a|%P|%r",
        "--user",
        getpass.getuser(),
    ]
    give_up = time.monotonic() + PATIENCE_SECONDS
    while (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        if time.monotonic() > give_up or "config" in result.stderr.lower():
            raise SubtypeShiftError(f"squeue fails: {result.stderr.strip()}")
        print(f"squeue failed; trying again. {result.stderr.strip()}", file=sys.stderr)
        time.sleep(MOST_POLL_SECONDS)
    rows = (line.split("|", 3) for line in result.stdout.splitlines())
    return {id_: Queued(*fields) for id_, *fields in rows}
