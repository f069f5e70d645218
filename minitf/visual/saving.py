"""Saving a picture in the form that the file's name asks for."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from minitf.core.errors import bad_argument
from minitf.runtime.paths import PathLike, as_path
from minitf.support.files import write_atomically


def save_as(path: PathLike, forms: Mapping[str, Callable[[], str]]) -> None:
    """`forms` has a function that makes the text for each ending, such as ".svg"."""
    file = as_path(path, "path", "save")
    if file.suffix.lower() not in forms:
        *others, last = forms
        raise bad_argument("save", "path", f"end in {', '.join(others)} or {last}", repr(str(path)))
    write_atomically(file, forms[file.suffix.lower()]())
