"""Reference counting frees tensors, and the manual tools never harm a result."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import minitf as tf
from minitf.runtime import memory


def count():
    return tf.memory().num_tensors


def leave_in_a_cycle(tensor):
    cycle = [tensor]
    cycle.append(cycle)


def test_the_count_does_not_depend_on_when_garbage_is_collected():
    clean = tf.memory()
    leave_in_a_cycle(tf.ones([5]))
    assert tf.memory() == clean


def test_a_cycle_is_counted_when_the_collector_is_off(no_cycle_collector):
    """Or the tests below, that nothing forms a cycle, could not fail."""
    before = count()
    leave_in_a_cycle(tf.ones([5]))
    assert count() == before + 1


def test_garbage_does_not_make_a_variables_name_ambiguous():
    w = tf.variable(1.0, name="twice")
    leave_in_a_cycle(tf.variable(5.0, name="twice"))
    tf.train.sgd(1).apply_gradients({"twice": tf.scalar(1)})
    assert w.item() == 0


def test_views_are_counted_as_tensors_but_not_as_storage(no_cycle_collector):
    before = tf.memory()
    x = tf.tensor([1, 2, 3])
    view = x[1:]
    assert [a - b for a, b in zip(tf.memory(), before)] == [2, 1, 12]
    x.dispose()
    x.dispose()
    assert view.array() == [2, 3]
    del view
    assert tf.memory() == before


def test_counting_survives_a_tensor_being_disposed_meanwhile(monkeypatch):
    x = tf.ones([2])
    monkeypatch.setattr(memory, "living_tensors", lambda: (x.dispose(), [x])[1])
    assert tf.memory().num_tensors == 1


@pytest.mark.parametrize("make", [tf.tensor, tf.variable])
@pytest.mark.parametrize("use", [tf.exp, lambda x: x + 1, lambda x: x.item(), tf.grad(tf.exp)])
def test_a_disposed_tensor_is_refused(make, use):
    x = make(1.0)
    tf.dispose({"nested": [x, "other"]})
    with pytest.raises(ValueError, match="disposed"):
        use(x)


def test_tidy_spares_results_kept_tensors_variables_and_older_tensors():
    older, made = tf.ones([]), {}

    def inner():
        made.update(dropped=older + 1, kept=tf.keep(older + 2), variable=tf.variable(older + 3))
        made.update(returned_once=older + 4, returned_twice=older + 5)
        return {"results": [made["returned_once"], made["returned_twice"], older]}

    tf.tidy("outer", lambda: tf.tidy(inner)["results"][1])
    assert [name for name, x in made.items() if x.is_disposed] == ["dropped", "returned_once"]
    assert (older + made["variable"]).item() == 5


def test_tidy_cleans_up_after_an_error_and_only_in_its_own_thread():
    made = []

    def f():
        with ThreadPoolExecutor(1) as pool:
            made.extend([tf.ones([]), pool.submit(tf.ones, []).result()])
        raise KeyError

    with pytest.raises(KeyError):
        tf.tidy(f)
    assert [x.is_disposed for x in made] == [True, False]


def test_disposing_never_harms_a_tape():
    x = tf.tensor(3.0)
    _, pull_back = tf.tidy(lambda: tf.vjp(lambda x: x * x * x, x))
    x.dispose()
    assert pull_back()[0].item() == 27


def test_a_gradient_is_the_callers_own_to_dispose():
    dy = tf.scalar(2)
    first, second = tf.grads(tf.add)([1, 1], dy)
    first.dispose()
    assert (second + dy).item() == 4


def use_a_tape():
    w = tf.variable(1.0)
    with tf.GradientTape() as tape:
        y = w * w
    tape.gradient(y, w)


@pytest.mark.parametrize(
    "work",
    [
        lambda: tf.grad(tf.grad(tf.tanh))(1.0),
        lambda: tf.jvp(tf.grad(tf.softmax), [[1, 2]], [[1, 0]]),
        lambda: tf.vjp(tf.exp, 1.0)[1](),
        lambda: tf.jvp(tf.custom_grad(lambda x: (x * x, lambda dy: 2 * dy * x)), [1], [1]),
        lambda: tf.gradcheck(tf.exp, 1.0),
        lambda: tf.train.momentum(0.1, 0.9).minimize(tf.variable(1.0).square),
        use_a_tape,
    ],
)
def test_nothing_forms_a_cycle(no_cycle_collector, work):
    before = count()
    work()
    assert count() == before


def test_forward_mode_holds_nothing_from_earlier_steps(no_cycle_collector):
    counts = []

    def f(x):
        for steps in (2, 50):
            for _ in range(steps):
                x = tf.softmax(tf.tanh(x) * 2)
            counts.append(count())
        return x

    tf.jvp(f, [[1, 2]], [[1, 0]])
    assert counts[0] == counts[1]


def test_an_intermediate_that_needs_no_gradient_is_not_kept(no_cycle_collector):
    def f(x):
        constant = tf.ones([2])
        reference = weakref.ref(constant)
        constant = constant * 2
        assert reference() is None
        return x * constant

    assert tf.grad(f)(1.0).item() == 4
