"""Ops that bring values into the graph, pass them along, or make them from nothing."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from minitf.core import gradients
from minitf.core.arguments import as_int
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import (
    DTYPE,
    FLAG,
    FLOAT,
    INPUT_DTYPE,
    INT,
    SHAPE,
    TENSOR_SHAPE,
    TEXT,
    at_least,
)
from minitf.io.tensorflow.number_types import widen
from minitf.io.tensorflow.op import Op, Settings, or_more
from minitf.ops.allocation import allocating
from minitf.ops.math import comparison, rounding
from minitf.ops.nn import activations
from minitf.ops.random import distributions, sampling
from minitf.ops.shape import constructors, creation, joining, shapes

_FLOAT32 = DTYPE.otherwise("float32")


def _supplied(**settings: Any) -> Tensor:
    raise ValueError("no value was given for it")


def _shape(x: Tensor) -> Tensor:
    return constructors.tensor(list(x.shape), dtype="int32")


def _first_values(tensors: Sequence[Tensor], count: int) -> list[Any]:
    return [x.data()[: None if count < 0 else count].tolist() for x in tensors]


def _print(
    x: Tensor, *data: Tensor, message: str, first_n: int, summarize: int, calls: Iterator[int]
) -> Tensor:
    if first_n < 0 or next(calls) < first_n:
        # As a repr, so that a file cannot send control codes to the terminal.
        print(repr(message), *_first_values(data, summarize), file=sys.stderr)
    return x


def _assert(condition: Tensor, *data: Tensor, summarize: int) -> None:
    if not condition:
        raise ValueError(f"the graph's assertion failed: {_first_values(data, summarize)}")


def _check_numerics(x: Tensor, message: str) -> Tensor:
    if not x.is_finite().all():
        raise ValueError(f"found a NaN or an infinity: {message!r}")
    return x


def _fake_quant(
    x: Tensor, min: float, max: float, num_bits: int, narrow_range: bool, divides: bool = False
) -> Tensor:
    """Round to evenly spaced levels, shifted so that one is 0. The gradient skips the rounding.

    A symmetric range puts 0 midway between two levels, and many inputs are midway too. So every
    step rounds as in TensorFlow, where one op `divides` by the scale and one multiplies.
    """
    if min == max == 0:
        return creation.zeros_like(x)
    if not -math.inf < min < max < math.inf or num_bits > 16:
        raise ValueError(f"cannot quantize from {min} to {max} in {num_bits} bits")
    low, high, first, last = np.array([min, max, narrow_range, 2**num_bits - 1], np.float32)
    scale, inverse = (high - low) / (last - first), (last - first) / (high - low)
    zero = np.float32(math.floor(float(np.clip(first - low / scale, first, last)) + 0.5))
    low, high = (first - zero) * scale, (last - zero) * scale
    clipped = activations.clip_by_value(x, float(low), float(high))
    above = clipped - float(low)
    levels = above / float(scale) if divides else above * float(inverse)
    rounded = rounding.floor(levels - float(zero - first) + 0.5) * float(scale)
    return rounded + (clipped - gradients.stop_gradient(clipped))


_BITS = at_least(2).otherwise(8)

GRAPH = {
    "Assert": Op(_assert, or_more(1), outputs=0, summarize=INT.otherwise(3)),
    "CheckNumerics": Op(_check_numerics, message=TEXT.otherwise("")),
    "Const": Op(_supplied, 0, value=TENSOR_SHAPE, dtype=DTYPE.otherwise(None)),
    "FakeQuantWithMinMaxArgs": Op(
        _fake_quant,
        min=FLOAT.otherwise(-6.0),
        max=FLOAT.otherwise(6.0),
        num_bits=_BITS,
        narrow_range=FLAG,
    ),
    "FakeQuantWithMinMaxVars": Op(
        lambda x, low, high, **levels: _fake_quant(
            x, low.item(), high.item(), divides=True, **levels
        ),
        3,
        num_bits=_BITS,
        narrow_range=FLAG,
    ),
    "Identity": Op(lambda x: x, moves=True),
    "IdentityN": Op(lambda *xs: xs, or_more(1), outputs=lambda _, count: count, moves=True),
    "NoOp": Op(lambda: None, 0, outputs=0),
    "Placeholder": Op(_supplied, 0, shape=SHAPE, dtype=INPUT_DTYPE.otherwise(None)),
    "PlaceholderWithDefault": Op(lambda x, **_: x, shape=SHAPE, dtype=DTYPE.otherwise(None)),
    "Print": Op(
        _print,
        or_more(1),
        prepare=lambda settings, _: {**settings, "calls": itertools.count()},
        message=TEXT.otherwise(""),
        first_n=INT.otherwise(-1),
        summarize=INT.otherwise(3),
    ),
    "Rank": Op(lambda x: constructors.scalar(x.rank, "int32"), gives=["DT_INT32"]),
    "Shape": Op(_shape, gives=["out_type"]),
    "ShapeN": Op(
        lambda *xs: list(map(_shape, xs)),
        or_more(1),
        gives=["out_type"],
        outputs=lambda _, count: count,
    ),
    "Size": Op(lambda x: constructors.scalar(x.size, "int32"), gives=["out_type"]),
    "Snapshot": Op(lambda x: x),
    "StopGradient": Op(gradients.stop_gradient),
}


def _one_hot(indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, axis: int) -> Tensor:
    if not -1 <= axis <= indices.rank:
        raise ValueError(f"axis must be from -1 to {indices.rank}, but is {axis}")
    count = as_int(depth, "depth", "one_hot", minimum=0)
    hits = indices.expand_dims(-1) == creation.range(0, count, 1, "int32")
    return shapes.move_axis(comparison.where(hits, on, off), -1, axis)


def range_length(start: Any, stop: Any, step: Any) -> int:
    """How many steps from `start` fall short of `stop`. Floats are divided in their own dtype."""
    with np.errstate(all="ignore"):
        if step and isinstance(step, np.integer):
            return max(-((int(start) - int(stop)) // int(step)), 0)
        if not np.isfinite(steps := (stop - start) / step):
            raise ValueError(f"cannot count from {start} to {stop} in steps of {step}")
    return max(math.ceil(steps), 0)


def _steps(start: Tensor, step: Tensor, count: int) -> Tensor:
    with allocating((count,), "range"):
        return start + step * from_array(np.arange(count, dtype=start.dtype))


def _range(start: Tensor, stop: Tensor, step: Tensor, Tidx: str | None) -> Tensor:
    start, stop, step = (widen(x, Tidx).reshape([]) for x in (start, stop, step))
    return _steps(start, step, range_length(*(x.numpy()[()] for x in (start, stop, step))))


def _linspace(start: Tensor, stop: Tensor, count: Tensor) -> Tensor:
    gaps = as_int(count, "num", "linspace", minimum=1) - 1
    if not gaps:
        return start.reshape([1])
    return joining.concat([_steps(start, (stop - start) / gaps, gaps), stop.reshape([1])])


def _one_seed(settings: Settings, input_count: int) -> Settings:
    """TensorFlow has two seeds, and two zeros mean none."""
    ready = dict(settings)
    ready["seed"] = (ready["seed"] * 65537 + ready.pop("seed2")) % 2**31 or None
    return ready


def _random(run: Callable[..., Tensor], inputs: int | range = 1, **attributes: Any) -> Op:
    seed = INT.otherwise(0)
    return Op(run, inputs, outputs=1, prepare=_one_seed, seed=seed, seed2=seed, **attributes)


def _uniform_int(shape: Any, *limits: Tensor, minval: int, maxval: int, seed: int | None) -> Tensor:
    """TensorFlow gives the limits as inputs, and TensorFlow.js as attributes."""
    low, high = [limit.item() for limit in limits] or (minval, maxval)
    return sampling.random_uniform_int(shape, low, high, seed)


CREATION = {
    "Fill": Op(lambda shape, value: shapes.broadcast_to(value.reshape([]), shape), 2),
    "LinSpace": Op(_linspace, 3),
    "Multinomial": _random(
        lambda logits, n, seed: distributions.multinomial(logits, n.item(), seed),
        2,
        gives=["output_dtype"],
    ),
    "OneHot": Op(_one_hot, 4, axis=at_least(-1).otherwise(-1)),
    "Ones": Op(lambda shape, T: creation.ones(shape, T), T=_FLOAT32),
    "OnesLike": Op(creation.ones_like),
    "RandomStandardNormal": _random(sampling.random_standard_normal, dtype=_FLOAT32),
    "RandomUniform": _random(
        sampling.random_uniform,
        minval=FLOAT.otherwise(0),
        maxval=FLOAT.otherwise(1),
        dtype=_FLOAT32,
    ),
    "RandomUniformInt": _random(
        _uniform_int,
        range(1, 4, 2),
        gives=["Tout"],
        minval=INT.otherwise(0),
        maxval=INT.otherwise(1),
    ),
    "Range": Op(_range, 3, gives=["Tidx"], Tidx=DTYPE.otherwise(None)),
    "TruncatedNormal": _random(
        lambda shape, means, stddev, **rest: sampling.truncated_normal(
            shape, means, stddev, **rest
        ),
        means=FLOAT.otherwise(0),
        stddev=FLOAT.otherwise(1),
        dtype=_FLOAT32,
    ),
    "Zeros": Op(lambda shape, T: creation.zeros(shape, T), T=_FLOAT32),
    "ZerosLike": Op(creation.zeros_like),
}
