"""A model is a network of layers that can be trained, and saved."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minitf.core.arguments import as_choice, as_flag, as_int, as_number
from minitf.core.errors import bad_argument
from minitf.layers.base.symbolic import as_list, one_or_list
from minitf.layers.models.summary import summary_lines
from minitf.layers.models.trainable import Trainable
from minitf.layers.training.batches import as_inputs
from minitf.layers.training.feeding import BATCH_SIZE, Feed, is_one_batch
from minitf.layers.training.frames import inputs_from
from minitf.layers.training.history import History
from minitf.layers.training.loop import Training, measure
from minitf.layers.training.progress import figures
from minitf.support.supplied import supplied
from minitf.support.text import encodable


class Model(Trainable):
    """A network with `compile`, `fit` and `save`. Make one with `tf.model` or `tf.sequential`.

    Data can be tensors, arrays, lists, DataFrames or Series, with a row for each example. Several
    inputs or outputs take a list in the model's order, or a dict by name. In place of `x` and `y`,
    `x` can be any iterable of batches, such as `(x, y)`.

    >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
    >>> model.compile(tf.train.sgd(0.1), "mse")
    >>> history = model.fit([0, 1, 2, 3], [1, 3, 5, 7], epochs=200, verbose=0)
    >>> round(model.predict([10]).item(), 2)
    21.0
    """

    history: History | None = None  #: Of the latest `fit`, even if it was interrupted.
    stop_training = False  #: A callback sets this to end `fit` after the current batch.

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = BATCH_SIZE,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
    ) -> History:
        """Train from `initial_epoch` up to `epochs`, each of which is one pass over the examples.

        With `steps_per_epoch`, an epoch is that many batches, and the next carries on from there.
        `validation_data` is `(x, y)`, `(x, y, sample_weight)` or an iterable of such batches.
        Instead, `validation_split` holds back that share from the end, before any shuffling.
        `class_weight` maps class numbers to weights; like `sample_weight`, it scales the loss and
        not the metrics. `verbose` is 0 for silence, 1 for a progress bar, or 2 for a line an epoch.
        """
        self._require_compiled("fit")
        first = as_int(initial_epoch, "initial_epoch", "fit", minimum=0)
        span = range(first, as_int(epochs, "epochs", "fit", minimum=first))
        verbose = as_choice(verbose, (0, 1, 2), "verbose", "fit")
        shuffle = as_flag(shuffle, "shuffle", "fit")
        share = as_number(validation_split or 0, "validation_split", "fit")
        feed = Feed(self, "fit", batch_size, steps_per_epoch, shuffle, class_weight)
        held = Feed(self, "fit", validation_batch_size, validation_steps, name="validation_data")
        source, validation = feed.with_validation(
            held, (x, y, sample_weight), share, validation_data
        )
        source.require_enough(len(span), "steps_per_epoch")
        if validation:
            validation.require_enough(len(span), "validation_steps")
        self._resume()
        return Training(self, source, validation).run(span, callbacks, verbose)

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = BATCH_SIZE,
        verbose: int = 0,
        sample_weight: Any = None,
        steps: int | None = None,
    ) -> Any:
        """The loss as a float, or a list of floats in the order of `metrics_names`.

        With `verbose`, it prints them too. With `steps`, it reads that many batches at most.
        """
        self._require_compiled("evaluate")
        verbose = as_choice(verbose, (0, 1, 2), "verbose", "evaluate")
        source = Feed(self, "evaluate", batch_size, steps).source(x, y, sample_weight)
        found = measure(self, source, "evaluate")
        if verbose:
            print(encodable("  ".join(figures(found))))
        return one_or_list(list(found.values()))

    def predict(self, x: Any, batch_size: int | None = BATCH_SIZE, steps: int | None = None) -> Any:
        """The output for `x`, or a list of the outputs, computed a batch at a time.

        Any labels in the batches of a stream are passed over.
        """
        if steps is None and is_one_batch(x, batch_size):  # a loop would double a small call's time
            outputs = self._predict(as_inputs(self, inputs_from(self, x), "predict"))
            return one_or_list(as_list(outputs))
        with Feed(self, "predict", batch_size, steps).source(x).epoch() as batches:
            outputs = [as_list(self._predict(batch.inputs)) for batch in batches]
        return one_or_list([y.concat(rest) if rest else y for y, *rest in zip(*outputs)])

    def fit_dataset(
        self,
        dataset: Any,
        epochs: int = 1,
        batches_per_epoch: int | None = None,
        validation_batches: int | None = None,
        **others: Any,
    ) -> History:
        """TensorFlow.js's spelling of `fit` on an iterable of batches."""
        return self.fit(
            dataset,
            epochs=epochs,
            steps_per_epoch=batches_per_epoch,
            validation_steps=validation_batches,
            **others,
        )

    def evaluate_dataset(self, dataset: Any, batches: int | None = None, verbose: int = 0) -> Any:
        """TensorFlow.js's spelling of `evaluate` on an iterable of batches."""
        return self.evaluate(dataset, verbose=verbose, steps=batches)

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
        """Take the weights that a model of the same structure saved: all of them, or none.

        They may be in safetensors, or in Keras's .weights.h5, .h5 or .keras.
        """
        supplied("load_model_weights")(self, path)

    if not TYPE_CHECKING:  # or a type checker would accept an assignment to any name

        def __setattr__(self, name: str, value: object) -> None:
            # `model.stopTraining = True` must stop the training, and not add an attribute.
            super().__setattr__("stop_training" if name == "stopTraining" else name, value)


def model(inputs: Any, outputs: Any, name: str | None = None) -> Model:
    """The model that leads from one or more inputs to one or more outputs of layers.

    >>> x = tf.input([4])
    >>> residual = tf.model(x, tf.layers.add()([x, tf.layers.dense(units=4)(x)]))
    >>> residual(tf.ones([5, 4])).shape
    (5, 4)
    """
    return Model(inputs, outputs, name=name)
