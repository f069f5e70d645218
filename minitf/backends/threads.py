"""How many threads the compiled kernels may use."""

from __future__ import annotations

import math
import os
from pathlib import Path

MAX_THREADS = 1024  # OpenMP ends the process if the system refuses it a thread


def default_thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, or else the cores that this process may use."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # "4,2" lists levels
    if requested.isdecimal() and int(requested) > 0:
        return min(int(requested), MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.ceil(min(cores or 1, container_quota())))


def container_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that Linux control groups allow us, or infinity.

    A container limited to two cores still sees every core of its host. One thread for each of
    those would use up the quota at once, and then stall.
    """
    quota = math.inf
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):  # the limit of an enclosing group binds too
            quota = min(quota, _group_quota(root / "sys/fs/cgroup" / controllers / level))
    return quota


def _group_quota(folder: Path) -> float:
    version_2 = _read(folder / "cpu.max").split()
    version_1 = [_read(folder / name) for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    try:
        allowed, period = map(int, version_2 or version_1)
    except ValueError:  # "max", or no such files
        return math.inf
    return allowed / period if allowed > 0 and period > 0 else math.inf


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
