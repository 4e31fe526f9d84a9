"""How a job ended."""

from typing import TYPE_CHECKING, NamedTuple

from subtype_shift.launching.jobs import Job

if TYPE_CHECKING:
    import submitit


class Outcome(NamedTuple):
    job: Job
    fault: str | None


def outcome(job: Job, ended: "submitit.Job") -> Outcome:
    """Of a process that is no longer running. submitit's own `result` would wait for ever on one
    that was killed."""
    from submitit.core.utils import UncompletedJobError

    log = f"Its log is {ended.paths.stdout}"
    if not ended.paths.result_pickle.exists():
        return Outcome(job, f"It was killed or cancelled. Run the same command to resume. {log}")
    try:
        return Outcome(job, ended.results()[0])
    except UncompletedJobError as error:
        cause = str(error).partition("\n----------------------\nYou can check")[0].strip()
        return Outcome(job, f"{cause.splitlines()[-1]} {log}")
