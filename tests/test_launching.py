import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter

import pytest
import timm
import torch

from subtype_shift.cli import main
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.jobs import local, plan, slurm
from subtype_shift.jobs.job import jobs_of
from subtype_shift.locations import PROJECT
from subtype_shift.runs.recipes import LARGE
from subtype_shift.scorecard import paper
from subtype_shift.scorecard import verdicts as scorecard
from subtype_shift.study import Study
from subtype_shift.study.parameters import read_parameter_file
from subtype_shift.training.machine import Machine

PAPER = PROJECT / "params/paper.yml"


def paper_jobs():
    return jobs_of(Study.from_values(read_parameter_file(PAPER)), Machine(), train=True, sweep=True)


def test_the_papers_grid_has_every_run_that_the_scorecard_asks_for():
    jobs = paper_jobs()
    table_1 = {(j.study.benchmark, *j.study.models) for j in jobs if j.title.count(" ") == 1}
    assert table_1 - {("imagenet25", "resnet50.a1_in1k")} == set(paper.widest("seen_ece").cells)
    assert Counter(j.study.specs[0].protocol for j in jobs) == {
        "direct": 27,
        "two_stage": 12,
        "frozen": 1,
    }
    for command in {
        line for claim in paper.statements() for line in scorecard.commands(claim, done=())
    }:
        settings = dict(re.findall(r"-p (\w+) (\S+)", command))
        asked = jobs_of(Study.from_values(settings), Machine(), train=True, sweep=False)
        assert {job.key for job in asked} <= {job.key for job in jobs}, command


def test_a_slurm_job_survives_a_warning_signal_while_it_starts():
    code = "import os, signal; os.kill(os.getpid(), signal.SIGUSR2); print('alive')"
    assert subprocess.check_output([*shlex.split(slurm.PYTHON), "-c", code]) == b"alive\n"


def test_a_dry_run_lists_jobs_and_missing_data_and_does_nothing(tmp_path, capsys):
    assert main(["train", "-f", str(PAPER), "--dry-run", "--runs-dir", str(tmp_path)]) == 0
    text = capsys.readouterr().out
    assert (text.count("no data"), text.count("finished"), text.count("Missing data")) == (36, 4, 4)
    assert re.search(r"36 of 40 jobs are left: about [\d.]+ GPU-hours.\nBasis:", text)
    assert not list(tmp_path.iterdir())


def test_the_estimate_follows_its_basis():
    (vit,) = (job for job in paper_jobs() if job.title == "living17 vit_b_16")
    by_hand = 40_000 * 90 / 2100 + (40_000 / 9 * 90 + 2 * 40_000 + 76 * 2000) / 1000
    assert plan.gpu_hours(vit, 40_000) == pytest.approx(by_hand / 3600)


def test_the_estimate_is_near_a_training_that_was_timed():
    """On an H100, the five architectures took 24 minutes for 90 epochs of 9,900 images."""
    study = Study(benchmark="tiny-imagenet", image_size=224, models=list(LARGE))
    jobs = jobs_of(study, Machine(), train=True, sweep=False)
    assert 60 * sum(plan.gpu_hours(job, 9900) for job in jobs) == pytest.approx(24, rel=0.15)


def test_an_untimed_model_is_scaled_by_its_operations():
    (spec,) = Study(models=["resnet152"]).specs  # 11.5 billion multiplications, against 4.1
    assert plan._rates(spec)[0] == pytest.approx(3900 * 4.1 / 11.5, rel=0.02)


@pytest.mark.parametrize(
    "grid, message",
    [
        ([{"modle": "x"}], "entry 1 of grid.*'models'"),
        ([{}, {"grid": []}], "entry 2"),
        ("x", "grid"),
    ],
)
def test_a_bad_grid_names_the_entry(grid, message):
    with pytest.raises(SubtypeShiftError, match=message):
        Study.from_values({"grid": grid})


def grid_file(study, path, *entries):
    path.write_text(json.dumps(study.model_dump(mode="json") | {"grid": entries}))
    return str(path)


@pytest.mark.parametrize("how", ["--executor inline", "--executor local --jobs 2"])
def test_a_failed_job_stops_no_other_and_finished_ones_are_skipped(
    tiny_study, tmp_path, capsys, how
):
    entries = {"benchmark": "living17"}, {"learning_rate": 1e6}, {"seed": 1}
    command = ["train", "-f", grid_file(tiny_study, tmp_path / "p.yml", *entries), *how.split()]
    assert main([*command, "--device", "cpu"]) == 1
    report = capsys.readouterr().err.partition("error: ")[2]
    assert re.search(r"2 of 4 jobs failed.*living17.*no ImageNet-1K.*diverged", report, re.S)
    assert not tiny_study.missing() and not tiny_study.varied(seed=1).missing()
    assert main([*command, "--dry-run"]) == 0
    assert "2 of 4 jobs are left" in capsys.readouterr().out


def test_a_run_on_other_images_is_not_taken_for_finished(tiny_study, tmp_path, capsys):
    command = ["train", "-f", grid_file(tiny_study, tmp_path / "p.yml")]
    (tmp_path / "rest.txt").write_text("train/n01629819_0\ntest/n01629819_val_0\n")
    assert main([*command, "--leave-out", str(tmp_path / "rest.txt")]) == 0
    assert main(command) == 1 and "other images than --data" in capsys.readouterr().err


def test_train_repairs_a_damaged_manifest(study, tmp_path):
    (study.runs()[0].folder.parent / "split_manifest.json").write_text("{")
    assert main(["train", "-f", grid_file(study, tmp_path / "p.yml")]) == 0
    assert len(study.runs()[0].manifest.supertypes) == 10


@pytest.mark.parametrize(
    "device, visible, expected",
    [
        ("auto", "", ["0", "1"]),
        ("cuda", "5,7", ["5", "7"]),
        ("cuda:1", "5,7", ["7"]),
        ("cpu", "", []),
    ],
)
def test_local_jobs_get_a_gpu_each(monkeypatch, device, visible, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local._gpus(device) == expected


@pytest.mark.parametrize(
    "account, partitions, reason, hopeless",
    [
        ("lab", "gpu", "InvalidAccount", True),
        ("(null)", "gpu", "InvalidAccount", False),
        ("lab", "gpu", "InvalidQOS", True),
        ("lab", "gpu", "Job's account not known, so it can't use this partition", True),
        ("lab", "gpu", "Job's QOS not permitted to use this partition (gpu allows a not b)", True),
        ("lab", "gpu", "AssocMaxWallDurationPerJobLimit", True),
        ("lab", "gpu", "QOSMaxGRESPerUser", False),
        ("lab", "gpu,short", "PartitionTimeLimit", False),
        ("lab", "gpu", "Priority", False),
    ],
)
def test_only_a_job_that_can_never_start_is_given_up(account, partitions, reason, hopeless):
    assert slurm.Queued(account, partitions, reason).never_starts == hopeless


def test_what_offline_nodes_need_is_fetched_before_slurm_is_asked(tmp_path, monkeypatch, capsys):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    monkeypatch.setattr(slurm, "run_on_slurm", None)
    options = "-p benchmark glyphs -p models resnet18.a1_in1k --executor slurm --runs-dir"
    assert main(["train", *options.split(), str(tmp_path)]) == 1
    assert "Could not fetch timm/resnet18.a1_in1k" in capsys.readouterr().err


@pytest.mark.skipif(
    not (shutil.which("sbatch") and shutil.which("slurmd", path="/usr/sbin")),
    reason="Debian's slurmctld, slurmd, slurm-client and munge are not installed",
)
def test_on_a_real_slurm(tiny_study, tmp_path):
    """slurm_scenario.py has the steps, since they must run beside the cluster."""
    study = tiny_study.varied(epochs=25)
    entries = {"seed": 1}, {"learning_rate": 1e6}
    scenario = [
        sys.executable,
        PROJECT / "tests/slurm_scenario.py",
        grid_file(study, tmp_path / "p.yml", *entries),
    ]
    result = subprocess.run(
        [PROJECT / "scripts/with-slurm", *scenario],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert result.returncode == 0, result.stderr
    assert [len(study.varied(seed=seed).runs()[0].record.history) for seed in (0, 1)] == [25, 25]
