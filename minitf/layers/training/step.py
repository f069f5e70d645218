"""One batch: run the model, add up its losses, and perhaps take a step down them.

A step goes from tensors to tensors and reads no number into Python, so that it can be compiled.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from minitf.core import boundary
from minitf.core.errors import bad_argument
from minitf.core.recorders import state
from minitf.core.scopes import pause_recording
from minitf.core.tape import Tape
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.layers.base.symbolic import as_list, one_or_list
from minitf.layers.settings.logits import notes
from minitf.layers.settings.metrics import Pooled, ratio
from minitf.layers.training.batches import Examples
from minitf.layers.training.objectives import Objective
from minitf.layers.training.own_steps import refuse_unused_methods
from minitf.layers.training.scores import Scores, Tally, mean_tally, read_number
from minitf.layers.training.spoilt import spoilt_step
from minitf.support.weak import WeakMap


class Measurements(NamedTuple):
    """What a step found, still as tensors."""

    penalties: list[Tensor]
    losses: list[tuple[Tensor, Tensor | int]]  # for each output that has one, a mean and its count
    metrics: list[Sequence[Tensor | int]]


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
        self.labelled = [objective.output for objective in objectives if objective.needs_labels]
        self._with_loss = [objective for objective in objectives if objective.loss is not None]
        names = [f"{o.output}_loss" for o in self._with_loss if len(self._with_loss) > 1]
        for objective in objectives:
            prefix = f"{objective.output}_" if len(objectives) > 1 else ""
            names += [prefix + metric.name for metric in objective.metrics]
        self.names = distinct(["loss", *names])
        self._pooled = [metric.pooled for o in objectives for metric in o.metrics]
        self._graph: object = None  # the model's outputs, as of the last `_find_weights`
        self._read: set[Tensor] = set()  # the variables that the last step read

    def _find_weights(self, model: Any) -> None:
        """Walk the layers for their weights, which is too slow to do at every step."""
        records = model._weight_records()
        self._graph = model.outputs
        self._variables = dict.fromkeys(record.variable for record in records)
        self._statistics = [record.variable for record in records if not record.learned]
        self._regularizers = [(r.regularizer, r.variable) for r in records if r.regularizer]
        self._constraints = {r.variable: r.constraint for r in records if r.constraint}

    def test(self, model: Any, batch: Examples, op: str) -> Measurements | Tensor:
        """Nothing is learned."""
        return self._forward(model, batch, None, op)[1]

    def train(self, model: Any, batch: Examples, op: str) -> Measurements | Tensor:
        """Take one step, or else change nothing."""
        if self._graph is not model.outputs or state.journal:  # a tracer must hear of every layer
            self._find_weights(model)
        statistics = [(variable, variable.clone()) for variable in self._statistics]
        optimizer = model.optimizer
        with pause_recording():  # the count is only for the `except` below
            steps = optimizer.iterations
        try:
            with Tape(watch_variables=True) as tape:
                loss, measured, read_by_model = self._forward(model, batch, tape, op)
            found = tape.backward([(loss, boundary.constant_derivative(loss, 1))])
            self._require_owned(model, [v for v in read_by_model if v in found], op)
            gradients: dict[Variable, Tensor] = {v: found[v] for v in self._variables if v in found}
            if not gradients:
                raise ValueError(
                    f"{op}: the loss depends on no trainable weight of {model.name!r}. Either "
                    "every layer is frozen, or the loss has no gradient."
                )
            if not sum((dv.sum() for dv in gradients.values()), loss).is_finite():
                raise spoilt_step(op, loss.item(), batch, model.metadata)
            optimizer._step(gradients, self._constraints)
        except BaseException:
            if optimizer.iterations == steps:  # running averages moved on the way forward
                for variable, value in statistics:
                    variable.assign(value)
            raise
        return measured

    def _require_owned(self, model: Any, variables: list[Any], op: str) -> None:
        if strays := [v.name for v in variables if v not in self._variables]:
            raise ValueError(
                f"{op}: {model.name!r} uses the trainable variables {strays[:8]}, but no layer of "
                "it holds them, so they would never be trained or saved. Keep them or their layer "
                "in an attribute, or in lists, tuples or dicts there; or set trainable to False"
            )

    def _forward(
        self, model: Any, batch: Examples, tape: Tape | None, op: str
    ) -> tuple[Tensor, Measurements | Tensor, list[Tensor]]:
        outside, notes.current = notes.current, WeakMap()
        try:
            outputs = as_list(model(one_or_list(batch.inputs), training=tape is not None))
            read = list(tape.sources if tape else ())
            # However layers come, go or freeze, it shows in which variables the tape saw read.
            if tape is None or set(read) != self._read:
                refuse_unused_methods(model, op)
                self._find_weights(model)
                self._read = set(read)
            return *self._measure(outputs, batch, model._added_losses, op), read
        finally:
            notes.current = outside

    def _measure(
        self, outputs: list[Tensor], batch: Examples, penalties: list[Tensor], op: str
    ) -> tuple[Tensor, Measurements | Tensor]:
        """The total loss, and its parts and the metrics. A loss with no parts stands for itself."""
        if self.labelled and len(outputs) != len(self.objectives):
            must = f"be a list with an entry for each of the model's {len(outputs)} outputs"
            raise bad_argument("compile", "loss", must, len(self.objectives))
        if not self._with_loss and not penalties:
            must = "be given for some output, since no layer calls add_loss"
            raise bad_argument("compile", "loss", must, None)
        terms: list[Any] = [penalty.sum() for penalty in penalties]
        terms += [regularizer(variable) for regularizer, variable in self._regularizers]
        measured = Measurements(terms.copy(), [], [])
        each = zip(self.objectives, outputs, batch.labels, batch.weights)
        for objective, output, y, weights in each:
            if not objective.needs_labels:
                continue
            pair = objective.pair(y, output, op)
            if objective.loss is not None:
                loss, count = objective.cost(*pair, weights)
                terms.append(loss if objective.weight == 1 else loss * objective.weight)
                measured.losses.append((loss, count))
            measured.metrics.extend(objective.sums(*pair))
        total = sum(terms[1:], terms[0])
        if not measured.losses or measured.metrics or total is not loss:
            return total, measured
        return total, measured if isinstance(count, Tensor) or count != batch.size else total

    def scores(self, measured: Measurements | Tensor | dict[str, Tensor], size: int) -> Scores:
        """Read into Python what a step of ours, or of a subclass, found on `size` examples."""
        if isinstance(measured, dict):
            return {name: mean_tally(mean, size) for name, mean in measured.items()}
        if not isinstance(measured, Measurements):
            return {"loss": mean_tally(measured, size)}
        losses = [mean_tally(*pair) for pair in measured.losses]
        sums = [sum(map(read_number, measured.penalties)) * size, size]
        for loss in losses:
            sums += loss.sums
        tallies = [Tally(sums, self._total_loss), *(losses if len(losses) > 1 else ())]
        tallies += map(_tally, measured.metrics, self._pooled)
        return dict(zip(self.names, tallies))

    def _total_loss(self, *sums: float) -> float:
        """From the total and count of the penalties, and then of each output's loss."""
        weights = [1, *(objective.weight for objective in self._with_loss)]
        return sum(w * ratio(*pair) for w, pair in zip(weights, zip(sums[::2], sums[1::2])))


def _tally(measured: Sequence[Any], pooled: Pooled | None) -> Tally:
    if pooled is None:
        return mean_tally(*measured)
    sums = [read_number(x) for x in measured]
    return Tally(sums, pooled.result, pooled.merge) if pooled.merge else Tally(sums, pooled.result)
