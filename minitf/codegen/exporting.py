"""`export`: a function or a model as one file, with its weights inside.

The stages:

1. `capturing` traces it to a `Program`, and keeps what lies between the inputs and the outputs.
   `trace_checks` stops that trace if one file could not stand for it.
2. `loops/` lowers the program to operations on memory, and writes each as plain loops.
3. `c/` or `python/` spells those loops, and puts the file together.

`onnx/` takes the place of the last two stages for an ONNX file.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from minitf.codegen.c.file import c_source
from minitf.codegen.c.quantizing import QuantizationReport, quantized
from minitf.codegen.onnx.writing import write_onnx
from minitf.codegen.python.file import python_source
from minitf.codegen.subjects import subject_of
from minitf.core import boundary
from minitf.core.errors import bad_argument
from minitf.core.scopes import pause_recording
from minitf.runtime.paths import PathLike, as_path
from minitf.support.files import write_atomically


def export(
    model_or_function: Callable[..., Any],
    example_inputs: Any,
    path: PathLike,
    *,
    prefix: str = "",
    quantize: str | None = None,
    test_inputs: Any = None,
) -> QuantizationReport | None:
    """Write one file that computes the same, for inputs with the shapes of the examples.

    A `path` that ends in .py gets Python that needs only the standard library, and one that ends
    in .c gets C99 that never allocates. Both define `predict`. One that ends in .onnx gets an ONNX
    model, in which a model's batch axis stays open.

    `prefix` goes before every name in a C file, so that one program can hold several.
    `quantize="int8"` stores a C file's weights in 8 bits, and returns a report of what that does to
    the outputs. It is measured on `test_inputs`, which may hold many examples, or else on
    `example_inputs`.

    `example_inputs` is one tensor or array, or a tuple or list of them. Their values do not
    matter: a function that looks at them, as `if x > 0` does, is refused.

    >>> import runpy, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf.export(tf.grad(lambda x: tf.sum(x * x)), tf.zeros([3]), f"{folder}/gradient.py")
    ...     predict = runpy.run_path(f"{folder}/gradient.py")["predict"]
    >>> predict([1, 2, 3])
    [2.0, 4.0, 6.0]
    """
    boundary.require_function(model_or_function, "export", "model_or_function")
    file = as_path(path, "path", "export")
    suffix = file.suffix.lower()
    if suffix not in (".c", ".py", ".onnx"):
        raise bad_argument("export", "path", "end in .c, .py or .onnx", repr(str(path)))
    if not isinstance(prefix, str) or not re.fullmatch(r"([A-Za-z][A-Za-z0-9_]*)?", prefix):
        raise bad_argument("export", "prefix", "be a C name, such as 'digits'", repr(prefix))
    if prefix and suffix != ".c":
        raise bad_argument("export", "prefix", "be left out, except for a C file", repr(prefix))
    if quantize not in (None, "int8"):
        raise bad_argument("export", "quantize", "be 'int8' or None", repr(quantize))
    if quantize and suffix != ".c":
        raise bad_argument("export", "quantize", "be left out, except for a C file", repr(quantize))
    if test_inputs is not None and not quantize:
        raise ValueError("export: 'test_inputs' measures the loss from 'quantize', so give both")
    report = None
    with pause_recording():  # these runs are no part of any computation around them
        subject = subject_of(model_or_function, example_inputs, takes_text=suffix == ".onnx")
        if suffix == ".onnx":
            write_onnx(subject, file)
            return None
        captured = subject.captured(subject.examples)
        if quantize:
            captured, report = quantized(captured, captured.examples, test_inputs)
    prefix = prefix and prefix.removesuffix("_") + "_"
    source = c_source(captured, prefix, report) if suffix == ".c" else python_source(captured)
    write_atomically(file, source)
    return report
