"""The image layers beside Keras 2, Keras 3 and TensorFlow.js."""

import functools
import importlib.util
import itertools
import shutil
import sys

import numpy as np
import pytest
from scipy import stats

import minitf as tf
from minitf.ops.image.filters import METHODS
from tests.peers.recipes import alone, as_arrays, build, chain, layer
from tests.peers.running import HERE, assert_loads_alike, require, run_peer


def case(*layers, shape=(9, 14, 2), open_sizes=False):
    x = np.random.default_rng(0).random((2, *shape), np.float32)
    declared = [None, None, shape[2]] if open_sizes else shape
    return {"recipe": chain(declared, *layers), "inputs": [x.tolist()]}


def resizing(height, width, **settings):
    return layer("Resizing", height=height, width=width, **settings)


def crop(height, width, **settings):
    return layer("CenterCrop", height=height, width=width, **settings)


# A range of one point fixes the draw.
FIXED = {
    "RandomRotation": {"factor": [0.07, 0.07]},
    "RandomZoom": {"height_factor": [0.63, 0.63], "width_factor": [-0.27, -0.27]},
    "RandomTranslation": {"height_factor": [0.29, 0.29], "width_factor": [-0.16, -0.16]},
}


def warp(kind, **settings):
    return case(layer(kind, **FIXED[kind], **settings))


IN_BOTH = {
    **{f"resize-{how}": case(resizing(20, 5, interpolation=how)) for how in METHODS},
    **{f"width-{how}": case(resizing(9, 7, interpolation=how)) for how in ("area", "gaussian")},
    "resize-ties": case(resizing(47, 37, interpolation="nearest"), shape=(14, 26, 1)),
    "resize-open": case(resizing(4, 6), open_sizes=True),
    "resize-cropped-wide": case(resizing(5, 4, crop_to_aspect_ratio=True)),
    "resize-cropped-tall": case(resizing(3, 11, crop_to_aspect_ratio=True)),
    **{f"crop-{h}x{w}": case(crop(h, w)) for h, w in [(4, 6), (9, 13), (12, 7), (5, 20), (20, 20)]},
    **{
        f"{kind}-{mode}": warp(kind, fill_mode=mode, fill_value=0.3)
        for kind, mode in itertools.product(FIXED, ["reflect", "constant", "nearest"])
    },
    **{f"{kind}-copying": warp(kind, interpolation="nearest") for kind in FIXED},
    "zoom-evenly": case(layer("RandomZoom", height_factor=[0.3, 0.3])),
    "graph": case() | {"recipe": alone(layer("RandomRotation", factor=[0.1, 0.1]), [9, 14, 2])},
}  # fmt: skip
NOT_IN_3 = {"resize-gaussian", "resize-mitchellcubic", "width-gaussian"}
ONLY_IN_3 = {
    **{
        f"antialias-{how}": case(resizing(4, 3, interpolation=how, antialias=True))
        for how in ("nearest", "area", "bilinear", "bicubic", "lanczos3", "lanczos5")
    },
    "resize-padded-wide": case(resizing(6, 5, pad_to_aspect_ratio=True, fill_value=0.5)),
    "resize-padded-tall": case(resizing(3, 8, pad_to_aspect_ratio=True)),
    "resize-first": case(resizing(5, 4, data_format="channels_first")),
    "crop-first": case(crop(5, 1, data_format="channels_first")),
    "rotation-first": warp("RandomRotation", data_format="channels_first"),
}
ON_JAX = {
    "resize-bicubic", "antialias-lanczos3", "crop-12x7", "resize-padded-wide",
    "RandomRotation-reflect", "RandomZoom-constant", "RandomTranslation-nearest",
}  # fmt: skip

# Each pixel holds its own row and column, so what it becomes shows the draw.
PLACES = np.broadcast_to(np.stack(np.mgrid[:3, :3], -1), (1000, 3, 3, 2)).tolist()
DRAWN = {
    label: {"recipe": chain([3, 3, 2], recipe), "inputs": [PLACES]}
    for label, recipe in {
        "flip-horizontal": layer("RandomFlip", mode="horizontal"),
        "flip-vertical": layer("RandomFlip", mode="vertical"),
        "flip-both": layer("RandomFlip"),
        "rotation": layer("RandomRotation", factor=0.2),
        "rotation-range": layer("RandomRotation", factor=[-0.05, 0.2]),
        "zoom": layer("RandomZoom", height_factor=0.5),
        "zoom-apart": layer("RandomZoom", height_factor=[-0.9, 0], width_factor=[-0.5, -0.2]),
        "translation": layer("RandomTranslation", height_factor=0.2, width_factor=[0, 0.3]),
    }.items()
}
CASES = IN_BOTH | ONLY_IN_3 | DRAWN


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    """The folder of the model that a Keras saved for a case, and its results."""

    @functools.cache
    def run(backend):
        packages = ["keras"] if backend == "jax" else ["keras", "tf_keras"]
        for needed in (*packages, backend):
            require(importlib.util.find_spec(needed), f"The package {needed}")
        folder = tmp_path_factory.mktemp(backend)
        cases = {label: CASES[label] for label in (ON_JAX if backend == "jax" else CASES)}
        command = [sys.executable, "-m", "tests.peers.images_side", ",".join(packages)]
        settings = {"KERAS_BACKEND": backend, "KERAS_HOME": str(folder), "JAX_PLATFORMS": "cpu"}
        return folder, run_peer(
            command, folder, cases, JAX_DISABLE_MOST_OPTIMIZATIONS="1", **settings
        )

    def find(package, backend, label):
        folder, results = run(backend)
        result = results[f"{package}/{label}"]
        assert "error" not in result, result["error"]
        return folder / package / label, result

    return find


@pytest.mark.parametrize(
    ("package", "backend", "label"),
    [("tf_keras", "tensorflow", label) for label in IN_BOTH]
    + [("keras", "tensorflow", x) for x in IN_BOTH | ONLY_IN_3 if x not in NOT_IN_3]
    + [("keras", "jax", label) for label in sorted(ON_JAX)],
)
def test_values_and_gradients(keras, package, backend, label):
    folder, result = keras(package, backend, label)
    model, x = tf.load_model(folder / "theirs"), tf.tensor(CASES[label]["inputs"][0])
    # TensorFlow looks these weights up in a table, by the nearest 1024th of a pixel.
    is_rough = (label, backend) == ("resize-bicubic", "tensorflow")
    if not is_rough:
        assert_loads_alike(folder, CASES[label], result)
    trained = model(x, training=True).numpy()
    np.testing.assert_allclose(trained, result["trained"], 0, 1e-3 if is_rough else 1e-5)
    if backend == "jax":
        gradient = tf.grad(lambda x: model(x, training=True).square().sum())(x)
        np.testing.assert_allclose(gradient.numpy(), result["gradient"], 1e-5, 2e-5)


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
@pytest.mark.parametrize("label", DRAWN)
def test_distributions(keras, package, label):
    folder, result = keras(package, "tensorflow", label)
    assert_loads_alike(folder, DRAWN[label], result)
    tf.set_seed(0)
    ours = tf.load_model(folder / "theirs")(PLACES, training=True).numpy()

    def figures(y):
        """Where two pixels came from, and a product that shows whether the axes go together."""
        down, across = y[:, 0, 1, 0] - 1, y[:, 1, 0, 1] - 1
        found = [down, across, y[:, 0, 1, 1], y[:, 1, 0, 0], down * across]
        # Keras 3 tosses one coin for both flips, where Keras 2 tosses two.
        return np.round(found[:-1] if (package, label) == ("keras", "flip-both") else found, 4)

    for a, b in zip(figures(ours), figures(as_arrays([result["trained"]])[0])):
        assert stats.ks_2samp(a, b, method="asymp").statistic < 0.09  # by chance, 1 in 1,600


# Its CenterCrop writes its output's shape over its input's, so a layer in front takes that blow.
SHIELD = layer("UpSampling2D", size=[1, 1])
THERE = {
    f"crop-{height}x{width}": case(SHIELD, crop(height, width))
    for height, width in [(4, 6), (8, 13), (9, 14), (1, 1), (5, 3), (2, 11)]
}
NOT_THERE = {label: CASES[label] for label in ("flip-both", "rotation", "zoom", "translation")}
NOT_THERE["resize"] = CASES["resize-bilinear"]


@pytest.fixture(scope="module")
def tensorflow_js(tmp_path_factory):
    require(shutil.which("node"), "Node")
    require((HERE / "node_modules/@tensorflow/tfjs").is_dir(), "The npm package @tensorflow/tfjs")
    folder, cases = tmp_path_factory.mktemp("tfjs"), THERE | NOT_THERE
    for label, each in cases.items():
        model = build(each["recipe"], tf.layers, tf.input, tf.model, tf.sequential)
        model.save(folder / label / "ours")
    return folder, run_peer(["node", HERE / "tfjs_side.js"], folder, cases)


@pytest.mark.parametrize("label", THERE | NOT_THERE)
def test_tensorflow_js_refuses_ours(tensorflow_js, label):
    assert "Unknown layer" in tensorflow_js[1][label]["ours"]["error"]


@pytest.mark.parametrize("label", THERE)
def test_the_files_of_tensorflow_js_give_its_results(tensorflow_js, label):
    folder, results = tensorflow_js
    assert_loads_alike(folder / label, THERE[label], results[label]["theirs"])


def test_its_resizing_cannot_run_in_a_model_so_we_refuse_it_too(tensorflow_js):
    folder, results = tensorflow_js
    assert "must be rank 3 or 4" in results["resize"]["theirs"]["error"]
    with pytest.raises(ValueError, match=r"TensorFlow\.js cannot run"):
        tf.load_model(folder / "resize/theirs")
