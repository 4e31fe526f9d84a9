"""The GPU check's runner, on small programs in place of its parts."""

import getpass
import importlib
import os
import signal
import sys
from pathlib import Path

import pytest
import torch


@pytest.fixture
def gpu_check(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("gpu_check")


@pytest.fixture
def checked(gpu_check, tmp_path):
    """Gives the exit status and the report, for parts given as Python code."""

    def check(seconds=None, **programs):
        parts = [
            gpu_check.Part(title, (seconds or {}).get(title, 120), ["-c", code])
            for title, code in programs.items()
        ]
        return gpu_check.check(parts, "cuda", tmp_path / "out"), (tmp_path / "out").read_text()

    return check


def test_the_parts_fit_in_eight_minutes_and_name_files_that_exist(gpu_check):
    parts = gpu_check.parts_for("cuda")
    assert sum(part.seconds for part in parts) <= 8 * 60 - 10
    for part in parts:
        (file,) = [argument for argument in part.arguments if argument.endswith(".py")]
        assert (gpu_check.PROJECT / file).exists()


def test_it_goes_on_past_a_part_that_hangs_and_one_that_fails(checked):
    status, report = checked(
        {"slow": 0.2}, slow="import time; time.sleep(600)", bad="1 / 0", good="print('fine')"
    )
    assert status == 1 and "NOT PASSED" in report and "ZeroDivisionError" in report
    for row in ("| slow | TIMED OUT |", "| bad | FAILED with status 1 |", "| good | passed |"):
        assert row in report


@pytest.mark.parametrize("notice", ["Skipped: the peer", "=== 3 passed, 1 skipped in 2s ==="])
def test_a_skip_is_neither_a_pass_nor_a_failure(checked, notice):
    status, report = checked(part=f"print({notice!r})")
    assert status == 0 and "INCOMPLETE" in report and "| part | SKIPPED" in report


def test_an_interrupted_check_keeps_what_it_has(checked, request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    code = f"import os, time; print('so far'); time.sleep(0.2); os.kill({os.getpid()}, 2)"
    status, report = checked(first="pass", second=f"{code}; time.sleep(600)", third="pass")
    assert status == 1 and "so far" in report
    for row in ("| first | passed |", "| second | INTERRUPTED |", "| third | NOT RUN |"):
        assert row in report


def test_the_report_names_no_user_or_folder(checked, gpu_check, monkeypatch):
    monkeypatch.setenv("HOME", "/people/a.lovelace")
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    text = f"/people/a.lovelace/x pytest-of-ada/ adapted {gpu_check.PROJECT}/lib {sys.prefix}/bin"
    status, report = checked(part=f"print({text!r})")
    assert status == 0 and "~/x pytest-of-<user>/ adapted ./lib <python>/bin" in report


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_it_says_so_and_runs_nothing_else(gpu_check, tmp_path, capsys):
    assert gpu_check.check(gpu_check.parts_for("cuda"), "cuda", tmp_path / "out") == 1
    report = (tmp_path / "out").read_text()
    assert "finds no CUDA GPU" in report and "finds no CUDA GPU" in capsys.readouterr().out
    assert report.count("NOT RUN") == 9 and "passed" not in report
