"""How much each example counts in the loss: `sample_weight` and `class_weight`."""

from __future__ import annotations

import functools
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_number
from minitf.core.convert import as_float, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.training.objectives import for_each_output
from minitf.layers.training.stored import Convert, Part, Stored, pieces, reader


def sample_weights(
    given: Any, outputs: list[str], op: str, when: Callable[[Any, Convert], Part]
) -> list[Part | None]:
    """For each output, the weights of the examples, or None."""
    is_flat = isinstance(given, list | tuple) and _is_by_example(given, len(outputs))
    each = for_each_output(
        [given] * len(outputs) if is_flat else given, outputs, "sample_weight", op
    )
    return [None if w is None else when(w, lambda rows: _as_weights(rows, op)) for w in each]


def _as_weights(given: Any, op: str) -> Tensor:
    w = as_float(given, "sample_weight", op)
    if not np.isfinite(w.numpy()).all():
        raise bad_argument(op, "sample_weight", "be finite", "NaN or infinity")
    if (w.numpy() < 0).any():  # training would make those examples worse
        raise bad_argument(op, "sample_weight", "be at least 0", w.numpy().min().item())
    return w.squeeze(-1) if w.shape[1:] == (1,) else w


def require_some(weights: list[Part | None], are_by_class: bool, op: str) -> None:
    """One batch among many may count for nothing, but not all the data."""
    counts = [piece.numpy().any() for w in weights if w is not None for piece in pieces(w)]
    if not any(counts) and all(w is not None for w in weights):
        name = "class_weight" if are_by_class else "sample_weight"
        raise bad_argument(op, name, "give some example a weight above 0", "0 for them all")


def _is_by_example(given: Sequence[Any], outputs: int) -> bool:
    """Whether a list has an entry for each example, and not one for each output."""
    if not given or (given[0] is not None and np.ndim(given[0]) == 0):
        return True
    return outputs == 1 and (len(given) > 1 or not is_a_batch(given[0]))


def is_a_batch(value: Any) -> bool:
    """An array, a tensor or a frame, and not a list or a number."""
    return bool(getattr(value, "shape", ()))


def with_class_weights(
    weights: list[Part | None],
    given: Any,
    labels: list[Part | None],
    outputs: list[str],
    op: str,
    shapes: Sequence[Sequence[int | None]] = (),
    are_all: bool = True,
) -> list[Part | None]:
    """Each output's `weights`, times those of its examples' classes.

    The `shapes` of the outputs, where the model knows them, tell which classes there are. So do the
    labels, if they `are_all` that there is, and not one batch.
    """
    by_output = not isinstance(given, Mapping) or set(given) & set(outputs)
    tables = for_each_output(
        given if by_output else [given] * len(outputs), outputs, "class_weight", op
    )
    return [
        w
        if table is None or y is None
        else _weighted(w, _as_table(table, op), y, shape, op, are_all)
        for w, table, y, shape in zip(weights, tables, labels, shapes or [()] * len(outputs))
    ]


def _weighted(
    w: Part | None,
    table: dict[int, float],
    y: Part,
    shape: Sequence[int | None],
    op: str,
    are_all: bool,
) -> Part:
    by_class = functools.partial(_class_weights, table, shape=shape, op=op)
    if isinstance(y, Tensor) and not isinstance(w, Stored):
        return _product(w, by_class(y, are_all=are_all))
    labels, weights = reader(y), None if w is None else reader(w)
    return Stored(
        lambda rows: _product(weights(rows) if weights else None, by_class(labels(rows))),
        y.shape[0],
    )


def _as_table(given: Any, op: str) -> dict[int, float]:
    name = "class_weight"
    if not isinstance(given, Mapping):
        must = "be a dict from class numbers to weights"
        raise bad_argument(op, name, must, describe(given), TypeError)
    table: dict[int, float] = {}
    for key, weight in given.items():
        number = int(key) if isinstance(key, str) and re.fullmatch(r"-?\d+", key) else key  # JSON's
        if not isinstance(number, numbers.Real | np.bool_) or number % 1 or number in table:
            raise bad_argument(op, name, "have a different class number for each key", repr(key))
        table[int(key)] = value = as_number(weight, name, op)
        if not 0 <= value < math.inf:
            raise bad_argument(op, name, "be finite and at least 0", f"{value} for class {key}")
    if not any(table.values()):
        raise bad_argument(op, name, "give some class a weight above 0", given)
    return table


def _classes(labels: Array, shape: Sequence[int | None], op: str) -> tuple[Array, int | None]:
    """The class of each example or step, and the number of outputs to choose among, if known."""
    width = shape[-1] if len(shape) > 1 else None
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    elif labels.ndim > 1 and labels.ndim >= len(shape):
        if (labels >= 0).all() and np.allclose(labels.sum(-1), 1, atol=1e-3):
            return labels.argmax(-1), labels.shape[-1]
        width = 1 if shape else None  # each output is a yes or a no of its own
    if labels.dtype.kind == "f" and (fractions := labels[labels != np.floor(labels)]).size:
        got = f"the label {fractions[0]:g}. For a regression, use sample_weight"
        raise bad_argument(op, "class_weight", "go with labels that are classes", got)
    return labels, width


def _class_weights(
    table: dict[int, float],
    labels: Tensor,
    shape: Sequence[int | None],
    op: str,
    are_all: bool = False,
) -> Tensor:
    """The weight of each example's class."""
    classes, width = _classes(labels.numpy(), shape, op)
    found, places = np.unique(classes, return_inverse=True)
    present = found.tolist()
    if missing := [label for label in present if label not in table]:
        raise bad_argument(op, "class_weight", "cover every class", f"none for {missing[:8]}")
    # A class can be absent from these examples, so long as the model could predict it.
    lowest: float
    lowest, highest = 0, (width or math.inf) - 1
    if width == 1:  # a yes or a no, unless the labels are grades
        lowest, highest = (-1 if present == [1] else 0), (1 if max(present) <= 1 else math.inf)
        if not are_all:  # which one batch cannot show
            lowest, highest = -math.inf, math.inf
    if unknown := [key for key in table if key not in present and not lowest <= key <= highest]:
        raise bad_argument(op, "class_weight", "name only classes that exist", unknown)
    weights = np.array([table[label] for label in present])
    return from_array(weights[places].reshape(classes.shape))


def _product(a: Tensor | None, b: Tensor) -> Tensor:
    return b if a is None else (a.transpose() * b.transpose()).transpose()  # batch axes line up
