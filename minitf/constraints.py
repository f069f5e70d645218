"""Bounds on weights. Each class also answers to its snake_case name."""

from minitf.layers.settings.constraints import MaxNorm as MaxNorm
from minitf.layers.settings.constraints import MinMaxNorm as MinMaxNorm
from minitf.layers.settings.constraints import NonNeg as NonNeg
from minitf.layers.settings.constraints import UnitNorm as UnitNorm
from minitf.support.javascript import javascript_module as _javascript_module

non_neg = NonNeg
max_norm = MaxNorm
min_max_norm = MinMaxNorm
unit_norm = UnitNorm

_javascript_module(__name__)
