"""What `import minitf` adds to `import numpy`. To run this alone: python -m benchmarks.footprint"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

RUNS = 30

# Linux's `ru_maxrss` starts from the parent's size, so ask /proc where there is one.
PROBE = """
import os, resource, sys, time, numpy

def megabytes():
    if os.path.exists("/proc/self/statm"):
        with open("/proc/self/statm") as pages:
            return int(pages.read().split()[1]) * resource.getpagesize() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # in bytes, on macOS

before, start = megabytes(), time.thread_time()  # the process's would count BLAS's idle threads
import minitf
print(1000 * (time.thread_time() - start), megabytes() - before)
"""


def import_cost() -> tuple[float, float]:
    """Milliseconds of CPU time and resident megabytes: the least of many new processes.

    The first process fills a bytecode cache, and other work on the machine can only add time.
    """
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-c", PROBE]
        runs = [subprocess.check_output(command, env=env).split() for _ in range(1 + RUNS)]
    milliseconds, megabytes = (min(map(float, column)) for column in zip(*runs[1:]))
    return milliseconds, megabytes


def report() -> None:
    milliseconds, megabytes = import_cost()
    print(
        f"`import minitf` adds {milliseconds:.0f} ms and {megabytes:.1f} MB to `import numpy`. "
        "The targets are 50 ms and 10 MB."
    )


if __name__ == "__main__":
    report()
