"""Data frames go by the names of their columns.

An input that takes one value finds the column of its own name. One that takes several learns their
names when the model is first fitted. Those are kept in the model's metadata: a list, or a list for
each of several inputs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minitf.core.dtypes import INTEGERS
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import SymbolicTensor, one_or_list
from minitf.support.columns import (
    as_numbers,
    as_texts,
    columns_of,
    find_columns,
    is_frame,
    is_series,
    label_of,
)

INPUT_COLUMNS, LABEL_COLUMNS = "columns", "labelColumns"  # the keys in the metadata
_CELL = str | int | float | np.generic | None


def remember_inputs(model: Any, x: Any) -> None:
    """Note the names of the columns in `x`, unless the inputs have those names already."""
    if INPUT_COLUMNS in model.metadata or _inputs_named_in(model, x):
        return
    if is_series(x) and isinstance(x.name, str) and _takes_text(model):
        x = x.to_frame()
    remember_columns(model.metadata, INPUT_COLUMNS, x, [each.name for each in model.inputs])


def remember_columns(metadata: dict[str, Any], key: str, data: Any, parts: Sequence[str]) -> None:
    """Note the column names in `data`, which has one part for each input or output."""
    if key not in metadata:
        found = [_column_names(part) for part in _in_order(data, parts)]
        # A lone column of labels cannot be mistaken for another, whatever it is called.
        found = [None if key == LABEL_COLUMNS and len(f or ()) == 1 else f for f in found]
        if any(found):
            metadata[key] = found[0] if len(found) == 1 else found


def inputs_from(model: Any, x: Any) -> Any:
    """`x`, with an array for each frame or column in it. One that is unusable is named."""
    if type(x) is Tensor or (type(x) is list and x and type(x[0]) is type(x[-1]) is Tensor):
        return x
    names = [declared.name for declared in model.inputs]
    if inputs := _inputs_named_in(model, x):
        # A dict may be meant for a layer that fills in missing numbers, which none of ours does.
        allow_nan = isinstance(x, Mapping) and not any(hasattr(p, "adapt") for p in model._family())
        columns = _by_name(x, [declared.name for declared in inputs])
        return one_or_list([_for_column(*pair, allow_nan) for pair in zip(columns, inputs)])
    x = _in_known_order(model.metadata, INPUT_COLUMNS, x, names)
    if not model.inputs:
        return _as_array(x, "x", _takes_text(model)) if _is_table(x) else x
    if len(names) == 1 and not isinstance(x, Mapping):
        return _for_input(x, model.inputs[0])
    given = _in_order(x, names)
    return [*map(_for_input, given, model.inputs)] if len(given) == len(names) > 1 else x


def in_known_order(metadata: dict[str, Any], key: str, data: Any, parts: Sequence[str]) -> Any:
    """Labels, with just the remembered columns of each frame, in the remembered order."""
    data = _in_known_order(metadata, key, data, parts)
    return _as_array(data, "y", is_text=False) if _is_table(data) else data


def _takes_one_value(declared: SymbolicTensor) -> bool:
    return bool(declared.shape) and declared.shape[1:] in ((), (1,))


def _inputs_named_in(model: Any, x: Any) -> list[SymbolicTensor]:
    """The inputs, if `x` is a table in which each is to find the column of its own name."""
    is_dict = isinstance(x, Mapping) and not any(map(is_frame, x.values()))
    if not is_dict and (not is_frame(x) or model.metadata.get(INPUT_COLUMNS)):
        return []
    present = {*map(str, x if is_dict else x.columns)}
    inputs: list[SymbolicTensor] = model.inputs
    if not inputs:  # a subclass has none, but may hold a model that has, such as a `feature_space`
        inner = (getattr(part, "inputs", []) for part in model._family())
        inputs = next((xs for xs in inner if xs and present >= {each.name for each in xs}), [])
    if is_dict or not inputs:
        return inputs
    is_named = len(inputs) > 1 or inputs[0].name in present
    return inputs if is_named and all(map(_takes_one_value, inputs)) else []


def _by_name(table: Any, names: list[str]) -> list[Any]:
    is_dict = isinstance(table, Mapping)
    try:
        places = find_columns(names, [*map(str, table if is_dict else table.columns)])
    except ValueError as error:
        raise ValueError(f"{error}. Argument 'x' must have the keys {names}") from None
    columns = list(table.values()) if is_dict else columns_of(table)
    return [columns[place] for place in places]


def _for_column(column: Any, declared: SymbolicTensor, allow_nan: bool) -> Any:
    """A column of a frame or of a dict. One that is not flat is left for the model to check."""
    if isinstance(column, Tensor):
        return _one_each(column, declared)
    if isinstance(column, _CELL):  # a dict of one example
        column = [column]
    if not (is_series(column) or _is_flat(column)):
        return _for_input(column, declared)
    label, is_whole = label_of(column, f"column {declared.name!r}"), declared.dtype in INTEGERS
    if declared.dtype == "string":
        return _one_each(as_texts(column, label), declared)
    if isinstance(column, np.memmap):  # which is not to be read whole
        return _one_each(column, declared)
    return _one_each(as_numbers(column, label, allow_nan and not is_whole, is_whole), declared)


def _for_input(value: Any, declared: SymbolicTensor) -> Any:
    is_text = declared.dtype == "string"
    is_plain_text = is_text and (_is_flat(value) or getattr(value, "dtype", None) == np.object_)
    if not (_is_table(value) or is_plain_text):
        return value
    return _one_each(_as_array(value, f"input {declared.name!r}", is_text), declared)


def _one_each(values: Any, declared: SymbolicTensor) -> Any:
    """One value for each example can come with a second axis, or without."""
    fits = _takes_one_value(declared) and values.shape[1:] in ((), (1,))
    return values.reshape([values.size, *declared.shape[1:]]) if fits else values


def _as_array(data: Any, label: str, is_text: bool) -> Any:
    if not is_frame(data):
        label = label_of(data, label)
        return as_texts(data, label) if is_text else as_numbers(data, label, allow_nan=True)
    dtypes = list(data.dtypes)
    are_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes)
    if not dtypes or (are_plain and not is_text):
        return np.asarray(data)
    labels = [f"column {name!r}" for name in data.columns]
    return np.stack([_as_array(*pair, is_text) for pair in zip(columns_of(data), labels)], axis=1)


def _is_table(data: Any) -> bool:
    return is_frame(data) or is_series(data)


def _is_flat(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], _CELL)
    return isinstance(data, np.ndarray) and data.ndim == 1


def _takes_text(model: Any) -> bool:
    return any(part.dtype == "string" for part in model.inputs or model._family())


def _in_known_order(metadata: dict[str, Any], key: str, data: Any, parts: Sequence[str]) -> Any:
    if not (known := metadata.get(key)) or not isinstance(known, list):
        return data
    given = _in_order(data, parts)
    wanted = [known] if isinstance(known[0], str) else known
    if is_frame(data) and all(wanted):
        given *= len(wanted)  # one frame can serve them all
    if len(given) != len(wanted) or not any(map(_column_names, given)):
        return data
    try:
        chosen = [_chosen(frame, names) for frame, names in zip(given, wanted)]
    except ValueError as error:
        raise ValueError(f"{error}. The model was fitted on model.metadata[{key!r}]") from None
    return chosen[0] if len(chosen) == 1 else chosen


def _in_order(data: Any, parts: Sequence[str]) -> list[Any]:
    if isinstance(data, Mapping) and set(data) == set(parts):
        return [data[name] for name in parts]
    is_several = isinstance(data, list | tuple) and data and hasattr(data[0], "shape")
    return list(data) if is_several else [data]


def _column_names(frame: Any) -> list[str] | None:
    """None for an array, and for a frame whose columns are only numbered 0, 1, 2, ..."""
    columns = list(getattr(frame, "columns", ()))
    return None if columns == list(range(len(columns))) else [str(name) for name in columns]


def _chosen(frame: Any, wanted: list[str] | None) -> Any:
    present = _column_names(frame)
    if not wanted or not present or present == wanted:
        return frame
    return frame[[frame.columns[position] for position in find_columns(wanted, present)]]
