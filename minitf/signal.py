"""Windows, frames and the short-time Fourier transform."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.signal import *

_javascript_module(__name__)
