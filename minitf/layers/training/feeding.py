"""The data that `fit`, `evaluate` and `predict` are given, checked and made a source of batches."""

from __future__ import annotations

import dataclasses
from typing import Any

from minitf.core.arguments import as_int
from minitf.core.errors import bad_argument, describe
from minitf.layers.base.symbolic import one_or_list
from minitf.layers.training.batches import Examples, as_examples, as_inputs, remember_names
from minitf.layers.training.frames import inputs_from
from minitf.layers.training.image_folders import as_held_out, fitted_on
from minitf.layers.training.sources import Arrays, Numbered, Source, Stream, length_of, split
from minitf.layers.training.stored import pieces, when_needed
from minitf.layers.training.streams import is_one_set, is_stream, unpacked
from minitf.layers.training.weighting import is_a_batch, require_some

_ENDLESS = -1  # the `cardinality()` of a `tf.data.Dataset` that repeats for ever


class _Default(int):
    """A default that can be told from the same number given on purpose."""


BATCH_SIZE = _Default(32)


def is_one_batch(x: Any, batch_size: Any) -> bool:
    shape = getattr(x, "shape", None) if type(batch_size) in (int, _Default) else None
    return bool(shape and shape[0] and shape[0] <= batch_size)


def _as_count(value: Any, name: str, op: str) -> int | None:
    return None if value is None else as_int(value, name, op, minimum=1)


@dataclasses.dataclass
class Feed:
    """How one argument, `name`, of `op` is to be read."""

    model: Any
    op: str
    batch_size: Any
    steps: Any
    shuffle: bool = False
    class_weight: Any = None
    name: str = "x"

    def __post_init__(self) -> None:
        self._is_trained_on = (self.op, self.name) == ("fit", "x")
        prefix = "" if self.name == "x" else "validation_"
        self._size_name = f"{prefix}batch_size"
        self._steps_name = "steps_per_epoch" if self._is_trained_on else f"{prefix}steps"
        self.steps = _as_count(self.steps, self._steps_name, self.op)
        self._size = _as_count(self.batch_size, self._size_name, self.op)

    def source(self, x: Any, y: Any = None, sample_weight: Any = None) -> Source:
        """From arrays, or from a stream of batches in `x`."""
        if self._is_stream(x, y):
            return self._stream(x, y=y, sample_weight=sample_weight)
        examples = self._whole(x, y, sample_weight)
        return self._arrays(examples, range(examples.size))

    def _is_stream(self, x: Any, y: Any) -> bool:
        if y is not None and isinstance(x, list | tuple) and x and is_a_batch(x[0]):
            return False
        lacks_labels = y is None and self.op != "predict" and bool(self.model._stepper.labelled)
        return is_stream(self.model, x, lacks_labels)

    def with_validation(
        self, held: Feed, data: tuple[Any, Any, Any], share: float, validation_data: Any
    ) -> tuple[Source, Source | None]:
        """The sources of `fit`. To validate, it has `validation_data` or a `share` of its data."""
        held._size = held._size or self._size
        if not share:
            if validation_data is not None:
                return self.source(*data), held._held_out(validation_data)
            unused = {held._steps_name: held.steps, held._size_name: held.batch_size}
            self._refuse(unused, "there is no validation data")
            return self.source(*data), None
        if validation_data is not None:
            raise bad_argument("fit", "validation_split", "be 0, given validation_data", share)
        if self._is_stream(*data[:2]):
            self._refuse({"validation_split": share}, "x is a stream (give validation_data)")
        examples = self._whole(*data)
        kept, rest = split(examples.size, share)
        unweighted = examples if self.class_weight is None else held._whole(*data)
        held.name = "x"  # which is where its rows are
        return self._arrays(examples, kept), held._arrays(unweighted, rest)

    def _held_out(self, data: Any) -> Source:
        """From `validation_data`, which is one argument for the inputs and the labels."""
        if not is_one_set(self.model, data):
            if not self._is_stream(data, None):
                raise self._malformed(data)
            return self._stream(data)
        if len(data) == 1 and self.model._stepper.labelled:
            raise self._malformed(data)
        try:
            examples = self._whole(*data)
        except (TypeError, ValueError) as error:
            error.add_note(f"in {self.name}")
            raise
        return self._arrays(examples, range(examples.size))

    def _malformed(self, data: Any) -> Exception:
        must = "be (x, y) or (x, y, sample_weight), or yield such batches"
        return bad_argument(self.op, self.name, must, describe(data))

    def _refuse(self, arguments: dict[str, Any], reason: str) -> None:
        for name, value in arguments.items():
            if value is not None and value is not BATCH_SIZE:
                raise bad_argument(self.op, name, f"be left out, since {reason}", describe(value))

    def _stream(self, batches: Any, **for_arrays: Any) -> Source:
        """From batches. Any arguments that are `for_arrays` alone must have been left out."""
        for_arrays[self._size_name] = self.batch_size
        self._refuse(for_arrays, f"{self.name} is a stream of ready-made batches")
        if not self.steps and hasattr(batches, "cardinality") and batches.cardinality() == _ENDLESS:
            raise bad_argument(
                self.op, self._steps_name, f"be given, as {self.name} never ends", None
            )
        if self._is_trained_on:
            fitted_on(self.model.metadata, batches)
        else:
            batches = as_held_out(self.model.metadata, batches, self.op)
        is_of_keras = hasattr(batches, "on_epoch_end") and hasattr(batches, "__getitem__")
        if (is_of_keras or not hasattr(batches, "__iter__")) and length_of(batches) is not None:
            batches = Numbered(batches, self.shuffle and is_of_keras)
        return Stream(self.op, self.name, self.steps, batches, self._batch)

    def _arrays(self, examples: Examples, rows: range) -> Source:
        size = int(self._size or BATCH_SIZE)
        return Arrays(self.op, self.name, self.steps, examples, size, rows, self.shuffle)

    def _batch(self, batch: Any) -> Examples:
        model, (x, y, sample_weight) = self.model, unpacked(self.model, batch, self.op)
        if self.op == "predict":
            return Examples(as_inputs(model, inputs_from(model, x), self.op), [], [])
        examples = as_examples(model, self.op, x, y, sample_weight, self.class_weight)
        self._meet(examples, x, y)
        return examples

    def _whole(self, x: Any, y: Any = None, sample_weight: Any = None) -> Examples:
        """Where the shapes are known, a bad label or weight is found before the first step."""
        model, op = self.model, self.op
        if op == "predict":
            return Examples(as_inputs(model, inputs_from(model, x), op, when_needed), [], [])
        examples = as_examples(model, op, x, y, sample_weight, self.class_weight, when_needed)
        require_some(examples.weights, self.class_weight is not None, op)
        self._meet(examples, x, y)
        if [part.shape[1:] for part in examples.inputs] == [x.shape[1:] for x in model.inputs]:
            for objective, labels, output in zip(
                model._stepper.objectives, examples.labels, model.outputs
            ):
                if objective.needs_labels and None not in output.shape[1:]:
                    for piece in pieces(labels):
                        objective.fitted(piece, (piece.shape[0], *output.shape[1:]), op)
                        if not objective.limits_labels:
                            break  # the first piece has shown their shape
        return examples

    def _meet(self, examples: Examples, x: Any, y: Any) -> None:
        """Show the model the shapes of its data, and the names of the columns."""
        model, shapes = self.model, [(None, *part.shape[1:]) for part in examples.inputs]
        if model._layers:  # a `sequential` can make its graph from the shapes alone
            model._ensure_built(one_or_list(shapes))
        for shape, declared in zip(shapes, model.inputs):
            model._require_fit(shape, declared)
        if self._is_trained_on:
            remember_names(model, self.op, x, y)
