"""Linear algebra."""

from minitf.ops.linalg.determinants import *
from minitf.ops.linalg.matrices import *
from minitf.ops.linalg.solving import *
from minitf.ops.linalg.spectra import *
from minitf.ops.linalg.triangular import *
from minitf.support.dispatch import accept_symbolic as _accept_symbolic
from minitf.support.javascript import javascript_module as _javascript_module

_accept_symbolic(__name__)
_javascript_module(__name__)
