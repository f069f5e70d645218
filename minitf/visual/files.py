"""Writing a file so that a failure never leaves half of one."""

from __future__ import annotations

import os
import uuid
from pathlib import Path


def write_atomically(path: Path, text: str) -> None:
    """Write UTF-8 beside `path`, and then rename it into place."""
    target = Path(os.path.realpath(path))  # write through a symbolic link, and do not replace it
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(text.encode())
        os.replace(draft, target)
    except OSError as error:  # the draft's name would mean nothing to the user
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
