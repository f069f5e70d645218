"""Running a model on a stream of examples, a batch at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

import minitf as tf
from minitf.cli.models import is_from_onnx
from minitf.cli.reading.files import InputFile
from minitf.cli.signature import Array, TensorSpec
from minitf.layers.base.symbolic import as_list, one_or_list

Batch: TypeAlias = list[tuple[Array, ...]]  # for each example, an array for each input

# Unless it is told otherwise, a batch has at most this many examples, and this many values.
BATCH_EXAMPLES, BATCH_VALUES = 128, 1 << 19
# With these ops, an example's result depends on the rest of its batch, or on chance.
_UNSTEADY_OPS = ("DynamicQuantize", "Random", "Bernoulli", "Multinomial")
_ROUNDING = 0.02  # of the largest output: a step or two of 8 bits


def lacks_batch_axis(model: Any, inputs: list[TensorSpec]) -> bool:
    """Whether the inputs' first axes disagree, as when one is a recurrent state."""
    firsts = {spec.shape[0] for spec in inputs if spec.shape}
    return is_from_onnx(model) and len(firsts) > 1 and not firsts <= {None, 1}


def predictions(
    model: Any, inputs: list[TensorSpec], files: list[list[InputFile]], batch_size: int | None
) -> Iterator[list[Array]]:
    """The outputs for each example."""
    fixed = next((spec.shape[0] for spec in inputs if spec.shape and spec.shape[0]), None)
    is_unchecked = is_from_onnx(model) and not fixed
    if is_unchecked and any(op.startswith(_UNSTEADY_OPS) for op in model._graph.op_counts):
        batch_size, is_unchecked = batch_size or 1, False
    if any(spec.shape == () or spec.is_whole for spec in inputs):
        batch_size = 1  # it has no batch axis
    streams = [itertools.chain.from_iterable(map(InputFile.examples, group)) for group in files]
    # Only examples of one shape can share a batch.
    for shapes, alike in itertools.groupby(zip(*streams), lambda xs: [x.shape for x in xs]):
        fitting = BATCH_VALUES // max(1, sum(map(math.prod, shapes)))
        size = fixed or batch_size or max(1, min(BATCH_EXAMPLES, fitting))
        while batch := list(itertools.islice(alike, size)):
            padding = batch[-1:] * (size - len(batch) if fixed else 0)
            outputs = _run(model, inputs, batch + padding)
            if is_unchecked and batch[1:]:
                _require_independence(outputs, _run(model, inputs, batch[-1:]))
                is_unchecked = False
            yield from ([y[i, ...] for y in outputs] for i in range(len(batch)))


def _require_independence(together: list[Array], alone: list[Array]) -> None:
    """An ONNX model's first axis may count the steps of a sequence, which must not be cut up."""
    for ys, y in zip(together, alone):
        if y.dtype.kind == "f" and y[0].shape == ys[-1].shape and np.isfinite(y).all():
            tolerance = _ROUNDING * np.abs(ys[np.isfinite(ys)]).max(initial=1e-3)
            if not np.allclose(ys[-1], y[0], 0, tolerance):
                raise ValueError(
                    "an example's result depends on the others, so the model's first axis is no "
                    "batch: add --whole to give it each array whole, or --batch-size 1"
                )


def _run(model: Any, inputs: list[TensorSpec], batch: Batch) -> list[Array]:
    xs = [
        tf.tensor(x[0] if spec.shape == () or spec.is_whole else np.stack(x), dtype=spec.dtype)
        for spec, x in zip(inputs, zip(*batch))
    ]
    predict = getattr(model, "predict_on_batch", model.predict)
    results = as_list(predict(one_or_list(xs)))
    if not all(isinstance(y, tf.Tensor) for y in results):
        raise ValueError("an output is not a tensor, so run this model from Python")
    outputs = [y.numpy() for y in results]
    if len(batch) == 1:
        return [y if y.shape[:1] == (1,) and not inputs[0].is_whole else y[None] for y in outputs]
    for y in outputs:
        if y.shape[:1] != (len(batch),):
            cause = f"an output of shape {y.shape} has no row for each of {len(batch)} examples"
            raise ValueError(f"{cause}: try --batch-size 1, or --whole if the input has no batch")
    return outputs
