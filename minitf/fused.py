"""Ops that end in a bias and an activation."""

from minitf.ops.nn.bias_activation import *
from minitf.support.dispatch import accept_symbolic as _accept_symbolic
from minitf.support.javascript import javascript_module as _javascript_module

_accept_symbolic(__name__)
_javascript_module(__name__)
