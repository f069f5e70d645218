"""Usage: python -m tests.peers.keras_side PACKAGE FOLDER

Builds each case in FOLDER/cases.json with PACKAGE, which is keras or tf_keras, and writes it to
FOLDER/<case>/theirs as the TensorFlow.js converter would. Predictions go to FOLDER/results.json.
"""

import gc
import importlib
import json
import sys
from pathlib import Path

import numpy as np

from tests.peers.recipes import as_arrays, as_list, build, random_weight, unwrapped


def save_with_random_weights(keras, model, folder):
    rng = np.random.default_rng(0)
    names = [getattr(w, "path", None) or w.name.removesuffix(":0") for w in model.weights]
    values = [random_weight(rng, name, tuple(w.shape)) for name, w in zip(names, model.weights)]
    model.set_weights(values)
    entries = [{"name": n, "shape": x.shape, "dtype": "float32"} for n, x in zip(names, values)]
    document = {
        "format": "layers-model",
        "modelTopology": {
            "keras_version": keras.__version__,
            "backend": keras.backend.backend(),
            "model_config": json.loads(model.to_json()),
        },
        "weightsManifest": [{"paths": ["group1-shard1of1.bin"], "weights": entries}],
    }
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(document))
    (folder / "group1-shard1of1.bin").write_bytes(b"".join(x.tobytes() for x in values))


def convert(keras, case, folder):
    model = build(case["recipe"], keras.layers, keras.Input, keras.Model, keras.Sequential)
    save_with_random_weights(keras, model, folder)
    x = unwrapped(as_arrays(case["inputs"]))
    if case.get("trains"):
        model(x, training=True)
    return [np.asarray(y).tolist() for y in as_list(model(x, training=False))]


def imported(package):
    gc.disable()  # each collection would search all of TensorFlow
    keras = importlib.import_module(package)
    # The first values are overwritten, and JAX would compile a random generator for each shape.
    for name in ("VarianceScaling", "Orthogonal", "RandomUniform"):
        getattr(keras.initializers, name).__call__ = keras.initializers.Zeros.__call__
    if package == "tf_keras":  # which would spend most of its time on loops for a GPU
        loops = importlib.import_module("tf_keras.src.layers.rnn.gru_lstm_utils")
        loops.function_register = lambda *_, **__: None
    return keras


def main(package, root):
    keras, results = imported(package), {}
    for label, case in json.loads((root / "cases.json").read_text()).items():
        try:
            result = {"outputs": convert(keras, case, root / label / "theirs")}
        except Exception as error:  # so that it fails this case's test alone
            result = {"error": repr(error)}
        results[label] = {"theirs": result}
    (root / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
