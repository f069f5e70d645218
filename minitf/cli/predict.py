"""Run a model on arrays, CSV files or images."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import minitf as tf
from minitf.cli import reports
from minitf.cli.arguments import UsageError, add_model, positive, whole
from minitf.cli.reading.expectations import field_for, gives_probability
from minitf.cli.reading.fields import Field
from minitf.cli.reading.files import (
    InputFile,
    columns_at,
    files_at,
    is_sheet,
    refuse_reordered_columns,
)
from minitf.cli.reading.named_header import header_with
from minitf.cli.signature import Array, TensorSpec, distinct, specs_of, split_name
from minitf.cli.streams import DASH, ProgressBar, destination, source, warn
from minitf.io.files.sources import MODEL_FILE
from minitf.io.metadata import METADATA_FILE, labels_of
from minitf.layers.base.symbolic import as_list, one_or_list

# Unless it is told otherwise, a batch has at most this many examples, and this many values.
BATCH_EXAMPLES, BATCH_VALUES = 128, 1 << 19


def _finite(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise argparse.ArgumentTypeError(f"must be a number, but got {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add(
        "inputs",
        metavar="INPUT",
        nargs="+",
        help="a .npy, CSV or image file, a folder of images, or - for standard input; "
        "for several inputs, one CSV with all their columns, a file for each, or NAME=INPUT",
    )
    add("-f", "--format", choices=list(reports.FORMATS), help="a table, unless FILE's name says")
    add("-o", "--output", metavar="FILE", help="write the results here (-, for standard output)")
    add("--batch-size", type=positive, metavar="N", help="examples to run at once (by their size)")

    add = parser.add_argument_group("CSV files").add_argument
    add("--columns", metavar="LIST", help="such as 2-5 or width,height (the model's own, or all)")
    add("--decimal", choices=["point", "comma"], help="the decimal mark (found from the numbers)")
    add("--skip-rows", type=whole, metavar="N", help="rows to ignore at the top (titles)")
    add("--skip-empty-rows", action="store_true", default=None, help="ignore rows such as ,,,")

    add = parser.add_argument_group(
        "images", "A Teachable Machine model gets that tool's own crop and range by default."
    ).add_argument
    add(
        "--pixel-range",
        type=_finite,
        nargs=2,
        metavar=("BLACK", "WHITE"),
        help="the values of black and white, such as -1 1, or 1 0 to invert (the model's, or 0 1)",
    )
    add(
        "--file-range",
        type=_finite,
        nargs=2,
        metavar=("BLACK", "WHITE"),
        help="what they are in a grey file of over 8 bits, such as 0 4095",
    )
    add("--resize", choices=["stretch", "crop"], help="how to fit the model's shape (stretch)")


def run(options: argparse.Namespace) -> None:
    output = None if options.output in (None, DASH) else Path(options.output)
    options.format = options.format or _format_of(output)
    if options.file_range and len(set(options.file_range)) == 1:
        raise UsageError("--file-range needs different values for black and white")
    model = tf.load_model(options.model)
    inputs = specs_of(model.inputs)
    names = [split_name(argument, inputs)[1] for argument in options.inputs]
    if names.count(DASH) > 1:
        raise UsageError("standard input can be read only once, so give - only once")
    with contextlib.ExitStack() as stack:
        paths = {name: stack.enter_context(source(name)) for name in names}
        if fields := _fields_of_tables(model, inputs, paths, options):
            tables = [columns_at(name, paths[name], fields, options) for name in names]
            files = [list(group) for group in zip(*tables)]
        else:
            files = [
                [file for x in group for file in files_at(x, paths[x], spec, model, options)]
                for spec, group in zip(inputs, _assign(options.inputs, inputs))
            ]
        _predict(model, inputs, files, output, options)


def _fields_of_tables(
    model: Any, inputs: list[TensorSpec], paths: dict[str, Path], options: argparse.Namespace
) -> list[Field]:
    """What to read from each file, if each is a table with columns for all the inputs."""
    if not all(name in paths and is_sheet(name, paths[name]) for name in options.inputs):
        return []
    fields = [field_for(model, spec) for spec in inputs]
    if not all(field.names for field in fields):
        return []
    if len(inputs) not in (1, len(options.inputs)):
        return fields
    # There is a file for each input, so only the headers can tell.
    if options.columns or model.metadata.get("columns"):
        return []
    names = [spec.name for spec in inputs]
    headers = [header_with(path, names, options.skip_rows or 0) for path in paths.values()]
    return fields if all(x and x.is_sure and x.matches == len(names) for x in headers) else []


def _predict(
    model: Any,
    inputs: list[TensorSpec],
    files: list[list[InputFile]],
    output: Path | None,
    options: argparse.Namespace,
) -> None:
    for group in files:
        refuse_reordered_columns(group)
    counts = [sum(file.size for file in group) for group in files]
    if len(set(counts)) > 1:
        each = ", ".join(f"{spec.name!r} has {n}" for spec, n in zip(inputs, counts))
        raise ValueError(f"each input needs the same number of examples, but {each}")
    _refuse_overwriting(output, Path(options.model), files)
    _warn_of_idle_options(options, [file for group in files for file in group])

    shown = next((group for group in files if group[0].is_image), files[0])
    layout = reports.Layout(
        outputs=[spec.name for spec in specs_of(model.outputs)],
        labels=distinct(labels_of(model)),
        files=[file.name for file in shown] if shown[1:] or shown[0].is_image else [],
        is_numbered=not all(file.is_image and file.size == 1 for file in shown),
        is_probability=gives_probability(model),
    )
    origins = ((file.name, i + 1) for file in shown for i in range(file.size))
    with destination(output) as out, ProgressBar(counts[0], out) as progress:
        outputs = progress.track(_predictions(model, inputs, files, options.batch_size))
        results = (reports.Result(*origin, y) for y, origin in zip(outputs, origins))
        for text in reports.FORMATS[options.format](layout, results, is_file=output is not None):
            progress.write(text)


def _format_of(path: Path | None) -> str:
    by_suffix = {".txt": "table", ".json": "json", ".csv": "csv"}
    if path and path.suffix.lower() not in by_suffix:
        raise UsageError(f"--output {path} must end in .csv, .json or .txt, or have a --format")
    return by_suffix[path.suffix.lower()] if path else "table"


def _assign(arguments: list[str], inputs: list[TensorSpec]) -> list[list[str]]:
    """The names of the files for each input of the model."""
    given = [split_name(argument, inputs) for argument in arguments]
    if len(inputs) == 1:
        return [[path for _, path in given]]
    if len(given) == len(inputs) and not any(spec or "=" in text for spec, text in given):
        return [[path] for _, path in given]
    groups = [[path for named, path in given if named == spec] for spec in inputs]
    if all(groups) and all(spec for spec, _ in given):
        return groups
    names = " ".join(f"{spec.name}=FILE" for spec in inputs)
    raise UsageError(f"this model has {len(inputs)} inputs: give a file for each, as {names}")


def _refuse_overwriting(output: Path | None, model: Path, files: list[list[InputFile]]) -> None:
    if output is None or not output.exists():
        return
    folder = model if model.is_dir() else model.parent
    read = [model, folder / MODEL_FILE, folder / METADATA_FILE]
    read += [Path(file.name) for group in files for file in group if file.name != DASH]
    if any(path.exists() and output.samefile(path) for path in read):
        raise UsageError(f"--output {output} would replace a file that is being read")


def _warn_of_idle_options(options: argparse.Namespace, files: list[InputFile]) -> None:
    idle: dict[str, str] = {}
    if not any(file.is_image for file in files):
        idle |= dict.fromkeys(["pixel_range", "file_range", "resize"], "images")
    if not any(file.kind == "sheet" for file in files):
        idle |= dict.fromkeys(["columns", "decimal", "skip_rows", "skip_empty_rows"], "CSV files")
    for name, kind in idle.items():
        if getattr(options, name) is not None:
            warn(f"--{name.replace('_', '-')} is ignored, since it is only for {kind}")


def _predictions(
    model: Any, inputs: list[TensorSpec], files: list[list[InputFile]], batch_size: int | None
) -> Iterator[list[Array]]:
    """The outputs for each example."""
    fixed = next((spec.shape[0] for spec in inputs if spec.shape and spec.shape[0]), None)
    if any(spec.shape == () for spec in inputs):
        batch_size = 1  # a scalar has no batch axis
    streams = [itertools.chain.from_iterable(map(InputFile.examples, group)) for group in files]
    # Only examples of one shape can share a batch.
    for shapes, alike in itertools.groupby(zip(*streams), lambda xs: [x.shape for x in xs]):
        fitting = BATCH_VALUES // max(1, sum(map(math.prod, shapes)))
        size = fixed or batch_size or max(1, min(BATCH_EXAMPLES, fitting))
        while batch := list(itertools.islice(alike, size)):
            padding = batch[-1:] * (size - len(batch) if fixed else 0)
            outputs = _run_batch(model, inputs, batch + padding)
            yield from ([y[i, ...] for y in outputs] for i in range(len(batch)))


def _run_batch(model: Any, inputs: list[TensorSpec], batch: list[tuple[Array, ...]]) -> list[Array]:
    xs = [
        tf.tensor(column[0] if spec.shape == () else np.stack(column), dtype=spec.dtype)
        for spec, column in zip(inputs, zip(*batch))
    ]
    predict = getattr(model, "predict_on_batch", model.predict)
    outputs = [y.numpy() for y in as_list(predict(one_or_list(xs)))]
    if len(batch) == 1:
        return [y if y.shape[:1] == (1,) else y[None] for y in outputs]
    for y in outputs:
        if y.shape[:1] != (len(batch),):
            cause = f"an output of shape {y.shape} has no row for each of {len(batch)} examples"
            raise ValueError(f"{cause}: try --batch-size 1")
    return outputs
