"""Small files in Keras's two layouts. `tests/peers` has those that Keras itself writes."""

import io
import json
import zipfile

import h5py
import numpy as np

X = np.array([[1.0, -2.0]], "float32")


def record(kind, name, **config):
    return {"class_name": kind, "config": {"name": name} | config}


def stack(*layers, name="net", shape=(2,), dtype="float32"):
    start = record("InputLayer", f"{name}_input", batch_input_shape=[None, *shape], dtype=dtype)
    return record("Sequential", name, layers=[start, *layers])


def dense(name, **config):
    return record("Dense", name, units=2, use_bias=False, **config)


def kernel(n):
    """No two of these commute, so the order shows."""
    return np.array([[1, n], [n * n, 2]], "float32")


def write_h5(path, config, lists, version="2.4.0"):
    """`lists` has the named weights of each layer. With no `config`, the weights are alone."""
    with h5py.File(path, "w") as file:
        file.attrs["keras_version"] = version
        if config:
            file.attrs["model_config"] = json.dumps(config)
        root = file.create_group("model_weights") if config else file
        root.attrs["layer_names"] = [name.encode() for name in lists]
        for layer, weights in lists.items():
            group = root.create_group(layer)
            group.attrs["weight_names"] = [name.encode() for name in weights]
            group.update(weights)
    return path


def write_tree(path, arrays):
    """None stands for an empty group."""
    with h5py.File(path, "w") as file:
        for name, values in ({"vars": None} | arrays).items():
            file.create_group(name) if values is None else file.create_dataset(name, data=values)
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_keras(path, config, arrays, assets=()):
    files = {"config.json": json.dumps(config), "metadata.json": '{"keras_version": "3.16.0"}'}
    files["model.weights.h5"] = write_tree(io.BytesIO(), arrays).getvalue()
    return write_zip(path, files | dict(assets))


def one_dense(path):
    """It computes `x @ kernel(1)`."""
    if str(path).lower().endswith(".keras"):
        return write_keras(path, stack(dense("d")), {"layers/dense/vars/0": kernel(1)})
    return write_h5(path, stack(dense("d")), {"d": {"d/kernel:0": kernel(1)}})


def teachable_machine(path):
    """The outline of that tool's export. It gives the mean of the red and of the green."""
    body = stack(
        record("Activation", "out_relu", activation="linear"),
        record("GlobalAveragePooling2D", "global_average_pooling2d_GlobalAveragePooling2D1"),
        name="sequential_1",
        shape=(4, 4, 3),
    )
    head = stack(dense("dense_Dense1"), dense("dense_Dense2"), name="sequential_3", shape=(3,))
    weights = {"dense_Dense1/kernel:0": np.eye(3, 2), "dense_Dense2/kernel:0": np.eye(2)}
    return write_h5(path, stack(body, head, shape=(4, 4, 3)), {"sequential_3": weights})
