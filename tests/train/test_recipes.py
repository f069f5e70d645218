"""Weight decay, Nadam, clipping and schedules: their numbers, in programs, and once saved."""

import json
import math
import pickle

import numpy as np
import pytest

import minitf as tf
from tests.train.test_compiled_steps import OPTIMIZERS, at, compare

T = tf.train
SCHEDULES = {  # each with its formula
    "warm-up": (
        T.cosine_decay(0.01, 4, 0.5, warmup_target=0.1, warmup_steps=3),
        lambda t: 0.01 + 0.03 * t if t < 3 else (3 + math.cos(min(t - 3, 4) * math.pi / 4)) / 40,
    ),
    "cosine": (T.cosine_decay(0.1, 20), lambda t: 0.1 * math.cos(t * math.pi / 40) ** 2),
    "exponential": (T.exponential_decay(0.1, 3, 0.5), lambda t: 0.1 / 2 ** (t / 3)),
    "staircase": (T.exponential_decay(0.1, 3, 0.5, True), lambda t: 0.1 / 2 ** (t // 3)),
    "straight": (T.polynomial_decay(0.1, 8, 0.02), lambda t: max(0.1 - 0.01 * t, 0.02)),
    "piecewise": (
        T.piecewise_constant_decay([2, 7], [0.1, 0.3, 0.2]),
        lambda t: 0.1 if t <= 2 else 0.3 if t <= 7 else 0.2,
    ),
    "one piece": (T.piecewise_constant_decay([], [0.1]), lambda t: 0.1),
}  # fmt: skip
X, Y = np.random.default_rng(0).normal(size=(2, 8, 2))


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_follows_its_formula_with_no_new_trace(name):
    schedule, formula = SCHEDULES[name]
    w, optimizer = tf.variable(0.0, dtype="float64"), T.sgd(schedule)
    for step in range(12):
        assert optimizer.learning_rate == pytest.approx(formula(step), rel=1e-12)
        w.assign(0)
        optimizer.apply_gradients({w: -1})
        assert w.item() == pytest.approx(formula(step), rel=1e-12)
    assert compare(lambda _: T.sgd(schedule), lambda run, i: None) == [0, 1, 2]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_takes_a_schedule_and_limits(name):
    def make(_):
        optimizer = OPTIMIZERS[name][0](SCHEDULES["warm-up"][0])
        config = optimizer.get_config() | {"clip_norm": 0.5, "clip_value": 0.4}
        return type(optimizer)(**config | {"learning_rate": optimizer.schedule})

    change = at(5, lambda run: setattr(run.optimizer, "global_clip_norm", 0.1))
    assert compare(make, change, steps=9) == [0, 1, 2, 5, 6]


@pytest.mark.parametrize("schedule", [None, SCHEDULES["cosine"][0]])
def test_a_program_notices_another_schedule(schedule):
    change = at(6, lambda run: setattr(run.optimizer, "schedule", schedule))
    assert compare(lambda _: T.adam(SCHEDULES["straight"][0]), change) == [0, 1, 2, 6, 7]


def test_a_schedule_ends_only_on_purpose():
    optimizer = T.sgd(T.exponential_decay(1, 1, 0.5))
    optimizer.iterations = 2
    with pytest.raises(ValueError, match="follows a schedule"):
        optimizer.learning_rate *= 0.5
    optimizer.schedule = None
    optimizer.learning_rate *= 0.5
    assert optimizer.learning_rate == 0.125


@pytest.mark.parametrize(
    ("limits", "scale", "expected"),
    [
        ({"clip_value": 3.5}, 1, [3, -3.5, 3.5, 0]),
        ({"clip_norm": 6}, 1, [3, -4, 6, 0]),
        ({"global_clip_norm": 6.5}, 1, [1.5, -2, 6, 0]),
        ({"global_clip_norm": 6.5}, 1e30, [1.5, -2, 6, 0]),  # whose square float32 cannot hold
        ({"global_clip_norm": 14}, 1, [3, -4, 12, 0]),
        ({"clip_value": 4, "clip_norm": 2.5}, 1, [1.5, -2, 2.5, 0]),
    ],
)
def test_clipping(limits, scale, expected):
    a, b, c = tf.variable([0.0, 0.0]), tf.variable([0.0], dtype="float64"), tf.variable([0.0])
    T.sgd(1, **limits).apply_gradients({a: [-3.0 * scale, 4.0 * scale], b: [-12.0 * scale], c: [0]})
    assert [*a.array(), *b.array(), *c.array()] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("names", "spared"),
    [([], ""), ("bias", "b"), (["dense"], "ab"), (["dense/kernel", "*norm*"], "ac"), (["ias"], "")],
)
def test_weight_decay_spares_by_name(names, spared):
    paths = {
        "a": "dense/kernel",
        "b": "dense/bias",
        "c": "layer_norm_1/gamma",
        "d": "dense_1/kernel",
    }
    variables = {key: tf.variable(8.0, name=path) for key, path in paths.items()}
    optimizer = T.adamw(0.5, weight_decay=1, exclude_from_weight_decay=names)
    for _ in range(4):
        optimizer.apply_gradients(dict.fromkeys(variables.values(), 0))
    assert [v.item() for v in variables.values()] == [8 if key in spared else 0.5 for key in paths]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: T.adam(clipnorm=1), "no setting 'clipnorm'.*clip_norm"),
        (lambda: T.adam(weight_decay=1), "no setting 'weight_decay'"),
        (lambda: T.sgd(1, clip_value=0), "clip_value"),
        (lambda: T.nadam(global_clip_norm=math.nan), "global_clip_norm"),
        (lambda: T.adamw(weight_decay=-1), "weight_decay"),
        (lambda: T.adamw(exclude_from_weight_decay=[tf.variable(1.0)]), "list of names"),
        (lambda: T.cosine_decay(1, 0), "decay_steps"),
        (lambda: T.cosine_decay(1, 9, warmup_steps=2), "warmup_target"),
        (lambda: T.exponential_decay(1, 9, -0.5), "decay_rate"),
        (lambda: T.piecewise_constant_decay([2, 1], [1, 1, 1]), "rising order"),
        (lambda: T.piecewise_constant_decay([1], [1]), "hold 2 rates"),
    ],
)
def test_a_bad_setting_is_named(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


class CosineDecay(T.Schedule):
    """A user's, under a name of ours."""

    def __init__(self, top):
        self.top = top

    def rate(self, step):
        return self.top / (step + 1)


class AdamW(T.Optimizer):
    """Likewise. It knows nothing of clipping."""

    def __init__(self, learning_rate):
        super().__init__(learning_rate)

    def update(self, value, gradient):
        return (value - self.learning_rate * gradient,)


def trained(optimizer, steps, jit=None):
    tf.set_seed(0)
    layers = [tf.layers.dense(3, input_shape=[2], name="same"), tf.layers.dense(2, name="last")]
    model = tf.sequential(layers)
    model.compile(optimizer, "mse", jit=jit)
    return carried_on(model, steps)


def carried_on(model, steps):
    for _ in range(steps):
        model.train_on_batch(X, Y)
    return model


def bits(model):
    return [w.numpy().tobytes() for w in model.weights]


RECIPES = {
    "adamw": lambda: "adamw",
    "nadam": lambda: "nadam",
    "everything": lambda: T.adamw(
        SCHEDULES["warm-up"][0], weight_decay=1, exclude_from_weight_decay=["bias", "last"],
        global_clip_norm=0.1,
    ),
    "piecewise": lambda: T.nadam(SCHEDULES["piecewise"][0], clip_norm=0.1, clip_value=0.05),
    "a user's": lambda: AdamW.from_config({"learning_rate": CosineDecay(0.1), "clip_norm": 0.1}),
}  # fmt: skip


@pytest.mark.parametrize("name", RECIPES)
def test_training_resumes_to_the_bit(name, tmp_path):
    unbroken, model = trained(RECIPES[name](), 9, jit=False), trained(RECIPES[name](), 4)
    model.save(tmp_path, include_optimizer=True)
    custom = {"AdamW": AdamW, "CosineDecay": CosineDecay} if name == "a user's" else {}
    copies = [tf.load_model(tmp_path, custom_objects=custom)]
    copies += [] if custom else [pickle.loads(pickle.dumps(model))]
    for each in (*copies, model):
        assert bits(carried_on(each, 5)) == bits(unbroken)


@pytest.mark.parametrize("optimizer", [AdamW(0.1), T.sgd(CosineDecay(0.1))], ids=["rule", "rate"])
def test_a_users_class_is_not_loaded_as_ours(optimizer, tmp_path):
    trained(optimizer, 0).save(tmp_path, include_optimizer=True)
    assert "is unknown" in tf.load_model(tmp_path).why_not_compiled


def test_a_config_is_plain_data():
    optimizer = RECIPES["everything"]()
    again = tf.train.AdamWOptimizer.from_config(json.loads(json.dumps(optimizer.get_config())))
    assert repr(again) == repr(optimizer) and "CosineDecay(initial" in repr(again)
