"""Usage: python -m tests.peers.keras_side FOLDER

Builds each case in FOLDER/cases.json with Keras 3, and writes it to FOLDER/<case>/theirs as the
TensorFlow.js converter would. Predictions go to FOLDER/results.json.
"""

import json
import sys
from pathlib import Path

import numpy as np

from tests.peers.recipes import as_arrays, build, random_weight, unwrapped


def convert(keras, case, folder):
    model = build(case["recipe"], keras.layers, keras.Input, keras.Model, keras.Sequential)
    rng = np.random.default_rng(0)
    values = [random_weight(rng, weight.path, weight.shape) for weight in model.weights]
    model.set_weights(values)
    entries = [{"name": w.path, "shape": list(w.shape), "dtype": "float32"} for w in model.weights]
    document = {
        "format": "layers-model",
        "modelTopology": {
            "keras_version": keras.__version__,
            "backend": "jax",
            "model_config": json.loads(model.to_json()),
        },
        "weightsManifest": [{"paths": ["group1-shard1of1.bin"], "weights": entries}],
    }
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(document))
    (folder / "group1-shard1of1.bin").write_bytes(b"".join(x.tobytes() for x in values))
    outputs = model.predict_on_batch(unwrapped(as_arrays(case["inputs"])))
    return [y.tolist() for y in keras.tree.flatten(outputs)]


def main(root):
    import keras  # here, because pytest imports this file in search of examples

    # The first values are overwritten, and JAX would compile a random generator for each shape.
    for name in ("VarianceScaling", "Orthogonal", "RandomUniform", "Zeros", "Ones"):
        getattr(keras.initializers, name).__call__ = lambda _, shape, dtype: np.zeros(shape, dtype)
    results = {}
    for label, case in json.loads((root / "cases.json").read_text()).items():
        try:
            result = {"outputs": convert(keras, case, root / label / "theirs")}
        except Exception as error:  # so that it fails this case's test alone
            result = {"error": repr(error)}
        results[label] = {"theirs": result}
    (root / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
