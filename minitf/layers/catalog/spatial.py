"""What the layers for sequences, images and volumes share: a batch, spatial axes and channels."""

from __future__ import annotations

from typing import Any, ClassVar

from minitf.backends.interface import Shape
from minitf.core.arguments import as_choice, as_ints
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.ops.nn.window_geometry import LIMIT
from minitf.ops.shape.shapes import move_axis


class Spatial(Layer):
    """A subclass sees only [batch, spatial axes, channels], whatever the `data_format`."""

    _rank: ClassVar[int]  # how many axes are spatial

    def __init__(self, *, data_format: str | None = None, **common: Any) -> None:
        super().__init__(**common)
        self.data_format = as_data_format(data_format, type(self).__name__)

    def _transform(self, x: Tensor) -> Tensor:
        """The output, with the channels last, as they are in `x`."""
        raise NotImplementedError

    def _output_length(self, axis: int, length: int) -> int:
        """What becomes of the length of a spatial axis. The first of them is axis 0."""
        raise NotImplementedError

    def _output_channels(self, channels: int | None) -> int | None:
        return channels

    def call(self, x: Tensor) -> Tensor:
        self.compute_output_shape(shape_of(self, x))  # which refuses a shape that does not fit
        if self.data_format == "channels_last":
            return self._transform(x)
        return move_axis(self._transform(move_axis(x, 1, -1)), -1, 1)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        batch, lengths, channels = self._split_shape(input_shape)
        new = [n if n is None else self._output_length(axis, n) for axis, n in enumerate(lengths)]
        if any(length is not None and length < 1 for length in new):
            must = "be large enough to leave some output"
            raise bad_argument(self.name, "x", must, f"shape {tuple(input_shape)}")
        return self._join_shape(batch, tuple(new), self._output_channels(channels))

    def _split_shape(self, shape: PartialShape) -> tuple[int | None, PartialShape, int | None]:
        """The batch, the spatial lengths and the channels."""
        shape = checked_shape(self, shape, self._rank + 2)
        if self.data_format == "channels_last":
            return shape[0], shape[1:-1], shape[-1]
        return shape[0], shape[2:], shape[1]

    def _join_shape(
        self, batch: int | None, lengths: PartialShape, channels: int | None
    ) -> PartialShape:
        last = self.data_format == "channels_last"
        return (batch, *lengths, channels) if last else (batch, channels, *lengths)

    def _per_axis(self, value: Any, name: str, minimum: int = 1) -> Shape:
        return per_axis(value, self._rank, name, type(self).__name__, minimum)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if self._rank == 1 and self.data_format == "channels_last":
            del config["data_format"]  # several of Keras's layers for sequences have no such key
        return config


def per_axis(value: Any, rank: int, name: str, op: str, minimum: int = 1) -> Shape:
    """An integer for each of `rank` spatial axes, from one for each or one for all."""
    sizes = as_ints(value, name, op, minimum)
    if len(sizes) not in (1, rank) or max(sizes) >= LIMIT:
        raise bad_argument(op, name, f"be one int32, or one for each spatial axis ({rank})", value)
    return sizes * (rank // len(sizes))


def as_data_format(given: Any, op: str) -> str:
    """Keras's spelling, from its own or TensorFlow.js's. None puts the channels last."""
    if given is None or given == "channelsLast":
        return "channels_last"
    given = "channels_first" if given == "channelsFirst" else given
    return as_choice(given, ("channels_last", "channels_first"), "data_format", op)


def window_count(length: int, span: int, stride: int, padding: str) -> int:
    """How many places a window takes. With padding, it starts at every stride."""
    starts = length - span + 1 if padding == "valid" else length
    return -(-starts // stride)
