"""Public names whose modules load on first use, so that `import minitf` stays quick."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from minitf.support import javascript


def load_on_first_use(package: str, namespaces: list[str], homes: dict[str, str]) -> None:
    """Give `package` its `namespaces`, and each name in `homes` from the module that it maps to."""
    owner = sys.modules[package]

    def find(name: str) -> Any:
        if name in namespaces:
            return importlib.import_module(f"{package}.{name}")
        if name not in homes:
            return javascript.lookup(owner, name)
        value = getattr(importlib.import_module(homes[name]), name)
        setattr(owner, name, value)
        return value

    vars(owner)["__getattr__"] = find
    hide_modules(package, but=[*namespaces, *homes])


def hide_modules(package: str, but: Sequence[str] = ()) -> None:
    """Python adds each file of a package to it as an attribute. Keep those out of its `dir()`."""
    members = vars(sys.modules[package])

    def names() -> list[str]:
        loaded = [name for name, value in members.items() if not isinstance(value, ModuleType)]
        return sorted({*loaded, *but})

    members["__dir__"] = names
