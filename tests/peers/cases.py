"""The models that are checked against the other libraries, and what they are run on."""

import numpy as np

from tests.layers.feed_forward_cases import CASES as FEED_FORWARD
from tests.peers.recipes import alone, chain, graph, layer

STEPS, WORDS, IMAGE, FILM = (5, 2), (5,), (6, 6, 2), (2, 3, 3, 3)
PADDED_WORDS = np.array([[3, 1, 4, 0, 0], [0, 0, 2, 0, 5], [1, 2, 3, 4, 5]])
PADDED_STEPS = np.random.default_rng(0).normal(size=(3, *STEPS)) * (PADDED_WORDS > 0)[..., None]

EVERY = {"return_sequences": True}
ALL = {"return_sequences": True, "return_state": True}
MASKED_WORDS = layer("Embedding", input_dim=6, output_dim=3, mask_zero=True)


def dense(units=3):
    return layer("Dense", units=units, activation="tanh")


def conv_lstm(**settings):
    return layer("ConvLSTM2D", filters=2, kernel_size=2, **settings)


def both_ways(kind, merge_mode="concat", **settings):
    return layer("Bidirectional", layer=layer(kind, units=3, **settings), merge_mode=merge_mode)


def each_step(recipe):
    return layer("TimeDistributed", layer=recipe)


def case(recipe, *inputs):
    """Without `inputs`, a random batch of 3."""
    settings, rng = recipe["settings"], np.random.default_rng(0)
    shapes = settings.get("shapes") or [settings["shape"]]
    inputs = inputs or [rng.normal(size=(3, *shape)) for shape in shapes]
    return {"recipe": recipe, "inputs": [x.tolist() for x in inputs]}


CASES = {
    label: case(alone(layer(make.func.__name__, **make.keywords), *shapes))
    for label, make, shapes in FEED_FORWARD
} | {
    "separable_conv2d-1": case(chain(IMAGE, layer("SeparableConv2D", filters=3, kernel_size=2))),
    "embedding": case(chain(WORDS, layer("Embedding", input_dim=6, output_dim=2)), PADDED_WORDS),
    "simple_rnn": case(alone(layer("SimpleRNN", units=3, **ALL), STEPS)),
    "lstm": case(alone(layer("LSTM", units=3, **ALL), STEPS)),
    "lstm-backwards": case(chain(STEPS, layer("LSTM", units=3, go_backwards=True, **EVERY))),
    "lstm-hard_sigmoid": case(
        chain(STEPS, layer("LSTM", units=3, recurrent_activation="hard_sigmoid", use_bias=False))
    ),
    "lstm-dropout": case(chain(STEPS, layer("LSTM", units=3, dropout=0.5, recurrent_dropout=0.5))),
    "gru": case(alone(layer("GRU", units=3, **ALL), STEPS)),
    "gru-reset_before": case(chain(STEPS, layer("GRU", units=3, reset_after=False))),
    "gru-reset_after": case(chain(STEPS, layer("GRU", units=3, reset_after=True))),
    "conv_lstm2d": case(alone(conv_lstm(**ALL), FILM)),
    "conv_lstm2d-strided": case(
        chain(FILM, conv_lstm(strides=2, padding="same", go_backwards=True))
    ),
    "conv_lstm2d-first": case(chain(FILM, conv_lstm(data_format="channels_first"))),
    "rnn-cell": case(chain(STEPS, layer("RNN", cell=layer("SimpleRNNCell", units=3)))),
    "rnn-stacked": case(
        chain(STEPS, layer("RNN", cell=layer(
            "StackedRNNCells", cells=[layer("LSTMCell", units=4), layer("GRUCell", units=3)]
        ), **EVERY))
    ),
    "rnn-stacked-states": case(
        alone(layer("RNN", cell=[layer("GRUCell", units=3)] * 2, **ALL), STEPS)
    ),
    **{
        f"bidirectional-{mode}": case(alone(both_ways("GRU", mode, **EVERY), STEPS))
        for mode in ("concat", "sum", "mul", "ave", None)
    },
    "bidirectional-states": case(alone(both_ways("LSTM", return_state=True), STEPS)),
    "bidirectional-given-states": case(
        graph([STEPS, (3,), (3,)], [both_ways("SimpleRNN")], [(0, [0], [1, 2])], None)
    ),
    "bidirectional-unlike": case(
        chain(STEPS, layer(
            "Bidirectional", layer=layer("LSTM", units=3),
            backward_layer=layer("GRU", units=2, go_backwards=True),
        ))
    ),
    "time_distributed": case(chain(STEPS, each_step(dense()))),
    "time_distributed-model": case(chain(STEPS, each_step(chain((2,), dense(), dense(2))))),
    "time_distributed-bidirectional": case(chain((2, *STEPS), each_step(both_ways("GRU")))),
    "masked-words": case(chain(WORDS, MASKED_WORDS, layer("LSTM", units=3, **EVERY)), PADDED_WORDS),
    "masked-steps": case(chain(STEPS, layer("Masking"), layer("GRU", units=3)), PADDED_STEPS),
    "masked-steps-functional": case(
        graph([STEPS], [layer("Masking"), layer("GRU", units=3)], [(0, [0]), (1, [1])], [2]),
        PADDED_STEPS,
    ),
    "masked-to-zero": case(
        chain(WORDS, MASKED_WORDS, layer("GRU", units=3, zero_output_for_mask=True, **EVERY)),
        PADDED_WORDS,
    ),
    "masked-both-ways": case(chain(WORDS, MASKED_WORDS, both_ways("LSTM", **EVERY)), PADDED_WORDS),
    "masked-deep": case(
        graph(
            [WORDS],
            [MASKED_WORDS, both_ways("GRU", **EVERY), each_step(dense()), layer("LSTM", units=2)],
            [(0, [0]), (1, [1]), (2, [2]), (3, [3])],
            [4],
        ),
        PADDED_WORDS,
    ),
    "masked-average": case(
        chain(WORDS, MASKED_WORDS, layer("GlobalAveragePooling1D")), PADDED_WORDS
    ),
    "encoder-decoder": case(
        graph(
            [STEPS, (4, 3)],
            [layer("LSTM", units=3, return_state=True), layer("LSTM", units=3, **EVERY)],
            [(0, [0]), (1, [1], [3, 4])],
            [5],
        )
    ),
    "convolutional": case(
        chain(
            IMAGE, layer("Conv2D", filters=3, kernel_size=3), layer("BatchNormalization"),
            layer("Activation", activation="hard_sigmoid"), layer("MaxPooling2D", pool_size=2),
            layer("Flatten"), layer("Dropout", rate=0.5), dense(),
        )
    ),
    "shared": case(  # one layer on two inputs and on its own output, with outputs out of order
        graph(
            [(3,), (3,)],
            [dense(), layer("Concatenate")],
            [(0, [1]), (0, [0]), (0, [3]), (1, [4, 2])],
            [5, 2],
        )
    ),
    "nested-sequential": case(chain((4,), chain((4,), dense(), dense(2)), dense())),
    "nested-shared": case(  # a model of two inputs and two outputs, called twice within another
        graph(
            [(3,), (3,)],
            [
                graph([(3,), (3,)], [dense(), layer("Add")], [(0, [0]), (1, [1, 2])], [3, 2]),
                chain((3,), dense(2)),
            ],
            [(0, [0, 1]), (0, [3, 2]), (1, [4])],
            [6, 5],
        )
    ),
}  # fmt: skip
