"""Marking a folder of handed-in notebooks: run each, and then run its lesson's checks afresh."""

from __future__ import annotations

import csv
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from course.building import TUTORIALS, sources
from course.checking import exercises_of
from minitf.support.text import printable

ASK = """from course.checking import judge_by_name
print(__import__("json").dumps(judge_by_name({!r}, globals())))"""
SYMBOLS = {"right": "✓", "wrong": "✗", "blank": "·", "error": "!"}


class Mark(NamedTuple):
    notebook: str
    exercise: str
    status: str
    message: str


def execute(notebook: nbformat.NotebookNode, seconds: int, allow_errors: bool) -> None:
    """Run it in an empty folder. A cell that takes longer than `seconds` is interrupted."""
    path = os.pathsep.join(filter(None, [str(TUTORIALS), os.environ.get("PYTHONPATH")]))
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=seconds,
        interrupt_on_timeout=allow_errors,
        allow_errors=allow_errors,
        coalesce_streams=True,  # a progress bar keeps only its last state
    )
    with tempfile.TemporaryDirectory() as folder:
        if os.name == "posix":  # a socket file, so that no port is opened
            manager = client.create_kernel_manager()
            manager.transport, manager.ip = "ipc", os.path.join(folder, ".kernel")
        client.execute(cwd=folder, env=os.environ | {"PYTHONPATH": path})


def printed(cell: Any) -> str:
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


def lesson_of(notebook: nbformat.NotebookNode) -> int:
    """Some editors drop a notebook's metadata, and then its calls of `check` tell."""
    code = "\n".join(cell.source for cell in notebook.cells)
    called = re.findall(r"""check\(["'](\d+)\.""", code)
    lesson = notebook.metadata.get("minitf_lesson", int(called[0]) if called else None)
    if not isinstance(lesson, int) or lesson not in sources():
        raise ValueError("it is not one of the lessons")
    return lesson


def mark(path: Path, name: str, seconds: int) -> list[Mark]:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), 4)
        numbers = list(exercises_of(lesson_of(notebook)))
    except Exception as error:  # a damaged file can fail in many ways, and must not stop the rest
        return [Mark(name, "", "error", f"cannot be marked: {error}")]
    questions = [nbformat.v4.new_code_cell(ASK.format(number)) for number in numbers]
    notebook.cells += questions
    failure = "the check did not finish"
    try:
        execute(notebook, seconds, allow_errors=True)
    except (DeadKernelError, CellTimeoutError) as error:
        failure = f"the notebook stopped: {error}"
    return [Mark(name, n, *_verdict(cell, failure)) for n, cell in zip(numbers, questions)]


def _verdict(cell: Any, failure: str) -> tuple[str, str]:
    try:
        status, message = json.loads(printed(cell).splitlines()[-1])
    except (IndexError, ValueError, TypeError):
        return "error", failure
    return (status, str(message)) if status in tuple(SYMBOLS) else ("error", failure)


def notebooks_in(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*.ipynb")):
        name = path.relative_to(folder)
        if not any(part.startswith((".", "__MACOSX")) for part in name.parts):
            yield path, name.as_posix()


def mark_folder(folder: Path, report: Path | None, seconds: int) -> None:
    found = list(notebooks_in(folder))
    if not found:
        raise FileNotFoundError(f"there are no notebooks in {str(folder)!r}")
    if report and (report.exists() or not report.parent.is_dir()):
        raise FileExistsError(f"{str(report)!r} must be a new file, in a folder that exists")
    marks = []
    for path, name in found:
        own = mark(path, name, seconds)
        right = sum(each.status == "right" for each in own)
        score = f"{right} of {len(own)}" if own[0].exercise else "not marked"
        print(f"{printable(name)}: {score}")
        for each in own:
            line = f"{SYMBOLS[each.status]} {each.exercise} {' '.join(each.message.split())}"
            print(f"    {printable(line.rstrip())}")
        sys.stdout.flush()
        marks += own
    if report:
        with report.open("x", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
            rows = [[_as_text(value) for value in each] for each in marks]
            csv.writer(file).writerows([Mark._fields, *rows])


def _as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
