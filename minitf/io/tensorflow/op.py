"""A row of the table of ops: what a node of that kind must look like, and what it computes."""

from __future__ import annotations

import functools
import reprlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import INT, REQUIRED, TYPE, TYPES, Attribute, to_dtype
from minitf.io.tensorflow.number_types import conform, widen

Settings: TypeAlias = dict[str, Any]

# These choose a kernel or describe the graph, and cannot change a result. Nor can attributes whose
# names start with "_", which are notes left by TensorFlow's optimizer.
_HINTS = frozenset([
    "use_cudnn_on_gpu", "useCudnnOnGpu", "grad_a", "grad_b", "grad_x", "grad_y", "num_host_args",
    "validate_indices", "PARAMS_RAGGED_RANK", "num_row_partition_tensors", "sparse_gradient",
    "output_shapes", "parallel_iterations", "config", "config_proto", "executor_type",
    "tensor_array_name", "clear_after_read", "identical_element_shapes",
])  # fmt: skip
_NATIVE = {None, "DT_FLOAT", "DT_INT32", "DT_BOOL", "DT_STRING", "DT_COMPLEX64"}  # as our ops give


def or_more(count: int) -> range:
    """Any number of inputs from `count` up."""
    return range(count, 2**31)


def _is_type(attribute: Any) -> bool:
    """Whether it holds a type, or a list of them."""
    held = attribute.get("list", attribute) if isinstance(attribute, dict) else None
    return isinstance(held, dict) and "type" in held


class Op:
    """One of TensorFlow's ops, computed as `run(*input_tensors, **settings)`.

    The settings are the node's `attributes`, decoded. `prepare(settings, input_count)` may check
    them against each other and restate them, once, at load. An op with several `outputs` returns
    a sequence; if their number varies, it is given by a function with the arguments of `prepare`.

    `gives` has each output's type, or the attribute that holds it. Its last entry also stands for
    any further outputs. A node is refused if its type, T, is one that the op is `without`.
    An op that only `moves` values, which may be lists or tables, takes any types and keeps them.
    """

    def __init__(
        self,
        run: Callable[..., Any],
        inputs: int | range = 1,
        /,
        *,
        outputs: int | Callable[[Settings, int], int] = 1,
        prepare: Callable[[Settings, int], Settings] | None = None,
        gives: Sequence[str] = ("T",),
        without: Collection[str] = (),
        moves: bool = False,
        **attributes: Any,
    ) -> None:
        self.gives, self.without, self.moves = gives, without, moves
        self.run, self.outputs, self.prepare = run, outputs, prepare
        self.attributes: dict[str, Attribute] = attributes
        self.inputs = inputs if isinstance(inputs, range) else range(inputs, inputs + 1)

    def bind(self, given: Settings, input_count: int) -> tuple[Callable[..., Any], Settings, int]:
        """A node's function, settings and number of outputs, or one error for all its faults."""
        settings, faults = {}, []
        if self.moves:
            given = {k: v for k, v in given.items() if k in self.attributes or not _is_type(v)}
        if input_count not in self.inputs:
            wanted = " or ".join(map(str, self.inputs[:2]))
            wanted = f"{self.inputs[0]} or more" if self.inputs[2:] else wanted
            faults.append(f"has {input_count} inputs, but takes {wanted}")
        for name in {**self.attributes, **given}:
            try:
                if name not in self.attributes:
                    self._check_spare(name, given[name], input_count)
                elif name in given:
                    settings[name] = self.attributes[name].read(given[name])
                elif self.attributes[name].default is REQUIRED:
                    raise ValueError("is missing")
                else:
                    settings[name] = self.attributes[name].default
            except ValueError as error:
                faults.append(f"attribute {reprlib.repr(name)} {error}")
        if faults:
            raise ValueError("; ".join(faults))
        types = {
            name: TYPE.read(value)
            for name, value in given.items()
            if name in ("T", *self.gives) and isinstance(value, dict) and "type" in value
        }
        if types.get("T") in self.without:
            raise ValueError(f"the type {types['T']} is not supported")
        count = self.outputs(settings, input_count) if callable(self.outputs) else self.outputs
        settings = self.prepare(settings, input_count) if self.prepare else settings
        run = functools.partial(self.run, **settings) if settings else self.run
        return self._typed(run, types), settings, count

    def _typed(self, run: Callable[..., Any], types: dict[str, str]) -> Callable[..., Any]:
        """`run`, with its inputs and its results in the node's own types."""
        results = [name if name.startswith("DT_") else types.get(name) for name in self.gives]
        if _NATIVE.issuperset([types.get("T"), *results]):
            return run
        dtype = to_dtype(types["T"]) if "T" in types else None

        def typed(*inputs: Tensor) -> list[Tensor]:
            ys = run(*[widen(x, dtype) for x in inputs])
            ys = [ys] if isinstance(ys, Tensor) else ys
            return [conform(y, results[min(i, len(results) - 1)]) for i, y in enumerate(ys)]

        return typed

    def _check_spare(self, name: str, value: Any, input_count: int) -> None:
        """Refuse an attribute that `run` does not take, unless it could make no difference."""
        if name.startswith("_") or name in _HINTS:
            return
        if name == "N":  # the length of the op's list of inputs
            if INT.read(value) != (length := input_count - self.inputs[0] + 1):
                raise ValueError(f"is {INT.read(value)}, but the list of inputs holds {length}")
        elif isinstance(value, dict) and "type" in value:
            TYPE.read(value)
        elif name == "bad_indices_policy" and value in ({"s": ""}, {"s": []}):  # the default
            return
        else:
            try:
                TYPES.read(value)  # an empty list of any kind passes too
            except ValueError:
                raise ValueError(f"is not supported: {reprlib.repr(value)}") from None
