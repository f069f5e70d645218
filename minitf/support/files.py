"""Writing a file so that a failure never leaves half of one."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A UTF-8 draft beside `path`, which is renamed into place if all goes well."""
    target = Path(os.path.realpath(path))  # a symbolic link stays a link
    draft = target.with_name(f".minitf-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as stream:
            if target.is_file():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):  # that name would mean nothing to the user
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text)
