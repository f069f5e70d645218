"""`tf.linalg` against PyTorch, in values and in first and second derivatives."""

import importlib.util
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers.linalg_side import CASES
from tests.peers.running import require, run_peer


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    require(importlib.util.find_spec("torch"), "PyTorch")
    command = [sys.executable, "-m", "tests.peers.linalg_side"]
    return run_peer(command, tmp_path_factory.mktemp("linalg"), {})


@pytest.mark.parametrize("name", CASES)
def test_values_and_derivatives(name, theirs):
    f, *arrays = CASES[name]
    xs = [*map(tf.tensor, arrays)]
    first = tf.grads(lambda *xs: f(tf, *xs).sin())
    second = tf.grads(lambda *xs: first(xs)[0].sin())
    for found, wanted in zip([f(tf, *xs), *first(xs), *second(xs)], theirs[name], strict=True):
        tolerance = 1e-9 * np.abs(wanted).max()
        np.testing.assert_allclose(
            found.numpy(), wanted, 0, tolerance, equal_nan=False, strict=True
        )
