"""A network that has been told how to train, and what it does with one batch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from minitf.core.arguments import as_flag
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import each_shape
from minitf.layers.base.symbolic import one_or_list
from minitf.layers.models.network import Network
from minitf.layers.training.batches import Examples, as_examples, as_inputs, remember_names
from minitf.layers.training.choices import as_optimizer
from minitf.layers.training.compiling import CompiledSteps
from minitf.layers.training.frames import inputs_from
from minitf.layers.training.objectives import objectives
from minitf.layers.training.own_steps import is_overridden, run_own_step
from minitf.layers.training.scores import Scores, results
from minitf.layers.training.spoilt import SpoiltStep, spoilt_step
from minitf.layers.training.step import Stepper, distinct
from minitf.layers.training.streams import unpacked


class Trainable(Network):
    """The part of a `Model` that works on one batch. The rest of it loops over many."""

    optimizer: Any = None  #: None until `compile`, whose other arguments are kept as given.
    loss: Any = None
    metrics: Any = None
    loss_weights: Any = None
    why_not_compiled = ""  #: Set by loading, if the file's training settings could not be used.
    _stepper: Stepper | None = None
    _before_next_step: Callable[[], object] | None = None  # set by loading, to resume training
    _not_parts = Network._not_parts | {"loss", "metrics", "metadata"}
    _not_settings = frozenset(
        {"inputs", "loss", "metrics", "loss_weights", "metadata", "history", "stop_training"}
    )
    _jit: bool | None = None
    _built_for: int | None = None  # how many inputs

    @functools.cached_property
    def _steps(self) -> CompiledSteps:
        return CompiledSteps(self, self._jit)

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """A dict that is saved with the model, such as the labels of its outputs."""
        return {}

    def compile(
        self,
        optimizer: Any,
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        jit: bool | None = None,
    ) -> None:
        """Choose how to train. Each of these is an object, or a name such as "adam" or "mse".

        A loss or a metric can be any function of `(y_true, y_pred)`, and "accuracy" is whichever
        kind suits the loss. For several outputs, give lists in order, or dicts by output name.
        An output whose loss is None, or is left out of a dict, needs no labels.

        Steps run as compiled programs if every part of the model is minitf's own. `jit=True`
        compiles your code too, as `tf.jit` would, and `jit=False` runs everything op by op.
        """
        jit = None if jit is None else as_flag(jit, "jit", "compile")
        chosen = as_optimizer(optimizer)
        count = len(loss) if isinstance(loss, list | tuple | Mapping) else 1
        names = distinct(y.name for y in self.outputs)
        if not names:  # there is no graph to ask yet
            numbered = [f"output_{i + 1}" for i in range(max(count, 1))]
            names = list(loss) if isinstance(loss, Mapping) and loss else numbered
        self._stepper = Stepper(objectives(names, loss, loss_weights, metrics))
        self.optimizer, self.loss = chosen, loss
        self.metrics, self.loss_weights = metrics, loss_weights
        self._jit, self._steps = jit, CompiledSteps(self, jit)

    @property
    def metrics_names(self) -> list[str]:
        """What each number from `evaluate` is."""
        return list(self._stepper.names) if self._stepper else []

    def train_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None
    ) -> Any:
        """Take one step. Returns what `evaluate` would, as measured on the way to that step."""
        op = "train_on_batch"
        are_plain = type(x) is type(y) is Tensor and sample_weight is class_weight is None
        if are_plain and not self._before_next_step:  # the step checks them, when Python runs it
            measured = self._steps.run(_train_step, op, x, y)
            if type(measured) is Tensor:
                return measured.item()
            scores = self._require_compiled(op).scores(measured, x.shape[0])
        else:
            batch = as_examples(self, op, x, y, sample_weight, class_weight)
            remember_names(self, op, x, y)
            self._resume()
            scores = self._train(batch, op)
        return one_or_list(list(results(scores).values()))

    def train_step(self, data: Any) -> dict[str, Any]:
        """One step on a batch `(x, y)` or `(x, y, sample_weight)`. Returns the figures by name.

        Define it in a subclass to change what `fit` does with each batch.
        """
        op = "train_step"
        stepper, batch = (
            self._require_compiled(op),
            as_examples(self, op, *unpacked(self, data, op)),
        )
        return results(stepper.scores(stepper.train(self, batch, op), batch.size))

    def test_step(self, data: Any) -> dict[str, Any]:
        """Like `train_step`, for `evaluate` and validation."""
        op = "test_step"
        stepper, batch = (
            self._require_compiled(op),
            as_examples(self, op, *unpacked(self, data, op)),
        )
        return results(stepper.scores(stepper.test(self, batch, op), batch.size))

    def predict_step(self, data: Any) -> Any:
        """The output for one batch of inputs. Define it in a subclass to change `predict`."""
        return self(data, training=False)

    def predict_on_batch(self, x: Any) -> Any:
        """`predict`, with all of `x` as one batch."""
        return self._predict(as_inputs(self, inputs_from(self, x), "predict_on_batch"))

    def _require_compiled(self, op: str) -> Stepper:
        if self._stepper is None:
            why = f", since {self.why_not_compiled}" if self.why_not_compiled else ""
            raise ValueError(f"{op}: call compile(optimizer, loss) on {self.name!r} first{why}")
        return self._stepper

    def _train(self, batch: Examples, op: str) -> Scores:
        try:
            measured = self._steps.run(_train_step, op, *batch.tensors)
        except SpoiltStep as error:  # the step does not know where in the data its rows stood
            raise spoilt_step(op, error.loss, batch, self.metadata) from None
        return self._require_compiled(op).scores(measured, batch.size)

    def _test(self, batch: Examples, op: str) -> Scores:
        measured = self._steps.run(_test_step, op, *batch.tensors)
        return self._require_compiled(op).scores(measured, batch.size)

    def _predict(self, inputs: list[Tensor]) -> Any:
        return self._steps.run(_predict_step, "predict", one_or_list(inputs))

    def _resume(self) -> None:
        if resume := vars(self).pop("_before_next_step", None):
            resume()

    def _as_input(self, x: Any) -> Any:
        return super()._as_input(inputs_from(self, x))

    def _ensure_built(self, input_shape: Any, *more: Any, **keywords: Any) -> None:
        if not self.built and isinstance(input_shape, list | tuple):
            self._built_for = len(each_shape(input_shape))
        super()._ensure_built(input_shape, *more, **keywords)

    @property
    def _input_count(self) -> int | None:
        """None for a subclass that has not been called yet."""
        return len(self.inputs) or (1 if self._layers else self._built_for)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_steps", None)  # its programs are tied to this model's variables
        return state


def _as_batch(model: Trainable, op: str, x: Any, y: Any, weights: Any = None) -> Examples:
    batch = as_examples(model, op, x, y)
    return batch._replace(weights=weights) if weights else batch


def _train_step(model: Trainable, op: str, *data: Any) -> Any:
    batch = _as_batch(model, op, *data)
    if is_overridden(model, "train_step"):
        return run_own_step(model, "train_step", batch)
    return model._require_compiled(op).train(model, batch, op)


def _test_step(model: Trainable, op: str, *data: Any) -> Any:
    batch = _as_batch(model, op, *data)
    if is_overridden(model, "test_step"):
        return run_own_step(model, "test_step", batch)
    return model._require_compiled(op).test(model, batch, op)


def _predict_step(model: Trainable, op: str, x: Any) -> Any:
    return model.predict_step(x)
