"""Ops on sparse tensors, which are given as indices, values and a shape."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.sparse import *

_javascript_module(__name__)
