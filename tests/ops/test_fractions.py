"""A fraction is never silently truncated to suit int32."""

import pytest

import minitf as tf


def test_one_hot_keeps_fractional_values():
    assert tf.one_hot([1], 2, 0.75, 0.25).array() == [[0.25, 0.75]]
    assert tf.one_hot([1], 2, 3.0, -1).dtype == "int32"


def test_pad_refuses_a_fraction_around_integers():
    with pytest.raises(ValueError, match=r"constant_value.*0\.5"):
        tf.pad(tf.ones([1], "int32"), [[1, 0]], 0.5)


def test_a_setting_too_large_for_a_float_is_named():
    with pytest.raises(ValueError, match="alpha"):
        tf.leaky_relu([1.0], 10**400)
