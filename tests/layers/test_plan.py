"""A network runs from a plan, which has to follow its graph."""

import copy
import pickle

import minitf as tf


def test_a_model_that_has_run_can_still_grow_and_shrink():
    model = tf.sequential([tf.layers.relu(input_shape=[2])])
    assert model([[-1, 9]]).array() == [[0, 9]]
    model.add(tf.layers.relu(max_value=6))
    assert model([[-1, 9]]).array() == [[0, 6]]
    model.pop()
    assert model([[-1, 9]]).array() == [[0, 9]]


def test_an_output_outlives_its_last_reader_in_copies_too():
    x = tf.input([2])
    hidden = tf.layers.relu()(x)
    model = tf.model(x, [hidden, tf.layers.add()([hidden, x]), x])
    model([[0, 0]])
    for each in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert [y.array() for y in each([[-1, 2]])] == [[[0, 2]], [[-1, 4]], [[-1, 2]]]
