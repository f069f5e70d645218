"""Optimizers, and schedules for their learning rates."""

from minitf.support.javascript import javascript_module as _javascript_module
from minitf.train.adam_variants import AdamWOptimizer, NadamOptimizer, adamw, nadam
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
from minitf.train.schedules import (
    CosineDecay,
    ExponentialDecay,
    PiecewiseConstantDecay,
    PolynomialDecay,
    Schedule,
)
from minitf.train.slots import NamedTensor

cosine_decay = CosineDecay
exponential_decay = ExponentialDecay
piecewise_constant_decay = PiecewiseConstantDecay
polynomial_decay = PolynomialDecay

__all__ = [
    "AdadeltaOptimizer", "AdagradOptimizer", "AdamOptimizer", "AdamWOptimizer", "AdamaxOptimizer",
    "CosineDecay", "ExponentialDecay", "MomentumOptimizer", "NadamOptimizer", "NamedTensor",
    "Optimizer", "PiecewiseConstantDecay", "PolynomialDecay", "RMSPropOptimizer", "SGDOptimizer",
    "Schedule", "adadelta", "adagrad", "adam", "adamax", "adamw", "cosine_decay",
    "exponential_decay", "momentum", "nadam", "piecewise_constant_decay", "polynomial_decay",
    "rmsprop", "sgd",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__  # and not the files of this package, which are its attributes too


_javascript_module(__name__)
