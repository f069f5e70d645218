"""How much each example counts in the loss: `sample_weight` and `class_weight`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minitf.core.arguments import as_number
from minitf.core.convert import as_float, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.training.objectives import for_each_output


def sample_weights(given: Any, outputs: list[str], op: str) -> list[Tensor | None]:
    """For each output, the weights of the examples, or None."""
    is_flat = isinstance(given, list | tuple) and _is_by_example(given, len(outputs))
    name = "sample_weight"
    weights: list[Tensor | None] = []
    for each in [given] * len(outputs) if is_flat else for_each_output(given, outputs, name, op):
        w = None if each is None else as_float(each, name, op)
        if w is not None and not np.isfinite(w.numpy()).all():
            raise bad_argument(op, name, "be finite", "NaN or infinity")
        weights.append(w.squeeze(-1) if w is not None and w.shape[1:] == (1,) else w)
    return weights


def _is_by_example(given: Sequence[Any], outputs: int) -> bool:
    """Whether a list has an entry for each example, and not one for each output."""
    if not given or (given[0] is not None and np.ndim(given[0]) == 0):
        return True
    return outputs == 1 and (len(given) > 1 or not is_a_batch(given[0]))


def is_a_batch(value: Any) -> bool:
    """An array, a tensor or a frame, and not a list or a number."""
    return bool(getattr(value, "shape", ()))


def with_class_weights(
    weights: list[Tensor | None], given: Any, labels: list[Tensor], outputs: list[str], op: str
) -> list[Tensor | None]:
    """Each output's `weights`, times those of its examples' classes."""
    by_output = not isinstance(given, Mapping) or set(given) & set(outputs)
    tables = for_each_output(
        given if by_output else [given] * len(outputs), outputs, "class_weight", op
    )
    return [
        w if table is None else _product(w, _class_weights(table, y, op))
        for w, table, y in zip(weights, tables, labels)
    ]


def _class_weights(table: Any, labels: Tensor, op: str) -> Tensor:
    """The weight of each example's class. Labels with a last axis of several are one-hot."""
    if not isinstance(table, Mapping):
        must = "be a dict from class numbers to weights"
        raise bad_argument(op, "class_weight", must, describe(table), TypeError)
    classes = labels.numpy()
    if classes.ndim > 1:
        is_one_hot = classes.shape[-1] > 1 and np.allclose(classes.sum(-1), 1, atol=1e-3)
        if is_one_hot or classes.shape[-1] == 1:
            classes = classes.argmax(-1) if is_one_hot else classes[..., 0]
    known = {int(k) if isinstance(k, str) and k.isdecimal() else k: w for k, w in table.items()}
    present, places = np.unique(classes, return_inverse=True)
    if missing := [label for label in present.tolist() if label not in known]:
        raise bad_argument(op, "class_weight", "cover every class", f"none for {missing[:8]}")
    weights = np.array([as_number(known[label], "class_weight", op) for label in present.tolist()])
    if not np.isfinite(weights).all():
        raise bad_argument(op, "class_weight", "be finite", table)
    return from_array(weights[places].reshape(classes.shape))


def _product(a: Tensor | None, b: Tensor) -> Tensor:
    return b if a is None else (a.transpose() * b.transpose()).transpose()  # batch axes line up
