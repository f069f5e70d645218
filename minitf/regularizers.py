"""Penalties on weights. Each class also answers to its snake_case name."""

from minitf.layers.settings.regularizers import L1 as L1
from minitf.layers.settings.regularizers import L1L2 as L1L2
from minitf.layers.settings.regularizers import L2 as L2
from minitf.support.javascript import javascript_module as _javascript_module

l1 = L1
l2 = L2
l1l2 = L1L2

_javascript_module(__name__)
