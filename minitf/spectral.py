"""Fourier transforms."""

from minitf.ops.signal.spectral import *
from minitf.support.dispatch import accept_symbolic as _accept_symbolic
from minitf.support.javascript import javascript_module as _javascript_module

_accept_symbolic(__name__)
_javascript_module(__name__)
