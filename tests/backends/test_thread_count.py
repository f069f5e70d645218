"""How many threads there are by default, inside containers too."""

import math
import os

import pytest

import minitf as tf
from minitf.backends import threads

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}
V1_QUOTA = "cpu,cpuacct/cpu.cfs_quota_us"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("", {}, math.inf),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/a/b", {"a/cpu.max": "200 100", "a/b/cpu.max": "400 100"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "300 100", "other/cpu.max": "100 100"}, 3),
        ("0::/", {"cpu.max": "nonsense"}, math.inf),
        ("5:memory:/\n4:cpu,cpuacct:/docker/abc", V1 | {V1_QUOTA: "200000\n"}, 2),
        ("4:cpu,cpuacct:/", V1 | {V1_QUOTA: "-1\n"}, math.inf),
    ],
)
def test_container_quota(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads.container_quota(tmp_path) == expected


@pytest.mark.parametrize(
    ("requested", "quota", "expected"),
    [
        ("3", 1, 3),
        (" 4,2", math.inf, 4),
        ("99999", math.inf, threads.MAX_THREADS),
        ("", math.inf, 8),
        ("0", 16, 8),
        ("many", 1.5, 2),
        ("-2", 0.1, 1),
    ],
)
def test_default_on_eight_cores(monkeypatch, requested, quota, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", requested)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    monkeypatch.setattr(threads, "container_quota", lambda: quota)
    assert threads.default_thread_count() == expected


@pytest.mark.parametrize(
    ("count", "error"), [(0, ValueError), (10**6, ValueError), (1.5, TypeError), (True, TypeError)]
)
def test_a_bad_count_changes_nothing(count, error):
    before = tf.get_num_threads()
    with pytest.raises(error, match=f"setNumThreads.*but got {count}"):
        tf.set_num_threads(count)
    assert tf.get_num_threads() == before
