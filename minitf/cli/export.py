"""Write a model as one C or Python file that needs no libraries, or as ONNX."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import Any

import minitf as tf
from minitf.cli.arguments import UsageError, add_shape, given_shapes, positive
from minitf.cli.models import add_model, load_model
from minitf.cli.signature import TensorSpec, specs_of
from minitf.support.text import encodable, printable


def _source_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".c", ".py", ".onnx"):
        raise argparse.ArgumentTypeError(f"must end in .c, .py or .onnx, but got {text!r}")
    return Path(text).expanduser()


def _c_name(text: str) -> str:
    if not re.fullmatch(r"([A-Za-z]\w*)?", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"must be a C name, such as digits, but got {text!r}")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("out", metavar="OUT", type=_source_file, help="a .c, .py or .onnx file")
    parser.add_argument(
        "--batch-size", type=positive, metavar="N", help="examples in each call of predict (1)"
    )
    add_shape(parser)
    parser.add_argument(
        "--prefix", type=_c_name, default="", help="for C: name the function PREFIX_predict"
    )


def _example(spec: TensorSpec, given: tuple[int, ...] | None, batch_size: int | None) -> tf.Tensor:
    if spec.shape == ():
        return tf.zeros([], spec.dtype)
    if given is None and spec.example_size is None:
        raise UsageError(f"{spec} leaves sizes open: give one example's as --shape {spec.name}=...")
    fixed = spec.shape[0] if spec.shape else None
    if fixed and batch_size not in (None, fixed):
        raise UsageError(f"--batch-size {batch_size} does not fit {spec}")
    sizes = given or [size or 0 for size in spec.example_shape or ()]
    return tf.zeros([fixed or batch_size or 1, *sizes], spec.dtype)


def run(options: argparse.Namespace) -> None:
    if options.prefix and options.out.suffix.lower() != ".c":
        raise UsageError("--prefix is only for a .c file")
    model = load_model(options)
    inputs = specs_of(model.inputs)
    is_onnx = options.out.suffix.lower() == ".onnx"
    if not is_onnx and (texts := [spec.name for spec in inputs if spec.dtype == "string"]):
        advice = "export a model of the layers that come after the text is encoded"
        raise ValueError(f"input {texts[0]!r} takes text, and an export only numbers: {advice}")
    shapes = given_shapes(options.shape, inputs)
    examples = [_example(spec, shapes.get(spec), options.batch_size) for spec in inputs]
    tf.export(model, examples, options.out, prefix=options.prefix)
    taken: Any = tf.load_model(options.out).inputs if is_onnx else examples  # its batch may be open
    takes = ", ".join(f"{x.dtype} {x.shape}" for x in taken)
    size = options.out.stat().st_size
    print(encodable(printable(f"wrote {options.out} ({size:,} bytes), which takes {takes}")))
