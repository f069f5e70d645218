"""Resizing, cropping and augmentation. tests/peers/test_images.py compares them with Keras."""

import json
import pickle

import numpy as np
import pytest

import minitf as tf
from minitf.ops.image.filters import METHODS

L = tf.layers
X = tf.tensor(np.random.default_rng(0).random((4, 5, 6, 2)), dtype="float32")
RANDOM = {
    "flip": lambda **more: L.random_flip(**more),
    "rotation": lambda **more: L.random_rotation(0.2, **more),
    "zoom": lambda **more: L.random_zoom(0.4, [0, 0.5], fill_mode="constant", fill_value=2, **more),
    "translation": lambda **more: L.random_translation(0.3, 0.3, fill_mode="wrap", **more),
}
FIXED = {
    "bilinear": lambda **more: L.resizing(3, 8, crop_to_aspect_ratio=True, **more),
    "nearest": lambda **more: L.resizing(3, 8, "nearest", **more),
    "lanczos": lambda **more: L.resizing(
        4, 3, "lanczos3", pad_to_aspect_ratio=True, fill_value=1, antialias=True, **more
    ),
    "crop": lambda **more: L.center_crop(2, 3, **more),
    "enlarging": lambda **more: L.center_crop(6, 3, **more),
}
LAYERS = RANDOM | FIXED


def trained(layer, x=X):
    tf.set_seed(0)
    return layer(x, training=True)


@pytest.mark.parametrize("name", LAYERS)
def test_derivatives(name):
    layer = LAYERS[name]()
    assert tf.gradcheck(lambda x: trained(layer, x).square(), X[:2, :3, :4, :1])


@pytest.mark.parametrize("name", LAYERS)
def test_backends_and_formats_agree(backend, name):
    y = trained(LAYERS[name]())
    first = trained(LAYERS[name](data_format="channels_first"), X.transpose([0, 3, 1, 2]))
    assert first.transpose([0, 2, 3, 1]).array() == y.array()
    assert LAYERS[name]()(tf.input([5, 6, 2])).shape == (None, *y.shape[1:])
    assert trained(LAYERS[name](), X[:0]).shape == (0, *y.shape[1:])
    assert LAYERS[name]()(X.cast("int32")).dtype == "float32"


@pytest.mark.parametrize("name", LAYERS)
def test_vmap_is_a_loop(name):
    layer, batches = LAYERS[name](), X.reshape([2, 2, 5, 6, 2])
    tf.set_seed(0)
    looped = [layer(batch, training=True).array() for batch in batches]
    tf.set_seed(0)
    assert tf.vmap(lambda x: layer(x, training=True))(batches).array() == looped


def classifier(jit=None, **seed):
    tf.set_seed(0)
    layers = [make(**seed) for make in RANDOM.values()] + [make() for make in FIXED.values()]
    model = tf.sequential([tf.input([5, 6, 2]), L.dense(2), *layers, L.flatten(), L.dense(1)])
    model.compile("sgd", "mse", jit=jit)
    return model


def losses(model, steps):
    return [model.train_on_batch(X, tf.ones([4, 1])) for _ in range(steps)]


@pytest.mark.parametrize("seed", [None, 7])
def test_compiled_saved_and_pickled_models_train_alike(tmp_path, seed):
    expected = losses(classifier(jit=False, seed=seed), 7)
    model = classifier(jit=True, seed=seed)
    assert losses(model, 4) == expected[:4]
    model.save(tmp_path, include_optimizer=True)
    assert losses(pickle.loads(pickle.dumps(model)), 3) == expected[4:]
    assert losses(tf.load_model(tmp_path), 3) == expected[4:]


@pytest.mark.parametrize("name", RANDOM)
def test_each_image_has_its_own_draw_in_training_only(name):
    alike, layer, twin = X[:1].tile([16, 1, 1, 1]), RANDOM[name](seed=1), RANDOM[name](seed=1)
    assert layer(alike).array() == alike.array()
    first, second = (layer(alike, training=True).numpy() for _ in range(2))
    assert len(np.unique(first, axis=0)) == (4 if name == "flip" else 16)
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(twin(alike, training=True).numpy(), first)


def test_one_seed_does_not_tie_different_layers_together():
    rows = tf.range(0, 3).reshape([1, 1, 3, 1]).tile([500, 1, 1, 1])
    flipped = L.random_flip("horizontal", seed=42)(rows, training=True)[:, 0, 0, 0]
    zoomed = L.random_zoom([-0.9, 0], seed=42)(rows, training=True)[:, 0, 0, 0]
    assert abs(np.corrcoef(flipped.numpy(), zoomed.numpy())[0, 1]) < 0.15


def test_whole_moves_are_numpys():
    square = X[:, :, :5]
    turned = trained(L.random_rotation([0.25, 0.25]), square).numpy()
    np.testing.assert_allclose(turned, np.rot90(square.numpy(), axes=(1, 2)), atol=1e-6)
    rolled = trained(L.random_translation([0.4, 0.4], [-0.5, -0.5], fill_mode="wrap")).numpy()
    np.testing.assert_allclose(rolled, np.roll(X.numpy(), (2, -3), (1, 2)), atol=1e-6)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_flat_colour_stays_flat(method, antialias):
    for size in [(1, 1), (2, 9), (13, 7)]:
        y = L.resizing(*size, method, antialias=antialias)(tf.fill([1, 1, 7, 2], 3.0))
        np.testing.assert_allclose(y.numpy(), np.full((1, *size, 2), 3), rtol=1e-6)


def test_filters():
    stripes = tf.tensor([0.0, 0, 9] * 3).reshape([1, 1, 9, 1])
    assert L.resizing(1, 3)(stripes).flatten().array() == [0, 0, 0]  # it passes over every 9
    np.testing.assert_allclose(L.resizing(1, 3, "area")(stripes).flatten().numpy(), [3, 3, 3])
    assert L.resizing(1, 3, antialias=True)(stripes)[0, 0, 1, 0].item() == pytest.approx(3)
    whole = tf.tensor([[[[1], [2]]]], dtype="int32")
    assert L.resizing(1, 1)(whole).item() == 1.5
    assert L.resizing(1, 1, round_integers=True)(whole).item() == 2


@pytest.mark.parametrize(
    ("backend_there", "dtype", "refusal"),
    [("jax", "float32", None), ("jax", "int32", "integers"), ("torch", "float32", "bicubic")],
)
def test_a_keras_3_file_whose_bicubic_differs_is_refused(tmp_path, backend_there, dtype, refusal):
    tf.sequential([tf.input([5, 6, 2], dtype=dtype), L.resizing(2, 2, "bicubic")]).save(tmp_path)
    document = json.loads((tmp_path / "model.json").read_text().replace("minitf>", ""))
    document["modelTopology"] |= {"keras_version": "3.16.0", "backend": backend_there}
    (tmp_path / "model.json").write_text(json.dumps(document))
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            tf.load_model(tmp_path)
    else:
        assert tf.load_model(tmp_path).layers[-1].round_integers


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: L.resizing(0, 3), "height"),
        (lambda: L.resizing(2, 3, "cubic"), "interpolation"),
        (lambda: L.resizing(2, 3, "bilinear", True, True), "pad_to_aspect_ratio"),
        (lambda: L.resizing(2, 3, fill_mode="reflect"), "fill_mode"),
        (lambda: L.resizing(2, 3)(X[0]), "4 axes"),
        (lambda: L.resizing(2, 3)(X[:, :0]), "at least one pixel"),
        (lambda: L.resizing(60_000, 1, pad_to_aspect_ratio=True)(tf.ones([1, 1, 99, 1])), "padded"),
        (lambda: L.random_flip("sideways"), "mode"),
        (lambda: L.random_flip()(tf.input([28, 28])), "4 axes"),
        (lambda: L.random_rotation(np.inf), "factor"),
        (lambda: L.random_rotation([0.1]), "factor"),
        (lambda: L.random_zoom(0.1, 20), "width_factor"),
        (lambda: L.random_zoom(0.1, interpolation="bicubic"), "interpolation"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(ValueError, match=words):
        mistake()
