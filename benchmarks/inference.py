"""ONNX models on one thread, beside onnxruntime: speed, time to a first prediction, and memory.

    python -m benchmarks.inference [--turns 15] [--silero FILE] [ROW ...]

Each library has its own process, and is timed from NumPy arrays to NumPy arrays.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import markdown
from benchmarks.measuring import medians
from benchmarks.worker import Worker
from benchmarks.workloads import OnnxModel

LIBRARIES = ("minitf", "onnxruntime")
STARTS = 5  # new processes, after one that fills the caches. Other work can only add time

# Says when the first prediction is done, and then the peak in megabytes after each stage.
PROBE = """
import importlib, json, pickle, sys
from benchmarks.resident import peak_megabytes

workload = pickle.load(sys.stdin.buffer)
library = importlib.import_module(f"benchmarks.libraries.with_{sys.argv[1]}")
if sys.argv[1] == "minitf":  # it leaves the rest of its import until a model is loaded
    import minitf.io.graph_model, minitf.io.loading, minitf.io.onnx.reading
peaks = {"import": peak_megabytes()}
predict = library.onnx_model(workload)
peaks["load"] = peak_megabytes()
predict()
print(flush=True)
for _ in range(10):
    predict()
print(json.dumps(peaks | {"all": peak_megabytes()}))
"""


def rows(folder: Path, silero: Path | None) -> list[OnnxModel]:
    from benchmarks import onnx_models  # with PyTorch, which the workers should not import

    vad, sound = onnx_models.voice_detector(folder)
    return [
        OnnxModel("all-MiniLM-L6-v2, 128 tokens", *onnx_models.minilm(128), 1.1),
        OnnxModel("all-MiniLM-L6-v2, 16 tokens", *onnx_models.minilm(16), 1.3),
        OnnxModel("ResNet-18, batch 1", *onnx_models.resnet18(folder), 1.1),
        OnnxModel("step of a voice detector", vad, sound, 1.5),
        *([OnnxModel("step of silero_vad", silero, sound, 1.5)] if silero else []),
    ]


def speed(workloads: list[OnnxModel], turns: int) -> None:
    markdown.heading(["model", "minitf, µs", "onnxruntime, µs", "target", "ratio"])
    with contextlib.ExitStack() as stack:
        workers = {n: stack.enter_context(contextlib.closing(Worker(n, 1))) for n in LIBRARIES}
        for workload in workloads:
            ours, theirs = medians(workload, workers, turns)[0].values()
            times = map(markdown.microseconds, (ours, theirs))
            ratio = markdown.ratio(ours / theirs, workload.target)
            markdown.row([workload.label, *times, str(workload.target), ratio])


def start(library: str, workload: OnnxModel, cache: Path) -> tuple[float, dict[str, float]]:
    """Seconds from starting a process to its first prediction, and its peaks of memory."""
    settings = {"PYTHONPYCACHEPREFIX": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    env, pipe = os.environ | settings | {"OMP_NUM_THREADS": "1"}, subprocess.PIPE
    command, began = [sys.executable, "-c", PROBE, library], time.perf_counter()
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env) as process:
        assert process.stdin and process.stdout
        with process.stdin:
            pickle.dump(workload, process.stdin)
        process.stdout.readline()
        return time.perf_counter() - began, json.load(process.stdout)


def starting(workloads: list[OnnxModel], cache: Path) -> None:
    """In bold, a load that adds more than twice the file's size to the import."""
    stages = ["import, MB", "loaded, MB", "11 predictions, MB"]
    markdown.heading(["model", "file, MB", "library", "first prediction, s", *stages])
    for workload in workloads:
        size = workload.path.stat().st_size / 2**20
        turns = [[start(name, workload, cache) for name in LIBRARIES] for _ in range(1 + STARTS)]
        for library, runs in zip(LIBRARIES, zip(*turns[1:])):
            seconds, peaks = min(runs, key=lambda run: run[0])
            cells = {stage: f"{peak:.0f}" for stage, peak in peaks.items()}
            if library == "minitf" and peaks["load"] > peaks["import"] + 2 * size:
                cells["load"] = f"**{cells['load']}**"
            markdown.row(
                [workload.label, f"{size:.1f}", library, f"{seconds:.2f}", *cells.values()]
            )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time ONNX models beside onnxruntime.")
    parser.add_argument("only", nargs="*", help="run just the rows that contain one of these")
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--silero", type=Path, metavar="FILE", help="also time silero_vad.onnx")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = rows(Path(folder), options.silero)
        chosen = [row for row in found if any(part in row.label for part in options.only or [""])]
        print("One thread. A ratio is our time over onnxruntime's; bold misses the target.")
        speed(chosen, options.turns)
        starting(chosen, Path(folder))


if __name__ == "__main__":
    main()
