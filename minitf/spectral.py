"""Fourier transforms."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.spectral import *

_javascript_module(__name__)
