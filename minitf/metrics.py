"""Scores of predictions against labels, as functions of `(y_true, y_pred)`."""

from minitf.layers.settings.crossentropies import (
    BinaryCrossentropy,
    CategoricalCrossentropy,
    SparseCategoricalCrossentropy,
)
from minitf.layers.settings.losses import (
    binary_crossentropy,
    categorical_crossentropy,
    cosine_proximity,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    sparse_categorical_crossentropy,
)
from minitf.layers.settings.metric_objects import (
    AUC,
    RootMeanSquaredError,
    SparseTopKCategoricalAccuracy,
    TopKCategoricalAccuracy,
)
from minitf.layers.settings.metrics import (
    auc,
    binary_accuracy,
    categorical_accuracy,
    precision,
    r2_score,
    recall,
    root_mean_squared_error,
    sparse_categorical_accuracy,
    sparse_top_k_categorical_accuracy,
    top_k_categorical_accuracy,
)
from minitf.support.javascript import javascript_module as _javascript_module

mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
rmse = root_mean_squared_error

__all__ = [
    "AUC", "MAE", "MAPE", "MSE", "BinaryCrossentropy", "CategoricalCrossentropy",
    "RootMeanSquaredError", "SparseCategoricalCrossentropy", "SparseTopKCategoricalAccuracy",
    "TopKCategoricalAccuracy", "auc", "binary_accuracy", "binary_crossentropy",
    "categorical_accuracy", "categorical_crossentropy", "cosine_proximity", "mae", "mape",
    "mean_absolute_error", "mean_absolute_percentage_error", "mean_squared_error", "mse",
    "precision", "r2_score", "recall", "rmse", "root_mean_squared_error",
    "sparse_categorical_accuracy", "sparse_categorical_crossentropy",
    "sparse_top_k_categorical_accuracy", "top_k_categorical_accuracy",
]  # fmt: skip

_javascript_module(__name__)
