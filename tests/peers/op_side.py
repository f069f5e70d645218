"""Usage: python -m tests.peers.op_side PACKAGE FOLDER

Like `keras_side`, for models that are Python expressions over an input `x`.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

from tests.peers.recipes import answer_each, as_list


def convert(keras, case, folder):
    if keras.__name__ == "keras":
        names = {"ops": keras.ops, "layers": keras.layers}
    else:
        names = {"tf": importlib.import_module("tensorflow")}
    x = keras.Input([4, 3])
    names |= {"x": x, "np": np, "table": np.arange(12, dtype="float32").reshape(4, 3)}
    model = keras.Model(x, eval(case["expression"], names))
    topology = {"keras_version": keras.__version__, "model_config": json.loads(model.to_json())}
    folder.mkdir(parents=True)
    document = {"modelTopology": topology, "weightsManifest": []}
    (folder / "model.json").write_text(json.dumps(document))
    outputs = as_list(model(np.array(case["inputs"][0], "float32")))
    return [np.asarray(y, "float32").tolist() for y in outputs]


def main(package, root):
    keras = importlib.import_module(package)
    answer_each(root, lambda label, case: {"outputs": convert(keras, case, root / label)})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
