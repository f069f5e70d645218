"""The part of a layer that owns things: weights, other layers, and the penalties on them."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from minitf.core.arguments import as_flag, as_shape
from minitf.core.convert import TensorLike, as_tensor
from minitf.core.dtypes import as_dtype
from minitf.core.errors import bad_argument, describe
from minitf.core.journal import remembered
from minitf.core.recorders import announce_settings, state
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.layers.base.context import context
from minitf.layers.settings import constraints, initializers, regularizers

CONTAINERS = (list, tuple, collections.deque, Mapping)
_ONLY_FOR_BUILDING = re.compile(
    r"name|built|batch_input_shape|use_bias|units"
    r"|(?!activity).*_(initializer|regularizer|constraint)"
)


class Weight(NamedTuple):
    """A variable, and what `add_weight` was told about it."""

    variable: Variable
    learned: bool  # False for the likes of a running average, which no optimizer may touch
    regularizer: Callable[[Tensor], Tensor] | None = None
    constraint: Callable[[Tensor], Tensor] | None = None
    adopted: bool = False  # only found in an attribute: it may be another layer's


class Weighted:
    """Layers and variables that are kept in attributes, or in nested containers, are found."""

    name: str
    dtype: str
    _not_parts = frozenset({"_own_weights", "_first_weights", "_added_losses"})
    _not_settings: frozenset[str] = frozenset()
    _was_thawed = False  # whether `trainable` was last assigned True

    def __init__(self, trainable: bool) -> None:
        self._own_weights: dict[Variable, Weight] = {}
        self._added_losses: list[Tensor] = []
        self._trainable = as_flag(trainable, "trainable", type(self).__name__)

    def add_weight(
        self,
        name: str,
        shape: Sequence[int],
        dtype: str | None = None,
        initializer: Any = "glorot_uniform",
        regularizer: Any = None,
        trainable: bool = True,
        constraint: Any = None,
    ) -> Variable:
        """A new variable that this layer trains and saves. Call this in `build`."""
        sizes = as_shape(shape, "add_weight")
        dtype = as_dtype(
            dtype or ("float64" if self.dtype == "float64" else "float32"), "add_weight"
        )
        full_name = (context.prefix or f"{self.name}/") + name
        initialize = initializers.get(initializer)
        if context.weight_source:
            value = context.weight_source(full_name, sizes, dtype)
        else:
            value = as_tensor(initialize(sizes, dtype), "initializer", "add_weight", dtype)
        if value.shape != sizes:
            raise bad_argument("add_weight", "initializer", f"give shape {sizes}", value.shape)
        variable = Variable(value, trainable and self._trainable, full_name)
        penalty, limit = regularizers.get(regularizer), constraints.get(constraint)
        self._own_weights[variable] = Weight(variable, trainable, penalty, limit)
        return variable

    def add_loss(self, loss: TensorLike) -> None:
        """From within `call`, add a scalar to what `fit` minimises."""
        if context.losses is not None:
            if state.journal is not context.journal:  # a traced function, within a layer's call
                remembered(("change", "the losses of the layer that calls it"), lambda: None)
            context.losses.append(as_tensor(loss, "loss", "add_loss"))

    def _setting_names(self) -> list[str]:
        """The attributes that a call may depend on."""
        names = [name for name in vars(self) if not name.startswith("_")]
        if type(self).__module__.startswith("minitf."):
            names = [name for name in names if not _ONLY_FOR_BUILDING.fullmatch(name)]
        return [name for name in names if name not in self._not_settings]

    @property
    def _attribute_count(self) -> int:
        return len(vars(self))  # a new attribute may hide a method

    def _announce_settings(self) -> None:
        """Tell a tracer what to look at before it runs its program again."""
        announce_settings(self, "_attribute_count", *self._setting_names())
        for variable in self._own_weights:
            announce_settings(variable, "trainable")

    def _parts(self) -> Iterator[Any]:
        """The layers and variables that this one holds directly."""
        pending = [value for name, value in vars(self).items() if name not in self._not_parts][::-1]
        opened = set()  # a list can contain itself
        while pending:
            if isinstance(value := pending.pop(), Weighted | Variable):
                yield value
            elif isinstance(value, CONTAINERS) and id(value) not in opened:
                opened.add(id(value))
                pending += list(value.values() if isinstance(value, Mapping) else value)[::-1]

    def _family(self) -> list[Weighted]:
        """This layer and all within it, each once, outermost first."""
        found: dict[Weighted, None] = {}
        pending: list[Weighted] = [self]
        while pending:
            if (layer := pending.pop()) not in found:
                found[layer] = None
                pending += [part for part in layer._parts() if isinstance(part, Weighted)][::-1]
        return list(found)

    def _weight_records(self) -> list[Weight]:
        """Every weight within, each once, with its regularizer and constraint."""
        records: dict[Variable, Weight] = {}
        for layer in self._family():
            own = layer._own_weights
            records |= {variable: record for variable, record in own.items() if not record.adopted}
            for part in layer._parts():
                if isinstance(part, Variable) and part not in records:  # as from tf.variable
                    records[part] = own.setdefault(part, Weight(part, part.trainable, adopted=True))
            if state.journal:
                layer._announce_settings()
        return list(records.values())

    @property
    def weights(self) -> list[Variable]:
        """Every variable, layer by layer."""
        return [record.variable for record in self._weight_records()]

    @property
    def trainable_variables(self) -> list[Variable]:
        """The variables that training changes."""
        return [variable for variable in self.weights if variable.trainable]

    @property
    def non_trainable_variables(self) -> list[Variable]:
        """Running averages, and the weights of frozen layers."""
        return [variable for variable in self.weights if not variable.trainable]

    trainable_weights, non_trainable_weights = trainable_variables, non_trainable_variables

    @property
    def trainable(self) -> bool:
        """Set this to False to freeze the layer, and every layer within it."""
        announce_settings(self, "_trainable")
        return self._trainable

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        flag = as_flag(trainable, "trainable", type(self).__name__)
        for record in self._weight_records():
            record.variable.trainable = flag and record.learned
        for layer in self._family():
            layer._trainable = layer._was_thawed = flag

    @property
    def losses(self) -> list[Tensor]:
        """The regularizers' penalties, and what the last call gave to `add_loss`."""
        announce_settings(self, "_added_losses")
        records = self._weight_records()
        return [r.regularizer(r.variable) for r in records if r.regularizer] + self._added_losses

    def count_params(self) -> int:
        """How many numbers the weights hold."""
        return sum(variable.size for variable in self.weights)

    def get_weights(self) -> list[Tensor]:
        """A snapshot of `weights`."""
        return [variable.clone() for variable in self.weights]

    def set_weights(self, values: Sequence[TensorLike]) -> None:
        """Assign to every one of `weights`, or raise and change none."""
        variables = self.weights
        if not isinstance(values, list | tuple) or len(values) != len(variables):
            must = f"be a list of {len(variables)}, for the weights of {self.name!r}"
            raise bad_argument("set_weights", "values", must, describe(values))
        new = [as_tensor(x, v.name, "set_weights", v.dtype) for x, v in zip(values, variables)]
        for value, variable in zip(new, variables):
            if value.shape != variable.shape:
                must = f"have shape {variable.shape}"
                raise bad_argument("set_weights", variable.name, must, value.shape)
        for value, variable in zip(new, variables):
            variable.assign(value)

    def dispose(self) -> None:
        """Dispose of every weight."""
        for variable in self.weights:
            variable.dispose()


def configured_weight(layer: Weighted, name: str, shape: Sequence[int], stem: str = "") -> Variable:
    """A weight with the layer's `<stem>_initializer`, `_regularizer` and `_constraint`."""
    kinds = ("initializer", "regularizer", "constraint")
    settings = {kind: getattr(layer, f"{stem or name}_{kind}") for kind in kinds}
    return layer.add_weight(name, shape, **settings)
