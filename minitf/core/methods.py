"""Chained methods and operators: `x.square().sum()` is `tf.sum(tf.square(x))`.

The ops are built on tensors, so this module cannot import them. A type checker reads the class
below as written. At run time each entry starts as a note of a name, and `bind` swaps in the
function once the package has loaded.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from minitf.core.errors import bad_argument, describe
from minitf.support.dispatch import for_methods
from minitf.support.javascript import HidesAliases, look_up_in_advance
from minitf.support.supplied import supplied


class _Later:
    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> _Later:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Later(f"{self._path}.{name}")


if TYPE_CHECKING:
    import minitf as tf
    from minitf.ops.indexing import subscripts
    from minitf.ops.methods import chained, exchange, operators
else:
    tf = _Later("minitf")
    chained, exchange = tf.ops.methods.chained, tf.ops.methods.exchange
    subscripts, operators = tf.ops.indexing.subscripts, tf.ops.methods.operators


def bind(tensor_class: type) -> None:
    for name, entry in list(vars(ChainedMethods).items()):
        if isinstance(entry, _Later):
            module, _, function = entry._path.rpartition(".")
            op = getattr(importlib.import_module(module), function)
            setattr(ChainedMethods, name, for_methods(op))
    look_up_in_advance(
        tensor_class,
        "argMax argMin arraySync as1D as2D as3D as4D as5D batchToSpaceND bufferSync dataSync isNaN "
        "logSumExp matMul spaceToBatchND",
    )


class ChainedMethods(metaclass=HidesAliases):
    __slots__ = ()

    def __dir__(self) -> list[str]:
        return dir(type(self))

    def _repr_html_(self) -> str | None:
        return supplied("tensor_html")(self)  # type: ignore[no-any-return]

    @property
    def mT(self: Any) -> tf.Tensor:
        """The transpose of each matrix in the last two axes."""
        if self.rank < 2:
            raise bad_argument("mT", "self", "have at least two axes", describe(self))
        return self.swap_axes(-2, -1)  # type: ignore[no-any-return]

    __abs__ = tf.abs
    __add__ = operators.add
    __and__ = operators.and_
    __array__ = exchange.array
    __array_function__ = exchange.array_function
    __dlpack__ = exchange.dlpack
    __dlpack_device__ = exchange.dlpack_device
    __eq__ = operators.eq  # type: ignore[assignment]
    __floordiv__ = operators.floordiv
    __ge__ = operators.ge
    __getitem__ = subscripts.getitem
    __gt__ = operators.gt
    __invert__ = operators.invert
    __le__ = operators.le
    __lt__ = operators.lt
    __matmul__ = operators.matmul
    __mod__ = operators.mod
    __mul__ = operators.mul
    __ne__ = operators.ne  # type: ignore[assignment]
    __neg__ = tf.neg
    __or__ = operators.or_
    __pos__ = tf.clone
    __pow__ = operators.pow
    __radd__ = operators.radd
    __rand__ = operators.and_
    __rfloordiv__ = operators.rfloordiv
    __rmatmul__ = operators.rmatmul
    __rmod__ = operators.rmod
    __rmul__ = operators.rmul
    __ror__ = operators.or_
    __round__ = tf.round
    __rpow__ = operators.rpow
    __rsub__ = operators.rsub
    __rtruediv__ = operators.rtruediv
    __rxor__ = operators.xor
    __sub__ = operators.sub
    __truediv__ = operators.truediv
    __xor__ = operators.xor

    abs = tf.abs
    acos = tf.acos
    acosh = tf.acosh
    add = tf.add
    add_strict = tf.add_strict
    all = tf.all
    any = tf.any
    argmax = tf.argmax
    argmin = tf.argmin
    argsort = tf.argsort
    as1d = chained.flatten
    as2d = chained.as2d
    as3d = chained.as3d
    as4d = chained.as4d
    as5d = chained.as5d
    as_scalar = chained.as_scalar
    as_type = tf.cast
    asin = tf.asin
    asinh = tf.asinh
    atan = tf.atan
    atan2 = tf.atan2
    atanh = tf.atanh
    avg_pool = tf.avg_pool
    batch_norm = tf.batch_norm
    batch_normalization = tf.batch_normalization
    batch_to_space_nd = tf.batch_to_space_nd
    broadcast_to = tf.broadcast_to
    buffer = chained.buffer
    cast = tf.cast
    ceil = tf.ceil
    clip_by_value = tf.clip_by_value
    clone = tf.clone
    concat = chained.concat
    conv1d = tf.conv1d
    conv2d = tf.conv2d
    conv2d_transpose = tf.conv2d_transpose
    cos = tf.cos
    cosh = tf.cosh
    cumprod = tf.cumprod
    cumsum = tf.cumsum
    depth_to_space = tf.depth_to_space
    depthwise_conv2d = tf.depthwise_conv2d
    dilation2d = tf.dilation2d
    div = tf.div
    div_no_nan = tf.div_no_nan
    div_strict = tf.div_strict
    dot = tf.dot
    elu = tf.elu
    equal = tf.equal
    equal_strict = tf.equal_strict
    erf = tf.erf
    euclidean_norm = tf.euclidean_norm
    exp = tf.exp
    expand_dims = tf.expand_dims
    expm1 = tf.expm1
    fft = tf.fft
    flatten = chained.flatten
    floor = tf.floor
    floor_div = tf.floor_div
    gather = tf.gather
    gelu = tf.gelu
    greater = tf.greater
    greater_equal = tf.greater_equal
    greater_equal_strict = tf.greater_equal_strict
    greater_strict = tf.greater_strict
    ifft = tf.ifft
    irfft = tf.irfft
    is_finite = tf.is_finite
    is_inf = tf.is_inf
    is_nan = tf.is_nan
    leaky_relu = tf.leaky_relu
    less = tf.less
    less_equal = tf.less_equal
    less_equal_strict = tf.less_equal_strict
    less_strict = tf.less_strict
    lgamma = tf.lgamma
    local_response_normalization = tf.local_response_normalization
    log = tf.log
    log1p = tf.log1p
    log_sigmoid = tf.log_sigmoid
    log_softmax = tf.log_softmax
    logical_and = tf.logical_and
    logical_not = tf.logical_not
    logical_or = tf.logical_or
    logical_xor = tf.logical_xor
    logsumexp = tf.logsumexp
    matmul = tf.matmul
    max = tf.max
    max_pool = tf.max_pool
    maximum = tf.maximum
    maximum_strict = tf.maximum_strict
    mean = tf.mean
    min = tf.min
    minimum = tf.minimum
    minimum_strict = tf.minimum_strict
    mirror_pad = tf.mirror_pad
    mod = tf.mod
    mod_strict = tf.mod_strict
    mul = tf.mul
    mul_strict = tf.mul_strict
    neg = tf.neg
    norm = tf.norm
    not_equal = tf.not_equal
    not_equal_strict = tf.not_equal_strict
    one_hot = tf.one_hot
    ones_like = tf.ones_like
    pad = tf.pad
    pool = tf.pool
    pow = tf.pow
    pow_strict = tf.pow_strict
    prelu = tf.prelu
    print = tf.print
    prod = tf.prod
    reciprocal = tf.reciprocal
    relu = tf.relu
    relu6 = tf.relu6
    reshape = chained.reshape
    reshape_as = chained.reshape_as
    resize_bilinear = tf.image.resize_bilinear
    resize_nearest_neighbor = tf.image.resize_nearest_neighbor
    reverse = tf.reverse
    rfft = tf.rfft
    roll = tf.roll
    round = tf.round
    rsqrt = tf.rsqrt
    selu = tf.selu
    separable_conv2d = tf.separable_conv2d
    sigmoid = tf.sigmoid
    sign = tf.sign
    silu = tf.silu
    sin = tf.sin
    sinh = tf.sinh
    slice = tf.slice
    softmax = tf.softmax
    softplus = tf.softplus
    sort = tf.sort
    space_to_batch_nd = tf.space_to_batch_nd
    split = tf.split
    sqrt = tf.sqrt
    square = tf.square
    squared_difference = tf.squared_difference
    squared_difference_strict = tf.squared_difference_strict
    squeeze = tf.squeeze
    stack = chained.stack
    std = tf.std
    step = tf.step
    strided_slice = tf.strided_slice
    sub = tf.sub
    sub_strict = tf.sub_strict
    sum = tf.sum
    swap_axes = tf.swap_axes
    take_along_axis = tf.take_along_axis
    tan = tf.tan
    tanh = tf.tanh
    tile = tf.tile
    to_bool = chained.to_bool
    to_float = chained.to_float
    to_int = chained.to_int
    topk = tf.topk
    transpose = chained.transpose
    tril = tf.tril
    triu = tf.triu
    unique = tf.unique
    unsorted_segment_sum = tf.unsorted_segment_sum
    unstack = tf.unstack
    var = tf.var
    variable = tf.variable
    where = chained.where
    zeros_like = tf.zeros_like
