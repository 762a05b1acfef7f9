import os
from types import SimpleNamespace

import psutil
import pytest

from annlang.engine import machine

GIB = 2**30


@pytest.fixture
def limit(tmp_path, monkeypatch):
    """A machine of 64 cores and 100 GiB, and a way to write its control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GIB))
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


def test_without_limits_the_whole_machine_is_there(limit):
    assert (machine.available_cores(), machine.free_memory()) == (64, 100 * GIB)
    limit({"memberships": "0::/", "cpu.max": "max 100000", "memory.max": "max", "memory.current": GIB})
    assert (machine.available_cores(), machine.free_memory()) == (64, 100 * GIB)


def test_the_limits_of_a_group_above_apply_and_cached_files_give_way(limit):
    limit({"memberships": "0::/job/step", "job/step/cpu.max": "max 100000", "job/cpu.max": "250000 100000"})
    limit({"job/memory.max": 8 * GIB, "job/memory.current": 7 * GIB, "job/memory.stat": f"inactive_file {4 * GIB}"})
    assert (machine.available_cores(), machine.free_memory()) == (3, 5 * GIB)


def test_a_container_of_the_first_version_sees_its_group_as_the_root(limit):
    limit({"memberships": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc"})
    limit({"cpu,cpuacct/cpu.cfs_quota_us": 50000, "cpu,cpuacct/cpu.cfs_period_us": 100000})
    limit({"memory/memory.limit_in_bytes": 2 * GIB, "memory/memory.usage_in_bytes": GIB})
    assert (machine.available_cores(), machine.free_memory()) == (1, GIB)


def test_joint_controllers_are_found_in_either_order(limit, tmp_path):
    limit({"memberships": "4:cpuacct,cpu:/job"})
    limit({"cpu,cpuacct/job/cpu.cfs_quota_us": 200000, "cpu,cpuacct/job/cpu.cfs_period_us": 100000})
    (tmp_path / "cpu").symlink_to("cpu,cpuacct")
    assert machine.available_cores() == 2


def test_the_memory_above_which_a_job_is_throttled_is_a_limit(limit):
    limit({"memberships": "0::/job", "job/memory.max": "max", "job/memory.high": 2 * GIB, "job/memory.current": 0})
    assert machine.free_memory() == 2 * GIB


def test_what_slurm_granted_counts_without_control_groups(limit, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "4096")
    assert machine.available_cores() == 4
    assert 8 * GIB < machine.free_memory() < 16 * GIB
