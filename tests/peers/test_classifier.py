"""A Keras 3 transformer that takes raw text loads, predicts the same, and fine-tunes the same."""

import importlib.util
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers.classifier_side import LABELS, STEPS, TEXTS
from tests.peers.running import require, run_peer

HAS_MASKS = {"with-ops": False, "with-masks": True}


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    require(importlib.util.find_spec("keras"), "The package keras")
    folder = tmp_path_factory.mktemp("keras")
    command = [sys.executable, "-m", "tests.peers.classifier_side"]
    settings = {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(folder)}
    return folder, run_peer(command, folder, HAS_MASKS, **settings)


@pytest.mark.parametrize("label", HAS_MASKS)
def test_it_predicts_and_fine_tunes_as_keras_does(keras, label, tmp_path):
    folder, results = keras
    model, (before, after) = tf.load_model(folder / label), results[label].values()
    np.testing.assert_allclose(model.predict(TEXTS), before, atol=1e-5)

    optimizer = tf.train.momentum(0.01, 0.5)
    model.compile(optimizer, "sparse_categorical_crossentropy")
    model.fit(TEXTS, LABELS, epochs=STEPS, shuffle=False, verbose=0)
    model.save(tmp_path)
    assert np.abs(np.subtract(after, before)).max() > 0.05
    for each in (model, tf.load_model(tmp_path)):
        np.testing.assert_allclose(each.predict(TEXTS), after, atol=1e-5)
