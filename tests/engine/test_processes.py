"""The command forks workers for quick folds."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from synthetic import followed, write_study_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# The command, but with every fit counted as quick, however busy this machine is. It tells of each fork.
EAGER = """
import os
from annlang.cli import main
from annlang.engine import processes
processes.QUICK, processes.PATIENCE, processes.WORTH_A_PROCESS = 1e3, 1e3, 1e-6
os.register_at_fork(before=lambda: os.write(2, b"forked\\n"))
main()
"""
STUDY = 'data "values.tsv"; labels "samples.csv"; target survival time event; covariates age; panel 3; roundrobin 3'


@pytest.fixture
def folder(tmp_path):
    write_study_files(tmp_path, *followed())
    return tmp_path


def start(folder, more, jobs):
    call = [sys.executable, "-c", EAGER, "run", "-e", f"{STUDY}; {more}", "--no-report", "--jobs", jobs, "--out", jobs]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(call, cwd=folder, text=True, start_new_session=True, **pipes)


def test_results_do_not_depend_on_the_workers(folder):
    found = []
    for jobs, forks in (("1", 0), ("3", 3)):
        with start(folder, "validate 3 x2; curve genes 2; against random 3; permute 3", jobs) as process:
            assert process.communicate()[1].count("forked") == forks
        summary = json.loads((folder / jobs / "results.json").read_text())
        found.append([(folder / jobs / "predictions.csv").read_bytes(), summary["curves"], summary["permutation"]])
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("victim", "sent", "status", "said"),
    [
        ("all", "SIGINT", 130, "Interrupted"),  # Ctrl-C in a terminal
        ("command", "SIGTERM", 130, "Interrupted"),
        ("command", "SIGKILL", -9, ""),
        ("worker", "SIGKILL", 2, "A worker was killed"),
    ],
)
def test_no_worker_outlives_the_command(folder, victim, sent, status, said):
    with start(folder, "validate 3; permute 100000", "2") as process:
        while process.poll() is None and not (folder / "2/.permutations").exists():
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children()
        os.kill({"all": -process.pid, "command": process.pid, "worker": workers[0].pid}[victim], signal.Signals[sent])
        messages = process.communicate(timeout=60)[1]  # the workers hold this pipe too, so it ends only with them
    assert (len(workers), process.returncode) == (2, status)
    assert said in messages
    assert "Traceback" not in messages
