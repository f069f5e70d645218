"""Ops on text."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.text import *

_javascript_module(__name__)
