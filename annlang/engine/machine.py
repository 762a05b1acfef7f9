"""The cores and memory that this process may use, which in a container or a cluster's job are not the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_MEGABYTE = 2**20

is_command = False  # the `annlang` command sets it: the process is then annlang's own, and not a guest in a program


def available_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        allowance = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if len(allowance) == 2:
            limits.append(math.ceil(allowance[0] / allowance[1]))
    if granted := _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE"):
        limits.append(granted)
    return max(1, min(limits))


def free_memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        for limit in _numbers(group / "memory.max", group / "memory.high", group / "memory.limit_in_bytes"):
            used = sum(_numbers(group / "memory.current", group / "memory.usage_in_bytes"))
            limits.append(limit - max(0, used - _cached(group)))
    if granted := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        limits.append(granted * _MEGABYTE - psutil.Process().memory_info().rss)
    return max(0, min(limits))


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's group and those above it, in either version of cgroups: the limits of each apply."""
    for line in _text(_MEMBERSHIPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            # Systems list joint controllers in either order, and link each one's own name to their folder.
            for folder in {controllers, controller} if controllers else {""}:
                yield from (_CONTROL_GROUPS / folder / place for place in (group, *group.parents))


def _cached(group: Path) -> int:
    """Files kept in memory count as used, but give way when it is needed."""
    figures = dict(line.split() for line in _text(group / "memory.stat").splitlines())
    return sum(int(figures.get(f"total_{kind}", figures.get(kind, 0))) for kind in ("active_file", "inactive_file"))


def _numbers(*files: Path) -> list[int]:
    """No limit is written as `max` or -1, which are left out."""
    return [int(word) for file in files for word in _text(file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0
