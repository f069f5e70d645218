"""A model is a network of layers that can be trained, and saved."""

from __future__ import annotations

from typing import Any

from minitf.layers.network import Network


class Model(Network):
    """A network with `compile`, `fit` and `save`. Make one with `tf.model` or `tf.sequential`."""


def model(inputs: Any, outputs: Any, name: str | None = None) -> Model:
    """The model that leads from one or more `tf.input`s to one or more outputs of layers.

    >>> x = tf.input([4])
    >>> residual = tf.model(x, tf.layers.add()([x, tf.layers.dense(units=4)(x)]))
    >>> residual(tf.ones([5, 4])).shape
    (5, 4)
    """
    return Model(inputs, outputs, name=name)
