"""A model is a network of layers that can be trained, and saved."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from minitf.core.arguments import as_choice, as_flag, as_int, as_number
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import as_list, one_or_list
from minitf.layers.models.network import Network
from minitf.layers.models.summary import summary_lines
from minitf.layers.training.batches import Examples, as_examples, as_inputs
from minitf.layers.training.choices import as_optimizer
from minitf.layers.training.compiling import CompiledSteps
from minitf.layers.training.frames import (
    INPUT_COLUMNS,
    LABEL_COLUMNS,
    in_known_order,
    remember_columns,
)
from minitf.layers.training.history import History
from minitf.layers.training.loop import Training
from minitf.layers.training.objectives import objectives
from minitf.layers.training.own_steps import is_overridden, run_own_step
from minitf.layers.training.progress import figures
from minitf.layers.training.scores import Scores, add_scores, results
from minitf.layers.training.spoilt import SpoiltStep, spoilt_step
from minitf.layers.training.step import Stepper, distinct
from minitf.support.supplied import supplied
from minitf.support.text import encodable


class Model(Network):
    """A network with `compile`, `fit` and `save`. Make one with `tf.model` or `tf.sequential`.

    Data can be tensors, arrays, lists, DataFrames or Series, with a row for each example. Several
    inputs or outputs take a list in the model's order, or a dict by name.

    >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
    >>> model.compile(tf.train.sgd(0.1), "mse")
    >>> history = model.fit([0, 1, 2, 3], [1, 3, 5, 7], epochs=200, verbose=0)
    >>> round(model.predict([10]).item(), 2)
    21.0
    """

    optimizer: Any = None  #: None until `compile`, whose other arguments are kept as given.
    loss: Any = None
    metrics: Any = None
    loss_weights: Any = None
    history: History | None = None  #: Of the latest `fit`, even if it was interrupted.
    stop_training = False  #: A callback sets this to end `fit` after the current batch.
    why_not_compiled = ""  #: Set by loading, if the file's training settings could not be used.
    _stepper: Stepper | None = None
    _before_next_step: Callable[[], object] | None = None  # set by loading, to resume training
    _not_parts = Network._not_parts | {"loss", "metrics", "metadata"}
    _not_settings = frozenset(
        {"inputs", "loss", "metrics", "loss_weights", "metadata", "history", "stop_training"}
    )
    _jit: bool | None = None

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
        loss: Any,
        metrics: Any = None,
        loss_weights: Any = None,
        jit: bool | None = None,
    ) -> None:
        """Choose how to train. Each of these is an object, or a name such as "adam" or "mse".

        A loss or a metric can be any function of `(y_true, y_pred)`, and "accuracy" is whichever
        kind suits the loss. For several outputs, give lists in order, or dicts by output name.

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

    def fit(
        self,
        x: Any,
        y: Any,
        batch_size: int = 32,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
    ) -> History:
        """Train from `initial_epoch` up to `epochs`, each of which is one pass over the examples.

        `validation_data` is `(x, y)` or `(x, y, sample_weight)`. Instead, `validation_split` holds
        back that share from the end, before any shuffling. `class_weight` maps class numbers to
        weights; like `sample_weight`, it scales the loss and not the metrics. `verbose` is 0 for
        silence, 1 for a progress bar, and 2 for a line an epoch.
        """
        self._require_compiled("fit")
        batch_size = as_int(batch_size, "batch_size", "fit", minimum=1)
        first = as_int(initial_epoch, "initial_epoch", "fit", minimum=0)
        span = range(first, as_int(epochs, "epochs", "fit", minimum=first))
        verbose = as_choice(verbose, (0, 1, 2), "verbose", "fit")
        shuffle = as_flag(shuffle, "shuffle", "fit")
        examples, validation = self._checked("fit", x, y, sample_weight, class_weight), None
        self._remember_columns(x, y, "fit")
        if share := as_number(validation_split or 0, "validation_split", "fit"):
            if validation_data is not None:
                raise bad_argument("fit", "validation_split", "be 0, given validation_data", share)
            validation = self._checked("fit", x, y, sample_weight).split(share)[1]
            examples = examples.split(share)[0]
        elif validation_data is not None:
            validation = self._checked_validation(validation_data)
        self._resume()
        training = Training(self, examples, validation, batch_size, shuffle)
        return training.run(span, callbacks, verbose)

    def train_on_batch(
        self, x: Any, y: Any, sample_weight: Any = None, class_weight: Any = None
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
            batch = self._as_examples(op, x, y, sample_weight, class_weight)
            self._remember_columns(x, y, op)
            self._resume()
            scores = self._train(batch, op)
        return one_or_list(list(results(scores).values()))

    def train_step(self, data: Sequence[Any]) -> dict[str, Any]:
        """One step on a batch `(x, y)` or `(x, y, sample_weight)`. Returns the figures by name.

        Define it in a subclass to change what `fit` does with each batch.
        """
        op = "train_step"
        stepper, batch = self._require_compiled(op), self._as_examples(op, *data)
        return results(stepper.scores(stepper.train(self, batch, op), batch.size))

    def test_step(self, data: Sequence[Any]) -> dict[str, Any]:
        """Like `train_step`, for `evaluate` and validation."""
        op = "test_step"
        stepper, batch = self._require_compiled(op), self._as_examples(op, *data)
        return results(stepper.scores(stepper.test(self, batch, op), batch.size))

    def predict_step(self, data: Any) -> Any:
        """The output for one batch of inputs. Define it in a subclass to change `predict`."""
        return self(data, training=False)

    def evaluate(
        self, x: Any, y: Any, batch_size: int = 32, verbose: int = 0, sample_weight: Any = None
    ) -> Any:
        """The loss as a float, or a list of floats in the order of `metrics_names`.

        With `verbose`, it prints them too.
        """
        batch_size = as_int(batch_size, "batch_size", "evaluate", minimum=1)
        verbose = as_choice(verbose, (0, 1, 2), "verbose", "evaluate")
        examples = self._checked("evaluate", x, y, sample_weight)
        found = self._test(examples, batch_size, "evaluate")
        if verbose:
            print(encodable("  ".join(figures(found))))
        return one_or_list(list(found.values()))

    def predict(self, x: Any, batch_size: int = 32) -> Any:
        """The output for `x`, or a list of the outputs, computed a batch at a time."""
        batch_size = as_int(batch_size, "batch_size", "predict", minimum=1)
        examples = Examples(as_inputs(self, self._by_name(x), "predict"), [], [])
        batches = [examples] if examples.size <= batch_size else examples.batches(batch_size)
        outputs = [as_list(self._predict(batch.inputs)) for batch in batches]
        return one_or_list([y.concat(rest) if rest else y for y, *rest in zip(*outputs)])

    def predict_on_batch(self, x: Any) -> Any:
        """`predict`, with all of `x` as one batch."""
        return self._predict(as_inputs(self, self._by_name(x), "predict_on_batch"))

    def summary(self, print_fn: Callable[[str], object] | None = None) -> None:
        """Print a table of the layers, or hand each line of it to `print_fn`."""
        if print_fn is not None and not callable(print_fn):
            raise bad_argument("summary", "print_fn", "be a function", print_fn, TypeError)
        for line in summary_lines(self):
            if print_fn is None:
                print(encodable(line))
            else:
                print_fn(line)

    def save(
        self, folder: str | os.PathLike[str], quantize: Any = None, include_optimizer: bool = False
    ) -> None:
        """Write the model in TensorFlow.js's format. With the optimizer, training can resume."""
        supplied("save_model")(self, folder, quantize, include_optimizer)

    def save_weights(self, path: str | os.PathLike[str]) -> None:
        """Write every weight to one safetensors file, named by its place in the model."""
        supplied("save_model_weights")(self, path)

    def load_weights(self, path: str | os.PathLike[str]) -> None:
        """Take the weights that a model of the same structure saved: all of them, or none."""
        supplied("load_model_weights")(self, path)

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

    def _test(self, examples: Examples, batch_size: int, op: str) -> dict[str, float]:
        totals: Scores = {}
        for batch in examples.batches(batch_size):
            measured = self._steps.run(_test_step, op, *batch.tensors)
            add_scores(totals, self._require_compiled(op).scores(measured, batch.size))
        return results(totals)

    def _predict(self, inputs: list[Tensor]) -> Any:
        return self._steps.run(_predict_step, "predict", one_or_list(inputs))

    def _resume(self) -> None:
        if resume := vars(self).pop("_before_next_step", None):
            resume()

    def _remember_columns(self, x: Any, y: Any, op: str) -> None:
        outputs = self._require_compiled(op).outputs
        remember_columns(self.metadata, INPUT_COLUMNS, x, [each.name for each in self.inputs])
        remember_columns(self.metadata, LABEL_COLUMNS, y, outputs)

    def _by_name(self, x: Any) -> Any:
        return in_known_order(self.metadata, INPUT_COLUMNS, x, [each.name for each in self.inputs])

    def _as_input(self, x: Any) -> Any:
        return super()._as_input(self._by_name(x))

    def _as_examples(self, op: str, x: Any, y: Any, *weights: Any) -> Examples:
        outputs = self._require_compiled(op).outputs
        y = in_known_order(self.metadata, LABEL_COLUMNS, y, outputs)
        return as_examples(self, outputs, op, self._by_name(x), y, *weights)

    def _checked(self, op: str, *data: Any) -> Examples:
        """The examples. Where the shapes are known, a bad label is found before the first step."""
        stepper = self._require_compiled(op)
        examples = self._as_examples(op, *data)
        shapes = [(None, *x.shape[1:]) for x in examples.inputs]
        if self._layers:  # a `sequential` can make its graph from the shapes alone
            self._ensure_built(one_or_list(shapes))
        for shape, declared in zip(shapes, self.inputs):
            self._require_fit(shape, declared)
        if [shape[1:] for shape in shapes] == [x.shape[1:] for x in self.inputs]:
            for objective, labels, y in zip(stepper.objectives, examples.labels, self.outputs):
                if None not in y.shape[1:]:
                    objective.fitted(labels, (examples.size, *y.shape[1:]), op)  # type: ignore[arg-type]
        return examples

    def _checked_validation(self, validation_data: Any) -> Examples:
        if not isinstance(validation_data, list | tuple) or len(validation_data) not in (2, 3):
            must = "be (x, y) or (x, y, sample_weight)"
            raise bad_argument("fit", "validation_data", must, describe(validation_data))
        try:
            return self._checked("fit", *validation_data)
        except (TypeError, ValueError) as error:
            error.add_note("in validation_data")
            raise

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_steps", None)  # its programs are tied to this model's variables
        return state

    if not TYPE_CHECKING:  # or a type checker would accept an assignment to any name

        def __setattr__(self, name: str, value: object) -> None:
            # `model.stopTraining = True` must stop the training, and not add an attribute.
            super().__setattr__("stop_training" if name == "stopTraining" else name, value)


def _as_batch(model: Model, op: str, x: Any, y: Any, weights: Any = None) -> Examples:
    batch = model._as_examples(op, x, y)
    return batch._replace(weights=weights) if weights else batch


def _train_step(model: Model, op: str, *data: Any) -> Any:
    batch = _as_batch(model, op, *data)
    if is_overridden(model, "train_step"):
        return run_own_step(model, "train_step", batch)
    return model._require_compiled(op).train(model, batch, op)


def _test_step(model: Model, op: str, *data: Any) -> Any:
    batch = _as_batch(model, op, *data)
    if is_overridden(model, "test_step"):
        return run_own_step(model, "test_step", batch)
    return model._require_compiled(op).test(model, batch, op)


def _predict_step(model: Model, op: str, x: Any) -> Any:
    return model.predict_step(x)


def model(inputs: Any, outputs: Any, name: str | None = None) -> Model:
    """The model that leads from one or more inputs to one or more outputs of layers.

    >>> x = tf.input([4])
    >>> residual = tf.model(x, tf.layers.add()([x, tf.layers.dense(units=4)(x)]))
    >>> residual(tf.ones([5, 4])).shape
    (5, 4)
    """
    return Model(inputs, outputs, name=name)
