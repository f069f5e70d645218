"""An LSTM for sequences of images: its states are images, and its products are convolutions."""

from __future__ import annotations

from typing import Any

from minitf.core.arguments import Ints, as_choice, as_int
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.catalog.cells import LSTMCell
from minitf.layers.catalog.recurrent import OwnCell
from minitf.layers.catalog.spatial import as_data_format, per_axis, window_count
from minitf.ops.nn.convolution import conv2d

_OP = "conv_lstm2d"
_KERAS_DEFAULTS: dict[str, Any] = {
    "recurrent_activation": "sigmoid",
    "kernel_initializer": "glorot_uniform",
    "unit_forget_bias": True,
}


class ConvLSTM2DCell(LSTMCell):
    """An `LSTMCell` with a convolution in place of each matrix product, and Keras's defaults.

    `strides`, `padding` and `dilation_rate` are for the input. The states keep their size.

    >>> zeros = tf.zeros([5, 6, 6, 4])
    >>> output, h, c = tf.layers.conv_lstm2d_cell(4, 3)([tf.ones([5, 8, 8, 1]), zeros, zeros])
    >>> c.shape
    (5, 6, 6, 4)
    """

    _step_rank = 4

    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        *,
        data_format: str | None = None,
        dilation_rate: Ints = 1,
        **common: Any,
    ) -> None:
        self.filters = as_int(filters, "filters", _OP, minimum=1)
        super().__init__(self.filters, **_KERAS_DEFAULTS | common)
        self._window = self.kernel_size = per_axis(kernel_size, 2, "kernel_size", _OP)
        self.strides = per_axis(strides, 2, "strides", _OP)
        self.dilation_rate = per_axis(dilation_rate, 2, "dilation_rate", _OP)
        self.padding = as_choice(padding, ("valid", "same"), "padding", _OP)
        self.data_format = as_data_format(data_format, _OP)
        self._feature_axis = -1 if self.data_format == "channels_last" else -3

    def _convolve(self, x: Tensor, kernel: Tensor, strides: Ints, pad: str, gaps: Ints) -> Tensor:
        layout = "NHWC" if self._feature_axis == -1 else "NCHW"
        return conv2d(x, kernel, strides, pad, layout, gaps)

    def _project(self, x: Tensor) -> Tensor:
        frames = x.reshape([x.shape[0] * x.shape[1], *x.shape[2:]])
        y = self._convolve(frames, self.kernel, self.strides, self.padding, self.dilation_rate)
        if self.bias is not None:
            y = y + (self.bias if self._feature_axis == -1 else self.bias.reshape([-1, 1, 1]))
        return y.reshape(x.shape[:2] + y.shape[1:])

    def _recall(self, h: Tensor, recurrent_kernel: Tensor) -> Tensor:
        return self._convolve(h, recurrent_kernel, 1, "same", 1)

    def _output_shape(self, step: PartialShape) -> PartialShape:
        is_last = self._feature_axis == -1
        sides = zip(
            step[1:3] if is_last else step[2:], self.kernel_size, self.dilation_rate, self.strides
        )
        new = [
            None
            if length is None
            else window_count(length, (size - 1) * gap + 1, stride, self.padding)
            for length, size, gap, stride in sides
        ]
        if any(length is not None and length < 1 for length in new):
            must = "have images large enough to leave some output"
            raise bad_argument(self.name, "x", must, f"steps of shape {tuple(step)}")
        return (step[0], *new, self.filters) if is_last else (step[0], self.filters, *new)

    def _state_shapes(self, step: PartialShape) -> list[PartialShape]:
        return [self._output_shape(step)] * 2

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key != "units"}


class ConvLSTM2D(OwnCell):
    """A recurrent layer of a `ConvLSTM2DCell`, for (batch, steps, height, width, channels).

    It takes the settings of that and of `RNN`.

    >>> layer = tf.layers.conv_lstm2d(filters=4, kernel_size=3, return_sequences=True)
    >>> layer(tf.ones([5, 2, 8, 8, 1])).shape
    (5, 2, 6, 6, 4)
    """

    _cell_class = ConvLSTM2DCell

    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        **settings: Any,
    ) -> None:
        self._start_with_cell(filters, kernel_size, strides, padding, **settings)

    @classmethod
    def _cell_settings(cls) -> list[str]:
        return [name for name in super()._cell_settings() if name != "units"]

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key != "units"}
