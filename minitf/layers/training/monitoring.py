"""Callbacks that act on whether a figure, such as the validation loss, is still improving."""

from __future__ import annotations

import math
from typing import Any

from minitf.core.arguments import as_choice, as_flag, as_int, as_number
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.settings.configs import squashed
from minitf.layers.training.callbacks import Callback
from minitf.layers.training.history import Logs

CHECKPOINT = "checkpoint"  # in a model's metadata: how far the run had got
_RISING = ("acc", "accuracy", "precision", "recall", "r2score", "auc")


class Monitoring(Callback):
    """Keeps the `best` value of `monitor` so far, and counts the epochs since."""

    _op: str
    _lasting: tuple[str, ...] = ("best", "_waited")  # what a checkpoint keeps

    def __init__(self, monitor: str, mode: str, min_delta: float, verbose: int) -> None:
        if not isinstance(monitor, str):
            raise bad_argument(self._op, "monitor", "be a name", describe(monitor), TypeError)
        self.monitor, self.verbose = monitor, verbose
        self.mode = as_choice(mode, ("auto", "min", "max"), "mode", self._op)
        self.min_delta = abs(as_number(min_delta, "min_delta", self._op))

    def _start(self, best: float | None) -> None:
        rises = self.mode == "max" or (self.mode == "auto" and _rises(self.monitor, self.model))
        self._sign = -1 if rises else 1
        self.best = self._sign * math.inf if best is None else best
        self._waited = 0
        self._may_resume = True

    def _improves(self, logs: Logs) -> bool:
        """Take note of the latest value. NaN is never an improvement."""
        try:
            value = float(logs[self.monitor])
        except KeyError:
            must = f"be among {list(logs)} (names with val_ need validation data)"
            raise bad_argument(self._op, "monitor", must, repr(self.monitor)) from None
        if self._sign * (self.best - value) > self.min_delta:
            self.best, self._waited = value, 0
            return True
        self._waited += 1
        return False

    def _progress(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in self._lasting}
        kept = {name: x for name, x in kept.items() if math.isfinite(x)}
        return {self._key(): kept} if kept else {}

    def _key(self) -> str:
        return f"{self._op} {'max' if self._sign < 0 else 'min'} {self.monitor}"

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        """A run that starts where its model's checkpoint was made carries on counting."""
        may_resume, self._may_resume = self._may_resume, False
        saved = self.model.metadata.get(CHECKPOINT)
        if may_resume and epoch and isinstance(saved, dict) and saved.get("epoch") == epoch:
            for name, value in saved.get("callbacks", {}).get(self._key(), {}).items():
                if name in self._lasting:
                    setattr(self, name, as_number(value, name, self._op))


def _rises(monitor: str, model: Any) -> bool:
    """Our own metrics are known under any name. Others go by how their names end."""
    if stepper := getattr(model, "_stepper", None):
        metrics = [metric for objective in stepper.objectives for metric in objective.metrics]
        for name, metric in zip(reversed(stepper.names), reversed(metrics)):
            if metric.rises and monitor in (name, f"val_{name}"):
                return True
    return squashed(monitor).rstrip("0123456789").endswith(_RISING)


class EarlyStopping(Monitoring):
    """Stop once `patience` epochs in a row fail to improve `monitor` by more than `min_delta`.

    In the mode "auto", accuracies, precision, recall, AUC and r2 should rise, and all else should
    fall. With a `baseline`, only values better than that count as improvements.

    >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
    >>> model.compile(tf.train.sgd(0), "mse")  # which learns nothing
    >>> stop = tf.callbacks.early_stopping(monitor="loss", patience=2)
    >>> model.fit([1], [2], epochs=100, verbose=0, callbacks=[stop]).epoch
    [0, 1, 2]
    """

    _op = "early_stopping"

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        super().__init__(monitor, mode, min_delta, verbose)
        self.patience = as_int(patience, "patience", self._op, minimum=0)
        self.baseline = None if baseline is None else as_number(baseline, "baseline", self._op)
        self.restore_best_weights = as_flag(restore_best_weights, "restore_best_weights", self._op)
        if self.restore_best_weights:  # no checkpoint holds them, so a resumed run finds its own
            self._lasting = ()
        self.on_train_begin(Logs())

    def on_train_begin(self, logs: Logs) -> None:
        self._start(self.baseline)
        self.best_epoch: int | None = None
        self.stopped_epoch: int | None = None
        self._best_weights: list[Tensor] | None = None

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self._improves(logs):
            self.best_epoch = epoch
            self._best_weights = self.model.get_weights() if self.restore_best_weights else None
        elif self._waited >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True

    def on_train_end(self, logs: Logs) -> None:
        if self._best_weights is not None:
            self.model.set_weights(self._best_weights)
            self._best_weights = None
        if self.verbose and self.stopped_epoch is not None:
            print(f"Stopped early, after epoch {self.stopped_epoch + 1}")


class ReduceLROnPlateau(Monitoring):
    """Multiply the learning rate by `factor` whenever `early_stopping` would stop.

    The rate goes no lower than `min_lr`, and after a cut the count waits for `cooldown` epochs.
    Each epoch's rate goes into the history, as "learning_rate".

    >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1], use_bias=False)])
    >>> model.compile(tf.train.sgd(1), "mse")  # an input of 0 teaches it nothing
    >>> slow = tf.callbacks.reduce_lr_on_plateau(monitor="loss", factor=0.5, patience=2)
    >>> model.fit([0], [2], epochs=6, verbose=0, callbacks=[slow]).history["learning_rate"]
    [1.0, 1.0, 1.0, 0.5, 0.5, 0.25]
    """

    _op = "reduce_lr_on_plateau"
    _lasting = (*Monitoring._lasting, "_cooling")

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 0.0001,
        cooldown: int = 0,
        min_lr: float = 0.0,
    ) -> None:
        super().__init__(monitor, mode, min_delta, verbose)
        self.factor = as_number(factor, "factor", self._op)
        self.patience = as_int(patience, "patience", self._op, minimum=0)
        self.cooldown = as_int(cooldown, "cooldown", self._op, minimum=0)
        self.min_lr = as_number(min_lr, "min_lr", self._op)
        if not 0 < self.factor < 1:
            raise bad_argument(self._op, "factor", "be above 0 and below 1", factor)

    def on_train_begin(self, logs: Logs) -> None:
        if self.model.optimizer.schedule is not None:
            raise ValueError(f"{self._op}: the learning rate follows a schedule. Use just one")
        self._start(None)
        self._cooling = 0

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        rate = logs["learning_rate"] = self.model.optimizer.learning_rate
        self._cooling = max(self._cooling - 1, 0)
        if self._improves(logs) or self._cooling:
            self._waited = 0
        elif self._waited >= self.patience and rate > self.min_lr:
            rate = self.model.optimizer.learning_rate = max(rate * self.factor, self.min_lr)
            self._waited, self._cooling = 0, self.cooldown
            if self.verbose:
                print(f"Reduced the learning rate to {rate:.4g}, after epoch {epoch + 1}")
