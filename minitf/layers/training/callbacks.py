"""Callbacks: code that `fit` runs before and after each batch, each epoch, and the whole."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minitf.core.errors import bad_argument, describe
from minitf.layers.base.symbolic import as_list
from minitf.layers.settings.configs import squashed
from minitf.layers.training.history import Logs
from minitf.support.javascript import javascript_names

EVENTS = [f"on_{span}_{edge}" for span in ("train", "epoch", "batch") for edge in ("begin", "end")]
_EVENT_NAMED = {squashed(event): event for event in EVENTS} | {
    "ontrainbatchbegin": "on_batch_begin",  # as Keras calls them
    "ontrainbatchend": "on_batch_end",
}


@javascript_names
class Callback:
    """The base of callbacks. Set `self.model.stop_training = True` to end the training.

    A dict of functions, such as `{"on_epoch_end": lambda epoch, logs: ...}`, works as one too.

    >>> class Report(tf.callbacks.Callback):
    ...     def on_epoch_end(self, epoch, logs):
    ...         print(epoch, list(logs))
    >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
    >>> model.compile("sgd", "mse")
    >>> history = model.fit([1, 2], [2, 4], verbose=0, callbacks=[Report()])
    0 ['loss']
    """

    model: Any = None  #: The model being trained.
    params: Mapping[str, Any] = {}  #: Its `epochs`, `steps`, `samples`, `batch_size`, `metrics`.
    _turn = 0  # callbacks run in this order, and then in the order given
    _fellows: Sequence[Any] = ()  # for one that waits its turn: all the callbacks of this run
    _unheard: Sequence[str] = ()  # events that its settings make needless

    def on_train_begin(self, logs: Logs) -> None:
        """Before the first epoch."""

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        """Epochs count from 0."""

    def on_batch_begin(self, batch: int, logs: Logs) -> None:
        """`logs` has the `batch` number, and its `size`."""

    def on_batch_end(self, batch: int, logs: Logs) -> None:
        """`logs` also has the loss and metrics of this batch alone."""

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        """`logs` has the epoch's loss and metrics. Numbers added to it go into the history."""

    def on_train_end(self, logs: Logs) -> None:
        """After the last epoch, or Ctrl-C. `logs` is that of the last whole epoch."""


class Hooks:
    """The functions to call at each event, from callbacks and from dicts."""

    def __init__(self, callbacks: Any, model: Any, params: Mapping[str, Any]) -> None:
        self._listeners: dict[str, list[Callable[..., Any]]] = {event: [] for event in EVENTS}
        given = [] if callbacks is None else as_list(callbacks)
        for callback in sorted(given, key=lambda each: getattr(each, "_turn", 0)):
            if isinstance(callback, Callback):
                callback.model, callback.params = model, params
                callback._fellows = given if callback._turn else ()
                names = [name for name in dir(callback) if squashed(name) in _EVENT_NAMED]
                found = {
                    name: getattr(callback, name) for name in names if name not in callback._unheard
                }
                callback = {name: f for name, f in found.items() if not _does_nothing(f)}
            if not isinstance(callback, Mapping):
                must = "be callbacks, or dicts of functions"
                raise bad_argument("fit", "callbacks", must, describe(callback), TypeError)
            for name, function in callback.items():
                if squashed(str(name)) not in _EVENT_NAMED:
                    raise bad_argument("fit", "callbacks", f"have keys among {EVENTS}", repr(name))
                if not callable(function):
                    raise bad_argument("fit", name, "be a function", describe(function), TypeError)
                self._listeners[_EVENT_NAMED[squashed(name)]].append(_lenient(function))

    def hears(self, event: str) -> bool:
        return bool(self._listeners[event])

    def __call__(self, event: str, *arguments: Any) -> None:
        for listener in self._listeners[event]:
            listener(*arguments)


def _does_nothing(method: Any) -> bool:
    return getattr(method, "__func__", None) in [vars(Callback)[event] for event in EVENTS]


def _lenient(function: Callable[..., Any]) -> Callable[..., Any]:
    """As in JavaScript, a function need not take the arguments that it has no use for."""
    if inspect.iscoroutinefunction(function):
        raise bad_argument("fit", "callbacks", "not be async", describe(function), TypeError)
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions do not say
        return function
    if any(p.kind == p.VAR_POSITIONAL for p in parameters):
        return function
    count = sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)
    return lambda *arguments: function(*arguments[:count])
