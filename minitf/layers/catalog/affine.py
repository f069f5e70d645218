"""The dense layer, and what it shares with convolutions: a kernel, a bias and an activation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minitf.core.arguments import as_flag, as_int
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.catalog.dense_step import dense
from minitf.layers.settings import activations, constraints, initializers, regularizers


class Affine(Layer):
    """activation(some linear map of x + bias)."""

    def __init__(
        self,
        *,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.activation = activations.get(activation)
        self.use_bias = as_flag(use_bias, "use_bias", type(self).__name__)
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self.kernel_regularizer = regularizers.get(kernel_regularizer)
        self.bias_regularizer = regularizers.get(bias_regularizer)
        self.kernel_constraint = constraints.get(kernel_constraint)
        self.bias_constraint = constraints.get(bias_constraint)
        self.bias: Variable | None = None

    def _add_bias(self, size: int) -> None:
        self.bias = configured_weight(self, "bias", [size]) if self.use_bias else None


def configured_weight(layer: Layer, name: str, shape: Sequence[int], stem: str = "") -> Variable:
    """A weight with the layer's `<stem>_initializer`, `_regularizer` and `_constraint`."""
    kinds = ("initializer", "regularizer", "constraint")
    settings = {kind: getattr(layer, f"{stem or name}_{kind}") for kind in kinds}
    return layer.add_weight(name, shape, **settings)


def known_size(layer: Layer, shape: Any, axis: int = -1, rank: int | None = None) -> int:
    """The size of one axis of the input, which a weight's shape depends on."""
    if not isinstance(shape[0] if shape else "", int | None):
        raise bad_argument(layer.name, "x", "be one tensor with a batch axis", f"shape {shape}")
    if len(shape) < 2 or rank not in (None, len(shape)) or not -len(shape) <= axis < len(shape):
        must = f"have {rank or 'at least 2'} axes, with the batch first"
        raise bad_argument(layer.name, "x", must, f"shape {tuple(shape)}")
    if shape[axis] is None:
        raise bad_argument(layer.name, "x", f"have a known size on axis {axis}", f"shape {shape}")
    return int(shape[axis])


class Dense(Affine):
    """activation(x @ kernel + bias), over the last axis.

    >>> tf.layers.dense(units=1, kernel_initializer="ones")([[1, 2], [3, 4]])
    Tensor([[3.],
            [7.]], dtype=float32)
    """

    supports_masking = True

    def __init__(
        self, units: int, activation: Any = None, *, input_dim: int | None = None, **common: Any
    ) -> None:
        if input_dim is not None:
            common.setdefault("input_shape", [input_dim])
        super().__init__(activation=activation, **common)
        self.units = as_int(units, "units", "dense", minimum=1)

    def build(self, input_shape: PartialShape) -> None:
        self.kernel = configured_weight(self, "kernel", [known_size(self, input_shape), self.units])
        self._add_bias(self.units)

    def call(self, x: Tensor) -> Tensor:
        y = x @ self.kernel if self.bias is None else dense(x, self.kernel, self.bias)
        return self.activation(y)
