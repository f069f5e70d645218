"""Trees: nested lists, tuples and dicts with tensors at the leaves, such as a model's weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor


def is_branch(value: Any) -> bool:
    """A list of plain numbers is one tensor. With a tensor, array or dict in it, it is a tree."""
    if isinstance(value, (list, tuple)):
        return not value or any(isinstance(v, Tensor | np.ndarray) or is_branch(v) for v in value)
    return not isinstance(value, Tensor) and isinstance(value, Mapping)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same tree, with `function` applied to each leaf."""
    if not is_branch(tree):
        return function(tree)
    if isinstance(tree, Mapping):
        return {key: map_leaves(function, item) for key, item in tree.items()}
    items = [map_leaves(function, item) for item in tree]
    return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)


def leaves(tree: Any) -> list[Any]:
    """The leaves, from left to right."""
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def rebuild(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """The structure of `tree` around other leaves."""
    remaining = iter(new_leaves)
    return map_leaves(lambda leaf: next(remaining), tree)


def matching_leaves(tree: Any, other: Any, name: str, op: str) -> list[Any]:
    """What `other` has at each leaf of `tree`. Dicts are matched by key."""
    if not is_branch(tree):
        return [other]
    if isinstance(tree, Mapping):
        if not isinstance(other, Mapping) or other.keys() != tree.keys():
            raise bad_argument(op, name, f"be a dict with keys {list(tree)}", describe(other))
        pairs = [(item, other[key]) for key, item in tree.items()]
    else:
        if not isinstance(other, (list, tuple)) or len(other) != len(tree):
            raise bad_argument(op, name, f"be a list of {len(tree)}", describe(other))
        pairs = list(zip(tree, other))
    return [leaf for mine, theirs in pairs for leaf in matching_leaves(mine, theirs, name, op)]
