"""Convolution and pooling. TensorFlow lists a stride or a size for every axis, not just space."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minitf.core.dtypes import INTEGERS
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG, INTS, at_least, choice
from minitf.io.tensorflow.number_types import SHORT_INTEGERS, cast
from minitf.io.tensorflow.op import Op, Settings
from minitf.io.tensorflow.reduction_ops import nan_as_lowest
from minitf.ops.math import comparison
from minitf.ops.nn import convolution, pooling
from minitf.ops.nn.window_geometry import DATA_FORMATS
from minitf.ops.shape import joining, slicing


def window_attributes(axes: int) -> dict[str, Any]:
    """The attributes of a window that slides along this many axes."""
    return {
        "strides": INTS,
        "padding": choice("SAME", "VALID", "EXPLICIT", required=True),
        "explicit_paddings": INTS.otherwise(()),
        "data_format": choice(*DATA_FORMATS[axes]),
    }


def filter_attributes(axes: int) -> dict[str, Any]:
    return {**window_attributes(axes), "dilations": INTS.otherwise((1,) * (axes + 2))}


def prepare_window(settings: Settings, input_count: int) -> Settings:
    """Restate the attributes as the arguments of our own ops."""
    data_format = settings.get("data_format", "NHWC")
    rank = len(data_format)

    def spatial(name: str, values: Any, idle: object) -> Any:
        if len(values) != rank or values[0] != idle or values[data_format.index("C")] != idle:
            raise ValueError(
                f"attribute {name!r} must have an entry for each axis of {data_format}, with "
                f"{idle} for N and C, but is {list(values[:8])}"
            )
        return [value for value, axis in zip(values, data_format) if axis not in "NC"]

    ready = dict(settings)
    for name in ("strides", "dilations", "rates", "ksize"):
        if name in ready:
            ready[name] = spatial(name, ready[name], 1)
            if min(ready[name]) < 1:
                raise ValueError(f"attribute {name!r} must be positive, but is {ready[name]}")
    padding, widths = ready.pop("padding"), ready.pop("explicit_paddings", ())
    ready["pad"] = padding.lower()
    if padding == "EXPLICIT":
        if len(widths) % 2 or min(widths, default=0) < 0:
            raise ValueError("attribute 'explicit_paddings' must be pairs of widths, none negative")
        ready["pad"] = list(zip(widths[::2], widths[1::2]))
        spatial("explicit_paddings", ready["pad"], (0, 0))
    elif any(widths):
        raise ValueError(f"attribute 'explicit_paddings' is set, but the padding is {padding}")
    return ready


def grouped(convolve: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """With a filter for only a fraction of the channels, each group of them is convolved alone."""

    def run(x: Tensor, filter: Tensor, **window: Any) -> Tensor:
        axis = window["data_format"].index("C")
        if x.rank == filter.rank > axis and x.shape[axis] > filter.shape[-2] > 0:
            groups = x.shape[axis] // filter.shape[-2]
            pairs = zip(slicing.split(x, groups, axis), slicing.split(filter, groups, -1))
            return joining.concat([convolve(*pair, **window) for pair in pairs], axis)
        return convolve(x, filter, **window)

    return run


def _convolution(run: Callable[..., Tensor], axes: int, inputs: int = 2) -> Op:
    def keeping_integers(*xs: Tensor, **window: Any) -> Tensor:
        if not all(x.dtype in INTEGERS for x in xs):
            return run(*xs, **window)
        operands = [x.cast("float64") for x in xs[-2:]]  # which is exact for any sum in int32
        return cast(run(*xs[:-2], *operands, **window).cast("int64"), "DT_INT32")

    return Op(keeping_integers, inputs, prepare=prepare_window, **filter_attributes(axes))


def _backprop_input(transposed: Callable[..., Tensor], axes: int) -> Op:
    def run(sizes: Tensor, filter: Tensor, x: Tensor, **window: Any) -> Tensor:
        shape = sizes.data().tolist()
        if len(shape) == axes:  # the spatial sizes alone
            shape.insert(0, len(x))
            shape.insert(window["data_format"].index("C"), filter.shape[-2])
        return transposed(x, filter, shape, **window)

    return _convolution(run, axes, inputs=3)


def _pooling(pool: Callable[..., Tensor], axes: int) -> Op:
    def run(x: Tensor, ksize: list[int], strides: list[int], pad: Any, data_format: str) -> Tensor:
        if data_format.endswith("C"):
            return pool(x, ksize, strides, pad)
        to_last, to_first = [0, *range(2, axes + 2), 1], [0, axes + 1, *range(1, axes + 1)]
        pad = pad if isinstance(pad, str) else [pad[axis] for axis in to_last]
        return pool(x.transpose(to_last), ksize, strides, pad).transpose(to_first)

    return Op(run, outputs=1, prepare=prepare_window, ksize=INTS, **window_attributes(axes))


def _past_nan(pool: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *window: pool(nan_as_lowest(x), *window)


def _max_pool_with_argmax(
    x: Tensor, ksize: Any, strides: Any, pad: str, include_batch_in_index: bool
) -> tuple[Tensor, Tensor]:
    """This search starts from a window's first value. It passes over NaN, but never leaves one."""

    def places(values: Tensor) -> Tensor:
        return pooling.max_pool_with_argmax(values, ksize, strides, pad, True).indexes

    flat, first = x.flatten(), places(x.zeros_like())
    best = places(x if x.dtype in INTEGERS else comparison.where(x.is_nan(), -math.inf, x))
    best = comparison.where(flat.gather(first).is_nan(), first, best)
    return flat.gather(best), best if include_batch_in_index else best % math.prod(x.shape[1:])


def _dilation(x: Tensor, filter: Tensor, strides: Any, pad: str, rates: Any) -> Tensor:
    return pooling.dilation2d(nan_as_lowest(x), filter, strides, pad, rates)


_PLAIN_PADDING = choice("SAME", "VALID", required=True)

CONVOLUTION = {
    "AvgPool": _pooling(pooling.avg_pool, 2),
    "AvgPool3D": _pooling(pooling.avg_pool3d, 3),
    "Conv1D": Op(
        lambda x, filter, padding, **window: convolution.conv1d(
            x, filter, pad=padding.lower(), **window
        ),
        2,
        stride=at_least(1),
        padding=_PLAIN_PADDING,
        data_format=choice("NWC", "NCW"),
        dilation=at_least(1).otherwise(1),
    ),
    "Conv2D": _convolution(grouped(convolution.conv2d), 2),
    "Conv2DBackpropInput": _backprop_input(convolution.conv2d_transpose, 2),
    "Conv3D": _convolution(grouped(convolution.conv3d), 3),
    "Conv3DBackpropInputV2": _backprop_input(convolution.conv3d_transpose, 3),
    "DepthwiseConv2d": _convolution(convolution.depthwise_conv2d, 2),
    "DepthwiseConv2dNative": _convolution(convolution.depthwise_conv2d, 2),
    "Dilation2D": Op(
        _dilation,
        2,
        without=SHORT_INTEGERS,
        prepare=prepare_window,
        strides=INTS,
        rates=INTS,
        padding=_PLAIN_PADDING,
    ),
    "MaxPool": _pooling(_past_nan(pooling.max_pool), 2),
    "MaxPool3D": _pooling(_past_nan(pooling.max_pool3d), 3),
    "MaxPoolWithArgmax": Op(
        _max_pool_with_argmax,
        outputs=2,
        gives=["T", "Targmax"],
        prepare=prepare_window,
        ksize=INTS,
        strides=INTS,
        padding=_PLAIN_PADDING,
        include_batch_in_index=FLAG,
    ),
}
