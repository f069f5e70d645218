"""Small graphs, written as the converter would write them."""

import base64

import numpy as np

import minitf as tf
from minitf.io.tensorflow import control_ops, list_ops, lookup_ops

# The ops that mean nothing in a graph of one node. Other graphs test them.
STRUCTURAL = {
    "Assert", "CheckNumerics", "Const", "NoOp", "Placeholder", *control_ops.CALLS,
    *control_ops.FRAMES, *list_ops.LISTS, *list_ops.ARRAYS, *lookup_ops.TABLES,
}  # fmt: skip


def attribute(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        items = [attribute(item) for item in value]
        return {"list": {key: [item[key] for item in items] for key in (items or [{}])[0]}}
    if isinstance(value, str):
        encoded = base64.b64encode(value.encode()).decode()
        return {"type": value} if value.startswith("DT_") else {"s": encoded}
    if isinstance(value, bool):
        return {"b": value}
    return {"i": str(value)} if isinstance(value, int) else {"f": value}


def node(name, op, /, *inputs, **attributes):
    attr = {key: attribute(value) for key, value in attributes.items()}
    return {"name": name, "op": op, "input": list(inputs), "attr": attr}


def shape(*sizes):
    return {"shape": {"dim": [{"size": str(size)} for size in sizes]}}


def signature(**outputs):
    return {"outputs": {name: {"name": source} for name, source in outputs.items()}}


def tensor(values):
    array = np.asarray(values)
    dtype = {"f": "float32", "i": "int32", "b": "bool", "c": "complex64", "U": "string"}
    return tf.tensor(array, dtype=dtype[array.dtype.kind])


def func(name):
    return {"func": {"name": name}}


def function(name, parameters, nodes, results, effects=()):
    """An entry of the library. Within it, a node's output is "node:output_name:number"."""
    returned = {f"result{i}": source for i, source in enumerate(results)}
    arguments = {"inputArg": parameters, "outputArg": returned}
    declared = {key: [{"name": each} for each in names] for key, names in arguments.items()}
    controls = {effect: effect for effect in effects}
    own = {"name": name, **declared}
    return {"signature": own, "nodeDef": nodes, "ret": returned, "controlRet": controls}


def graph(nodes, weights=None, functions=(), **document):
    tensors = {name: tensor(values) for name, values in (weights or {}).items()}
    topology = {"node": nodes, "library": {"function": list(functions)}}
    return tf.GraphModel({"modelTopology": topology, **document}, tensors)
