"""The time of one prediction by exported C, beside onnxruntime's, on one thread.

    python -m benchmarks.exported [--compiler clang] [--cpu-time]

The CNN is that of examples/fashion_mnist.py. Both sides must agree on the outputs. The C is called
from a loop in C. onnxruntime is called from Python with its arrays bound beforehand, and it uses
the widest vectors that the processor has.
"""

from __future__ import annotations

import argparse
import ctypes
import math
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import minitf as tf
from benchmarks import markdown

L = tf.layers
CALLS = 200  # in one turn
AVX2 = ("-mavx2", "-mfma")
REPEAT = """int predict(const float *, float *);
void repeat(const float *x, float *y, int calls) { while (calls--) predict(x, y); }
"""


def mlp() -> Any:
    hidden = [L.dense(units, activation="relu") for units in (128, 64)]
    return tf.sequential([tf.input([784]), *hidden, L.dense(10, activation="softmax")])


def cnn() -> Any:
    layers: list[Any] = [tf.input([28, 28, 1])]
    for filters in (16, 32):
        layers += [L.conv2d(filters, 3, padding="same"), L.max_pooling2d(2), L.relu()]
    layers += [L.flatten(), L.dense(128, activation="relu"), L.dense(10, activation="softmax")]
    return tf.sequential(layers)


ROWS = [  # with the most that our time may be, over onnxruntime's
    ("MLP 784-128-64-10", mlp, (), 1.0),
    ("CNN for digits", cnn, (), 2.5),
    ("CNN for digits, with AVX2", cnn, AVX2, 1.2),
]


def as_onnx(model: Any, x: np.ndarray) -> bytes:
    """The network as one would write it for ONNX, with channels first and no transposes."""
    nodes, weights = list[Any](), list[Any]()

    def add(op: str, *arrays: np.ndarray, **attributes: Any) -> None:
        names = [f"w{len(weights) + i}" for i in range(len(arrays))]
        weights.extend(map(numpy_helper.from_array, arrays, names))
        inputs, outputs = [f"t{len(nodes)}", *names], [f"t{len(nodes) + 1}"]
        nodes.append(helper.make_node(op, inputs, outputs, **attributes))

    image = None  # the shape of the last one, until a dense layer has read it
    for layer in model.layers:
        kind, arrays = type(layer).__name__, [w.numpy() for w in layer.weights]
        if kind == "Conv2D":
            add("Conv", arrays[0].transpose(3, 2, 0, 1), arrays[1], pads=[1] * 4)
        elif kind == "MaxPooling2D":
            add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
            image = layer.output.shape[1:]
        elif kind == "Dense":
            kernel, bias = arrays
            if image:
                kernel = kernel.reshape(*image, -1).transpose(2, 0, 1, 3).reshape(kernel.shape)
            add("Gemm", kernel, bias)
            add(layer.get_config()["activation"].title())
            image = None
        else:
            add({"ReLU": "Relu", "Flatten": "Flatten"}[kind])
    first = helper.make_tensor_value_info("t0", TensorProto.FLOAT, np.moveaxis(x, -1, 1).shape)
    last = helper.make_tensor_value_info(f"t{len(nodes)}", TensorProto.FLOAT, [1, 10])
    graph = helper.make_graph(nodes, "network", [first], [last], weights)
    opsets = [helper.make_opsetid("", 17)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def with_onnxruntime(model: Any, x: np.ndarray) -> Callable[[], np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(as_onnx(model, x), options, ["CPUExecutionProvider"])
    binding, y = session.io_binding(), np.zeros((1, 10), np.float32)
    binding.bind_cpu_input("t0", np.moveaxis(x, -1, 1))
    binding.bind_output(session.get_outputs()[0].name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)

    def run() -> np.ndarray:
        for _ in range(CALLS):
            session.run_with_iobinding(binding)
        return y

    return run


def with_c(
    model: Any, x: np.ndarray, compiler: list[str], folder: Path
) -> Callable[[], np.ndarray]:
    tf.export(model, x, folder / "model.c")
    (folder / "repeat.c").write_text(REPEAT)
    command = [*compiler, "-O2", "-shared", "-fPIC", "model.c", "repeat.c", "-o", "model.so", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    repeat, y = ctypes.CDLL(str(folder / "model.so")).repeat, np.zeros((1, 10), np.float32)

    def run() -> np.ndarray:
        repeat(ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(y.ctypes.data), CALLS)
        return y

    return run


def seconds(model: Any, compiler: list[str], turns: int, clock: Callable[[], float]) -> list[float]:
    """Ours and onnxruntime's: the least of the turns that they take."""
    random = np.random.default_rng(0)
    model.set_weights([w + random.normal(0, 0.01, w.shape) for w in model.get_weights()])
    x = random.random((1, *model.inputs[0].shape[1:]), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        runs = [with_c(model, x, compiler, Path(folder)), with_onnxruntime(model, x)]
    for run in runs:
        np.testing.assert_allclose(run(), model.predict(x).numpy(), rtol=1e-4)
    least = [math.inf] * len(runs)
    for _ in range(turns):
        for i, run in enumerate(runs):
            start = clock()
            run()
            least[i] = min(least[i], (clock() - start) / CALLS)
    return least


def has_avx2(compiler: str) -> bool:
    command = [compiler, "-march=native", "-dM", "-E", "-x", "c", "-"]
    macros = subprocess.run(command, input="", capture_output=True, text=True, check=False).stdout
    return "__AVX2__" in macros and "__FMA__" in macros


def main() -> None:
    parser = argparse.ArgumentParser(description="Time exported C beside onnxruntime.")
    parser.add_argument("--compiler", default="gcc")
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    tf.set_num_threads(1)
    tf.set_seed(0)
    title = f"microseconds, {options.compiler} -O2"
    markdown.heading([title, "exported C", "onnxruntime", "ratio", "target"])
    for name, make, flags, target in ROWS:
        if flags == AVX2 and not has_avx2(options.compiler):
            markdown.row([name, "no AVX2 here", "", "", str(target)])
            continue
        ours, theirs = seconds(make(), [options.compiler, *flags], options.turns, clock)
        times = map(markdown.microseconds, (ours, theirs))
        markdown.row([name, *times, markdown.ratio(ours / theirs, target), str(target)])


if __name__ == "__main__":
    main()
