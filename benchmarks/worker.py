"""One library in a process of its own, so that no two thread pools share one."""

from __future__ import annotations

import functools
import importlib
import multiprocessing
import os
import re
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workloads import Kernel, Workload

TURN_SECONDS = 0.05
CHECKED_STEPS = 3  # the loss after a few steps depends on the gradients and the updates too
CHECKED_VALUES = 100_000  # spread over the result

_run: Callable[[], Any] | None = None  # in a worker: the workload that is being timed
_between: Callable[[], Any] | None = None  # and what happens, untimed, between its runs


class Worker:
    def __init__(self, library: str, threads: int) -> None:
        self.library = library
        os.environ["OMP_NUM_THREADS"] = str(threads)  # read at import; JAX always takes every core
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process.submit(int).result()  # start it now, while the variable is set

    def prepare(self, workload: Workload) -> tuple[np.ndarray, int] | None:
        """Set the workload up. Return a sample of its result and its size, if it can be run."""
        return self._process.submit(_prepare, self.library, workload).result()

    def time(self) -> float:
        """Seconds for one run, averaged over a turn."""
        return self._process.submit(_time).result()

    def peak_megabytes(self) -> float:
        """Of the whole process so far."""
        return self._process.submit(_peak_megabytes).result()

    def close(self) -> None:
        self._process.shutdown()


def _prepare(library: str, workload: Workload) -> tuple[np.ndarray, int] | None:
    global _run, _between
    _run = _between = None
    module = importlib.import_module(f"benchmarks.libraries.with_{library}")
    arrays = [module.native(array) for array in workload.arrays()]
    if not isinstance(workload, Kernel):
        _run = module.network(workload, *arrays)
        if workload.disturbance == "matmul":
            _between = functools.partial(np.matmul, *[np.ones((256, 256), np.float32)] * 2)
    elif workload.op in module.KERNELS:
        _run = functools.partial(module.KERNELS[workload.op], *arrays)
    if _run is None:
        return None
    for _ in range(CHECKED_STEPS):
        result = _run()
    values = np.asarray(result).ravel()
    return values[:: values.size // CHECKED_VALUES + 1].copy(), values.size


def _time() -> float:
    assert _run
    if _between:
        timer = timeit.Timer(_run, _between)
        return sum(timer.repeat(10, 1)) / 10
    timer, seconds, count = timeit.Timer(_run), 0.0, 1
    warm = time.perf_counter() + TURN_SECONDS / 4  # the caches and the threads have gone cold
    while time.perf_counter() < warm:
        seconds = timer.timeit(1)
    count = max(count, int(TURN_SECONDS / seconds))
    return timer.timeit(count) / count


def _peak_megabytes() -> float:
    status = Path("/proc/self/status")  # getrusage would report the parent's peak, if higher
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) / 1024 if peak else float("nan")
