"""Usage: python -m tests.peers.keras_files_side PACKAGE FOLDER

Saves each model that FOLDER/cases.json names in every kind of file that PACKAGE writes. What it
predicts, and which files could be written, go to FOLDER/results.json.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow

from tests.peers import cases, keras_file_cases
from tests.peers.keras_file_cases import OPTIMIZERS
from tests.peers.keras_side import imported
from tests.peers.recipes import answer_each, as_arrays, as_list, build, random_weight, unwrapped

FILES = {
    "model.h5": lambda model, path: model.save(path),
    "model.keras": lambda model, path: model.save(path),
    "model.weights.h5": lambda model, path: model.save_weights(path),
    "weights.h5": lambda model, path: model.save_weights(path),  # only Keras 2 takes this name
    "unzipped": lambda model, path: model.save(path, zipped=False),
    "shards.weights.json": lambda model, path: model.save_weights(path, max_shard_size=2e-7),
}


def made(keras, label):
    if label.startswith("trained-"):
        model, x = keras_file_cases.frozen(keras)
        optimizer = OPTIMIZERS[label.removeprefix("trained-")](keras.optimizers)
        model.compile(optimizer, "mse", run_eagerly=True)  # for three steps, tracing is slower
        return model, x
    if label in keras_file_cases.CASES:
        return keras_file_cases.CASES[label](keras)
    if label in cases.CASES:
        case = cases.CASES[label]
        model = build(case["recipe"], keras.layers, keras.Input, keras.Model, keras.Sequential)
        return model, unwrapped(as_arrays(case["inputs"]))
    model = getattr(keras.applications, label)(weights=None, input_shape=(96, 96, 3), classes=5)
    return model, keras_file_cases.batch(96, 96, 3) * 50


def randomize(model):
    rng = np.random.default_rng(0)
    for weight in model.weights:
        name = getattr(weight, "path", None) or getattr(weight, "name", "").removesuffix(":0")
        if (
            "float" in str(getattr(weight, "dtype", ""))
            and name
            and not name.startswith("Variable")
        ):
            shape = tuple(weight.shape)
            fan_in = max(1, np.prod(shape[:-1]) / 8)  # or a deep model's numbers overflow
            weight.assign(random_weight(rng, name, shape) / np.float32(fan_in**0.5))
    for layer in model.layers:
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()  # it predicts from copies of its weights


def calibrate(model, x):
    """Give batch norm the statistics of x, without which a deep model forgets its input."""
    for layer in model.layers:
        if type(layer).__name__ == "BatchNormalization":
            layer.momentum = 0.0
    model(x, training=True)


def run(keras, label, folder):
    model, x = made(keras, label)
    randomize(model)
    if hasattr(keras.applications, label):
        calibrate(model, x)
    if label.startswith("trained-"):
        for _ in range(2):
            model.train_on_batch(x, x[:, :2])
    folder.mkdir(exist_ok=True)
    files = []
    is_of_every_kind = label in keras_file_cases.CASES or label in cases.CASES
    for name in FILES if is_of_every_kind else ("model.h5", "model.keras"):
        try:
            FILES[name](model, str(folder / name))
            files.append(name)
        except Exception:  # this version has no such file, or cannot put this model in it
            pass
    if label.startswith("trained-"):
        model.train_on_batch(x, x[:, :2])
    outputs = model(unwrapped([tensorflow.constant(each) for each in as_list(x)]), training=False)
    return {
        "files": files,
        "inputs": [each.tolist() for each in as_list(x)],
        "outputs": [np.asarray(y).tolist() for y in as_list(outputs)],
    }


def main(package, root):
    keras = imported(package)
    answer_each(root, lambda label, _: run(keras, label, root / label))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
