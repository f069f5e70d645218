"""Models of attention and the newer layers, written once for any library with Keras's names.

A case is a function of the library's `layers` and of symbolic inputs, beside real inputs for it.
"""

import numpy as np

_RANDOM = np.random.default_rng(0)


def normal(*shape):
    return _RANDOM.normal(size=(3, *shape)).astype("float32")


def allowed(*shape):
    """A mask in which the first query of the first example sees nothing."""
    mask = _RANDOM.random((3, *shape)) < 0.7
    mask[0, 0] = False
    return mask


X, MEMORY, KEYS, GRID, FILM = (
    normal(5, 4),
    normal(6, 3),
    normal(6, 2),
    normal(2, 3, 4),
    normal(3, 6, 5, 2),
)
WORDS = np.array([[3, 1, 4, 0, 0], [0, 0, 2, 0, 5], [1, 2, 3, 4, 5]], "int32")
OTHER_WORDS = np.array([[2, 0, 0], [0, 0, 0], [1, 0, 3]], "int32")
SCORES, CAUSAL = {"return_attention_scores": True}, {"use_causal_mask": True}


def embedded(layers, words):
    return layers.Embedding(6, 4, mask_zero=True)(words)


def one(kind, x, **settings):
    return lambda layers, x: getattr(layers, kind)(**settings)(x), x


def heads(*inputs, mask=None, call=(), **settings):
    """`MultiHeadAttention`. Words are embedded first, and a lone input attends to itself."""

    def apply(layers, *xs):
        keywords, xs = dict(call), list(xs)
        if mask is not None:
            keywords["attention_mask"] = xs.pop()
        xs = [embedded(layers, x) if len(x.shape) == 2 else x for x in xs]
        layer = layers.MultiHeadAttention(2, 3, **settings)
        return layer(*(xs if xs[1:] else xs * 2), **keywords)

    return apply, *inputs, *([] if mask is None else [mask])


def attention(*inputs, call=(), **settings):
    def apply(layers, *xs):
        xs = [embedded(layers, x) if len(x.shape) == 2 else x for x in xs]
        return layers.Attention(**settings)(xs if xs[1:] else xs * 2, **dict(call))

    return apply, *inputs


def einsum(equation, output_shape, bias_axes, x):
    settings = {"output_shape": output_shape, "bias_axes": bias_axes, "activation": "gelu"}
    return one("EinsumDense", x, equation=equation, **settings)


def conv_lstm(**settings):
    return one("ConvLSTM2D", FILM, **{"filters": 2, "kernel_size": (3, 2)} | settings)


def transformer(pooling, **settings):
    def apply(layers, words):
        x = embedded(layers, words)
        for _ in range(2):
            y = layers.MultiHeadAttention(2, 3, **settings)(x, x)
            x = layers.LayerNormalization()(layers.Add()([x, y]))
            x = layers.Add()([x, layers.Dense(4, "silu")(x)])
        return getattr(layers, pooling)()(x)

    return apply, WORDS


def pre_norm(layers, words):
    x = embedded(layers, words)
    for _ in range(2):
        y = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.MultiHeadAttention(2, 3)(y, y, **CAUSAL)])
    return x


def stacked(layers, words):
    x = embedded(layers, words)
    for _ in range(2):
        x = layers.MultiHeadAttention(2, 3)(x, x)
    return x


def translator(layers, source, target):
    memory, x = embedded(layers, source), embedded(layers, target)
    memory = layers.Add()([memory, layers.MultiHeadAttention(2, 3)(memory, memory)])
    x = layers.Add()([x, layers.MultiHeadAttention(2, 3)(x, x, **CAUSAL)])
    return layers.MultiHeadAttention(2, 3)(query=x, value=memory, key=memory)


def twice_from_one(layers, words):
    x = embedded(layers, words)
    return [layers.MultiHeadAttention(2, 3)(x, x) for _ in range(2)]


def averaged_after(kind, **settings):
    def apply(layers, words):
        y = getattr(layers, kind)(**settings)(embedded(layers, words))
        return layers.GlobalAveragePooling1D()(y)

    return apply, WORDS


def from_states(layers, x):
    _, *states = layers.ConvLSTM2D(2, 3, return_state=True)(x)
    return layers.ConvLSTM2D(2, 3)(x, initial_state=states)


def padded_film(layers, x, mask):
    return layers.ConvLSTM2D(2, 3, return_sequences=True)(x, mask=mask)


CASES = {
    "heads": heads(X),
    "heads-causal": heads(X, call=CAUSAL),
    "heads-cross": heads(X, MEMORY, KEYS, value_dim=5, call=SCORES),
    "heads-cross-causal": heads(X, MEMORY, use_bias=False, output_shape=(2, 3), call=CAUSAL),
    "heads-mask": heads(X, MEMORY, mask=allowed(5, 6)),
    "heads-mask-each": heads(X, MEMORY, mask=allowed(2, 5, 6), call=SCORES),
    "heads-mask-keys": heads(X, MEMORY, mask=allowed(1, 6).astype("float32"), call=CAUSAL),
    "heads-padded": heads(WORDS),
    "heads-padded-dropout": heads(WORDS, dropout=0.5),
    "heads-padded-scores": heads(WORDS, call=SCORES | CAUSAL),
    "heads-padded-cross": heads(WORDS, OTHER_WORDS),
    "heads-padded-value": heads(X, OTHER_WORDS),
    "heads-grid": heads(GRID, call=SCORES),
    "heads-grid-mask": heads(
        GRID, mask=allowed(2, 3, 2, 3) | np.eye(6, dtype=bool).reshape(2, 3, 2, 3)
    ),
    "heads-columns": heads(GRID, attention_axes=1, call=SCORES),
    "heads-rows": heads(GRID, attention_axes=2, mask=allowed(2, 3, 3)),
    "heads-window": heads(X, MEMORY, sliding_window=2),
    "heads-gate": heads(X, MEMORY, use_gate=True, value_dim=2),
    "transformer-average": transformer("GlobalAveragePooling1D"),
    "transformer-max": transformer("GlobalMaxPooling1D"),
    "transformer-dropout": transformer("Flatten", dropout=0.1),
    "transformer-pre-norm": (pre_norm, WORDS),
    "transformer-stacked": (stacked, WORDS),
    "transformer-translator": (translator, WORDS, OTHER_WORDS),
    "transformer-branches": (twice_from_one, WORDS),
    "attention": attention(X, normal(6, 4)),
    "attention-key": attention(X, MEMORY, normal(6, 4), use_scale=True, call=SCORES),
    "attention-concat": attention(X, score_mode="concat", use_scale=True, call=CAUSAL),
    "attention-padded": attention(WORDS, OTHER_WORDS, call=SCORES),
    "attention-padded-causal": attention(WORDS, dropout=0.5, call=CAUSAL),
    "einsum": einsum("abc,cde->abde", (None, 2, 3), "de", X),
    "einsum-each-step": einsum("abc,dcb->adb", (2, 5), "d", X),
    "einsum-leading": einsum("...c,cd->...d", 3, "d", GRID),
    "einsum-trailing": einsum("ab...,bc->ac...", 5, "c", GRID),
    "einsum-no-bias": einsum("abc,bcd->ad", 3, None, X),
    "einsum-padded": averaged_after("EinsumDense", equation="...c,cd->...d", output_shape=3),
    "group": one("GroupNormalization", GRID, groups=2),
    "group-first": one("GroupNormalization", normal(4, 3, 2), groups=2, axis=1, center=False),
    "group-each": one("GroupNormalization", X, groups=-1, scale=False, epsilon=0.1),
    "group-padded": averaged_after("GroupNormalization", groups=2),
    "rms": one("RMSNormalization", X),
    "rms-axes": one("RMSNormalization", GRID, axis=[2, 3], epsilon=0.1),
    "rms-square": one("RMSNormalization", normal(4, 4), axis=1),
    "rms-padded": averaged_after("RMSNormalization"),
    "identity": averaged_after("Identity"),
    "separable": one("SeparableConv1D", X, filters=3, kernel_size=2, depth_multiplier=2),
    "separable-strided": one(
        "SeparableConv1D", MEMORY, filters=2, kernel_size=3, strides=2, padding="same"
    ),
    "separable-dilated": one(
        "SeparableConv1D", X, filters=2, kernel_size=2, dilation_rate=3, padding="same"
    ),
    "separable-causal": one("SeparableConv1D", X, filters=2, kernel_size=3, padding="causal"),
    "separable-first": one(
        "SeparableConv1D", X, filters=2, kernel_size=2, data_format="channels_first"
    ),
    "conv_lstm": conv_lstm(return_sequences=True, return_state=True),
    "conv_lstm-strided": conv_lstm(strides=2, padding="same", go_backwards=True, use_bias=False),
    "conv_lstm-dilated": conv_lstm(dilation_rate=2, recurrent_activation="hard_sigmoid"),
    "conv_lstm-first": conv_lstm(kernel_size=2, data_format="channels_first"),
    "conv_lstm-states": (from_states, FILM),
    "conv_lstm-padded": (padded_film, FILM, OTHER_WORDS > 0),
    "conv_lstm-handed-on": (
        lambda layers, x, mask: layers.ConvLSTM2D(2, 1)(padded_film(layers, x, mask)),
        FILM,
        OTHER_WORDS > 0,
    ),
    "conv_lstm-both-ways": (
        lambda layers, x: layers.Bidirectional(layers.ConvLSTM2D(2, 3))(x),
        FILM,
    ),
}


def direction(y):
    """Gradients are those of the sum of each output times this."""
    return np.cos(np.arange(np.prod(y.shape), dtype="float32")).reshape(y.shape)
