import numpy as np

import minitf as tf
from tests.ops import image_references as plain
from tests.ops.table import Case, normal

NO_DERIVATIVE = ["image.non_max_suppression", "image.non_max_suppression_padded", "image.threshold"]


def near(values):
    """An input close to `values`, but off the round numbers where interpolation has kinks."""
    return lambda random: values + random.uniform(0.01, 0.04, np.shape(values))


def resizing(method, shape, size, *options):
    name = "resize_bilinear" if method == "bilinear" else "resize_nearest_neighbor"
    return Case(
        f"image.{name}",
        lambda x: getattr(tf.image, name)(x, size, *options),
        lambda x: plain.resize(x, size, method, *options),
        normal(*shape),
    )


def cropping(size, *options):
    return Case(
        "image.crop_and_resize",
        lambda x, boxes: tf.image.crop_and_resize(x, boxes, [1, 0], size, *options),
        lambda x, boxes: plain.crop(x, boxes, [1, 0], size, *options),
        normal(2, 2, 3, 1),
        near([[0.1, 0.2, 0.8, 0.9], [0.7, -0.3, 0.2, 0.6]]),
    )


def transforming(*options):
    return Case(
        "image.transform",
        lambda x, rows: tf.image.transform(x, rows, *options),
        lambda x, rows: plain.transform(x, rows, *options),
        normal(1, 2, 3, 1),
        near([[1.6, 0.3, -0.8, 0.2, 1.1, -0.4, 0, 0]]),
    )


CASES = [
    *[
        resizing(method, *arguments)
        for method in ("bilinear", "nearest")
        for arguments in [
            ((2, 2, 3, 1), [3, 2]),
            ((3, 2, 2), [2, 4], True),
            ((2, 4, 1), [5, 3], False, True),
            ((2, 3, 1), [2, 3]),
        ]
    ],
    cropping([2, 3], "bilinear", 0.1),
    cropping([1, 2]),
    cropping([3, 2], "nearest"),
    transforming(),
    transforming("bilinear", "constant", 0.1, [3, 2]),
    *[transforming("bilinear", mode) for mode in ("reflect", "wrap", "nearest")],
    Case(
        "image.rotate_with_offset",
        lambda x: tf.image.rotate_with_offset(x, 0.7, [0.1, 0.2], [0.4, 0.3]),
        lambda x: plain.rotate(x, 0.7, [0.1, 0.2], [0.4, 0.3]),
        normal(1, 2, 3, 2),
    ),
    Case(
        "image.flip_left_right",
        tf.image.flip_left_right,
        lambda x: x[:, :, ::-1],
        normal(1, 2, 3, 2),
    ),
    Case(
        "image.grayscale_to_rgb",
        tf.image.grayscale_to_rgb,
        lambda x: x.repeat(3, -1),
        normal(2, 4, 1),
    ),
    Case(
        "image.rgb_to_grayscale",
        tf.image.rgb_to_grayscale,
        lambda x: (x * [0.2989, 0.587, 0.114]).sum(-1, keepdims=True),
        normal(2, 1, 3),
    ),
    Case(
        "image.non_max_suppression_with_score",
        lambda b, s: tf.image.non_max_suppression_with_score(b, s, 3, 1, 0, 0.3).selected_scores,
        lambda b, s: list(plain.suppress(b, s, 3, 1, 0, 0.3).values()) * np.ones(3),
        near([[0, 0, 1, 1], [0.2, 0.3, 1.2, 1.4], [0.8, 1.7, -0.3, 0.5]]),
        near([0.7, 0.9, 0.5]),
    ),
]
