"""The part of a layer that makes its weights, once, when the shape of its input is known."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from minitf.core.convert import TensorLike
from minitf.core.scopes import pause_recording
from minitf.layers.base.context import context
from minitf.layers.base.weights import Weighted


class Buildable(Weighted):
    """Whoever calls a subclass's `build`, it runs within `_ensure_built`."""

    _prefixes_weights: ClassVar[bool] = True  # a model's name is no part of its weights' names

    def __init__(self, trainable: bool, first_weights: Sequence[TensorLike] | None) -> None:
        super().__init__(trainable)
        self.built = False  #: Whether it has made its weights.
        self._is_building = False
        self._first_weights = first_weights

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "build" in vars(cls):
            cls.build = _only_once(cls.build)  # type: ignore[method-assign]

    def build(self, input_shape: Any) -> None:
        """Make the weights. The shape starts with the batch; several inputs give a list.

        The first call of the layer does this. Once the layer is `built`, it does nothing. Add a
        parameter such as `value_shape` to be given the shape of the call's keyword `value`.
        """

    def _ensure_built(
        self, input_shape: Any, *more: Any, scope: str | None = None, **shapes: Any
    ) -> None:
        """Call `build`, unless that has been done. A layer builds those within it this way.

        `scope` takes the place of "name/" in the names of the new weights.
        """
        if self.built:
            return
        if scope is None:
            scope = f"{self.name}/" if self._prefixes_weights else ""
        outside = context.prefix
        context.prefix += scope
        self._is_building = True
        try:
            with pause_recording():  # initializers are no part of what is being differentiated
                self.build(input_shape, *more, **shapes)
                if self._first_weights is not None:
                    self.set_weights(self._first_weights)
        finally:
            context.prefix, self._is_building = outside, False
        self.built, self._first_weights = True, None
        # Parts that came after the freezing join in it, unless some part was thawed on purpose.
        if not self.trainable and not any(layer._was_thawed for layer in self._family()):
            self.trainable = False


def _only_once(build: Callable[..., None]) -> Any:
    """Without this, a layer that was built by hand would make a second set of weights."""

    @functools.wraps(build)
    def guarded(layer: Buildable, input_shape: Any, *more: Any, **shapes: Any) -> None:
        if layer._is_building:
            build(layer, input_shape, *more, **shapes)
        else:
            layer._ensure_built(input_shape, *more, **shapes)

    return guarded
