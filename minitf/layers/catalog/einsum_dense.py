"""A dense layer over any axes, which an `einsum` equation names."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, ClassVar

from minitf.backends.interface import Shape
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import as_partial_shape, checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.base.weights import configured_weight
from minitf.layers.catalog.affine import Affine
from minitf.layers.settings.initializers import Orthogonal, VarianceScaling
from minitf.ops.linalg.contraction import Label, einsum, spelled_out

_OP = "einsum_dense"
_LETTERS = "([a-zA-Z]+)"
_FORMS = (
    rf"{_LETTERS},{_LETTERS}->{_LETTERS}",
    rf"\.\.\.{_LETTERS},{_LETTERS}->\.\.\.{_LETTERS}",
    rf"{_LETTERS}\.\.\.,{_LETTERS}->{_LETTERS}\.\.\.",
)


class EinsumDense(Affine):
    """activation(einsum(equation, x, kernel) + bias).

    `output_shape` leaves out the batch and the axes of "...", and may have None for a size that
    the input gives. The bias varies along the letters of `bias_axes`. Without them there is none.

    >>> layer = tf.layers.einsum_dense("btd,dhk->bthk", [None, 2, 4], bias_axes="hk")
    >>> layer(tf.ones([5, 7, 3])).shape, layer.kernel.shape, layer.bias.shape
    ((5, 7, 2, 4), (3, 2, 4), (2, 4))
    """

    _kept_as: ClassVar[dict[str, str]] = {"output_shape": "partial_output_shape"}

    def __init__(
        self,
        equation: str,
        output_shape: int | Sequence[int | None],
        activation: Any = None,
        bias_axes: str | None = None,
        **common: Any,
    ) -> None:
        if "use_bias" in common:
            raise bad_argument(
                _OP, "use_bias", "be given as bias_axes", common["use_bias"], TypeError
            )
        super().__init__(activation=activation, use_bias=bool(bias_axes), **common)
        if not isinstance(equation, str):
            raise bad_argument(_OP, "equation", "be a string", describe(equation), TypeError)
        self.equation = "".join(equation.split())
        of_input, of_kernel, of_output = _letters(self.equation)
        if not isinstance(bias_axes, str | None) or set(bias_axes or "") - set(of_output):
            raise bad_argument(_OP, "bias_axes", f"be letters of {of_output!r}", repr(bias_axes))
        self.bias_axes = bias_axes
        self.partial_output_shape = as_partial_shape(output_shape, "output_shape", _OP)
        described = of_output if self.equation.startswith("...") else of_output[1:]
        self._stated = dict(zip(described, self.partial_output_shape))
        new = set(of_kernel) - set(of_input)
        if len(described) != len(self.partial_output_shape) or not all(map(self._stated.get, new)):
            must = f"have a size for each of {described!r}, with None only where x gives it"
            raise bad_argument(_OP, "output_shape", must, output_shape)

    def _analysed(self, shape: PartialShape) -> tuple[list[list[Label]], dict[Label, int | None]]:
        """The labels of the input's, the kernel's and the output's axes, and each one's size."""
        terms = re.split(",|->", self.equation)
        unnamed = len(checked_shape(self, shape)) - len(terms[0].strip("."))
        labels = [spelled_out(term, max(unnamed, 0)) for term in terms]
        if len(labels[0]) != len(shape):
            raise bad_argument(self.name, "x", f"have the axes {terms[0]!r}", f"shape {shape}")
        sizes = dict(zip(labels[0], shape))
        of_kernel = zip(labels[1], self.kernel.shape if self.built else ())
        for label, size in [*self._stated.items(), *of_kernel]:
            if size is not None:
                if sizes.get(label) not in (None, size):
                    must = f"have size {size} along {label!r}"
                    raise bad_argument(self.name, "x", must, f"shape {shape}")
                sizes[label] = size
        return labels, sizes

    def build(self, input_shape: PartialShape) -> None:
        (_, of_kernel, of_output), sizes = self._analysed(input_shape)

        def size(label: Label) -> int:
            if (known := sizes[label]) is None:
                must = f"have a known size along {label!r}"
                raise bad_argument(self.name, "x", must, f"shape {input_shape}")
            return known

        shape = [*map(size, of_kernel)]
        outputs = [axis for axis, label in enumerate(of_kernel) if label in of_output]
        self.kernel = self.add_weight(
            "kernel",
            shape,
            initializer=_as_for_a_matrix(self.kernel_initializer, outputs),
            regularizer=self.kernel_regularizer,
            constraint=self.kernel_constraint,
        )
        if varying := set[Label](self.bias_axes or ""):
            first = min(map(of_output.index, varying))
            shape = [size(label) if label in varying else 1 for label in of_output[first:]]
            self.bias = configured_weight(self, "bias", shape)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        (_, _, of_output), sizes = self._analysed(input_shape)
        return tuple(sizes[label] for label in of_output)

    def call(self, x: Tensor) -> Tensor:
        self._analysed(shape_of(self, x))  # which refuses a shape that does not fit
        y = einsum(self.equation, x, self.kernel)
        return self.activation(y if self.bias is None else y + self.bias)

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key != "use_bias"}


def _letters(equation: str) -> tuple[str, ...]:
    """Those of the input, of the kernel and of the output."""
    match = next(filter(None, (re.fullmatch(form, equation) for form in _FORMS)), None)
    if match is None:
        must = "look like 'ab,bc->ac', '...b,bc->...c' or 'ab...,bc->ac...'"
        raise bad_argument(_OP, "equation", must, repr(equation))
    x, kernel, y = terms = match.groups()
    repeats = any(len(set(term)) < len(term) for term in terms)
    if repeats or set(y) - set(x + kernel) or set(kernel) - set(x + y):
        must = "repeat no letter within a term, and use those of the kernel and the output twice"
        raise bad_argument(_OP, "equation", must, repr(equation))
    return terms


def _as_for_a_matrix(initializer: Any, outputs: list[int]) -> Any:
    """Left alone, these would take the kernel for a convolution's, and miscount its inputs."""
    if not isinstance(initializer, VarianceScaling | Orthogonal):
        return initializer

    def initialize(shape: Shape, dtype: str) -> Tensor:
        inputs = [axis for axis in range(len(shape)) if axis not in outputs]
        order = inputs + outputs
        matrix = initializer(
            [math.prod(shape[i] for i in axes) for axes in (inputs, outputs)], dtype
        )
        back = [order.index(axis) for axis in range(len(shape))]
        return matrix.reshape([shape[axis] for axis in order]).transpose(back)

    return initialize
