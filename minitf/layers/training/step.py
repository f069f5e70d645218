"""One batch: run the model, add up its losses, and perhaps take a step down them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from minitf.core import boundary
from minitf.core.errors import bad_argument
from minitf.core.tape import Tape
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.layers.base.symbolic import as_list, one_or_list
from minitf.layers.models.network import Network
from minitf.layers.settings.logits import notes
from minitf.layers.settings.metrics import ratio
from minitf.layers.training.batches import Examples
from minitf.layers.training.objectives import Objective
from minitf.support.weak import WeakMap
from minitf.train import Optimizer

# What adds up over batches, mostly as (total, count): the penalties, each loss, then each metric.
Sums: TypeAlias = list[Sequence[float]]


def added(a: Sums, b: Sums) -> Sums:
    return [[x + y for x, y in zip(left, right)] for left, right in zip(a, b)] if a else b


def distinct(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number."""
    found: list[str] = []
    for name in names:
        candidates = [name, *(f"{name}_{i + 2}" for i in range(len(found)))]
        found.append(next(candidate for candidate in candidates if candidate not in found))
    return found


class Stepper:
    """What a compiled model needs at every batch, worked out beforehand."""

    def __init__(self, objectives: list[Objective]) -> None:
        self.objectives = objectives
        self.outputs = [objective.output for objective in objectives]
        if len(objectives) == 1:
            names = [metric.name for metric in objectives[0].metrics]
        else:
            names = [f"{output}_loss" for output in self.outputs]
            names += [f"{o.output}_{metric.name}" for o in objectives for metric in o.metrics]
        self.names = distinct(["loss", *names])
        metrics = [metric for objective in objectives for metric in objective.metrics]
        self._results = [metric.pooled.result if metric.pooled else ratio for metric in metrics]
        self._graph: object = None  # the model's calls, as of the last `survey`
        self._read: set[Tensor] = set()  # the variables that the last step read

    def survey(self, model: Network) -> None:
        """Walk the layers for their weights, which is too slow to do at every step."""
        records = model._weight_records()
        self._graph = model._calls
        self._variables = [record.variable for record in records]
        self._statistics = [record.variable for record in records if not record.learned]
        self._regularizers = [(r.regularizer, r.variable) for r in records if r.regularizer]
        self._constraints = {r.variable: r.constraint for r in records if r.constraint}

    def results(self, sums: Sums) -> list[float]:
        """A number for each of `names`."""
        count = len(self.objectives)
        penalty, *losses = [ratio(*pair) for pair in sums[: count + 1]]
        total = penalty + sum([o.weight * loss for o, loss in zip(self.objectives, losses)])
        metrics = [result(*each) for result, each in zip(self._results, sums[count + 1 :])]
        return [total, *losses, *metrics] if count > 1 else [total, *metrics]

    def test(self, model: Network, examples: Examples, batch_size: int, op: str) -> list[float]:
        """The `results` for all the examples. Nothing is learned."""
        sums: Sums = []
        for batch in examples.batches(batch_size):
            sums = added(sums, self._forward(model, batch, None, op, survey=not sums)[1])
        return self.results(sums)

    def train(self, model: Network, optimizer: Optimizer, batch: Examples, op: str) -> Sums:
        """Take one step, or else change nothing."""
        if self._graph is not model._calls:
            self.survey(model)
        statistics = [(variable, variable.clone()) for variable in self._statistics]
        steps = optimizer.iterations
        try:
            with Tape(watch_variables=True) as tape:
                loss, sums = self._forward(model, batch, tape, op)
            found = tape.backward([(loss, boundary.constant_slope(loss, 1))])
            gradients: dict[Variable, Tensor] = {v: found[v] for v in self._variables if v in found}
            if not gradients:
                raise ValueError(
                    f"{op}: the loss depends on no trainable weight of {model.name!r}. Either "
                    "every layer is frozen, or the loss has no gradient."
                )
            optimizer._step(gradients, self._constraints)
        except BaseException:
            if optimizer.iterations == steps:  # running averages moved on the way forward
                for variable, value in statistics:
                    variable.assign(value)
            raise
        return sums

    def _forward(
        self, model: Network, batch: Examples, tape: Tape | None, op: str, survey: bool = False
    ) -> tuple[Tensor, Sums]:
        outside, notes.current = notes.current, WeakMap()
        try:
            outputs = as_list(model(one_or_list(batch.inputs), training=tape is not None))
            # However layers come, go or freeze, it shows in which variables the tape saw read.
            if survey or (tape is not None and tape.sources.keys() != self._read):
                self.survey(model)
                self._read = set(tape.sources if tape else ())
            return self._judge(outputs, batch, model._added_losses, op)
        finally:
            notes.current = outside

    def _judge(
        self, outputs: list[Tensor], batch: Examples, penalties: list[Tensor], op: str
    ) -> tuple[Tensor, Sums]:
        if len(outputs) != len(self.objectives):
            must = f"be a list with an entry for each of the model's {len(outputs)} outputs"
            raise bad_argument("compile", "loss", must, len(self.objectives))
        terms: list[Any] = [penalty.sum() for penalty in penalties]
        for regularizer, variable in self._regularizers:
            terms.append(regularizer(variable))
        sums: Sums = [(sum(map(Tensor.item, terms)) * batch.size, batch.size)]
        scores: Sums = []
        each = zip(self.objectives, outputs, batch.labels, batch.weights)
        for objective, output, y, weights in each:
            pair = objective.pair(y, output, op)
            loss, count = objective.cost(*pair, weights)
            terms.append(loss if objective.weight == 1 else loss * objective.weight)
            sums.append((loss.item() * count, count))
            scores += objective.sums(*pair)
        return sum(terms[1:], terms[0]), sums + scores
