"""Test and time a CUDA GPU in under eight minutes, with no download, and write one report.

Each part is an existing test file or benchmark, run in a process of its own and stopped when its
time is up. This file needs only Python itself, so a missing package is reported like any failure.
"""

import argparse
import getpass
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
MOST_CHARACTERS = 40_000  # of one part's output
# The ways in which a part can end without failing the check.
PASSED, MEASURED, SKIPPED = "passed", "measured", "SKIPPED, in whole or in part"
# A benchmark's line for what it left out, or the count in pytest's last line.
SKIP_NOTICE = re.compile(r"^Skipped: |\b\d+ skipped\b", re.MULTILINE)


class Part(NamedTuple):
    title: str
    seconds: float  # it also gets whatever the parts before it did not use
    arguments: Sequence[str]  # to Python
    success: str = PASSED
    essential: bool = False  # if it fails, no later part can run


class Result(NamedTuple):
    status: str = "NOT RUN"
    seconds: float = 0
    output: str = ""


def parts_for(device: str) -> list[Part]:
    """Their seconds add up to 470."""

    def tests(title: str, seconds: float, file: str, chosen: str) -> Part:
        options = "-v", "-rs", "--tb=short", "--no-header", "--color=no", "-p", "no:cacheprovider"
        return Part(title, seconds, ["-m", "pytest", f"tests/{file}", "-k", chosen, *options])

    def script(title: str, seconds: float, file: str, *options: str) -> Part:
        return Part(title, seconds, [f"benchmarks/{file}", "--device", device, *options], MEASURED)

    resumption = f"{device} and (test_it_learns or test_a_resumed_run)"
    real_or_posed = "cuda" if device == "cuda" else "posed"
    return [
        script("Machine", 30, "describe_machine.py")._replace(success="described", essential=True),
        tests("Agreement with the CPU", 40, "test_gpu.py", "not compiled"),
        tests("Stalls", 25, "test_stalls.py", real_or_posed),
        tests("Learning and resumption", 35, "test_training.py", resumption),
        tests("Graphs", 40, "test_graphs.py", real_or_posed),
        tests("Compiling", 35, "test_gpu.py", "compiled"),
        script("Speed of training", 100, "training.py"),
        script("Speed of training at 224 px", 40, "training.py", "--large"),
        script("Speed of the corruptions", 65, "corruptions.py", "--speed-only"),
        script("Speed of the 224 px pipeline", 60, "pipeline.py", "--speed-only"),
    ]


def run(part: Part, limit: float, device: str, scratch: Path) -> Result:
    """Run a part for at most `limit` seconds, and leave none of its processes behind."""
    settings = {
        "SUBTYPE_SHIFT_TEST_DEVICE": device,
        "PYTHONPATH": os.pathsep.join([str(PROJECT / "lib"), os.environ.get("PYTHONPATH", ".")]),
        "TMPDIR": str(scratch),
        "PYTEST_ADDOPTS": "",
        **dict.fromkeys(("HF_HUB_OFFLINE", "PYTHONUNBUFFERED", "TQDM_DISABLE"), "1"),
    }
    started, log = time.monotonic(), scratch / "output"
    with log.open("wb") as file:  # a pipe would make us wait for every process that held it
        process = subprocess.Popen(
            [sys.executable, *part.arguments],
            cwd=PROJECT,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        code = process.wait(limit)
        status = f"FAILED with status {code}" if code else part.success
    except subprocess.TimeoutExpired:
        status = "TIMED OUT"
    except KeyboardInterrupt:
        status = "INTERRUPTED"
    finally:
        with suppress(ProcessLookupError, PermissionError):  # they have all ended already
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # a hung driver can outlast even that
            process.wait(1)
    output = log.read_text(errors="replace")
    if status == part.success and SKIP_NOTICE.search(output):
        status = SKIPPED
    return Result(status, time.monotonic() - started, shortened(anonymised(output, scratch)))


def anonymised(text: str, scratch: Path) -> str:
    """Without this machine's name, the user's name, or the folders that may hold them."""
    folders = {
        Path.home(): "~",
        PROJECT: ".",
        scratch: "<scratch>",
        **dict.fromkeys(map(Path, (sys.prefix, sys.base_prefix)), "<python>"),
    }
    names = {str(form): label for path, label in folders.items() for form in (path, path.resolve())}
    names |= dict.fromkeys((platform.node(), platform.node().partition(".")[0]), "<host>")
    with suppress(KeyError, OSError):  # a container's user may have no name
        names[getpass.getuser()] = "<user>"
    for name in sorted(set(names) - {"", "/"}, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", names[name], text)
    return text


def shortened(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    return (
        f"{text[: MOST_CHARACTERS // 2]}\n[the middle is left out]\n{text[-MOST_CHARACTERS // 2 :]}"
    )


def stops_the_rest(part: Part, result: Result) -> bool:
    return part.essential and result.status.startswith("FAILED")


def failures(results: dict[str, Result], parts: Sequence[Part]) -> list[str]:
    return [p.title for p in parts if results[p.title].status not in (p.success, SKIPPED)]


def summary(results: dict[str, Result], parts: Sequence[Part], device: str) -> str:
    failed = failures(results, parts)
    skipped = [title for title, result in results.items() if result.status == SKIPPED]
    causes = [results[p.title] for p in parts if stops_the_rest(p, results[p.title])]
    if causes:
        verdict = "NOTHING WAS CHECKED. " + causes[0].output.strip().rpartition("\n")[2]
    elif failed:
        verdict = f"NOT PASSED. These parts failed or did not finish: {', '.join(failed)}."
    elif skipped:
        verdict = f"INCOMPLETE. Nothing failed, but these had skips: {', '.join(skipped)}."
    else:
        verdict = "Every test passed, and every benchmark ran."
    heading = (
        "GPU check" if device == "cuda" else "REHEARSAL ON THE CPU: no GPU was tested or timed"
    )
    rows = [f"| {title} | {r.status} | {r.seconds:.0f} |" for title, r in results.items()]
    table = ["| Part | Result | Seconds |", "|---|---|--:|", *rows]
    return "\n".join([f"# subtype-shift: {heading}", "", verdict, "", *table, ""])


def check(parts: Sequence[Part], device: str, out: Path) -> int:
    """Run the parts and return the exit status. The report is rewritten after each part."""
    results = {part.title: Result() for part in parts}

    def write() -> None:
        sections = [f"\n## {title}\n\n{r.output}" for title, r in results.items() if r.output]
        out.write_text(summary(results, parts, device) + "".join(sections), encoding="utf-8")

    write()
    deadline = time.monotonic()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            for part in parts:
                deadline += part.seconds
                print(f"{part.title} ...", end=" ", flush=True)
                result = run(part, deadline - time.monotonic(), device, Path(scratch))
                results[part.title] = result
                write()
                print(result.status)
                if stops_the_rest(part, result) or result.status == "INTERRUPTED":
                    break
        except KeyboardInterrupt:  # between two parts
            write()
    print(f"\n{summary(results, parts, device)}\nThe whole report is in {out}.")
    return int(bool(failures(results, parts)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu-check.txt"), help="the report")
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda", help="cpu rehearses without a GPU"
    )
    options = parser.parse_args()
    try:
        options.out.write_text("")
    except OSError as error:
        parser.error(f"cannot write {options.out}: {error.strerror}")
    for ending in (signal.SIGTERM, signal.SIGHUP):  # as for Ctrl-C, unless under nohup
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    sys.exit(check(parts_for(options.device), options.device, options.out))
