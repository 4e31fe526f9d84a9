"""Three jobs on Slurm: one is killed, one is pre-empted and one diverges."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from subtype_shift.jobs.job import jobs_of
from subtype_shift.study import Study
from subtype_shift.study.parameters import read_parameter_file
from subtype_shift.training.machine import Machine

study = Study.from_values(read_parameter_file(Path(sys.argv[1])))
killed, preempted, _ = jobs_of(study, Machine(), train=True, sweep=False)
logs = study.store / "jobs"


def launcher(*options):
    command = ["train", "-f", sys.argv[1], "--executor", "slurm", "--device", "cpu", *options]
    return subprocess.Popen(
        [sys.executable, "-m", "subtype_shift", *command], stderr=subprocess.PIPE, text=True
    )


def wait_until_watching(process):
    """Return the id of the array that a launcher says it is waiting for."""
    while "Waiting for Slurm" not in (line := process.stderr.readline()):
        assert process.poll() is None
    return line.split()[-1]


def signal_once_under_way(task, signal):
    """When the task's log shows that an epoch has been saved."""
    while not (found := [p for p in logs.glob(f"*_{task}_0_log.out") if "epoch=" in p.read_text()]):
        time.sleep(0.05)
    job = found[0].name.removesuffix("_0_log.out")
    # Aimed at the whole job, KILL comes after a grace period, in which a fast machine finishes.
    subprocess.run(["scancel", "--signal", signal, f"{job}.0"], check=True)
    return job


def first_steps(job_pattern):
    """The step at which each start of the job began."""
    text = "".join(path.read_text() for path in sorted(logs.glob(f"{job_pattern}_0_log.out")))
    return [int(step) for step in re.findall(r"small_cnn:[^\n]*\| (\d+)/\d+ \[00:00<\?", text)]


refused = launcher("--slurm", "partition=nowhere").communicate()[1]
assert "Slurm refused" in refused and "partition" in refused, refused

barred = launcher("--slurm", "partition=members", "--slurm", "account=guest")
barred = barred.communicate(timeout=120)[1]
assert "Slurm would never start it" in barred, barred

# From here on, as if from inside another job, whose variables contradict the request.
os.environ |= {"SLURM_JOB_ID": "999", "SLURM_MEM_PER_CPU": "1", "SLURM_MEM_PER_NODE": "2"}
# The jobs are held until the second launcher watches them, however slowly it starts.
first = launcher("--slurm", "hold")
array = wait_until_watching(first)
first.kill()  # as when a login drops; the next launcher must take the same jobs over
second = launcher()
assert wait_until_watching(second) == array
subprocess.run(["scontrol", "release", array], check=True)
killed_id, preempted_id = signal_once_under_way(0, "KILL"), signal_once_under_way(1, "USR2")
report = second.communicate()[1]
assert second.returncode == 1 and "2 of 3 jobs failed" in report, report
assert "killed or cancelled" in report and "diverged" in report, report
assert len(list(logs.glob("*_log.out"))) == 3
assert killed.study.missing() and not preempted.study.missing()
assert first_steps(preempted_id)[0] == 0 < first_steps(preempted_id)[-1], first_steps(preempted_id)

# Slurm 23.11 and later pass cpus-per-task on to srun, as this does for earlier ones.
own_node = "--slurm", "exclusive", "--slurm", "export=ALL,SRUN_CPUS_PER_TASK=1"
report = launcher(*own_node).communicate()[1]
assert not list(logs.glob("*_*_1_log.out")), "a job was started twice"
assert "1 of 2 jobs failed" in report and not killed.study.missing(), report
assert max(first_steps("*_0")) > 0
