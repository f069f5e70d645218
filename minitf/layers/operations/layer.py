"""The layer that `x + y`, `x[:, 0]` or `tf.sin(x)` adds to a model's graph."""

from __future__ import annotations

import functools
import gc
import importlib
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from minitf.core.arguments import as_shape
from minitf.core.convert import as_tensor
from minitf.core.dtypes import FLOATS, WHOLE
from minitf.core.errors import describe
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.layers.base.context import trained_source
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import sizes_agree
from minitf.layers.base.symbolic import SymbolicTensor, TensorType, as_list, one_or_list
from minitf.layers.operations.arguments import Operand, deserialize, items_in, map_items, serialize
from minitf.layers.operations.inference import infer
from minitf.ops.shape.creation import zeros
from minitf.support import dispatch

_NAMESPACES = (
    "fused", "image", "linalg", "losses", "math", "signal", "sparse", "spectral", "string",
)  # fmt: skip
# The modules whose ops go element by element, and so leave each step of a sequence where it is.
_ELEMENTWISE = (
    "core.gradients", "math.arithmetic", "math.casting", "math.comparison", "math.gamma",
    "math.rounding", "math.unary", "methods.operators", "nn.activations", "nn.dropout",
)  # fmt: skip


def find_op(name: Any) -> Callable[..., Any]:
    """The op that a name such as "relu", "image.resize_bilinear" or "Tensor.__add__" stands for.

    The name may come from a file, so it can reach nothing but an op.
    """
    owner, _, member = str(name).rpartition(".")
    if owner == "Tensor" and SymbolicTensor._has_method(member):
        return getattr(Tensor, member)  # type: ignore[no-any-return]
    if owner in _NAMESPACES:
        importlib.import_module(f"minitf.{owner}")
    if str(name) not in dispatch.ops:
        raise ValueError(f"there is no op named {name!r}")
    return dispatch.ops[name]


class Operation(Layer):
    """One call of an op. Each `Operand` among its arguments is an input, or one of `variables`.

    With `keep_mask`, an elementwise op hands on its inputs' masks, as the layer `Add` does.
    """

    _not_parts = Layer._not_parts | {"_arguments"}
    _not_settings = frozenset({"op", "variables"})

    def __init__(
        self,
        op: str,
        args: Sequence[Any],
        keywords: Mapping[str, Any] | None = None,
        variables: Sequence[Tensor] = (),
        keep_mask: bool = True,
        **common: Any,
    ) -> None:
        is_elementwise = find_op(op).__module__.endswith(_ELEMENTWISE) and "matmul" not in op
        self.keep_mask = bool(keep_mask) and is_elementwise
        self.op, self._arguments = op, (list(args), dict(keywords or {}))
        super().__init__(**common)
        self.variables: list[Any] = list(variables)
        self._input_dtypes: list[str] = []
        self._result: Any = None  # its types, in the form that the op returns

    @property
    def _kind(self) -> str:
        return self.op.rpartition(".")[2].strip("_")

    def call(self, x: Any) -> Any:
        # A model lets integers through an input of floats, but `div` would then round.
        inputs = [
            each.cast(dtype) if dtype in FLOATS and each.dtype in WHOLE else each
            for each, dtype in zip(as_list(x), self._input_dtypes, strict=True)
        ]
        result = self._run_op(inputs)
        return result if type(result) is Tensor else items_in(result)

    def compute_mask(self, x: Any, mask: Any) -> Tensor | None:
        if mask is None or not self.keep_mask:
            return None
        found = [
            each
            for each, masked in zip(as_list(mask), as_list(x))
            if each is not None
            and masked.rank == len(self._result.shape)  # else its steps are broadcast elsewhere
            and sizes_agree(each.shape, self._result.shape[: each.rank])
        ]
        alike = [each for each in found if each.rank == found[0].rank]
        return functools.reduce(operator.and_, alike) if alike else None

    def _run_op(self, inputs: list[Tensor]) -> Any:
        operands = dict(enumerate(inputs + self.variables))

        def filled(item: Any) -> Any:
            return operands.get(item.number, item) if isinstance(item, Operand) else item

        args, keywords = map_items(filled, self._arguments)
        if self.op.startswith("Tensor."):  # the first argument of a method is taken on trust
            args[0] = as_tensor(args[0], "x", self._kind)
        return find_op(self.op)(*args, **keywords)

    def _inferred_type(self, x: Any, keywords: dict[str, Any]) -> Any:
        constants = [
            t for t in items_in([self._arguments, self.variables]) if isinstance(t, Tensor)
        ]
        self._input_dtypes = self._input_dtypes or [each.dtype for each in as_list(x)]
        self._result = infer(self._run_op, [each._type for each in as_list(x)], constants)
        return self._result if isinstance(self._result, TensorType) else items_in(self._result)

    def get_config(self) -> dict[str, Any]:
        args, keywords = self._arguments
        return {
            "name": self.name,
            "trainable": self.trainable,
            "op": self.op,
            "keep_mask": self.keep_mask,
            "args": serialize(args),
            "keywords": {name: serialize(value) for name, value in keywords.items()},
            "variables": [[str(v.dtype), list(v.shape)] for v in self.variables],
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Zeros stand in for the variables, which the file's ledger then supplies."""
        complete: dict[str, Any] = {"keywords": {}, "variables": [], **config}
        match complete:
            case {
                "op": str(op),
                "args": list(args),
                "keywords": dict(keywords),
                "variables": list(variables),
                **common,
            }:
                keywords = {name: deserialize(value) for name, value in keywords.items()}
                blanks = [zeros([], d).broadcast_to(as_shape(s, "load")) for d, s in variables]
                return cls(op, deserialize(args), keywords, blanks, **common)
        raise ValueError(f"an op needs a name and a list of arguments, but has {describe(config)}")


def apply_op(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """What the op returns, with a symbolic tensor in place of each tensor."""
    items = items_in((args, keywords))
    inputs = list(dict.fromkeys(item for item in items if isinstance(item, SymbolicTensor)))
    variables = list(dict.fromkeys(item for item in items if isinstance(item, Variable)))
    numbers = {operand: number for number, operand in enumerate([*inputs, *variables])}

    def kept(item: Any) -> Any:
        if isinstance(item, SymbolicTensor | Variable):
            return Operand(numbers[item])
        if isinstance(item, Tensor):
            _refuse_result_of_layer(item, name)
            _refuse_view_of_variable(item, name)
            return item.clone()  # the user may dispose of theirs
        is_array = hasattr(item, "__array__") and not isinstance(item, np.generic | type)
        return as_tensor(item, "x", name) if is_array else item

    layer = Operation(name, map_items(kept, args), map_items(kept, keywords), variables)
    outputs = iter(as_list(layer(one_or_list(inputs))))
    return map_items(lambda _: next(outputs), layer._result)


def _refuse_result_of_layer(x: Tensor, op: str) -> None:
    """As in `x + embedding(tf.range(n))`, where the embedding would be no part of the model."""
    if layer := trained_source.get(x.storage):
        raise ValueError(
            f"{op}: what layer {layer!r} made of a real tensor would join the model as a constant, "
            "and the layer would never be trained. Call it on a symbolic tensor, such as "
            "tf.cumsum(tf.ones_like(ids), axis=1, exclusive=True) for positions. If a constant is "
            "meant, pass its .numpy()"
        )


def _refuse_view_of_variable(x: Tensor, op: str) -> None:
    """`w.T` or `w[:4]` was computed before the op saw it, and would not follow `w` in training."""
    if sys.getrefcount(x.storage) <= 2:  # only x and this call hold it, which spares a slow search
        return
    for w in gc.get_referrers(x.storage):
        is_trained = isinstance(w, Variable) and w.trainable
        if is_trained and (w.shape, w.strides) != (x.shape, x.strides):  # else it is a plain copy
            raise ValueError(
                f"{op}: a slice, transpose or reshape of the variable {w.name!r} would join the "
                "model as a constant, and never be trained. Give the op the variable itself, as in "
                "tf.matmul(x, w, transpose_b=True), or use it in the call of a layer of your own. "
                "If a constant is meant, pass its .numpy()"
            )
