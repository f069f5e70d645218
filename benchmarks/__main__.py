"""Time each workload in each library, in turns, and print ratios of the medians."""

from __future__ import annotations

import argparse
import statistics
import time

import numpy as np

import minitf as tf
from benchmarks.worker import Worker
from benchmarks.workloads import WORKLOADS

SETTLE_SECONDS = 0.15  # idle threads spin for about this long, and would slow the next turn


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the rows that contain this text")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()

    threads = tf.get_num_threads()
    lineup = [("minitf", threads), ("numpy", threads), ("torch", threads), ("minitf", 1)]
    workers = [Worker(*entry) for entry in lineup]
    print(f"float32, {threads} threads. Ratios are minitf's time over the other's.\n")
    print("| workload | minitf, us | / NumPy | / PyTorch | gain from threads |")
    print("|---|--:|--:|--:|--:|")
    for workload in (each for each in WORKLOADS if options.only in each.label):
        ours, *theirs = [worker.prepare(workload) for worker in workers]
        for result in theirs:
            np.testing.assert_allclose(ours, result, 1e-3, 1e-5, err_msg=workload.label)
        turns = [[_turn(worker) for worker in workers] for _ in range(options.turns)]
        mine, numpy, torch, serial = map(statistics.median, zip(*turns))
        ratios = " | ".join(f"{ratio:.2f}" for ratio in (mine / numpy, mine / torch, serial / mine))
        print(f"| {workload.label} | {mine * 1e6:,.1f} | {ratios} |", flush=True)


def _turn(worker: Worker) -> float:
    time.sleep(SETTLE_SECONDS)
    return worker.time()


if __name__ == "__main__":
    main()
