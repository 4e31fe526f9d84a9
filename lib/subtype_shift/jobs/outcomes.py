"""How a job ended."""

import time
from typing import TYPE_CHECKING, NamedTuple

from subtype_shift.jobs.job import Job

if TYPE_CHECKING:
    import submitit

SETTLING_SECONDS = 5  # for a result to show on a network file system


class Outcome(NamedTuple):
    job: Job
    fault: str | None


def outcome(job: Job, ended: "submitit.Job") -> Outcome:
    """Of a process that is no longer running. submitit's own `result` would wait for ever on one
    that was killed."""
    from submitit.core.utils import UncompletedJobError

    log = f"Its log is {ended.paths.stdout}"
    give_up = time.monotonic() + SETTLING_SECONDS
    while not ended.paths.result_pickle.exists() and time.monotonic() < give_up:
        time.sleep(0.5)
    if not ended.paths.result_pickle.exists():
        return Outcome(job, f"It was killed or cancelled. Run the same command to resume. {log}")
    try:
        return Outcome(job, ended.results()[0])
    except UncompletedJobError as error:
        cause = str(error).partition("\n----------------------\nYou can check")[0].strip()
        return Outcome(job, f"{cause.splitlines()[-1]} {log}")
