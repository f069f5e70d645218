"""What is exported: a model of either kind or a function, as a function of example tensors."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from minitf.codegen.capturing import Export, capture
from minitf.core import trees
from minitf.core.convert import as_numeric, as_tensor
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.io.graph.feeding import as_input, by_name
from minitf.io.graph.graph import PartialShape
from minitf.io.graph_model import GraphModel
from minitf.io.metadata import labels_of
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import one_or_list
from minitf.layers.models.model import Model
from minitf.layers.training.batches import as_inputs


@dataclasses.dataclass
class Subject:
    owner: Any  # the model or the function that the user gave
    function: Callable[..., Any]
    examples: list[Any]
    input_names: Sequence[str] = ()  # these three are empty unless it is a model that says
    output_names: Sequence[str] = ()
    declared_shapes: Sequence[PartialShape] = ()

    @property
    def weights(self) -> Mapping[str, Tensor]:
        if isinstance(self.owner, GraphModel):
            return self.owner.weights
        return {w.name: w for w in self.owner.weights} if isinstance(self.owner, Layer) else {}

    def captured(self, examples: Sequence[Any]) -> Export:
        f = self.owner
        weights = f.weights if isinstance(f, GraphModel) else {}  # a variable has its own name
        captured = capture(self.function, examples, weights, self.input_names)
        captured.title = str(getattr(f, "name", None) or getattr(f, "__name__", type(f).__name__))
        captured.labels = labels_of(f)
        return captured


def subject_of(f: Callable[..., Any], examples: Any, takes_text: bool) -> Subject:
    if isinstance(f, Model):
        inputs = _copies(as_inputs(f, examples, "export"), _is_single(f), takes_text)
        return Subject(
            f,
            lambda *xs: f(one_or_list([*xs]), training=False),
            inputs,
            [x.name for x in f.inputs],
            [y._connection.layer.name for y in f.outputs],
            [x.shape for x in f.inputs] or [(None, *x.shape[1:]) for x in inputs],
        )
    if isinstance(f, GraphModel):
        feeds = _graph_inputs(f, examples)
        dtypes = [x.dtype for x in f.inputs] + [w.dtype for w in f.weights.values()]
        return Subject(
            f,
            lambda *xs: f.predict(dict(zip(feeds, xs))),
            _copies(feeds.values(), "float64" not in dtypes, takes_text),
            list(feeds),
            [y.name for y in f.outputs],
            [x.shape for x in f.inputs if x.name in feeds],
        )
    is_several = isinstance(examples, tuple) or (
        isinstance(examples, list) and trees.is_branch(examples)
    )
    is_single = isinstance(f, Layer) and _is_single(f)
    return Subject(f, f, _copies(examples if is_several else [examples], is_single, takes_text))


def _graph_inputs(model: GraphModel, examples: Any) -> dict[str, Tensor]:
    """By name, in the model's order."""
    given = by_name(examples, model.inputs, "export", "example_inputs")
    declared = {info.name: info for info in model.inputs}
    if unknown := [name for name in given if name not in declared]:
        must = f"name inputs among {list(declared)}"
        raise bad_argument("export", "example_inputs", must, repr(unknown[0]))
    return {n: as_input(given[n], info, "export") for n, info in declared.items() if n in given}


def _is_single(layer: Layer) -> bool:
    """Whether nothing in it asks for float64."""
    inputs = layer.inputs if isinstance(layer, Model) else []
    parts: list[Any] = [layer, *inputs, *layer.weights]
    return all(part.dtype != "float64" for part in parts)


def _copies(examples: Iterable[Any], is_single: bool, takes_text: bool) -> list[Any]:
    """A new tensor for each, so that none is taken for another, or for a constant.

    A float32 model takes float32, even if its example is float64, as `np.zeros` is.
    """

    def copy(x: Any) -> Tensor:
        tensor = (as_tensor if takes_text else as_numeric)(x, "example_inputs", "export")
        return tensor.cast("float32") if is_single and tensor.dtype == "float64" else tensor.clone()

    return [trees.map_leaves(copy, example) for example in examples]
