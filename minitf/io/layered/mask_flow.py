"""Which mask reaches each layer of a model, here and in TensorFlow.js, found without running it.

Here a mask travels beside its tensor. TensorFlow.js also keeps the latest mask among the keywords
that it gives to every later layer, so one that has been dropped can come back, on any branch.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minitf import layers
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import Connection, PartialShape, SymbolicTensor, as_list
from minitf.layers.catalog.merging import Merge
from minitf.layers.catalog.recurrent import Recurrent
from minitf.layers.models.network import Network
from minitf.layers.operations.layer import Operation

# Our layers of these classes hand on a mask, and those of TensorFlow.js do not.
_DROP_THERE = (
    layers.LeakyReLU, layers.ELU, layers.ThresholdedReLU, layers.Softmax, layers.Rescaling,
)  # fmt: skip


class Mask(NamedTuple):
    """A step is real if it passes all the `tests`. Equal tests give equal masks."""

    tests: frozenset[Any]
    shape: PartialShape


class MaskedTensor(NamedTuple):
    """What is known of a tensor: where it comes from, its shape, and its mask in each library."""

    origin: Any
    shape: PartialShape
    here: Mask | None = None
    there: Mask | None = None
    dtype: str = "float32"


class Arrival(NamedTuple):
    """One call of a layer, with the mask that each library gives it."""

    model: Network
    layer: Layer
    inputs: list[MaskedTensor]
    keywords: dict[str, Any]
    here: Mask | None
    there: Mask | None
    beside: Sequence[MaskedTensor]  # the tensors among the keywords


def arrivals(model: Network) -> list[Arrival]:
    """Every call within `model`, however deep."""
    flow = _Flow()
    flow.through_model(model, [MaskedTensor(object(), x.shape) for x in model.inputs], {})
    return flow.arrivals


def recurrent_in(layer: Layer) -> Recurrent | None:
    """The layer itself if it is recurrent, or the forward half of a bidirectional one."""
    found = layer.forward_layer if isinstance(layer, layers.Bidirectional) else layer
    return found if isinstance(found, Recurrent) else None


def _unlike_any(shape: PartialShape) -> Mask:
    return Mask(frozenset([object()]), shape)


class _Flow:
    """`latest` stands for the keywords of TensorFlow.js. They are shared once they hold a mask."""

    def __init__(self) -> None:
        self.arrivals: list[Arrival] = []

    def through_model(
        self, model: Network, inputs: list[MaskedTensor], latest: dict[str, Mask | None]
    ) -> list[MaskedTensor]:
        known = {x: value._replace(there=None) for x, value in zip(model.inputs, inputs)}
        done: dict[Connection, list[MaskedTensor]] = {}
        for y in _in_its_order(model):
            call = y._connection
            given = [known[x]._replace(dtype=x.dtype) for x in as_list(call.inputs)]
            if any(x.there for x in given):
                latest["mask"] = given[0].there
            if call not in done:
                shapes = [output.shape for output in as_list(call.output)]
                beside = [known[x] for x in call.sources[len(given) :]]
                done[call] = self._call(
                    model, call.layer, given, call.keywords, shapes, latest, beside
                )
            known[y] = done[call][y._index]
        return [known[y]._replace(there=None) for y in model.outputs]

    def _call(
        self,
        model: Network,
        layer: Layer,
        inputs: list[MaskedTensor],
        keywords: dict[str, Any],
        shapes: list[PartialShape],
        latest: dict[str, Mask | None],
        beside: Sequence[MaskedTensor] = (),
    ) -> list[MaskedTensor]:
        x = inputs[0]
        if isinstance(explicit := keywords.get("mask"), SymbolicTensor):
            x = x._replace(here=_unlike_any(explicit.shape))
        self.arrivals.append(
            Arrival(model, layer, inputs, keywords, x.here, latest.get("mask"), beside)
        )
        if isinstance(layer, Network) and layer.inputs:
            return self.through_model(layer, inputs, latest or {})
        if isinstance(layer, layers.TimeDistributed):
            here = self._each_step(model, layer, x, shapes, latest)
            return [
                MaskedTensor(object(), shape, mask, x.there) for shape, mask in zip(shapes, here)
            ]
        mask, there = _merged(layer, inputs) if isinstance(layer, Merge) else _handed_on(layer, x)
        sequences = 2 if getattr(layer, "merge_mode", "") is None else 1  # the rest are states
        return [
            MaskedTensor(object(), shape, mask if i < sequences else None, there)
            for i, shape in enumerate(shapes)
        ]

    def _each_step(
        self,
        model: Network,
        layer: layers.TimeDistributed,
        x: MaskedTensor,
        shapes: list[PartialShape],
        latest: dict[str, Mask | None],
    ) -> list[Mask | None]:
        """Our mask for each output. The layer within sees every step as an example."""
        folded = x.here and _unlike_any((None, *x.here.shape[2:]))
        step = MaskedTensor(object(), (None, *x.shape[2:]), folded, dtype=x.dtype)
        shapes = [(None, *shape[2:]) for shape in shapes]
        masks: list[Mask | None] = []
        for y in self._call(model, layer.layer, [step], {}, shapes, latest):
            if y.here == folded or (y.here is None and folded and len(folded.shape) == 1):
                masks.append(x.here)
            else:
                masks.append(_unlike_any((*x.shape[:2], *(y.here.shape[1:] if y.here else ()))))
        return masks if layer.keep_mask else [None] * len(masks)


def _handed_on(layer: Any, x: MaskedTensor) -> tuple[Mask | None, Mask | None]:
    """The mask of the layer's output, here and there."""
    if isinstance(layer, layers.Embedding):
        made = Mask(frozenset([x.origin]), x.shape) if layer.mask_zero else None
        return made, made
    if isinstance(layer, layers.Masking):
        made = Mask(frozenset([(x.origin, layer.mask_value)]), x.shape[:-1])
        return made, made
    if recurrent := recurrent_in(layer):
        here = x.here if recurrent.keep_mask else None
        return (here, x.there) if recurrent.return_sequences else (None, None)
    if isinstance(layer, layers.Attention):
        return x.here, None
    if isinstance(layer, Operation):
        return x.here if layer.keep_mask else None, None
    if type(layer).compute_mask is not Layer.compute_mask:  # a rule of the user's own
        made = _unlike_any(x.shape[:-1])
        return made, made
    if layer.supports_masking:
        return x.here, None if isinstance(layer, _DROP_THERE) else x.there
    return None, None


def _merged(layer: Any, inputs: list[MaskedTensor]) -> tuple[Mask | None, Mask | None]:
    if isinstance(layer, layers.Dot):
        return None, None
    here, there = [x.here for x in inputs], [x.there for x in inputs]
    if isinstance(layer, layers.Concatenate):
        axis = layer.axis % len(inputs[0].shape)
        return _joined(here, layer.mask_mode, axis), _joined(there, "all", axis)
    drops = layer.mask_mode == "any" and not all(here)
    # TensorFlow.js looks at the first input alone, and gives its mask an axis too many.
    spoilt = there[0] and _unlike_any((1, *there[0].shape))
    return None if drops else _joined(here, layer.mask_mode), spoilt


def _joined(masks: list[Mask | None], mode: str, axis: int | None = None) -> Mask | None:
    if not (given := [mask for mask in masks if mask]):
        return None
    shape = given[0].shape
    if axis is not None and axis < len(shape):
        return Mask(frozenset([(axis, *masks)]), (None,) * len(shape))
    if mode == "any" and len(set(masks)) > 1:
        return _unlike_any(shape)
    return Mask(frozenset().union(*(mask.tests for mask in given)), shape)


def _in_its_order(model: Network) -> Iterator[SymbolicTensor]:
    """The tensors as TensorFlow.js computes them: depth first, from a layer's last input."""
    done, pending = set(model.inputs), model.outputs[::-1]
    while pending:
        if waiting := [x for x in pending[-1]._connection.sources if x not in done]:
            pending += waiting
        elif (y := pending.pop()) not in done:
            done.add(y)
            yield y
