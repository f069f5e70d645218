"""`export`: a function or a model as one source file, with its weights inside.

The stages:

1. `capturing` traces it to a `Program`, and keeps what lies between the inputs and the outputs.
   `trace_checks` stops that trace if one file could not stand for it.
2. `loops/` lowers the program to operations on memory, and writes each as plain loops.
3. `c/` or `python/` spells those loops, and puts the file together.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from minitf.codegen.c.file import c_source
from minitf.codegen.capturing import Export, capture
from minitf.codegen.python.file import python_source
from minitf.core import boundary, trees
from minitf.core.convert import as_numeric
from minitf.core.errors import bad_argument
from minitf.core.scopes import pause_recording
from minitf.core.tensor import Tensor
from minitf.io.graph.feeding import as_input, by_name
from minitf.io.graph_model import GraphModel
from minitf.io.metadata import labels_of
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import one_or_list
from minitf.layers.models.model import Model
from minitf.layers.training.batches import as_inputs
from minitf.runtime.paths import PathLike, as_path
from minitf.support.files import write_atomically


def export(
    model_or_function: Callable[..., Any],
    example_inputs: Any,
    path: PathLike,
    *,
    prefix: str = "",
) -> None:
    """Write one file that defines `predict`, for inputs with the shapes of the examples.

    A `path` that ends in .py gets Python that needs only the standard library, and one that ends
    in .c gets C99 that never allocates. `prefix` goes before every name in a C file, so that one
    program can hold several.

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
    if suffix not in (".c", ".py"):
        raise bad_argument("export", "path", "end in .c or .py", repr(str(path)))
    if not isinstance(prefix, str) or not re.fullmatch(r"([A-Za-z][A-Za-z0-9_]*)?", prefix):
        raise bad_argument("export", "prefix", "be a C name, such as 'digits'", repr(prefix))
    if prefix and suffix != ".c":
        raise bad_argument("export", "prefix", "be left out, except for a C file", repr(prefix))
    with pause_recording():  # this run is no part of any computation around it
        captured = _captured(model_or_function, example_inputs)
    prefix = prefix and prefix.removesuffix("_") + "_"
    source = c_source(captured, prefix) if suffix == ".c" else python_source(captured)
    write_atomically(file, source)


def _captured(f: Callable[..., Any], examples: Any) -> Export:
    if isinstance(f, Model):
        inputs = _copies(as_inputs(f, examples, "export"), _is_single(f))
        captured = capture(lambda *xs: f(one_or_list([*xs]), training=False), inputs, {})
        names = [declared.name for declared in f.inputs]
    elif isinstance(f, GraphModel):
        feeds = _graph_inputs(f, examples)
        dtypes = [x.dtype for x in f.inputs] + [w.dtype for w in f.weights.values()]
        is_single = "float64" not in dtypes
        names, inputs = list(feeds), _copies(feeds.values(), is_single)
        captured = capture(lambda *xs: f.predict(dict(zip(names, xs))), inputs, f.weights)
    else:
        is_several = isinstance(examples, tuple) or (
            isinstance(examples, list) and trees.is_branch(examples)
        )
        is_single = isinstance(f, Layer) and _is_single(f)
        captured = capture(f, _copies(examples if is_several else [examples], is_single), {})
        names = []
    if names:
        captured.input_names = names
    captured.title = str(getattr(f, "name", None) or getattr(f, "__name__", type(f).__name__))
    captured.labels = labels_of(f)
    return captured


def _graph_inputs(model: GraphModel, examples: Any) -> dict[str, Tensor]:
    """By name, in the model's order."""
    given = by_name(examples, model.inputs, "export", "example_inputs")
    declared = {info.name: info for info in model.inputs}
    if unknown := [name for name in given if name not in declared]:
        must = f"name inputs among {list(declared)}"
        raise bad_argument("export", "example_inputs", must, repr(unknown[0]))
    return {n: as_input(given[n], info, "export") for n, info in declared.items() if n in given}


def _is_single(layer: Layer) -> bool:
    """Whether nothing in it asks for float64."""
    inputs = layer.inputs if isinstance(layer, Model) else []
    parts: list[Any] = [layer, *inputs, *layer.weights]
    return all(part.dtype != "float64" for part in parts)


def _copies(examples: Iterable[Any], is_single: bool) -> list[Any]:
    """A new tensor for each, so that none is taken for another, or for a constant.

    A float32 model takes float32, even if its example is float64, as `np.zeros` is.
    """

    def copy(x: Any) -> Tensor:
        tensor = as_numeric(x, "example_inputs", "export")
        return tensor.cast("float32") if is_single and tensor.dtype == "float64" else tensor.clone()

    return [trees.map_leaves(copy, example) for example in examples]
