"""From what the user hands over to tensors with a row for each example."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from minitf.core.convert import as_real
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import SymbolicTensor, one_or_list
from minitf.layers.training.frames import (
    LABEL_COLUMNS,
    in_known_order,
    inputs_from,
    remember_columns,
    remember_inputs,
)
from minitf.layers.training.stored import Convert, Part, at_once
from minitf.layers.training.weighting import is_a_batch, sample_weights, with_class_weights

When: TypeAlias = Callable[[Any, Convert], Part]  # `at_once` or `when_needed`


class Examples(NamedTuple):
    """A batch holds tensors. In a whole data set, any of them may be `Stored` instead."""

    inputs: list[Any]
    labels: list[Any]  # for each output, or None
    weights: list[Any]  # likewise
    row_numbers: Any = range(sys.maxsize)  # where each stood in what the user gave

    @property
    def size(self) -> int:
        return self.inputs[0].shape[0]  # type: ignore[no-any-return]

    @property
    def tensors(self) -> tuple[Any, ...]:
        """As a step takes them: `x` and `y`, and the `weights` if there are any."""
        data = one_or_list(self.inputs), one_or_list(self.labels)
        return (*data, self.weights) if {*self.weights} - {None} else data


def as_inputs(model: Any, x: Any, op: str, when: When = at_once) -> list[Any]:
    """A tensor for each input of the model, all with the same number of rows."""
    if not model.inputs:
        is_several = isinstance(x, list | tuple) and x and all(map(is_a_batch, x))
        inputs = [when(value, model._as_input) for value in (x if is_several else [x])]
    elif len(model.inputs) == 1 and type(x) is Tensor and len(x.shape) > 1:
        return [x]  # the model checks it when it is called
    else:
        given = _one_each(x, [declared.name for declared in model.inputs], "x", op)
        inputs = [
            when(value, functools.partial(_as_declared, model, declared))
            for value, declared in zip(given, model.inputs)
        ]
    if not inputs[0].shape:
        raise bad_argument(op, "x", "have a row for each example", describe(x))
    _require_rows(inputs, inputs[0].shape[0], "x", op)
    return inputs


def _as_declared(model: Any, declared: SymbolicTensor, value: Any) -> Tensor:
    if declared.shape[1:] == (1,):  # one feature can come as a flat list or a Series
        value = declared._connection.layer._as_input(value)
        value = value.expand_dims(1) if getattr(value, "rank", 0) == 1 else value
    return model._as_declared(value, declared)  # type: ignore[no-any-return]


def as_examples(
    model: Any,
    op: str,
    x: Any,
    y: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    when: When = at_once,
) -> Examples:
    """Inputs, with labels and weights for each output of a compiled model."""
    stepper = model._require_compiled(op)
    outputs = stepper.outputs
    y = in_known_order(model.metadata, LABEL_COLUMNS, _by_output(y, stepper, op), outputs)
    given = _one_each(y, outputs, "y", op)
    for output, each in zip(outputs, given):
        if each is None and output in stepper.labelled:
            must = f"hold labels for the output {output!r}, unless x yields batches that have them"
            raise bad_argument(op, "y", must, None, TypeError)
    inputs = as_inputs(model, inputs_from(model, x), op, when)
    if not (count := inputs[0].shape[0]):
        raise bad_argument(op, "x", "hold at least one example", describe(inputs[0]))
    precision = "float64" if model.dtype == "float64" else None
    labels = [
        None if each is None else when(each, lambda rows: as_real(rows, "y", op, precision))
        for each in given
    ]
    _require_rows(labels, count, "y", op)
    weights: list[Any] = [None] * len(outputs)
    if sample_weight is not None:
        weights = sample_weights(sample_weight, outputs, op, when)
        _require_rows(weights, count, "sample_weight", op)
    if class_weight is not None:
        shapes = [y.shape for y in model.outputs]
        are_all = when is not at_once
        weights = with_class_weights(weights, class_weight, labels, outputs, op, shapes, are_all)
    return Examples(inputs, labels, weights)


def remember_names(model: Any, op: str, x: Any, y: Any = None) -> None:
    """Note the columns of any data frames, so that later ones can go by name."""
    stepper = model._require_compiled(op)
    remember_inputs(model, x)
    remember_columns(model.metadata, LABEL_COLUMNS, _by_output(y, stepper, op), stepper.outputs)


def _by_output(y: Any, stepper: Any, op: str) -> Any:
    """`y` as a dict of every output, if it may have left out those that need no labels."""
    outputs, labelled = stepper.outputs, stepper.labelled
    if y is None:
        return dict.fromkeys(outputs)
    if len(labelled) == len(outputs):
        return y
    if isinstance(y, Mapping):
        return dict.fromkeys(outputs) | dict(y)
    is_full = isinstance(y, list | tuple) and len(y) == len(outputs)
    is_full = is_full and all(v is None or isinstance(v, list | tuple) or is_a_batch(v) for v in y)
    names = labelled if labelled and not is_full else outputs
    return dict.fromkeys(outputs) | dict(zip(names, _one_each(y, names, "y", op)))


def _one_each(given: Any, names: Sequence[str], name: str, op: str) -> list[Any]:
    if isinstance(given, Mapping):
        if set(given) != set(names):
            raise bad_argument(op, name, f"have the keys {names}", list(given))
        return [given[key] for key in names]
    is_list = isinstance(given, (list, tuple))
    if len(names) == 1:
        is_wrapped = is_list and len(given) == 1 and is_a_batch(given[0])
        return [given[0] if is_wrapped else given]
    if not is_list or len(given) != len(names):
        raise bad_argument(op, name, f"be a list or a dict, for {names}", describe(given))
    return list(given)


def _require_rows(parts: Sequence[Part | None], count: int, name: str, op: str) -> None:
    for part in parts:
        if part is not None and part.shape[:1] != (count,):
            must = f"have a row for each of the {count} examples"
            raise bad_argument(op, name, must, f"shape {part.shape}")
