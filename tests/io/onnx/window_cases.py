"""Random nodes of the ops on images. Each function gives the inputs and the attributes of one."""

import numpy as np

COORDINATES = [
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
    "tf_crop_and_resize",
]  # fmt: skip


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def one(self, *options):
        return options[self.random.integers(len(options))]

    def ints(self, least, most, count=None):
        return self.random.integers(least, most + 1, count).tolist()

    def floats(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def between(self, least, most, *shape):
        return self.random.uniform(least, most, shape).astype(np.float32)

    def images(self, axes, channels=2, least=5):
        return self.floats(self.ints(1, 2), channels, *self.ints(least, least + 4 - axes, axes))

    def window(self, axes, is_dilated=True, may_be_automatic=True):
        size = self.ints(1, 3, axes)
        how = {"kernel_shape": size, "strides": self.ints(1, 3, axes)}
        if may_be_automatic and self.one(False, True):  # onnxruntime cannot dilate these
            how["strides"] = [*map(min, how["strides"], size)]
            return how | {"auto_pad": self.one("VALID", "SAME_UPPER", "SAME_LOWER")}
        how["pads"] = [self.ints(0, taps - 1) for taps in size * 2]
        return how | ({"dilations": self.ints(1, 2, axes)} if is_dilated else {})


def _counts(lengths, how):
    spans = (np.array(how["kernel_shape"]) - 1) * how["dilations"] + 1
    return (lengths + np.reshape(how["pads"], (2, -1)).sum(0) - spans) // how["strides"] + 1


def conv(draw, opset):
    axes, group, inner, outer = draw.ints(1, 3), draw.ints(1, 3), *draw.ints(1, 2, 2)
    how = draw.window(axes) | {"group": group}
    w = draw.floats(group * outer, inner, *how["kernel_shape"])
    return [draw.images(axes, group * inner), w, draw.one(None, draw.floats(len(w)))], how


def conv_transpose(draw, opset):
    axes, group, inner, outer = draw.ints(1, 3), draw.ints(1, 3), *draw.ints(1, 2, 2)
    how, x = draw.window(axes) | {"group": group}, draw.images(axes, group * inner, 3)
    how["output_padding"] = [draw.ints(0, stride - 1) for stride in how["strides"]]
    if draw.one(False, False, True):
        how["output_shape"] = [(n - 1) * s + 1 for n, s in zip(x.shape[2:], how["strides"])]
    w = draw.floats(group * inner, outer, *how["kernel_shape"])
    return [x, w, draw.one(None, draw.floats(group * outer))], how


def deform_conv(draw, opset):
    group, shared = draw.ints(1, 2, 2)
    how = draw.window(2, may_be_automatic=False) | {"group": group, "offset_group": shared}
    x, w = draw.images(2, 4), draw.floats(2, 4 // group, *how["kernel_shape"])
    taps, counts = shared * w[0, 0].size, _counts(x.shape[2:], how)
    mask = draw.one(None, draw.floats(len(x), taps, *counts))
    return [x, w, draw.floats(len(x), 2 * taps, *counts), draw.floats(2), mask], how


def _pool(draw, has_ceil, has_dilations):
    axes = draw.ints(1, 3)
    how = draw.window(axes, has_dilations)
    if has_ceil and "pads" in how:
        how["ceil_mode"] = draw.ints(0, 1)
    return [draw.images(axes)], how


def max_pool(draw, opset):
    (x,), how = _pool(draw, opset >= 10, opset >= 10)
    if opset >= 12 and draw.one(False, True):
        x = (x * 30).astype(np.int8)
    if opset >= 8 and draw.one(False, True):
        how |= {"outputs": 2, "storage_order": draw.ints(0, 1)}
    return [x], how


def average_pool(draw, opset):
    inputs, how = _pool(draw, opset >= 10, opset >= 19 and draw.one(False, True))
    is_refused = "dilations" in how and how["ceil_mode"]
    return inputs, how | {"count_include_pad": 0 if is_refused else draw.ints(0, 1)}


def lp_pool(draw, opset):
    inputs, how = _pool(draw, opset >= 18, opset >= 18)
    return inputs, how | {"p": draw.ints(1, 3)}


def global_pool(draw, opset):
    return [draw.images(draw.ints(1, 3), least=2)], {}


def global_lp_pool(draw, opset):
    return global_pool(draw, opset)[0], {"p": draw.ints(1, 3)}


def lrn(draw, opset):
    how = {"size": draw.one(1, 3, 5), "alpha": 0.5, "beta": draw.one(0.5, 0.75), "bias": 2.0}
    return [draw.images(2, 4, 1)], how


def max_unpool(draw, opset):
    axes = draw.ints(1, 3)
    x, how = draw.images(axes, least=1), {"kernel_shape": [2] * axes, "strides": [2] * axes}
    shape = np.array([*x.shape[:2], *(2 * n + 1 for n in x.shape[2:])])
    indices = draw.random.integers(x.size * 2**axes, size=x.shape)
    return [x, indices, draw.one(None, shape)], how


def col2im(draw, opset):
    axes = draw.ints(1, 3)
    how, lengths = draw.window(axes, may_be_automatic=False), np.array(draw.ints(5, 6, axes))
    count, size = _counts(lengths, how).prod(), np.array(how.pop("kernel_shape"))
    return [draw.floats(2, 2 * size.prod(), count), lengths, size], how


def upsample(draw, opset):
    factors = [1.0, 1.5, 2.0, 3.0, *([0.5, 0.7] if opset == 10 else [])]
    scales, x = [1.0, 1.0, draw.one(*factors), draw.one(*factors)], draw.images(2)
    how = {"mode": draw.one("nearest", "linear")}
    return ([x], how | {"scales": scales}) if opset < 9 else ([x, np.float32(scales)], how)


def resize(draw, opset):
    if opset == 10:
        return upsample(draw, opset)
    mode = draw.one("nearest", "linear", "cubic")
    axes = {"nearest": draw.ints(1, 3), "linear": draw.ints(2, 3), "cubic": 2}[mode]
    x, nothing = draw.images(axes), np.float32([]) if opset < 13 else None
    coordinates = draw.one(*(name for name in COORDINATES if opset >= 19 or "_sym" not in name))
    how = {"mode": mode, "coordinate_transformation_mode": coordinates, "extrapolation_value": 9.0}
    how["nearest_mode"] = draw.one("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        how |= {"cubic_coeff_a": draw.one(-0.5, -0.75), "exclude_outside": draw.ints(0, 1)}
    if opset >= 18 and mode != "nearest":
        how["antialias"] = draw.ints(0, 1)
    kept = 2
    if opset >= 18 and draw.one(False, True):
        how["axes"], kept = list(range(2, x.ndim)), 0
    roi = nothing
    if coordinates == "tf_crop_and_resize":
        starts, ends = draw.between(-0.2, 0.4, axes), draw.between(0.6, 1.2, axes)
        roi = np.float32([*[0] * kept, *starts, *[1] * kept, *ends])
    if draw.one(False, True):
        scales = [draw.one(0.4, 0.5, 0.75, 1.3, 2, 3) for _ in range(axes)]
        return [x, roi, np.float32([1] * kept + scales)], how
    if not kept:
        how["keep_aspect_ratio_policy"] = draw.one("stretch", "not_larger", "not_smaller")
    return [x, roi, nothing, np.array([*x.shape[:kept], *draw.ints(1, 12, axes)])], how


def grid_sample(draw, opset):
    mode, padding = (
        draw.one("linear", "nearest", "cubic"),
        draw.one("zeros", "border", "reflection"),
    )
    axes = 2 if opset < 20 or mode == "cubic" else draw.ints(2, 3)
    x, name = draw.images(axes, least=2), "bi" + mode if opset < 20 and mode != "nearest" else mode
    how = {"mode": name, "padding_mode": padding, "align_corners": draw.ints(0, 1)}
    return [x, draw.floats(len(x), *draw.ints(1, 3, axes), axes)], how


def affine_grid(draw, opset):
    axes = draw.ints(2, 3)
    size = np.array([2, 1, *draw.ints(2, 4, axes)])
    return [draw.floats(2, axes, axes + 1), size], {"align_corners": draw.ints(0, 1)}


def _regions(draw):
    starts = draw.between(-3, 8, 4, 2)
    return np.hstack([starts, starts + draw.between(0, 8, 4, 2)])


def roi_align(draw, opset):
    x, (height, width) = draw.images(2), draw.ints(1, 3, 2)
    how = {"output_height": height, "output_width": width, "sampling_ratio": draw.ints(0, 2)}
    how |= {"mode": draw.one("avg", "max"), "spatial_scale": draw.one(0.5, 1.0)}
    if opset >= 16 and draw.one(False, True):
        how["coordinate_transformation_mode"] = "output_half_pixel"
    return [x, _regions(draw), np.array(draw.ints(0, len(x) - 1, 4))], how


def max_roi_pool(draw, opset):
    x = draw.images(2)
    rois = np.float32(np.column_stack([draw.ints(0, len(x) - 1, 4), _regions(draw)]))
    return [x, rois], {"pooled_shape": draw.ints(1, 3, 2), "spatial_scale": draw.one(0.5, 1.0)}


def non_max_suppression(draw, opset):
    """Whole corners and few scores make ties, and overlaps that are exactly at the threshold."""
    count = draw.one(12, 200)
    boxes, scores = np.float32(draw.ints(0, 4, (2, count, 4))), draw.floats(2, 3, count).round(1)
    settings = [np.array([draw.one(0, 5, 150, 2**62)]), np.float32([draw.one(0, 0.25, 1 / 3, 0.5)])]
    settings.append(np.float32([draw.one(0.1, 0.5, 9)]))
    return [boxes, scores, *settings[: draw.one(0, 1, 2, 3, 3)]], {
        "center_point_box": draw.ints(0, 1)
    }


# For each op: how to draw a node, and the opsets to try.
CASES = {
    "AffineGrid": (affine_grid, [20]),
    "AveragePool": (average_pool, [7, 10, 19, 22]),
    "Col2Im": (col2im, [18]),
    "Conv": (conv, [7, 11, 22]),
    "ConvTranspose": (conv_transpose, [7, 11, 22]),
    "DeformConv": (deform_conv, [19, 22]),
    "GlobalAveragePool": (global_pool, [7, 22]),
    "GlobalLpPool": (global_lp_pool, [7]),
    "GlobalMaxPool": (global_pool, [7, 22]),
    "GridSample": (grid_sample, [16, 20, 22]),
    "LpPool": (lp_pool, [7, 18]),
    "LRN": (lrn, [7, 13]),
    "MaxPool": (max_pool, [7, 8, 10, 12, 22]),
    "MaxRoiPool": (max_roi_pool, [7]),
    "MaxUnpool": (max_unpool, [9, 11]),
    "NonMaxSuppression": (non_max_suppression, [10, 11]),
    "Resize": (resize, [10, 11, 13, 18, 19, 19]),
    "RoiAlign": (roi_align, [10, 16]),
    "Upsample": (upsample, [7, 9]),
}


def drawn(op, seed):
    """The inputs, and the other arguments of `one_node`."""
    function, opsets = CASES[op]
    opset = opsets[seed % len(opsets)]
    inputs, attributes = function(Draw(seed), opset)
    while inputs[-1] is None:
        inputs.pop()
    return inputs, attributes | {"opset": opset}
