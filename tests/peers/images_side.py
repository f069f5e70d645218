"""Usage: python -m tests.peers.images_side PACKAGES FOLDER

Like keras_side.py, for each of PACKAGES, but each model also runs as in training. On JAX it gives
the gradient of the sum of squares too: TensorFlow only approximates that of a warp.
"""

import gc
import importlib
import json
import sys
from pathlib import Path

import numpy as np

from tests.peers.keras_side import convert
from tests.peers.recipes import as_arrays, build


def run(keras, case, folder):
    result = {"outputs": convert(keras, case, folder)}
    model = build(case["recipe"], keras.layers, keras.Input, keras.Model, keras.Sequential)
    (x,) = as_arrays(case["inputs"])
    result["trained"] = np.asarray(model(x, training=True)).tolist()
    if keras.backend.backend() == "jax":
        import jax

        gradient = jax.grad(lambda x: (model(x, training=True) ** 2).sum())(x)
        result["gradient"] = np.asarray(gradient).tolist()
    return result


def main(packages, root):
    gc.disable()  # each collection would search all of TensorFlow
    results = {}
    for package in packages:
        keras = importlib.import_module(package)
        for label, case in json.loads((root / "cases.json").read_text()).items():
            keras.utils.set_random_seed(0)
            try:
                results[f"{package}/{label}"] = run(keras, case, root / package / label / "theirs")
            except Exception as error:  # so that it fails this case's test alone
                results[f"{package}/{label}"] = {"error": repr(error)}
    (root / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1].split(","), Path(sys.argv[2]))
