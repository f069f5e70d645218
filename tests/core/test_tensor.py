"""Tensors, variables and buffers as Python objects."""

import copy
import math
import pickle

import numpy as np
import pytest

import minitf as tf


def matrix():
    return tf.tensor([[1, 2, 3], [4, 5, 6]])


def test_nothing_can_change_a_tensor(backend):
    source = np.ones(2, "float32")
    x = tf.tensor(source)
    source[0] = 5
    np.array(x)[0] = 5
    for shared in (x.numpy(), (x + x).numpy(), x[::-1].numpy()):
        with pytest.raises(ValueError, match="read-only"):
            shared[0] = 5
    with pytest.raises(TypeError):
        x[0] = 5
    with pytest.raises(AttributeError, match="shape"):
        x.shape = (1, 2)
    alias = x
    alias += 1
    assert x.array() == [1, 1]


@pytest.mark.parametrize(
    ("view", "layout"),
    [
        (lambda x: x.reshape(3, 2), ((3, 2), (2, 1), 0)),
        (lambda x: x.T, ((3, 2), (1, 3), 0)),
        (lambda x: x[1, 1:], ((2,), (1,), 4)),
        (lambda x: x[:, ::-1], ((2, 3), (3, -1), 2)),
        (lambda x: x.broadcast_to([4, 2, 3]), ((4, 2, 3), (0, 3, 1), 0)),
    ],
)
def test_views_share_storage(view, layout):
    x = matrix()
    y = view(x)
    assert y.storage is x.storage
    assert (y.shape, y.strides, y.offset) == layout


def test_reading_values():
    assert matrix().T.data().tolist() == [1, 4, 2, 5, 3, 6]
    assert tf.tensor([1 + 2j, 3 + 4j])[::-1].data().tolist() == [3, 4, 1, 2]
    assert [row.array() for row in matrix()] == matrix().array() == [[1, 2, 3], [4, 5, 6]]
    assert 5 in matrix() and 7 not in matrix()
    assert "abc"[tf.scalar(1, "int32")] == "b"
    for read in (tf.Tensor.item, bool, float):
        with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
            read(matrix())
    with pytest.raises(TypeError, match="scalar"):
        list(tf.scalar(1))


def test_equality_is_elementwise_and_hashing_by_identity():
    a, b = tf.tensor([1, 2]), tf.tensor([1, 2])
    assert (a == b).array() == [True, True]
    assert len({a, b, a}) == 2


def test_repr_and_format():
    assert repr(tf.tensor([1, 2.5])) == "Tensor([1. , 2.5], dtype=float32)"
    assert repr(tf.zeros([0, 3])) == "Tensor([], shape=(0, 3), dtype=float32)"
    big = tf.zeros([500, 500])
    assert "shape=(500, 500)" in repr(big) and len(repr(big)) < 500
    assert f"{tf.scalar(1 / 3):.2f}" == "0.33"
    big.dispose()
    assert repr(big) == "Tensor(<disposed>, shape=(500, 500), dtype=float32)"


COPIES = [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("value", [2.5, [], [True], [1j], ["a", "é"], np.eye(2), np.arange(3)])
def test_copies_of_tensors(duplicate, value):
    x = tf.tensor(value).T
    expected = x.shape, x.dtype, x.array()
    y = duplicate(x)
    x.dispose()
    assert (y.shape, y.dtype, y.array()) == expected


def test_pickling_a_view_leaves_the_rest_of_the_storage_behind():
    assert len(pickle.dumps(tf.tensor(np.arange(10_000))[:2])) < 500


@pytest.mark.parametrize("duplicate", COPIES)
def test_copies_of_variables_are_independent(duplicate):
    w = tf.variable([1, 2], trainable=False, name="w")
    other = duplicate(w)
    w += 1
    assert repr(other) == "Variable([1., 2.], dtype=float32, name='w', trainable=False)"


def test_numpy_interplay():
    for result in (np.ones(3) * matrix(), np.float32(2) - matrix(), np.ones((1, 2)) @ matrix()):
        assert type(result) is tf.Tensor
    assert np.sum(matrix()) == 21
    assert np.concatenate([matrix(), matrix()]).shape == (4, 3)


@pytest.mark.parametrize(
    "leave", [np.asarray, np.exp, np.sum, float, math.sin, lambda x: np.array([x, x])]
)
def test_leaving_the_tape_by_accident(leave):
    w = tf.variable(1.0)
    for attempt in (
        lambda: tf.grad(lambda x: leave(x * 2))(1.0),
        lambda: tf.jvp(leave, [1.0], [1.0]),
        lambda: tf.variable_grads(lambda: leave(w)),
    ):
        with pytest.raises(TypeError, match=r"\.numpy\(\), \.item\(\) or tf.stop_gradient"):
            attempt()


def test_looking_at_a_watched_tensor_is_allowed():
    def f(x):
        assert f"{x:.1f} {x}" == "3.0 Tensor(3., dtype=float32)"
        assert float(tf.stop_gradient(x)) == x.item() == x.numpy()
        return copy.deepcopy(x) * x if x > 0 else -x

    assert tf.grad(f)(3.0).item() == 6


def test_a_variable_is_assigned_in_place_and_read_as_a_snapshot():
    w = cell = tf.variable([2, 4])
    view, array = w[::-1], w.numpy()
    w -= 1
    w *= np.array([2.0, 2.0])
    w **= 2
    w /= 4
    assert w is cell and w.dtype == "float32" and w.array() == [1, 9]
    assert view.array() == [4, 2] and array.tolist() == [2, 4]


def test_assigning_views_and_python_numbers():
    w = tf.variable([0, 0], dtype="float64")
    w.assign([0.1, 0.2])
    w.assign(w[::-1])
    assert w.array() == [0.2, 0.1]


@pytest.mark.parametrize("value", [1.0, [1, 2, 3], tf.ones([2], "int32"), ["a", "b"]])
def test_a_bad_assignment_changes_nothing(value):
    w = tf.variable([1, 2], name="w")
    with pytest.raises(ValueError, match=r"'assign' must have the shape \(2,\) and dtype float32"):
        w.assign(value)
    assert w.array() == [1, 2]


def test_buffer():
    buffer = tf.buffer([2, 3], "int32")
    buffer.set(7, 1, 2)
    x = buffer.to_tensor()
    buffer.set(8, 1, 2)
    assert x.array() == [[0, 0, 0], [0, 0, 7]] and buffer.get(1, 2) == 8
    assert [buffer.loc_to_index(buffer.index_to_loc(i)) for i in range(6)] == list(range(6))
    assert repr(buffer.index_to_loc(5.0)) == "(1, 2)"
    x.buffer().set(1, 0, 0)
    assert x[0, 0].item() == 0


@pytest.mark.parametrize("locs", [(2, 0), (0, -1), (0,), (0, 0, 0)])
def test_buffer_refuses_a_bad_index(locs):
    buffer = tf.buffer([2, 3])
    with pytest.raises(IndexError, match=r"index into shape \(2, 3\)"):
        buffer.set(1, *locs)
    assert not buffer.values.any()


def test_javascript_spellings_work_but_are_not_listed():
    x = tf.tensor([2.0])
    for owner, javascript, python in [
        (tf, "batchNorm4d", "batch_norm4d"),
        (tf, "matMul", "matmul"),
        (tf.losses, "softmaxCrossEntropy", "softmax_cross_entropy"),
        (x, "asScalar", "as_scalar"),
        (x, "dataSync", "data"),
        (tf.buffer([1]), "toTensor", "to_tensor"),
        (tf.memory(), "numTensors", "num_tensors"),
        (tf.train.sgd(0.1), "getWeights", "get_weights"),
        (tf.SGDOptimizer, "fromConfig", "from_config"),
    ]:
        assert getattr(owner, javascript) == getattr(owner, python)
        assert javascript not in dir(owner)
        with pytest.raises(AttributeError, match="noSuchThing"):
            _ = owner.noSuchThing
