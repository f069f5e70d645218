"""Measures of a classifier."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.confusion import *

_javascript_module(__name__)
