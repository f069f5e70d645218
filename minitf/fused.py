"""Ops that end in a bias and an activation."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.fused import *

_javascript_module(__name__)
