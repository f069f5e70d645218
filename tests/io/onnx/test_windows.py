"""ONNX's ops on images, against onnxruntime."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import minitf as tf
from minitf.io.onnx.ops.windows import FAMILIES
from tests.io.onnx.building import assert_agrees, loaded, one_node
from tests.io.onnx.window_cases import CASES, Draw, drawn

NAN, INF = np.nan, np.inf
# The inputs that have gradients, where those are not just the first.
LEARNED = {"Conv": 3, "ConvTranspose": 3, "DeformConv": 5, "GridSample": 2, "NonMaxSuppression": 0}
READ_THEIR_REGIONS = ("MaxRoiPool", "RoiAlign", "NonMaxSuppression")


def ones(*shape):
    return np.ones(shape, np.float32)


def floats(*values):
    return np.float32(values)


def run(op, inputs, **attributes):
    model, feed = one_node(op, inputs, **attributes)
    return loaded(model).predict(feed)


def as_function(op, inputs, attributes, count):
    """Of the first `count` inputs, which come with it. The others are weights."""
    constants = [i for i, x in enumerate(inputs) if i >= count and x is not None]
    model, feed = one_node(op, inputs, constants=constants, **attributes | {"outputs": 1})
    ours = loaded(model)
    return lambda *xs: ours.predict(list(xs)), list(feed.values())


def test_every_op_has_a_case():
    assert set(CASES) == {op for family in FAMILIES.values() for op in family}


@pytest.mark.parametrize("op", CASES)
def test_random_nodes(op):
    for seed in range(48 if op == "Resize" else 10):
        inputs, attributes = drawn(op, seed)
        model, feed = one_node(op, inputs, **attributes)
        # onnxruntime departs from the reference in some Col2Im, and in a crop to the same size.
        departs = op == "Col2Im" or "tf_crop_and_resize" in attributes.values()
        wanted = ReferenceEvaluator(model).run(None, feed) if departs else None
        assert_agrees(model, feed, 1e-4, wanted)


@pytest.mark.parametrize("op", [op for op in CASES if LEARNED.get(op, 1)])
def test_gradients(op):
    """In both modes, along a random direction, since the inputs are too large to try each."""
    for seed in range(12 if op == "Resize" else 3):
        f, xs = as_function(op, *drawn(op, seed), LEARNED.get(op, 1))
        directions = [tf.tensor(Draw(seed + 99).floats(*x.shape), dtype="float64") for x in xs]

        def along(t, f=f, xs=xs, directions=directions):
            y = f(*(t * direction + np.float64(x) for x, direction in zip(xs, directions)))
            return (y * np.float64(Draw(0).floats(*y.shape))).sum()

        assert tf.gradcheck(along, tf.scalar(0.0, "float64"))


@pytest.mark.parametrize("op", [op for op in CASES if op not in READ_THEIR_REGIONS])
def test_vmap(op):
    f, (x,) = as_function(op, *drawn(op, 1), 1)
    np.testing.assert_allclose(tf.vmap(f)(np.stack([x, -x])), [f(x), f(-x)], 1e-5, 1e-5)


IMAGE, NO_IMAGES, WINDOW = ones(1, 2, 4, 4), ones(0, 2, 4, 4), {"kernel_shape": [2, 2]}
ROW, TWICE, NONE = floats(0, 255).reshape(1, 1, 2), floats(1, 1, 2), np.zeros(0, np.int64)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shape"),
    [
        ("Conv", [NO_IMAGES, ones(4, 1, 2, 2)], {"group": 2}, (0, 4, 3, 3)),
        ("ConvTranspose", [NO_IMAGES, ones(2, 3, 2, 2)], {}, (0, 3, 5, 5)),
        ("DeformConv", [NO_IMAGES, ones(3, 2, 1, 1), NO_IMAGES], {}, (0, 3, 4, 4)),
        ("MaxPool", [NO_IMAGES], WINDOW, (0, 2, 3, 3)),
        ("AveragePool", [NO_IMAGES], WINDOW, (0, 2, 3, 3)),
        ("GlobalMaxPool", [NO_IMAGES], {}, (0, 2, 1, 1)),
        ("GlobalAveragePool", [NO_IMAGES], {}, (0, 2, 1, 1)),
        ("LRN", [NO_IMAGES], {"size": 3}, (0, 2, 4, 4)),
        ("MaxUnpool", [NO_IMAGES, np.int64(NO_IMAGES)], WINDOW, (0, 2, 5, 5)),
        ("Resize", [NO_IMAGES, None, floats(1, 1, 2, 2)], {}, (0, 2, 8, 8)),
        ("GridSample", [NO_IMAGES, ones(0, 3, 3, 2)], {}, (0, 2, 3, 3)),
        ("RoiAlign", [IMAGE, ones(0, 4), NONE], {}, (0, 2, 1, 1)),
        ("MaxRoiPool", [IMAGE, ones(0, 5)], {"pooled_shape": [2, 2]}, (0, 2, 2, 2)),
        ("NonMaxSuppression", [ones(1, 0, 4), ones(1, 2, 0), [5]], {}, (0, 3)),
    ],
)
def test_a_detector_may_find_nothing(op, inputs, attributes, shape):
    assert run(op, inputs, **attributes).shape == shape


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "wanted"),
    [
        ("Resize", [np.uint8(ROW), None, TWICE], {"mode": "linear"}, [0, 64, 191, 255]),
        ("Resize", [np.uint8(ROW), None, TWICE], {"mode": "cubic"}, [0, 58, 197, 255]),
        ("Resize", [ROW > 0, None, TWICE], {}, [False, False, True, True]),
        ("Resize", [ones(10), None, floats(0.7)], {}, [1] * 7),
        ("Resize", [floats(0, 4), None, floats(2)], {"mode": "linear"}, [0, 1, 3, 4]),
        (
            "Resize",
            [ROW, floats(), TWICE],
            {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "opset": 11},
            [0, 255, 255, 255],
        ),
        ("GridSample", [ROW, floats(NAN, INF, -1e30, 0).reshape(1, 4, 1)], {}, [NAN, 0, 0, 127.5]),
        ("GridSample", [np.uint8(ROW), ones(1, 1, 1) / 2], {"mode": "nearest"}, [255]),
        ("Conv", [ROW, ones(1, 1, 2)], {"auto_pad": "SAME_LOWER", "dilations": [2]}, [255, 0]),
        (
            "ConvTranspose",
            [ROW, ones(1, 1, 1)],
            {"strides": [2], "output_shape": [4]},
            [0, 0, 255, 0],
        ),
        (
            "LRN",
            [floats(3, 4)[None]],
            {"size": 2, "alpha": 2.0, "beta": 0.5, "bias": 0.0},
            [0.6, 1],
        ),
    ],
)
def test_known_values(op, inputs, attributes, wanted):
    np.testing.assert_allclose(run(op, inputs, **attributes).data(), wanted, 1e-6)


def test_a_window_of_zeros_has_a_gradient_of_zero():
    f, (x,) = as_function("LpPool", [IMAGE * 0], WINDOW, 1)
    np.testing.assert_array_equal(tf.grad(lambda x: f(x).sum())(x), x)


DISPUTED = WINDOW | {"dilations": [2, 2], "ceil_mode": 1, "count_include_pad": 1}


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Conv", [IMAGE, ones(1, 3, 1, 1)], {}, "do not suit an input with 2 channels"),
        ("Conv", [IMAGE, ones(1, 2, 5, 5)], {}, "too much for an input of"),
        ("Conv", [IMAGE, ones(1, 2, 1, 1), ones(2)], {}, "bias must have shape"),
        ("Conv", [IMAGE, ones(1, 2, 1, 1)], WINDOW, "'kernel_shape' is"),
        ("Conv", [IMAGE, ones(1, 2, 1, 1)], {"strides": [1]}, "'strides' must hold 2"),
        ("Conv", [IMAGE, ones(1, 2, 1, 1)], {"group": 0}, "'group' must be from 1"),
        ("Conv", [IMAGE, ones(1, 2, 1, 1)], {"pads": [2**30] * 4}, "'pads' must be from 0"),
        ("Conv", [IMAGE, ones(1, 2, 1, 1)], {"pads": [2**14] * 4}, "for each example, the limit"),
        ("Conv", [ones(1, 2), ones(1, 2)], {}, "no spatial axis"),
        ("ConvTranspose", [IMAGE, ones(2, 1, 1, 1)], {"pads": [2] * 4}, "cannot have a size"),
        ("DeformConv", [IMAGE, ones(1, 2, 2, 2), IMAGE], {}, "'offset' must have shape"),
        ("MaxPool", [ones(1, 1, 2, 2, 2, 2)], {"kernel_shape": [1] * 4}, "over 3 spatial axes"),
        ("AveragePool", [IMAGE], DISPUTED, "runtimes disagree"),
        ("MaxUnpool", [IMAGE, np.int64(IMAGE) * 50], WINDOW, "indices.*below 50"),
        ("Col2Im", [ones(1, 4, 5), [3, 3], [2, 2]], {}, r"\[batch, channels \* 4, 4\]"),
        ("Resize", [IMAGE], {}, "'scales' must hold 4"),
        ("Resize", [ROW, None, floats(1, 1, NAN)], {}, "'scales' must hold 3 numbers above 0"),
        ("Resize", [ROW, None, TWICE, [1, 1, 4]], {}, "has both"),
        ("Resize", [ROW, None, None, [1, 1, -4]], {}, "list of sizes"),
        ("Resize", [ROW, None, None, [1, 1, 2**31]], {}, "the limit"),
        ("Resize", [ROW, None, floats(2, 2)], {"axes": [2, -1]}, "an axis twice"),
        ("GridSample", [IMAGE, ones(1, 2, 2, 3)], {}, "cannot sample"),
        ("AffineGrid", [ones(1, 2, 3), [2, 1, 4, 4]], {}, "cannot make a grid"),
        ("AffineGrid", [ones(1, 2, 3), [1, 1, 2**15, 2**15]], {}, "the limit"),
        ("RoiAlign", [IMAGE, ones(1, 4), [1]], {}, "batch_indices.*below 1"),
        ("RoiAlign", [IMAGE, floats(0, 0, 1e9, 1e9)[None], [0]], {}, "the limit"),
        ("RoiAlign", [IMAGE, floats(0, 0, NAN, 1)[None], [0]], {}, "must be finite"),
        ("MaxRoiPool", [IMAGE, ones(1, 5)], {"pooled_shape": [1, 1]}, "one of the 1 images"),
        ("NonMaxSuppression", [ones(1, 3, 4), ones(1, 3, 2)], {}, "boxes and scores must be"),
    ],
)
def test_bad_nodes(op, inputs, attributes, message):
    with pytest.raises((ValueError, IndexError), match=message):
        run(op, inputs, **attributes)
