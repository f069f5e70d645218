"""Optimizers."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.train.descent import MomentumOptimizer, SGDOptimizer, momentum, sgd
from minitf.train.optimizer import Optimizer
from minitf.train.slots import NamedTensor

__all__ = ["MomentumOptimizer", "NamedTensor", "Optimizer", "SGDOptimizer", "momentum", "sgd"]

_javascript_module(__name__)
