"""One library in a process of its own, so that no two thread pools share one."""

from __future__ import annotations

import functools
import importlib
import multiprocessing
import os
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from benchmarks.workloads import Kernel, Training

TURN_SECONDS = 0.1
CHECKED_STEPS = 3  # the loss after a few steps depends on the gradients and the updates too

_run: Callable[[], Any]  # in a worker: the workload that is being timed


class Worker:
    def __init__(self, library: str, threads: int) -> None:
        self.library = library
        os.environ["OMP_NUM_THREADS"] = str(threads)  # every library here obeys it, at import
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process.submit(int).result()  # start it now, while the variable is set

    def prepare(self, workload: Kernel | Training) -> np.ndarray:
        """Set the workload up, and return its result."""
        return self._process.submit(_prepare, self.library, workload).result()

    def time(self) -> float:
        """Seconds for one run, averaged over a turn."""
        return self._process.submit(_time).result()


def _prepare(library: str, workload: Kernel | Training) -> np.ndarray:
    global _run
    module = importlib.import_module(f"benchmarks.libraries.with_{library}")
    arrays = [module.native(array) for array in workload.arrays()]
    if isinstance(workload, Kernel):
        _run = functools.partial(module.KERNELS[workload.op], *arrays)
    else:
        _run = module.training(*arrays)
    return np.asarray([_run() for _ in range(CHECKED_STEPS)][-1])


def _time() -> float:
    timer = timeit.Timer(_run)
    count = max(3, int(TURN_SECONDS / (timer.timeit(3) / 3)))  # which also wakes the threads
    return timer.timeit(count) / count
