"""We load what real Keras 3 describes, and predict what it predicts."""

import importlib.util
import sys

import pytest

import minitf as tf
from tests.peers.cases import CASES
from tests.peers.running import assert_agrees, each_case, require, run_peer

NOT_IN_KERAS = {"thresholded_relu", "up_sampling2d-half_pixel"}
DIFFERENT = {"masked-deep": "Keras 3.16 drops the mask after a recurrent layer, and warns of it"}
SHARED = {label: case for label, case in CASES.items() if label not in NOT_IN_KERAS}


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """The folder of Keras's models, and its predictions."""
    for package in ("keras", "jax"):
        require(importlib.util.find_spec(package), f"The package {package}")
    folder = tmp_path_factory.mktemp("keras")
    settings = {
        "KERAS_BACKEND": "jax",
        "KERAS_HOME": str(folder),  # so that the user's own settings play no part
        "JAX_PLATFORMS": "cpu",
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",  # each model runs once
    }
    command = [sys.executable, "-m", "tests.peers.keras_side"]
    return folder, run_peer(command, folder, SHARED, **settings)


@each_case(SHARED, DIFFERENT)
def test_we_load_what_keras_describes(converted, label):
    folder, results = converted
    result = results[label]["theirs"]
    assert "error" not in result, result["error"]
    assert_agrees(tf.load_model(folder / label / "theirs"), CASES[label], result)
