"""What `fit` measured at each epoch."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Mapping
from typing import Any

from minitf.layers.training.curves import draw_curves
from minitf.support.text import printable


class Logs(dict[str, Any]):
    """A dict that also reads as in TensorFlow.js: `logs.loss`, and "acc" for "accuracy"."""

    def __missing__(self, name: str) -> Any:
        other = re.sub("acc(uracy)?$", lambda end: "acc" if end[1] else "accuracy", str(name))
        if other not in self:
            raise KeyError(name)
        return self[other]

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{name!r} is not among {list(self)}") from None


class History:
    """`history` has a list for each loss and metric, with a value for each of `epoch`.

    In a notebook, it shows itself as curves.

    >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
    >>> model.compile("sgd", "mse", metrics=["mae"])
    >>> history = model.fit([1, 2], [2, 4], epochs=3, verbose=0)
    >>> history.epoch, list(history.history)
    ([0, 1, 2], ['loss', 'mae'])
    """

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history = Logs()

    def _record(self, epoch: int, logs: Mapping[str, Any]) -> None:
        """Add an epoch. A name that only some epochs have is NaN at the others."""
        count = len(self.epoch)
        history = {
            name: [*self.history.get(name, [math.nan] * count), logs.get(name, math.nan)]
            for name in {**self.history, **logs}
        }
        self.history, self.epoch = Logs(history), [*self.epoch, epoch]

    def __repr__(self) -> str:
        last = "".join(f", {printable(k)}={v[-1]:.4g}" for k, v in self._curves().items())
        return f"<History of {len(self.epoch)} epoch{'s' * (len(self.epoch) != 1)}{last}>"

    def _curves(self) -> dict[str, list[float]]:
        return {
            str(name): [*map(float, values)]
            for name, values in self.history.items()
            if all(isinstance(value, numbers.Real) for value in values)
        }

    def to_svg(self) -> str:
        """A panel for each loss and metric, with training and validation together."""
        epochs = [epoch + 1 for epoch in self.epoch]
        return draw_curves(epochs, self._curves(), label=repr(self)[1:-1])

    def _repr_html_(self) -> str | None:
        return self.to_svg() if self.epoch else None  # inline, so it follows the notebook's theme

    _repr_svg_ = _repr_html_
