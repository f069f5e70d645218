"""A graph of ops from a file, as a function of tensors."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.io.graph.choosing import chosen_weights
from minitf.io.graph.feeding import as_input, by_name
from minitf.io.graph.graph import Graph, TensorInfo
from minitf.io.graph.loops import counting_passes
from minitf.io.graph.schedule import Schedule
from minitf.io.graph.tensor_list import TensorList
from minitf.program.jit import Jitted
from minitf.runtime.memory import keep
from minitf.support.javascript import javascript_names
from minitf.support.text import encodable

MAX_SCHEDULES = 16  # one for each choice of inputs and outputs
MAX_UNROLLED_PASSES = 2000  # a program has no loops, so a longer run is not worth compiling


class _Function:
    """One way to run a graph, from some of its values to others."""

    def __init__(self, graph: Graph, fed: Sequence[str], outputs: Sequence[str]) -> None:
        self.schedule = Schedule(graph.producers, fed, outputs)
        if missing := [name for name in self.schedule.captured if name not in graph.weights]:
            raise ValueError(f"the outputs depend on inputs that are not given: {missing}")
        self.weights = [graph.weights[name] for name in self.schedule.captured]
        self.may_compile = self.schedule.may_compile
        self.first_part = () if self.may_compile else self.schedule.compilable_part()

    def run(self, *inputs: Tensor) -> list[Any]:
        with counting_passes() as passes:
            results = self.schedule.run(*inputs, *self.weights)
        self.may_compile &= passes.count <= MAX_UNROLLED_PASSES
        # Views of their own, so that disposing of an output cannot harm a weight or an input.
        return [_cloned(result) for result in results]


def _cloned(value: Any) -> Any:
    if isinstance(value, TensorList):
        return [x.clone() for x in value]
    return value.clone() if isinstance(value, Tensor) else value


@javascript_names
class GraphModel:
    """A graph of ops. `tf.load_model` makes one from an ONNX file, or a converted TensorFlow graph.

    `inputs` and `outputs` list the name, shape and dtype of each. The graph runs as ordinary ops,
    so `tf.grad` sees through it, and from the third call with the same shapes it runs compiled.

    >>> nodes = [
    ...     {"name": "x", "op": "Placeholder"},
    ...     {"name": "w", "op": "Const"},
    ...     {"name": "y", "op": "Mul", "input": ["x", "w"]},
    ... ]
    >>> model = tf.GraphModel({"modelTopology": {"node": nodes}}, {"w": tf.scalar(3.0)})
    >>> model.predict([1.0, 2.0])
    Tensor([3., 6.], dtype=float32)
    >>> tf.grad(model)(5.0)
    Tensor(3., dtype=float32)
    """

    def __init__(self, document: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        from minitf.io.tensorflow.reading import read_graph  # slow, and no other format needs it

        self.__setstate__({"_graph": read_graph(document, weights)})

    @classmethod
    def _of(cls, graph: Graph) -> Self:
        model = cls.__new__(cls)
        model.__setstate__({"_graph": graph})
        return model

    def __getstate__(self) -> dict[str, Any]:
        derived = ("_function", "_run_compiled")
        state = {key: value for key, value in vars(self).items() if key not in derived}
        weights = dict(self.weights)  # so that a shallow copy chooses its own to train
        return state | {"_graph": dataclasses.replace(self._graph, weights=weights)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._graph: Graph = state["_graph"]
        self.inputs, self.outputs = self._graph.inputs, self._graph.outputs
        #: What the files say about the model, such as the labels of its outputs.
        self.metadata: dict[str, Any] = {}
        vars(self).update(state)
        for weight in self._graph.weights.values():
            keep(weight)
        self._outputs = tuple(info.source for info in self.outputs)
        self._forget_functions()
        # Now, so that an input which the signature lacks is found at load.
        self._function(tuple(info.source for info in self.inputs), self._outputs)

    def _forget_functions(self) -> None:
        make = functools.partial(_Function, self._graph)
        self._function = functools.lru_cache(MAX_SCHEDULES)(make)
        self._run_compiled = Jitted(_Function.run, is_ours=True)  # a function never changes

    @property
    def weights(self) -> Mapping[str, Tensor]:
        """The graph's constants, by name. Those that were made trainable are variables."""
        announce_settings(self, "_function")  # which `make_trainable` replaces
        return MappingProxyType(self._graph.weights)

    @property
    def trainable_variables(self) -> list[Variable]:
        """The weights that training changes. There are none until `make_trainable`."""
        return [w for w in self.weights.values() if isinstance(w, Variable) and w.trainable]

    def make_trainable(
        self, names: str | Sequence[str] | Callable[[str], bool] = "*"
    ) -> list[Variable]:
        """Turn some weights into variables, which any optimizer can step. Returns those.

        Give names, patterns such as "classifier.*", or a function of a name. A pattern or a
        function passes over integers, single numbers and batch norm's running averages.

        >>> nodes = [
        ...     {"name": "x", "op": "Placeholder"},
        ...     {"name": "w", "op": "Const"},
        ...     {"name": "y", "op": "Mul", "input": ["x", "w"]},
        ... ]
        >>> model = tf.GraphModel({"modelTopology": {"node": nodes}}, {"w": tf.ones([2])})
        >>> model.make_trainable("w")
        [Variable([1., 1.], dtype=float32, name='w')]
        >>> tf.train.sgd(0.5).minimize(lambda: model([1, 4]).sum())
        >>> model.predict([1, 1])
        Tensor([ 0.5, -1. ], dtype=float32)
        """
        weights, variables = self._graph.weights, []
        for name in chosen_weights(self._graph, names, "make_trainable"):
            weight = weights[name]
            variable = weight if isinstance(weight, Variable) else Variable(weight, name=name)
            weights[name], variable.trainable = variable, True
            variables.append(variable)
        self._forget_functions()
        return variables

    def predict(self, x: Any) -> Any:
        """Run the graph. The result is one tensor, or a list in the order of `outputs`.

        x is one tensor or array, a list in the order of `inputs`, or a dict by name.
        """
        results = self._run(self._feeds(x, "predict"), self._outputs)
        return results[0] if len(results) == 1 else results

    __call__ = predict

    def execute(self, x: Any, outputs: str | Sequence[str] | None = None) -> Any:
        """Compute any values, such as "name" or "name:1": a tensor for a name, a list for a list.

        Only the nodes that they depend on run. A dict x may give values to inner nodes too.
        """
        if outputs is None:
            return self.predict(x)
        names = [outputs] if isinstance(outputs, str) else outputs
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            must = "be a name or a list of names"
            raise bad_argument("execute", "outputs", must, describe(outputs), TypeError)
        wanted = tuple(self._find(name, self.outputs, "execute: 'outputs'") for name in names)
        results = self._run(self._feeds(x, "execute"), wanted)
        return results[0] if isinstance(outputs, str) else results

    def summary(self, print_fn: Callable[[str], object] | None = None) -> None:
        """Print the inputs, outputs, ops and weight count, or hand each line to `print_fn`."""
        if print_fn is not None and not callable(print_fn):
            raise bad_argument("summary", "print_fn", "be a function", print_fn, TypeError)
        lines = []
        for kind, infos in (("Input", self.inputs), ("Output", self.outputs)):
            for info in infos:
                shape = "of any shape" if info.shape is None else info.shape
                lines.append(f"{kind} {info.name!r}: {info.dtype or 'any dtype'} {shape}")
        counts = self._graph.op_counts.most_common()
        lines.append("Ops: " + ", ".join(f"{op} x {count}" for op, count in counts))
        total = sum(weight.size for weight in self.weights.values())
        lines.append(f"Weights: {total:,} values in {len(self.weights):,} tensors")
        for line in lines:
            if print_fn is None:
                print(encodable(line))
            else:
                print_fn(line)

    def __repr__(self) -> str:
        inputs, outputs = ([info.name for info in infos] for infos in (self.inputs, self.outputs))
        return f"<GraphModel of {self._graph.op_counts.total()} nodes, from {inputs} to {outputs}>"

    def _run(self, feeds: dict[str, Tensor], outputs: tuple[str, ...]) -> list[Any]:
        announce_settings(self, "_function")  # or a caller's program would keep the old constants
        function = self._function(tuple(feeds), outputs)
        if part := function.first_part:
            values = self._run(feeds, part)
            if all(isinstance(value, Tensor) for value in values):
                feeds = feeds | dict(zip(part, values))
                function = self._function(tuple(feeds), outputs)
            else:  # a program can hand over nothing else
                function.first_part = ()
        run = self._run_compiled if function.may_compile else _Function.run
        return run(function, *feeds.values())

    def _find(self, name: str, infos: list[TensorInfo], reader: str) -> str:
        """The value with this name in the signature, or else in the graph."""
        for info in infos:
            if info.name == name:
                return info.source
        graph = self._graph
        for value in (name, name.removesuffix(":0")):
            is_input = any(info.source == value for info in self.inputs)
            if (is_input or value in graph.producers or value in graph.weights) and name[:1] != "^":
                return value
        raise ValueError(f"{reader} names {name!r}, which is not in the graph")

    def _feeds(self, x: Any, op: str) -> dict[str, Tensor]:
        """The argument x, as a checked tensor for each value that it gives."""
        declared = {info.source: info for info in self.inputs}
        feeds = {}
        for name, value in by_name(x, self.inputs, op).items():
            source = self._find(str(name), self.inputs, f"{op}: 'x'")
            producer = self._graph.producers.get(source)
            if source in feeds or (producer and len(producer.writes) > 1):
                raise bad_argument(op, "x", "name nodes with one output, once each", repr(name))
            info = declared.get(source) or TensorInfo(name, None, None, source)
            feeds[source] = as_input(value, info, op)
        return feeds
