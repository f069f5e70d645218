"""The ops with NumPy's names against PyTorch, in values and in first and second derivatives."""

import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import minitf as tf
from tests.peers.running import require, run_peer

X = np.random.default_rng(0).normal(size=(2, 3, 4)) * 3
TIED, PICKS = X.round() % 3, np.array([[[3, 0, 3]], [[1, 2, 2]]])
CASES = {  # ours, PyTorch's, and the input
    "tril": ("tf.tril(x, 1)", "x.tril(1)", X),
    "triu": ("tf.triu(x, -1)", "x.triu(-1)", X),
    "sort": ("x.sort(1)", "x.sort(1).values", X),
    "sort with ties": ("x.sort()", "x.sort(stable=True).values", TIED),
    "take_along_axis": ("tf.take_along_axis(x, picks, 2)", "x.take_along_dim(picks, 2)", X),
    "roll": ("tf.roll(x, (1, -2), (1, 2))", "x.roll((1, -2), (1, 2))", X),
    "var": ("x.var((0, 2))", "x.var((0, 2), correction=0)", X),
    "std": ("x.std(1, keepdims=True, ddof=1)", "x.std(1, keepdim=True)", X),
    "lgamma": ("tf.lgamma(x)", "x.lgamma()", X),
    "mT": ("x.mT", "x.mT", X),
}


def loss(y, convert):
    """Unequal weights, so that an element in the wrong place shows."""
    return (y * convert(np.arange(1.0, np.prod(y.shape) + 1).reshape(y.shape) / 9)).sin().sum()


def answer_with_pytorch(folder):
    import torch

    results = {}
    for label, (_, code, values) in CASES.items():
        x = torch.tensor(values, requires_grad=True)
        y = eval(code, {"x": x, "picks": torch.tensor(PICKS)})
        (first,) = torch.autograd.grad(loss(y, torch.tensor), x, create_graph=True)
        (second,) = torch.autograd.grad(first.square().sum(), x)
        results[label] = [y.tolist(), first.tolist(), second.tolist()]
    (folder / "results.json").write_text(json.dumps(results))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    require(importlib.util.find_spec("torch"), "PyTorch")
    command = [sys.executable, "-m", "tests.peers.test_numpy_names"]
    return run_peer(command, tmp_path_factory.mktemp("torch"), list(CASES))


@pytest.mark.parametrize("label", CASES)
def test_values_and_two_derivatives(label, theirs):
    code, _, values = CASES[label]

    def f(x):
        return eval(code, {"x": x, "picks": PICKS, "tf": tf})

    first = tf.grad(lambda x: loss(f(x), tf.tensor))
    second = tf.grad(lambda x: first(x).square().sum())
    for ours, expected in zip((f, first, second), theirs[label], strict=True):
        np.testing.assert_allclose(ours(tf.tensor(values)).numpy(), expected, rtol=1e-7, atol=1e-10)


if __name__ == "__main__":
    answer_with_pytorch(Path(sys.argv[1]))
