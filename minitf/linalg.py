"""Linear algebra."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.linalg import *

_javascript_module(__name__)
