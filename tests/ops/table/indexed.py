import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

_x = normal(2, 3)
_POINTS = [[1, 2], [0, 1], [1, 2]]
_MASK = np.array([[True, False, True], [False, True, True]])


def _ranked_cases(rank):
    x = normal(*(1, 2, 1, 3)[-rank:])
    pairs = [(0, 0)] * (rank - 1) + [(1, 2)]
    axis = [] if rank == 1 else [-1]
    join, cut, grow, flip = (
        getattr(tf, f"{name}{rank}d") for name in ("concat", "slice", "pad", "reverse")
    )
    return [
        Case(join.__name__, lambda a: join([a, a], *axis), lambda a: np.tile(a, 2), x),
        Case(cut.__name__, lambda a: cut(a, [0] * (rank - 1) + [1]), lambda a: a[..., 1:], x),
        Case(
            grow.__name__,
            lambda a: grow(a, pairs[0] if rank == 1 else pairs, 3),
            lambda a: np.pad(a, pairs, constant_values=3),
            x,
        ),
        Case(flip.__name__, lambda a: flip(a, *axis), lambda a: a[..., ::-1], x),
    ]


def _scan_case(op, step, axis, exclusive, reverse, x):
    def reference(x):
        y = np.empty_like(x)
        for i in range(x.shape[axis]):
            terms = (
                np.arange(i + exclusive, x.shape[axis]) if reverse else np.arange(i + 1 - exclusive)
            )
            np.moveaxis(y, axis, 0)[i] = step.reduce(x.take(terms, axis), axis)
        return y

    return Case(op, lambda x: getattr(tf, op)(x, axis, exclusive, reverse), reference, x)


def _mirror_case(mode, pairs):
    return Case(
        "mirror_pad", lambda x: tf.mirror_pad(x, pairs, mode), lambda x: np.pad(x, pairs, mode), _x
    )


def _added(shape, index, updates):
    total = np.zeros(shape)
    np.add.at(total, index, updates)
    return total


def _written(base, points, updates):
    result = np.array(base, float)
    for point, update in zip(points, updates):
        result[tuple(point)] = update
    return result


def _to_space(x):
    """Blocks of 2 by 2, from one NHWC image."""
    _, height, width, depth = x.shape
    space = np.empty((1, 2 * height, 2 * width, depth // 4))
    for (row, column), channels in zip(np.ndindex(2, 2), np.split(x, 4, -1)):
        space[:, row::2, column::2] = channels
    return space


CASES = [
    *(case for rank in (1, 2, 3, 4) for case in _ranked_cases(rank)),
    *(
        _scan_case(op, step, axis, exclusive, reverse, _x)
        for op, step in (("cumsum", np.add), ("cumprod", np.multiply))
        for axis, exclusive, reverse in ((1, 0, 0), (-1, 1, 1), (0, 0, 1), (1, 1, 0))
    ),
    _scan_case("cumprod", np.multiply, 0, False, False, lambda random: [2, 0, -3, 0, 0.5]),
    _mirror_case("reflect", [(1, 0), (2, 1)]),
    _mirror_case("symmetric", [(0, 2), (3, 1)]),
    Case(
        "strided_slice",
        lambda x: tf.strided_slice(x, [1, 2], [0, 0], [1, -2], 0, 2, 0, 0, 1),
        lambda x: x[1, 2::-2],
        _x,
    ),
    Case(
        "strided_slice",
        lambda x: tf.strided_slice(x, [0, 0, 1], [0, 0, 2], None, 4, 0, 1, 2),
        lambda x: x[..., None, :2],
        _x,
    ),
    Case("gather_nd", lambda x: tf.gather_nd(x, _POINTS), lambda x: x[[1, 0, 1], [2, 1, 2]], _x),
    Case("gather_nd", lambda x: tf.gather_nd(x, [[[1]], [[1]]]), lambda x: x[[[1], [1]]], _x),
    Case(
        "scatter_nd",
        lambda u: tf.scatter_nd(_POINTS, u, [2, 3]),
        lambda u: _added((2, 3), ([1, 0, 1], [2, 1, 2]), u),
        normal(3),
    ),
    Case(
        "scatter_nd",
        lambda u: tf.scatter_nd([3, 0], u, [4, 3]),
        lambda u: _added((4, 3), [3, 0], u),
        _x,
    ),
    Case(
        "tensor_scatter_update",
        lambda x, u: tf.tensor_scatter_update(x, _POINTS, u),
        lambda x, u: _written(x, _POINTS, u),
        _x,
        normal(3),
    ),
    Case(
        "tensor_scatter_update",
        lambda x, u: tf.tensor_scatter_update(x, [[1]], u),
        lambda x, u: _written(x, [[1]], u),
        _x,
        normal(1, 3),
    ),
    *(
        Case(
            "sparse_to_dense",
            lambda v, default: tf.sparse_to_dense(_POINTS, v, [2, 3], default),
            lambda v, default: _written(np.full((2, 3), default), _POINTS, np.broadcast_to(v, 3)),
            values,
            normal(),
        )
        for values in (normal(3), normal())
    ),
    Case("boolean_mask", lambda x: tf.boolean_mask(x, _MASK), lambda x: x[_MASK], _x),
    Case("boolean_mask", lambda x: tf.boolean_mask(x, _MASK[0], -1), lambda x: x[:, _MASK[0]], _x),
    Case("setdiff1d", lambda x: tf.setdiff1d(x, [9]).values, lambda x: x, normal(3)),
    Case(
        "unsorted_segment_sum",
        lambda x: tf.unsorted_segment_sum(x, [2, -1, 2], 4),
        lambda x: _added((4, 2), [2, 2], x[::2]),
        normal(3, 2),
    ),
    Case(
        "bincount",
        lambda w: tf.bincount([2, 0, 2, 7], w, 3),
        lambda w: np.bincount([2, 0, 2, 7], w)[:3],
        normal(4),
    ),
    Case(
        "dense_bincount",
        lambda w: tf.dense_bincount([[1, 1, 5], [3, 0, 1]], w, 4),
        lambda w: _added((2, 6), ([[0], [1]], [[1, 1, 5], [3, 0, 1]]), w)[:, :4],
        _x,
    ),
    Case("topk", lambda x: tf.topk(x, 2).values, lambda x: np.sort(x)[:, :0:-1], _x),
    Case("unique", lambda x: tf.unique(x, 1).values, lambda x: x, _x),
    Case("meshgrid", tf.meshgrid, np.meshgrid, normal(3), normal(2)),
    Case(
        "meshgrid",
        lambda x, y: tf.meshgrid(x, y, indexing="ij"),
        lambda x, y: np.meshgrid(x, y, indexing="ij"),
        normal(3),
        normal(2, 1),
    ),
    Case("diag", tf.diag, lambda x: np.diag(x.ravel()).reshape(1, 3, 1, 3), normal(1, 3)),
    Case("depth_to_space", lambda x: tf.depth_to_space(x, 2), _to_space, normal(1, 1, 2, 4)),
    Case(
        "depth_to_space",
        lambda x: tf.depth_to_space(x, 2, "NCHW"),
        lambda x: _to_space(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2),
        normal(1, 8, 1, 1),
    ),
    Case("ensure_shape", lambda x: tf.ensure_shape(x, [None, 3]), lambda x: x, _x),
]

NO_DERIVATIVE = [
    "argwhere", "broadcast_args", "in_top_k", "lower_bound", "math.confusion_matrix",
    "searchsorted", "upper_bound",
]  # fmt: skip
