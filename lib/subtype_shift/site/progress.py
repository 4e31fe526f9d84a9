"""Doing the steps of a build side by side, and saying how far they are."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from subtype_shift.locations import usable_cores


def announce(line: str) -> None:
    print(f"{line}\n", end="", file=sys.stderr)  # in one piece, since threads share the terminal


def in_parallel[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """After a failure or Ctrl-C, the jobs that have not started are dropped."""
    with ThreadPoolExecutor(min(4, usable_cores() + 1)) as pool:
        return list(pool.map(work, jobs))
