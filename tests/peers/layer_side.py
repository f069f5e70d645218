"""Usage: python -m tests.peers.layer_side PACKAGE FOLDER

Saves each of the `layer_cases` that FOLDER/cases.json names, as `keras_side` does. Their outputs,
and their gradients by each float input and each weight, go to FOLDER/results.json.
"""

import sys
from pathlib import Path

import numpy as np

from tests.peers.keras_side import imported, save_with_random_weights
from tests.peers.layer_cases import CASES, direction
from tests.peers.recipes import answer_each, as_list, unwrapped


def run(keras, label, folder):
    apply, *arrays = CASES[label]
    inputs = [keras.Input(x.shape[1:], dtype=x.dtype.name) for x in arrays]
    outputs = as_list(apply(keras.layers, *inputs))
    model = keras.Model(unwrapped(inputs), unwrapped(outputs))
    save_with_random_weights(keras, model, folder)
    if keras.backend.backend() != "tensorflow":
        ys = as_list(model(unwrapped(arrays)))
        return {"outputs": [keras.ops.convert_to_numpy(y).tolist() for y in ys]}

    import tensorflow

    xs = [tensorflow.constant(x) for x in arrays]
    floats = [x for x in xs if x.dtype.is_floating]
    with tensorflow.GradientTape() as tape:
        tape.watch(floats)
        ys = as_list(model(unwrapped(xs)))
        total = sum(tensorflow.reduce_sum(y * direction(y)) for y in ys)
    gradients = tape.gradient(total, floats + model.weights, unconnected_gradients="zero")
    return {
        "outputs": [np.asarray(y).tolist() for y in ys],
        "gradients": [tensorflow.convert_to_tensor(g).numpy().tolist() for g in gradients],
    }


def main(package, root):
    keras = imported(package)
    answer_each(root, lambda label, _: run(keras, label, root / label))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
