"""Telling a stream of batches from a whole data set, and the inputs in a batch from its labels.

Lists serve for all of these, so it is the model's inputs that decide what a list is.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from minitf.core.errors import bad_argument, describe
from minitf.layers.training.frames import INPUT_COLUMNS
from minitf.layers.training.weighting import is_a_batch

_MARKS_OF_ARRAYS = ("shape", "__array__", "__dlpack__")
_FORMS = 'be (x, y), (x, y, sample_weight) or {"xs": x, "ys": y}'


def is_stream(model: Any, x: Any, lacks_labels: bool = False) -> bool:
    """Whether `x` yields batches. If it `lacks_labels` that are needed, they must be within it."""
    if isinstance(x, Mapping) or any(hasattr(x, name) for name in _MARKS_OF_ARRAYS):
        return False
    if not isinstance(x, Sequence):
        return isinstance(x, Iterable) or (hasattr(x, "__getitem__") and hasattr(x, "__len__"))
    if not x:
        return False
    first = x[0]
    if lacks_labels and isinstance(first, list | tuple):
        return isinstance(first, tuple) or _holds_arrays(first)
    if is_a_batch(first) and (lacks_labels or isinstance(x, tuple)):
        return False
    return _is_more_than_inputs(model, x if isinstance(x, list | tuple) else [first, first])


def is_one_set(model: Any, data: Any) -> bool:
    """Whether `validation_data` is `(x, y)` or the like, and not a list of a few batches."""
    if not isinstance(data, list | tuple) or not 1 <= len(data) <= 3:
        return False
    if _is_tfjs_batch(model, data[0]):
        return False
    if not all(isinstance(item, list | tuple) for item in data):
        # Without labels, a list of arrays is a list of batches.
        return bool(model._stepper.labelled) or not is_stream(model, data)
    if len(data) == 1:
        return False
    if model.inputs or not _holds_arrays(data[1]):
        return not _is_more_than_inputs(model, data[0])
    is_like_labels = len(data[1]) in (len(model._stepper.labelled), len(model._stepper.outputs))
    return is_like_labels and all(map(is_a_batch, data[0]))


def unpacked(model: Any, batch: Any, op: str) -> tuple[Any, ...]:
    """`(x, y, sample_weight)`, with None for what the batch lacks."""
    if _is_tfjs_batch(model, batch):
        return batch["xs"], batch.get("ys"), None
    needs_labels = op != "predict" and model._stepper.labelled
    is_listed = isinstance(batch, list | tuple)
    if not needs_labels and (not is_listed or _is_inputs_alone(model, batch, op)):
        return batch, None, None
    if not is_listed or not (2 if needs_labels else 1) <= len(batch) <= 3:
        raise bad_argument(op, "batch", _FORMS, describe(batch))
    return (*batch, None, None)[:3]


def _is_inputs_alone(model: Any, batch: list[Any] | tuple[Any, ...], op: str) -> bool:
    """For a list or a tuple that might also be `(x, y)`."""
    count = model._input_count
    if not batch or not all(map(is_a_batch, batch)):
        if isinstance(batch, tuple):
            return False
        return not any(_holds_arrays(entry) for entry in batch)  # rows of numbers, or of text
    if len(batch) == 1 or count == 1:
        return False
    if count is None and isinstance(batch, list):
        must = "be (x, y) or ([x1, x2],), until the model has been called and knows its inputs"
        raise bad_argument(op, "batch", must, f"a list of {len(batch)} arrays")
    return count is not None and not _starts_with_all_inputs(model, batch)


def _starts_with_all_inputs(model: Any, entries: Any) -> bool:
    """Whether the first entry is a data frame that serves every input, and not just the first."""
    known = model.metadata.get(INPUT_COLUMNS)
    wanted = [frozenset(names or ()) for names in known or [[x.name] for x in model.inputs]]
    serves = [
        all(names and names <= {*map(str, getattr(entry, "columns", ()))} for names in wanted)
        for entry in (_first_entry(entries)[0], entries[-1])
    ]
    is_one_each = known and len(entries) == len(wanted) and serves[1]
    return serves[0] and not is_one_each and len(set(wanted)) == len(wanted) > 1


def _is_tfjs_batch(model: Any, batch: Any) -> bool:
    if not isinstance(batch, Mapping) or set(batch) not in ({"xs"}, {"xs", "ys"}):
        return False
    return set(batch) != {x.name for x in model.inputs}


def _first_entry(value: Any) -> tuple[Any, int]:
    """The first thing in nested lists that is no list, and how many lists are around it."""
    depth = 0
    while isinstance(value, list | tuple) and value and depth < 100:  # a list can hold itself
        value, depth = value[0], depth + 1
    return value, depth


def _holds_arrays(value: Any) -> bool:
    first = _first_entry(value)[0]
    return is_a_batch(first) or isinstance(first, Mapping)


def _is_more_than_inputs(model: Any, x: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a list is nested too deeply to be the model's inputs, or rows of its one input."""
    first, depth = _first_entry(x)
    if isinstance(first, Mapping):
        return True
    if not is_a_batch(first) and not (depth > 1 and tuple in (type(x), type(x[0]))):
        return False  # plain lists of numbers, however deep
    if depth == len(x) == 1:
        return False
    if not model.inputs:  # with no rank to go by, a row would have entries of one shape
        shapes = {getattr(entry, "shape", ()) for entry in x[0]} if depth > 1 else set()
        return len(shapes) > 1 or (depth > 2 and is_a_batch(first))
    is_several, rank = len(model.inputs) > 1, len(model.inputs[0].shape)
    if is_several and _starts_with_all_inputs(model, x):
        return True
    return depth - is_several + min(len(getattr(first, "shape", ())), rank) > rank
