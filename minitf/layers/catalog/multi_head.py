"""The transformer's attention: several heads side by side, each with projections of its own."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from minitf.backends.interface import Shape
from minitf.core.arguments import Ints, as_axes, as_flag, as_int, as_ints
from minitf.core.convert import from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import checked_shape, known_size, sizes_agree
from minitf.layers.base.symbolic import PartialShape, SymbolicTensor
from minitf.layers.catalog.affine import Affine
from minitf.layers.catalog.attention import Attending
from minitf.layers.catalog.einsum_dense import EinsumDense
from minitf.ops.checks import stretches_to
from minitf.ops.linalg.products import matmul

_OP = "multi_head_attention"
_OUTPUT_LETTERS = "mnopqrst"
_OF_PROJECTIONS = (
    "dtype", "kernel_initializer", "bias_initializer", "kernel_regularizer", "bias_regularizer",
    "kernel_constraint", "bias_constraint",
)  # fmt: skip


class MultiHeadAttention(Attending, Affine):
    """Each head projects the query, key and value, and attends. A last projection joins them.

    Call it as `layer(query, value, key=None)`, on shapes (batch, steps, features). The key is the
    value by default, and the value is the query. It also takes these keywords:

    - `attention_mask`, of (batch, queries, keys) or (batch, heads, queries, keys), is True where
      a query may look. The inputs' own masks, as from `Embedding(mask_zero=True)`, apply too.
    - With `use_causal_mask`, query i sees keys 0 to i.
    - `return_attention_scores` also returns the weights, of (batch, heads, queries, keys).

    A query sees only keys less than `sliding_window` steps away. If it sees none, its weights are
    zeros, or all equal without `zero_masked_rows`. `use_gate` scales each head's result by a
    learned sigmoid of the query. The steps lie along `attention_axes`, by default all between the
    batch and the features. `output_shape` takes the place of the query's features.

    >>> layer, x = tf.layers.multi_head_attention(num_heads=2, key_dim=4), tf.ones([5, 3, 8])
    >>> y, weights = layer(x, x, use_causal_mask=True, return_attention_scores=True)
    >>> y.shape, weights[0, 0, 1]
    ((5, 3, 8), Tensor([0.5, 0.5, 0. ], dtype=float32))
    """

    supports_masking = True
    _kept_as: ClassVar[dict[str, str]] = {"output_shape": "_output_features"}

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0,
        use_bias: bool = True,
        output_shape: Ints | None = None,
        attention_axes: Ints | None = None,
        *,
        sliding_window: int | None = None,
        use_gate: bool = False,
        **common: Any,
    ) -> None:
        if "activation" in common:
            raise bad_argument(_OP, "activation", "be left out", common["activation"], TypeError)
        super().__init__(dropout=dropout, use_bias=use_bias, **common)
        self.num_heads = as_int(num_heads, "num_heads", _OP, minimum=1)
        self.key_dim = self.value_dim = as_int(key_dim, "key_dim", _OP, minimum=1)
        if value_dim is not None:
            self.value_dim = as_int(value_dim, "value_dim", _OP, minimum=1)
        self._output_features = self.attention_axes = self.sliding_window = None
        if output_shape is not None:
            self._output_features = as_ints(output_shape, "output_shape", _OP, minimum=1)
        if attention_axes is not None:
            self.attention_axes = as_ints(attention_axes, "attention_axes", _OP)
        if sliding_window is not None:
            self.sliding_window = as_int(sliding_window, "sliding_window", _OP, minimum=1)
        self.use_gate = as_flag(use_gate, "use_gate", _OP)

    def __call__(  # type: ignore[override]
        self,
        query: Any,
        value: Any = None,
        key: Any = None,
        *,
        training: bool | None = None,
        **keywords: Any,
    ) -> Any:
        """Run on tensors. On symbolic tensors, join a model's graph instead."""
        for name, x in {"query": query, "value": value, "key": key}.items():
            if isinstance(x, list | tuple) and x and hasattr(x[0], "dtype"):
                must = "be one tensor, as in layer(query, value)"
                raise bad_argument(self.name, name, must, f"a list of {len(x)}", TypeError)
        given = {"value": query if value is None else value} | ({} if key is None else {"key": key})
        for name, x in given.items():
            if isinstance(x, SymbolicTensor) != isinstance(query, SymbolicTensor):
                must = "be symbolic if the query is, and only then"
                raise bad_argument(self.name, name, must, describe(x), TypeError)
            keywords[name] = x if isinstance(x, SymbolicTensor) else self._as_input(x)
        return super().__call__(query, training, **keywords)

    apply = __call__  # type: ignore[assignment]

    def build(
        self,
        query_shape: PartialShape,
        value_shape: PartialShape | None = None,
        key_shape: PartialShape | None = None,
    ) -> None:
        value_shape = value_shape or query_shape
        self._shapes(query_shape, value_shape, key_shape)
        settings = {name: getattr(self, name) for name in _OF_PROJECTIONS}

        def projection(name: str, equation: str, x: Any, sizes: Shape, **more: Any) -> EinsumDense:
            bias_axes = equation.rpartition(".")[2] if self.use_bias else None
            layer = EinsumDense(equation, sizes, bias_axes=bias_axes, name=name, **settings, **more)
            layer._ensure_built(x)
            return layer

        def to_heads(name: str, x: PartialShape, size: int, activation: Any = None) -> EinsumDense:
            known_size(self, x)
            more = {"activation": activation, "activity_regularizer": self.activity_regularizer}
            return projection(name, "...d,dhk->...hk", x, (self.num_heads, size), **more)

        self.query_dense = to_heads("query", query_shape, self.key_dim)
        self.key_dense = to_heads("key", key_shape or value_shape, self.key_dim)
        if self.use_gate:
            self.gate_dense = to_heads("gate", query_shape, self.value_dim, "sigmoid")
        self.value_dense = to_heads("value", value_shape, self.value_dim)
        features = self._output_features or (known_size(self, query_shape),)
        letters, heads = _OUTPUT_LETTERS[: len(features)], (None, self.num_heads, self.value_dim)
        equation = f"...hk,hk{letters}->...{letters}"
        self.output_dense = projection("attention_output", equation, heads, features)

    def _axes(self, rank: int) -> tuple[Shape, Shape]:
        """An input's axes that are like the batch, and those of its steps."""
        between = tuple(range(1, rank - 1))
        steps = between
        if self.attention_axes is not None:
            steps = as_axes(self.attention_axes, rank, self.name)
        if not steps or set(steps) - set(between):
            must = f"lie between the batch and the features, of {rank} axes"
            raise bad_argument(self.name, "attention_axes", must, self.attention_axes)
        return (0, *(axis for axis in between if axis not in steps)), steps

    def _shapes(
        self, query: PartialShape, value: PartialShape, key: PartialShape | None
    ) -> tuple[PartialShape, PartialShape]:
        """Those of the output and of the scores."""
        if len(checked_shape(self, query)) < 3:
            must = "have the shape (batch, steps, features)"
            raise bad_argument(self.name, "query", must, f"shape {query}")
        batch, steps = self._axes(len(query))
        fitting = tuple(None if axis in steps else size for axis, size in enumerate(query[:-1]))
        first = 1 if 1 in (query[0], *value[:1]) else 0  # a batch of 1 broadcasts
        if not sizes_agree(value[first:-1], fitting[first:]):
            must = f"differ from the query's shape {query} only in its steps and features"
            raise bad_argument(self.name, "value", must, f"shape {value}")
        if key is not None and not sizes_agree(key[:-1], value[:-1]):
            must = f"differ from the value's shape {value} only in its features"
            raise bad_argument(self.name, "key", must, f"shape {key}")
        leading = (value[0] if query[0] == 1 else query[0], *query[1:-1])
        pairs = [shape[axis] for shape in (query, value) for axis in steps]
        scores = (*(leading[axis] for axis in batch), self.num_heads, *pairs)
        return (*leading, *(self._output_features or query[-1:])), scores

    def compute_output_shape(
        self,
        query_shape: PartialShape,
        value_shape: PartialShape | None = None,
        key_shape: PartialShape | None = None,
    ) -> PartialShape:
        return self._shapes(query_shape, value_shape or query_shape, key_shape)[0]

    def _output_type(self, x: Any, keywords: dict[str, Any]) -> Any:
        value = keywords.get("value", x)
        key = keywords.get("key", value)
        for layer, given in (self.query_dense, x), (self.key_dense, key), (self.value_dense, value):
            layer.compute_output_shape(given.shape)  # which checks its features
        return self._types(*self._shapes(x.shape, value.shape, key.shape), keywords)

    def call(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor | None = None,
        query_mask: Any = None,
        value_mask: Any = None,
        key_mask: Any = None,
        attention_mask: Any = None,
        return_attention_scores: bool = False,
        use_causal_mask: bool = False,
    ) -> Tensor | list[Tensor]:
        key = value if key is None else key
        shape: Any = self._shapes(query.shape, value.shape, key.shape)[1]
        batch, steps = self._axes(query.rank)
        if len(steps) > 1 and (use_causal_mask or self.sliding_window):
            must = "be one axis, for use_causal_mask or a sliding_window"
            raise bad_argument(self.name, "attention_axes", must, steps)
        order = [*batch, query.rank - 1, *steps, query.rank]

        def by_head(x: Tensor) -> Tensor:
            """From (batch, steps, heads, size) to (batch, heads, steps, size)."""
            return _merged(x.transpose(order), len(batch) + 1, len(steps))

        masks = (
            [] if attention_mask is None else [self._lined_up(attention_mask, shape, len(steps))]
        )
        given = {"query": (query_mask, query), "value": (value_mask, value), "key": (key_mask, key)}
        for name, (mask, x) in given.items():
            if mask is not None:
                column = by_head(self._mask_of_steps(mask, f"{name}_mask", x).expand_dims(-1))
                masks.append(column if name == "query" else column.squeeze(-1).expand_dims(-2))
        if self.sliding_window:
            queries, keys = np.ogrid[: shape[-2], : shape[-1]]
            masks.append(
                from_array(abs(queries - keys) < min(self.sliding_window, max(shape[-2:])))
            )

        q = by_head(self.query_dense(query) * self.key_dim**-0.5)
        k, v = by_head(self.key_dense(key)), by_head(self.value_dense(value))
        weights = self._softmax(matmul(q, k, transpose_b=True), masks, use_causal_mask)
        heads = (self._dropout(weights) if self.dropout else weights) @ v
        heads = heads.reshape([*shape[: -len(steps)], self.value_dim])
        heads = heads.transpose([order.index(axis) for axis in range(heads.rank)])
        y: Tensor = self.output_dense(heads * self.gate_dense(query) if self.use_gate else heads)
        wants_scores = as_flag(return_attention_scores, "return_attention_scores", self.name)
        return [y, weights.reshape(shape)] if wants_scores else y

    def _lined_up(self, given: Any, scores: Shape, axes: int) -> Tensor:
        """An `attention_mask` for scores whose queries and keys each lie along so many `axes`."""
        mask = self._as_mask(given, "attention_mask")
        leading, pairs = mask.shape[: -2 * axes], mask.shape[-2 * axes :]
        shape = (*leading, *(1,) * (len(scores) - mask.rank), *pairs)
        if not stretches_to(shape, scores):
            must = f"fit scores of shape {scores}, with or without their axis for the heads"
            raise bad_argument(self.name, "attention_mask", must, f"shape {mask.shape}")
        first = len(scores) - 2 * axes
        mask = mask.reshape(shape).broadcast_to(shape[:first] + scores[first:])
        return _merged(_merged(mask, first, axes), first + 1, axes)

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key != "activation"}


def _merged(x: Tensor, first: int, count: int) -> Tensor:
    """x with `count` neighbouring axes made into one."""
    end = first + count
    if count == 1:
        return x
    return x.reshape([*x.shape[:first], math.prod(x.shape[first:end]), *x.shape[end:]])
