"""TensorFlow.js's manual memory management.

Python frees a tensor as soon as nothing refers to it, so none of this is required. It is here so
that ported programs run unchanged, and `memory` is still the way to find a leak.
"""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, overload

from minitf.core.boundary import require_function
from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import state
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.support.javascript import javascript_names

__all__ = ["dispose", "dispose_variables", "keep", "memory", "tidy"]

T = TypeVar("T")

_kept: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


@javascript_names
class MemoryInfo(NamedTuple):
    num_tensors: int
    num_data_buffers: int  # views share one
    num_bytes: int


def memory() -> MemoryInfo:
    """How many tensors are alive and not disposed, and how much storage they hold.

    >>> before = tf.memory()
    >>> x = tf.zeros([100])
    >>> view = x.reshape([10, 10])
    >>> tf.memory().num_tensors - before.num_tensors, tf.memory().num_bytes - before.num_bytes
    (2, 400)
    """
    tensors = living_tensors()
    storages = [getattr(x, "storage", None) for x in tensors]  # another thread may be disposing
    sizes = {id(storage): storage.nbytes for storage in storages if storage is not None}
    return MemoryInfo(len(tensors), len(sizes), sum(sizes.values()))


def living_tensors() -> list[Tensor]:
    gc.collect()  # or the answer would depend on when Python last freed unreachable cycles
    # Every object refers to its class. Asking takes milliseconds, but spares each op a count.
    referrers = gc.get_referrers(Tensor, Variable, *Variable.__subclasses__())
    tensors = [found for found in referrers if issubclass(type(found), Tensor)]
    return [tensor for tensor in tensors if not getattr(tensor, "is_disposed", True)]


def dispose(container: Any) -> None:
    """Dispose of a tensor, or of every tensor in nested lists, tuples and dicts.

    >>> x = tf.ones([2])
    >>> tf.dispose({"x": x})
    >>> x.is_disposed
    True
    """
    for tensor in _tensors_in(container, set()):
        tensor.dispose()


def dispose_variables() -> None:
    """Dispose of every variable.

    >>> w = tf.variable(1.0)
    >>> tf.dispose_variables()
    >>> w.is_disposed
    True
    """
    dispose([tensor for tensor in living_tensors() if isinstance(tensor, Variable)])


@overload
def tidy(name_or_fn: Callable[[], T]) -> T: ...
@overload
def tidy(name_or_fn: str, fn: Callable[[], T]) -> T: ...
def tidy(name_or_fn: Any, fn: Any = None) -> Any:
    """Run a function, then dispose of the tensors that it made and did not return or `keep`.

    Variables and the state of optimizers are spared. A name may come first, and is only a label.

    >>> tf.tidy(lambda: tf.ones([2]) * 2 + 1)
    Tensor([3., 3.], dtype=float32)
    """
    function = fn if isinstance(name_or_fn, str) else name_or_fn
    require_function(function, "tidy", "fn")
    outer = state.tidy_scope
    scope = state.tidy_scope = weakref.WeakValueDictionary()
    try:
        result = function()
        for tensor in _tensors_in(result, set()):
            if scope.pop(id(tensor), None) is not None and outer is not None:
                outer[id(tensor)] = tensor
        return result
    finally:
        state.tidy_scope = outer
        dispose([tensor for key, tensor in scope.items() if key not in _kept])


def keep(tensor: Tensor) -> Tensor:
    """Spare `tensor` from every `tidy`, and return it.

    >>> saved = []
    >>> tf.tidy(lambda: saved.append(tf.keep(tf.ones([2]))))
    >>> saved
    [Tensor([1., 1.], dtype=float32)]
    """
    if not isinstance(tensor, Tensor):
        raise bad_argument("keep", "tensor", "be a Tensor", describe(tensor), TypeError)
    if state.tidy_scope is not None:
        _kept[id(tensor)] = tensor
    return tensor


def _tensors_in(value: Any, seen: set[int]) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif id(value) not in seen:  # containers can contain themselves
        seen.add(id(value))
        if hasattr(type(value), "__dataclass_fields__"):
            value = [getattr(value, field, None) for field in value.__dataclass_fields__]
        if isinstance(value, Mapping | list | tuple | set | frozenset):
            for item in value.values() if isinstance(value, Mapping) else value:
                yield from _tensors_in(item, seen)
