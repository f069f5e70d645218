"""Usage: python -m tests.peers.training_side PACKAGE FOLDER

Compiles each case in FOLDER/cases.json with `keras` or `tf_keras`, and writes it to FOLDER/<case>
as the TensorFlow.js converter would. Its scores, and its weights after some steps, go to
FOLDER/results.json.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

from tests.peers.recipes import answer_each


def made(module, spec):
    """A name stands for itself, {"Class": settings} for an object, and a list for its items."""
    if isinstance(spec, list):
        return [made(module, item) for item in spec]
    if not isinstance(spec, dict):
        return spec
    ((path, settings),) = spec.items()
    settings = {k: made(module, v) if isinstance(v, dict) else v for k, v in settings.items()}
    for name in path.split("."):
        module = getattr(module, name)
    return module(**settings)


def run(keras, metadata, case, folder):
    x, y = np.array(case["x"], "float32"), [np.array(y, "float32") for y in case["y"]]
    hidden = first = keras.Input(x.shape[1:])
    if x.ndim == 3:
        hidden = keras.layers.Masking()(hidden)
    heads = [keras.layers.Dense(case["units"], case["activation"], name=n) for n in "ab"[: len(y)]]
    outputs = [head(hidden) for head in heads]
    if case.get("softmax_layer"):
        outputs = [keras.layers.Softmax()(output) for output in outputs]
    model, y = (keras.Model(first, outputs), y) if y[1:] else (keras.Model(first, *outputs), y[0])
    rng = np.random.default_rng(0)
    values = [rng.normal(size=w.shape).astype("float32") for w in model.get_weights()]
    model.set_weights(values)
    model.compile(
        optimizer=made(keras.optimizers, case["optimizer"]),
        loss=made(keras.losses, case["loss"]),
        metrics=made(keras.metrics, case["metrics"]),
        loss_weights=case.get("loss_weights"),
        run_eagerly=True,
    )
    topology = metadata(model)  # before a step, which would turn Keras 2's names into objects
    weights = case.get("sample_weight") and np.array(case["sample_weight"], "float32")
    scores = model.test_on_batch(x, y, weights, return_dict=True)
    topology = metadata(model) if case.get("saved_later") else topology
    for _ in range(case["steps"]):
        model.train_on_batch(x, y, weights)

    names = [f"{head.name}/{part}" for head in heads for part in ("kernel", "bias")]
    entries = [{"name": n, "shape": v.shape, "dtype": "float32"} for n, v in zip(names, values)]
    manifest = [{"paths": ["weights.bin"], "weights": entries}]
    document = {"modelTopology": topology, "weightsManifest": manifest}
    folder.mkdir()
    (folder / "model.json").write_text(json.dumps(document, default=lambda x: np.array(x).tolist()))
    (folder / "weights.bin").write_bytes(b"".join(v.tobytes() for v in values))
    return {
        "scores": {name: float(score) for name, score in scores.items()},
        "weights": [w.tolist() for w in model.get_weights()],
    }


def main(package, root):
    keras = importlib.import_module(package)
    place = "legacy.saving" if package == "keras" else "saving.legacy"
    metadata = importlib.import_module(f"{package}.src.{place}.saving_utils").model_metadata
    answer_each(root, lambda label, case: run(keras, metadata, case, root / label))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
