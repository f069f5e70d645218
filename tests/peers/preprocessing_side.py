"""Usage: python -m tests.peers.preprocessing_side FOLDER

Runs each case in FOLDER/cases.json in Keras 3, and writes whole models from Keras 2 and Keras 3 to
FOLDER/<package>-<model> as the TensorFlow.js converter would. Results go to FOLDER/results.json.
"""

import json
import sys
from pathlib import Path

import numpy as np

PEOPLE = {
    "age": [[20.0], [41.5], [33.0]],
    "city": [["Oslo"], ["Lima"], ["Pisa"]],
    "zip": [[7], [99], [3]],
    "note": [["Good, good film"], [""], ["a bad film"]],
}
SEQUENCES = [[[1.0, 2.0], [0.0, 0.0]], [[3.0, 5.0], [4.0, 1.0]]]


def as_plain(values):
    if isinstance(values, list):
        return [*map(as_plain, values)]
    if hasattr(values, "tolist") or hasattr(values, "numpy"):
        return as_plain(np.asarray(values).tolist())
    return values.decode() if isinstance(values, bytes) else values


def run_layer(layers, case):
    """The same code runs our layers too."""
    layer, found = getattr(layers, case["layer"])(**case["settings"]), {}
    if case["adapt"] is not None:
        layer.adapt(np.array(case["adapt"]))
    if hasattr(layer, "get_vocabulary"):
        found["vocabulary"] = as_plain(layer.get_vocabulary())
        found["size"] = int(layer.vocabulary_size())
    found["y"] = as_plain(layer(np.array(case["x"])))
    found["weights"] = as_plain(list(layer.weights)) if case["layer"] == "Normalization" else []
    return layer, found


def table_model(keras, is_given):
    layers = keras.layers
    dtypes = {"age": "float32", "city": "string", "zip": "int64", "note": "string"}
    x = {name: keras.Input((1,), name=name, dtype=dtype) for name, dtype in dtypes.items()}
    age = layers.Normalization()
    age.adapt(np.array(PEOPLE["age"]))
    city = layers.StringLookup(output_mode="one_hot", num_oov_indices=2, name="cities")
    city.adapt(["Oslo", "Lima"])
    if is_given:
        city = layers.StringLookup(vocabulary=city.get_vocabulary(), num_oov_indices=2)
    words = {"vocabulary": ["film", "good", "good film"], "ngrams": (1, 2)}
    mode = {"output_mode": "tf_idf", "idf_weights": [1.0, 2.0, 4.0]}
    if keras.__name__ == "tf_keras":  # whose file would repeat those as a weight of no layer
        mode = {"output_mode": "count"}
    weighted = layers.TextVectorization(**words, standardize=None, **mode)
    embedded = layers.Embedding(5, 3, mask_zero=True)(
        layers.TextVectorization(**words, output_sequence_length=6)(x["note"])
    )
    zips = layers.IntegerLookup(vocabulary=np.array([3, 7]))(x["zip"])
    parts = [
        age(x["age"]),
        layers.Normalization(axis=None, mean=30.0, variance=9.0, invert=True)(x["age"]),
        layers.CategoryEncoding(4, "one_hot")(city(x["city"])) if is_given else city(x["city"]),
        layers.CategoryEncoding(3, "count")(zips),
        layers.Flatten()(weighted(x["note"])),  # as Keras 3 states a shape with an axis too many
        layers.GRU(2)(embedded),
    ]
    model = keras.Model(list(x.values()), layers.Dense(2)(layers.Concatenate()(parts)))
    return model, [np.array(values, object if dtypes[name] == "string" else None)
                   for name, values in PEOPLE.items()]  # fmt: skip


def masked_model(keras):
    layers = keras.layers
    scale = layers.Normalization(mean=[1.0, 2.0], variance=[4.0, 9.0])
    model = keras.Sequential([keras.Input((2, 2)), layers.Masking(), scale, layers.GRU(2)])
    return model, [np.array(SEQUENCES)]


def save(keras, model, folder):
    names = [getattr(w, "path", None) or w.name.removesuffix(":0") for w in model.weights]
    values = [np.asarray(w) for w in model.get_weights()]
    values = [x.astype("int32") if x.dtype == "int64" else x for x in values]
    entries = [{"name": n, "shape": x.shape, "dtype": x.dtype.name} for n, x in zip(names, values)]
    topology = {"keras_version": keras.__version__, "model_config": json.loads(model.to_json())}
    manifest = [{"paths": ["weights.bin"], "weights": entries}]
    folder.mkdir()
    document = {"modelTopology": topology | {"backend": "tensorflow"}, "weightsManifest": manifest}
    (folder / "model.json").write_text(json.dumps(document))
    (folder / "weights.bin").write_bytes(b"".join(x.tobytes() for x in values))


def main(root):
    import keras
    import tensorflow
    import tf_keras

    results = {}
    for label, case in json.loads((root / "cases.json").read_text()).items():
        try:
            layer, results[label] = run_layer(keras.layers, case)
            if case["layer"] == "Normalization":
                x = tensorflow.constant(case["x"], "float32")
                with tensorflow.GradientTape() as tape:
                    tape.watch(x)
                    loss = tensorflow.reduce_sum(layer(x) ** 2)
                results[label]["gradient"] = as_plain(tape.gradient(loss, x))
        except Exception as error:  # so that it fails this case's test alone
            results[label] = {"error": repr(error)}
    for package in (keras, tf_keras):
        models = {"table": table_model(package, True), "masked": masked_model(package)}
        for name, (model, inputs) in models.items():
            label = f"{package.__name__}-{name}"
            x = [tensorflow.constant(values) for values in inputs]
            results[label] = as_plain(model(x if len(x) > 1 else x[0]))
            save(package, model, root / label)
    save(keras, table_model(keras, False)[0], root / "keras-adapted")
    (root / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
