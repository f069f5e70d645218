"""The layer: a function with weights, which it makes when it first sees the shape of its input."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.core.convert import TensorLike, as_tensor
from minitf.core.dtypes import FLOATS, INTEGERS, as_dtype, defaults, promote
from minitf.core.errors import bad_argument, describe
from minitf.core.masks import masks
from minitf.core.recorders import announce_settings, state
from minitf.core.tensor import Tensor
from minitf.layers.base.building import Buildable
from minitf.layers.base.connected import Connected
from minitf.layers.base.context import context, trained_source
from minitf.layers.base.naming import default_name
from minitf.layers.base.probing import probe
from minitf.layers.base.shapes import as_partial_shape, as_tuples, each_shape, is_several
from minitf.layers.base.symbolic import (
    Connection,
    PartialShape,
    SymbolicTensor,
    TensorType,
    as_list,
    each_of,
    stand_in,
    substituted,
    symbolic_among,
)
from minitf.layers.settings import logits, regularizers
from minitf.layers.settings.configs import Configurable


class Layer(Buildable, Connected, Configurable):
    """The base of all layers. A subclass defines `call`, and makes its weights in `build`.

    `input_shape` leaves out the batch, and is needed only by the first layer of a `sequential`.

    >>> class Scale(tf.layers.Layer):
    ...     def build(self, input_shape):
    ...         self.factor = self.add_weight("factor", input_shape[-1:], initializer="ones")
    ...     def call(self, x, training=False):
    ...         return x * self.factor
    >>> layer = Scale(name="scale")
    >>> layer([[3, 4]])
    Tensor([[3., 4.]], dtype=float32)
    >>> layer.trainable_variables
    [Variable([1., 1.], dtype=float32, name='scale/factor')]
    """

    supports_masking = False  #: Whether the steps of its output are those of its input.
    _was_named_here = False  # and not by the user, or by a file
    _takes_empty_batch = True  # as all of ours do, unless they call a user's function

    def __init__(
        self,
        *,
        name: str | None = None,
        trainable: bool = True,
        dtype: str | None = None,
        input_shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        batch_input_shape: Sequence[int | None] | None = None,
        activity_regularizer: Any = None,
        weights: Sequence[TensorLike] | None = None,
    ) -> None:
        super().__init__(trainable, weights)
        kind = type(self).__name__
        if not isinstance(name, str | None):
            raise bad_argument(kind, "name", "be text", describe(name), TypeError)
        self.name, self._was_named_here = name or default_name(self._kind), not name
        self.dtype = defaults.float_dtype if dtype is None else as_dtype(dtype, kind)
        if input_shape is not None:
            batch_input_shape = [batch_size, *as_list(input_shape)]
        self.batch_input_shape: PartialShape | None = None
        if batch_input_shape is not None:
            self.batch_input_shape = as_partial_shape(batch_input_shape, "input_shape", kind)
        self.activity_regularizer = regularizers.get(activity_regularizer)
        self._connections = []

    # For subclasses to define, along with `build`

    def call(self, *args: Any, **keywords: Any) -> Any:
        """The output. It is also given `training` and `mask`, if it has those parameters.

        Likewise, a parameter such as `value_mask` is given the mask of the argument `value`.
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define call(self, x, training=False)"
        )

    def compute_output_shape(self, input_shape: Any) -> Any:
        """By default, found by calling the layer on zeros."""
        types = [TensorType(tuple(shape), "float32") for shape in each_shape(input_shape)]
        x = stand_in(self, types if is_several(input_shape) else types[0])
        return each_of(self._inferred_type(x, {}), lambda y: y.shape)

    def compute_mask(self, x: Any, mask: Any) -> Any:
        """The mask for the output, or a list of them. `mask` has the form of `x`, or is None."""
        return mask if self.supports_masking else None

    # Calling

    def __call__(self, x: Any, training: bool | None = None, **keywords: Any) -> Any:
        """Run on a tensor or a list of them. On symbolic tensors, join a model's graph instead."""
        if type(x) is not Tensor and any(isinstance(t, SymbolicTensor) for t in as_list(x)[:1]):
            told = {} if training is None else {"training": training}
            return self._connect(x, keywords | told)
        x = self._as_input(x)
        outside = context.prefix, context.training, context.losses, context.journal
        try:
            if not self.built:
                self._ensure_built(each_of(x, _any_batch), **self._keyword_shapes(keywords))
            if state.journal:  # a tracer keeps one, and a tape has no use for settings
                announce_settings(context, "training", "losses")
                self._announce_settings()
            if self._prefixes_weights:
                context.prefix += f"{self.name}/"
            if training is not None:
                context.training = training
            if context.losses is None:
                context.losses = self._added_losses = []
                context.journal = state.journal
            return self._run(x, keywords)
        except (TypeError, ValueError, IndexError) as error:
            error.add_note(f"in layer {self.name!r}, given shape {each_of(x, lambda t: t.shape)}")
            raise
        finally:
            context.prefix, context.training, context.losses, context.journal = outside

    apply = __call__

    def _run(self, x: Any, keywords: dict[str, Any]) -> Any:
        mask = keywords.pop("mask", None)
        if mask is None:
            mask = _masks_of(x)
        wanted = _parameters(type(self).call)
        if "training" in wanted:
            keywords["training"] = context.training
        if "mask" in wanted:
            keywords["mask"] = mask
        for name in _masked_arguments(type(self).call):
            if keywords.get(f"{name}_mask") is None:
                is_first = name == wanted[1]
                keywords[f"{name}_mask"] = mask if is_first else _masks_of(keywords.get(name))
        y = self.call(x, **keywords)
        if self._own_weights and type(y) is Tensor and next(iter(self._own_weights)).trainable:
            trained_source.put(y.storage, self.name)
        if (new_mask := self.compute_mask(x, mask)) is not None:
            y = self._with_masks(y, new_mask)
        if self.activity_regularizer:
            for output in as_list(y):  # for each example, so that the batch size does not matter
                self.add_loss(self.activity_regularizer(output) / max(output.shape[0], 1))
        return y

    def _keyword_shapes(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """The shapes that `build` asks for, besides that of the input."""
        wanted = _parameters(type(self).build)[2:]
        given = {f"{name}_shape": value for name, value in keywords.items() if value is not None}
        return {name: each_of(given[name], _any_batch) for name in wanted if name in given}

    def _with_masks(self, y: Any, mask: Any) -> Any:
        outputs = as_list(y)
        for i, each in enumerate(as_list(mask)[: len(outputs)]):
            if each is not None:
                # A clone, since it may be the caller's own tensor.
                outputs[i] = logits.transfer(outputs[i], outputs[i].clone())
                masks.put(outputs[i], each)
        return outputs if isinstance(y, (list, tuple)) else outputs[0]

    def _as_input(self, x: Any) -> Any:
        """A tensor, or a list of them. Floats from outside take on the layer's precision."""
        if type(x) is Tensor and not x.is_disposed:
            return x
        if isinstance(x, (list, tuple)) and x and all(map(_is_array, x)):
            return [self._as_input(item) for item in x]
        precision = self._precision
        tensor = as_tensor(
            x, "x", self.name, None, self.dtype if self.dtype in INTEGERS else precision
        )
        foreign = not isinstance(x, Tensor) and tensor.dtype in FLOATS and tensor.dtype != precision
        return tensor.cast(precision) if foreign else tensor

    @property
    def _kind(self) -> str:
        """What its default name is made from."""
        return type(self).__name__

    @property
    def _precision(self) -> str:
        return self.dtype if self.dtype in FLOATS else "float32"

    # Joining a graph

    def _connect(self, x: Any, keywords: dict[str, Any]) -> Any:
        if not all(isinstance(item, SymbolicTensor) for item in as_list(x)):
            raise bad_argument(
                self.name, "x", "be all symbolic, or not at all", describe(x), TypeError
            )
        shape = each_of(x, lambda t: t.shape)
        try:
            self._ensure_built(shape, **self._keyword_shapes(keywords))
            output_type = self._output_type(x, keywords)
        except (TypeError, ValueError, IndexError) as error:
            error.add_note(f"in layer {self.name!r}, given shape {shape}")
            raise
        inputs = list(x) if isinstance(x, list | tuple) else x
        return self._remember(Connection(self, inputs, keywords, output_type))

    def _output_type(self, x: Any, keywords: dict[str, Any]) -> Any:
        """The shape and dtype of the output for a symbolic `x`, or a list of them."""
        if type(self).compute_output_shape is Layer.compute_output_shape:
            return self._inferred_type(x, keywords)
        shape = as_tuples(self.compute_output_shape(each_of(x, lambda t: t.shape)))
        dtypes = [each.dtype for each in as_list(x)]
        dtype = self._output_dtype("string" if "string" in dtypes else promote(*dtypes))
        types = [TensorType(each, dtype) for each in each_shape(shape)]
        return types if isinstance(shape, list) else types[0]

    def _output_dtype(self, input_dtype: str) -> str:
        """For a layer that states its output's shape. With no weights, it only moves integers."""
        return self._precision if input_dtype in FLOATS or self.weights else input_dtype

    def _inferred_type(self, x: Any, keywords: dict[str, Any]) -> Any:
        """For a layer that does not state it."""
        sources = symbolic_among(x, keywords)

        def call(tensors: list[Tensor]) -> Any:
            value_of = dict(zip(sources, tensors)).__getitem__
            given = {name: substituted(value, value_of) for name, value in keywords.items()}
            return self(substituted(x, value_of), **given | {"training": False})

        empty = self._takes_empty_batch and type(self).call.__module__.startswith("minitf.")
        try:
            return probe(call, [source._type for source in sources], empty=empty)
        finally:
            self._added_losses = []

    def get_config(self) -> dict[str, Any]:
        """The settings, as data that JSON can hold."""
        config = super().get_config() | {"name": self.name, "trainable": self.trainable}
        config.pop("weights", None)
        for optional in ("batch_input_shape", "activity_regularizer"):
            if config.get(optional) is None:
                config.pop(optional, None)
        return config

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connections": [], "_added_losses": []}  # a model restores its own

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def _any_batch(x: Any) -> PartialShape:
    return (None, *x.shape[1:])


def _masks_of(x: Any) -> Any:
    if type(x) is Tensor:
        return masks.get(x)
    found = each_of(x, lambda item: masks.get(item) if isinstance(item, Tensor) else None)
    return None if all(mask is None for mask in as_list(found)) else found


@functools.cache
def _parameters(method: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(method).parameters)


@functools.cache
def _masked_arguments(call: Any) -> list[str]:
    return [name for name in _parameters(call) if f"{name}_mask" in _parameters(call)]
