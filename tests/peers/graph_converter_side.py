"""The converter's side: save each model, convert it, and report what TensorFlow gives."""

import json
import sys
import traceback
import types
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tests.peers.graph_arrays import to_json

# The converter imports these for kinds of model that are not made here.
for unused in ("tensorflow_decision_forests", "tensorflow_hub"):
    sys.modules[unused] = types.ModuleType(unused)
sys.modules["tensorflowjs.converters.jax_conversion"] = types.SimpleNamespace(convert_jax=None)

from tensorflowjs.converters import tf_saved_model_conversion_v2 as converter  # noqa: E402

v1, layers = tf.compat.v1, keras.layers


def floats(*shape):
    return np.random.normal(size=shape).astype("float32")


def recurrent(layer):
    """Tokens of any length, where 0 is padding."""
    model = keras.Sequential([layers.Embedding(9, 3, mask_zero=True), layer])
    model.build([None, None])
    tokens = [[[1, 2, 0, 0], [3, 0, 4, 5]], [[8, 7, 6, 5, 4, 3, 0]], [[0, 0, 0, 0], [1, 1, 2, 2]]]
    return model, [None, None], [np.array(x, "int32") for x in tokens], model.weights


def keras_3():
    import keras

    model = keras.Sequential([keras.Input([None, 2]), keras.layers.LSTM(3)])
    return (
        model,
        [None, None, 2],
        [floats(2, 5, 2), floats(1, 1, 2)],
        [w.value for w in model.weights],
    )


def branches():
    def f(x):
        def inner():
            return tf.cond(x[0] > 1, lambda: (x * 2, tf.constant(1.0)), lambda: (tf.sin(x), x[1]))

        y, z = tf.cond(tf.reduce_sum(x) > 0, inner, lambda: (x[:1] - [3.0], tf.constant(7.0)))
        return y * z

    return f, [None], [np.float32(x) for x in ([2, 1], [0.5, 3], [-1, -2], [-5])]


def cases():
    def f(x):
        ways = [lambda: x + 1, lambda: x * x, lambda: -x]
        return tf.switch_case(tf.cast(x[0], tf.int32), ways)

    return f, [2], [np.float32([n, 3]) for n in (0, 1, 2, 7, -1)]


def nested_loops():
    def f(x):
        def outer(i, total):
            def inner(j, y):
                return j + 1, tf.cond(j % 2 > 0, lambda: tf.tanh(y) + x[j], lambda: y * x[i])

            return i + 1, tf.while_loop(lambda j, _: j <= i, inner, [0, total])[1] + 0.5

        def run():
            return tf.while_loop(lambda i, _: i < tf.size(x) - 1, outer, [0, x[0]])[1]

        return tf.cond(x[0] > -5, run, lambda: x[0] * 3)

    return f, [None], [floats(5), floats(1), floats(3), np.float32([-9, 1, 2])]


def mapped():
    def f(x):
        rows = tf.map_fn(lambda row: tf.scan(lambda a, b: a * 0.5 + b, row), x)
        return rows + tf.foldr(lambda a, b: tf.sin(a) + b, x)

    return f, [None, 3], [floats(4, 3), floats(1, 3)]


def growing_array():
    def f(x):
        def step(i, found):
            return i + 1, found.write(i, x[: i + 1] * 2)

        empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
        found = tf.while_loop(lambda i, _: i < tf.size(x), step, [0, empty])[1]
        parts = tf.TensorArray(tf.float32, 2, infer_shape=False, clear_after_read=False)
        parts = parts.split(x, [1, tf.size(x) - 1])
        spread = tf.TensorArray(tf.float32, 4, element_shape=[]).scatter([3, 0], x[:2])
        size = tf.cast([found.size()], tf.float32)
        return tf.concat([found.concat(), parts.read(1), spread.gather([0, 1, 3]), size], 0)

    return f, [None], [floats(4), floats(2)]


def detections():
    """What follows an SSD's network: for each image and each class, suppress, and keep the best."""

    def for_image(rows):
        corners = tf.concat([rows[:, :2], rows[:, :2] + 1 + tf.abs(rows[:, 2:4])], 1)

        def for_class(c, kept):
            scores = rows[:, 4 + c]
            chosen = tf.image.non_max_suppression(corners, scores, 4, 0.3, 0.2)
            found = tf.gather(tf.concat([corners, scores[:, None]], 1), chosen)
            return c + 1, tf.concat([kept, found], 0)

        shapes = [tf.TensorShape([]), tf.TensorShape([None, 5])]
        kept = tf.while_loop(lambda c, _: c < 3, for_class, [0, tf.zeros([0, 5])], shapes)[1]
        kept = tf.gather(kept, tf.math.top_k(kept[:, 4], tf.shape(kept)[0]).indices)
        short = 6 - tf.shape(kept)[0]
        return tf.cond(short > 0, lambda: tf.pad(kept, [[0, short], [0, 0]]), lambda: kept[:6])

    def f(x):
        with tf.control_dependencies([tf.debugging.assert_greater(tf.shape(x)[1], 1)]):
            return tf.map_fn(for_image, tf.identity(x))

    return f, [None, None, 7], [floats(2, 20, 7), floats(3, 2, 7), -np.abs(floats(1, 4, 7))]


def vocabulary():
    pairs = tf.lookup.KeyValueTensorInitializer
    numbers = tf.lookup.StaticHashTable(pairs(["a", "bé", "c"], tf.constant([2, 0, 1], "int64")), 3)
    names = tf.lookup.StaticHashTable(pairs(tf.constant([0, 2], "int64"), ["zero", "two"]), "?")

    def f(x):
        found = numbers.lookup(x)
        again = tf.map_fn(numbers.lookup, x, fn_output_signature=tf.int64)
        return found + again * numbers.size(), names.lookup(found)

    words = [[["c", "x"], ["bé", "a"]], [["a", ""]]]
    return f, [None, 2], [np.array(x, object) for x in words], [numbers, names]


def string_lookup():
    model = keras.Sequential([layers.StringLookup(vocabulary=["a", "b"]), layers.Embedding(3, 2)])
    words = [np.array([["b", "q", "a"]], object)]
    model(tf.constant(words[0]))
    return model, [None, None], words, [*model.weights[-1:], model.layers[0].lookup_table]


MODELS = {
    "lstm": lambda: recurrent(layers.LSTM(4, return_sequences=True)),
    "gru": lambda: recurrent(layers.GRU(4, go_backwards=True)),
    "bidirectional": lambda: recurrent(layers.Bidirectional(layers.LSTM(2, return_sequences=True))),
    "keras 3": keras_3,
    "branches": branches,
    "cases": cases,
    "nested loops": nested_loops,
    "mapped": mapped,
    "growing array": growing_array,
    "detections": detections,
    "vocabulary": vocabulary,
    "string lookup": string_lookup,
}


def build(name):
    """A function, its input's shape, some inputs, and whatever must be saved with it."""
    keras.utils.set_random_seed(0)  # NumPy's too, so that each form gets the same inputs
    return MODELS[name]()


def answers(run, inputs):
    """For each input: the outputs, and the gradient of the first one's sum of squares."""
    results = []
    for x in inputs:
        *ys, gradient = [np.asarray(y) for y in run(x)]
        results.append({"x": to_json(x), "ys": [*map(to_json, ys)], "gradient": to_json(gradient)})
    return results


def save_function(name, folder):
    f, shape, inputs, *held = build(name)
    module = tf.Module()
    module.held = held
    module.f = tf.function(lambda x: f(x), [tf.TensorSpec(shape, inputs[0].dtype)], autograph=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, folder, module.f, options)

    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x := tf.constant(x))
            ys = tf.nest.flatten(f(x))
            loss = tf.reduce_sum(ys[0] ** 2)
        return [*ys, tape.gradient(loss, x) if x.dtype.is_floating else 0.0]

    return answers(run, inputs)


def save_session(name, folder):
    """As TensorFlow 1 did: frames from the start, with tensor arrays for lists."""
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            f, shape, inputs, *_ = build(name)
            x = v1.placeholder(inputs[0].dtype, shape)
            ys = [tf.identity(y) for y in tf.nest.flatten(f(x))]
            session.run([v1.global_variables_initializer(), v1.tables_initializer()])
            outputs = {f"y{i}": y for i, y in enumerate(ys)}
            v1.saved_model.simple_save(session, folder, {"x": x}, outputs, v1.tables_initializer())
            return answers(lambda value: [*session.run(ys, {x: value}), 0.0], inputs)
    finally:
        v1.enable_control_flow_v2()


def convert(folder, name, forms):
    results, saved = {}, {}
    for form in forms:
        save = save_session if form == "session" else save_function
        source = str(folder / f"{name} {save.__name__}")
        try:
            saved[save] = saved.get(save) or save(name, source)
            converter.convert_tf_saved_model(
                source,
                str(folder / f"{name}, {form}"),
                control_flow_v2=form == "functions",
                skip_op_check=True,  # to keep Assert and Case, which TensorFlow.js lacks
            )
            results[f"{name}, {form}"] = {"calls": saved[save]}
        except Exception:
            results[f"{name}, {form}"] = {"error": traceback.format_exc()}
    return results


if __name__ == "__main__":
    folder, results = Path(sys.argv[1]), {}
    for name, forms in json.loads((folder / "cases.json").read_text()).items():
        results |= convert(folder, name, forms)
    (folder / "results.json").write_text(json.dumps(results))
