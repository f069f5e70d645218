"""Public names whose modules load on first use, so that `import minitf` stays quick."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any

from minitf.support import javascript


def load_on_first_use(package: str, homes: dict[str, str]) -> None:
    """Give `package` each name in `homes`, from the module that it maps to, or as that module."""
    owner = sys.modules[package]

    def find(name: str) -> Any:
        if name not in homes:
            return javascript.lookup(owner, name)
        module = importlib.import_module(homes[name])
        value = module if homes[name] == f"{package}.{name}" else getattr(module, name)
        setattr(owner, name, value)
        return value

    def names() -> list[str]:
        """Python adds each subpackage to its parent, but only those in `homes` are public."""
        loaded = [name for name, value in vars(owner).items() if not isinstance(value, ModuleType)]
        return sorted({*loaded, *homes})

    vars(owner).update(__getattr__=find, __dir__=names)
