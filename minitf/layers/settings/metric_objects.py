"""Metrics as objects that hold their settings and a name, as they are written in Keras."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minitf.core.arguments import as_flag, as_int
from minitf.core.convert import TensorLike
from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.layers.settings import metrics
from minitf.layers.settings.auc import as_curve, as_threshold_count
from minitf.layers.settings.configs import Configurable


class MetricObject(Configurable):
    """A metric for `compile`, which logs it under `name`. Called, it scores those examples."""

    function: Callable[..., Tensor]

    def __init__(self, name: str | None = None) -> None:
        if not isinstance(name, str | None):
            raise bad_argument(type(self).__name__, "name", "be text", describe(name), TypeError)
        self.name = name or self.function.__name__

    def _settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.get_config().items() if key != "name"}

    def __call__(self, y_true: TensorLike, y_pred: TensorLike) -> Tensor:
        announce_settings(self)
        return self.function(y_true, y_pred, **self._settings()).mean()


class AUC(MetricObject):
    """`auc`, with its settings. If `from_logits` is None, `compile` goes by the loss.

    >>> tf.metrics.AUC(curve="PR", name="prc")([0, 1, 1], [0.1, 0.2, 0.3])
    Tensor(1., dtype=float32)
    """

    function = staticmethod(metrics.auc)

    def __init__(
        self,
        num_thresholds: int | None = None,
        curve: str = "ROC",
        *,
        name: str | None = None,
        from_logits: bool | None = None,
    ) -> None:
        super().__init__(name)
        self.num_thresholds, self.curve = as_threshold_count(num_thresholds), as_curve(curve)
        self.from_logits = (
            None if from_logits is None else as_flag(from_logits, "from_logits", "AUC")
        )


class RootMeanSquaredError(MetricObject):
    """`root_mean_squared_error`, under a name of your choice.

    >>> tf.metrics.RootMeanSquaredError(name="error")([0, 0], [1, 7])
    Tensor(5., dtype=float32)
    """

    function = staticmethod(metrics.root_mean_squared_error)


class _TopK(MetricObject):
    def __init__(self, k: int = 5, name: str | None = None) -> None:
        super().__init__(name)
        self.k = as_int(k, "k", type(self).__name__, minimum=1)


class TopKCategoricalAccuracy(_TopK):
    """`top_k_categorical_accuracy`, with its `k`.

    >>> tf.metrics.TopKCategoricalAccuracy(k=2)([[0, 1, 0]], [[0.5, 0.3, 0.2]])
    Tensor(1., dtype=float32)
    """

    function = staticmethod(metrics.top_k_categorical_accuracy)


class SparseTopKCategoricalAccuracy(_TopK):
    """`sparse_top_k_categorical_accuracy`, with its `k`.

    >>> tf.metrics.SparseTopKCategoricalAccuracy(k=2)([1, 2], [[0.5, 0.3, 0.2]] * 2)
    Tensor(0.5, dtype=float32)
    """

    function = staticmethod(metrics.sparse_top_k_categorical_accuracy)


METRIC_CLASSES: dict[str, type[MetricObject]] = {
    cls.__name__: cls
    for cls in (AUC, RootMeanSquaredError, TopKCategoricalAccuracy, SparseTopKCategoricalAccuracy)
}
