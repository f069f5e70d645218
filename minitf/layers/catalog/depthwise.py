"""Convolutions that filter each channel alone, which takes far fewer weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from minitf.core.arguments import Ints, as_int
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.base.weights import configured_weight
from minitf.layers.catalog.convolutional import SlidingAffine
from minitf.layers.settings import constraints, initializers, regularizers
from minitf.ops.nn import convolution

# These layers have no weight called kernel, though Keras 2 saves settings for one.
_KERNEL_SETTINGS = ("kernel_initializer", "kernel_regularizer", "kernel_constraint")


def _without_kernel(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in _KERNEL_SETTINGS}


class _Depthwise(SlidingAffine):
    def __init__(
        self,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        depth_multiplier: int = 1,
        *,
        depthwise_initializer: Any = "glorot_uniform",
        depthwise_regularizer: Any = None,
        depthwise_constraint: Any = None,
        **common: Any,
    ) -> None:
        kind = type(self).__name__
        for key in _KERNEL_SETTINGS:
            if (given := common.pop(key, None)) is not None:
                must = f"be given as {key.replace('kernel', 'depthwise')}"
                raise bad_argument(kind, key, must, repr(given))
        super().__init__(kernel_size, strides, padding, **common)
        self.depth_multiplier = as_int(depth_multiplier, "depth_multiplier", kind, minimum=1)
        self.depthwise_initializer = initializers.get(depthwise_initializer)
        self.depthwise_regularizer = regularizers.get(depthwise_regularizer)
        self.depthwise_constraint = constraints.get(depthwise_constraint)

    def _add_depthwise_kernel(self, input_shape: PartialShape) -> int:
        """Returns the number of channels that it gives."""
        channels = self._input_channels(input_shape)
        shape = [*self.kernel_size, channels, self.depth_multiplier]
        self.depthwise_kernel = configured_weight(self, "depthwise_kernel", shape, "depthwise")
        return channels * self.depth_multiplier

    def _filter_channels(self, x: Tensor) -> Tensor:
        if self._rank == 2:
            return convolution.depthwise_conv2d(
                x, self.depthwise_kernel, self.strides, self.padding, dilations=self.dilation_rate
            )
        # A sequence is an image of one row.
        causal = self.padding == "causal"
        pad = [(0, 0), (0, 0), (self._span(0) - 1, 0), (0, 0)] if causal else self.padding
        row, kernel = x.expand_dims(1), self.depthwise_kernel.expand_dims(0)
        strides, gaps = (1, *self.strides), (1, *self.dilation_rate)
        return convolution.depthwise_conv2d(row, kernel, strides, pad, dilations=gaps).squeeze(1)

    def get_config(self) -> dict[str, Any]:
        return _without_kernel(super().get_config())

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        return cls(**_without_kernel(config))


class DepthwiseConv2D(_Depthwise):
    """`Conv2D` with `depth_multiplier` filters for each channel, which see that channel alone.

    >>> layer = tf.layers.depthwise_conv2d(kernel_size=3, depth_multiplier=2)
    >>> layer(tf.ones([1, 8, 8, 3])).shape, layer.depthwise_kernel.shape
    ((1, 6, 6, 6), (3, 3, 3, 2))
    """

    _rank = 2

    def _output_channels(self, channels: int | None) -> int | None:
        return channels and channels * self.depth_multiplier

    def build(self, input_shape: PartialShape) -> None:
        self._add_bias(self._add_depthwise_kernel(input_shape))

    def _convolve(self, x: Tensor) -> Tensor:
        return self._filter_channels(x)


class _Separable(_Depthwise):
    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        *,
        pointwise_initializer: Any = "glorot_uniform",
        pointwise_regularizer: Any = None,
        pointwise_constraint: Any = None,
        **common: Any,
    ) -> None:
        super().__init__(kernel_size, strides, padding, **common)
        self.filters = as_int(filters, "filters", type(self).__name__, minimum=1)
        self.pointwise_initializer = initializers.get(pointwise_initializer)
        self.pointwise_regularizer = regularizers.get(pointwise_regularizer)
        self.pointwise_constraint = constraints.get(pointwise_constraint)

    def _output_channels(self, channels: int | None) -> int:
        return self.filters

    def build(self, input_shape: PartialShape) -> None:
        shape = [*[1] * self._rank, self._add_depthwise_kernel(input_shape), self.filters]
        self.pointwise_kernel = configured_weight(self, "pointwise_kernel", shape, "pointwise")
        self._add_bias(self.filters)


class SeparableConv1D(_Separable):
    """`SeparableConv2D` for sequences. With "causal" padding, no output depends on a later step.

    >>> layer = tf.layers.separable_conv1d(filters=16, kernel_size=3)
    >>> layer(tf.ones([1, 8, 3])).shape, layer.count_params()
    ((1, 6, 16), 73)
    """

    _rank = 1

    def _convolve(self, x: Tensor) -> Tensor:
        return convolution.conv1d(self._filter_channels(x), self.pointwise_kernel, 1, "valid")


class SeparableConv2D(_Separable):
    """`DepthwiseConv2D`, and then a 1 by 1 convolution that mixes the channels.

    >>> layer = tf.layers.separable_conv2d(filters=16, kernel_size=3)
    >>> layer(tf.ones([1, 8, 8, 3])).shape, layer.count_params()
    ((1, 6, 6, 16), 91)
    """

    _rank = 2

    def _convolve(self, x: Tensor) -> Tensor:
        return convolution.conv2d(self._filter_channels(x), self.pointwise_kernel, 1, "valid")
