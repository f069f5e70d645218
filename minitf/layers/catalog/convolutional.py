"""Convolutions as layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from minitf.core.arguments import Ints, as_choice, as_int
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import known_size
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.base.weights import configured_weight
from minitf.layers.catalog.affine import Affine
from minitf.layers.catalog.spatial import Spatial, window_count
from minitf.ops.nn import convolution
from minitf.ops.nn.window_geometry import DATA_FORMATS
from minitf.ops.shape.joining import concat


class SlidingAffine(Spatial, Affine):
    """A kernel that slides over the spatial axes, then a bias and an activation."""

    def __init__(
        self,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        *,
        dilation_rate: Ints = 1,
        groups: int = 1,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        kind = type(self).__name__
        self.kernel_size = self._per_axis(kernel_size, "kernel_size")
        self.strides = self._per_axis(strides, "strides")
        self.dilation_rate = self._per_axis(dilation_rate, "dilation_rate")
        paddings = ("valid", "same", "causal") if self._rank == 1 else ("valid", "same")
        self.padding = as_choice(padding, paddings, "padding", kind)
        self.groups = as_int(groups, "groups", kind, minimum=1)
        if self.groups > 1 and not isinstance(self, _Conv):
            raise bad_argument(kind, "groups", "be 1", groups)

    def _convolve(self, x: Tensor) -> Tensor:
        """The linear part, with the channels last."""
        raise NotImplementedError

    def _transform(self, x: Tensor) -> Tensor:
        return self._convolve(x) if self.bias is None else self._convolve(x) + self.bias

    def call(self, x: Tensor) -> Tensor:
        # In the caller's format, since Keras's softmax takes the last axis whatever it holds.
        return self.activation(super().call(x))

    def _span(self, axis: int) -> int:
        """How far the kernel reaches, with its gaps."""
        return (self.kernel_size[axis] - 1) * self.dilation_rate[axis] + 1

    def _output_length(self, axis: int, length: int) -> int:
        return window_count(length, self._span(axis), self.strides[axis], self.padding)

    def _input_channels(self, shape: PartialShape) -> int:
        """The channels of the input, which have to be known, and the same from call to call."""
        axis = -1 if self.data_format == "channels_last" else 1
        channels = known_size(self, shape, axis, self._rank + 2)
        if not self.built:
            self._channels = channels
        elif channels != self._channels:
            raise bad_argument(self.name, "x", f"have {self._channels} channels", f"shape {shape}")
        return channels

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        self._input_channels(input_shape)
        return super().compute_output_shape(input_shape)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if self.groups == 1:
            del config["groups"]  # which only some of Keras's convolutions take
        return config


class _Conv(SlidingAffine):
    _op: ClassVar[Callable[..., Tensor]]

    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        **common: Any,
    ) -> None:
        super().__init__(kernel_size, strides, padding, **common)
        self.filters = as_int(filters, "filters", type(self).__name__, minimum=1)
        if self.filters % self.groups:
            raise bad_argument(type(self).__name__, "groups", f"divide {filters}", self.groups)

    def _output_channels(self, channels: int | None) -> int:
        return self.filters

    def build(self, input_shape: PartialShape) -> None:
        channels = self._input_channels(input_shape)
        if channels % self.groups:
            must = f"have channels that divide into {self.groups} groups"
            raise bad_argument(self.name, "x", must, f"shape {input_shape}")
        shape = [*self.kernel_size, channels // self.groups, self.filters]
        self.kernel = configured_weight(self, "kernel", shape)
        self._add_bias(self.filters)

    def _convolve(self, x: Tensor) -> Tensor:
        if self.groups == 1:
            return self._one_group(x, self.kernel)
        if self._rank == 2 and self.kernel.shape[2] == 1:  # a group for each channel, all at once
            kernel = self.kernel.reshape([*self.kernel_size, self.groups, -1])
            return convolution.depthwise_conv2d(
                x, kernel, self.strides, self.padding, dilations=self.dilation_rate
            )
        groups = zip(x.split(self.groups, -1), self.kernel.split(self.groups, -1))
        return concat([self._one_group(*group) for group in groups], -1)

    def _one_group(self, x: Tensor, kernel: Tensor) -> Tensor:
        causal = self.padding == "causal"  # all the zeros go first, so no step sees a later one
        pad = [(0, 0), (self._span(0) - 1, 0), (0, 0)] if causal else self.padding
        data_format = DATA_FORMATS[self._rank][0]
        return type(self)._op(x, kernel, self.strides, pad, data_format, self.dilation_rate)


class Conv1D(_Conv):
    """`Conv2D` for sequences. With "causal" padding, no output depends on a later step.

    >>> layer = tf.layers.conv1d(1, 2, padding="causal", kernel_initializer="ones")
    >>> layer([[[1], [2], [4]]]).flatten()
    Tensor([1., 3., 6.], dtype=float32)
    """

    _rank, _op = 1, convolution.conv1d


class Conv2D(_Conv):
    """Slides `filters` kernels over images, then adds a bias and applies an `activation`.

    `padding` is "valid" or "same", and `dilation_rate` is the step between a kernel's taps. With
    `groups`, the channels are split into that many parts, each with its own share of the filters.

    >>> layer = tf.layers.conv2d(filters=8, kernel_size=3, activation="relu")
    >>> layer(tf.ones([1, 28, 28, 1])).shape, layer.kernel.shape
    ((1, 26, 26, 8), (3, 3, 1, 8))
    """

    _rank, _op = 2, convolution.conv2d


class Conv3D(_Conv):
    """`Conv2D` for volumes.

    >>> tf.layers.conv3d(filters=2, kernel_size=3)(tf.ones([1, 4, 5, 6, 1])).shape
    (1, 2, 3, 4, 2)
    """

    _rank, _op = 3, convolution.conv3d
