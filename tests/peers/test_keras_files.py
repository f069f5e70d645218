"""We load every kind of file that real Keras 2 and Keras 3 write, and predict what they predict."""

import importlib.util
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers import keras_file_cases as files
from tests.peers.recipes import as_list, unwrapped
from tests.peers.running import require, run_peer

FROM_RECIPES = ["separable_conv2d-1", "time_distributed-model", "shared", "nested-shared"]
APPLICATIONS = ["MobileNetV3Small"]  # any name in `keras.applications` will do
MODELS = [*files.CASES, *FROM_RECIPES, *APPLICATIONS]
ADAPTED = {"words", "tf_idf", "tf_idf-padded", "strings", "integers"}
WITHOUT_WEIGHT_FILES = [*APPLICATIONS, "preprocessed"]
WHOLE_MODELS = ("model.h5", "model.keras", "unzipped")
CUSTOM = files.own_layers(tf) | {"doubled": files.doubled, "shifted": lambda x, by: x + by}
CUSTOM["lambda"] = files.doubled  # Keras 2 does not save the function's name


@pytest.fixture(scope="module", params=["keras", "tf_keras"])
def saved(request, tmp_path_factory):
    """The folder and the results of a case."""
    package = request.param
    require(importlib.util.find_spec(package), f"The package {package}")
    root = tmp_path_factory.mktemp(package)
    labels = [*MODELS, *(f"trained-{name}" for name in files.OPTIMIZERS)]
    command = [sys.executable, "-m", "tests.peers.keras_files_side", package]
    results = run_peer(command, root, labels, KERAS_BACKEND="tensorflow", KERAS_HOME=str(root))

    def case(label):
        if package == "keras" and "legacy" in label:
            pytest.skip("Keras 3 has no legacy optimizers")
        assert "error" not in results[label], results[label]["error"]
        if label != "preprocessed":  # whose `...` Keras 2 cannot put in such a file
            assert "model.keras" in results[label]["files"]
        return root / label, results[label]

    return case


def inputs_of(result):
    arrays = map(np.array, result["inputs"])
    return unwrapped([x.astype("float32") if x.dtype.kind == "f" else x for x in arrays])


def assert_agrees(model, result):
    ours = as_list(model.predict(inputs_of(result)))
    for y, theirs in zip(ours, result["outputs"], strict=True):
        np.testing.assert_allclose(y.numpy(), theirs, 0, 1e-4, equal_nan=False)


@pytest.mark.parametrize("label", [label for label in MODELS if label != "subclass"])
def test_a_whole_model(saved, label):
    folder, result = saved(label)
    for name in [name for name in WHOLE_MODELS if name in result["files"]]:
        if name == "model.h5" and label in ADAPTED:
            with pytest.raises(ValueError, match="lacks its vocabulary"):
                tf.load_model(folder / name)
            continue
        assert_agrees(model := tf.load_model(folder / name, CUSTOM), result)
    if label in APPLICATIONS:  # or a wrong weight might not show
        assert np.ptp(result["outputs"][0], axis=0).max() > 0.01
    model.save(folder / "again")
    assert_agrees(tf.load_model(folder / "again", CUSTOM), result)


@pytest.mark.parametrize("label", [label for label in MODELS if label not in WITHOUT_WEIGHT_FILES])
def test_weights_into_a_built_model(saved, label):
    folder, result = saved(label)
    if label in ("many", "frozen", "transformer", "recurrent", "own", "branches", "subclass"):
        model, _ = files.CASES[label](tf)  # made here, so its layers have other names
    else:
        model = tf.load_model(folder / "model.keras", CUSTOM)
    for name in result["files"]:
        model.set_weights([0 * weight for weight in model.weights])
        model.load_weights(folder / name)
        assert_agrees(model, result)


def test_a_subclass_is_code(saved):
    folder, _ = saved("subclass")
    with pytest.raises(ValueError, match=r"class 'Net'.*load_weights"):
        tf.load_model(folder / "model.keras")


def test_a_shared_layer_stays_shared(saved):
    folder, _ = saved("twice_nested")
    assert len(tf.load_model(folder / "model.keras").weights) == 6


@pytest.mark.parametrize("optimizer", files.OPTIMIZERS)
def test_training_goes_on(saved, optimizer):
    folder, result = saved(f"trained-{optimizer}")
    for name in ["model.h5"] + ["model.keras"] * ("legacy" not in optimizer):  # which has no state
        model, x = tf.load_model(folder / name), inputs_of(result)
        model.train_on_batch(x, x[:, :2])
        assert model.optimizer.iterations == 3
        assert_agrees(model, result)
