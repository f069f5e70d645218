"""How much memory this process has needed. Only Linux says."""

from __future__ import annotations

import re
from pathlib import Path


def forget_peak() -> None:
    if (control := Path("/proc/self/clear_refs")).exists():
        control.write_text("5")  # Linux's code for resetting VmHWM


def peak_megabytes() -> float:
    status = Path("/proc/self/status")  # getrusage would report the parent's peak, if higher
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) / 1024 if peak else float("nan")
