"""Ops on sparse tensors, which are given as indices, values and a shape."""

from minitf.ops.ragged.sparse import *
from minitf.support.dispatch import accept_symbolic as _accept_symbolic
from minitf.support.javascript import javascript_module as _javascript_module

_accept_symbolic(__name__)
_javascript_module(__name__)
