"""Hash tables, such as vocabularies. Each is filled once, as a rule by the `initializer`."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import from_array
from minitf.core.errors import describe
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import DTYPE, FLAG, TEXT
from minitf.io.tensorflow.number_types import widen
from minitf.io.tensorflow.op import Op
from minitf.ops.shape.constructors import scalar


class HashTable:
    def __init__(self, key_dtype: str, value_dtype: str, **names: Any) -> None:
        self.key_dtype, self.value_dtype = key_dtype, value_dtype
        self._entries: dict[Any, Any] | None = None

    @property
    def entries(self) -> dict[Any, Any]:
        if self._entries is None:
            raise ValueError("the table is empty, since no 'modelInitializer' has filled it")
        return self._entries

    def fill(self, keys: Tensor, values: Tensor) -> None:
        keys, values = _of_dtype(keys, self.key_dtype), _of_dtype(values, self.value_dtype)
        if keys.shape != values.shape:
            raise ValueError(f"the keys have shape {keys.shape}, and the values {values.shape}")
        entries: dict[Any, Any] = {}
        for key, value in zip(keys.data().tolist(), values.data().tolist()):
            if (first := entries.setdefault(key, value)) is not value and first != value:
                raise ValueError(f"the key {key!r} has two values")
        if self._entries not in (None, entries):
            raise ValueError("the table has already been filled, with other entries")
        self._entries = entries

    def find(self, keys: Tensor, default: Tensor) -> Tensor:
        keys, default = _of_dtype(keys, self.key_dtype), _of_dtype(default, self.value_dtype)
        if default.size != 1:
            raise ValueError(f"the default must be one value, not a {describe(default)}")
        return _look_up(keys, default, table=self)


def _of_dtype(x: Tensor, dtype: str) -> Tensor:
    if (x := widen(x, dtype)).dtype != dtype:
        raise TypeError(f"the table takes {dtype}, not a {describe(x)}")
    return x


def _run_look_up(keys: Tensor, default: Tensor, table: HashTable) -> Tensor:
    entries, missing = table.entries, as_array(default).item()
    found = [entries.get(key, missing) for key in as_array(keys).ravel().tolist()]
    return from_array(np.array(found, default.storage.dtype).reshape(keys.shape))


_look_up = Primitive("look_up", _run_look_up)

_TABLE = Op(
    HashTable,
    0,
    key_dtype=DTYPE,
    value_dtype=DTYPE,
    container=TEXT.otherwise(""),
    shared_name=TEXT.otherwise(""),
    use_node_name_sharing=FLAG,
)
_FILL = Op(lambda table, keys, values: table.fill(keys, values), 3, outputs=0, moves=True)
_FIND = Op(lambda table, keys, default: table.find(keys, default), 3, moves=True)
_SIZE = Op(lambda table: scalar(len(table.entries), "int64"))

MAKERS = {"HashTable": _TABLE, "HashTableV2": _TABLE}
FILLERS = {
    "InitializeTable": _FILL,
    "InitializeTableV2": _FILL,
    "LookupTableImport": _FILL,
    "LookupTableImportV2": _FILL,
}
TABLES = {
    **MAKERS,
    **FILLERS,
    "LookupTableFind": _FIND,
    "LookupTableFindV2": _FIND,
    "LookupTableSize": _SIZE,
    "LookupTableSizeV2": _SIZE,
}
