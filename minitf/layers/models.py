"""A model is a network of layers that can be trained, and saved."""

from __future__ import annotations

import importlib
from typing import Any

from minitf import train
from minitf.layers.network import Network
from minitf.layers.symbolic import as_list, one_or_list


class Model(Network):
    """A network with `compile`, `fit` and `save`. Make one with `tf.model` or `tf.sequential`."""

    optimizer: Any = None
    loss: Any = None
    metrics: Any = None
    loss_weights: Any = None

    def compile(
        self, optimizer: Any, loss: Any, metrics: Any = None, loss_weights: Any = None
    ) -> None:
        """Choose how to train."""
        if isinstance(optimizer, str):
            optimizer = getattr(train, optimizer.lower())(0.001)
        self.optimizer, self.loss = optimizer, loss
        self.metrics, self.loss_weights = metrics, loss_weights

    def predict(self, x: Any, batch_size: int = 32) -> Any:
        """The outputs for `x`, computed a batch at a time."""
        xs = as_list(self._as_input(x))
        batches = [
            as_list(self(one_or_list([t[i : i + batch_size] for t in xs]), training=False))
            for i in range(0, max(len(xs[0]), 1), batch_size)
        ]
        return one_or_list([first.concat(rest) if rest else first for first, *rest in zip(*batches)])

    def save(self, folder: Any, quantize: Any = None, include_optimizer: bool = False) -> None:
        """Write the model in TensorFlow.js's format."""
        saving = importlib.import_module("minitf.io.saving")
        saving.save_model(self, folder, quantize, include_optimizer)


def model(inputs: Any, outputs: Any, name: str | None = None) -> Model:
    """The model that leads from one or more `tf.input`s to one or more outputs of layers.

    >>> x = tf.input([4])
    >>> residual = tf.model(x, tf.layers.add()([x, tf.layers.dense(units=4)(x)]))
    >>> residual(tf.ones([5, 4])).shape
    (5, 4)
    """
    return Model(inputs, outputs, name=name)
