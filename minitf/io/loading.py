"""Opening a model that TensorFlow.js, its converter, Teachable Machine or minitf saved."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minitf.core.errors import bad_argument, describe
from minitf.core.scopes import pause_recording
from minitf.io.files.documents import blaming, field
from minitf.io.files.reading import read
from minitf.io.files.sources import MODEL_FILE, opened
from minitf.io.metadata import metadata_beside
from minitf.ops.random.sampling import side_stream
from minitf.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from minitf.io.graph_model import GraphModel
    from minitf.layers.models.model import Model


def load_model(
    path: PathLike, custom_objects: Mapping[str, Any] | None = None
) -> Model | GraphModel:
    """A layers model or a graph model, from a model.json, its folder, or a zip of that.

    `custom_objects` maps the names of your own layers and activations to them. `model.metadata`
    holds the file's `userDefinedMetadata`, and the contents of a metadata.json beside it. A file
    that is damaged, or needs what minitf lacks, raises ValueError; a missing one raises OSError.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf.sequential([tf.layers.dense(units=2, input_shape=[3])]).save(folder)
    ...     model = tf.load_model(folder)
    >>> model.predict(tf.ones([5, 3])).shape
    (5, 2)
    """
    return _load("load_model", path, custom_objects, None)  # type: ignore[no-any-return]


def load_layers_model(path: PathLike, custom_objects: Mapping[str, Any] | None = None) -> Model:
    """`load_model`, for a model made of layers, which can be trained further.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf.sequential([tf.layers.dense(units=2, input_shape=[3], name="only")]).save(folder)
    ...     tf.load_layers_model(folder).layers
    [<Dense 'only'>]
    """
    return _load("load_layers_model", path, custom_objects, "layers")  # type: ignore[no-any-return]


def load_graph_model(path: PathLike) -> GraphModel:
    """`load_model`, for a graph of TensorFlow's ops.

    >>> import json, pathlib, tempfile
    >>> nodes = [{"name": "x", "op": "Placeholder"}, {"name": "y", "op": "Neg", "input": ["x"]}]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "model.json")
    ...     _ = file.write_text(json.dumps({"modelTopology": {"node": nodes}}))
    ...     tf.load_graph_model(file).predict(tf.tensor([1, 2]))
    Tensor([-1., -2.], dtype=float32)
    """
    return _load("load_graph_model", path, None, "graph")  # type: ignore[no-any-return]


def _load(op: str, path: PathLike, custom_objects: Any, wanted: str | None) -> Any:
    custom = {} if custom_objects is None else custom_objects
    if not isinstance(custom, Mapping) or not all(map(callable, custom.values())):
        must = "map names to classes and functions"
        raise bad_argument(op, "custom_objects", must, describe(custom), TypeError)
    if (file := as_path(path, "path", op)).suffix.lower() == ".onnx":
        return _load_onnx(file, wanted)
    with opened(file, MODEL_FILE) as source, pause_recording(), side_stream():
        with blaming(source.label):
            document, weights = read(source)
            topology = field(document, "modelTopology", dict, "a model")
            kind = "graph" if "node" in topology else "layers"
            if wanted not in (None, kind):
                raise ValueError(f"it is a {kind} model, so open it with load_model")
            model: Any
            if kind == "graph":  # each kind is slow to import, so only one is
                from minitf.io.graph_model import GraphModel

                model = GraphModel(document, weights.model)
            else:
                from minitf.io.layered.assembling import layers_model

                model = layers_model(document, weights, custom)
        metadata = metadata_beside(source, document)
    own = document.get("userDefinedMetadata")
    model.metadata = metadata | (own if isinstance(own, dict) else {})
    return model


def _load_onnx(file: Path, wanted: str | None) -> GraphModel:
    from minitf.io.graph_model import GraphModel
    from minitf.io.onnx.reading import read_onnx

    with blaming(str(file)), pause_recording():
        if wanted == "layers":
            raise ValueError("it is a graph model, so open it with load_model")
        graph, metadata = read_onnx(file)
        model = GraphModel._of(graph)
    model.metadata = dict(metadata)
    return model
