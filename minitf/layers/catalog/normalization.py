"""Layers that bring values to a mean of 0 and a variance of 1, then learn a scale and a shift."""

from __future__ import annotations

from typing import Any

from minitf.backends.interface import Shape
from minitf.core.arguments import Ints, as_axes, as_flag, as_int, as_ints, as_number
from minitf.core.convert import as_float
from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import checked_shape, known_size, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.base.weights import configured_weight
from minitf.layers.settings import constraints, initializers, regularizers
from minitf.ops.fusion import has_fused_kernels
from minitf.ops.math.comparison import where
from minitf.ops.math.reductions import moments
from minitf.ops.nn.batch_statistics import normalize_by_batch
from minitf.ops.nn.normalization import batch_norm
from minitf.ops.shape.creation import ones, zeros


class _AlongAxes(Layer):
    """Has weights for each position along `axis`."""

    supports_masking = True

    def __init__(self, axis: Ints, epsilon: float, **common: Any) -> None:
        super().__init__(**common)
        kind = type(self).__name__
        axes = as_ints(axis, "axis", kind)
        if not axes:
            raise bad_argument(kind, "axis", "name an axis", axis)
        self.axis = axes[0] if len(axes) == 1 else axes
        self.epsilon = as_number(epsilon, "epsilon", kind)
        if not self.epsilon >= 0:
            raise bad_argument(kind, "epsilon", "be at least 0", epsilon)

    def build(self, input_shape: PartialShape) -> None:
        self._sizes = tuple(known_size(self, input_shape, i) for i in self._axes(input_shape))

    def _axes(self, shape: PartialShape) -> Shape:
        return as_axes(self.axis, len(checked_shape(self, shape)), self.name)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        sizes = tuple(input_shape[axis] for axis in self._axes(input_shape))
        if self.built and sizes != self._sizes:  # else a size of 1 would broadcast unnoticed
            must = f"have sizes {self._sizes} on axis {self.axis}"
            raise bad_argument(self.name, "x", must, f"shape {tuple(input_shape)}")
        return tuple(input_shape)

    def _checked(self, x: Tensor) -> Tensor:
        self.compute_output_shape(shape_of(self, x))
        return as_float(x, "x", self.name)

    def _lined_up(self, x: Tensor, *weights: Tensor | None) -> list[Any]:
        """Each of `weights` in a shape that broadcasts against x."""
        axes = self._axes(x.shape)
        shape = tuple(x.shape[i] if i in axes else 1 for i in range(axes[0], x.rank))
        return [w if w is None or w.shape == shape else w.reshape(shape) for w in weights]


class _Normalization(_AlongAxes):
    """Its weights are a scale, gamma, and a shift, beta."""

    def __init__(
        self,
        axis: Ints = -1,
        *,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        **common: Any,
    ) -> None:
        super().__init__(axis, epsilon, **common)
        kind = type(self).__name__
        self.center, self.scale = as_flag(center, "center", kind), as_flag(scale, "scale", kind)
        self.beta_initializer = initializers.get(beta_initializer)
        self.gamma_initializer = initializers.get(gamma_initializer)
        self.beta_regularizer = regularizers.get(beta_regularizer)
        self.gamma_regularizer = regularizers.get(gamma_regularizer)
        self.beta_constraint = constraints.get(beta_constraint)
        self.gamma_constraint = constraints.get(gamma_constraint)

    def build(self, input_shape: PartialShape) -> None:
        super().build(input_shape)
        self.gamma = configured_weight(self, "gamma", self._sizes) if self.scale else None
        self.beta = configured_weight(self, "beta", self._sizes) if self.center else None

    def _standardized(self, x: Tensor, axes: Shape) -> Tensor:
        mean, variance = moments(x, axes, keep_dims=True)
        return (x - mean) * (variance + self.epsilon).rsqrt()

    def _scaled_and_shifted(self, y: Tensor) -> Tensor:
        gamma, beta = self._lined_up(y, self.gamma, self.beta)
        y = y if gamma is None else y * gamma
        return y if beta is None else y + beta


class BatchNormalization(_Normalization):
    """Normalises each channel (each position along `axis`) over the batch.

    Training uses the batch's own mean and variance, and keeps moving averages of them, in which
    the past has the share `momentum`. Inference uses those averages. So does a frozen layer, even
    in training, so that fine-tuning the layers after it leaves it as it was.

    Masked steps count only with `ignore_mask`. With `unbiased`, the average is of the variance
    times n / (n - 1), for n values in each channel.

    >>> layer = tf.layers.batch_normalization(momentum=0.9, epsilon=0)
    >>> layer([[1], [3]], training=True).flatten(), layer.moving_mean.clone()
    (Tensor([-1.,  1.], dtype=float32), Tensor([0.2], dtype=float32))
    """

    def __init__(
        self,
        axis: Ints = -1,
        momentum: float = 0.99,
        *,
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        ignore_mask: bool = False,
        unbiased: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(axis, **common)
        if not isinstance(self.axis, int):
            raise bad_argument("BatchNormalization", "axis", "be one axis", axis)
        self.momentum = as_number(momentum, "momentum", "BatchNormalization")
        if not 0 <= self.momentum <= 1:
            raise bad_argument("BatchNormalization", "momentum", "be from 0 to 1", momentum)
        self.moving_mean_initializer = initializers.get(moving_mean_initializer)
        self.moving_variance_initializer = initializers.get(moving_variance_initializer)
        self.ignore_mask = as_flag(ignore_mask, "ignore_mask", "BatchNormalization")
        self.unbiased = as_flag(unbiased, "unbiased", "BatchNormalization")

    def build(self, input_shape: PartialShape) -> None:
        super().build(input_shape)
        self.moving_mean = self.add_weight(
            "moving_mean", self._sizes, None, self.moving_mean_initializer, trainable=False
        )
        self.moving_variance = self.add_weight(
            "moving_variance", self._sizes, None, self.moving_variance_initializer, trainable=False
        )

    def call(self, x: Tensor, training: bool = False, mask: Tensor | None = None) -> Tensor:
        x = self._checked(x)
        if not (training and self.trainable and x.size):  # an empty batch has no mean to learn
            return self._normalize(x, self.moving_mean, self.moving_variance)
        mask = None if self.ignore_mask else mask
        y, mean, variance = self._normalize_by_batch(x, mask)
        if self.unbiased and (n := x.size // variance.size) > 1:
            variance = variance * (n / (n - 1))
        for average, latest in (self.moving_mean, mean), (self.moving_variance, variance):
            average += (stop_gradient(latest) - average) * (1 - self.momentum)
        return y

    def _normalize_by_batch(
        self, x: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The output in training, and the mean and variance of each channel."""
        (channels,) = self._axes(x.shape)
        is_plain = mask is None and channels == x.rank - 1 and x.dtype == self.moving_mean.dtype
        if is_plain and has_fused_kernels():
            gamma = ones(self._sizes, x.dtype) if self.gamma is None else self.gamma.clone()
            beta = zeros(self._sizes, x.dtype) if self.beta is None else self.beta.clone()
            return normalize_by_batch(x, gamma, beta, epsilon=self.epsilon)  # type: ignore[no-any-return]
        axes = [axis for axis in range(x.rank) if axis != channels]
        mean, variance = moments(x, axes) if mask is None else _real_moments(x, mask, axes)
        return self._normalize(x, mean, variance), mean, variance

    def _normalize(self, x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        mean, variance, beta, gamma = self._lined_up(x, mean, variance, self.beta, self.gamma)
        return batch_norm(x, mean, variance, beta, gamma, self.epsilon)


def _real_moments(x: Tensor, mask: Tensor, axes: list[int]) -> tuple[Tensor, Tensor]:
    """`moments`, of the steps that are not padding."""
    real = mask.cast("bool").reshape(mask.shape + (1,) * (x.rank - mask.rank)).broadcast_to(x.shape)
    count = real.cast(x.dtype).sum(axes, keep_dims=True).maximum(1)
    mean = where(real, x, 0).sum(axes, keep_dims=True) / count
    variance = where(real, x - mean, 0).square().sum(axes, keep_dims=True) / count
    return mean.flatten(), variance.flatten()


class LayerNormalization(_Normalization):
    """Normalises each example over `axis`, or several axes, in training and inference alike.

    >>> tf.layers.layer_normalization(epsilon=0)([[1, 3], [10, 50]])
    Tensor([[-1.,  1.],
            [-1.,  1.]], dtype=float32)
    """

    def call(self, x: Tensor) -> Tensor:
        x = self._checked(x)
        return self._scaled_and_shifted(self._standardized(x, self._axes(x.shape)))


class GroupNormalization(_Normalization):
    """Normalises each example's `groups` of neighbouring channels, each over all its positions.

    The channels lie along `axis`, and -1 groups means one for each. Masked steps count too.

    >>> tf.layers.group_normalization(groups=2, epsilon=0)([[1, 3, 50, 10]])
    Tensor([[-1.,  1.,  1., -1.]], dtype=float32)
    """

    def __init__(self, groups: int = 32, axis: int = -1, **common: Any) -> None:
        op = "group_normalization"
        super().__init__(as_int(axis, "axis", op), **common)
        self.groups = as_int(groups, "groups", op)
        if self.groups < 1 and self.groups != -1:
            raise bad_argument(op, "groups", "be at least 1, or -1 for one a channel", groups)

    def build(self, input_shape: PartialShape) -> None:
        (axis,) = self._axes(input_shape)
        if axis == 0:
            raise bad_argument(self.name, "axis", "not be the batch's", self.axis)
        if (channels := known_size(self, input_shape, axis)) % self.groups:
            raise bad_argument(self.name, "groups", f"divide the {channels} channels", self.groups)
        super().build(input_shape)

    def call(self, x: Tensor) -> Tensor:
        x = self._checked(x)
        (axis,), (channels,) = self._axes(x.shape), self._sizes
        groups = channels if self.groups == -1 else self.groups
        grouped = x.reshape([*x.shape[:axis], groups, channels // groups, *x.shape[axis + 1 :]])
        within = tuple(other for other in range(1, grouped.rank) if other != axis)
        return self._scaled_and_shifted(self._standardized(grouped, within).reshape(x.shape))


class RMSNormalization(_AlongAxes):
    """x / sqrt(mean(x * x) + epsilon) * scale: a `LayerNormalization` that shifts nothing.

    Without `keep_mask`, the layers that follow take every step as real.

    >>> tf.layers.rms_normalization()([[1, 7]])
    Tensor([[0.2, 1.4]], dtype=float32)
    """

    def __init__(
        self, axis: Ints = -1, epsilon: float = 1e-6, *, keep_mask: bool = True, **common: Any
    ) -> None:
        super().__init__(axis, epsilon, **common)
        self.supports_masking = self.keep_mask = as_flag(keep_mask, "keep_mask", self.name)

    def build(self, input_shape: PartialShape) -> None:
        super().build(input_shape)
        self.scale = self.add_weight("scale", self._sizes, initializer="ones")

    def call(self, x: Tensor) -> Tensor:
        x = self._checked(x)
        mean_square = x.square().mean(self._axes(x.shape), True)
        scale: Tensor = self._lined_up(x, self.scale)[0]
        return x * (mean_square + self.epsilon).rsqrt() * scale
