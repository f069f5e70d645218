"""Models as plain data, from which minitf, TensorFlow.js and Keras each build with their own API.

A recipe is {"make": a class's name, "settings": {...}}, and settings can hold further recipes.
This file imports none of the three, so that the script for Keras can use it too.
"""

import json

import numpy as np


def layer(class_name, **settings):
    return {"make": class_name, "settings": settings}


def chain(shape, *layers):
    return layer("Sequential", shape=shape, layers=layers)


def graph(shapes, layers, calls, outputs):
    """Tensors are numbered as they appear, inputs first.

    A call is (layer, inputs[, states[, mask]]).
    """
    return layer("Model", shapes=shapes, layers=layers, calls=calls, outputs=outputs)


def alone(recipe, *shapes):
    """A functional model of one layer, with all of that layer's outputs."""
    return graph(shapes, [recipe], [(0, list(range(len(shapes))))], None)


def build(recipe, layers, make_input, make_model, make_sequential):
    """The layer or model, made with a library that has Keras's names."""

    def made(value):
        if isinstance(value, list | tuple):
            return [made(item) for item in value]
        if not isinstance(value, dict):
            return value
        settings = {name: made(setting) for name, setting in value["settings"].items()}
        if value["make"] == "Sequential":
            return make_sequential([make_input(settings["shape"]), *settings["layers"]])
        if value["make"] == "Model":
            return functional(**settings)
        return getattr(layers, value["make"])(**settings)

    def functional(shapes, layers, calls, outputs):
        tensors = [make_input(shape) for shape in shapes]
        for which, inputs, *more in calls:
            keywords = {"mask": tensors[more[1]]} if more[1:] else {}
            if more and more[0]:
                keywords["initial_state"] = [tensors[i] for i in more[0]]
            tensors += as_list(layers[which](unwrapped([tensors[i] for i in inputs]), **keywords))
        ends = tensors[len(shapes) :] if outputs is None else [tensors[i] for i in outputs]
        return make_model(unwrapped(tensors[: len(shapes)]), unwrapped(ends))

    return made(recipe)


def random_weight(rng, name, shape):
    """Initial values such as zero biases would hide a weight that went to the wrong place."""
    return rng.uniform(0.5 if "variance" in name else -1, 1, shape).astype("float32")


def as_list(value):
    return list(value) if isinstance(value, list | tuple) else [value]


def unwrapped(values):
    return values[0] if len(values) == 1 else values


def as_arrays(values):
    return [np.array(value, "float32") for value in values]


def answer_each(root, answer):
    """For a peer's script: `answer(label, case)` for each of cases.json, into results.json."""
    cases, results = json.loads((root / "cases.json").read_text()), {}
    for label in cases:
        try:
            results[label] = answer(label, cases[label] if isinstance(cases, dict) else None)
        except Exception as error:  # so that it fails this case's test alone
            results[label] = {"error": repr(error)}
    (root / "results.json").write_text(json.dumps(results))
