import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

_x = normal(2, 3)
_PICKS = np.array([[2, 2], [0, 1]])


def _to_batch(x):
    """Blocks of 2 along axis 1, after one element of padding before it."""
    padded = np.pad(x, [(0, 0), (1, 0)])
    return np.concatenate([padded[:, 0::2], padded[:, 1::2]])


def _to_space(x):
    """Blocks of 2 by 3 from a batch of 6, without the first column."""
    space = np.empty((1, 2, 3))
    for example, (row, column) in enumerate(np.ndindex(2, 3)):
        space[0, row, column] = x[example, 0, 0]
    return space[:, :, 1:]


CASES = [
    Case("reshape", lambda x: tf.reshape(x, [3, -1]), lambda x: x.reshape(3, 2), _x),
    Case("expand_dims", lambda x: tf.expand_dims(x, -2), lambda x: x[:, None], _x),
    Case("squeeze", tf.squeeze, np.squeeze, normal(1, 3, 1)),
    Case("squeeze", lambda x: tf.squeeze(x, -1), lambda x: x[..., 0], normal(1, 3, 1)),
    Case("transpose", tf.transpose, np.transpose, _x),
    Case(
        "transpose",
        lambda x: tf.transpose(x, [1, -1, 0]),
        lambda x: x.transpose(1, 2, 0),
        normal(2, 1, 3),
    ),
    Case(
        "broadcast_to",
        lambda x: tf.broadcast_to(x, [2, 2, 3]),
        lambda x: x + np.zeros((2, 2, 3)),
        normal(2, 1),
    ),
    Case("tile", lambda x: tf.tile(x, [1, 2]), lambda x: np.tile(x, [1, 2]), _x),
    Case("slice", lambda x: tf.slice(x, [1, 1], [1, -1]), lambda x: x[1:, 1:], _x),
    Case("slice", lambda x: tf.slice(x, 1), lambda x: x[1:], _x),
    Case("reverse", tf.reverse, np.flip, _x),
    Case("reverse", lambda x: tf.reverse(x, 1), np.fliplr, _x),
    Case("split", lambda x: tf.split(x, 2), lambda x: np.split(x, 2), _x),
    Case("split", lambda x: tf.split(x, [-1, 1], 1), lambda x: np.split(x, [2], 1), _x),
    Case("unstack", lambda x: tf.unstack(x, 1), lambda x: list(x.T), _x),
    Case("concat", lambda *xs: tf.concat(xs, -1), lambda *xs: np.hstack(xs), _x, normal(2, 1)),
    Case("concat", lambda x: tf.concat([x]), lambda x: x, normal(2)),
    Case("stack", lambda *xs: tf.stack(xs, 1), lambda *xs: np.stack(xs, 1), normal(3), normal(3)),
    Case("pad", lambda x: tf.pad(x, [[1, 0], [0, 2]]), lambda x: np.pad(x, [[1, 0], [0, 2]]), _x),
    Case("pad", lambda x: tf.pad(x, [[1, 2]], 0.1), lambda x: np.r_[0.1, x, 0.1, 0.1], normal(2)),
    Case("gather", lambda x: tf.gather(x, 1), lambda x: x[1], _x),
    Case("gather", lambda x: tf.gather(x, _PICKS, 1), lambda x: x[:, _PICKS], _x),
    Case(
        "gather",
        lambda x: tf.gather(x, _PICKS, 1, 1),
        lambda x: np.take_along_axis(x, _PICKS, 1),
        _x,
    ),
    Case("space_to_batch_nd", lambda x: tf.space_to_batch_nd(x, [2], [[1, 0]]), _to_batch, _x),
    Case(
        "batch_to_space_nd",
        lambda x: tf.batch_to_space_nd(x, [2, 3], [[0, 0], [1, 0]]),
        _to_space,
        normal(6, 1, 1),
    ),
]
