"""Opening a model in any of the formats that we read: TensorFlow.js's, Keras's and ONNX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from minitf.core.errors import bad_argument, describe
from minitf.core.scopes import pause_recording
from minitf.io.files.documents import blaming, field
from minitf.io.files.reading import read
from minitf.io.files.sources import FileSource, Folder
from minitf.io.formats import located
from minitf.io.labels import labels_beside
from minitf.io.metadata import labels_of, metadata_beside
from minitf.ops.random.sampling import side_stream
from minitf.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from minitf.io.graph_model import GraphModel
    from minitf.layers.models.model import Model


def load_model(
    path: PathLike, custom_objects: Mapping[str, Any] | None = None
) -> Model | GraphModel:
    """A model from a model.json, an .h5, .keras or .onnx file, or a folder or zip that holds one.

    It is a layers model or a graph model. `custom_objects` maps the names of your own layers and
    functions to them. `model.metadata` holds what the files say of it, such as its "labels". A file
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
    """`load_model`, for a graph of ONNX's or TensorFlow's ops.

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
    with located(as_path(path, "path", op)) as found, pause_recording(), side_stream():
        load = {"tfjs": _tensorflow_js, "keras": _keras, "onnx": _onnx}[found.format]
        model = load(found.source, custom, wanted)
        if found.format != "tfjs" and not labels_of(model):
            model.metadata |= labels_beside(found.beside)
    return model


# Each format is slow to import, so only the one that is needed is.


def _tensorflow_js(source: FileSource, custom: Mapping[str, Any], wanted: str | None) -> Any:
    with blaming(source.label):
        document, weights = read(source)
        model: Any
        if "node" in field(document, "modelTopology", dict, "a model"):
            _require_kind("graph", wanted)
            from minitf.io.graph_model import GraphModel

            model = GraphModel(document, weights.model)
        else:
            _require_kind("layers", wanted)
            from minitf.io.layered.assembling import layers_model

            model = layers_model(document, weights, custom)
    own = document.get("userDefinedMetadata")
    model.metadata = metadata_beside(source, document) | (own if isinstance(own, dict) else {})
    return model


def _keras(source: FileSource, custom: Mapping[str, Any], wanted: str | None) -> Any:
    from minitf.io.keras.loading import keras_model

    with blaming(source.label):
        _require_kind("layers", wanted)
        return keras_model(source, custom)


def _onnx(source: FileSource, custom: Mapping[str, Any], wanted: str | None) -> Any:
    from minitf.io.graph_model import GraphModel
    from minitf.io.onnx.reading import read_onnx

    with blaming(source.label), source.on_disk(source.main) as file:
        _require_kind("graph", wanted)
        try:
            graph, metadata = read_onnx(file)
        except FileNotFoundError:
            if isinstance(source, Folder):
                raise
            raise ValueError("its weights are in other files, so unzip it first") from None
        model = GraphModel._of(graph)
    model.metadata = dict(metadata)
    vars(model)["_is_from_onnx"] = True  # for the command, which then assumes less of its data
    return model


def _require_kind(kind: str, wanted: str | None) -> None:
    if wanted not in (None, kind):
        raise ValueError(f"it is a {kind} model, so open it with load_model")
