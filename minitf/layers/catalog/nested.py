"""A layer as the setting of another: a cell, or what a wrapper wraps."""

from __future__ import annotations

from typing import Any

from minitf.core.errors import bad_argument, describe
from minitf.layers.base.layer import Layer


def as_layer(given: Any, kind: type[Any], name: str, op: str) -> Any:
    """A layer of this kind, from itself or from what `get_config` wrote for a built-in one."""
    if isinstance(given, dict):
        from minitf import layers  # which imports this module

        found = vars(layers).get(str(given.get("class_name")))
        if isinstance(found, type) and issubclass(found, Layer):
            given = found.from_config(given.get("config", {}))
    if not isinstance(given, kind):
        raise bad_argument(op, name, f"be a tf.layers.{kind.__name__}", describe(given), TypeError)
    return given
