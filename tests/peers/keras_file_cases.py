"""Models whose weights are hard to place, or that bring code or a vocabulary with them.

Each is a function of `keras`, which may also be minitf, and gives the model and a batch for it.
"""

import numpy as np

TEXTS = np.array([["the cat sat"], ["a dog, the dog"], ["naïve cats sat on a mat"]])
IDS = np.array([[7], [30], [2**33]])


def batch(*shape):
    return np.random.default_rng(0).normal(size=(3, *shape)).astype("float32")


def doubled(x):
    return x * 2


def own_layers(keras):
    """A user's classes, written once for each library."""

    class Gate(keras.layers.Layer):
        def build(self, input_shape):
            self.shift = self.add_weight(name="shift", shape=input_shape[-1:], trainable=False)
            self.slope = self.add_weight(name="slope", shape=input_shape[-1:])
            self.base = self.add_weight(name="base", shape=input_shape[-1:])

        def call(self, x):
            return (x + self.shift) * self.slope + self.base

    class Block(keras.layers.Layer):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.norm = keras.layers.BatchNormalization()
            self.second = keras.layers.Dense(4)
            self.first = keras.layers.Dense(4, activation="tanh")
            self.gates = [Gate(), Gate()]
            self.mlp = keras.Sequential([keras.layers.Dense(4), keras.layers.Dense(4)])

        def call(self, x):
            x = self.second(self.first(self.norm(x)))
            return self.mlp(self.gates[0](self.gates[1](x)))

    return {"Gate": Gate, "Block": Block}


def start(keras, shape, dtype="float32"):
    return (keras.Input if hasattr(keras, "Input") else keras.input)(shape, dtype=dtype)


def stack(keras, x, *layers):
    dtype = {"U": "string", "i": "int64"}.get(x.dtype.kind, "float32")
    return keras.Sequential([start(keras, x.shape[1:], dtype), *layers]), x


def many(keras):
    return stack(keras, batch(3), *(keras.layers.Dense(3) for _ in range(12)))


def frozen(keras):
    L = keras.layers
    dense = [L.Dense(3, activation="tanh") for _ in range(3)]
    inner, _ = stack(keras, batch(3), dense[0], L.BatchNormalization(), *dense[1:])
    inner.layers[0].trainable = False
    norm = L.BatchNormalization(trainable=False)
    return stack(keras, batch(3), inner, norm, L.BatchNormalization(), L.Dense(2))


def twice_nested(keras):
    L, x = keras.layers, start(keras, (3,))
    shared = L.Dense(3, name="shared")
    left, _ = stack(keras, batch(3), shared, L.Dense(3, name="top"))
    right, _ = stack(keras, batch(3), shared, L.Dense(3, name="top"))
    return keras.Model(x, L.Add()([left(x), right(shared(x))])), batch(3)


def transformer(keras):
    L, x = keras.layers, start(keras, (5, 4))
    y = L.LayerNormalization()(x + L.MultiHeadAttention(2, 2)(x, value=x))
    y = L.Attention(use_scale=True, score_mode="concat")([y, y])
    return keras.Model(x, L.Dense(2)(y[:, 0] * 2)), batch(5, 4)


def branches(keras):
    """Keras lists these layers neither as they were made, nor as they run."""
    L, x = keras.layers, start(keras, (3,))
    short = L.Dense(3)(x)
    long = L.Dense(3)(L.Dense(3)(L.Dense(3)(x)))
    middle = L.Dense(3)(L.Dense(3)(x))
    return keras.Model(x, [L.Concatenate()([short, long]), middle]), batch(3)


def subclass(keras):
    """Keras 3 saves some of these by their attributes, and Keras 2 the others."""

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.top, self.bottom = keras.layers.Dense(3), keras.layers.Dense(3)
            self.rest = [keras.layers.Dense(3), keras.layers.Dense(3)]
            self.norm = keras.layers.BatchNormalization()

        def call(self, x):
            return self.top(self.norm(self.rest[1](self.rest[0](self.bottom(x)))))

    (model := Net())(batch(3))
    return model, batch(3)


def preprocessed(keras):
    x = start(keras, (2, 2, 3))
    return keras.Model(x, keras.applications.resnet50.preprocess_input(x)), batch(2, 2, 3)


def recurrent(keras):
    L, gates = keras.layers, {"recurrent_activation": "sigmoid"}  # our defaults are not Keras's
    both = L.Bidirectional(L.LSTM(3, return_sequences=True, **gates))
    cells = [L.GRUCell(3, reset_after=True, **gates) for _ in range(2)]
    steps = L.TimeDistributed(L.Dense(3))
    return stack(keras, batch(4, 2), both, steps, L.RNN(cells))


def lambdas(keras):
    L = keras.layers
    shifted = L.Lambda(lambda x, by: x + by, arguments={"by": 3}, name="shifted")
    return stack(keras, batch(3), L.Lambda(doubled), L.Dense(3, activation=doubled), shifted)


def own(keras):
    classes = own_layers(keras)
    model, x = stack(keras, batch(4), classes["Gate"](), classes["Block"](), classes["Block"]())
    model.layers[1].second.trainable = False  # which moves it to the end of an .h5 file's list
    return model, x


def adapted(make, x):
    def case(keras):
        layer = make(keras.layers)
        layer.adapt(x)
        return stack(keras, x, layer, keras.layers.Dense(2))

    return case


CASES = {f.__name__: f for f in (many, frozen, twice_nested, transformer, recurrent, lambdas, own)}
CASES |= {
    "branches": branches,
    "preprocessed": preprocessed,
    "subclass": subclass,
    "normalization": adapted(lambda L: L.Normalization(), batch(3)),
    "words": adapted(lambda L: L.TextVectorization(output_sequence_length=4), TEXTS),
    "tf_idf": adapted(lambda L: L.TextVectorization(output_mode="tf_idf"), TEXTS),
    "tf_idf-padded": adapted(
        lambda L: L.TextVectorization(20, output_mode="tf_idf", pad_to_max_tokens=True), TEXTS
    ),
    "strings": adapted(lambda L: L.StringLookup(output_mode="one_hot", num_oov_indices=2), TEXTS),
    "integers": adapted(lambda L: L.IntegerLookup(output_mode="multi_hot", mask_token=0), IDS),
    "given-words": lambda keras: stack(
        keras, TEXTS, keras.layers.TextVectorization(vocabulary=["dog", "the"], output_mode="count")
    ),
    "given-tf_idf": lambda keras: stack(
        keras,
        TEXTS,
        keras.layers.TextVectorization(
            vocabulary=["dog", "the"], idf_weights=[0.5, 2.0], output_mode="tf_idf"
        ),
    ),
}

# Each is a function of `keras.optimizers`. Those that are called legacy are Keras 2's alone.
OPTIMIZERS = {
    "named": lambda _: "rmsprop",
    "sgd": lambda kinds: kinds.SGD(0.05),
    "momentum": lambda kinds: kinds.SGD(0.05, momentum=0.9),
    "schedule": lambda kinds: kinds.Adam(kinds.schedules.ExponentialDecay(0.05, 1, 0.5)),
    "rmsprop": lambda kinds: kinds.RMSprop(0.01, momentum=0.5, centered=True),
    "adamw": lambda kinds: kinds.AdamW(0.05),
    "adamax": lambda kinds: kinds.Adamax(0.05),
    "nadam": lambda kinds: kinds.Nadam(0.05),
    "adagrad": lambda kinds: kinds.Adagrad(0.05),
    "adadelta": lambda kinds: kinds.Adadelta(5.0),
    "legacy-adam": lambda kinds: kinds.legacy.Adam(0.05),
    "legacy-nadam": lambda kinds: kinds.legacy.Nadam(0.05),
    "legacy-rmsprop": lambda kinds: kinds.legacy.RMSprop(0.01, momentum=0.5, centered=True),
}
