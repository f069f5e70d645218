"""Writing a safetensors file aside, a tensor at a time, and then renaming it into place."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.core.convert import TensorLike, as_tensor
from minitf.core.dtypes import FLOATS
from minitf.io.files import limits
from minitf.io.files.documents import blaming
from minitf.io.safetensors.dtypes import CODES, STORED_TYPES, item_bytes
from minitf.io.safetensors.header import LENGTH_BYTES, METADATA_KEY
from minitf.support.files import replacing

ALIGNMENT = 64  # of the first tensor: a cache line


def write_tensors(
    path: Path,
    weights: Mapping[str, TensorLike],
    halve: bool = False,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """`halve` stores floats as float16."""
    kinds = {name: _kind(name, value, halve) for name, value in weights.items()}
    # With the widest dtypes first, each tensor starts on a multiple of its own, and can be mapped.
    order = sorted(kinds, key=lambda name: -item_bytes(kinds[name][0]))
    with blaming(f"cannot save to {path}"):
        header = _header(kinds, order, metadata)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.buffer.write(len(header).to_bytes(LENGTH_BYTES, "little") + header)
            for name in order:
                draft.buffer.write(_stored(name, weights[name], kinds[name][0]).data)


def _kind(name: str, value: TensorLike, halve: bool) -> tuple[str, Shape]:
    """The tensor is not kept: if `value` is an array, it is a copy."""
    tensor = as_tensor(value, name, "save_weights")
    if tensor.dtype not in CODES:
        raise ValueError(f"save_weights: {name!r} holds text, which a safetensors file cannot")
    return "F16" if halve and tensor.dtype in FLOATS else CODES[tensor.dtype], tensor.shape


def _header(
    kinds: Mapping[str, tuple[str, Shape]], order: list[str], metadata: Mapping[str, str] | None
) -> bytes:
    if METADATA_KEY in kinds:
        raise ValueError(f"the format keeps the name {METADATA_KEY!r} for itself")
    records: dict[str, Any] = dict.fromkeys(kinds)
    if metadata:
        records[METADATA_KEY] = metadata
    end = 0
    for name in order:
        code, shape = kinds[name]
        start, end = end, end + math.prod(shape) * item_bytes(code)
        records[name] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(records, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-(LENGTH_BYTES + len(text)) % ALIGNMENT)
    if len(text) > limits.MAX_JSON_BYTES or any(
        len(s) > limits.MAX_RANK for _, s in kinds.values()
    ):
        raise ValueError("this is too large to be loaded again: see minitf.io.limits")
    return text


def _stored(name: str, value: TensorLike, code: str) -> Array:
    values = as_tensor(value, name, "save_weights").numpy()
    try:
        with np.errstate(over="raise", invalid="ignore", under="ignore"):
            return np.ascontiguousarray(values, STORED_TYPES[code].stored).reshape(-1)
    except FloatingPointError:
        raise ValueError(f"weight {name!r} has values that float16 cannot hold") from None
