"""Optimizers."""

from minitf.support.javascript import javascript_module as _javascript_module
from minitf.train.adaptive import (
    AdadeltaOptimizer,
    AdagradOptimizer,
    RMSPropOptimizer,
    adadelta,
    adagrad,
    rmsprop,
)
from minitf.train.descent import MomentumOptimizer, SGDOptimizer, momentum, sgd
from minitf.train.moments import AdamaxOptimizer, AdamOptimizer, adam, adamax
from minitf.train.optimizer import Optimizer
from minitf.train.slots import NamedTensor

__all__ = [
    "AdadeltaOptimizer", "AdagradOptimizer", "AdamOptimizer", "AdamaxOptimizer",
    "MomentumOptimizer", "NamedTensor", "Optimizer", "RMSPropOptimizer", "SGDOptimizer",
    "adadelta", "adagrad", "adam", "adamax", "momentum", "rmsprop", "sgd",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__  # and not the files of this package, which are its attributes too


_javascript_module(__name__)
