"""A plain dict of tensors, saved as safetensors or as a model's weights are."""

from __future__ import annotations

from collections.abc import Mapping

from minitf.core.arguments import as_flag
from minitf.core.convert import TensorLike, as_tensor
from minitf.core.errors import bad_argument, describe
from minitf.core.scopes import pause_recording
from minitf.core.tensor import Tensor
from minitf.io.files.documents import blaming, field
from minitf.io.files.encoding import as_quantization, encode
from minitf.io.files.reading import read
from minitf.io.files.sources import MODEL_FILE, opened
from minitf.io.files.writing import write
from minitf.io.safetensors.reading import SUFFIX, is_safetensors, main_file, read_tensors
from minitf.io.safetensors.writing import write_tensors
from minitf.runtime.paths import PathLike, as_path

WEIGHTS_FILE = "weights.json"  # not model.json, which would replace a model in the same folder


def save_weights(
    weights: Mapping[str, TensorLike], folder: PathLike, quantize: str | None = None
) -> None:
    """Write named tensors of any dtype to a folder, as weights.json and its shards.

    A path that ends in ".safetensors" gets one file in that format instead. `quantize` stores
    floats as "float16" or, in a folder, as "uint8" or "uint16". If saving fails, what was saved
    there before is still whole.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf.io.save_weights({"w": tf.tensor([0.1, 2])}, folder, quantize="float16")
    ...     round(tf.io.load_weights(folder)["w"][0].item(), 6)
    0.099976
    """
    op = "save_weights"
    path, quantize = as_path(folder, "folder", op), as_quantization(quantize, op)
    if not isinstance(weights, Mapping) or not all(isinstance(name, str) for name in weights):
        raise bad_argument(op, "weights", "map names to tensors", describe(weights), TypeError)
    with pause_recording():
        if path.suffix.lower() == SUFFIX and not path.is_dir():
            if quantize not in (None, "float16"):
                raise bad_argument(op, "quantize", "be 'float16', for safetensors", repr(quantize))
            write_tensors(path, weights, halve=quantize == "float16")
            return
        tensors = {name: as_tensor(value, name, op) for name, value in weights.items()}
        with blaming(f"cannot save to {path}"):
            write(path, WEIGHTS_FILE, {}, [encode(*pair, quantize) for pair in tensors.items()])


def load_weights(path: PathLike, mmap: bool | None = None) -> dict[str, Tensor]:
    """The tensors in a safetensors file or index, or in a weights.json or any model.json.

    `path` can also be their folder, or a zip of the last two. Narrow dtypes, such as bfloat16,
    widen. With `mmap`, safetensors stay in the file until they are used, so no program may write
    into it meanwhile. By default, only those over `tf.io.limits.MAX_WEIGHT_BYTES` are mapped.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf.io.save_weights({"steps": np.arange(3, dtype="int64")}, f"{folder}/a.safetensors")
    ...     tf.io.load_weights(f"{folder}/a.safetensors")
    {'steps': Tensor([0, 1, 2], dtype=int64)}
    """
    path = as_path(path, "path", "load_weights")
    mmap = None if mmap is None else as_flag(mmap, "mmap", "load_weights")
    if path.is_dir() and not any((path / name).exists() for name in (WEIGHTS_FILE, MODEL_FILE)):
        path = main_file(path) or path
    if path.suffix.lower() in (".h5", ".hdf5", ".keras", ".onnx") and not path.is_dir():
        must = "be safetensors or JSON (see tf.load_model, and model.load_weights for Keras files)"
        raise bad_argument("load_weights", "path", must, repr(str(path)))
    if is_safetensors(path):
        return read_tensors(path, mmap)
    with opened(path, WEIGHTS_FILE, MODEL_FILE) as source, blaming(source.label):
        if mmap:
            raise ValueError("only safetensors can be mapped")
        document, weights = read(source)
        field(document, "weightsManifest", list, "the file")
        return weights.model
