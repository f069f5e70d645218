"""A step as a program gives the bits of a step op by op, whatever changes between steps."""

import copy
import pickle
import weakref

import numpy as np
import pytest

import minitf as tf
from minitf.core.recorders import Recorder
from minitf.program.jit import Jitted
from minitf.program.traces import trace_call
from minitf.runtime.memory import living_tensors
from minitf.train import foreign

# Each optimizer, and a setting of it other than the learning rate.
OPTIMIZERS = {
    "sgd": (tf.train.sgd, None),
    "momentum": (lambda rate: tf.train.momentum(rate, 0.9), "momentum"),
    "nesterov": (lambda rate: tf.train.momentum(rate, 0.9, True), "momentum"),
    "adagrad": (tf.train.adagrad, None),
    "adadelta": (tf.train.adadelta, "rho"),
    "rmsprop": (lambda rate: tf.train.rmsprop(rate, momentum=0.5), "decay"),
    "centered": (lambda rate: tf.train.rmsprop(rate, centered=True), "epsilon"),
    "adam": (tf.train.adam, "beta2"),
    "adamax": (lambda rate: tf.train.adamax(rate, decay=0.1), "beta1"),
    "adamw": (tf.train.adamw, "weight_decay"),
    "nadam": (tf.train.nadam, "momentum_decay"),
    "KerasAdam": (foreign.KerasAdam, "beta1"),
    "LegacyKerasAdagrad": (foreign.LegacyKerasAdagrad, "epsilon"),
    "LegacyKerasRMSProp": (foreign.LegacyKerasRMSProp, "momentum"),
    "TfjsAdadelta": (foreign.TfjsAdadelta, "rho"),
}
START = np.random.default_rng(0).normal(size=(2, 5))


def op_by_op(f):
    def step():
        with Recorder():  # nothing is compiled while anyone listens
            return f()

    return step


class Run:
    """Training of two variables. `traced` has the steps at which the loss's Python ran."""

    def __init__(self, optimizer, wrap, dtype="float32", listed=False):
        self.optimizer, self.history, self.traced = optimizer, [], []
        a, b = self.a, self.b = [tf.variable(x, name=n, dtype=dtype) for x, n in zip(START, "ab")]
        ran = self._ran = set()

        def loss():
            ran.add(True)
            return (a.sin() * b).sum()

        self._step = wrap(lambda: optimizer.minimize(loss, var_list=[a, b] if listed else None))

    def train(self, steps, before=lambda run, i: None):
        for i in range(steps):
            before(self, i)
            self._step()
            if self._ran:
                self.traced.append(i)
                self._ran.clear()
            weights = [(name, x.array()) for name, x in self.optimizer.get_weights()]
            self.history.append((self.a.array(), self.b.array(), weights))
        return self


def compare(make, before, steps=12, **settings):
    """Check each way of compiling against op by op. Returns the steps at which `jit` ran Python."""
    wraps = op_by_op, lambda f: f, lambda f: Jitted(f, is_ours=True), tf.jit
    plain, *others = [Run(make(0.1), wrap, **settings).train(steps, before) for wrap in wraps]
    for run in others:
        assert run.history == plain.history
    return others[-1].traced


def at(step, change):
    return lambda run, i: change(run) if i == step else None


def schedule(run, i):
    run.optimizer.learning_rate = 0.1 / (1 + i)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_new_rate_needs_no_trace_and_another_setting_does(name, dtype):
    make, setting = OPTIMIZERS[name]

    def before(run, i):
        schedule(run, i)
        if setting and i == 6:
            setattr(run.optimizer, setting, 0.25)

    assert compare(make, before, dtype=dtype) == ([0, 1, 2, 6, 7] if setting else [0, 1, 2])


def test_every_backend(backend):
    assert compare(tf.train.adam, schedule, steps=6) == [0, 1, 2]


@pytest.mark.parametrize("name", ["momentum", "adam"])
def test_an_equal_setting_is_no_change(name):
    make, setting = OPTIMIZERS[name]

    def before(run, i):
        setattr(run.optimizer, setting, 0.5 / (1 + i // 6))  # a new object each time

    assert compare(make, before) == [0, 1, 2, 6, 7]


def test_a_plain_loop_stops_running_the_update(monkeypatch):
    calls = []
    monkeypatch.setattr("minitf.train.moments.bias", lambda *_: calls.append(1) or tf.scalar(1))
    Run(tf.train.adam(), lambda f: f).train(8, schedule)
    assert len(calls) == 2 * 2 * 2  # steps, variables, betas


def test_the_rate_and_the_count_are_python_numbers():
    optimizer = Run(tf.train.adam(), tf.jit).train(7, schedule).optimizer
    assert (optimizer.learning_rate, optimizer.iterations) == (0.1 / 7, 7)
    assert (type(optimizer.learning_rate), type(optimizer.iterations)) == (float, int)


def test_the_count_can_be_set():
    before = at(6, lambda run: setattr(run.optimizer, "iterations", 1))
    assert compare(OPTIMIZERS["adamax"][0], before) == [0, 1, 2]


@pytest.mark.parametrize("when", [1, 2, 6])
def test_restored_state_is_used(when):
    weights = Run(tf.train.adam(), op_by_op).train(2).optimizer.get_weights()
    assert 11 not in compare(tf.train.adam, at(when, lambda r: r.optimizer.set_weights(weights)))


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("at_first", [False, True])
def test_trainable_is_followed(at_first, listed):
    def before(run, i):
        run.b.trainable = at_first == (i < 6)

    assert compare(tf.train.adam, before, listed=listed) == [0, 1, 2, 6, 7]


def test_variable_grads_follows_trainable():
    a, b = tf.variable(2.0, name="a"), tf.variable(3.0, False, "b")
    grads = tf.jit(lambda: list(tf.variable_grads(lambda: a * b).grads.values()))
    for trainable, expected in [(False, [3]), (True, [3, 2]), (False, [3])]:
        b.trainable = trainable
        assert [[dv.item() for dv in grads()] for _ in range(5)] == [expected] * 5


@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit])
@pytest.mark.parametrize("on_class", [False, True])
def test_a_replaced_update_is_used(monkeypatch, wrap, on_class):
    run = Run(tf.train.sgd(0.1), wrap).train(5)
    owner = tf.SGDOptimizer if on_class else run.optimizer
    monkeypatch.setattr(owner, "update", lambda *arguments: (arguments[-2] * 0,))
    assert run.train(1).a.array() == [0] * 5


@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit])
def test_disposal_is_noticed(wrap):
    run = Run(tf.train.sgd(0.1), wrap).train(5)
    run.optimizer.dispose()
    with pytest.raises(ValueError, match="disposed"):
        run.train(1)


class Clipped(tf.train.Optimizer):
    def update(self, value, gradient):
        return (value - min(self.learning_rate, 0.02) * gradient,)


def test_a_subclass_that_reads_the_rate_is_compiled_while_that_stays():
    before = at(6, lambda run: setattr(run.optimizer, "learning_rate", 0.01))
    assert compare(Clipped, before) == [0, 1, 2, 6, 7]


def test_a_rate_is_not_frozen_when_the_traces_happen_to_agree():
    compare(Clipped, schedule)


def test_a_subclass_may_compute_its_rate():
    class Fading(tf.SGDOptimizer):
        learning_rate = property(lambda self: 0.5**self.iterations, lambda self, rate: None)

    w, optimizer = tf.variable(0.0), Fading(1)
    for _ in range(5):
        optimizer.apply_gradients({w: -16})
    assert w.item() == 31


def test_a_slot_may_change_its_shape():
    class Summing(tf.train.Optimizer):
        slots = ("total",)

        def initial_state(self, variable):
            return (tf.scalar(0),)

        def update(self, value, gradient, total):
            return value - total * 0.1, total + gradient

    assert compare(Summing, schedule) == [0, 1, 2]


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (lambda optimizer: optimizer.iterations, [0, 1, 2, 3, 4, 5]),
        (lambda optimizer: optimizer.set_learning_rate(0.5), [None] * 6),
    ],
)
def test_what_a_program_cannot_do_runs_in_python(act, expected):
    w, optimizer = tf.variable(0.0), tf.train.sgd(0.5)
    step = tf.jit(lambda: (act(optimizer), optimizer.minimize(lambda: w * 2))[0])
    with pytest.warns(RuntimeWarning, match="op by op"):
        assert [step() for _ in range(6)] == expected
    assert w.item() == -6


def test_constraints_are_part_of_the_program():
    w, optimizer = tf.variable([1.0, 5.0]), tf.train.sgd(1)
    _, trace = trace_call(lambda: optimizer._step({w: tf.ones([2]) * 2}, {w: tf.relu}), (), {})
    assert (w.array(), trace.obstacle) == ([0, 3], None)
    assert "relu" in str(trace.program)


def test_a_bad_value_from_update_changes_nothing():
    class Flattening(tf.MomentumOptimizer):
        def update(self, value, gradient, velocity):
            return value.sum() + 1, velocity

    a, b, optimizer = tf.variable(0.0), tf.variable([0.0]), Flattening(1, 0)
    with pytest.raises(ValueError, match="shape"):
        optimizer.apply_gradients({a: 1, b: [1]})
    assert (a.item(), optimizer.iterations, len(optimizer.get_weights())) == (0, 0, 1)


@pytest.mark.parametrize("assignment", range(9))
def test_ctrl_c_leaves_a_whole_step(monkeypatch, assignment):
    run, twin = Run(tf.train.adam(), op_by_op), Run(tf.train.adam(), op_by_op).train(2)
    assign, calls = tf.Variable.assign, iter(range(99))

    def interrupted(*arguments):
        if next(calls) == assignment:
            raise KeyboardInterrupt
        assign(*arguments)

    monkeypatch.setattr(tf.Variable, "assign", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run.train(1)
    assert run.train(1).history[-1] == twin.history[-1]


def test_dispose_variables_spares_the_state(monkeypatch):
    others = living_tensors()
    optimizer = Run(tf.train.adam(0.1), tf.jit).train(5).optimizer
    before = [x.array() for _, x in optimizer.get_weights()]
    ours = set(living_tensors()) - set(others)
    monkeypatch.setattr("minitf.runtime.memory.living_tensors", lambda: ours)
    tf.dispose_variables()
    assert [x.array() for _, x in optimizer.get_weights()] == before
    assert optimizer.learning_rate == 0.1


def test_a_slot_does_not_answer_to_a_variables_name():
    w, namesake = tf.variable(0.0, name="only"), tf.variable(0.0, name="only/momentum")
    optimizer = tf.train.momentum(1, 0.5)
    optimizer.apply_gradients({w: 1})
    optimizer.apply_gradients({"only/momentum": 2})
    assert namesake.item() == -2


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_warm_optimizer_can_be_copied(duplicate):
    def train(optimizer, w):
        for _ in range(4):
            optimizer.minimize(w.square)
        return w.item(), optimizer.iterations

    original = tf.train.adam(0.1), tf.variable(1.0)
    train(*original)
    other = duplicate(original)
    assert train(*other) == train(*original)


def test_a_shallow_copy_has_its_own_rate_and_count():
    optimizer = tf.train.sgd(0.1)
    other = copy.copy(optimizer)
    other.learning_rate, other.iterations = 0.2, 3
    assert (optimizer.learning_rate, optimizer.iterations) == (0.1, 0)


def test_a_warm_optimizer_is_freed_without_the_collector(no_cycle_collector):
    w, optimizer = tf.variable(1.0), tf.train.adam()
    for _ in range(4):
        optimizer.minimize(w.square)
    references = weakref.ref(optimizer), weakref.ref(w)
    del optimizer, w
    assert [reference() for reference in references] == [None, None]
