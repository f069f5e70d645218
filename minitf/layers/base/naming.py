"""The names that layers get when they are given none. Such a name is only a label."""

from __future__ import annotations

import collections
import re
from collections.abc import Container, Sequence
from typing import Any

_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_made: collections.Counter[str] = collections.Counter()  # how many layers have each default name


def default_name(kind: str) -> str:
    """Conv2DTranspose gives conv2d_transpose_1, then conv2d_transpose_2."""
    stem = _BETWEEN_WORDS.sub("_", kind.replace("ReLU", "Relu")).lower()
    _made[stem] += 1
    return f"{stem}_{_made[stem]}"


def settle_clashes(layers: Sequence[Any]) -> None:
    """Rename automatically named layers until no two share a name. A loaded one has first claim."""
    taken: set[str] = set()
    wanted = {layer.name for layer in layers}
    for layer in sorted(layers, key=lambda layer: layer._was_named_here):
        if layer.name in taken:
            rename(layer, avoiding=wanted)
        taken.add(layer.name)


def rename(layer: Any, avoiding: Container[str]) -> None:
    """Give the layer and its weights a new default name. A name that a person chose is kept."""
    old, kind = layer.name, layer._kind
    if not _looks_automatic(old, kind):
        raise ValueError(f"model: 2 layers are named {old!r}, and names must differ")
    while (new := default_name(kind)) in avoiding:
        pass
    layer.name = new
    for variable in layer.weights:
        if variable.name.startswith(f"{old}/"):
            variable.name = new + variable.name.removeprefix(old)


def _looks_automatic(name: str, kind: str) -> bool:
    """As minitf (dense_1), Keras (dense) or TensorFlow.js (dense_Dense1) would name it."""
    letters, stem = name.replace("_", "").lower(), kind.replace("_", "").lower()
    pattern = r".*input(layer)?\d*" if kind == "InputLayer" else rf"({stem}|model|functional)+\d*"
    return re.fullmatch(pattern, letters) is not None
