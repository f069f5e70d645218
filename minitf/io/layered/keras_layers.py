"""Layers that only a Keras file brings: `Lambda`, and those of `keras.applications`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer


class Lambda(Layer):
    """Calls the function that was given in `custom_objects`, under the name `key`."""

    _takes_empty_batch = False

    def __init__(
        self, function: Callable[..., Any], key: str, arguments: Mapping[str, Any], **common: Any
    ) -> None:
        super().__init__(**common)
        self.function, self.key, self.arguments = function, key, dict(arguments)

    def call(self, x: Any, training: bool = False, mask: Any = None) -> Any:
        wanted = inspect.signature(self.function).parameters
        told = {k: v for k, v in {"training": training, "mask": mask}.items() if k in wanted}
        return self.function(x, **self.arguments | told)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        return config | {"function": config.pop("key"), "function_type": "function"}


class LayerScale(Layer):
    """ConvNeXt's: a learned factor for each channel."""

    def __init__(self, init_values: float, projection_dim: int, **common: Any) -> None:
        super().__init__(**common)
        self.init_values, self.projection_dim = init_values, projection_dim

    def build(self, input_shape: Any) -> None:
        first = {"class_name": "Constant", "config": {"value": self.init_values}}
        self.gamma = self.add_weight("gamma", [self.projection_dim], initializer=first)

    def call(self, x: Tensor) -> Tensor:
        return x * self.gamma


class CustomScaleLayer(Layer):
    """Inception-ResNet's: a shortcut, plus a share of the branch."""

    def __init__(self, scale: float, **common: Any) -> None:
        super().__init__(**common)
        self.scale = scale

    def call(self, x: list[Tensor]) -> Tensor:
        shortcut, branch = x
        return shortcut + branch * self.scale
