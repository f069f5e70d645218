"""Which format a model is in: by how its file begins, or else by its name."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, TypeAlias

from minitf.io.files.documents import blaming, listed
from minitf.io.files.sources import (
    MODEL_FILE,
    FileSource,
    Folder,
    archive_within,
    is_zip,
    names_in,
    opened,
)

Format: TypeAlias = Literal["tfjs", "keras", "onnx"]

KERAS_CONFIG, KERAS_WEIGHTS = "config.json", "model.weights.h5"  # within a .keras file
SHARD_INDEX = ".weights.json"
_SUFFIXES: dict[str, Format] = {
    ".h5": "keras",
    ".hdf5": "keras",
    ".keras": "keras",
    ".onnx": "onnx",
}
_START_BYTES = 512
_HDF5_START = b"\x89HDF\r\n\x1a\n"
# ONNX has no signature, but it starts with its version, and then with one of a few other fields.
_ONNX_START = re.compile(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")

_PYTORCH = (
    "a PyTorch file or a pickle, which cannot be opened without running code from it. "
    "Write it as ONNX with torch.onnx.export"
)
_TENSORFLOW = "Convert it with python -m tf2onnx.convert, or with tensorflowjs_converter"
_WEIGHTS = "weights alone, with no model. Build the model in minitf, and then use"
_CORE_ML = "a Core ML model. Export the model that it was made from as ONNX"
# What we do not read: how such a file begins, how its name ends, and what to tell of it.
_OTHERS = [
    (rb"version https://git-lfs", "", "a Git LFS pointer, not the model. Run `git lfs pull`"),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)",
        "",
        "a web page, as a failed download leaves. Download the file itself, by its raw link",
    ),
    (rb"\Z", "", "empty, as a failed download or save leaves a file. Get it again"),
    (rb"\x80[\x02-\x05](?!.{6}\{)", ".pt .pth .pkl .pickle .joblib", _PYTORCH),
    (rb"....TFL3", ".tflite", "a TensorFlow Lite model. Convert it with tf2onnx's --tflite"),
    (rb"....ORTM", ".ort", "in onnxruntime's own format. Use the .onnx that it was made from"),
    (rb"GGUF", ".gguf", "a GGUF model, for llama.cpp. Look for an ONNX export of that model"),
    (rb".{4}\0{4}\{", ".safetensors", f"safetensors: {_WEIGHTS} model.load_weights"),
    (rb"\x93NUMPY", ".npy .npz", f"NumPy's arrays: {_WEIGHTS} model.set_weights"),
    (rb"\x1f\x8b|7z\xbc\xaf|Rar!|.{257}ustar", "", "an archive, but no zip. Unpack it first"),
    (None, ".mlmodel .mlpackage", _CORE_ML),
    (None, ".pb .pbtxt", f"a TensorFlow graph or SavedModel. {_TENSORFLOW}"),
    (None, ".ckpt .index", "a checkpoint of training. Save the model as .keras or ONNX"),
]


class Located(NamedTuple):
    format: Format
    source: FileSource  # the model's own files
    beside: FileSource  # those around it, which for a .keras archive are others


@contextlib.contextmanager
def located(path: Path) -> Iterator[Located]:
    """The model in a file, or the one model in a folder or a zip archive."""
    with opened(path, _main_in(path)) as source:
        with blaming(source.label):
            if not source.find(source.main):
                rest = "and there is no .h5, .keras or .onnx file either"
                raise FileNotFoundError(f"{source.missing(source.main)}, {rest}")
            start = source.read(source.main, _START_BYTES)
            format = _format_of(source, start)
        if start.startswith(b"PK"):
            with archive_within(source, KERAS_CONFIG) as inner:
                yield Located(format, inner, source)
        elif source.main == KERAS_CONFIG and path.is_file() and path.suffix.lower() != ".zip":
            yield Located(format, source, Folder(path.parent, path.name))
        else:
            yield Located(format, source, source)


def _main_in(path: Path) -> str:
    """The name of the file to start from. Of several kinds, TensorFlow.js's comes first."""
    if not path.is_dir() and not (path.is_file() and is_zip(path)):
        return MODEL_FILE  # a lone file needs none
    files = sorted(
        names_in(path), key=lambda file: (len(file.parts), file.name != MODEL_FILE, file)
    )
    if found := [file for file in files if file.name.lower() == MODEL_FILE]:
        return found[0].name
    unzipped = {file.with_name(KERAS_CONFIG) for file in files if file.name == KERAS_WEIGHTS}
    found = [
        file
        for file in files
        if file in unzipped
        or (file.suffix.lower() in _SUFFIXES and not file.name.lower().endswith(".weights.h5"))
    ]
    found = [file for file in found if len(file.parts) == len(found[0].parts)]
    if found[1:]:
        raise ValueError(f"{path}: it holds several models, so name one: {listed(map(str, found))}")
    if found or (found := [file for file in files if file.suffix.lower() == ".h5"]):
        return found[0].name
    if advice := _advice_by_name(path.name):
        raise ValueError(f"{path}: it is {advice}")
    for file in files:
        if advice := _advice_by_name(file.name):
            raise ValueError(f"{path}: it holds {str(file)!r}, which is {advice}")
    return MODEL_FILE  # which is then reported as missing


def _format_of(source: FileSource, start: bytes) -> Format:
    name = source.main.lower()
    if start.startswith((_HDF5_START, b"PK")):
        return "keras"
    for signature, _, advice in _OTHERS:
        if signature and re.match(signature, start, re.DOTALL):
            raise ValueError(f"it is {advice}")
    if name.endswith(SHARD_INDEX) or (name == KERAS_CONFIG and source.find(KERAS_WEIGHTS)):
        return "keras"
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', start):
        return "tfjs"
    if _ONNX_START.match(start) and not name.endswith(".mlmodel"):
        return "onnx"
    if known := _SUFFIXES.get(PurePosixPath(name).suffix):
        return known
    if told := _advice_by_name(name):
        raise ValueError(f"it is {told}")
    if not name.endswith(".json"):
        raise ValueError("it is not a TensorFlow.js, Keras or ONNX model")
    return "tfjs"


def _advice_by_name(name: str) -> str | None:
    suffix = PurePosixPath(name).suffix.lower()
    return next((advice for _, suffixes, advice in _OTHERS if suffix in suffixes.split()), None)
